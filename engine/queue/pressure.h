/* Back-pressure: the limits on how far pushers run ahead of the workers, what counts against them,
 * and the events on which pushers sleep. engine/room.h does the waiting. */
#ifndef TARRY_ENGINE_QUEUE_PRESSURE_H
#define TARRY_ENGINE_QUEUE_PRESSURE_H

#include "engine/queue/admission.h"

typedef struct {
    alignas(TARRY__CACHE_LINE) uint64_t max_tasks;
    uint64_t max_bytes, memory_limit;
    tarry__event room;     /* there may be room for a push */
    tarry__event progress; /* a task has ended, or the last one has */
    tarry__event stride;   /* some more tasks have ended, or the last one has */
    atomic_uint openings;  /* how often there has been room while a pusher slept */

    /* Pending bytes are those that running ahead is to blame for: memory that queued writes will
     * take, which is also promised, and memory that only queued tasks keep alive. */
    alignas(TARRY__CACHE_LINE) atomic_uint_fast64_t pending_bytes;
    atomic_uint_fast64_t promised_bytes;
    atomic_uint_fast64_t large_work;     /* the elements of pending ops that are not short */
    atomic_uint_fast64_t foreseen_bytes; /* under a memory limit: the scratch of pending tasks */
} tarry__pressure;

/* The first follows the end of each task, and the second the moment when no worker is busy. */
void tarry__pressure_ease(tarry__pressure *pressure, tarry__admission *admission);
void tarry__pressure_lift(tarry__pressure *pressure);

/* Whether `error`, from allocating that many bytes, might not recur once other work has ended. */
bool tarry__pressure_may_cure(const tarry__pressure *pressure, const tarry_error *error,
                              size_t bytes);

#endif
