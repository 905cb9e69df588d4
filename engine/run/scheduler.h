/* The scheduler hands ready tasks, and pieces of parallel loops, to workers.
 *
 * A worker is busy, searching, parked or stopped. A searching worker is sure to look for work under
 * the lock before it parks; one that has been woken, or asked of the pool, already counts as such.
 * Whoever leaves work behind while nobody is searching recruits one more worker. So no wake-up is
 * lost, and while a worker spins a push makes no system call.
 *
 * One lock guards all of this. No other lock is taken under it. */
#ifndef TARRY_ENGINE_RUN_SCHEDULER_H
#define TARRY_ENGINE_RUN_SCHEDULER_H

#include "engine/run/holdback.h"
#include "engine/run/parallel.h"
#include "engine/run/ready.h"
#include "engine/system/pool.h"

typedef struct tarry__worker tarry__worker;

typedef struct {
    alignas(TARRY__CACHE_LINE) tarry__lock lock;
    bool stopping;
    uint32_t busy, searching, stopped;
    uint32_t resting; /* parked, or just woken, and sure to search again soon; see pace.h */
    tarry__ready ready;
    tarry__parallel_loop *loops;
    tarry__worker *parked;
    tarry__holdback holdback;

    /* Hints that change under the lock and are read without it, each by other threads. */
    alignas(TARRY__CACHE_LINE) atomic_bool has_work;
    alignas(TARRY__CACHE_LINE) atomic_bool wants_guests;

    alignas(TARRY__CACHE_LINE) atomic_bool has_held;
    atomic_bool has_starved;

    alignas(TARRY__CACHE_LINE) atomic_uint guests; /* spinning now; changes without the lock */

    alignas(TARRY__CACHE_LINE)
        tarry__ready starved; /* tasks that wait for running work to free memory */
    uint64_t ended_at_retry;
    uint32_t worker_count;
    bool *numbers_taken; /* which worker numbers are in use */
    tarry__pool_client client;
} tarry__scheduler;

tarry_error *tarry__scheduler_init(tarry_engine *engine, uint32_t workers, uint64_t shuffle);
void tarry__scheduler_destroy(tarry__scheduler *scheduler);

/* Has the workers give back their threads as soon as they are idle. */
void tarry__scheduler_stop(tarry__scheduler *scheduler);

/* Whether some task is running, ready or held back, and so will end without outside help. */
bool tarry__scheduler_is_active(tarry__scheduler *scheduler);

/* Takes a list of ready tasks, which may be empty. The caller keeps the engine alive. */
void tarry__schedule(tarry_engine *engine, tarry_task *tasks);

/* The same in two steps, of which the first wakes nobody and so may be taken under a lock. */
void tarry__schedule_quietly(tarry_engine *engine, tarry_task *tasks);
void tarry__scheduler_recruit(tarry_engine *engine);

/* From the worker that was running it: puts back a task that lacks memory. */
void tarry__schedule_starved(tarry_engine *engine, tarry_task *task);

/* Drops the lock, after seeing to it that any work left will be found. */
void tarry__scheduler_unlock(tarry_engine *engine);

static inline bool tarry__scheduler_has_held(const tarry__scheduler *scheduler) {
    return atomic_load_explicit(&scheduler->has_held, memory_order_relaxed);
}

#endif
