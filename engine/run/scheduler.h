/* The scheduler hands ready tasks, and pieces of parallel loops, to workers.
 *
 * One lock guards the tasks, and no other is taken under it. A worker needs it only to hand in and
 * take tasks: it searches, helps with loops and sleeps without it (workers.h, loop.h). A worker
 * that has a task is busy. */
#ifndef TARRY_ENGINE_RUN_SCHEDULER_H
#define TARRY_ENGINE_RUN_SCHEDULER_H

#include "engine/run/alarm.h"
#include "engine/run/loop.h"
#include "engine/run/ready.h"

/* It starts as zero, apart from `workers`, `ended`, and the orders of `ready` and `starved`. */
typedef struct {
    alignas(TARRY__CACHE_LINE) tarry__lock lock;
    uint32_t busy;
    uint32_t pushers;   /* among the busy: host threads that run a brief task of their own */
    uint32_t elsewhere; /* deferred tasks that count as running */
    uint32_t starts;    /* how often a worker has become busy; it wraps */
    tarry__ready ready;
    atomic_uint_fast64_t threshold; /* that of `ready`, to be read without the lock */

    /* These change under the lock, and are read without it. */
    alignas(TARRY__CACHE_LINE) atomic_bool has_tasks;
    alignas(TARRY__CACHE_LINE) atomic_bool has_starved;
    atomic_bool is_halted;
    atomic_bool has_timekeeper; /* a parked worker will wake at the alarm's deadline */
    tarry__alarm alarm;

    /* Tasks that wait for running work to free memory. They go by age alone, since a later one
     * could take the memory that an earlier one needs. */
    alignas(TARRY__CACHE_LINE) tarry__ready starved;
    const atomic_uint_fast64_t *ended; /* a count of the tasks that have ended */
    uint64_t ended_at_retry;

    tarry__workers workers;
    tarry__loops loops;
} tarry__scheduler;

/* What a worker does next: at most one of the two. */
typedef struct {
    tarry_task *task;
    tarry__parallel_loop *loop; /* which it has joined */
} tarry__work;

/* Takes ready tasks, of which there may be none. The caller keeps the workers' owner alive. */
void tarry__schedule(tarry__scheduler *scheduler, tarry__list tasks);

/* From the worker that was running it: puts back a task that lacks memory. */
void tarry__schedule_starved(tarry__scheduler *scheduler, tarry_task *task);

void tarry__scheduler_set_alarm(tarry__scheduler *scheduler, uint64_t deadline);

/* Rings the alarm now, if it is set. */
void tarry__scheduler_ring(tarry__scheduler *scheduler);

/* For a searching worker. Gives its next work, or none once it has stopped. One that has just run
 * out of tasks while others are busy `backs_off`: it spins for a few microseconds before it looks
 * for the next, since a task that a busy worker takes by then was not worth moving to another core.
 * It goes on so while the busy ones end their tasks faster than sharing them could. */
tarry__work tarry__scheduler_search(tarry__scheduler *scheduler, tarry__worker *worker,
                                    bool backs_off);

/* A busy worker hands in the tasks that it made ready, and gets its next one. With NULL it is
 * searching, and `*is_last` tells whether no worker is busy any more. One whose tasks are tiny may
 * get NULL while others are busy, to see whether they do better alone. */
tarry_task *tarry__scheduler_exchange(tarry__scheduler *scheduler, tarry__worker *worker,
                                      tarry__list ready, bool *is_last);

/* A worker leaves a loop, and is searching again. */
void tarry__scheduler_leave_loop(tarry__scheduler *scheduler, const tarry__parallel_loop *loop);

/* A pusher is busy from the first, which fails after a halt, until the second. That takes the tasks
 * that it made ready, and tells whether nobody is busy any more. */
bool tarry__scheduler_admit_pusher(tarry__scheduler *scheduler);
bool tarry__scheduler_dismiss_pusher(tarry__scheduler *scheduler, tarry__list ready);

/* A deferred task counts as running from the first until the second, which takes any tasks that its
 * end made ready, and tells whether it was the last to count. */
void tarry__scheduler_add_elsewhere(tarry__scheduler *scheduler);
bool tarry__scheduler_remove_elsewhere(tarry__scheduler *scheduler, tarry__list ready);

typedef struct {
    uint32_t busy, pushers, elsewhere, starts;
    bool has_ready, has_alarm;
} tarry__activity;

tarry__activity tarry__scheduler_activity(tarry__scheduler *scheduler);

/* For good: no further task starts, and the workers stop. */
void tarry__scheduler_halt(tarry__scheduler *scheduler);

#endif
