/* Back-pressure, from the pusher's side: waiting until there is room for more work.
 *
 * A push waits only while some task is running or ready. Work that a mapping or a deferred task
 * holds up may be waiting for the pusher itself, so it blocks one only if that task has said that
 * it counts as running. */
#ifndef TARRY_ENGINE_ROOM_H
#define TARRY_ENGINE_ROOM_H

#include "engine/wait.h"

/* What a push is about to ask for. */
typedef struct {
    const tarry__dep *deps;
    size_t count;
    size_t extra_bytes; /* that it brings of its own */
    int32_t priority;
} tarry__demand;

/* Above 0 while this thread has a lock that a running task may want. Room might then never come. */
extern _Thread_local unsigned tarry__room_exemptions;

/* Blocks, where this thread may, until there is room for the push, or with NULL for any push. It
 * fails only if the wait is interrupted. */
tarry_error *tarry__room_await(tarry_engine *engine, const tarry__demand *demand);

/* As tarry__wait_for_event, for a pusher that has more to push. The window stays as it is. */
bool tarry__room_sleep(tarry__wait *wait, tarry__event *event, unsigned armed);

/* For a hold: waits while preparing it would take memory that queued tasks are promised. */
tarry_error *tarry__room_await_memory(tarry__wait *wait, tarry__dep dep);

/* Under a memory limit, for a push that goes ahead: whether its results or its scratch could take
 * memory that an earlier task needs. A push does not wait for room for its own scratch, since that
 * is only a guess. */
bool tarry__room_is_crowded(tarry_engine *engine, const tarry__demand *demand,
                            uint64_t scratch_bytes);

/* Under a memory limit, for a task that is starting. Pushes that could not wait may have been
 * promised more than fits at once. Tasks that need memory then get it one at a time, oldest first,
 * and this tells whether the task is one of them. */
bool tarry__room_is_rationed(const tarry_task *task);

/* For a host thread: calls `attempt`, which allocates that many bytes, until it no longer lacks
 * memory or no running work is left to free any. A wait that polls makes one attempt. */
tarry_error *tarry__room_retry(tarry__wait *wait, size_t bytes, tarry_error *(*attempt)(void *data),
                               void *data);

/* The timeout for a call that has none of its own, and blocks only where a push would. */
int64_t tarry__room_timeout(const tarry_engine *engine);

#endif
