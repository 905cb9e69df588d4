/* What an entry needs and gives, and freeing it. */
#include "autograd/core/entry.h"

#include <stdlib.h>

#include "autograd/core/custom.h"

bool tarry__tape_entry_needs(const tarry__tape_entry *entry, size_t index) {
    tarry_dtype dtype = entry->operands[index].view.dtype;
    if (index >= entry->input_count)
        return entry->saves & TARRY__SAVES_OUTPUTS;
    if (dtype == TARRY_NO_DTYPE)
        return false;
    unsigned reasons = (index < 2 ? TARRY__SAVES_FIRST << index : TARRY__SAVES_REST) |
                       (tarry__is_inexact(dtype) ? 0 : TARRY__SAVES_INDICES);
    return entry->saves & reasons;
}

void tarry__tape_entry_free(tarry__tape_entry *entry) {
    if (!entry)
        return;
    for (size_t i = 0; i < entry->input_count + entry->output_count; i++)
        tarry_array_release(entry->operands[i].saved);
    if (entry->rule && entry->rule->is_custom)
        tarry__custom_release(entry->op);
    free(entry);
}
