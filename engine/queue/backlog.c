/* Adding tasks to the backlog, and moving them on to their queues. */
#include "engine/queue/backlog.h"

#include "engine/queue/variable.h"

tarry_task *tarry__backlog_add(tarry__backlog *backlog, tarry_task *task) {
    tarry__list_append(&backlog->added, &task->link);
    atomic_store_explicit(&backlog->newest, task->sequence, memory_order_relaxed);
    if (backlog->is_scheduled)
        return NULL;
    backlog->is_scheduled = true;
    backlog->stand_in.sequence = task->sequence;
    return &backlog->stand_in;
}

/* The variables that a batch has locked. They stay so until its end, which saves most of the
 * locking and keeps their lines in one cache. Their order does not matter: anybody else who locks
 * several plain variables has emptied the backlog and barred it. */
typedef struct {
    tarry__variable *variables[TARRY__BATCH * TARRY__INLINE_CLAIMS];
    size_t count;
} locked_set;

static void lock_for(locked_set *set, const tarry_task *task) {
    for (uint32_t i = 0; i < task->claim_count; i++) {
        tarry__variable *variable = task->claims[i].variable;
        if (!variable->is_in_batch) {
            tarry__lock_acquire(&variable->lock);
            variable->is_in_batch = true;
            set->variables[set->count++] = variable;
        }
    }
}

static void unlock_all(const locked_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        set->variables[i]->is_in_batch = false;
        tarry__lock_release(&set->variables[i]->lock);
    }
}

/* Under the backlog's lock: adds the batch's ready tasks to `ready`, and gives the sequence of the
 * last task that is now queued. */
static uint64_t queue_batch(tarry__backlog *backlog, tarry__admission *admission,
                            tarry__list *ready) {
    if (tarry__list_is_empty(&backlog->taken)) {
        tarry__lock_acquire(&admission->lock);
        backlog->taken = tarry__list_take_all(&backlog->added);
        tarry__lock_release(&admission->lock);
    }
    uint64_t last = atomic_load_explicit(&backlog->queued, memory_order_relaxed);
    locked_set locked;
    locked.count = 0;
    for (size_t count = 0; count < TARRY__BATCH && backlog->taken.first; count++) {
        tarry_task *task = tarry__task_at(tarry__list_take(&backlog->taken));
        tarry__task_prefetch_later(task, task->claim_count);
        last = task->sequence;
        lock_for(&locked, task);
        if (tarry__task_join_queues(task))
            tarry__list_append(ready, &task->link);
        else if (task->claim_count > 1 && ready->first != ready->last)
            break; /* later, those that follow will mostly find their variables free */
    }
    unlock_all(&locked);
    return last;
}

tarry__list tarry__backlog_run(tarry__backlog *backlog, tarry__admission *admission) {
    tarry__list ready = {0};
    tarry__lock_acquire(&backlog->lock);
    atomic_store_explicit(&backlog->queued, queue_batch(backlog, admission, &ready),
                          memory_order_release);
    if (tarry__list_is_empty(&backlog->taken)) {
        tarry__lock_acquire(&admission->lock);
        backlog->taken = tarry__list_take_all(&backlog->added);
        backlog->is_scheduled = !tarry__list_is_empty(&backlog->taken);
        tarry__lock_release(&admission->lock);
    }
    if (backlog->taken.first) {
        backlog->stand_in.sequence = tarry__task_at(backlog->taken.first)->sequence;
        tarry__list_append(&ready, &backlog->stand_in.link);
    }
    tarry__lock_release(&backlog->lock);
    return ready;
}

/* The caller may be no busy worker, so the ready tasks are scheduled before the stand-in can find
 * the backlog empty. The engine would otherwise look idle in between. */
void tarry__backlog_flush(tarry__backlog *backlog, tarry__admission *admission,
                          void (*schedule)(void *data, tarry__list ready), void *data) {
    const uint64_t newest = atomic_load_explicit(&backlog->newest, memory_order_relaxed);
    while (atomic_load_explicit(&backlog->queued, memory_order_acquire) < newest) {
        tarry__list ready = {0};
        tarry__lock_acquire(&backlog->lock);
        uint64_t last = queue_batch(backlog, admission, &ready);
        schedule(data, ready);
        atomic_store_explicit(&backlog->queued, last, memory_order_release);
        tarry__lock_release(&backlog->lock);
    }
}

void tarry__backlog_bar(tarry__backlog *backlog, tarry__admission *admission, int change) {
    tarry__lock_acquire(&admission->lock);
    backlog->barred += (uint32_t)change;
    tarry__lock_release(&admission->lock);
}
