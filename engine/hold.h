/* Access to variables from a host thread, in their queues' order like any task's. A hold that may
 * have to wait is in acquire.h. */
#ifndef TARRY_ENGINE_HOLD_H
#define TARRY_ENGINE_HOLD_H

#include "engine/engine.h"

/* `name` is static, and tells others what they are waiting for. */
static inline tarry__task_spec tarry__hold_spec(const char *name, void *data) {
    return (tarry__task_spec){
        .data = data, .name = name, .flags = TARRY__TASK_HOLD | TARRY__TASK_STATIC_NAME};
}

/* Its claim on the variable that it was asked for. On a tile it has an intent too. */
static inline tarry__claim *tarry__hold_claim(const tarry_task *hold) {
    return hold->claims + (hold->claims->kind == TARRY__INTENT);
}

/* Gives a prepared hold if that needs no waiting and nothing fails, else NULL. It reports no mark.
 */
tarry_task *tarry__hold_try(tarry__dep dep, const char *name);

void tarry__hold_release(tarry_task *hold);

/* Gives up a hold that is granted or withdrawn. It has changed nothing, and so leaves the mark. */
void tarry__hold_release_unused(tarry_task *hold);

/* For a hold whose thread is still waiting: whether it has its turn, and nobody will touch its
 * flag. */
static inline bool tarry__hold_is_granted(const tarry_task *hold) {
    return tarry__task_get_state(hold) == TARRY__TASK_RUNNING || tarry__flag_is_raised(hold->data);
}

/* Under the inspection mutex: takes a hold out of its queue if it is still waiting, and tells
 * whether it was. */
bool tarry__hold_withdraw(tarry_task *hold, tarry__wakeups *wakeups);

/* Under a memory limit, an op in the call must not take what queued tasks are promised. */
static inline bool tarry__has_spare_memory(const tarry_engine *engine) {
    const tarry__pressure *pressure = &engine->pressure;
    return !pressure->memory_limit || (atomic_load(&pressure->promised_bytes) == 0 &&
                                       atomic_load(&pressure->foreseen_bytes) == 0);
}

/* Traces and explanations show tasks, so while one is running every op is a task. */
static inline bool tarry__may_run_inline(const tarry_engine *engine) {
    return !(engine->flags & TARRY_ENGINE_NO_INLINE) && tarry__has_spare_memory(engine) &&
           !atomic_load_explicit(&engine->trace.on, memory_order_relaxed) &&
           !atomic_load_explicit(&engine->window.is_explained, memory_order_relaxed);
}

/* Runs `fn` here and now as if it were a task, if the merged dependencies are all free and
 * unmarked, and tells whether it ran and succeeded. After false, nothing is marked, so push a real
 * task. The variables stay locked meanwhile: `fn` must be brief, and prepare them itself. None may
 * be a plain one. */
bool tarry__run_inline(const tarry__dep *deps, size_t count, bool (*fn)(void *data), void *data);

#endif
