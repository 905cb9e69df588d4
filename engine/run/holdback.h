/* Holding back fusible tasks that are ready, so that the ops that follow them can join their group.
 *
 * All held tasks are let go together: by a wait, by a dependent that cannot fuse, by back-pressure,
 * once a full group has been pushed, or by a worker when no fusible task has come for a short
 * while. The oldest then goes to the ready queue, with the others as its companions.
 *
 * All of this changes under the scheduler's lock. */
#ifndef TARRY_ENGINE_RUN_HOLDBACK_H
#define TARRY_ENGINE_RUN_HOLDBACK_H

#include "engine/queue/task.h"

#define TARRY__MAX_GROUP 32

typedef struct {
    tarry__list tasks;
    unsigned pushes; /* since the first was held; they are spared the limit on pending bytes */
    atomic_uint_fast64_t deadline; /* 0 while none is held */
} tarry__holdback;

/* Holds back a ready task. With NULL, counts the push of another, which may put off the deadline.
 * Tells whether a full group has been pushed. */
bool tarry__holdback_add(tarry__holdback *held, tarry_task *task, uint64_t deadline);

/* Lets go of the held tasks, and gives the oldest, or NULL. */
tarry_task *tarry__holdback_release(tarry__holdback *held);

#endif
