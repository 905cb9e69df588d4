/* Joining a queue, granting its claims, and leaving it. */
#include "engine/queue/variable.h"

#include <stdlib.h>

static void set_counted(bool *is_counted, bool counted, atomic_uint_fast64_t *total, size_t bytes) {
    if (*is_counted != counted)
        atomic_fetch_add(total, counted ? bytes : 0 - (uint_fast64_t)bytes);
    *is_counted = counted;
}

/* Under the lock. The write of a tile never takes memory. */
static void recount(tarry__variable *variable) {
    if (variable->bytes == 0)
        return;
    tarry__pressure *pressure = variable->pressure;
    const uint32_t of_tiles = variable->was_partitioned ? variable->intents.writes : 0;
    bool promised = variable->queued.writes > of_tiles && variable->hooks->lacks_memory(variable);
    bool pending = promised || (variable->abandoned && variable->claims.first);
    set_counted(&variable->is_promised, promised, &pressure->promised_bytes, variable->bytes);
    set_counted(&variable->is_pending, pending, &pressure->pending_bytes, variable->bytes);
}

bool tarry__variable_abandon(tarry__variable *variable) {
    if (!atomic_load_explicit(&variable->was_claimed, memory_order_relaxed))
        return true;
    tarry__lock_acquire(&variable->lock);
    variable->abandoned = true;
    bool unused = tarry__list_is_empty(&variable->claims);
    if (!unused)
        recount(variable);
    tarry__lock_release(&variable->lock);
    return unused;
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
        if (deps[i].variable != deps[last].variable)
            deps[++last] = deps[i];
        else
            tarry__dep_absorb(&deps[last], &deps[i]);
    }
    return last + 1;
}

static void set_state(tarry__claim *claim, tarry__claim_state state) {
    atomic_store_explicit(&claim->state, state, memory_order_relaxed);
}

static void count(tarry__tally *tally, const tarry__claim *claim, int change) {
    tally->claims += (uint32_t)change;
    tally->writes += claim->access == TARRY_READ ? 0 : (uint32_t)change;
}

static inline void count_queued(const tarry__claim *claim, int change) {
    count(&claim->variable->queued, claim, change);
    if (claim->kind == TARRY__INTENT) {
        count(&claim->variable->intents, claim, change);
        count(&claim->partition->queued, claim, change);
    }
}

static inline void count_granted(const tarry__claim *claim, int change) {
    count(&claim->variable->granted, claim, change);
    if (claim->kind == TARRY__INTENT)
        count(&claim->partition->granted, claim, change);
}

static inline void grant(tarry__claim *claim) {
    count_granted(claim, 1);
    if (claim->kind == TARRY__INTENT)
        claim->meets_mark = tarry__variable_mark_for(claim->variable, claim->partition);
    set_state(claim, TARRY__CLAIM_GRANTED);
}

/* Puts a waiting claim at the end of its queue, and tells whether it was granted. */
static bool enqueue(tarry__claim *claim) {
    tarry__variable *variable = claim->variable;
    bool granted = tarry__variable_count_conflicts(variable, claim->access,
                                                   tarry__claim_partition(claim)) == 0;
    atomic_store_explicit(&variable->was_claimed, true, memory_order_relaxed);
    if (!claim->keeps_mark)
        tarry__variable_count_use(variable, claim->access);
    tarry__list_append(&variable->claims, &claim->link);
    count_queued(claim, 1);
    if (granted)
        grant(claim);
    else if (!variable->first_waiting)
        variable->first_waiting = claim;
    if (claim->access != TARRY_READ &&
        (variable->queued.writes == 1 || variable->pressure->memory_limit))
        recount(variable);
    return granted;
}

bool tarry__task_join_queues(tarry_task *task) {
    unsigned waiting = (task->flags & TARRY__TASK_PINNED) != 0;
    for (uint32_t i = 0; i < task->claim_count; i++)
        waiting += !enqueue(&task->claims[i]);
    atomic_store_explicit(&task->waiting, waiting, memory_order_release);
    return waiting == 0;
}

/* For the first claim that waits. Granted claims behind it do not conflict with it. */
static bool is_held_up(const tarry__claim *claim) {
    const tarry__partition *partition = tarry__claim_partition(claim);
    return tarry__tally_conflicts(claim->variable->granted, claim->access) >
           (partition ? tarry__tally_conflicts(partition->granted, claim->access) : 0);
}

static void grant_front(tarry__variable *variable, tarry__wakeups *wakeups) {
    for (tarry__claim *claim; (claim = variable->first_waiting);) {
        bool waits = tarry__claim_get_state(claim) == TARRY__CLAIM_WAITING;
        if (waits && is_held_up(claim))
            return;
        const tarry__claim *next = variable->first_waiting = tarry__claim_at(claim->link.next);
        /* In a deep queue the next record has long left the cache. Its head lies just before its
         * first claim. */
        if (next) {
            tarry__prefetch_to_write(next);
            tarry__prefetch_to_write(
                (const void *)((uintptr_t)next - offsetof(tarry_task, inline_claims)));
        }
        if (waits) {
            grant(claim);
            tarry__task_unblock(claim->task, 1, &wakeups->ready);
        }
    }
}

/* One kind of claim can be free behind one that waits: an intent to read, while all writes ahead of
 * it are its own partition's. Only the end of some other write brings that about, so a stretch of
 * the queue is searched once. */
static void grant_tile_reads(tarry__variable *variable, const tarry__claim *gone,
                             tarry__wakeups *wakeups) {
    tarry__claim *claim = variable->first_waiting;
    const tarry__partition *writer = tarry__claim_partition(
        variable->granted.writes > 0 ? tarry__claim_at(variable->claims.first) : claim);
    if (!writer || writer == tarry__claim_partition(gone))
        return;
    for (; claim; claim = tarry__claim_at(claim->link.next)) {
        bool is_own = tarry__claim_partition(claim) == writer;
        if (claim->access != TARRY_READ && !is_own)
            return;
        if (claim->access == TARRY_READ && is_own &&
            tarry__claim_get_state(claim) == TARRY__CLAIM_WAITING) {
            grant(claim);
            tarry__task_unblock(claim->task, 1, &wakeups->ready);
        }
    }
}

static void update_watchers(tarry__variable *variable, const tarry__claim *gone,
                            tarry__wakeups *wakeups) {
    TARRY__EACH (tarry__watcher, watcher, &variable->watchers, link) {
        if (watcher->claim == gone) {
            tarry__list_remove(&variable->watchers, &watcher->link);
            tarry__list_append(&wakeups->ready, &watcher->task->link);
        }
        if (watcher->claim || gone->task->sequence > watcher->horizon ||
            !tarry__claim_conflicts(gone, watcher->access, watcher->partition) ||
            --watcher->left > 0)
            continue;
        if (!watcher->mark && !variable->partition)
            watcher->mark =
                tarry_error_retain(tarry__variable_mark_for(variable, watcher->partition));
        tarry__list_remove(&variable->watchers, &watcher->link);
        tarry__list_append(&wakeups->done, &watcher->link);
    }
}

/* The mark of its tiles, if they have one, is from here on the whole's own. */
void tarry__partition_review(tarry__partition *partition, tarry__list *ended) {
    if (partition->keepers > 0 || partition->queued.claims > 0)
        return;
    if (partition->whole->marked_by == partition)
        partition->whole->marked_by = NULL;
    tarry__list_append(ended, &partition->link);
}

/* Under the lock: takes a claim out, and lets the queue move on. */
static inline __attribute__((always_inline)) void leave(tarry__claim *claim,
                                                        tarry__wakeups *wakeups) {
    tarry__variable *variable = claim->variable;
    if (variable->first_waiting == claim)
        variable->first_waiting = tarry__claim_at(claim->link.next);
    tarry__list_remove(&variable->claims, &claim->link);
    count_queued(claim, -1);
    if (tarry__claim_get_state(claim) == TARRY__CLAIM_GRANTED)
        count_granted(claim, -1);
    set_state(claim, TARRY__CLAIM_GONE);

    grant_front(variable, wakeups);
    if (variable->was_partitioned && variable->first_waiting && claim->access != TARRY_READ)
        grant_tile_reads(variable, claim, wakeups);
    update_watchers(variable, claim, wakeups);
    if (variable->is_pending)
        recount(variable);
    if (claim->kind == TARRY__INTENT)
        tarry__partition_review(claim->partition, &wakeups->ended);
}

tarry_error *tarry__claim_update_mark(const tarry__claim *claim, tarry_error *failure) {
    tarry__variable *variable = claim->variable;
    tarry_error *former = NULL;
    if (failure || (claim->access == TARRY_OVERWRITE && !claim->keeps_mark)) {
        former = variable->mark;
        variable->mark = tarry_error_retain(failure);
    }
    variable->is_spoilt = variable->mark && (variable->is_spoilt || claim->spoils);
    return former;
}

bool tarry__claim_end(tarry__claim *claim, tarry_error *failure, tarry__wakeups *wakeups) {
    tarry__variable *variable = claim->variable;
    tarry_error *former_mark = NULL;
    tarry__lock_acquire(&variable->lock);
    if (claim->access != TARRY_READ && claim->kind == TARRY__ORDINARY &&
        (failure || variable->mark))
        former_mark = tarry__claim_update_mark(claim, failure);
    leave(claim, wakeups);
    bool unused = variable->abandoned && tarry__list_is_empty(&variable->claims);
    tarry__lock_release(&variable->lock);
    if (former_mark)
        tarry_error_release(former_mark);
    return unused;
}

/* Some claim is ahead of one that waits, so the variable stays in use. */
bool tarry__claim_withdraw(tarry__claim *claim, bool in_any_case, tarry__wakeups *wakeups) {
    tarry__variable *variable = claim->variable;
    tarry__lock_acquire(&variable->lock);
    bool waits = tarry__claim_get_state(claim) == TARRY__CLAIM_WAITING;
    if (waits || in_any_case)
        leave(claim, wakeups);
    tarry__lock_release(&variable->lock);
    return waits;
}

tarry__list tarry__wakeups_deliver(tarry__wakeups *wakeups) {
    TARRY__EACH (tarry__watcher, watcher, &wakeups->done, link)
        tarry__flag_raise(&watcher->done);
    TARRY__EACH (tarry_task, task, &wakeups->ready, link) {
        if (task->flags & TARRY__TASK_HOLD) {
            tarry__list_remove(&wakeups->ready, &task->link);
            tarry__flag_raise(task->data);
        }
    }
    return wakeups->ready;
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
