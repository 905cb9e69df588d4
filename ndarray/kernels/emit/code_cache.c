/* A formula's hash chooses a set, in which a new loop replaces the one that was used longest ago.
 *
 * A formula that is not here runs interpreted until it has missed as much as emitting costs. So
 * emitting takes at most about as long as it would have saved, even when loops evict one another.
 */
#include "ndarray/kernels/emit/code_cache.h"

#include <string.h>

#include "ndarray/kernels/base/hash.h"
#include "ndarray/kernels/emit/emit.h"

/* An entry's state. Each pin adds one to UNPINNED. Its plain fields are written only by the thread
 * that made it CHANGING, and read only under a pin. */
enum {
    EMPTY,
    CHANGING,
    UNPINNED
};

#define RELAXED(object) atomic_load_explicit(object, memory_order_relaxed)

static size_t key_size(const tarry__formula *formula) {
    return offsetof(tarry__formula, terms) + formula->count * sizeof(tarry__term);
}

/* The gap keeps the bytes before a loop readable and meaningless, for sanitizers that look for a
 * function's type there. */
static size_t code_offset(const tarry__formula *formula) {
    return (key_size(formula) + 8 + 63) / 64 * 64;
}

static bool change_state(tarry__cached_loop *loop, unsigned from, unsigned to) {
    return atomic_compare_exchange_strong_explicit(&loop->state, &from, to, memory_order_acquire,
                                                   memory_order_relaxed);
}

static bool try_to_pin(tarry__cached_loop *loop) {
    for (unsigned state; (state = RELAXED(&loop->state)) >= UNPINNED;) {
        if (change_state(loop, state, state + 1))
            return true;
    }
    return false;
}

void tarry__code_unpin(tarry__cached_loop *loop) {
    atomic_fetch_sub_explicit(&loop->state, 1, memory_order_release);
}

static tarry__cached_loop *find(tarry__cached_loop *set, const tarry__formula *formula,
                                uint32_t hash) {
    const size_t size = key_size(formula);
    for (tarry__cached_loop *loop = set; loop < set + TARRY__CODE_WAYS; loop++) {
        if (RELAXED(&loop->hash) != hash || !try_to_pin(loop))
            continue;
        if (size <= loop->size && memcmp(loop->pages, formula, size) == 0)
            return loop;
        tarry__code_unpin(loop);
    }
    return NULL;
}

/* Threads that race here lose some gain, or emit a loop twice. */
static bool pays_by_now(tarry__code_cache *cache, uint32_t hash, int64_t gain) {
    atomic_uint *missed =
        &cache->missed_gains[hash % (sizeof cache->missed_gains / sizeof *missed)];
    const bool pays = gain >= (int64_t)cache->cost - RELAXED(missed);
    atomic_store_explicit(missed, pays ? 0 : RELAXED(missed) + (unsigned)gain,
                          memory_order_relaxed);
    return pays;
}

/* Gives an entry that is CHANGING and has no pages, or NULL. */
static tarry__cached_loop *make_room(tarry__code_cache *cache, tarry__cached_loop *set) {
    const unsigned now = RELAXED(&cache->clock);
    tarry__cached_loop *oldest = NULL;
    for (tarry__cached_loop *loop = set; loop < set + TARRY__CODE_WAYS; loop++) {
        if (change_state(loop, EMPTY, CHANGING))
            return loop;
        if (RELAXED(&loop->state) == UNPINNED &&
            (!oldest || now - RELAXED(&loop->last_use) > now - RELAXED(&oldest->last_use)))
            oldest = loop;
    }
    if (!oldest || !change_state(oldest, UNPINNED, CHANGING))
        return NULL;
    cache->remove(oldest->pages, oldest->size);
    return oldest;
}

/* Not inlined, so that a lookup does not pay for this frame. */
__attribute__((noinline)) static tarry__cached_loop *add(tarry__code_cache *cache,
                                                         tarry__cached_loop *set,
                                                         const tarry__formula *formula,
                                                         uint32_t hash) {
    uint8_t bytes[TARRY__CODE_BYTES];
    const size_t offset = code_offset(formula);
    memset(bytes, 0xcc, offset);
    memcpy(bytes, formula, key_size(formula));
    const size_t size = offset + tarry__emit(formula, bytes + offset, sizeof bytes - offset);
    const uint8_t *pages = size > offset ? cache->install(bytes, size) : NULL;
    if (!pages)
        return NULL;
    tarry__cached_loop *loop = make_room(cache, set);
    if (!loop) {
        cache->remove(pages, size);
        return NULL;
    }
    const uint8_t *code = pages + offset;
    memcpy(&loop->fn, &code, sizeof loop->fn); /* C has no cast from data to a function */
    loop->pages = pages;
    loop->size = size;
    atomic_store_explicit(&loop->hash, hash, memory_order_relaxed);
    atomic_store_explicit(&loop->state, UNPINNED + 1, memory_order_release);
    atomic_fetch_add_explicit(&cache->clock, 1, memory_order_relaxed);
    return loop;
}

tarry__cached_loop *tarry__code_pin(tarry__code_cache *cache, const tarry__formula *formula,
                                    int64_t gain) {
    const uint32_t hash = tarry__hash_words(formula, key_size(formula));
    const unsigned now = RELAXED(&cache->clock);
    tarry__cached_loop *set = cache->sets[hash % TARRY__CODE_SETS];
    tarry__cached_loop *loop = find(set, formula, hash);
    if (!loop && pays_by_now(cache, hash, gain))
        loop = add(cache, set, formula, hash);
    if (loop)
        atomic_store_explicit(&loop->last_use, now, memory_order_relaxed);
    return loop;
}

void tarry__code_clear(tarry__code_cache *cache) {
    for (size_t set = 0; set < TARRY__CODE_SETS; set++) {
        for (size_t way = 0; way < TARRY__CODE_WAYS; way++) {
            tarry__cached_loop *loop = &cache->sets[set][way];
            if (change_state(loop, UNPINNED, CHANGING)) {
                cache->remove(loop->pages, loop->size);
                atomic_store_explicit(&loop->state, EMPTY, memory_order_release);
            }
        }
    }
}
