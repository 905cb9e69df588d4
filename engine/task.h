/* Running a task. A worker prepares its variables and calls its function, or skips it if it meets a
 * mark or was cancelled. */
#ifndef TARRY_ENGINE_TASK_H
#define TARRY_ENGINE_TASK_H

#include "engine/engine.h"

/* On a worker: runs or skips a ready task, and ends it unless it defers or lacks memory. Gives the
 * tasks that became ready. */
tarry__list tarry__task_run(tarry_task *task);

/* For the function of a task with TARRY__TASK_BORROWS, which has met `error` in allocating that
 * many bytes. Tells whether other work may yet free them. If so, the function returns at once, and
 * is called again later. */
bool tarry__task_put_back(tarry_task *task, const tarry_error *error, size_t bytes);

#endif
