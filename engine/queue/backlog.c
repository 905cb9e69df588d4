#include "engine/queue/backlog.h"

#include "engine/engine.h"

enum {
    PREFETCH_DISTANCE = 16
};

bool tarry__backlog_add(tarry_engine *engine, tarry_task *task) {
    tarry__intake *intake = &engine->admission.intake;
    task->next = NULL;
    *(intake->first ? &intake->last->next : &intake->first) = task;
    intake->last = task;
    if (intake->announced)
        return false;
    intake->announced = true;
    atomic_store_explicit(&engine->backlog.since, task->sequence, memory_order_release);
    return true;
}

/* Under the flush lock, with all that was taken queued: takes what has come since, or declares the
 * end. */
static void refill(tarry_engine *engine) {
    tarry__intake *intake = &engine->admission.intake;
    tarry__lock_acquire(&engine->admission.lock);
    engine->backlog.taken = intake->first;
    intake->announced = intake->first;
    intake->first = NULL;
    if (!intake->announced)
        atomic_store_explicit(&engine->backlog.since, 0, memory_order_release);
    tarry__lock_release(&engine->admission.lock);
}

/* Tells whether the task holds all its claims. If not, it is somebody else's as soon as it is
 * unlocked, but cannot end before its last variable is. */
static bool queue(tarry_task *task) {
    tarry__variable *variables[TARRY__INLINE_CLAIMS];
    size_t count = task->claim_count;
    for (size_t i = 0; i < count; i++) {
        variables[i] = task->claims[i].variable;
        tarry__lock_acquire(&variables[i]->lock);
    }
    bool granted = tarry__task_join_queues(task);
    for (size_t i = 0; i < count; i++)
        tarry__lock_release(&variables[i]->lock);
    return granted;
}

/* Under the flush lock: gives the list of the batch's tasks that are ready. */
static tarry_task *queue_batch(tarry_engine *engine, size_t *size) {
    tarry__backlog *backlog = &engine->backlog;
    tarry_task *ready = NULL;
    tarry_task **end = &ready;
    size_t count = 0;
    if (!backlog->taken)
        refill(engine);
    for (tarry_task *task; count < TARRY__BATCH && (task = backlog->taken); count++) {
        tarry__task_prefetch(task, PREFETCH_DISTANCE, task->claim_count);
        backlog->taken = task->next;
        if (queue(task)) {
            *end = task;
            end = &task->next;
        }
    }
    *end = NULL;
    *size = count;
    return ready;
}

/* Under the flush lock: lets others know that `count` more tasks are queued. */
static void advance(tarry_engine *engine, size_t count) {
    tarry__backlog *backlog = &engine->backlog;
    if (count > 0 && !backlog->taken)
        refill(engine);
    if (backlog->taken)
        atomic_store_explicit(&backlog->since, backlog->taken->sequence, memory_order_release);
}

tarry_task *tarry__backlog_queue_batch(tarry_engine *engine, size_t *size) {
    tarry__lock_acquire(&engine->backlog.flush_lock);
    tarry_task *ready = queue_batch(engine, size);
    advance(engine, *size);
    tarry__lock_release(&engine->backlog.flush_lock);
    return ready;
}

/* The caller may be no busy worker, so the scheduler gets the ready tasks before the backlog lets
 * go of them. The engine would otherwise look idle in between. */
static void flush_batch(tarry_engine *engine) {
    size_t count = 0;
    tarry__lock_acquire(&engine->backlog.flush_lock);
    tarry__schedule_quietly(engine, queue_batch(engine, &count));
    advance(engine, count);
    tarry__lock_release(&engine->backlog.flush_lock);
    tarry__scheduler_recruit(engine);
}

void tarry__backlog_flush(tarry_engine *engine) {
    if (!tarry__backlog_since(&engine->backlog))
        return;
    uint64_t last = tarry__admission_last_sequence(&engine->admission);
    for (uint64_t since; (since = tarry__backlog_since(&engine->backlog)) && since <= last;)
        flush_batch(engine);
    /* A worker that fell idle with a backlog in sight has left this to whoever queues it. */
    tarry__pressure_lift(engine);
}

static void count_bar(tarry_engine *engine, int change) {
    tarry__lock_acquire(&engine->admission.lock);
    engine->admission.intake.barred += (uint32_t)change;
    tarry__lock_release(&engine->admission.lock);
}

void tarry__backlog_bar(tarry_engine *engine) {
    count_bar(engine, 1);
    tarry__backlog_flush(engine);
}

void tarry__backlog_unbar(tarry_engine *engine) {
    count_bar(engine, -1);
}
