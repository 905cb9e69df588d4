/* Holding back fusible tasks that are ready, so that the ops that follow them can join their group.
 *
 * All held tasks are let go together: by a wait, by a dependent that cannot fuse, by back-pressure,
 * once a full group has been pushed, or by a worker when no fusible task has come for a short
 * while. The oldest then goes to the ready queue, with the others as its companions.
 *
 * The scheduler's lock guards all of this. */
#ifndef TARRY_ENGINE_RUN_HOLDBACK_H
#define TARRY_ENGINE_RUN_HOLDBACK_H

#include "engine/task.h"

typedef struct {
    tarry_task *first, *last;
    unsigned pushes; /* since the first was held; they are spared the limit on pending bytes */
    uint64_t deadline;
    const struct tarry__worker *timekeeper; /* a parked worker that wakes at a deadline, or NULL */
} tarry__holdback;

/* Holds back a ready task. With NULL, counts the push of another, which may put off the deadline.
 */
void tarry__holdback_add(tarry_engine *engine, tarry_task *task, uint64_t patience);

/* Lets go of any held tasks. */
void tarry__holdback_end(tarry_engine *engine);

/* The same under the lock, either now or only if their time is up. */
void tarry__holdback_end_locked(tarry_engine *engine, bool only_if_due);

#endif
