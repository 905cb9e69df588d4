/* Epochs, which let wait_all ignore what is pushed after it.
 *
 * A task joins the open epoch, or its parent's if a task pushed it. wait_all seals the open epoch,
 * and waits until that and all older ones have emptied. The admission lock guards everything here
 * but an epoch's count of remaining tasks. */
#ifndef TARRY_ENGINE_QUEUE_EPOCH_H
#define TARRY_ENGINE_QUEUE_EPOCH_H

#include "engine/wait.h"

typedef struct tarry__epoch tarry__epoch;

typedef struct {
    tarry__epoch *open;
    uint64_t joined;      /* tasks that have joined the open epoch */
    tarry__epoch *sealed; /* newest first */
    size_t sealed_count;
    struct tarry__epoch_waiter *waiters;
} tarry__epochs;

tarry_error *tarry__epochs_init(tarry__epochs *epochs);
void tarry__epochs_destroy(tarry__epochs *epochs);

/* Under the admission lock. `parent` is the epoch of the pushing task, or NULL. */
tarry__epoch *tarry__epoch_join(tarry__epochs *epochs, tarry__epoch *parent);

void tarry__epoch_leave(tarry_engine *engine, tarry__epoch *epoch);

/* Waits for all tasks pushed so far, and those that they push. */
tarry_error *tarry__epochs_wait(tarry__wait *wait);

#endif
