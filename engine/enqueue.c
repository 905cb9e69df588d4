/* Filling in a task's record, and putting it in its queues or in the backlog. */
#include "engine/enqueue.h"

#include <stdlib.h>
#include <string.h>

#include "engine/queue/tiles.h"

enum {
    PUSHES_PER_NOTE = 1024 /* of the pusher's CPU, which busy workers keep off */
};

static void describe(tarry_task *task, const tarry__task_spec *spec, size_t name_size,
                     tarry__claim *spill, size_t count) {
    task->flags = (uint16_t)(spec->flags | (spec->name[0] ? TARRY__TASK_NAMED : 0));
    task->priority = spec->priority;
    task->fn = spec->fn;
    task->data = spec->data;
    task->destroy = spec->destroy;
    if (spec->flags & TARRY__TASK_BORROWS) {
        task->scratch_bytes = spec->scratch_bytes;
        task->origin = spec->origin;
    }
    if (spec->scratch_bytes)
        atomic_fetch_add(&task->engine->pressure.foreseen_bytes, spec->scratch_bytes);
    task->claim_count = (uint32_t)count;
    task->claims = spill ? spill : task->inline_claims;
    if (name_size > 0)
        task->name =
            memcpy(spill ? (char *)(spill + count) : task->inline_name, spec->name, name_size);
    else if (spec->name[0])
        task->name = spec->name;
}

static void make_claims(tarry_task *task, const tarry__dep *deps, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tarry__claim *claim = &task->claims[i];
        claim->task = task;
        claim->variable = deps[i].variable;
        claim->access = (uint8_t)deps[i].access;
        claim->unprepared = deps[i].unprepared;
        claim->keeps_mark = deps[i].keeps_value;
        claim->may_back_out = deps[i].may_back_out;
        claim->latitude = deps[i].latitude;
        claim->has_suspended = false;
        claim->spoils = deps[i].is_first;
        claim->kind = deps[i].variable->partition ? TARRY__ON_TILE : TARRY__ORDINARY;
        if (deps[i].partition) {
            claim->kind = TARRY__INTENT;
            claim->partition = deps[i].partition;
        }
        atomic_store_explicit(&claim->state, TARRY__CLAIM_WAITING, memory_order_relaxed);
    }
    atomic_store_explicit(&task->waiting, 0, memory_order_relaxed); /* so that nobody pins it yet */
}

/* Gives the task its record and its place in the total order. With `stand_in` it also adds it to
 * the backlog, and if that is barred there is no task. */
static inline __attribute__((always_inline)) tarry_error *
admit(tarry_engine *engine, const tarry__task_spec *spec, const tarry__dep *deps, size_t count,
      tarry_task **stand_in, tarry_task **out) {
    size_t name_size = spec->flags & TARRY__TASK_STATIC_NAME ? 0 : strlen(spec->name) + 1;
    tarry__claim *spill = NULL;
    if (count > TARRY__INLINE_CLAIMS || name_size > TARRY__INLINE_NAME) {
        spill = malloc(count * sizeof *spill + name_size);
        if (!spill)
            return tarry__no_memory();
    }
    const tarry_task *parent = tarry__current_task;
    if (parent && parent->engine != engine)
        parent = NULL;

    /* The record is filled in under the lock, for the sake of those who list the pending tasks. */
    tarry_task *task = NULL;
    tarry_error *error = NULL;
    tarry__lock_acquire(&engine->admission.lock);
    if (!stand_in || engine->backlog.barred == 0)
        error = tarry__admit(&engine->admission, parent, spec->flags & TARRY__TASK_HOLD, &task);
    if (task) {
        task->engine = engine;
        describe(task, spec, name_size, spill, count);
        make_claims(task, deps, count);
        if (stand_in)
            *stand_in = tarry__backlog_add(&engine->backlog, task);
        if (task->sequence % PUSHES_PER_NOTE == 0 && !parent)
            tarry__note_cpu(&engine->scheduler.workers.host_cpu);
    }
    tarry__lock_release(&engine->admission.lock);
    if (task)
        tarry__task_prefetch_later(task, count);
    else
        free(spill);
    *out = task;
    return error;
}

static size_t count_plain(const tarry__dep *deps, size_t count) {
    size_t plain = 0;
    for (size_t i = 0; i < count; i++)
        plain += !deps[i].variable->hooks;
    return plain;
}

/* The backlog is served in order, so a task that may have to jump the line stays out. */
bool tarry__enqueue_later(tarry_engine *engine, const tarry__task_spec *spec,
                          const tarry__dep *deps, size_t count, tarry_error **error) {
    if (count > TARRY__INLINE_CLAIMS || spec->priority != 0 || engine->is_shuffled ||
        count_plain(deps, count) < count)
        return false;
    tarry_task *task = NULL, *stand_in = NULL;
    *error = admit(engine, spec, deps, count, &stand_in, &task);
    if (stand_in)
        tarry__schedule(&engine->scheduler, tarry__task_alone(stand_in));
    return task || *error;
}

/* With the variables of a task on arrays locked, before it joins their queues. */
static void follow_foreign(tarry_task *task, const tarry__dep *deps, size_t count) {
    uint64_t last = task->flags & TARRY__TASK_FOREIGN ? task->sequence : 0;
    for (size_t i = 0; i < count; i++) {
        if (deps[i].variable->last_foreign > last && !tarry__dep_is_free(&deps[i]))
            last = deps[i].variable->last_foreign;
    }
    for (size_t i = 0; i < count; i++) {
        tarry__variable *variable = deps[i].variable;
        if (variable->last_foreign < last || (variable->last_foreign && !variable->claims.first))
            variable->last_foreign = last;
    }
    if (task->flags & TARRY__TASK_PLANNED) {
        task->last_foreign = last;
        task->joint_flags = task->flags;
    }
}

/* So that neither overtakes the other, the backlog is empty and barred meanwhile. */
static tarry_error *enqueue(tarry_engine *engine, const tarry__task_spec *spec,
                            const tarry__dep *deps, size_t count,
                            const tarry__push_condition *condition, tarry__enqueued *out) {
    const size_t plain = count_plain(deps, count);
    const bool bars = plain > 0;
    tarry__task_spec foreign;
    if (plain < count && !(spec->flags & TARRY__TASK_PLANNED)) {
        foreign = *spec;
        foreign.flags |= TARRY__TASK_FOREIGN;
        spec = &foreign;
    }
    tarry_error *error = NULL;
    if (bars) {
        tarry__backlog_bar(&engine->backlog, &engine->admission, 1);
        tarry__catch_up(engine, NULL);
    }
    tarry__deps_lock(deps, count);
    if (!condition || condition->holds(spec->data))
        error = admit(engine, spec, deps, count, NULL, &out->task);
    if (out->task) {
        if (plain < count)
            follow_foreign(out->task, deps, count);
        out->is_granted = tarry__task_join_queues(out->task);
        if (condition && condition->on_queued)
            condition->on_queued(spec->data);
    }
    tarry__deps_unlock(deps, count);
    if (bars)
        tarry__backlog_bar(&engine->backlog, &engine->admission, -1);
    return error;
}

tarry_error *tarry__enqueue(tarry_engine *engine, const tarry__task_spec *spec,
                            const tarry__dep *deps, size_t count,
                            const tarry__push_condition *condition, tarry__enqueued *out) {
    *out = (tarry__enqueued){0};
    if (!tarry__deps_have_tiles(deps, count))
        return enqueue(engine, spec, deps, count, condition, out);
    tarry__tiled_deps all;
    if (!tarry__tiled_deps_init(&all, deps, count))
        return tarry__no_memory();
    tarry_error *error = enqueue(engine, spec, all.items, all.count, condition, out);
    tarry__tiled_deps_destroy(&all);
    return error;
}
