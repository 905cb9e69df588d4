/* A queue of ready tasks: higher priority first, then older. Running the oldest task first follows
 * the program's own order, so no task starves and memory is used much as a serial run would use it.
 *
 * Tasks mostly arrive in that order, and then join a plain list. The others go to a pairing heap.
 * Neither allocates. */
#ifndef TARRY_ENGINE_RUN_READY_H
#define TARRY_ENGINE_RUN_READY_H

#include "engine/queue/task.h"

typedef struct {
    tarry__list in_order;
    tarry_task *heap;
    uint64_t shuffle; /* if not 0, the seed of an order that replaces age */
    bool ignores_priority;
} tarry__ready;

void tarry__ready_add(tarry__ready *ready, tarry_task *task);

/* Gives NULL when the queue is empty. */
tarry_task *tarry__ready_take(tarry__ready *ready);

/* A task of priority 0 or more goes before all in the queue if its sequence is below this. */
uint64_t tarry__ready_threshold(const tarry__ready *ready);

static inline bool tarry__ready_is_empty(const tarry__ready *ready) {
    return tarry__list_is_empty(&ready->in_order) && !ready->heap;
}

#endif
