/* The priority of the tasks that this thread queues for arrays: ops, clones, writes and files. */
#ifndef TARRY_CORE_PRIORITY_H
#define TARRY_CORE_PRIORITY_H

#include <stdint.h>

/* The thread's default, or for the length of a call that of its scope. So whatever the call queues
 * has it, in scopes of its own too. */
extern _Thread_local int32_t tarry__queuing_priority;

#endif
