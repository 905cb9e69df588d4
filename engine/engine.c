/* The checks that calls begin with, an engine's references, and the host's hooks. */
#include "engine/engine.h"

#include <stdlib.h>

tarry_error *tarry__engine_refusal(const tarry_engine *engine, const char *function) {
    if (!engine)
        return tarry__invalid("%s: engine is NULL", function);
    switch (tarry__engine_status(engine)) {
    case TARRY__ENGINE_FORKED:
        return tarry__errorf(
            TARRY_ERR_FORKED,
            "%s: the engine was made before a fork; make a new one in this process", function);
    case TARRY__ENGINE_EXITING:
        return tarry__errorf(TARRY_ERR_CLOSED, "%s: the process is exiting", function);
    default:
        return tarry__errorf(TARRY_ERR_CLOSED, "%s: the engine is closed", function);
    }
}

tarry_error *tarry__engine_mismatch(const tarry_engine *other, const char *function,
                                    const char *what) {
    if (tarry__engine_is_forked(other))
        return tarry__errorf(TARRY_ERR_FORKED, "%s: %s was made before a fork", function, what);
    return tarry__invalid("%s: %s belongs to another engine", function, what);
}

tarry_error *tarry__engine_check_readable(const tarry_engine *engine, const char *function) {
    return !engine || tarry__engine_is_forked(engine) ? tarry__engine_refusal(engine, function)
                                                      : NULL;
}

static void schedule(void *scheduler, tarry__list ready) {
    tarry__schedule(scheduler, ready);
}

void tarry__catch_up(tarry_engine *engine, const tarry__variable *variable) {
    if (!variable || !variable->hooks)
        tarry__backlog_flush(&engine->backlog, &engine->admission, schedule, &engine->scheduler);
}

bool tarry__engine_awaits_a_gpu(const tarry_engine *engine) {
    TARRY__EACH_GPU (gpu, engine) {
        if (atomic_load(&gpu->timeline.fence_count) > 0)
            return true;
    }
    return false;
}

bool tarry__engine_is_active(tarry_engine *engine) {
    tarry__activity activity = tarry__scheduler_activity(&engine->scheduler);
    return activity.busy > 0 || activity.elsewhere > 0 || activity.has_ready ||
           tarry__engine_awaits_a_gpu(engine);
}

/* Also takes an engine that is only partly made. */
static void destroy(tarry_engine *engine) {
    tarry__callbacks_drain(&engine->callbacks); /* an import's deleter waits for its GPU */
    for (uint32_t device = 1; device < TARRY__DEVICES; device++)
        tarry__gpu_close(tarry__engine_gpu(engine, device));
    tarry_error_release(tarry__trace_finish(&engine->trace, false)); /* nobody is left to tell */
    tarry__process_remove(&engine->member);
    if (engine->window.plan)
        engine->window.planner->destroy(engine->window.plan);
    tarry__callbacks_destroy(&engine->callbacks);
    tarry__failures_destroy(&engine->failures);
    tarry__workers_destroy(&engine->scheduler.workers);
    tarry__admission_destroy(&engine->admission);
    tarry__tables_trim(&engine->tables);
    if (engine->storage)
        tarry__storage_destroy(engine->storage);
    if (engine->topology.hwloc)
        tarry__topology_destroy(&engine->topology);
    free(engine);
}

tarry_engine *tarry_engine_retain(tarry_engine *engine) {
    if (engine)
        atomic_fetch_add_explicit(&engine->member.references, 1, memory_order_relaxed);
    return engine;
}

void tarry_engine_release(tarry_engine *engine) {
    if (engine && !tarry__engine_is_forked(engine) &&
        atomic_fetch_sub_explicit(&engine->member.references, 1, memory_order_acq_rel) == 1)
        destroy(engine);
}

tarry_error *tarry_engine_set_interrupt(tarry_engine *engine, tarry_error *(*check)(void *data),
                                        void *data) {
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    if (!check)
        return tarry__null_argument("check");
    tarry__mutex_lock(&engine->inspection);
    bool first = !tarry__engine_interrupt(engine);
    if (first) {
        engine->interrupt = (tarry__interrupt){check, data};
        atomic_store_explicit(&engine->has_interrupt, true, memory_order_release);
    }
    tarry__mutex_unlock(&engine->inspection);
    return first ? NULL : tarry__invalid("%s: the engine already has an interrupt check", __func__);
}

tarry_error *tarry_engine_set_blocking_hook(tarry_engine *engine, void (*hook)(void *data),
                                            void *data) {
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    if (!hook)
        return tarry__null_argument("hook");
    tarry__mutex_lock(&engine->inspection);
    bool first = !atomic_load_explicit(&engine->has_blocking_hook, memory_order_relaxed);
    if (first) {
        engine->blocking_hook = hook;
        engine->blocking_data = data;
        atomic_store_explicit(&engine->has_blocking_hook, true, memory_order_release);
    }
    tarry__mutex_unlock(&engine->inspection);
    return first ? NULL : tarry__invalid("%s: the engine already has a blocking hook", __func__);
}

tarry_error *tarry_engine_trim(tarry_engine *engine) {
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (error)
        return error;
    tarry__storage_trim(engine->storage);
    TARRY__EACH_GPU (gpu, engine) {
        tarry__engine_will_block(engine);
        tarry__gpu_trim(gpu);
    }
    return NULL;
}
