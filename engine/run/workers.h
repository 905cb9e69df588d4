/* The workers, and putting them to sleep and waking them, with no lock.
 *
 * A worker is working, searching or idle. An idle one is parked, and after a while stopped, which
 * gives its thread back. One that has been woken, or asked of the pool, already counts as
 * searching.
 *
 * Whoever offers work first makes it visible, and then recruits a worker if none is searching. A
 * worker that stops searching first says so, and then looks whether any work is visible. All these
 * accesses are sequentially consistent, so one of the two sees the other and no wake-up is lost.
 * While a worker spins, offering work makes no system call. */
#ifndef TARRY_ENGINE_RUN_WORKERS_H
#define TARRY_ENGINE_RUN_WORKERS_H

#include "engine/queue/task.h"
#include "engine/run/pace.h"
#include "engine/system/futex.h"
#include "engine/system/pool.h"

/* It outlasts the threads that play its part, of which there is one at a time. */
typedef struct {
    alignas(TARRY__CACHE_LINE) atomic_uint state;
    tarry__event alarm;
    uint32_t number;
    void *owner;
    tarry__pool_client client;
    tarry_task *carried; /* from one of its threads to the next */
    atomic_int cpu;      /* where it was last seen, or -1 while it is in no use; see spread.h */
    uint64_t next_look;  /* at the CPUs of the others */
    tarry__lap lap;
    bool has_called_ops; /* its task has, and they may still be in the window */

    /* The epoch of its task cannot end before that task does. So the ends of others in it are only
     * counted here, away from a line that all workers write, until the worker turns to another. */
    struct tarry__epoch *epoch;
    uint64_t ended_in_epoch;
} tarry__worker;

typedef struct {
    alignas(TARRY__CACHE_LINE) uint32_t count;
    tarry__worker *all;
    tarry__pool *pool; /* set by the owner */
    atomic_size_t *references;
    atomic_bool stopping;
    atomic_int host_cpu; /* of the last other thread that was seen to push or wait, or -1 */

    alignas(TARRY__CACHE_LINE) atomic_uint searching;
    atomic_uint_fast64_t idle[TARRY_MAX_WORKERS / 64]; /* whoever clears a bit wakes its worker */
} tarry__workers;

/* The worker whose part this thread plays, or NULL. */
extern _Thread_local tarry__worker *tarry__current_worker;

/* Notes the calling thread's CPU there, and gives it. */
int tarry__note_cpu(atomic_int *note);

/* All start as stopped. Each that is recruited has `run` called with it, on a thread from the pool.
 * It brings one of the owner's `references`, for `run` to drop. */
tarry_error *tarry__workers_init(tarry__workers *workers, uint32_t count, void (*run)(void *worker),
                                 void *owner, atomic_size_t *references);
void tarry__workers_destroy(tarry__workers *workers);

/* Wakes idle workers until `wanted` are searching, but at most two. Those see to the rest, so a
 * large team wakes as a tree. */
void tarry__workers_recruit(tarry__workers *workers, uint32_t wanted);

/* Has the workers give back their threads as soon as they are idle. */
void tarry__workers_stop(tarry__workers *workers);

/* Makes a searching worker idle. It then looks for work once more, and sleeps if there is none. */
void tarry__worker_park(tarry__workers *workers, tarry__worker *worker);

/* Returns once the worker has been woken, the workers are stopping, or the time has come. */
void tarry__worker_sleep(const tarry__workers *workers, tarry__worker *worker, uint64_t deadline);

/* One of these two ends the parking. After the first the worker is searching. After the second it
 * is too if it had been woken; if not, which is told by true, it is no longer this thread's. */
void tarry__worker_resume(tarry__workers *workers, tarry__worker *worker);
bool tarry__worker_stop(tarry__worker *worker);

#endif
