/* Hands the loops of a task's kernels to the engine. */
#include "ndarray/core/task_team.h"

#include "engine/parallel.h"

static void split(void *task, tarry__range_fn fn, void *data, int64_t count, int64_t grain) {
    tarry__parallel_for(task, fn, data, count, grain, false);
}

static void split_with_guests(void *task, tarry__range_fn fn, void *data, int64_t count,
                              int64_t grain) {
    tarry__parallel_for(task, fn, data, count, grain, true);
}

tarry__team tarry__task_team(tarry_task *task, bool takes_guests, tarry__stop *stop) {
    return (tarry__team){takes_guests ? split_with_guests : split, task,
                         task->engine->scheduler.workers.count, .stop = stop};
}
