#include "engine/queue/variable.h"

#include <stdlib.h>

#include "engine/engine.h"

void tarry__variable_init(tarry__variable *variable, tarry_engine *engine,
                          const tarry__variable_hooks *hooks, size_t bytes) {
    *variable = (tarry__variable){
        .handles = {{TARRY__WRITES_WHOLE}, {TARRY__WRITES_PART}, {TARRY__WRITES_NOTHING}},
        .hooks = hooks,
        .engine = tarry_engine_retain(engine),
        .references = 1,
        .bytes = bytes,
    };
}

static void destroy(tarry__variable *variable) {
    tarry_engine *engine = variable->engine;
    if (variable->mark)
        tarry_error_release(variable->mark);
    if (variable->hooks)
        variable->hooks->destroy(variable);
    else
        free(variable);
    tarry_engine_release(engine);
}

static void set_counted(bool *is_counted, bool counted, atomic_uint_fast64_t *total, size_t bytes) {
    if (*is_counted != counted)
        atomic_fetch_add(total, counted ? bytes : 0 - (uint_fast64_t)bytes);
    *is_counted = counted;
}

/* Under the lock. Pending bytes are those that running ahead is to blame for: memory that queued
 * writes will take, and memory that only queued tasks keep alive. */
static void recount(tarry__variable *variable) {
    if (variable->bytes == 0)
        return;
    tarry__pressure *pressure = &variable->engine->pressure;
    bool promised = variable->writes > 0 && variable->hooks->lacks_memory(variable);
    bool pending = promised || (variable->abandoned && variable->head);
    set_counted(&variable->is_promised, promised, &pressure->promised_bytes, variable->bytes);
    set_counted(&variable->is_pending, pending, &pressure->pending_bytes, variable->bytes);
}

void tarry__variable_release(tarry__variable *variable) {
    if (tarry__engine_is_forked(variable->engine) || !tarry__drop_reference(&variable->references))
        return;
    tarry__variable_catch_up(variable);
    if (!atomic_load_explicit(&variable->was_claimed, memory_order_relaxed)) {
        destroy(variable);
        return;
    }
    tarry__lock_acquire(&variable->lock);
    variable->abandoned = true;
    bool unused = !variable->head;
    if (!unused)
        recount(variable);
    tarry__lock_release(&variable->lock);
    if (unused)
        destroy(variable);
}

static int compare_deps(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const tarry__dep *)a)->variable;
    uintptr_t right = (uintptr_t)((const tarry__dep *)b)->variable;
    return (left > right) - (left < right);
}

static void sort_deps(tarry__dep *deps, size_t count) {
    enum {
        FEW = 8
    };
    if (count > FEW) {
        qsort(deps, count, sizeof *deps, compare_deps);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        tarry__dep dep = deps[i];
        size_t place = i;
        for (; place > 0 && compare_deps(&dep, &deps[place - 1]) < 0; place--)
            deps[place] = deps[place - 1];
        deps[place] = dep;
    }
}

size_t tarry__deps_merge(tarry__dep *deps, size_t count) {
    if (count < 2)
        return count;
    sort_deps(deps, count);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (deps[i].variable != deps[last].variable) {
            deps[++last] = deps[i];
            continue;
        }
        if (deps[i].access != deps[last].access)
            deps[last].access = TARRY_WRITE;
        deps[last].unprepared &= deps[i].unprepared;
        deps[last].is_first |= deps[i].is_first;
    }
    return last + 1;
}

static tarry__claim_state state_of(const tarry__claim *claim) {
    return atomic_load_explicit(&claim->state, memory_order_relaxed);
}

static void set_state(tarry__claim *claim, tarry__claim_state state) {
    atomic_store_explicit(&claim->state, state, memory_order_relaxed);
}

bool tarry__claim_enqueue(tarry__claim *claim) {
    tarry__variable *variable = claim->variable;
    bool granted = tarry__variable_admits(variable, claim->access);
    atomic_store_explicit(&variable->was_claimed, true, memory_order_relaxed);
    tarry__variable_count_use(variable, claim->access);
    claim->previous = variable->tail;
    claim->next = NULL;
    *(variable->tail ? &variable->tail->next : &variable->head) = claim;
    variable->tail = claim;
    if (granted)
        set_state(claim, TARRY__CLAIM_GRANTED);
    else if (!variable->first_waiting)
        variable->first_waiting = claim;
    if (claim->access != TARRY_READ &&
        (variable->writes++ == 0 || variable->engine->pressure.memory_limit))
        recount(variable);
    return granted;
}

static void grant_waiting(tarry__variable *variable, tarry__wakeups *wakeups) {
    for (tarry__claim *claim; (claim = variable->first_waiting);) {
        const tarry__claim *granted = claim->previous;
        if (granted && (granted->access != TARRY_READ || claim->access != TARRY_READ))
            return;
        variable->first_waiting = claim->next;
        /* In a deep queue the next record has long left the cache. Its head lies just before its
         * first claim. */
        if (claim->next) {
            tarry__prefetch_to_write(claim->next);
            tarry__prefetch_to_write(
                (const void *)((uintptr_t)claim->next - offsetof(tarry_task, inline_claims)));
        }
        set_state(claim, TARRY__CLAIM_GRANTED);
        tarry__task_unblock(claim->task, 1, wakeups);
    }
}

static void update_watchers(tarry__variable *variable, const tarry__claim *gone,
                            tarry__wakeups *wakeups) {
    for (tarry__watcher **link = &variable->watchers, *watcher; (watcher = *link);) {
        if (gone->access != TARRY_READ && gone->task->sequence <= watcher->horizon)
            watcher->writes--;
        bool older_left = variable->head && variable->head->task->sequence <= watcher->horizon;
        if (watcher->reads_too ? older_left : watcher->writes > 0) {
            link = &watcher->next;
            continue;
        }
        *link = watcher->next;
        watcher->mark = tarry_error_retain(variable->mark);
        watcher->next = wakeups->done;
        wakeups->done = watcher;
    }
}

/* Takes a claim out, lets the queue move on, and drops the lock. */
static inline __attribute__((always_inline)) void leave_and_unlock(tarry__claim *claim,
                                                                   tarry__wakeups *wakeups) {
    tarry__variable *variable = claim->variable;
    *(claim->previous ? &claim->previous->next : &variable->head) = claim->next;
    *(claim->next ? &claim->next->previous : &variable->tail) = claim->previous;
    if (variable->first_waiting == claim)
        variable->first_waiting = claim->next;
    if (claim->access != TARRY_READ)
        variable->writes--;
    set_state(claim, TARRY__CLAIM_GONE);

    grant_waiting(variable, wakeups);
    update_watchers(variable, claim, wakeups);
    if (variable->is_pending)
        recount(variable);
    bool unused = variable->abandoned && !variable->head;
    tarry__lock_release(&variable->lock);
    if (unused)
        destroy(variable);
}

void tarry__claim_end(tarry__claim *claim, tarry_error *failure, tarry__wakeups *wakeups) {
    tarry__variable *variable = claim->variable;
    tarry_error *former_mark = NULL;
    tarry__lock_acquire(&variable->lock);
    if (failure ? claim->access != TARRY_READ
                : claim->access == TARRY_OVERWRITE && !claim->keeps_mark) {
        former_mark = variable->mark;
        variable->mark = tarry_error_retain(failure);
    }
    if (claim->access != TARRY_READ && (former_mark || variable->mark))
        variable->is_spoilt = variable->mark && (variable->is_spoilt || claim->spoils);
    leave_and_unlock(claim, wakeups);
    if (former_mark)
        tarry_error_release(former_mark);
}

bool tarry__claim_withdraw(tarry__claim *claim, tarry__wakeups *wakeups) {
    tarry__lock_acquire(&claim->variable->lock);
    if (state_of(claim) != TARRY__CLAIM_WAITING) {
        tarry__lock_release(&claim->variable->lock);
        return false;
    }
    leave_and_unlock(claim, wakeups);
    return true;
}

tarry_error *tarry__claim_prepare(const tarry__claim *claim) {
    tarry__variable *variable = claim->variable;
    if (!variable->hooks || claim->unprepared)
        return NULL;
    bool promised = claim->access != TARRY_READ && variable->hooks->lacks_memory(variable);
    tarry_error *error = variable->hooks->prepare(variable, claim->access);
    if (promised) {
        tarry__lock_acquire(&variable->lock);
        recount(variable);
        tarry__lock_release(&variable->lock);
    }
    return error;
}

tarry_error *tarry_var_create(tarry_engine *engine, tarry_var **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    tarry__variable *variable =
        tarry__malloc_aligned(TARRY__CACHE_LINE, TARRY__WHOLE_LINES(sizeof *variable));
    if (!variable)
        return tarry__no_memory();
    tarry__variable_init(variable, engine, NULL, 0);
    *out = &variable->handles[TARRY__WRITES_WHOLE];
    return NULL;
}

tarry_var *tarry_var_retain(tarry_var *var) {
    if (var)
        tarry__variable_retain(tarry__variable_of(var));
    return var;
}

void tarry_var_release(tarry_var *var) {
    if (var)
        tarry__variable_release(tarry__variable_of(var));
}
