/* Epochs, which let wait_all ignore what is pushed after it.
 *
 * A task joins the open epoch, or its parent's if a task pushed it. wait_all seals the open epoch,
 * and waits until that and all older ones have emptied. One lock, which is the admission's, guards
 * everything here but an epoch's count of remaining tasks. */
#ifndef TARRY_ENGINE_QUEUE_EPOCH_H
#define TARRY_ENGINE_QUEUE_EPOCH_H

#include <tarry/error.h>

#include "engine/base/list.h"
#include "engine/base/lock.h"
#include "engine/system/futex.h"

typedef struct tarry__epoch tarry__epoch;

typedef struct {
    tarry__epoch *open;
    uint64_t joined; /* tasks that have joined the open epoch */
    size_t sealed;   /* epochs that are no longer open, and still have tasks */
    tarry__list watchers;
    tarry__lock *lock;
} tarry__epochs;

/* A thread in wait_all. It starts as zero. */
typedef struct {
    tarry__link link;
    uint64_t newest; /* the number of the last epoch that it waits for */
    size_t left;     /* how many epochs up to that one are still there */
    tarry__flag done;
} tarry__epoch_watcher;

tarry_error *tarry__epochs_init(tarry__epochs *epochs, tarry__lock *lock);
void tarry__epochs_destroy(tarry__epochs *epochs);

/* Under the lock, unlike the rest. `parent` is the epoch of the pushing task, or NULL. */
tarry__epoch *tarry__epoch_join(tarry__epochs *epochs, tarry__epoch *parent);

/* For that many of its tasks, which have ended. */
void tarry__epoch_leave(tarry__epochs *epochs, tarry__epoch *epoch, uint64_t count);

/* Has the watcher's flag raised once all tasks pushed so far, and those that they push, have ended.
 */
tarry_error *tarry__epochs_watch(tarry__epochs *epochs, tarry__epoch_watcher *watcher);

/* Tells whether the watcher was still waiting. If not, its flag is about to be raised. */
bool tarry__epochs_unwatch(tarry__epochs *epochs, tarry__epoch_watcher *watcher);

#endif
