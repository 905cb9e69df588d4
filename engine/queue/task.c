/* Looking at a task's record. */
#include "engine/queue/task.h"

#include <stdlib.h>

_Thread_local tarry_task *tarry__current_task;

const char *tarry__task_state_name(const tarry_task *task) {
    switch (tarry__task_get_state(task)) {
    case TARRY__TASK_QUEUED:
        return atomic_load_explicit(&task->waiting, memory_order_relaxed) ? "waiting" : "ready";
    case TARRY__TASK_STARVED:
    case TARRY__TASK_LAST_CHANCE:
        return "short of memory";
    case TARRY__TASK_DEFERRED:
        return "deferred";
    default:
        return task->flags & TARRY__TASK_HOLD ? "held" : "running";
    }
}

static int compare_with_claim(const void *variable, const void *claim) {
    uintptr_t other = (uintptr_t)((const tarry__claim *)claim)->variable;
    return ((uintptr_t)variable > other) - ((uintptr_t)variable < other);
}

const tarry__claim *tarry__task_find_claim(const tarry_task *task,
                                           const struct tarry__variable *variable) {
    return bsearch(variable, task->claims, task->claim_count, sizeof *task->claims,
                   compare_with_claim);
}

bool tarry__task_pin(tarry_task *task) {
    if (tarry__task_get_state(task) != TARRY__TASK_QUEUED)
        return false; /* a pipeline has it */
    unsigned waiting = atomic_load_explicit(&task->waiting, memory_order_relaxed);
    while (waiting > 0) {
        if (atomic_compare_exchange_weak(&task->waiting, &waiting, waiting + 1))
            return true;
    }
    return false;
}
