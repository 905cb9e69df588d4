/* When a pusher may run its own task, and how it does. */
#include "engine/brief.h"

#include "engine/base/floats.h"
#include "engine/flush.h"
#include "engine/hold.h"
#include "engine/parallel.h"
#include "engine/room.h"
#include "engine/task.h"

/* Clearing or copying more than this is no longer brief. */
#define MAX_PREPARED_BYTES ((size_t)256 << 10)

enum {
    MOST_IN_A_ROW = 64
};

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

static bool is_brief_op(const tarry_task *task) {
    return task->flags & TARRY__TASK_PLANNED && tarry__is_brief(task->joint_flags);
}

static tarry_task *take_brief(tarry__list *tasks, bool only_ops) {
    TARRY__EACH (tarry_task, task, tasks, link) {
        if ((only_ops ? is_brief_op(task) : tarry__is_brief(tarry__task_joint_flags(task))) &&
            may_run_here(task)) {
            tarry__list_remove(tasks, &task->link);
            return task;
        }
    }
    return NULL;
}

/* Ops that were let go together may follow one another, but no user's task may. Gives the tasks
 * that are left. */
static tarry__list run_from(tarry_engine *engine, tarry_task *task, tarry__list ready) {
    TARRY__DEFAULT_FLOATS;
    for (int count = 1; task; count++) {
        const bool goes_on = task->flags & TARRY__TASK_PINNED && count < MOST_IN_A_ROW;
        tarry__list others = {0};
        TARRY__EACH (tarry_task, other, &ready, link) {
            if (!goes_on || !is_brief_op(other)) {
                tarry__list_remove(&ready, &other->link);
                tarry__list_append(&others, &other->link);
            }
        }
        tarry__schedule(&engine->scheduler, others);
        tarry__current_task = task;
        tarry__list_join(&ready, tarry__task_run(task));
        tarry__current_task = NULL;
        task = goes_on ? take_brief(&ready, true) : NULL;
    }
    return ready;
}

void tarry__start_tasks(tarry_engine *engine, tarry__list ready) {
    tarry_task *first = take_brief(&ready, false);
    const tarry_engine *outer = running_for;
    running_for = first ? engine : outer;
    if (first && tarry__scheduler_admit_pusher(&engine->scheduler)) {
        if (tarry__scheduler_dismiss_pusher(&engine->scheduler, run_from(engine, first, ready)))
            tarry__pressure_lift(&engine->pressure);
    } else {
        if (first)
            tarry__list_append(&ready, &first->link);
        tarry__schedule(&engine->scheduler, ready);
    }
    running_for = outer;
}

void tarry__flush_to_wait(const tarry__wait *wait, const tarry__dep *dep) {
    tarry_engine *engine = wait->engine;
    const tarry__list ready = dep ? tarry__flush_for(engine, dep, 1, TARRY__FOR_A_WAIT)
                                  : tarry__flush(engine, TARRY__FOR_A_WAIT);
    if (wait->timeout < 0)
        tarry__start_tasks(engine, ready);
    else
        tarry__schedule(&engine->scheduler, ready);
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
