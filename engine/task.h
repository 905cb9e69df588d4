/* Running a task. A worker prepares its variables and calls its function, or skips it if it meets a
 * mark or was cancelled. */
#ifndef TARRY_ENGINE_TASK_H
#define TARRY_ENGINE_TASK_H

#include "engine/engine.h"

/* On a worker: runs or skips a ready task, and ends it unless it defers or lacks memory. Gives the
 * tasks that became ready. */
tarry__list tarry__task_run(tarry_task *task);

#endif
