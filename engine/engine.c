/* An engine's life. */
#include "engine/engine.h"

#include <stdlib.h>

#include "engine/process.h"
#include "engine/settings.h"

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

/* Also takes an engine that is only partly made. */
static void destroy(tarry_engine *engine) {
    tarry_error_release(tarry__trace_finish(engine, false)); /* nobody is left to tell */
    tarry__process_remove(engine);
    tarry__callbacks_destroy(&engine->host);
    tarry__failures_destroy(&engine->failures);
    tarry__scheduler_destroy(&engine->scheduler);
    tarry__admission_destroy(&engine->admission);
    if (engine->storage)
        tarry__storage_destroy(engine->storage);
    if (engine->topology.hwloc)
        tarry__topology_destroy(&engine->topology);
    uv_mutex_destroy(&engine->inspection);
    uv_mutex_destroy(&engine->trace.mutex);
    free(engine);
}

static tarry_error *assemble(tarry_engine *engine, const tarry__settings *settings) {
    const tarry_engine_options *options = &settings->options;
    *engine = (tarry_engine){
        .flags = options->flags,
        .is_shuffled = settings->shuffle != 0,
        .references = 1,
        .pressure = {.max_tasks = options->max_pending_tasks,
                     .max_bytes = options->max_pending_bytes,
                     .memory_limit = options->memory_limit},
        .inspection = PTHREAD_MUTEX_INITIALIZER,
        .trace.mutex = PTHREAD_MUTEX_INITIALIZER,
        .host = {.mutex = PTHREAD_MUTEX_INITIALIZER, .descriptor = -1},
    };
    tarry_error *error = tarry__topology_load(&engine->topology);
    if (error)
        return error;
    uint32_t workers = options->workers ? options->workers : engine->topology.default_workers;
    error = tarry__storage_create(&engine->topology, options->memory_limit, options->cache_limit,
                                  &engine->storage);
    if (!error && settings->poisons)
        tarry__storage_poison(engine->storage);
    if (!error)
        error = tarry__admission_init(&engine->admission);
    if (!error)
        error = tarry__scheduler_init(engine, workers, settings->shuffle);
    if (!error)
        error = tarry__callbacks_init(engine);
    if (!error)
        error = tarry__process_add(engine, &engine->pool);
    return error ? error : tarry__trace_start_from_environment(engine);
}

tarry_error *tarry_engine_create(const tarry_engine_options *options, tarry_engine **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry__settings settings;
    tarry_error *error = tarry__settings_read(&settings, options);
    if (error)
        return tarry__error_wrap(error, "%s", __func__);
    tarry_engine *engine = tarry__malloc_aligned(alignof(tarry_engine), sizeof *engine);
    if (!engine)
        return tarry__no_memory();
    error = assemble(engine, &settings);
    if (error) {
        destroy(engine);
        return tarry__error_wrap(error, "%s", __func__);
    }
    *out = engine;
    return NULL;
}

tarry_error *tarry__engine_stop(tarry_engine *engine) {
    unsigned open = TARRY__ENGINE_OPEN;
    atomic_compare_exchange_strong(&engine->status, &open, TARRY__ENGINE_CLOSED);
    tarry__scheduler_stop(&engine->scheduler);
    tarry__storage_trim(engine->storage);
    tarry_error *error = tarry__trace_finish(engine, true);
    return error ? error : tarry__failures_take(&engine->failures);
}

tarry_error *tarry_engine_close(tarry_engine *engine, int64_t timeout) {
    tarry__wait wait;
    tarry_error *error = tarry__wait_begin(&wait, engine, timeout, __func__);
    if (tarry_error_code(error) == TARRY_ERR_CLOSED) {
        tarry_error_release(error);
        return tarry__failures_take(&engine->failures);
    }
    if (error)
        return error;

    tarry__admission_count_closer(&engine->admission, 1);
    error = tarry__epochs_wait(&wait);
    if (!error)
        error = tarry__callbacks_wait(&wait);
    tarry__wait_end(&wait);
    if (error) {
        tarry__admission_count_closer(&engine->admission, -1);
        return error;
    }
    return tarry__engine_stop(engine);
}

tarry_engine *tarry_engine_retain(tarry_engine *engine) {
    if (engine)
        atomic_fetch_add_explicit(&engine->references, 1, memory_order_relaxed);
    return engine;
}

void tarry_engine_release(tarry_engine *engine) {
    if (engine && !tarry__engine_is_forked(engine) &&
        atomic_fetch_sub_explicit(&engine->references, 1, memory_order_acq_rel) == 1)
        destroy(engine);
}

tarry_error *tarry_engine_set_interrupt(tarry_engine *engine, tarry_error *(*check)(void *data),
                                        void *data) {
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    if (!check)
        return tarry__null_argument("check");
    uv_mutex_lock(&engine->inspection);
    bool first = !tarry__engine_interrupt(engine);
    if (first) {
        engine->interrupt = (tarry__interrupt){check, data};
        atomic_store_explicit(&engine->has_interrupt, true, memory_order_release);
    }
    uv_mutex_unlock(&engine->inspection);
    return first ? NULL : tarry__invalid("%s: the engine already has an interrupt check", __func__);
}

tarry_error *tarry_engine_set_blocking_hook(tarry_engine *engine, void (*hook)(void *data),
                                            void *data) {
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    if (!hook)
        return tarry__null_argument("hook");
    uv_mutex_lock(&engine->inspection);
    bool first = !atomic_load_explicit(&engine->has_blocking_hook, memory_order_relaxed);
    if (first) {
        engine->blocking_hook = hook;
        engine->blocking_data = data;
        atomic_store_explicit(&engine->has_blocking_hook, true, memory_order_release);
    }
    uv_mutex_unlock(&engine->inspection);
    return first ? NULL : tarry__invalid("%s: the engine already has a blocking hook", __func__);
}

tarry_error *tarry_engine_trim(tarry_engine *engine) {
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (!error)
        tarry__storage_trim(engine->storage);
    return error;
}
