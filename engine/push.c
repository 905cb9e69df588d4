/* Pushing a task: checking it, waiting for room, and handing it to the scheduler if it is ready. */
#include "engine/push.h"

#include <stdlib.h>

#include "engine/absence.h"
#include "engine/base/sized.h"
#include "engine/brief.h"
#include "engine/flush.h"
#include "engine/room.h"

#define MAX_DEPS (UINT32_C(1) << 30)

_Thread_local uint64_t tarry__own_pushes;

static bool push_directly(tarry_engine *engine, const tarry__task_spec *spec,
                          const tarry__dep *deps, size_t count,
                          const tarry__push_condition *condition, tarry_error **error) {
    tarry__enqueued pushed;
    tarry__absences_revoke(engine);
    /* Afterwards the variables may be gone. An op that slips in between is left to the timer. */
    tarry__schedule(&engine->scheduler, tarry__flush_for(engine, deps, count, TARRY__FOR_A_TASK));
    *error = tarry__enqueue(engine, spec, deps, count, condition, &pushed);
    if (!pushed.task)
        return false;
    if (pushed.is_granted)
        tarry__start_tasks(engine, tarry__task_alone(pushed.task));
    tarry__own_pushes++;
    return true;
}

tarry_error *tarry__push_await_room(tarry_engine *engine, tarry__task_spec *spec,
                                    const tarry__dep *deps, size_t count) {
    const tarry__demand demand = {deps, count, .priority = spec->priority};
    tarry_error *error =
        spec->flags & TARRY_PUSH_NONBLOCKING ? NULL : tarry__room_await(engine, &demand);
    if (!error && engine->pressure.memory_limit &&
        tarry__room_is_crowded(engine, &demand, spec->scratch_bytes))
        spec->flags |= TARRY__TASK_CROWDS;
    return error;
}

tarry_error *tarry__push(tarry_engine *engine, const tarry__task_spec *spec, const tarry__dep *deps,
                         size_t count) {
    tarry__task_spec own = *spec;
    tarry_error *error = tarry__push_await_room(engine, &own, deps, count);
    if (error)
        return error;
    if (own.flags & TARRY_PUSH_BRIEF) {
        /* It goes first among ready tasks, but has had no more room than its own priority gives. */
        own.priority = INT32_MAX;
        push_directly(engine, &own, deps, count, NULL, &error);
    } else if (!tarry__enqueue_later(engine, &own, deps, count, &error)) {
        push_directly(engine, &own, deps, count, NULL, &error);
    }
    return error;
}

bool tarry__push_if(tarry_engine *engine, const tarry__task_spec *spec, const tarry__dep *deps,
                    size_t count, const tarry__push_condition *condition) {
    tarry_error *error = NULL;
    bool is_pushed = push_directly(engine, spec, deps, count, condition, &error);
    tarry_error_release(error);
    return is_pushed;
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
    if (options.flags & ~(uint32_t)(TARRY_PUSH_ALWAYS | TARRY_PUSH_BRIEF | TARRY_PUSH_NONBLOCKING))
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
    spec.flags |= TARRY__TASK_OF_HOST;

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
