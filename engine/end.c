/* Giving up the claims and the record of a task that is over. */
#include "engine/end.h"

#include "engine/queue/tiles.h"
#include "engine/var.h"

/* Ends the claims that write or the others, and of those the intents or the others. Tells whether
 * it has passed over an intent. */
static inline bool end_some(tarry_task *task, bool writes, bool intents, tarry_error *failure,
                            tarry__wakeups *wakeups) {
    bool has_intents = false;
    for (uint32_t i = 0; i < task->claim_count; i++) {
        tarry__claim *claim = &task->claims[i];
        if ((claim->access != TARRY_READ) != writes || tarry__claim_is_gone(claim))
            continue;
        if (!intents && claim->kind == TARRY__INTENT) {
            has_intents = true;
            continue;
        }
        if (writes && (claim->kind != TARRY__ORDINARY || claim->variable->mark))
            tarry__tiles_update_marks(claim, failure);
        if (tarry__claim_end(claim, failure, wakeups))
            tarry__variable_destroy(claim->variable);
    }
    return has_intents;
}

tarry__list tarry__task_retire(tarry_task *task, tarry_error *failure) {
    tarry_engine *engine = task->engine;
    tarry__epoch *epoch = task->epoch;
    tarry__wakeups wakeups = {0};

    /* Counts first and writes last: whoever sees the result also sees its inputs freed. */
    tarry__admission_count_end(&engine->admission, task);
    if (tarry__task_scratch_bytes(task))
        atomic_fetch_sub(&engine->pressure.foreseen_bytes, task->scratch_bytes);
    for (int writes = 0; writes <= 1; writes++) {
        if (end_some(task, writes, false, failure, &wakeups))
            end_some(task, writes, true, failure, &wakeups);
    }
    /* A payload's destructor may push, as a child of this task, so the record must still be here.
     */
    if (failure)
        tarry_error_release(failure);
    if (wakeups.ended.first)
        tarry__partitions_free(&wakeups.ended);
    tarry__admission_free(&engine->admission, task);

    tarry__list ready = tarry__wakeups_deliver(&wakeups);
    tarry__worker *worker = tarry__current_worker;
    if (epoch && worker && worker->epoch == epoch)
        worker->ended_in_epoch++;
    else if (epoch)
        tarry__epoch_leave(&engine->admission.epochs, epoch, 1);
    tarry__pressure_ease(&engine->pressure, &engine->admission);
    return ready;
}

static bool leaves_a_good_value(const tarry_task *task) {
    for (uint32_t i = 0; i < task->claim_count; i++) {
        const tarry__claim *claim = &task->claims[i];
        if (claim->access != TARRY_READ && claim->kind != TARRY__INTENT && claim->variable->hooks &&
            !claim->spoils && !claim->variable->is_spoilt)
            return true;
    }
    return false;
}

tarry__list tarry__task_end(tarry_task *task, tarry_error *failure) {
    if (failure && leaves_a_good_value(task))
        failure = tarry__error_advise(failure);
    if (task->destroy)
        task->destroy(task->data);
    return tarry__task_retire(task, failure);
}

tarry_error *tarry__task_fail(tarry_task *task, tarry_error *cause, const char *verb) {
    const char *origin = tarry__task_origin(task);
    tarry_error *failure = tarry__error_wrap(cause, "%s%stask '%s' %s", origin ? origin : "",
                                             origin ? ": " : "", tarry__task_name(task), verb);
    if (failure != cause)
        failure->sequence = task->sequence;
    tarry__failures_add(&task->engine->failures, failure, task->sequence);
    return failure;
}

tarry_error *tarry__task_why_stopped(const tarry_task *task) {
    if (atomic_load_explicit(&task->cancelled, memory_order_acquire))
        return tarry_error_retain(task->cancellation);
    return tarry__errorf(TARRY_ERR_CANCELLED, "it was cancelled by the exit");
}
