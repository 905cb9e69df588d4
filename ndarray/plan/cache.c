/* An outline's hash chooses a set, in which a new plan replaces the oldest. Whoever finds the set
 * in use for the other purpose goes without it. */
#include "ndarray/plan/cache.h"

#include <string.h>

#include "ndarray/kernels/base/hash.h"

enum {
    SETS = 64,
    WAYS = 8,
    CHANGING = -1
};

typedef struct {
    atomic_int readers; /* or CHANGING */
    uint32_t added;
    uint32_t hashes[WAYS];
    struct {
        tarry__outline outline;
        tarry__plan plan;
    } ways[WAYS];
} plan_set;

static plan_set sets[SETS];

static size_t outline_size(const tarry__outline *outline) {
    return offsetof(tarry__outline, ops) + outline->count * sizeof *outline->ops;
}

static size_t plan_size(const tarry__outline *outline) {
    return offsetof(tarry__plan, chunks) + outline->chunk_count * sizeof(tarry__chunk_plan);
}

static bool try_to_enter(plan_set *set, int from, int to) {
    return atomic_compare_exchange_strong_explicit(&set->readers, &from, to, memory_order_acquire,
                                                   memory_order_relaxed);
}

static bool look_up(plan_set *set, uint32_t hash, const tarry__outline *outline,
                    tarry__plan *plan) {
    for (int readers = 0; !try_to_enter(set, readers, readers + 1);) {
        if ((readers = atomic_load_explicit(&set->readers, memory_order_relaxed)) == CHANGING)
            return false;
    }
    size_t way = 0;
    while (way < WAYS && (set->hashes[way] != hash ||
                          memcmp(&set->ways[way].outline, outline, outline_size(outline)) != 0))
        way++;
    if (way < WAYS)
        memcpy(plan, &set->ways[way].plan, plan_size(outline));
    atomic_fetch_sub_explicit(&set->readers, 1, memory_order_release);
    return way < WAYS;
}

static void add(plan_set *set, uint32_t hash, const tarry__outline *outline,
                const tarry__plan *plan) {
    if (!try_to_enter(set, 0, CHANGING))
        return;
    const size_t way = set->added++ % WAYS;
    set->hashes[way] = hash;
    memcpy(&set->ways[way].outline, outline, outline_size(outline));
    memcpy(&set->ways[way].plan, plan, plan_size(outline));
    atomic_store_explicit(&set->readers, 0, memory_order_release);
}

bool tarry__plan_find(tarry__plan *plan, const tarry__outline *outline) {
    const uint32_t hash = tarry__hash_words(outline, outline_size(outline));
    plan_set *set = &sets[hash % SETS];
    if (look_up(set, hash, outline, plan))
        return true;
    tarry__plan_make(plan, outline);
    add(set, hash, outline, plan);
    return false;
}
