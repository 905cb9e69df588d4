#include "engine/run/scheduler.h"

#include <stdlib.h>

#include "engine/base/floats.h"
#include "engine/engine.h"
#include "engine/run/pace.h"

/* How long a parked worker keeps its thread from the pool. */
#define PARK_TIME (20 * TARRY__MILLISECOND)

enum {
    POLLS_PER_BACKLOG_LOOK = 32
};

struct tarry__worker {
    tarry_engine *engine;
    uint32_t number;
    tarry__worker *next_parked;
    tarry__flag woken;
    bool saw_full_batch, rests;
    tarry__pace pace;
};

/* What a worker does next. */
typedef struct {
    enum {
        NOTHING,
        TASK,
        LOOP,
        BATCH
    } kind;
    union {
        tarry_task *task;
        tarry__parallel_loop *loop;
    };
} work;

static void set_hint(atomic_bool *hint, bool value) {
    if (atomic_load_explicit(hint, memory_order_relaxed) != value)
        atomic_store_explicit(hint, value, memory_order_relaxed);
}

/* Under the lock: updates the hints, and tells whether there is a use for another worker. */
static inline bool wants_worker(tarry_engine *engine) {
    tarry__scheduler *scheduler = &engine->scheduler;
    bool has_tasks = !tarry__ready_is_empty(&scheduler->ready);
    bool wants_guests = scheduler->loops && scheduler->loops->takes_guests;
    bool has_loop = scheduler->loops != NULL;
    if (wants_guests)
        has_loop =
            scheduler->busy + atomic_load_explicit(&scheduler->guests, memory_order_relaxed) <
            scheduler->worker_count;
    set_hint(&scheduler->has_work, has_tasks || has_loop);
    set_hint(&scheduler->wants_guests, wants_guests);
    /* While others are busy, a resting worker is left to look for itself. */
    bool leave_to_rest = scheduler->resting > 0 && scheduler->busy > 0;
    return (!leave_to_rest && (has_tasks || tarry__backlog_since(&engine->backlog))) || has_loop ||
           (scheduler->holdback.first && !scheduler->holdback.timekeeper);
}

void tarry__scheduler_unlock(tarry_engine *engine) {
    tarry__scheduler *scheduler = &engine->scheduler;
    tarry__worker *parked = scheduler->parked;
    if (!wants_worker(engine) || scheduler->searching > 0 || (!parked && scheduler->stopped == 0)) {
        tarry__lock_release(&scheduler->lock);
        return;
    }

    if (scheduler->holdback.timekeeper == parked)
        scheduler->holdback.timekeeper = NULL;
    scheduler->searching++;
    if (parked)
        scheduler->parked = parked->next_parked;
    else
        scheduler->stopped--;
    tarry__lock_release(&scheduler->lock);
    if (parked) {
        tarry__flag_raise(&parked->woken);
    } else {
        tarry_engine_retain(engine);
        tarry__pool_request(engine->pool, &scheduler->client);
    }
}

static void add_all(tarry__scheduler *scheduler, tarry_task *tasks) {
    for (tarry_task *next; tasks; tasks = next) {
        next = tasks->next;
        tarry__ready_add(&scheduler->ready, tasks);
    }
}

void tarry__schedule(tarry_engine *engine, tarry_task *tasks) {
    if (!tasks)
        return;
    tarry__lock_acquire(&engine->scheduler.lock);
    add_all(&engine->scheduler, tasks);
    tarry__scheduler_unlock(engine);
}

void tarry__schedule_quietly(tarry_engine *engine, tarry_task *tasks) {
    tarry__lock_acquire(&engine->scheduler.lock);
    add_all(&engine->scheduler, tasks);
    tarry__lock_release(&engine->scheduler.lock);
}

void tarry__scheduler_recruit(tarry_engine *engine) {
    tarry__lock_acquire(&engine->scheduler.lock);
    tarry__scheduler_unlock(engine);
}

void tarry__schedule_starved(tarry_engine *engine, tarry_task *task) {
    tarry__scheduler *scheduler = &engine->scheduler;
    tarry__task_set_state(task, TARRY__TASK_STARVED);
    tarry__lock_acquire(&scheduler->lock);
    tarry__ready_add(&scheduler->starved, task);
    atomic_store_explicit(&scheduler->has_starved, true, memory_order_relaxed);
    tarry__lock_release(&scheduler->lock);
}

/* Under the lock, on a busy worker. The oldest starved task tries again whenever some task has
 * ended, and for the last time once nothing else is running or ready. */
static void retry_starved(tarry_engine *engine) {
    tarry__scheduler *scheduler = &engine->scheduler;
    uint64_t ended = atomic_load_explicit(&engine->admission.ended, memory_order_relaxed);
    tarry__holdback_end_locked(engine, false);
    bool quiet = scheduler->busy == 1 && tarry__ready_is_empty(&scheduler->ready);
    if (!quiet && ended == scheduler->ended_at_retry)
        return;
    scheduler->ended_at_retry = ended;
    tarry_task *task = tarry__ready_take(&scheduler->starved);
    if (quiet)
        tarry__task_set_state(task, TARRY__TASK_LAST_CHANCE);
    tarry__ready_add(&scheduler->ready, task);
    atomic_store_explicit(&scheduler->has_starved, !tarry__ready_is_empty(&scheduler->starved),
                          memory_order_relaxed);
}

/* Under the lock. Whole tasks come first, since they need no coordination. With nothing else to do,
 * a worker takes a batch of the backlog only if it is `eager`; pausing first lets the batch grow.
 */
static work take_work(tarry_engine *engine, bool eager) {
    tarry__scheduler *scheduler = &engine->scheduler;
    tarry__ready *ready = &scheduler->ready;
    if (tarry__engine_status(engine) == TARRY__ENGINE_EXITING)
        return (work){.kind = NOTHING};
    if (scheduler->holdback.first)
        tarry__holdback_end_locked(engine, true);
    uint64_t since = tarry__backlog_since(&engine->backlog);
    bool empty = tarry__ready_is_empty(ready);
    if (since && (empty ? eager
                        : !tarry__goes_before(ready->head, since) &&
                              !tarry__goes_before(ready->heap, since)))
        return (work){.kind = BATCH};
    if (!empty)
        return (work){TASK, .task = tarry__ready_take(ready)};
    if (!scheduler->loops)
        return (work){.kind = NOTHING};
    scheduler->loops->helpers++;
    return (work){LOOP, .loop = scheduler->loops};
}

/* Whether the one task that a worker has made ready is what the lock would give it anyway. */
static bool is_next(const tarry_engine *engine, const tarry_task *task) {
    const tarry__scheduler *scheduler = &engine->scheduler;
    uint64_t since = tarry__backlog_since(&engine->backlog);
    return !atomic_load_explicit(&scheduler->has_work, memory_order_relaxed) &&
           !atomic_load_explicit(&scheduler->has_starved, memory_order_relaxed) &&
           !tarry__scheduler_has_held(scheduler) && (!since || tarry__goes_before(task, since)) &&
           tarry__engine_status(engine) == TARRY__ENGINE_OPEN;
}

/* A busy worker hands in the tasks that it made ready, and takes its next work or starts to search.
 */
static work exchange(tarry__worker *worker, tarry_task *tasks) {
    tarry_engine *engine = worker->engine;
    tarry__scheduler *scheduler = &engine->scheduler;
    if (tasks && !tasks->next && is_next(engine, tasks))
        return (work){TASK, .task = tasks};

    /* A starved task must not get its last chance while one in the backlog could free memory. */
    if (atomic_load_explicit(&scheduler->has_starved, memory_order_relaxed))
        tarry__backlog_flush(engine);
    tarry__lock_acquire(&scheduler->lock);
    add_all(scheduler, tasks);
    if (atomic_load_explicit(&scheduler->has_starved, memory_order_relaxed))
        retry_starved(engine);
    worker->rests = scheduler->busy > 1 && tarry__pace_should_rest(&worker->pace);
    work next = worker->rests ? (work){.kind = NOTHING}
                              : take_work(engine, worker->saw_full_batch && scheduler->busy == 1);
    bool idle = false;
    if (next.kind == NOTHING) {
        idle = --scheduler->busy == 0;
        scheduler->searching++;
    }
    tarry__scheduler_unlock(engine);
    if (idle && !tarry__backlog_since(&engine->backlog))
        tarry__pressure_lift(engine);
    return next;
}

/* Under the lock: tells whether the worker was still parked, and not being woken. */
static bool unpark(tarry__scheduler *scheduler, const tarry__worker *worker) {
    tarry__worker **link = &scheduler->parked;
    while (*link && *link != worker)
        link = &(*link)->next_parked;
    if (!*link)
        return false;
    *link = worker->next_parked;
    if (scheduler->holdback.timekeeper == worker)
        scheduler->holdback.timekeeper = NULL;
    return true;
}

/* Takes the lock held and drops it. Tells whether the worker is searching again; if not, it has
 * stopped. One that rests or keeps time always searches again. */
static bool park(tarry__worker *worker, bool rests) {
    tarry__scheduler *scheduler = &worker->engine->scheduler;
    tarry__holdback *held = &scheduler->holdback;
    bool keeps_time = !scheduler->stopping && !rests && held->first && !held->timekeeper;
    scheduler->searching--;
    if (!scheduler->stopping) {
        uint64_t deadline =
            keeps_time ? held->deadline : tarry__now() + (rests ? TARRY__REST_TIME : PARK_TIME);
        if (keeps_time)
            held->timekeeper = worker;
        worker->woken = (tarry__flag){0};
        worker->next_parked = scheduler->parked;
        scheduler->parked = worker;
        tarry__lock_release(&scheduler->lock);
        if (tarry__flag_sleep(&worker->woken, deadline))
            return true;

        tarry__lock_acquire(&scheduler->lock);
        if (!unpark(scheduler, worker)) {
            tarry__lock_release(&scheduler->lock);
            return tarry__flag_wait(&worker->woken, TARRY__NEVER);
        }
    }
    if (keeps_time || rests) {
        scheduler->searching++;
    } else {
        scheduler->numbers_taken[worker->number] = false;
        scheduler->stopped++;
    }
    tarry__lock_release(&scheduler->lock);
    return keeps_time || rests;
}

/* Stays away for as long as the other workers get through tasks faster than they would with help.
 */
static void rest(tarry__worker *worker) {
    tarry_engine *engine = worker->engine;
    tarry__scheduler *scheduler = &engine->scheduler;
    tarry__lock_acquire(&scheduler->lock);
    for (bool rests = scheduler->busy > 0; rests && !scheduler->stopping;) {
        tarry__pace_begin_rest(
            &worker->pace, atomic_load_explicit(&engine->admission.ended, memory_order_relaxed));
        scheduler->resting++;
        park(worker, true);
        bool woken = tarry__flag_is_raised(&worker->woken);
        tarry__lock_acquire(&scheduler->lock);
        scheduler->resting--;
        rests =
            !woken && scheduler->busy > 0 &&
            tarry__pace_others_are_quick(
                &worker->pace, atomic_load_explicit(&engine->admission.ended, memory_order_relaxed),
                scheduler->busy);
    }
    tarry__lock_release(&scheduler->lock);
}

/* Spins for a while, and tells whether work turned up. It looks at the backlog only every few
 * microseconds, so as not to take a pusher's cache lines for each task. */
static bool watch_for_work(const tarry__worker *worker) {
    const tarry_engine *engine = worker->engine;
    tarry__spinner spinner = {0};
    while (!atomic_load_explicit(&engine->scheduler.has_work, memory_order_relaxed)) {
        bool looks = spinner.polls % POLLS_PER_BACKLOG_LOOK == 0 &&
                     (spinner.polls > 0 || worker->saw_full_batch);
        if (looks && tarry__backlog_since(&engine->backlog))
            break;
        if (!tarry__spin(&spinner))
            return false;
    }
    return true;
}

/* A shuffled order means something only if several tasks are ready, so give the pushers a start. */
static void let_tasks_gather(void) {
    tarry__flag never = {0};
    tarry__flag_sleep(&never, tarry__now() + 2 * TARRY__MILLISECOND);
}

/* Gives work, for which the worker is busy, or none once it has stopped. */
static work search(tarry__worker *worker) {
    tarry_engine *engine = worker->engine;
    tarry__scheduler *scheduler = &engine->scheduler;
    if (worker->rests)
        rest(worker);
    for (;;) {
        bool seen = watch_for_work(worker);
        if (seen && engine->is_shuffled)
            let_tasks_gather();
        tarry__lock_acquire(&scheduler->lock);
        work next = take_work(engine, true);
        if (next.kind != NOTHING) {
            scheduler->searching--;
            scheduler->busy++;
            tarry__scheduler_unlock(engine);
            return next;
        }
        /* Work that another worker got first is a sign of more, but one searcher is enough. */
        if (seen && scheduler->searching == 1 && !scheduler->stopping)
            tarry__lock_release(&scheduler->lock);
        else if (!park(worker, false))
            return next;
    }
}

/* Gives the list of tasks that became ready. */
static tarry_task *perform(tarry__worker *worker, work next) {
    tarry_task *ready = NULL;
    if (next.kind == BATCH) {
        size_t count = 0;
        tarry__pace_count(&worker->pace, 1);
        ready = tarry__backlog_queue_batch(worker->engine, &count);
        tarry__pace_count(&worker->pace, ready ? 0 : count); /* others will run them */
        worker->saw_full_batch = count == TARRY__BATCH;
        return ready;
    }
    if (next.kind == TASK && tarry__exit_drops(&worker->engine->exit, next.task) &&
        tarry__exit_pass_over(next.task))
        return NULL;
    tarry__floats_reset(); /* the task before may have changed them */
    tarry__current_task = next.kind == TASK ? next.task : next.loop->task;
    if (next.kind == TASK)
        ready = tarry__task_run(next.task);
    else
        tarry__parallel_help(worker->engine, next.loop);
    tarry__current_task = NULL;
    tarry__pace_count(&worker->pace, 1);
    return ready;
}

/* The whole life of a worker on a thread from the pool. It owns a reference to the engine. */
static void drain(void *data) {
    tarry__worker worker = {.engine = data};
    tarry_engine *engine = worker.engine;
    tarry__scheduler *scheduler = &engine->scheduler;
    tarry__lock_acquire(&scheduler->lock);
    while (scheduler->numbers_taken[worker.number])
        worker.number++;
    scheduler->numbers_taken[worker.number] = true;
    tarry__lock_release(&scheduler->lock);

    tarry__trace_worker = worker.number + 1;
    struct hwloc_bitmap_s *binding = NULL;
    if (engine->flags & TARRY_ENGINE_BIND)
        binding = tarry__topology_bind(&engine->topology, worker.number);
    for (work next = search(&worker); next.kind != NOTHING;) {
        next = exchange(&worker, perform(&worker, next));
        if (next.kind == NOTHING)
            next = search(&worker);
    }
    tarry__topology_unbind(&engine->topology, binding);
    tarry__trace_worker = 0;
    tarry_engine_release(engine);
}

tarry_error *tarry__scheduler_init(tarry_engine *engine, uint32_t workers, uint64_t shuffle) {
    tarry__scheduler *scheduler = &engine->scheduler;
    scheduler->worker_count = scheduler->stopped = workers;
    scheduler->ready.shuffle = shuffle;
    scheduler->client = (tarry__pool_client){.run = drain, .data = engine};
    scheduler->numbers_taken = calloc(workers, sizeof *scheduler->numbers_taken);
    return scheduler->numbers_taken ? NULL : tarry__no_memory();
}

void tarry__scheduler_destroy(tarry__scheduler *scheduler) {
    free(scheduler->numbers_taken);
}

void tarry__scheduler_stop(tarry__scheduler *scheduler) {
    tarry__lock_acquire(&scheduler->lock);
    scheduler->stopping = true;
    scheduler->holdback.timekeeper = NULL;
    tarry__worker *parked = scheduler->parked;
    scheduler->parked = NULL;
    for (tarry__worker *worker = parked; worker; worker = worker->next_parked)
        scheduler->searching++;
    tarry__lock_release(&scheduler->lock);
    for (tarry__worker *next; parked; parked = next) {
        next = parked->next_parked;
        tarry__flag_raise(&parked->woken);
    }
}

bool tarry__scheduler_is_active(tarry__scheduler *scheduler) {
    tarry__lock_acquire(&scheduler->lock);
    bool active = scheduler->busy > 0 || scheduler->holdback.first ||
                  !tarry__ready_is_empty(&scheduler->ready);
    tarry__lock_release(&scheduler->lock);
    return active;
}
