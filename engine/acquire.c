/* Queues a hold, waits for its grant, and starts over if it is revoked meanwhile. */
#include "engine/acquire.h"

#include "engine/barrier.h"
#include "engine/brief.h"
#include "engine/enqueue.h"
#include "engine/room.h"

/* After a failure or a revocation the hold is gone. */
static tarry_error *await_grant(tarry__wait *wait, tarry_task *hold, tarry__flag *flag) {
    wait->place.hold = hold;
    bool granted = tarry__wait_for_flag(wait, flag);
    wait->place.hold = NULL;
    if (granted || wait->place.is_revoked)
        return wait->stop;
    tarry__variable *variable = tarry__hold_claim(hold)->variable;
    tarry__wakeups wakeups = {0};
    tarry__mutex_lock(&wait->engine->inspection);
    bool gave_up = tarry__hold_withdraw(hold, &wakeups);
    tarry__mutex_unlock(&wait->engine->inspection);
    if (gave_up) {
        tarry__engine_wake(wait->engine, &wakeups);
        tarry__hold_release(hold);
        return tarry__wait_failure(wait, variable);
    }
    tarry_error *error = tarry__wait_overtaken(wait, flag);
    if (error)
        tarry__hold_release_unused(hold);
    return error;
}

static tarry_error *prepare(void *hold) {
    return tarry__claim_prepare(tarry__hold_claim(hold));
}

/* Gives a hold that is granted, but neither prepared nor checked for a mark. */
static tarry_error *await_turn(tarry__wait *wait, tarry__dep dep, const char *name,
                               tarry_task **out) {
    tarry_error *error = NULL;
    do {
        tarry__flag flag = {0};
        tarry__task_spec spec = tarry__hold_spec(name, &flag);
        tarry__enqueued hold;
        wait->place.is_revoked = false;
        error = tarry__enqueue(wait->engine, &spec, &dep, 1, NULL, &hold);
        *out = hold.task;
        if (!error && !hold.is_granted) {
            tarry__flush_to_wait(wait, &dep);
            error = await_grant(wait, *out, &flag);
        }
    } while (!error && wait->place.is_revoked);
    tarry__wait_end(wait);
    if (!error)
        tarry__task_set_state(*out, TARRY__TASK_RUNNING);
    return error;
}

static tarry_error *try_to_acquire(tarry__wait *wait, tarry__dep dep, const char *name,
                                   tarry_task **out) {
    tarry__variable *variable = dep.variable;
    tarry_task *hold = NULL;
    tarry_error *error = tarry__room_await_memory(wait, dep);
    if (error || (error = await_turn(wait, dep, name, &hold)))
        return error;
    error = tarry_error_retain(tarry__task_find_mark(hold));
    if (error) {
        tarry__failures_forget(&wait->engine->failures, error);
    } else {
        wait->place.hold = hold;
        error = tarry__room_retry(wait, variable->bytes, prepare, hold);
        wait->place.hold = NULL;
    }
    if (!error)
        *out = hold;
    else if (!wait->place.is_revoked)
        tarry__hold_release_unused(hold);
    return error;
}

tarry_error *tarry__hold_acquire(tarry__wait *wait, tarry__dep dep, const char *name,
                                 tarry_task **out) {
    tarry_error *error = try_to_acquire(wait, dep, name, out);
    while (wait->place.is_revoked && !wait->stop) {
        tarry_error_release(error);
        wait->place.is_revoked = false;
        error = try_to_acquire(wait, dep, name, out);
    }
    return error;
}

/* The hold is an overwrite that leaves the bytes as they are. It counts as a write, which a
 * variable with no mark is spared. */
tarry_error *tarry__hold_recover(tarry__wait *wait, tarry__variable *variable) {
    bool is_marked = false;
    tarry_error *error = tarry__variable_await_outcome(wait, variable, &is_marked);
    if (error || !is_marked)
        return error;
    tarry_task *hold = NULL;
    tarry__dep dep = {variable, TARRY_OVERWRITE, .unprepared = true};
    if ((error = await_turn(wait, dep, "a recovery", &hold)))
        return error;
    /* The overwrite of a tile meets only a mark from outside its partition. */
    tarry_error *outer = tarry__task_find_mark(hold), *mark = outer ? outer : variable->mark;
    if (mark)
        tarry__failures_forget(&wait->engine->failures, mark);
    if (!mark || (!outer && !variable->is_spoilt)) {
        tarry__hold_release(hold);
        return NULL;
    }
    error = tarry__error_wrap(
        tarry_error_retain(tarry__error_unadvised(mark)), "%s: %s", wait->function,
        outer ? "the failure is not this tile's alone; recover the whole array"
              : "the array has no good value to give back");
    tarry__hold_release_unused(hold);
    return error;
}
