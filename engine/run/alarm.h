/* An alarm: a stand-in task that the scheduler makes ready at a deadline. It is set again only
 * after that task has started. */
#ifndef TARRY_ENGINE_RUN_ALARM_H
#define TARRY_ENGINE_RUN_ALARM_H

#include "engine/queue/task.h"

/* All of it changes under the scheduler's lock. */
typedef struct {
    atomic_uint_fast64_t deadline; /* 0 while it is not set */
    bool is_early;                 /* it was last rung by someone who could not wait */
    tarry_task stand_in;
} tarry__alarm;

#endif
