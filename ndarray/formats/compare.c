/* Compares the headers of two entries, and then their stored bytes. */
#include "ndarray/formats/compare.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/bounds.h"
#include "ndarray/core/shape.h"
#include "ndarray/formats/base/contents.h"

enum {
    STEP_SIZE = 256 << 10
};

/* Neither is deflated. */
static tarry_error *compare_data(const tarry__extent *a, const tarry__extent *b, bool *equal) {
    size_t room = (size_t)TARRY__MIN(a->size, STEP_SIZE);
    char *bytes = malloc(2 * room + 1);
    if (!bytes)
        return tarry__no_memory();
    tarry_error *error = NULL;
    for (uint64_t done = 0; !error && *equal && done < a->size; done += room) {
        size_t step = (size_t)TARRY__MIN(a->size - done, room);
        if (!(error = tarry__source_read(a->source, a->offset + done, bytes, step)) &&
            !(error = tarry__source_read(b->source, b->offset + done, bytes + room, step)))
            *equal = memcmp(bytes, bytes + room, step) == 0;
    }
    free(bytes);
    return error;
}

tarry_error *tarry__file_entries_compare(const tarry_file_entry *first,
                                         const tarry_file_entry *second, bool may_read,
                                         bool *equal) {
    /* The description is an entry's first member. */
    const tarry__extent *a = &((const tarry__file_entry *)first)->extent;
    const tarry__extent *b = &((const tarry__file_entry *)second)->extent;
    *equal = first->dtype == second->dtype && TARRY__SAME_SHAPE(first, second) &&
             a->size == b->size && a->checksum == b->checksum;
    return *equal && may_read && !a->has_checksum ? compare_data(a, b, equal) : NULL;
}
