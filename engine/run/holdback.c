#include "engine/run/holdback.h"

#include "engine/engine.h"
#include "engine/group.h"

void tarry__holdback_end_locked(tarry_engine *engine, bool only_if_due) {
    tarry__scheduler *scheduler = &engine->scheduler;
    tarry_task *first = scheduler->holdback.first;
    if (!first || (only_if_due && tarry__now() < scheduler->holdback.deadline))
        return;
    first->companions = first->next;
    tarry__ready_add(&scheduler->ready, first);
    scheduler->holdback = (tarry__holdback){0};
    atomic_store_explicit(&scheduler->has_held, false, memory_order_relaxed);
}

void tarry__holdback_end(tarry_engine *engine) {
    if (!tarry__scheduler_has_held(&engine->scheduler))
        return;
    tarry__lock_acquire(&engine->scheduler.lock);
    tarry__holdback_end_locked(engine, false);
    tarry__scheduler_unlock(engine);
}

void tarry__holdback_add(tarry_engine *engine, tarry_task *task, uint64_t patience) {
    tarry__scheduler *scheduler = &engine->scheduler;
    tarry__holdback *held = &scheduler->holdback;
    uint64_t deadline = tarry__now() + patience;
    tarry__lock_acquire(&scheduler->lock);
    if (task) {
        task->next = NULL;
        *(held->first ? &held->last->next : &held->first) = task;
        held->last = task;
        atomic_store_explicit(&scheduler->has_held, true, memory_order_relaxed);
    }
    if (held->first && deadline > held->deadline)
        held->deadline = deadline;
    if (held->first && ++held->pushes == TARRY__MAX_GROUP)
        tarry__holdback_end_locked(engine, false);
    tarry__scheduler_unlock(engine);
}
