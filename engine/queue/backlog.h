/* The backlog: tasks that have their place in the total order, but are not yet in their queues.
 *
 * If a pusher and a worker both work on a variable's queue, its cache line changes cores for every
 * task, which costs more than all the rest of a push. So a push on plain variables only admits its
 * task. The backlog then takes the place of its oldest task among the ready ones, and the worker
 * that gets it queues a batch, and runs that while its lines are in its cache.
 *
 * Nobody can tell, as long as they call tarry__catch_up before they look at a queue. Arrays never
 * take part: their pushes have memory to account for, and their small ops run in the call. */
#ifndef TARRY_ENGINE_QUEUE_BACKLOG_H
#define TARRY_ENGINE_QUEUE_BACKLOG_H

#include "engine/queue/admission.h"

/* A batch's records fit in the first levels of the cache. */
#define TARRY__BATCH 256

typedef struct {
    /* The pushers' end, under the admission lock. */
    alignas(TARRY__CACHE_LINE) tarry__list added;
    uint32_t barred;   /* direct pushes on plain variables under way; none may be overtaken */
    bool is_scheduled; /* `stand_in` is ready or running */
    atomic_uint_fast64_t newest; /* the sequence of the last task that was added */

    /* The other end. Its lock is taken before any variable's. */
    alignas(TARRY__CACHE_LINE) tarry__lock lock;
    tarry__list taken;           /* next in line */
    atomic_uint_fast64_t queued; /* the sequence of the last task that has joined its queues */

    tarry_task stand_in;
} tarry__backlog;

/* Under the admission lock, while nothing bars it. Gives the stand-in if that has to be scheduled.
 */
tarry_task *tarry__backlog_add(tarry__backlog *backlog, tarry_task *task);

/* Runs the stand-in: queues one batch, and gives its tasks that are ready, followed by the stand-in
 * if more are left. */
tarry__list tarry__backlog_run(tarry__backlog *backlog, tarry__admission *admission);

/* Returns when every task that was added before the call is in its queues. Those that are ready are
 * then with a worker, or have been given to `schedule`. */
void tarry__backlog_flush(tarry__backlog *backlog, tarry__admission *admission,
                          void (*schedule)(void *data, tarry__list ready), void *data);

/* Keeps tasks from being added, or with -1 lets them again. */
void tarry__backlog_bar(tarry__backlog *backlog, tarry__admission *admission, int change);

#endif
