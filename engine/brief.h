/* Running a task with TARRY_PUSH_BRIEF or TARRY__TASK_AT_ONCE on the thread that pushes it, which
 * saves two hand-overs. To the scheduler, that thread is busy meanwhile, as a worker would be. */
#ifndef TARRY_ENGINE_BRIEF_H
#define TARRY_ENGINE_BRIEF_H

#include "engine/wait.h"

static inline bool tarry__is_brief(uint32_t flags) {
    return flags & (TARRY_PUSH_BRIEF | TARRY__TASK_AT_ONCE);
}

/* Runs those of the ready tasks that are brief, if the thread and the engine allow, and schedules
 * the rest. */
void tarry__start_tasks(tarry_engine *engine, tarry__list ready);

/* Before a wait for that access to a variable, or with NULL for all work. The waiter already has
 * its place, so that it misses no op. It may run short ones itself. */
void tarry__flush_to_wait(const tarry__wait *wait, const tarry__dep *dep);

/* After the scheduler has halted: waits for the brief tasks that other threads are running. */
void tarry__brief_await(tarry_engine *engine);

#endif
