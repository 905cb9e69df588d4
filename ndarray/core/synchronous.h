/* Synchronous chunks: those that no call leaves work queued on, because foreign code may touch
 * their memory at any moment. See TARRY_DLPACK_SYNCHRONOUS.
 *
 * A call checks each chunk before it queues anything, and waits afterwards. An export makes its
 * chunk synchronous before it joins the queue, so whoever is queued behind it finds that out. */
#ifndef TARRY_CORE_SYNCHRONOUS_H
#define TARRY_CORE_SYNCHRONOUS_H

#include "engine/barrier.h"
#include "ndarray/core/chunk.h"

static inline bool tarry__chunk_is_synchronous(const tarry__chunk *chunk) {
    return atomic_load_explicit(&chunk->synchronous_shares, memory_order_relaxed) > 0;
}

/* Fails for a synchronous chunk in a task, which cannot wait. */
static inline tarry_error *tarry__synchronous_check(tarry__chunk *chunk) {
    if (!tarry__chunk_is_synchronous(chunk) || !tarry__current_task)
        return NULL;
    return tarry__errorf(TARRY_ERR_DEADLOCK,
                         "task '%s' may not wait, as work on memory that is shared through DLPack "
                         "has to; use a copy, or share the memory asynchronously",
                         tarry__task_name(tarry__current_task));
}

/* Waits for all work on a synchronous chunk. It gives the mark, which foreign code cannot see. */
static inline tarry_error *tarry__synchronous_wait(tarry__chunk *chunk) {
    if (!tarry__chunk_is_synchronous(chunk))
        return NULL;
    return tarry__variable_wait(&chunk->variable, true, TARRY_FOREVER, "work on shared memory");
}

#endif
