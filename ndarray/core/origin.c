/* A thread's current origin. */
#include "ndarray/core/origin.h"

_Thread_local const tarry__origin *tarry__queuing_origin;
