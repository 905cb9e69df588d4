#include "engine/queue/epoch.h"

#include <stdlib.h>

#include "engine/engine.h"

/* While an epoch is open, this stands in for its tasks in `remaining`, which so cannot reach zero.
 * Pushes then count in `joined`, away from the cache line that the workers write. */
#define OPEN_BIAS (UINT64_C(1) << 62)

struct tarry__epoch {
    alignas(TARRY__CACHE_LINE) atomic_uint_fast64_t remaining;
    uint64_t number;
    tarry__epoch *older, *newer;
};

typedef struct tarry__epoch_waiter {
    struct tarry__epoch_waiter *next;
    uint64_t newest; /* the number of the last epoch that it waits for */
    size_t left;     /* how many epochs up to that one are still there */
    tarry__flag done;
} waiter;

static tarry__epoch *create_epoch(void) {
    tarry__epoch *epoch = tarry__malloc_aligned(alignof(tarry__epoch), sizeof *epoch);
    if (epoch)
        *epoch = (tarry__epoch){.remaining = OPEN_BIAS};
    return epoch;
}

tarry_error *tarry__epochs_init(tarry__epochs *epochs) {
    epochs->open = create_epoch();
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

/* Takes out an empty epoch, and gives the list of waiters for whom it was the last. */
static waiter *remove_epoch(tarry__epochs *epochs, tarry__epoch *epoch) {
    *(epoch->newer ? &epoch->newer->older : &epochs->sealed) = epoch->older;
    if (epoch->older)
        epoch->older->newer = epoch->newer;
    epochs->sealed_count--;

    waiter *done = NULL;
    for (waiter **link = &epochs->waiters, *each; (each = *link);) {
        if (epoch->number > each->newest || --each->left > 0) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        each->next = done;
        done = each;
    }
    return done;
}

void tarry__epoch_leave(tarry_engine *engine, tarry__epoch *epoch) {
    if (atomic_fetch_sub_explicit(&epoch->remaining, 1, memory_order_acq_rel) != 1)
        return;
    tarry__lock_acquire(&engine->admission.lock);
    waiter *done = remove_epoch(&engine->admission.epochs, epoch);
    tarry__lock_release(&engine->admission.lock);
    for (waiter *next; done; done = next) {
        next = done->next;
        tarry__flag_raise(&done->done);
    }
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
    epoch->older = epochs->sealed;
    if (epoch->older)
        epoch->older->newer = epoch;
    epochs->sealed = epoch;
    epochs->sealed_count++;
    return NULL;
}

/* Under the lock: tells whether the waiter was still waiting. */
static bool give_up(tarry__epochs *epochs, const waiter *self) {
    for (waiter **link = &epochs->waiters; *link; link = &(*link)->next) {
        if (*link == self) {
            *link = self->next;
            return true;
        }
    }
    return false;
}

tarry_error *tarry__epochs_wait(tarry__wait *wait) {
    tarry__admission *admission = &wait->engine->admission;
    tarry__epochs *epochs = &admission->epochs;
    tarry__epoch *fresh = create_epoch();
    if (!fresh)
        return tarry__no_memory();

    tarry__lock_acquire(&admission->lock);
    waiter self = {.next = epochs->waiters, .newest = epochs->open->number};
    tarry__epoch *empty = seal(epochs, fresh);
    self.left = epochs->sealed_count;
    bool must_wait = self.left > 0;
    if (must_wait)
        epochs->waiters = &self;
    tarry__lock_release(&admission->lock);
    free(empty);
    if (!must_wait || tarry__wait_for_flag(wait, &self.done))
        return NULL;

    tarry__lock_acquire(&admission->lock);
    bool gave_up = give_up(epochs, &self);
    tarry__lock_release(&admission->lock);
    if (gave_up)
        return tarry__wait_failure(wait, NULL);
    return tarry__wait_overtaken(wait, &self.done);
}
