/* A bounded cache of emitted loops, for any number of threads.
 *
 * Each loop has pages of its own, which are never written once they can run, and which go only
 * when nobody has the loop pinned. No call waits for another thread, so a forked child can go on
 * with the cache: at worst, it cannot replace the entries that other threads were using. */
#ifndef TARRY_KERNELS_EMIT_CODE_CACHE_H
#define TARRY_KERNELS_EMIT_CODE_CACHE_H

#include <stdatomic.h>

#include "ndarray/kernels/emit/formula.h"

#define TARRY__CODE_SETS 64
#define TARRY__CODE_WAYS 8
#define TARRY__CODE_BYTES (16 << 10) /* the most for one loop */

/* Gains count passes of a precompiled loop over one element in the cache. Emitting and installing a
 * loop takes about as long as this many. */
#define TARRY__EMITTING_COST (1 << 19)

typedef struct {
    atomic_uint state;
    atomic_uint hash, last_use;
    const uint8_t *pages; /* the formula, and then the code */
    size_t size;
    tarry__emitted_fn fn;
} tarry__cached_loop;

/* Its owner sets the first three fields, and zeroes the rest. */
typedef struct {
    /* Gives a copy of the bytes that can run but not be written, aligned to 64, or else NULL. */
    const void *(*install)(const void *bytes, size_t size);
    void (*remove)(const void *pages, size_t size);
    uint32_t cost; /* a formula is emitted once that would have gained this much */

    atomic_uint clock;
    atomic_uint missed_gains[4 * TARRY__CODE_SETS * TARRY__CODE_WAYS]; /* by hash */
    tarry__cached_loop sets[TARRY__CODE_SETS][TARRY__CODE_WAYS];
} tarry__code_cache;

/* Whether a gain pays even for building a formula and looking it up. */
static inline bool tarry__code_is_worth_seeking(const tarry__code_cache *cache, int64_t gain) {
    return gain >= cache->cost / 128;
}

/* Gives the formula's loop, pinned, or NULL: it does not pay yet, or there is no place for it. */
tarry__cached_loop *tarry__code_pin(tarry__code_cache *cache, const tarry__formula *formula,
                                    int64_t gain);

void tarry__code_unpin(tarry__cached_loop *loop);

/* Removes every loop that is not pinned. */
void tarry__code_clear(tarry__code_cache *cache);

#endif
