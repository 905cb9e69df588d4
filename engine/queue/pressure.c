/* Waking the pushers that back-pressure has stopped. */
#include "engine/queue/pressure.h"

#include <uv.h>

enum {
    STRIDE_TASKS = 128
};

void tarry__pressure_ease(tarry__pressure *pressure, tarry__admission *admission) {
    if (tarry__event_is_armed(&pressure->progress))
        tarry__event_notify(&pressure->progress);
    /* Two workers may skip a multiple between them, but a throttle has more strides in hand. */
    if (tarry__event_is_armed(&pressure->stride) &&
        atomic_load(&admission->ended) % STRIDE_TASKS == 0)
        tarry__event_notify(&pressure->stride);
    /* Waking a pusher for each free place would cost a system call per task. A sleeper also looks
     * up by itself, so a little room that lasts is still found. */
    if (tarry__event_is_armed(&pressure->room) &&
        tarry__admission_pending(admission) < pressure->max_tasks - pressure->max_tasks / 8 &&
        atomic_load(&pressure->pending_bytes) < pressure->max_bytes) {
        atomic_fetch_add(&pressure->openings, 1);
        tarry__event_notify(&pressure->room);
    }
}

void tarry__pressure_lift(tarry__pressure *pressure) {
    tarry__event_notify(&pressure->progress);
    tarry__event_notify(&pressure->stride);
    tarry__event_notify(&pressure->room);
}

bool tarry__pressure_may_cure(const tarry__pressure *pressure, const tarry_error *error,
                              size_t bytes) {
    return tarry_error_code(error) == TARRY_ERR_NO_MEMORY &&
           bytes <= (pressure->memory_limit ? pressure->memory_limit : uv_get_total_memory());
}
