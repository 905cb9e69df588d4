/* Putting an engine together from its parts. */
#include "engine/base/bounds.h"
#include "engine/base/settings.h"
#include "engine/courier.h"
#include "engine/lifetime/exit.h"
#include "engine/parallel.h"
#include "engine/system/heap.h"
#include "engine/worker.h"

/* A task may have forked. */
static void forget_the_task(void) {
    tarry__current_task = NULL;
    tarry__current_worker = NULL;
    tarry__helped_task = NULL;
}

static void reclaim(void *context) {
    tarry_engine *engine = context;
    tarry__packed_trim(&engine->packed);
    tarry__tables_trim(&engine->tables);
}

/* Under a memory limit they take room from pending work, and so get little. */
static uint64_t limit_on_tables(const tarry_engine_options *options) {
    const uint64_t most = options->memory_limit ? options->memory_limit / 16 : UINT64_MAX;
    return TARRY__MIN(options->cache_limit / 2, most);
}

static tarry_error *assemble(tarry_engine *engine, const tarry__settings *settings) {
    static const tarry__process_hooks hooks = {tarry__exit_foresee, tarry__exit_stop_engines,
                                               forget_the_task};
    const tarry_engine_options *options = &settings->options;
    *engine = (tarry_engine){
        .member.references = 1,
        .flags = options->flags,
        .is_shuffled = settings->shuffle != 0,
        .scheduler = {.ready.shuffle = settings->shuffle,
                      .alarm.stand_in.priority = INT32_MAX,
                      .starved.ignores_priority = true,
                      .ended = &engine->admission.ended},
        .pressure = {.max_tasks = options->max_pending_tasks,
                     .max_bytes = options->max_pending_bytes,
                     .memory_limit = options->memory_limit},
        .callbacks.doorbell = -1,
    };
    tarry_error *error = tarry__topology_load(&engine->topology);
    if (error)
        return error;
    uint32_t workers = options->workers ? options->workers : engine->topology.default_workers;
    error = tarry__storage_create(&engine->topology, options->memory_limit, options->cache_limit,
                                  &engine->storage);
    engine->trace.storage = engine->packed.storage = engine->tables.storage = engine->storage;
    engine->tables.limit = limit_on_tables(options);
    if (!options->memory_limit && !(options->flags & TARRY_ENGINE_NO_FUSION))
        engine->packed.limit = options->cache_limit;
    if (!error)
        tarry__storage_reclaim_with(engine->storage, reclaim, engine);
    if (!error && settings->poisons)
        tarry__storage_poison(engine->storage);
    if (!error)
        error = tarry__admission_init(&engine->admission);
    if (!error)
        error = tarry__courier_init(engine);
    if (!error)
        error = tarry__workers_init(&engine->scheduler.workers, workers, tarry__worker_run, engine,
                                    &engine->member.references);
    if (!error)
        error = tarry__process_pool(&engine->topology, &hooks, &engine->pool);
    if (error)
        return error;
    engine->scheduler.workers.pool = engine->pool;
    tarry__process_add(&engine->member);
    return tarry__trace_start_from_environment(&engine->trace);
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
        tarry_engine_release(engine);
        return tarry__error_wrap(error, "%s", __func__);
    }
    *out = engine;
    return NULL;
}
