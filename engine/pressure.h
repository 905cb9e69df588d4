/* Back-pressure: keeping pushers from running too far ahead of the workers.
 *
 * A push waits only while some task is running or ready. Work that a mapping or a deferred task
 * holds up may be waiting for the pusher itself, so it never blocks one. */
#ifndef TARRY_ENGINE_PRESSURE_H
#define TARRY_ENGINE_PRESSURE_H

#include <stdalign.h>

#include "engine/wait.h"

typedef struct {
    alignas(TARRY__CACHE_LINE) uint64_t max_tasks;
    uint64_t max_bytes, memory_limit;
    tarry__event room;     /* there may be room for a push */
    tarry__event progress; /* a task has ended, or the last one has */
    tarry__event stride;   /* some more tasks have ended, or the last one has */

    alignas(TARRY__CACHE_LINE) atomic_uint_fast64_t pending_bytes;
    atomic_uint_fast64_t promised_bytes;
} tarry__pressure;

/* Above 0 while this thread has a lock that a running task may want. Room might then never come. */
extern _Thread_local unsigned tarry__pressure_exemptions;

/* Blocks, where this thread may, until there is room for a push with these dependencies, which also
 * brings `extra_bytes` of its own. It fails only if the wait is interrupted. */
tarry_error *tarry__pressure_apply(tarry_engine *engine, const tarry__dep *deps, size_t count,
                                   size_t extra_bytes);

/* For a hold: waits while preparing the dependency would take memory that queued tasks are
 * promised. */
tarry_error *tarry__pressure_await_memory(tarry__wait *wait, tarry__dep dep);

/* Under a memory limit, for a task that is starting. Pushes that could not wait may have been
 * promised more than fits at once. Tasks that need memory then get it one at a time, oldest first,
 * and this tells whether the task is one of them. */
bool tarry__pressure_takes_turns(const tarry_task *task);

/* A tighter limit, for one thread that would otherwise fill the whole queue with small tasks.
 *
 * Nothing counts whose tasks have ended, so it supposes that those of others end last. It therefore
 * never waits for unrelated work, and lets its thread get further ahead when others push too.
 * That holds while the thread pushes to this engine alone, as its count of pushes covers all. */
typedef struct {
    uint64_t mark, own_mark; /* the engine's and the thread's counts of pushes at its last wait */
    uint64_t others;         /* at most so many of the tasks pending then were not its own */
} tarry__throttle;

tarry__throttle tarry__throttle_start(tarry_engine *engine);

/* Whether the thread has pushed so many tasks that it is time for tarry__throttle_wait. */
bool tarry__throttle_is_due(const tarry__throttle *throttle);

/* Waits until all that the thread had pushed by the previous call could have ended. */
tarry_error *tarry__throttle_wait(tarry__throttle *throttle, tarry__wait *wait);

/* The first follows the end of each task, and the second the moment when no worker is busy. */
void tarry__pressure_ease(tarry_engine *engine);
void tarry__pressure_lift(tarry_engine *engine);

/* Whether `error`, from allocating that many bytes, might not recur once other work has ended. */
bool tarry__pressure_may_cure(tarry_engine *engine, const tarry_error *error, size_t bytes);

/* For a host thread: calls `attempt`, which allocates that many bytes, until it no longer lacks
 * memory or no running work is left to free any. A wait that polls makes one attempt. */
tarry_error *tarry__pressure_retry(tarry__wait *wait, size_t bytes,
                                   tarry_error *(*attempt)(void *data), void *data);

/* The timeout for a call that has none of its own, and blocks only where a push would. */
int64_t tarry__pressure_timeout(const tarry_engine *engine);

#endif
