/* Counting the tasks of each epoch, and telling those who watch. */
#include "engine/queue/epoch.h"

#include <stdalign.h>
#include <stdlib.h>

#include "engine/base/error.h"
#include "engine/system/heap.h"

/* While an epoch is open, this stands in for its tasks in `remaining`, which so cannot reach zero.
 * Pushes then count in `joined`, away from the cache line that the workers write. */
#define OPEN_BIAS (UINT64_C(1) << 62)

/* Once it is sealed, the last task to leave frees it. */
struct tarry__epoch {
    alignas(TARRY__CACHE_LINE) atomic_uint_fast64_t remaining;
    uint64_t number;
};

static tarry__epoch *create_epoch(void) {
    tarry__epoch *epoch = tarry__malloc_aligned(alignof(tarry__epoch), sizeof *epoch);
    if (epoch)
        *epoch = (tarry__epoch){.remaining = OPEN_BIAS};
    return epoch;
}

tarry_error *tarry__epochs_init(tarry__epochs *epochs, tarry__lock *lock) {
    *epochs = (tarry__epochs){.open = create_epoch(), .lock = lock};
    return epochs->open ? NULL : tarry__no_memory();
}

void tarry__epochs_destroy(tarry__epochs *epochs) {
    free(epochs->open);
}

tarry__epoch *tarry__epoch_join(tarry__epochs *epochs, tarry__epoch *parent) {
    if (parent && parent != epochs->open) {
        atomic_fetch_add_explicit(&parent->remaining, 1, memory_order_relaxed);
        return parent;
    }
    epochs->joined++;
    return epochs->open;
}

void tarry__epoch_leave(tarry__epochs *epochs, tarry__epoch *epoch, uint64_t count) {
    if (atomic_fetch_sub_explicit(&epoch->remaining, count, memory_order_acq_rel) != count)
        return;
    tarry__list done = {0};
    tarry__lock_acquire(epochs->lock);
    epochs->sealed--;
    TARRY__EACH (tarry__epoch_watcher, watcher, &epochs->watchers, link) {
        if (epoch->number <= watcher->newest && --watcher->left == 0) {
            tarry__list_remove(&epochs->watchers, &watcher->link);
            tarry__list_append(&done, &watcher->link);
        }
    }
    tarry__lock_release(epochs->lock);
    TARRY__EACH (tarry__epoch_watcher, watcher, &done, link)
        tarry__flag_raise(&watcher->done);
    free(epoch);
}

/* Opens `fresh`, and gives the former open epoch if it is empty, for the caller to free. */
static tarry__epoch *seal(tarry__epochs *epochs, tarry__epoch *fresh) {
    tarry__epoch *epoch = epochs->open;
    uint64_t change = epochs->joined - OPEN_BIAS;
    fresh->number = epoch->number + 1;
    epochs->open = fresh;
    epochs->joined = 0;
    if (atomic_fetch_add_explicit(&epoch->remaining, change, memory_order_acq_rel) + change == 0)
        return epoch;
    epochs->sealed++;
    return NULL;
}

tarry_error *tarry__epochs_watch(tarry__epochs *epochs, tarry__epoch_watcher *watcher) {
    tarry__epoch *fresh = create_epoch();
    if (!fresh)
        return tarry__no_memory();
    tarry__lock_acquire(epochs->lock);
    watcher->newest = epochs->open->number;
    tarry__epoch *empty = seal(epochs, fresh);
    watcher->left = epochs->sealed;
    if (watcher->left > 0)
        tarry__list_append(&epochs->watchers, &watcher->link);
    else
        tarry__flag_raise(&watcher->done);
    tarry__lock_release(epochs->lock);
    free(empty);
    return NULL;
}

bool tarry__epochs_unwatch(tarry__epochs *epochs, tarry__epoch_watcher *watcher) {
    tarry__lock_acquire(epochs->lock);
    bool was_waiting = tarry__list_discard(&epochs->watchers, &watcher->link);
    tarry__lock_release(epochs->lock);
    return was_waiting;
}
