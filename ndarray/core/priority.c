/* A thread's default priority. */
#include "ndarray/core/priority.h"

#include <tarry/scope.h>

_Thread_local int32_t tarry__queuing_priority;

int32_t tarry_set_default_priority(int32_t priority) {
    int32_t former = tarry__queuing_priority;
    tarry__queuing_priority = priority;
    return former;
}
