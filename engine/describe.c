/* What an engine tells about itself: statistics, traces and the list of pending tasks. */
#include <tarry/debug.h>

#include "engine/base/sized.h"
#include "engine/debug/dump.h"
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
        .workers = engine->scheduler.workers.count,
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

tarry_error *tarry_trace_start(tarry_engine *engine, const char *path) {
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error || !path)
        return error ? error : tarry__null_argument("path");
    return tarry__trace_start(&engine->trace, path, __func__);
}

tarry_error *tarry_trace_stop(tarry_engine *engine) {
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    return error ? error : tarry__trace_stop(&engine->trace, __func__);
}

tarry_error *tarry_engine_dump(tarry_engine *engine, char **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (error)
        return error;
    tarry__catch_up(engine, NULL);
    return tarry__dump(&engine->admission, out);
}
