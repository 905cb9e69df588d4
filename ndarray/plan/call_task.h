/* A kept call as a task of its own: how it stops, and what it does when memory is short.
 *
 * An op that is refused scratch has not begun to write (kernels/base/scratch.h). Its destination
 * gets back any value that preparing took from it, and the task is put back like one that lacks
 * memory for a result. Before it fails, it tries with one thread, which may need less. */
#ifndef TARRY_PLAN_CALL_TASK_H
#define TARRY_PLAN_CALL_TASK_H

#include "ndarray/core/call.h"

/* The task's function. Its data is the kept call, and its flags have TARRY__TASK_BORROWS. */
tarry_error *tarry__call_task_run(tarry_task *task, void *data);

/* For a launched call. Such an op checks all its indices before it writes. */
bool tarry__call_updates_in_place(const tarry__call *call);

/* A generous guess at the scratch that a launched call will take, of at most `limit` bytes. */
uint64_t tarry__call_task_foresee(const tarry__call *call, uint64_t limit);

#endif
