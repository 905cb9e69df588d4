/* The window: the latest ops, which have their places in the queues but are pinned, so that a
 * planner can see what follows them. The planner lets them go, alone or as pipelines, and none that
 * it has let go waits for one that it still holds.
 *
 * The engine's part is to say when all must go; see engine/flush.h. */
#ifndef TARRY_ENGINE_QUEUE_WINDOW_H
#define TARRY_ENGINE_QUEUE_WINDOW_H

#include "engine/queue/task.h"

typedef enum {
    TARRY__FOR_A_WAIT,
    TARRY__FOR_A_TASK, /* that is no op, and needs a result */
    TARRY__FOR_A_CANCELLATION,
    TARRY__FOR_A_LIMIT,
    TARRY__FOR_A_RETURN, /* of the task that called the ops */
    TARRY__FOR_IDLENESS,
} tarry__flush_cause;

typedef struct {
    /* Under the window's lock: lets all tasks go, and adds those that are ready. */
    void (*flush)(void *plan, tarry__flush_cause cause, tarry__list *ready);
    /* Prepares the variables and does the work. After false, the members have to run one by one. */
    bool (*run)(struct tarry__pipeline *pipeline);
    void (*destroy)(void *plan);
} tarry__planner;

typedef struct {
    alignas(TARRY__CACHE_LINE) tarry__lock lock;
    bool has_alarm;   /* from setting it until its stand-in does not set it again */
    bool has_lobby;   /* some ops have left, but are still pinned; anything may need them */
    unsigned stalled; /* pushers that wait for room, and so are not idle */
    uint64_t last_op, last_busy;   /* when an op last stayed, and when a pusher was last not idle */
    const tarry__planner *planner; /* from the first op on, as is its `plan` */
    void *plan;

    /* These change under the lock, and are read without it. */
    atomic_uint count;
    atomic_uint_fast64_t bytes; /* of new results, most of which will never get memory */
    atomic_uint_fast64_t idle_flushes;
    atomic_uint_fast64_t plans_made; /* by whoever runs a pipeline, with no lock */
    atomic_bool is_explained;
} tarry__op_window;

static inline bool tarry__window_is_empty(const tarry__op_window *window) {
    return atomic_load_explicit(&window->count, memory_order_relaxed) == 0;
}

#endif
