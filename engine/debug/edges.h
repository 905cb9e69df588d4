/* Working out, after the fact, which task had to wait for which. */
#ifndef TARRY_ENGINE_DEBUG_EDGES_H
#define TARRY_ENGINE_DEBUG_EDGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One task's use of one variable. */
typedef struct {
    uint64_t variable;  /* any number that tells variables apart */
    uint64_t partition; /* for an intent, the same for partitions; otherwise 0 */
    uint64_t sequence;
    uint32_t task; /* the caller's index for it */
    bool writes;
    uint32_t follower; /* for tarry__find_edges */
} tarry__use;

/* Sorts the uses, and calls `edge` between each and the nearest that it conflicts with, before it
 * and after it. So a read depends on the write before it, and a write on the reads before it, or
 * with none, on the write. */
void tarry__find_edges(tarry__use *uses, size_t count,
                       void (*edge)(void *data, uint32_t from, uint32_t to), void *data);

#endif
