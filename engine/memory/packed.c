/* Counts the requests for each copy, and keeps the budget. Memory is freed outside the lock. */
#include "engine/memory/packed.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/error.h"

enum {
    /* An activation is often read twice, as by the gradients of two weights. */
    REQUESTS_TO_PACK = 3,
    MOST_IN_A_SET = 64,
    IDLE_REQUESTS = 1 << 14,
    /* Keeping a smaller share of the weights saves too little time for its memory. */
    LEAST_SHARE = 4,
    LEAST_BUDGET = 16 << 20,
    MOST_BUDGET = 64 << 20
};

struct tarry__packed_copy {
    tarry__link in_set, by_use;
    tarry__packed_set *set; /* NULL once it is forgotten */
    tarry__packed_key key;
    tarry__allocation allocation;
    size_t size;
    uint64_t last_use, last_settled;
    unsigned requests, borrowers, bursts;
    bool is_counted; /* in the cache's bytes, and so in `by_use` until it is forgotten */
    bool is_whole;
};

/* The functions from here to `request` need the lock. `doomed` collects what is to be freed. */

static void forget(tarry__packed_cache *cache, tarry__packed_copy *copy, tarry__list *doomed) {
    tarry__list_remove(&copy->set->copies, &copy->in_set);
    /* The last access to the set: a buffer that has none may be freed without the lock. */
    atomic_fetch_sub_explicit(&copy->set->count, 1, memory_order_release);
    copy->set = NULL;
    cache->wanted_bytes -= copy->size;
    if (copy->is_counted) {
        tarry__list_remove(&cache->by_use, &copy->by_use);
        atomic_fetch_sub_explicit(&cache->bytes, copy->size, memory_order_relaxed);
    }
    if (copy->borrowers == 0)
        tarry__list_append(doomed, &copy->in_set);
}

static tarry__packed_copy *find(const tarry__packed_set *set, const tarry__packed_key *key) {
    TARRY__EACH (tarry__packed_copy, copy, &set->copies, in_set) {
        if (memcmp(&copy->key, key, sizeof *key) == 0)
            return copy;
    }
    return NULL;
}

/* Views that are each used once, as of a growing cache, replace one another. */
static void add(tarry__packed_cache *cache, tarry__packed_set *set, tarry__packed_copy *copy,
                tarry__list *doomed) {
    copy->set = set;
    cache->wanted_bytes += copy->size;
    tarry__list_append(&set->copies, &copy->in_set);
    if (atomic_fetch_add_explicit(&set->count, 1, memory_order_relaxed) < MOST_IN_A_SET)
        return;
    TARRY__EACH (tarry__packed_copy, oldest, &set->copies, in_set) {
        if (!oldest->is_counted) {
            forget(cache, oldest, doomed);
            return;
        }
    }
}

static bool make_room(tarry__packed_cache *cache, size_t size, bool is_costly,
                      tarry__list *doomed) {
    const uint64_t live = tarry__storage_measure(cache->storage).live_bytes;
    const uint64_t own = atomic_load_explicit(&cache->bytes, memory_order_relaxed);
    uint64_t budget = live > own + cache->wanted_bytes ? live - own : cache->wanted_bytes;
    budget = is_costly ? budget : budget / 2;
    budget = budget < LEAST_BUDGET ? LEAST_BUDGET : budget < MOST_BUDGET ? budget : MOST_BUDGET;
    budget = budget < cache->limit ? budget : cache->limit;
    if (cache->wanted_bytes / LEAST_SHARE > budget)
        return false;
    while (atomic_load_explicit(&cache->bytes, memory_order_relaxed) + size > budget) {
        tarry__packed_copy *idlest = TARRY__ITEM(cache->by_use.first, tarry__packed_copy, by_use);
        if (size > budget || cache->clock - idlest->last_use < IDLE_REQUESTS)
            return false;
        forget(cache, idlest, doomed);
    }
    atomic_fetch_add_explicit(&cache->bytes, size, memory_order_relaxed);
    return true;
}

/* Tells whether the caller may borrow it. */
static bool request(tarry__packed_cache *cache, tarry__packed_copy *copy, bool is_costly,
                    tarry__list *doomed) {
    if (copy->is_counted && !copy->is_whole)
        return false;
    if (copy->is_counted)
        tarry__list_remove(&cache->by_use, &copy->by_use);
    else if (++copy->requests < REQUESTS_TO_PACK ||
             !make_room(cache, copy->size, is_costly, doomed))
        return false;
    copy->is_counted = true;
    copy->last_use = cache->clock;
    copy->borrowers++;
    tarry__list_append(&cache->by_use, &copy->by_use);
    return true;
}

static void unlock(tarry__packed_cache *cache, tarry__list doomed) {
    tarry__lock_release(&cache->lock);
    TARRY__EACH (tarry__packed_copy, copy, &doomed, in_set) {
        if (copy->allocation.data)
            tarry__storage_free(cache->storage, &copy->allocation);
        free(copy);
    }
}

static void note_first_request(tarry__packed_cache *cache, tarry__packed_set *set,
                               const tarry__packed_key *key, size_t size) {
    tarry__packed_copy *copy = malloc(sizeof *copy);
    if (!copy)
        return;
    *copy = (tarry__packed_copy){.key = *key, .size = size, .requests = 1};
    tarry__list doomed = {0};
    tarry__lock_acquire(&cache->lock);
    if (find(set, key))
        tarry__list_append(&doomed, &copy->in_set);
    else
        add(cache, set, copy, &doomed);
    unlock(cache, doomed);
}

tarry__packed_copy *tarry__packed_borrow(tarry__packed_cache *cache, tarry__packed_set *set,
                                         const tarry__packed_key *key, size_t size, bool is_costly,
                                         bool *is_new) {
    tarry__list doomed = {0};
    tarry__lock_acquire(&cache->lock);
    cache->clock++;
    tarry__packed_copy *copy = find(set, key);
    const bool is_known = copy, may = copy && request(cache, copy, is_costly, &doomed);
    *is_new = may && !copy->is_whole;
    unlock(cache, doomed);
    if (!is_known)
        note_first_request(cache, set, key, size);
    if (!*is_new)
        return may ? copy : NULL;
    tarry_error *error = tarry__storage_allocate(cache->storage, size, false, &copy->allocation);
    if (!error)
        return copy;
    tarry_error_release(error);
    tarry__packed_return(cache, copy, false);
    return NULL;
}

void *tarry__packed_data(const tarry__packed_copy *copy) {
    return copy->allocation.data;
}

void tarry__packed_return(tarry__packed_cache *cache, tarry__packed_copy *copy, bool is_whole) {
    tarry__list doomed = {0};
    tarry__lock_acquire(&cache->lock);
    copy->is_whole |= is_whole;
    if (--copy->borrowers == 0 && !copy->set)
        tarry__list_append(&doomed, &copy->in_set);
    else if (!copy->is_whole)
        forget(cache, copy, &doomed);
    unlock(cache, doomed);
}

/* Takes the memory of a copy whose latest burst was one of its first, and leaves it its counts. */
static tarry__allocation strip_one(tarry__packed_cache *cache, const tarry__packed_set *set) {
    TARRY__EACH (tarry__packed_copy, copy, &set->copies, in_set) {
        if (!copy->is_whole || copy->borrowers > 0 || copy->last_settled == copy->last_use)
            continue;
        copy->last_settled = copy->last_use;
        if (copy->bursts + 1 == REQUESTS_TO_PACK)
            continue;
        const tarry__allocation allocation = copy->allocation;
        tarry__list_remove(&cache->by_use, &copy->by_use);
        atomic_fetch_sub_explicit(&cache->bytes, copy->size, memory_order_relaxed);
        copy->allocation.data = NULL;
        copy->is_counted = copy->is_whole = false;
        copy->bursts++;
        return allocation;
    }
    return (tarry__allocation){0};
}

void tarry__packed_end_burst(tarry__packed_cache *cache, const tarry__packed_set *set) {
    while (atomic_load_explicit(&set->count, memory_order_relaxed) > 0) {
        tarry__lock_acquire(&cache->lock);
        const tarry__allocation allocation = strip_one(cache, set);
        tarry__lock_release(&cache->lock);
        if (!allocation.data)
            return;
        tarry__storage_free(cache->storage, &allocation);
    }
}

void tarry__packed_forget(tarry__packed_cache *cache, tarry__packed_set *set) {
    tarry__list doomed = {0};
    tarry__lock_acquire(&cache->lock);
    TARRY__EACH (tarry__packed_copy, copy, &set->copies, in_set)
        forget(cache, copy, &doomed);
    unlock(cache, doomed);
}

void tarry__packed_trim(tarry__packed_cache *cache) {
    tarry__list doomed = {0};
    tarry__lock_acquire(&cache->lock);
    TARRY__EACH (tarry__packed_copy, copy, &cache->by_use, by_use)
        forget(cache, copy, &doomed);
    unlock(cache, doomed);
}
