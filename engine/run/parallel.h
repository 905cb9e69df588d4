/* Parallel loops. A task lists its loop with the scheduler, and idle workers join it.
 *
 * So may guests: host threads that are spinning in a wait. A guest has a core and warm caches, and
 * for a loop of a few microseconds that beats waking a worker that would have to share the core
 * with it. */
#ifndef TARRY_ENGINE_RUN_PARALLEL_H
#define TARRY_ENGINE_RUN_PARALLEL_H

#include "engine/task.h"

/* It lives on the stack of its owner, the task's thread. */
typedef struct tarry__parallel_loop {
    /* The scheduler's lock guards these. */
    struct tarry__parallel_loop *next;
    uint32_t helpers;
    bool owner_waits;

    bool takes_guests;
    tarry_task *task;
    tarry_range_fn fn;
    void *data;
    int64_t count, grain;
    uint64_t pieces;

    /* The owner works from the front and helpers from the back, so that from one op to the next
     * each core tends to meet the data that it has cached. */
    atomic_uint_fast64_t taken, taken_by_helpers;
    tarry__flag helpers_done;
} tarry__parallel_loop;

/* Whether this thread is running a piece of another's loop, so that the other waits for it. */
extern _Thread_local bool tarry__is_helping;

/* A loop with valid arguments. Only a brief one that runs no user code takes guests. */
void tarry__parallel_for(tarry_task *task, tarry_range_fn fn, void *data, int64_t count,
                         int64_t grain, bool takes_guests);

/* For whoever has counted itself among the loop's helpers. */
void tarry__parallel_help(tarry_engine *engine, tarry__parallel_loop *loop);

/* Spins until the flag is raised, for a short while, and meanwhile helps as a guest. */
void tarry__spin_as_guest(tarry_engine *engine, const tarry__flag *flag);

#endif
