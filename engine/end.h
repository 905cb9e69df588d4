/* The end of a task or a hold. Both functions give the tasks that became ready, and the caller
 * keeps the engine alive. */
#ifndef TARRY_ENGINE_END_H
#define TARRY_ENGINE_END_H

#include "engine/engine.h"

/* Ends the claims that a task still has and frees its record. Consumes `failure`. */
tarry__list tarry__task_retire(tarry_task *task, tarry_error *failure);

/* The same, after running its `destroy`. */
tarry__list tarry__task_end(tarry_task *task, tarry_error *failure);

/* Turns an error, which it consumes, into the failure of this task, and lists it for wait_all. */
tarry_error *tarry__task_fail(tarry_task *task, tarry_error *cause, const char *verb);

/* Whether a running op should end early. Unlike tarry_task_is_cancelled, this heeds an exit only
 * once nobody can come to need the op's result. */
static inline bool tarry__task_should_stop(const tarry_task *task) {
    const tarry__exit_gate *gate = &task->engine->exit;
    return atomic_load_explicit(&task->cancelled, memory_order_relaxed) ||
           tarry__engine_status(task->engine) != TARRY__ENGINE_OPEN ||
           (atomic_load(&gate->stops_ops) && tarry__exit_drops(gate, task));
}

/* The error of an op that did. */
tarry_error *tarry__task_why_stopped(const tarry_task *task);

#endif
