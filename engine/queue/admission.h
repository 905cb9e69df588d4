/* Admission: what every push does under one short lock. It takes a task record, the next number of
 * the total order and a place in an epoch.
 *
 * The admission lock is taken last, after any variable's. Ending a task normally does without it.
 *
 * Records live in a ring of slabs. A push takes the next free one, and the end of a task frees it
 * with one store, so pushers and workers share no free list. The ring is also the list of pending
 * tasks: under the lock, a record that is not free is whole and stays the same task. */
#ifndef TARRY_ENGINE_QUEUE_ADMISSION_H
#define TARRY_ENGINE_QUEUE_ADMISSION_H

#include "engine/queue/epoch.h"
#include "engine/queue/task.h"

typedef struct {
    alignas(TARRY__CACHE_LINE) tarry__lock lock;
    uint32_t closers; /* threads that are closing the engine; only tasks may push meanwhile */
    uint32_t cursor;  /* the next record to try in `slab` */
    struct tarry__slab *slab;
    uint64_t sequence;
    atomic_uint_fast64_t pushed;     /* tasks, not holds; written under the lock */
    atomic_uint_fast64_t ended_seen; /* an old value of `ended`, which is dear to read */
    tarry__epochs epochs;
    tarry__list slabs;
    size_t capacity;
    size_t peak;         /* of the records in use; it fades with each slab that is passed */
    uint64_t last_child; /* the sequence of the last task that a task has pushed */

    alignas(TARRY__CACHE_LINE) atomic_uint_fast64_t ended;
    atomic_size_t holds;
} tarry__admission;

tarry_error *tarry__admission_init(tarry__admission *admission);
void tarry__admission_destroy(tarry__admission *admission);

/* Under the lock: gives a queued record with its sequence and epoch. `parent` is the task that is
 * pushing it, or NULL. */
tarry_error *tarry__admit(tarry__admission *admission, const tarry_task *parent, bool hold,
                          tarry_task **out);

static inline void tarry__admission_count_end(tarry__admission *admission, const tarry_task *task) {
    if (task->flags & TARRY__TASK_HOLD)
        atomic_fetch_sub_explicit(&admission->holds, 1, memory_order_relaxed);
    else
        atomic_fetch_add(&admission->ended, 1);
}

void tarry__admission_free(tarry__admission *admission, tarry_task *task);

static inline uint64_t tarry__admission_last_sequence(tarry__admission *admission) {
    tarry__lock_acquire(&admission->lock);
    uint64_t last = admission->sequence;
    tarry__lock_release(&admission->lock);
    return last;
}

static inline void tarry__admission_count_closer(tarry__admission *admission, int change) {
    tarry__lock_acquire(&admission->lock);
    admission->closers += (uint32_t)change;
    tarry__lock_release(&admission->lock);
}

/* Tasks pushed and not yet ended. */
uint64_t tarry__admission_pending(tarry__admission *admission);

/* Under the lock: calls `visit` for each task and hold that has not ended, in no order. */
void tarry__admission_visit(tarry__admission *admission,
                            void (*visit)(tarry_task *task, void *data), void *data);

#endif
