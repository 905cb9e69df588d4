/* What an entry needs and gives, and freeing it. */
#include "autograd/core/entry.h"

#include <stdlib.h>

#include "autograd/core/custom.h"
#include "ndarray/ops/table.h"

enum {
    FEW_INPUTS = 16
};

bool tarry__tape_entry_needs(const tarry__tape_entry *entry, size_t index) {
    tarry_dtype dtype = entry->operands[index].view.dtype;
    if (index >= entry->input_count)
        return entry->saves & TARRY__SAVES_OUTPUTS;
    if (dtype == TARRY_NO_DTYPE)
        return false;
    unsigned reasons = (index < 2 ? TARRY__SAVES_FIRST << index : TARRY__SAVES_REST) |
                       (tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT ? 0 : TARRY__SAVES_INDICES);
    return entry->saves & reasons;
}

/* An op with a long list of inputs joins them, and so gives floats if it takes any. */
bool tarry__tape_entry_gives_floats(const tarry__tape_entry *entry) {
    if (!entry->is_in_place || entry->input_count > FEW_INPUTS)
        return true;
    tarry__view views[FEW_INPUTS];
    for (size_t i = 0; i < entry->input_count; i++)
        views[i] = entry->operands[i].view;
    const tarry__op_rules *rules = ((const tarry__op_row *)entry->op)->rules;
    tarry__call call = {
        .rules = rules, .attrs = entry->attrs, .inputs = views, .input_count = entry->input_count};
    tarry__layout results[TARRY__MAX_OUTPUTS];
    tarry_error *error = rules->infer(&call, results);
    bool gives_floats = error || tarry__dtype_kind(results->dtype) == TARRY__KIND_FLOAT;
    tarry_error_release(error);
    return gives_floats;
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
