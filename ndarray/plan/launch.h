/* Giving a call its place in the order: inside the call if it is small and ready, else as a task.
 */
#ifndef TARRY_PLAN_LAUNCH_H
#define TARRY_PLAN_LAUNCH_H

#include "ndarray/core/call.h"

/* Up to here an op costs about as much as handing it to a worker. */
#define TARRY__INLINE_ELEMENTS 2048

/* The call has been inferred, and has its outputs. Nobody else has seen those that are new. */
tarry_error *tarry__launch(tarry__call *call);

#endif
