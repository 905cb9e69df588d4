/* Cancellation. A cancelled task keeps its write claims, so that its mark lands in the right order,
 * and is skipped when it has them all. It gives up the reads that it still waits for. */
#include "engine/assembly.h"
#include "engine/flush.h"
#include "engine/queue/tiles.h"

typedef struct {
    tarry_error *cause;
    uint64_t
        horizon; /* a later task may not be in its queues, and so could not give up its reads */
    tarry__list pinned; /* the cancelled tasks that are still waiting */
    tarry__pipeline *pipelines;
} cancellation;

/* Under the inspection mutex, and a lock that keeps the record from being reused. */
static void cancel(tarry_task *task, void *data) {
    cancellation *call = data;
    if ((task->flags & TARRY__TASK_HOLD) || task->sequence > call->horizon ||
        atomic_load_explicit(&task->cancelled, memory_order_relaxed))
        return;
    task->cancellation = tarry_error_retain(call->cause);
    atomic_store_explicit(&task->cancelled, true, memory_order_release);
    tarry__assembly_note_cancelled(task, &call->pipelines);
    if (!(task->flags & TARRY_PUSH_ALWAYS) && tarry__task_pin(task))
        tarry__list_append(&call->pinned, &task->link);
}

/* Those of tiles go first, and even if they are granted, since their intent may be about to. */
static void withdraw_reads(tarry_task *task, tarry__wakeups *wakeups) {
    unsigned withdrawn = 0;
    for (int on_tiles = 1; on_tiles >= 0; on_tiles--) {
        for (tarry__claim *claim = task->claims; claim < task->claims + task->claim_count;
             claim++) {
            if (claim->access == TARRY_READ && (claim->kind == TARRY__ON_TILE) == on_tiles)
                withdrawn += tarry__claim_withdraw(claim, on_tiles, wakeups);
        }
    }
    tarry__task_unblock(task, withdrawn + 1, &wakeups->ready);
}

/* Cancels the tasks of one variable, or with NULL those of the whole engine. */
static tarry_error *cancel_tasks(tarry_engine *engine, tarry__variable *variable,
                                 const char *function) {
    tarry_error *error = tarry__engine_check(engine, function);
    if (error)
        return error;
    cancellation call = {.cause = tarry__cancellation_create()};
    if (!tarry__is_cancellation(call.cause))
        return call.cause;

    call.horizon = tarry__admission_last_sequence(&engine->admission);
    tarry__catch_up(engine, variable);
    tarry__wakeups wakeups = {.ready = tarry__flush(engine, TARRY__FOR_A_CANCELLATION)};
    tarry__mutex_lock(&engine->inspection);
    tarry__lock *lock = variable ? &variable->lock : &engine->admission.lock;
    tarry__lock_acquire(lock);
    if (variable) {
        TARRY__EACH (tarry__claim, claim, &variable->claims, link)
            cancel(claim->task, &call);
    } else {
        tarry__admission_visit(&engine->admission, cancel, &call);
    }
    tarry__lock_release(lock);
    atomic_fetch_add(&engine->cancellations, 1);

    tarry__assembly_part_cancelled(call.pipelines, &wakeups.ready);
    TARRY__EACH (tarry_task, task, &call.pinned, link)
        withdraw_reads(task, &wakeups);
    tarry__mutex_unlock(&engine->inspection);
    tarry__engine_wake(engine, &wakeups);
    tarry__partitions_free(&wakeups.ended);
    tarry_error_release(call.cause);
    return NULL;
}

tarry_error *tarry_var_cancel(tarry_var *var) {
    if (!var)
        return tarry__null_argument("var");
    tarry__variable *variable = tarry__variable_of(var);
    return cancel_tasks(variable->engine, variable, __func__);
}

tarry_error *tarry_engine_cancel(tarry_engine *engine) {
    return cancel_tasks(engine, NULL, __func__);
}
