/* Holds that need no waiting, the end of any hold, and ops that run inside the call. */
#include "engine/hold.h"

#include "engine/end.h"
#include "engine/enqueue.h"
#include "engine/queue/tiles.h"

void tarry__hold_release(tarry_task *hold) {
    tarry_engine *engine = hold->engine;
    if (tarry__engine_is_forked(engine))
        return;
    /* The mark that an overwrite clears may have a payload, whose destructor may wait. So it has to
     * outlast the hand-over to the tasks behind the hold. Further marks, on tiles, go as they do at
     * the end of a task, where a wait is refused. */
    const tarry__claim *claim = tarry__hold_claim(hold);
    bool clears = claim->access == TARRY_OVERWRITE && claim->state == TARRY__CLAIM_GRANTED;
    tarry_error *mark = clears ? tarry_error_retain(claim->variable->mark) : NULL;
    tarry_task *outer = tarry__current_task;
    if (mark || hold->claim_count > 1)
        tarry__current_task = hold;
    tarry_engine_retain(engine);
    tarry__list ready = tarry__task_retire(hold, NULL);
    tarry__current_task = outer;
    tarry__schedule(&engine->scheduler, ready);
    tarry_error_release(mark);
    tarry_engine_release(engine);
}

void tarry__hold_release_unused(tarry_task *hold) {
    for (uint32_t i = 0; i < hold->claim_count; i++)
        hold->claims[i].keeps_mark = true;
    tarry__hold_release(hold);
}

/* Whoever else pins the hold has the inspection mutex, so under it nobody has. */
bool tarry__hold_withdraw(tarry_task *hold, tarry__wakeups *wakeups) {
    if (!tarry__task_pin(hold))
        return false;
    tarry__claim *own = tarry__hold_claim(hold);
    tarry__claim_withdraw(own, true, wakeups);
    if (hold->claim_count > 1)
        tarry__claim_withdraw(hold->claims + (own == hold->claims), true, wakeups);
    atomic_store_explicit(&hold->waiting, 0, memory_order_relaxed);
    return true;
}

static bool is_unmarked(const tarry__dep *dep) {
    return !tarry__variable_mark_for(dep->variable, dep->partition);
}

/* The intent comes first: a tile's mark can be read only while nobody writes the whole. */
static bool is_intent_clear(const tarry__dep *dep) {
    if (!dep->variable->partition)
        return true;
    const tarry__dep intent = tarry__intent_for(dep);
    return tarry__dep_is_free(&intent) && is_unmarked(&intent);
}

static bool is_free(void *data) {
    const tarry__dep *dep = data;
    return is_intent_clear(dep) && tarry__dep_is_free(dep) &&
           (dep->access == TARRY_OVERWRITE || is_unmarked(dep));
}

/* It is granted at once, so nobody takes its data for a flag. */
tarry_task *tarry__hold_try(tarry__dep dep, const char *name) {
    tarry__enqueued hold;
    tarry__task_spec spec = tarry__hold_spec(name, &dep);
    tarry_error *error = tarry__enqueue(dep.variable->engine, &spec, &dep, 1,
                                        &(tarry__push_condition){.holds = is_free}, &hold);
    if (hold.task) {
        tarry__task_set_state(hold.task, TARRY__TASK_RUNNING);
        error = tarry__claim_prepare(tarry__hold_claim(hold.task));
        if (!error)
            return hold.task;
        tarry__hold_release_unused(hold.task);
    }
    tarry_error_release(error);
    return NULL;
}

/* The marks come second: a tile's can be read only while nobody writes the whole. */
static inline bool run_inline(const tarry__dep *deps, size_t count, bool (*fn)(void *data),
                              void *data) {
    tarry__deps_lock(deps, count);
    bool clear = true;
    for (size_t i = 0; clear && i < count; i++)
        clear = tarry__dep_is_free(&deps[i]);
    for (size_t i = 0; clear && i < count; i++)
        clear = is_unmarked(&deps[i]);
    bool done = clear && fn(data);
    for (size_t i = 0; done && i < count; i++)
        tarry__variable_count_use(deps[i].variable, deps[i].access);
    tarry__deps_unlock(deps, count);
    return done;
}

static __attribute__((noinline)) bool run_on_tiles(const tarry__dep *deps, size_t count,
                                                   bool (*fn)(void *data), void *data) {
    tarry__tiled_deps all;
    if (!tarry__tiled_deps_init(&all, deps, count))
        return false;
    bool done = run_inline(all.items, all.count, fn, data);
    tarry__tiled_deps_destroy(&all);
    return done;
}

bool tarry__run_inline(const tarry__dep *deps, size_t count, bool (*fn)(void *data), void *data) {
    return tarry__deps_have_tiles(deps, count) ? run_on_tiles(deps, count, fn, data)
                                               : run_inline(deps, count, fn, data);
}
