/* Finds the direct dependencies among uses of variables. */
#include "engine/debug/edges.h"

#include <stdlib.h>

static int compare_uses(const void *a, const void *b) {
    const tarry__use *left = a;
    const tarry__use *right = b;
    if (left->variable != right->variable)
        return left->variable < right->variable ? -1 : 1;
    return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

void tarry__find_edges(tarry__use *uses, size_t count,
                       void (*edge)(void *data, uint32_t from, uint32_t to), void *data) {
    if (count == 0)
        return;
    qsort(uses, count, sizeof *uses, compare_uses);
    const tarry__use *writer = NULL;
    const tarry__use *first_reader = uses;
    for (const tarry__use *use = uses; use < uses + count; use++) {
        if (use > uses && use[-1].variable != use->variable) {
            writer = NULL;
            first_reader = use;
        }
        if (writer && (!use->writes || first_reader == use))
            edge(data, writer->task, use->task);
        if (!use->writes)
            continue;
        for (; first_reader < use; first_reader++)
            edge(data, first_reader->task, use->task);
        writer = use;
        first_reader = use + 1;
    }
}
