/* A kept call on a GPU as a task of its own. It ends once its work is enqueued. */
#ifndef TARRY_DEVICE_CALL_TASK_H
#define TARRY_DEVICE_CALL_TASK_H

#include "ndarray/core/call.h"

/* The task's function. Its data is the kept call, and its flags have TARRY__TASK_BORROWS. */
tarry_error *tarry__device_call_run(tarry_task *task, void *data);

/* False for a call that only the CPU can do. No kernel of a GPU ever sees a complex number. */
bool tarry__call_has_device_kernel(const tarry__call *call);

#endif
