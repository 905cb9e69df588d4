/* The backlog: tasks that have their place in the total order, but are not yet in their queues.
 *
 * If a pusher and a worker both work on a variable's queue, its cache line changes cores for every
 * task, which costs more than all the rest of a push. So a push on plain variables only admits its
 * task. A worker later queues a batch of them in order, and runs them while their lines are in its
 * cache.
 *
 * Nobody can tell, because whoever else looks at a plain variable's queue flushes the backlog
 * first. Arrays never take part: their pushes have memory to account for, and their small ops run
 * in the call.
 *
 * The flush lock is taken before any variable's. */
#ifndef TARRY_ENGINE_QUEUE_BACKLOG_H
#define TARRY_ENGINE_QUEUE_BACKLOG_H

#include "engine/task.h"

/* A batch's records fit in the first levels of the cache. */
#define TARRY__BATCH 256

/* The pushers' end, under the admission lock. */
typedef struct {
    tarry_task *first, *last;
    uint32_t barred; /* direct pushes on plain variables under way; none may be overtaken */
    bool announced;  /* `since` is set */
} tarry__intake;

typedef struct {
    /* The sequence of the oldest task that is not yet queued, or 0. */
    alignas(TARRY__CACHE_LINE) atomic_uint_fast64_t since;

    alignas(TARRY__CACHE_LINE) tarry__lock flush_lock;
    tarry_task *taken; /* from the intake, and next in line */
} tarry__backlog;

static inline uint64_t tarry__backlog_since(const tarry__backlog *backlog) {
    return atomic_load_explicit(&backlog->since, memory_order_acquire);
}

/* Under the admission lock, while nothing bars it. Tells whether the scheduler has yet to hear of
 * it. */
bool tarry__backlog_add(tarry_engine *engine, tarry_task *task);

/* On a busy worker: queues one batch, and gives the list of its tasks that are ready. */
tarry_task *tarry__backlog_queue_batch(tarry_engine *engine, size_t *size);

/* Returns when every task that was pushed before the call is in its queues. Those that are
 * ready are then with the scheduler, or with a busy worker. */
void tarry__backlog_flush(tarry_engine *engine);

/* These go around a direct push or a hold on plain variables. The first empties the backlog and
 * keeps it empty. */
void tarry__backlog_bar(tarry_engine *engine);
void tarry__backlog_unbar(tarry_engine *engine);

#endif
