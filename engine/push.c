/* Pushing a task: checking it, and giving it its place in the total order and in its queues. */
#include "engine/push.h"

#include <stdlib.h>
#include <string.h>

#include "engine/absence.h"
#include "engine/base/sized.h"
#include "engine/engine.h"

#define MAX_DEPS (UINT32_C(1) << 30)

enum {
    PREFETCH_DISTANCE = 16
};

_Thread_local uint64_t tarry__own_pushes;

static void describe(tarry_task *task, const tarry__task_spec *spec, size_t name_size,
                     tarry__claim *spill, size_t count) {
    task->flags = (uint8_t)spec->flags;
    task->priority = spec->priority;
    task->fn = spec->fn;
    task->data = spec->data;
    task->destroy = spec->destroy;
    task->claim_count = (uint32_t)count;
    task->claims = spill ? spill : task->inline_claims;
    task->name = spec->name;
    if (name_size > 0)
        task->name =
            memcpy(spill ? (char *)(spill + count) : task->inline_name, spec->name, name_size);
}

static void make_claims(tarry_task *task, const tarry__dep *deps, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tarry__claim *claim = &task->claims[i];
        claim->task = task;
        claim->variable = deps[i].variable;
        claim->access = (uint8_t)deps[i].access;
        claim->unprepared = deps[i].unprepared;
        claim->keeps_mark = false;
        claim->spoils = deps[i].is_first;
        atomic_store_explicit(&claim->state, TARRY__CLAIM_WAITING, memory_order_relaxed);
    }
    atomic_store_explicit(&task->waiting, 0, memory_order_relaxed); /* so that nobody pins it yet */
}

typedef enum {
    DIRECT,
    BACKLOG,
    BACKLOG_ANEW,
    BARRED
} route;

/* Gives the task its record and its place in the total order. On the route BACKLOG it also adds it
 * there, and the route then tells how that went; if it was barred, there is no task. */
static inline __attribute__((always_inline)) tarry_error *
admit(tarry_engine *engine, const tarry__task_spec *spec, const tarry__dep *deps, size_t count,
      route *way, tarry_task **out) {
    size_t name_size = spec->flags & TARRY__TASK_STATIC_NAME ? 0 : strlen(spec->name) + 1;
    tarry__claim *spill = NULL;
    if (count > TARRY__INLINE_CLAIMS || name_size > TARRY__INLINE_NAME) {
        spill = malloc(count * sizeof *spill + name_size);
        if (!spill)
            return tarry__no_memory();
    }

    /* The record is filled in under the lock, for the sake of those who list the pending tasks. */
    tarry_task *task = NULL;
    tarry__lock_acquire(&engine->admission.lock);
    if (*way == BACKLOG && engine->admission.intake.barred > 0)
        *way = BARRED;
    tarry_error *error =
        *way == BARRED ? NULL : tarry__admit(engine, spec->flags & TARRY__TASK_HOLD, &task);
    if (task) {
        describe(task, spec, name_size, spill, count);
        make_claims(task, deps, count);
        if (*way == BACKLOG && tarry__backlog_add(engine, task))
            *way = BACKLOG_ANEW;
    }
    tarry__lock_release(&engine->admission.lock);
    if (task)
        tarry__task_prefetch(task, PREFETCH_DISTANCE, count);
    else
        free(spill);
    *out = task;
    return error;
}

bool tarry__task_join_queues(tarry_task *task) {
    unsigned waiting = 0;
    for (uint32_t i = 0; i < task->claim_count; i++)
        waiting += !tarry__claim_enqueue(&task->claims[i]);
    atomic_store_explicit(&task->waiting, waiting, memory_order_release);
    return waiting == 0;
}

tarry_error *tarry__task_enqueue(tarry_engine *engine, const tarry__task_spec *spec,
                                 const tarry__dep *deps, size_t count, tarry_task **out,
                                 bool *granted) {
    tarry_error *error = admit(engine, spec, deps, count, &(route){DIRECT}, out);
    if (*out)
        *granted = tarry__task_join_queues(*out);
    return error;
}

/* `ready` is the task just pushed, or NULL if that has to wait. */
static void hand_over(tarry_engine *engine, const tarry__task_spec *spec, tarry_task *ready) {
    if (ready && !spec->patience) {
        ready->next = NULL;
        tarry__schedule(engine, ready);
        if (tarry__scheduler_has_held(&engine->scheduler))
            tarry__holdback_add(engine, NULL, 0);
    } else if (ready || (spec->patience && tarry__scheduler_has_held(&engine->scheduler))) {
        tarry__holdback_add(engine, ready, spec->patience);
    } else {
        tarry__holdback_end(engine);
    }
}

static tarry_error *push_directly(tarry_engine *engine, const tarry__task_spec *spec,
                                  const tarry__dep *deps, size_t count, bool has_plain) {
    tarry_task *task = NULL;
    bool granted = false;
    tarry__absences_revoke(engine);
    if (has_plain)
        tarry__backlog_bar(engine);
    tarry__deps_lock(deps, count);
    tarry_error *error = tarry__task_enqueue(engine, spec, deps, count, &task, &granted);
    tarry__deps_unlock(deps, count);
    if (has_plain)
        tarry__backlog_unbar(engine);
    if (error)
        return error;
    hand_over(engine, spec, granted ? task : NULL);
    tarry__own_pushes++;
    return NULL;
}

tarry_error *tarry__push(tarry_engine *engine, const tarry__task_spec *spec, const tarry__dep *deps,
                         size_t count) {
    tarry_error *error = spec->flags & TARRY__TASK_NO_PRESSURE
                             ? NULL
                             : tarry__pressure_apply(engine, deps, count, 0);
    if (error)
        return error;
    size_t plain = 0;
    for (size_t i = 0; i < count; i++)
        plain += !deps[i].variable->hooks;
    /* The backlog is served in order, so a task that may have to jump the line stays out. */
    if (plain < count || count > TARRY__INLINE_CLAIMS || spec->priority != 0 || engine->is_shuffled)
        return push_directly(engine, spec, deps, count, plain > 0);

    route way = BACKLOG;
    error = admit(engine, spec, deps, count, &way, &(tarry_task *){NULL});
    if (way == BACKLOG_ANEW)
        tarry__scheduler_recruit(engine);
    return way == BARRED ? push_directly(engine, spec, deps, count, plain > 0) : error;
}

bool tarry__push_if(tarry_engine *engine, const tarry__task_spec *spec, const tarry__dep *deps,
                    size_t count, const tarry__push_condition *condition) {
    tarry_task *task = NULL;
    tarry_error *error = NULL;
    bool granted = false;
    tarry__absences_revoke(engine);
    tarry__deps_lock(deps, count);
    if (condition->holds(spec->data))
        error = tarry__task_enqueue(engine, spec, deps, count, &task, &granted);
    if (task)
        condition->on_queued(spec->data);
    tarry__deps_unlock(deps, count);
    tarry_error_release(error);
    if (!task)
        return false;
    hand_over(engine, spec, granted ? task : NULL);
    tarry__own_pushes++;
    return true;
}

static tarry_error *read_deps(tarry_engine *engine, tarry__dep *deps, const tarry_dep *given,
                              size_t count) {
    for (size_t i = 0; i < count; i++) {
        tarry_var *var = given[i].var;
        tarry_access access = given[i].access;
        if (!var)
            return tarry__invalid("tarry_push: the variable of dependency %zu is NULL", i);
        if (access < TARRY_READ || access > TARRY_OVERWRITE)
            return tarry__invalid("tarry_push: dependency %zu has the unknown access %d", i,
                                  (int)access);
        tarry__variable *variable = tarry__variable_of(var);
        if (variable->engine != engine)
            return tarry__engine_mismatch(variable->engine, "tarry_push", "a variable");
        if (var->writability == TARRY__WRITES_NOTHING && access != TARRY_READ)
            return tarry__invalid("tarry_push: dependency %zu writes a broadcast or read-only view",
                                  i);
        if (var->writability == TARRY__WRITES_PART && access == TARRY_OVERWRITE)
            access = TARRY_WRITE;
        deps[i] = (tarry__dep){.variable = variable, .access = access};
    }
    return NULL;
}

static tarry_error *read_options(tarry__task_spec *spec, const tarry_push_options *given) {
    tarry_push_options options;
    tarry_error *error = tarry__sized_read(&options, sizeof options, given, "tarry_push_options");
    if (error)
        return error;
    if (options.flags & ~(uint32_t)TARRY_PUSH_ALWAYS)
        return tarry__invalid("tarry_push: unknown flags %#x", options.flags);
    spec->destroy = options.destroy;
    spec->priority = options.priority;
    spec->flags = options.flags | (options.name ? 0 : TARRY__TASK_STATIC_NAME);
    spec->name = options.name ? options.name : "";
    return NULL;
}

tarry_error *tarry_push(tarry_engine *engine, tarry_task_fn fn, void *data, const tarry_dep *deps,
                        size_t dep_count, const tarry_push_options *options) {
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    if (!fn)
        return tarry__null_argument("fn");
    if (!deps && dep_count > 0)
        return tarry__null_argument("deps");
    if (dep_count > MAX_DEPS)
        return tarry__errorf(TARRY_ERR_LIMIT,
                             "tarry_push: %zu dependencies are more than the limit of %u",
                             dep_count, MAX_DEPS);
    tarry__task_spec spec = {.fn = fn, .data = data, .name = "", .flags = TARRY__TASK_STATIC_NAME};
    if (options && (error = read_options(&spec, options)))
        return error;

    enum {
        FEW = 16
    };
    tarry__dep few[FEW];
    tarry__dep *merged = dep_count <= FEW ? few : malloc(dep_count * sizeof *merged);
    if (!merged)
        return tarry__no_memory();
    error = read_deps(engine, merged, deps, dep_count);
    if (!error)
        error = tarry__push(engine, &spec, merged, tarry__deps_merge(merged, dep_count));
    if (merged != few)
        free(merged);
    return error;
}
