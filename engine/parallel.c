/* Starting a task's parallel loop, and helping with one as a worker or a guest. */
#include "engine/parallel.h"

#include <inttypes.h>

#include "engine/base/floats.h"
#include "engine/system/spin.h"
#include "engine/system/thread.h"

/* Kernels keep tiles on the stack, the largest of 64 KiB. */
#define GUEST_STACK_BYTES ((size_t)256 << 10)

enum {
    MAX_VISITS = 64 /* so that a guest's wait gets to look for an interrupt */
};

_Thread_local const tarry_task *tarry__helped_task;

void tarry__parallel_help(tarry_engine *engine, tarry__parallel_loop *loop, uint32_t home,
                          tarry__loop_stops stops) {
    uint64_t start = tarry__trace_clock(&engine->trace);
    tarry__helped_task = loop->task;
    tarry__loop_help(&engine->scheduler.loops, loop, home, stops);
    tarry__helped_task = NULL;
    if (start)
        tarry__trace_span(&engine->trace, tarry__task_name(loop->task), "piece", start);
}

/* A guest starts at the range that the owner would come to last. */
static bool visit(tarry_engine *engine) {
    uint32_t place = 0;
    tarry__parallel_loop *loop = tarry__loop_join(&engine->scheduler.loops, true, &place);
    if (!loop)
        return false;
    TARRY__DEFAULT_FLOATS;
    tarry__parallel_help(engine, loop, loop->home + loop->range_count - 1, (tarry__loop_stops){0});
    tarry__loop_leave(&engine->scheduler.loops, loop);
    return true;
}

bool tarry__has_stack_for_work(void) {
    return tarry__thread_has_stack(GUEST_STACK_BYTES);
}

void tarry__spin_as_guest(tarry_engine *engine, const tarry__flag *flag) {
    tarry__scheduler *scheduler = &engine->scheduler;
    if (!tarry__has_stack_for_work())
        return;
    tarry__note_cpu(&scheduler->workers.host_cpu);
    atomic_fetch_add_explicit(&scheduler->loops.guests, 1, memory_order_relaxed);
    tarry__spinner spinner = {0};
    for (int visits = 0;
         visits < MAX_VISITS && !tarry__flag_is_raised(flag) && tarry__spin(&spinner);) {
        if (visit(engine)) {
            spinner = (tarry__spinner){0};
            visits++;
        }
    }
    atomic_fetch_sub_explicit(&scheduler->loops.guests, 1, memory_order_relaxed);
}

void tarry__parallel_for(tarry_task *task, tarry_range_fn fn, void *data, int64_t count,
                         int64_t grain, bool takes_guests) {
    tarry__scheduler *scheduler = &task->engine->scheduler;
    tarry__parallel_loop loop; /* an initialiser would clear all its ranges */
    loop.task = task;
    loop.fn = fn;
    loop.data = data;
    loop.count = count;
    loop.grain = grain;
    loop.takes_guests = takes_guests;
    tarry__loop_share(&scheduler->loops, &scheduler->workers, &loop,
                      tarry__current_worker ? tarry__current_worker->number : 0);
}

tarry_error *tarry_task_parallel_for(tarry_task *task, tarry_range_fn fn, void *data, int64_t count,
                                     int64_t grain) {
    TARRY__DEFAULT_FLOATS;
    if (!task || !fn)
        return tarry__null_argument(task ? "fn" : "task");
    if (count < 0 || grain < 1)
        return tarry__invalid("%s: the count is %" PRId64 " and the grain %" PRId64
                              ", but they must be at least 0 and 1",
                              __func__, count, grain);
    tarry__parallel_for(task, fn, data, count, grain, false);
    return NULL;
}
