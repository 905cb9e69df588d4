/* Holds that need no waiting, the end of any hold, and ops that run inside the call. */
#include "engine/hold.h"

#include "engine/end.h"
#include "engine/enqueue.h"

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
    tarry__schedule(&engine->scheduler, tarry__task_retire(hold, NULL));
    tarry_error_release(mark);
    tarry_engine_release(engine);
}

void tarry__hold_release_unused(tarry_task *hold) {
    hold->claims->keeps_mark = true;
    tarry__hold_release(hold);
}

/* Whoever has pinned the hold has the inspection mutex, so under it nobody has. */
bool tarry__hold_withdraw(tarry_task *hold, tarry__wakeups *wakeups) {
    bool withdrawn = tarry__claim_withdraw(hold->claims, wakeups);
    if (withdrawn)
        atomic_store_explicit(&hold->waiting, 0, memory_order_relaxed);
    return withdrawn;
}

static bool is_free(void *data) {
    const tarry__dep *dep = data;
    return tarry__variable_admits(dep->variable, dep->access) &&
           (!dep->variable->mark || dep->access == TARRY_OVERWRITE);
}

/* It is granted at once, so nobody takes its data for a flag. */
tarry_task *tarry__hold_try(tarry__dep dep, const char *name) {
    tarry__enqueued hold;
    tarry__task_spec spec = tarry__hold_spec(name, &dep);
    tarry_error *error = tarry__enqueue(dep.variable->engine, &spec, &dep, 1,
                                        &(tarry__push_condition){.holds = is_free}, &hold);
    if (hold.task) {
        tarry__task_set_state(hold.task, TARRY__TASK_RUNNING);
        error = tarry__claim_prepare(hold.task->claims);
        if (!error)
            return hold.task;
        tarry__hold_release_unused(hold.task);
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
