/* What an engine tells about itself. */
#include "engine/base/sized.h"
#include "engine/engine.h"

tarry_error *tarry_engine_stats(tarry_engine *engine, tarry_stats *stats) {
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (error || !stats)
        return error ? error : tarry__null_argument("stats");
    tarry__storage_usage usage = tarry__storage_measure(engine->storage);
    tarry_stats all = {
        .live_bytes = usage.live_bytes,
        .peak_bytes = usage.peak_bytes,
        .cached_bytes = usage.cached_bytes,
        .promised_bytes = atomic_load(&engine->pressure.promised_bytes),
        .allocations = atomic_load(&engine->allocations),
        .cow_copied_bytes = atomic_load(&engine->cow_copied_bytes),
        .tasks_pending = tarry__admission_pending(&engine->admission),
        .tasks_done = atomic_load(&engine->admission.ended),
    };
    return tarry__sized_write(stats, &all, sizeof all, "tarry_stats");
}

tarry_error *tarry_engine_describe(tarry_engine *engine, tarry_engine_info *info) {
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (error || !info)
        return error ? error : tarry__null_argument("info");
    tarry_engine_info all = {
        .workers = engine->scheduler.worker_count,
        .cores = engine->topology.cores,
        .numa_nodes = engine->topology.numa_nodes,
        .flags = engine->flags,
        .l1_bytes = engine->topology.l1_bytes,
        .l2_bytes = engine->topology.l2_bytes,
        .l3_bytes = engine->topology.l3_bytes,
        .allocator = tarry__storage_allocator_name(),
    };
    return tarry__sized_write(info, &all, sizeof all, "tarry_engine_info");
}

tarry_error *tarry_engine_reset_peak(tarry_engine *engine) {
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (!error)
        tarry__storage_reset_peak(engine->storage);
    return error;
}
