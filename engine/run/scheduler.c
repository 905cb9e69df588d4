/* Taking in ready tasks, and a worker's way from one piece of work to the next. */
#include "engine/run/scheduler.h"

#include "engine/run/spread.h"
#include "engine/system/spin.h"

/* How long a parked worker keeps its thread from the pool. */
#define PARK_TIME (20 * TARRY__MILLISECOND)

enum {
    BACK_OFF_POLLS = 30,
    SPREAD_POLLS = 8 /* a search this long can afford a look at the CPUs */
};

static bool peek(const atomic_bool *flag) {
    return atomic_load_explicit(flag, memory_order_relaxed);
}

static uint64_t count_ended(const tarry__scheduler *scheduler) {
    return atomic_load_explicit(scheduler->ended, memory_order_relaxed);
}

static bool has_alarm(const tarry__scheduler *scheduler) {
    return atomic_load_explicit(&scheduler->alarm.deadline, memory_order_relaxed) != 0;
}

/* When the alarm is due, or 0. */
static uint64_t deadline_of_alarm(const tarry__scheduler *scheduler) {
    return peek(&scheduler->is_halted) ? 0 : atomic_load(&scheduler->alarm.deadline);
}

static bool is_alarm_due(const tarry__scheduler *scheduler) {
    uint64_t deadline = deadline_of_alarm(scheduler);
    return deadline && tarry__now() >= deadline;
}

static bool shows_work(const tarry__scheduler *scheduler) {
    return atomic_load(&scheduler->has_tasks) || atomic_load(&scheduler->loops.wants_workers);
}

static bool lacks_timekeeper(const tarry__scheduler *scheduler) {
    return deadline_of_alarm(scheduler) && !atomic_load(&scheduler->has_timekeeper);
}

/* Drops the lock, after seeing to it that any work left will be found. */
static void unlock(tarry__scheduler *scheduler) {
    bool has_tasks = !tarry__ready_is_empty(&scheduler->ready) && !peek(&scheduler->is_halted);
    /* Only showing work needs the full order. */
    if (has_tasks != peek(&scheduler->has_tasks)) {
        if (has_tasks)
            atomic_store(&scheduler->has_tasks, true);
        else
            atomic_store_explicit(&scheduler->has_tasks, false, memory_order_relaxed);
    }
    atomic_store_explicit(&scheduler->threshold, tarry__ready_threshold(&scheduler->ready),
                          memory_order_relaxed);
    tarry__lock_release(&scheduler->lock);
    if (has_tasks || lacks_timekeeper(scheduler))
        tarry__workers_recruit(&scheduler->workers, 1);
}

static void add_all(tarry__scheduler *scheduler, tarry__list tasks) {
    TARRY__EACH (tarry_task, task, &tasks, link)
        tarry__ready_add(&scheduler->ready, task);
}

static void ring(tarry__scheduler *scheduler, bool is_early) {
    if (!has_alarm(scheduler))
        return;
    atomic_store(&scheduler->alarm.deadline, 0);
    scheduler->alarm.is_early = is_early;
    tarry__ready_add(&scheduler->ready, &scheduler->alarm.stand_in);
}

void tarry__schedule(tarry__scheduler *scheduler, tarry__list tasks) {
    if (tarry__list_is_empty(&tasks))
        return;
    tarry__lock_acquire(&scheduler->lock);
    add_all(scheduler, tasks);
    unlock(scheduler);
}

void tarry__scheduler_set_alarm(tarry__scheduler *scheduler, uint64_t deadline) {
    tarry__lock_acquire(&scheduler->lock);
    atomic_store(&scheduler->alarm.deadline, deadline);
    unlock(scheduler);
}

void tarry__scheduler_ring(tarry__scheduler *scheduler) {
    if (!has_alarm(scheduler))
        return;
    tarry__lock_acquire(&scheduler->lock);
    ring(scheduler, true);
    unlock(scheduler);
}

void tarry__schedule_starved(tarry__scheduler *scheduler, tarry_task *task) {
    tarry__task_set_state(task, TARRY__TASK_STARVED);
    tarry__lock_acquire(&scheduler->lock);
    tarry__ready_add(&scheduler->starved, task);
    atomic_store_explicit(&scheduler->has_starved, true, memory_order_relaxed);
    tarry__lock_release(&scheduler->lock);
}

/* Under the lock, where `others` are busy. The oldest starved task tries again whenever some task
 * has ended, and for the last time once nothing else is running or ready. */
static void retry_starved(tarry__scheduler *scheduler, uint32_t others) {
    uint64_t ended = count_ended(scheduler);
    ring(scheduler, true);
    bool quiet =
        others == 0 && scheduler->elsewhere == 0 && tarry__ready_is_empty(&scheduler->ready);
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

/* Under the lock, after some work has stopped. */
static void hand_in(tarry__scheduler *scheduler, tarry__list ready, uint32_t others) {
    add_all(scheduler, ready);
    if (peek(&scheduler->has_starved))
        retry_starved(scheduler, others);
}

/* Under the lock. */
static tarry_task *take(tarry__scheduler *scheduler) {
    if (peek(&scheduler->is_halted))
        return NULL;
    if (is_alarm_due(scheduler))
        ring(scheduler, false);
    return tarry__ready_take(&scheduler->ready);
}

/* Whether the one task that a worker has made ready is what the lock would give it anyway. */
static bool has_no_rival(const tarry__scheduler *scheduler, const tarry_task *task) {
    bool is_first =
        !peek(&scheduler->has_tasks) ||
        (task->priority >= 0 &&
         task->sequence < atomic_load_explicit(&scheduler->threshold, memory_order_relaxed));
    return is_first && !peek(&scheduler->has_starved) && !peek(&scheduler->is_halted) &&
           !is_alarm_due(scheduler);
}

tarry_task *tarry__scheduler_exchange(tarry__scheduler *scheduler, tarry__worker *worker,
                                      tarry__list ready, bool *is_last) {
    worker->lap.tasks++;
    if (ready.first && ready.first == ready.last &&
        has_no_rival(scheduler, tarry__task_at(ready.first)))
        return tarry__task_at(ready.first);
    const bool ends_lap = tarry__lap_is_over(&worker->lap);
    const bool is_crowded =
        ends_lap && tarry__lap_was_crowded(&worker->lap, count_ended(scheduler));
    tarry__lock_acquire(&scheduler->lock);
    hand_in(scheduler, ready, scheduler->busy - 1);
    const bool steps_aside = is_crowded && scheduler->busy - scheduler->pushers > 1;
    tarry_task *next = steps_aside ? NULL : take(scheduler);
    if (!next) {
        *is_last = --scheduler->busy == 0;
        atomic_fetch_add(&scheduler->workers.searching, 1);
    }
    unlock(scheduler);
    if (ends_lap && next)
        tarry__spread(&scheduler->workers, worker);
    return next;
}

/* It counts as searching before the owner can go on, and so is not recruited for the next loop. */
void tarry__scheduler_leave_loop(tarry__scheduler *scheduler, const tarry__parallel_loop *loop) {
    atomic_fetch_add(&scheduler->workers.searching, 1);
    tarry__loop_leave(&scheduler->loops, loop);
}

/* A shuffled order means something only if several tasks are ready, so give the pushers a start. */
static void let_tasks_gather(void) {
    tarry__flag never = {0};
    tarry__flag_sleep(&never, tarry__now() + 2 * TARRY__MILLISECOND);
}

/* Of many searchers that see one task, all but one go on watching instead of lining up. */
static tarry_task *try_to_take(tarry__scheduler *scheduler) {
    if (scheduler->ready.shuffle)
        let_tasks_gather();
    if (peek(&scheduler->lock.held) || !tarry__lock_try(&scheduler->lock))
        return NULL;
    tarry_task *task = take(scheduler);
    scheduler->busy += task != NULL;
    scheduler->starts += task != NULL;
    unlock(scheduler);
    return task;
}

/* Pushers take no ready tasks, and so do not count. */
static bool others_keep_up(tarry__scheduler *scheduler, tarry__sighting *last,
                           tarry__spinner *spinner) {
    const uint64_t ended = count_ended(scheduler);
    if (ended == last->ended && !last->were_fast)
        return false;
    const tarry__activity activity = tarry__scheduler_activity(scheduler);
    const tarry__pace pace =
        tarry__sighting_next(last, ended, activity.has_ready, activity.busy - activity.pushers);
    if (pace == TARRY__FAST)
        *spinner = (tarry__spinner){0};
    return pace != TARRY__SLOW;
}

/* Looks for work for a while. Whole tasks come first, since they need no coordination. */
static tarry__work watch(tarry__scheduler *scheduler, tarry__worker *worker, unsigned first_look) {
    tarry__work found = {0};
    uint32_t place = 0;
    tarry__sighting last = {0};
    if (first_look)
        last = tarry__sighting_first(count_ended(scheduler));
    for (tarry__spinner spinner = {0};;) {
        if (first_look && spinner.polls == first_look &&
            others_keep_up(scheduler, &last, &spinner)) {
            first_look = spinner.polls + 3 * BACK_OFF_POLLS;
            /* It yields, so a busy worker is better off here than beside the pusher. */
            atomic_store_explicit(&worker->cpu, -1, memory_order_relaxed);
        }
        if (spinner.polls >= first_look && peek(&scheduler->has_tasks))
            found.task = try_to_take(scheduler);
        else
            found.loop = tarry__loop_join(&scheduler->loops, false, &place);
        if (found.task || found.loop || !tarry__spin(&spinner))
            break;
        if (spinner.polls == SPREAD_POLLS && !last.were_fast)
            tarry__spread(&scheduler->workers, worker);
    }
    if (!found.task && !found.loop &&
        !(is_alarm_due(scheduler) && (found.task = try_to_take(scheduler))))
        return found;

    uint32_t wanted = found.loop ? tarry__loop_vacancies(found.loop, place) : 0;
    atomic_fetch_sub(&scheduler->workers.searching, 1);
    /* A loop that has all the workers that it can use may still be asking. */
    uint64_t joined = found.loop ? UINT64_C(1) << found.loop->slot : 0;
    bool has_more = atomic_load(&scheduler->has_tasks) || lacks_timekeeper(scheduler) ||
                    (atomic_load(&scheduler->loops.wants_workers) & ~joined);
    tarry__workers_recruit(&scheduler->workers, wanted + has_more);
    if (last.were_fast)
        tarry__spread(&scheduler->workers, worker);
    return found;
}

/* Tells whether the worker is searching again; if not, it has stopped. */
static bool park(tarry__scheduler *scheduler, tarry__worker *worker) {
    tarry__workers *workers = &scheduler->workers;
    tarry__worker_park(workers, worker);
    uint64_t deadline = deadline_of_alarm(scheduler);
    bool keeps_time = deadline && !atomic_exchange(&scheduler->has_timekeeper, true);
    bool has_work = shows_work(scheduler);
    if (!has_work)
        tarry__worker_sleep(workers, worker, keeps_time ? deadline : tarry__now() + PARK_TIME);
    if (!has_work && !keeps_time)
        return !tarry__worker_stop(worker);
    tarry__worker_resume(workers, worker);
    if (keeps_time)
        atomic_store(&scheduler->has_timekeeper, false);
    return true;
}

tarry__work tarry__scheduler_search(tarry__scheduler *scheduler, tarry__worker *worker,
                                    bool backs_off) {
    tarry__work found = {0};
    do {
        if (atomic_load_explicit(&worker->cpu, memory_order_relaxed) < 0)
            tarry__spread(&scheduler->workers, worker);
        found = watch(scheduler, worker, backs_off ? BACK_OFF_POLLS : 0);
        backs_off = false;
    } while (!found.task && !found.loop && park(scheduler, worker));
    return found;
}

bool tarry__scheduler_admit_pusher(tarry__scheduler *scheduler) {
    tarry__lock_acquire(&scheduler->lock);
    const bool admits = !peek(&scheduler->is_halted);
    scheduler->busy += admits;
    scheduler->pushers += admits;
    tarry__lock_release(&scheduler->lock);
    return admits;
}

bool tarry__scheduler_dismiss_pusher(tarry__scheduler *scheduler, tarry__list ready) {
    tarry__lock_acquire(&scheduler->lock);
    scheduler->pushers--;
    const bool is_last = --scheduler->busy == 0;
    hand_in(scheduler, ready, scheduler->busy);
    unlock(scheduler);
    return is_last;
}

void tarry__scheduler_add_elsewhere(tarry__scheduler *scheduler) {
    tarry__lock_acquire(&scheduler->lock);
    scheduler->elsewhere++;
    tarry__lock_release(&scheduler->lock);
}

bool tarry__scheduler_remove_elsewhere(tarry__scheduler *scheduler, tarry__list ready) {
    tarry__lock_acquire(&scheduler->lock);
    const bool is_last = --scheduler->elsewhere == 0;
    hand_in(scheduler, ready, scheduler->busy);
    unlock(scheduler);
    return is_last;
}

tarry__activity tarry__scheduler_activity(tarry__scheduler *scheduler) {
    tarry__lock_acquire(&scheduler->lock);
    tarry__activity activity = {scheduler->busy,
                                scheduler->pushers,
                                scheduler->elsewhere,
                                scheduler->starts,
                                !tarry__ready_is_empty(&scheduler->ready),
                                has_alarm(scheduler)};
    tarry__lock_release(&scheduler->lock);
    return activity;
}

void tarry__scheduler_halt(tarry__scheduler *scheduler) {
    tarry__lock_acquire(&scheduler->lock);
    atomic_store(&scheduler->is_halted, true);
    unlock(scheduler);
    tarry__workers_stop(&scheduler->workers);
}
