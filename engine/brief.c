/* When a pusher may run its own task, and how it does. */
#include "engine/brief.h"

#include "engine/base/floats.h"
#include "engine/hold.h"
#include "engine/parallel.h"
#include "engine/room.h"
#include "engine/task.h"

/* Clearing or copying more than this is no longer brief. */
#define MAX_PREPARED_BYTES ((size_t)256 << 10)

static _Thread_local const tarry_engine *running_for;

static bool may_run_here(const tarry_task *task) {
    size_t bytes = 0;
    for (uint32_t i = 0; i < task->claim_count; i++) {
        const tarry__claim *claim = &task->claims[i];
        bytes += tarry__variable_bytes_to_take(claim->variable, claim->access, claim->unprepared);
    }
    return bytes <= MAX_PREPARED_BYTES && !tarry__current_task && tarry__room_exemptions == 0 &&
           tarry__may_run_inline(task->engine) && !tarry__exit_drops(&task->engine->exit, task) &&
           tarry__has_stack_for_work();
}

bool tarry__brief_run(tarry_task *task) {
    tarry_engine *engine = task->engine;
    if (!may_run_here(task))
        return false;
    running_for = engine;
    const bool runs = tarry__scheduler_admit_pusher(&engine->scheduler);
    if (runs) {
        TARRY__DEFAULT_FLOATS;
        tarry__current_task = task;
        const tarry__list ready = tarry__task_run(task);
        tarry__current_task = NULL;
        if (tarry__scheduler_dismiss_pusher(&engine->scheduler, ready))
            tarry__pressure_lift(&engine->pressure);
    }
    running_for = NULL;
    return runs;
}

/* Whether a pusher may be waiting for this thread, which runs a piece of its task's loop. */
static bool helps_a_brief_task(const tarry_engine *engine) {
    const tarry_task *task = tarry__helped_task;
    return task && task->engine == engine && tarry__is_brief(task->flags);
}

void tarry__brief_await(tarry_engine *engine) {
    const uint32_t stuck = running_for == engine || helps_a_brief_task(engine);
    while (tarry__scheduler_activity(&engine->scheduler).pushers > stuck)
        tarry__flag_sleep(&(tarry__flag){0}, tarry__now() + TARRY__MILLISECOND);
}
