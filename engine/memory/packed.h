/* A cache of packed copies: some bytes of a buffer, rearranged for a kernel that reads them often.
 *
 * A copy is made once it has been asked for a few times, and lasts until its buffer is written or
 * freed. All copies together stay within a budget, which is at most half of what they are made from
 * or of the live bytes, and twice that for copies that are costly to do without. When that is used
 * up, only one that has long been idle gives way, since a model reads its weights in a cycle. Every
 * function is thread-safe, and none waits for a copy. */
#ifndef TARRY_ENGINE_MEMORY_PACKED_H
#define TARRY_ENGINE_MEMORY_PACKED_H

#include "engine/base/list.h"
#include "engine/base/lock.h"
#include "engine/memory/storage.h"

/* Its owner sets the first two fields, and zeroes the rest. */
typedef struct {
    tarry__storage *storage;
    uint64_t limit; /* on the budget */

    tarry__lock lock;
    uint64_t clock;        /* counts the requests */
    uint64_t wanted_bytes; /* of all that have been asked for */
    atomic_uint_fast64_t bytes;
    tarry__list by_use; /* those that have memory, from the idlest */
} tarry__packed_cache;

/* One buffer's copies, under the cache's lock. All zeros is none. */
typedef struct {
    tarry__list copies;
    atomic_uint count;
} tarry__packed_set;

typedef struct {
    int64_t words[16];
} tarry__packed_key;

typedef struct tarry__packed_copy tarry__packed_copy;

/* For a reader of the buffer. Gives NULL if it has to do without. If it sets `*is_new`, the caller
 * has to fill the copy, and nobody else gets it until that has been given back. */
tarry__packed_copy *tarry__packed_borrow(tarry__packed_cache *cache, tarry__packed_set *set,
                                         const tarry__packed_key *key, size_t size, bool is_costly,
                                         bool *is_new);

void *tarry__packed_data(const tarry__packed_copy *copy);

/* A new one that is not whole is thrown away. */
void tarry__packed_return(tarry__packed_cache *cache, tarry__packed_copy *copy, bool is_whole);

/* For a reader that has asked many times for one use, as for each tile of a product. A copy has to
 * serve a few such bursts before it outlasts one. */
void tarry__packed_end_burst(tarry__packed_cache *cache, const tarry__packed_set *set);

/* Before the buffer is written or freed. A copy that is borrowed goes when it comes back. */
void tarry__packed_forget(tarry__packed_cache *cache, tarry__packed_set *set);

/* Forgets all that have memory. */
void tarry__packed_trim(tarry__packed_cache *cache);

#endif
