/* A tighter back-pressure, for one thread that would otherwise fill the whole queue with small
 * tasks.
 *
 * Nothing counts whose tasks have ended, so it supposes that those of others end last. It therefore
 * never waits for unrelated work, and lets its thread get further ahead when others push too.
 * That holds while the thread pushes to this engine alone, as its count of pushes covers all. */
#ifndef TARRY_ENGINE_THROTTLE_H
#define TARRY_ENGINE_THROTTLE_H

#include "engine/wait.h"

typedef struct {
    uint64_t mark, own_mark; /* the engine's and the thread's counts of pushes at its last wait */
    uint64_t others;         /* at most so many of the tasks pending then were not its own */
} tarry__throttle;

tarry__throttle tarry__throttle_start(tarry_engine *engine);

/* Whether the thread has pushed so many tasks that it is time for tarry__throttle_wait. */
bool tarry__throttle_is_due(const tarry__throttle *throttle);

/* Waits until all that the thread had pushed by the previous call could have ended. */
tarry_error *tarry__throttle_wait(tarry__throttle *throttle, tarry__wait *wait);

#endif
