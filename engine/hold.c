#include "engine/hold.h"

void tarry__hold_release(tarry_task *hold) {
    tarry_engine *engine = hold->engine;
    if (tarry__engine_is_forked(engine))
        return;
    /* The mark that an overwrite clears may have a payload, whose destructor may wait. So it has to
     * outlast the hand-over to the tasks behind the hold. */
    const tarry__claim *claim = hold->claims;
    bool clears = claim->access == TARRY_OVERWRITE && claim->state == TARRY__CLAIM_GRANTED;
    tarry_error *mark = clears ? tarry_error_retain(claim->variable->mark) : NULL;
    tarry_engine_retain(engine);
    tarry__schedule(engine, tarry__task_retire(hold, NULL));
    tarry_error_release(mark);
    tarry_engine_release(engine);
}

void tarry__hold_release_unused(tarry_task *hold) {
    hold->claims->keeps_mark = true;
    tarry__hold_release(hold);
}

/* A hold joins its queue at once, so like a direct push it has to bar the backlog. */
static void lock_queue(tarry__variable *variable) {
    if (!variable->hooks)
        tarry__backlog_bar(variable->engine);
    tarry__lock_acquire(&variable->lock);
}

static void unlock_queue(tarry__variable *variable) {
    tarry__lock_release(&variable->lock);
    if (!variable->hooks)
        tarry__backlog_unbar(variable->engine);
}

static tarry_error *enqueue(tarry__dep dep, const char *name, tarry__flag *flag, tarry_task **out,
                            bool *granted) {
    tarry__task_spec spec = {
        .data = flag, .name = name, .flags = TARRY__TASK_HOLD | TARRY__TASK_STATIC_NAME};
    return tarry__task_enqueue(dep.variable->engine, &spec, &dep, 1, out, granted);
}

/* Whoever has pinned the hold has the inspection mutex, so under it nobody has. */
bool tarry__hold_withdraw(tarry_task *hold, tarry__wakeups *wakeups) {
    bool withdrawn = tarry__claim_withdraw(hold->claims, wakeups);
    if (withdrawn)
        atomic_store_explicit(&hold->waiting, 0, memory_order_relaxed);
    return withdrawn;
}

/* After a failure or a revocation the hold is gone. */
static tarry_error *await_grant(tarry__wait *wait, tarry_task *hold, tarry__flag *flag) {
    wait->hold = hold;
    bool granted = tarry__wait_for_flag(wait, flag);
    wait->hold = NULL;
    if (granted || wait->is_revoked)
        return wait->stop;
    tarry__variable *variable = hold->claims->variable;
    tarry__wakeups wakeups = {0};
    uv_mutex_lock(&wait->engine->inspection);
    bool gave_up = tarry__hold_withdraw(hold, &wakeups);
    uv_mutex_unlock(&wait->engine->inspection);
    if (gave_up) {
        tarry__schedule(wait->engine, tarry__wakeups_deliver(&wakeups));
        tarry__hold_release(hold);
        return tarry__wait_failure(wait, variable);
    }
    tarry_error *error = tarry__wait_overtaken(wait, flag);
    if (error)
        tarry__hold_release_unused(hold);
    return error;
}

static tarry_error *prepare(void *hold) {
    return tarry__claim_prepare(((tarry_task *)hold)->claims);
}

/* Gives a hold that is granted, but neither prepared nor checked for a mark. */
static tarry_error *take_turn(tarry__wait *wait, tarry__dep dep, const char *name,
                              tarry_task **out) {
    tarry_error *error = NULL;
    do {
        tarry__flag flag = {0};
        bool granted = false;
        wait->is_revoked = false;
        lock_queue(dep.variable);
        error = enqueue(dep, name, &flag, out, &granted);
        unlock_queue(dep.variable);
        if (!error && !granted)
            error = await_grant(wait, *out, &flag);
    } while (!error && wait->is_revoked);
    tarry__wait_end(wait);
    if (!error)
        tarry__task_set_state(*out, TARRY__TASK_RUNNING);
    return error;
}

static tarry_error *try_to_acquire(tarry__wait *wait, tarry__dep dep, const char *name,
                                   tarry_task **out) {
    tarry__variable *variable = dep.variable;
    tarry_task *hold = NULL;
    tarry_error *error = tarry__pressure_await_memory(wait, dep);
    if (error || (error = take_turn(wait, dep, name, &hold)))
        return error;
    if (variable->mark && dep.access != TARRY_OVERWRITE) {
        error = tarry_error_retain(variable->mark);
        tarry__failures_forget(&wait->engine->failures, error);
    } else {
        wait->hold = hold;
        error = tarry__pressure_retry(wait, variable->bytes, prepare, hold);
        wait->hold = NULL;
    }
    if (!error)
        *out = hold;
    else if (!wait->is_revoked)
        tarry__hold_release_unused(hold);
    return error;
}

tarry_error *tarry__hold_acquire(tarry__wait *wait, tarry__dep dep, const char *name,
                                 tarry_task **out) {
    tarry_error *error = try_to_acquire(wait, dep, name, out);
    while (wait->is_revoked && !wait->stop) {
        tarry_error_release(error);
        wait->is_revoked = false;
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
    if ((error = take_turn(wait, dep, "a recovery", &hold)))
        return error;
    if (variable->mark)
        tarry__failures_forget(&wait->engine->failures, variable->mark);
    if (variable->mark && variable->is_spoilt)
        error = tarry__error_wrap(tarry_error_retain(tarry__error_unadvised(variable->mark)),
                                  "%s: the array has no good value to give back", wait->function);
    hold->claims->keeps_mark = variable->is_spoilt;
    tarry__hold_release(hold);
    return error;
}

tarry_task *tarry__hold_try(tarry__dep dep, const char *name) {
    tarry__variable *variable = dep.variable;
    tarry_task *hold = NULL;
    tarry_error *error = NULL;
    bool granted = false;
    lock_queue(variable);
    if (tarry__variable_admits(variable, dep.access) &&
        (!variable->mark || dep.access == TARRY_OVERWRITE))
        error = enqueue(dep, name, NULL, &hold, &granted);
    unlock_queue(variable);
    if (hold) {
        tarry__task_set_state(hold, TARRY__TASK_RUNNING);
        error = prepare(hold);
        if (!error)
            return hold;
        tarry__hold_release_unused(hold);
    }
    tarry_error_release(error);
    return NULL;
}

bool tarry__run_inline(const tarry__dep *deps, size_t count, bool (*fn)(void *data), void *data) {
    tarry__deps_lock(deps, count);
    bool clear = true;
    for (size_t i = 0; i < count; i++)
        clear = clear && tarry__variable_admits(deps[i].variable, deps[i].access) &&
                !deps[i].variable->mark;
    bool done = clear && fn(data);
    for (size_t i = 0; done && i < count; i++)
        tarry__variable_count_use(deps[i].variable, deps[i].access);
    tarry__deps_unlock(deps, count);
    return done;
}
