/* The list of tasks that are held back, and its deadline. */
#include "engine/run/holdback.h"

bool tarry__holdback_add(tarry__holdback *held, tarry_task *task, uint64_t deadline) {
    if (task)
        tarry__list_append(&held->tasks, &task->link);
    if (tarry__list_is_empty(&held->tasks))
        return false;
    if (deadline > atomic_load_explicit(&held->deadline, memory_order_relaxed))
        atomic_store(&held->deadline, deadline);
    return ++held->pushes == TARRY__MAX_GROUP;
}

tarry_task *tarry__holdback_release(tarry__holdback *held) {
    tarry_task *first = tarry__task_at(tarry__list_take(&held->tasks));
    if (first) {
        first->companions = tarry__list_take_all(&held->tasks);
        held->pushes = 0;
        atomic_store(&held->deadline, 0);
    }
    return first;
}
