/* Running a task with TARRY_PUSH_BRIEF or TARRY__TASK_AT_ONCE on the thread that pushes it, which
 * saves two hand-overs. To the scheduler, that thread is busy meanwhile, as a worker would be. */
#ifndef TARRY_ENGINE_BRIEF_H
#define TARRY_ENGINE_BRIEF_H

#include "engine/engine.h"

static inline bool tarry__is_brief(uint32_t flags) {
    return flags & (TARRY_PUSH_BRIEF | TARRY__TASK_AT_ONCE);
}

/* Runs a task that was ready at its push, if the thread and the engine allow, and tells whether. */
bool tarry__brief_run(tarry_task *task);

/* After the scheduler has halted: waits for the brief tasks that other threads are running. */
void tarry__brief_await(tarry_engine *engine);

#endif
