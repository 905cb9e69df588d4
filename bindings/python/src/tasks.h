/* Python functions as tasks. */
#ifndef TARRY_PYTHON_TASKS_H
#define TARRY_PYTHON_TASKS_H

#include "base/stable_abi.h"

/* The Python task that this thread is running, or NULL. */
extern _Thread_local tarry_task *running_task;

/* The task of every pushed function. It is called without the GIL. */
tarry_error *run_function(tarry_task *task, void *function);

/* Lets programs that a task starts take signals. False if that raised. */
bool add_audit_hook(void);

extern PyMethodDef task_functions[];

#endif
