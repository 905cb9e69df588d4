/* Telling when a worker does more harm than good.
 *
 * Two workers on one stream of tasks pass several cache lines back and forth for each. If the tasks
 * are shorter than that takes, one worker alone is faster. So a worker that finds itself running
 * tiny tasks beside others rests for a moment, and sees how they do without it. */
#ifndef TARRY_ENGINE_RUN_PACE_H
#define TARRY_ENGINE_RUN_PACE_H

#include "engine/system/futex.h"

#define TARRY__REST_TIME (200 * TARRY__MICROSECOND)

/* One worker's own. It starts as zero. */
typedef struct {
    uint64_t tasks, since; /* since it last judged */
    uint64_t ended_before_rest;
    unsigned doubts; /* rests in a row that were no use */
    uint64_t no_rest_until;
} tarry__pace;

static inline void tarry__pace_count(tarry__pace *pace, uint64_t tasks) {
    if (pace->tasks == 0)
        pace->since = tarry__now();
    pace->tasks += tasks;
}

/* While others are busy too: tells whether the worker should try resting. */
bool tarry__pace_should_rest(tarry__pace *pace);

/* These go around a rest. `ended` is the engine's count of tasks. */
void tarry__pace_begin_rest(tarry__pace *pace, uint64_t ended);
bool tarry__pace_others_are_quick(tarry__pace *pace, uint64_t ended, uint32_t busy_workers);

#endif
