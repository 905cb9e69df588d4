#include "engine/pressure.h"

#include <uv.h>

#include "engine/engine.h"

enum {
    PACED_TASKS = 1536,
    PUSHES_PER_PAUSE = 1024,
    POLLS_PER_PAUSE = 96,
    ENDED_PER_PAUSE = 16,
    THROTTLE_TASKS = 512,
    STRIDE_TASKS = 128
};

_Thread_local unsigned tarry__pressure_exemptions;

static bool has_task_room(tarry_engine *engine) {
    tarry__admission *admission = &engine->admission;
    uint64_t seen = atomic_load_explicit(&admission->ended_seen, memory_order_relaxed);
    if (atomic_load_explicit(&admission->pushed, memory_order_relaxed) - seen <
        engine->pressure.max_tasks)
        return true;
    atomic_store_explicit(&admission->ended_seen, atomic_load(&admission->ended),
                          memory_order_relaxed);
    return tarry__admission_pending(admission) < engine->pressure.max_tasks;
}

/* The memory that preparing a dependency or a claim may take. */
static size_t bytes_to_take(const tarry__variable *variable, tarry_access access, bool unprepared) {
    bool takes = access != TARRY_READ && !unprepared && variable->hooks &&
                 variable->hooks->lacks_memory(variable);
    return takes ? variable->bytes : 0;
}

/* Under a memory limit, a task joins others only if they all fit at once. A late one could
 * otherwise take the memory that an earlier one needs, and fail a program that fits when run in
 * order. */
static bool fits_the_limit(tarry_engine *engine, const tarry__dep *deps, size_t count,
                           uint64_t bytes) {
    for (size_t i = 0; i < count; i++)
        bytes += bytes_to_take(deps[i].variable, deps[i].access, deps[i].unprepared);
    if (bytes == 0 || bytes > engine->pressure.memory_limit)
        return true;
    bytes += atomic_load(&engine->pressure.promised_bytes);
    return bytes + tarry__storage_measure(engine->storage).live_bytes <=
           engine->pressure.memory_limit;
}

bool tarry__pressure_takes_turns(const tarry_task *task) {
    tarry_engine *engine = task->engine;
    uint64_t limit = engine->pressure.memory_limit, bytes = 0;
    for (uint32_t i = 0; i < task->claim_count; i++) {
        const tarry__claim *claim = &task->claims[i];
        bytes += bytes_to_take(claim->variable, claim->access, claim->unprepared);
    }
    /* A fusible task may bring others that need memory. */
    if (bytes > limit || (bytes == 0 && !(task->flags & TARRY__TASK_FUSIBLE)))
        return false;
    return atomic_load(&engine->pressure.promised_bytes) +
               tarry__storage_measure(engine->storage).live_bytes >
           limit;
}

static bool has_room(tarry_engine *engine, const tarry__dep *deps, size_t count,
                     size_t extra_bytes) {
    tarry__pressure *pressure = &engine->pressure;
    /* Most of what held tasks are promised they will never take, and they are few. */
    return has_task_room(engine) &&
           (atomic_load(&pressure->pending_bytes) < pressure->max_bytes ||
            tarry__scheduler_has_held(&engine->scheduler)) &&
           (!pressure->memory_limit || fits_the_limit(engine, deps, count, extra_bytes));
}

/* Only in their queues can tasks from the backlog be seen to be ready. */
static bool is_active(tarry_engine *engine) {
    if (tarry__scheduler_is_active(&engine->scheduler))
        return true;
    tarry__backlog_flush(engine);
    return tarry__scheduler_is_active(&engine->scheduler);
}

static tarry_error *wait_for_room(tarry__wait *wait, const tarry__dep *deps, size_t count,
                                  size_t extra_bytes) {
    tarry_engine *engine = wait->engine;
    bool room = false;
    for (bool waits = true; waits;) {
        unsigned armed = tarry__event_arm(&engine->pressure.room);
        room = has_room(engine, deps, count, extra_bytes) || !is_active(engine);
        waits = !room && tarry__wait_for_event(wait, &engine->pressure.room, armed);
    }
    tarry__wait_end(wait);
    return room ? NULL : tarry__wait_failure(wait, NULL);
}

int64_t tarry__pressure_timeout(const tarry_engine *engine) {
    return (engine->flags & TARRY_ENGINE_NONBLOCKING) || tarry__current_task ? 0 : TARRY_FOREVER;
}

/* A pusher of tiny tasks can outrun the workers, and then only spreads their records over more
 * memory than the caches hold. So it pauses while they catch up, but only as long as they do so
 * quickly. */
static void pause_for_workers(tarry_engine *engine) {
    tarry__admission *admission = &engine->admission;
    uint64_t pending = tarry__admission_pending(admission);
    while (pending > PACED_TASKS && tarry__pressure_timeout(engine) != 0) {
        tarry__spinner spinner = {0};
        while (spinner.polls < POLLS_PER_PAUSE && tarry__spin(&spinner))
            continue;
        uint64_t before = pending;
        pending = tarry__admission_pending(admission);
        if (pending + ENDED_PER_PAUSE > before)
            return;
    }
}

tarry_error *tarry__pressure_apply(tarry_engine *engine, const tarry__dep *deps, size_t count,
                                   size_t extra_bytes) {
    if (tarry__pressure_exemptions > 0)
        return NULL;
    if (atomic_load_explicit(&engine->admission.pushed, memory_order_relaxed) % PUSHES_PER_PAUSE ==
        PUSHES_PER_PAUSE - 1)
        pause_for_workers(engine);
    if (has_room(engine, deps, count, extra_bytes) || tarry__pressure_timeout(engine) == 0)
        return NULL;
    tarry__wait wait;
    tarry_error *error = tarry__wait_begin(&wait, engine, TARRY_FOREVER, "back-pressure");
    return error ? error : wait_for_room(&wait, deps, count, extra_bytes);
}

tarry_error *tarry__pressure_await_memory(tarry__wait *wait, tarry__dep dep) {
    tarry_engine *engine = wait->engine;
    if (!engine->pressure.memory_limit || wait->timeout == 0 || fits_the_limit(engine, &dep, 1, 0))
        return NULL;
    return wait_for_room(wait, &dep, 1, 0);
}

tarry_error *tarry_wait_for_room(tarry_engine *engine, int64_t timeout) {
    tarry__wait wait;
    tarry_error *error = tarry__wait_begin(&wait, engine, timeout, __func__);
    /* One more byte fits unless the promised memory already reaches the limit. */
    if (error || has_room(engine, NULL, 0, 1))
        return error;
    return wait_for_room(&wait, NULL, 0, 1);
}

tarry__throttle tarry__throttle_start(tarry_engine *engine) {
    const uint64_t ended = atomic_load(&engine->admission.ended);
    const uint64_t pushed = atomic_load(&engine->admission.pushed);
    return (tarry__throttle){
        .mark = pushed, .own_mark = tarry__own_pushes, .others = pushed - ended};
}

bool tarry__throttle_is_due(const tarry__throttle *throttle) {
    return tarry__own_pushes - throttle->own_mark >= THROTTLE_TASKS;
}

static void move_marks(tarry__throttle *throttle, tarry_engine *engine) {
    const tarry__throttle old = *throttle;
    *throttle = tarry__throttle_start(engine);
    const uint64_t all = throttle->mark - old.mark, own = throttle->own_mark - old.own_mark;
    const uint64_t others = old.others + (all > own ? all - own : 0);
    if (others < throttle->others)
        throttle->others = others;
}

tarry_error *tarry__throttle_wait(tarry__throttle *throttle, tarry__wait *wait) {
    tarry_engine *engine = wait->engine;
    const uint64_t goal = throttle->mark - throttle->others;
    move_marks(throttle, engine);
    bool is_there = false;
    for (bool waits = true; waits;) {
        unsigned armed = tarry__event_arm(&engine->pressure.stride);
        is_there = atomic_load(&engine->admission.ended) >= goal || !is_active(engine);
        waits = !is_there && tarry__wait_for_event(wait, &engine->pressure.stride, armed);
    }
    tarry__wait_end(wait);
    return is_there ? NULL : tarry__wait_failure(wait, NULL);
}

void tarry__pressure_ease(tarry_engine *engine) {
    tarry__pressure *pressure = &engine->pressure;
    if (tarry__event_is_armed(&pressure->progress))
        tarry__event_notify(&pressure->progress);
    /* Two workers may skip a multiple between them, but the throttle has more strides in hand. */
    if (tarry__event_is_armed(&pressure->stride) &&
        atomic_load(&engine->admission.ended) % STRIDE_TASKS == 0)
        tarry__event_notify(&pressure->stride);
    /* Waking a pusher for each free place would cost a system call per task. A sleeper also looks
     * up by itself, so a little room that lasts is still found. */
    if (tarry__event_is_armed(&pressure->room) &&
        tarry__admission_pending(&engine->admission) <
            pressure->max_tasks - pressure->max_tasks / 8 &&
        atomic_load(&pressure->pending_bytes) < pressure->max_bytes)
        tarry__event_notify(&pressure->room);
}

void tarry__pressure_lift(tarry_engine *engine) {
    tarry__event_notify(&engine->pressure.progress);
    tarry__event_notify(&engine->pressure.stride);
    tarry__event_notify(&engine->pressure.room);
}

bool tarry__pressure_may_cure(tarry_engine *engine, const tarry_error *error, size_t bytes) {
    uint64_t limit = engine->pressure.memory_limit;
    return tarry_error_code(error) == TARRY_ERR_NO_MEMORY &&
           bytes <= (limit ? limit : uv_get_total_memory());
}

tarry_error *tarry__pressure_retry(tarry__wait *wait, size_t bytes,
                                   tarry_error *(*attempt)(void *data), void *data) {
    tarry_engine *engine = wait->engine;
    tarry_error *error = attempt(data);
    while (error && wait->timeout != 0 && tarry__pressure_may_cure(engine, error, bytes)) {
        tarry_error_release(error);
        unsigned armed = tarry__event_arm(&engine->pressure.progress);
        bool active = is_active(engine);
        error = attempt(data);
        if (!error || !active)
            break;
        if (!tarry__wait_for_event(wait, &engine->pressure.progress, armed)) {
            tarry_error_release(error);
            return tarry__wait_failure(wait, NULL);
        }
    }
    return error;
}
