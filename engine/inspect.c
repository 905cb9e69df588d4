/* What an engine tells about itself: statistics, traces, its pending tasks, and what holds one up.
 *
 * A task that has not started is pinned while we look at it, which keeps it and its variables in
 * place. The inspection mutex keeps a cancellation from taking its claims away meanwhile. */
#include "engine/inspect.h"

#include <stdio.h>
#include <string.h>
#include <tarry/debug.h>

#include "engine/base/sized.h"
#include "engine/debug/dump.h"

enum {
    MAX_HOPS = 4096,
    MAX_NAME_BYTES = 200,
    LABEL_SIZE = MAX_NAME_BYTES + 40
};

/* A task that was met on the way. */
typedef struct {
    char label[LABEL_SIZE];
    tarry_task *pinned; /* the task, if it is itself waiting */
} sighting;

/* How many bytes of a name to show. The cut never falls inside a UTF-8 character. */
static int shown_length(const char *name) {
    size_t length = strnlen(name, MAX_NAME_BYTES);
    while (length > 0 && ((unsigned char)name[length] & 0xc0) == 0x80)
        length--;
    return (int)length;
}

/* Under a lock that keeps the record from being reused. */
static void sight(sighting *seen, tarry_task *task) {
    const char *state = tarry__task_state_name(task);
    if (task->flags & TARRY__TASK_HOLD)
        (void)snprintf(seen->label, sizeof seen->label, "%s (%s)", tarry__task_name(task), state);
    else
        (void)snprintf(seen->label, sizeof seen->label, "task '%.*s' (%s)",
                       shown_length(tarry__task_name(task)), tarry__task_name(task), state);
    seen->pinned = tarry__task_pin(task) ? task : NULL;
}

/* Under the lock: the first claim that is no intent of that partition. An intent to read is the
 * last resort, since it is mostly in nobody's way. */
static const tarry__claim *find_front(const tarry__variable *variable,
                                      const tarry__partition *partition, const tarry_task *behind) {
    const tarry__claim *reader = NULL;
    TARRY__EACH (const tarry__claim, claim, &variable->claims, link) {
        if (claim->task == behind)
            break;
        if (!tarry__claim_conflicts(claim, TARRY_WRITE, partition))
            continue;
        if (claim->kind != TARRY__INTENT || claim->access != TARRY_READ)
            return claim;
        reader = reader ? reader : claim;
    }
    return reader;
}

static bool sight_front(sighting *seen, tarry__variable *variable,
                        const tarry__partition *partition, const tarry_task *behind) {
    tarry__lock_acquire(&variable->lock);
    const tarry__claim *front = find_front(variable, partition, behind);
    if (front)
        sight(seen, front->task);
    tarry__lock_release(&variable->lock);
    return front;
}

/* Moves `seen` on to what its pinned task waits for, if that is still there, and unpins the task.
 */
static bool hop(sighting *seen, bool look, tarry__wakeups *wakeups) {
    tarry_task *task = seen->pinned;
    bool moved = false;
    seen->pinned = NULL;
    for (uint32_t i = 0; look && !moved && i < task->claim_count; i++) {
        const tarry__claim *claim = &task->claims[i];
        if (tarry__claim_get_state(claim) == TARRY__CLAIM_WAITING)
            moved = sight_front(seen, claim->variable, tarry__claim_partition(claim), task);
    }
    tarry__task_unblock(task, 1, &wakeups->ready);
    return moved;
}

/* Follows a first sighting to the root, and drops the inspection mutex. */
static tarry__blocker follow(tarry_engine *engine, const sighting *first) {
    tarry__wakeups wakeups = {0};
    sighting root = *first;
    bool moved = false;
    for (int hops = 0; root.pinned; hops++)
        moved |= hop(&root, hops < MAX_HOPS, &wakeups);
    tarry__mutex_unlock(&engine->inspection);
    tarry__engine_wake(engine, &wakeups);

    tarry__blocker blocker;
    (void)snprintf(blocker.text, sizeof blocker.text, "%s%s%s", first->label,
                   moved ? ", which is behind " : "", moved ? root.label : "");
    return blocker;
}

tarry__blocker tarry__variable_blocker(tarry__variable *variable) {
    sighting first = {.label = "work that has ended since"};
    tarry__mutex_lock(&variable->engine->inspection);
    if (!sight_front(&first, variable, NULL, NULL) && variable->partition)
        sight_front(&first, variable->partition->whole, variable->partition, NULL);
    return follow(variable->engine, &first);
}

static void keep_oldest(tarry_task *task, void *data) {
    tarry_task **oldest = data;
    if (!(task->flags & TARRY__TASK_HOLD) && (!*oldest || task->sequence < (*oldest)->sequence))
        *oldest = task;
}

tarry__blocker tarry__engine_blocker(tarry_engine *engine) {
    sighting first = {.label = "work that has ended since"};
    tarry_task *oldest = NULL;
    tarry__catch_up(engine, NULL);
    tarry__mutex_lock(&engine->inspection);
    tarry__lock_acquire(&engine->admission.lock);
    tarry__admission_visit(&engine->admission, keep_oldest, &oldest);
    if (oldest)
        sight(&first, oldest);
    tarry__lock_release(&engine->admission.lock);
    return follow(engine, &first);
}

tarry_error *tarry_engine_stats(tarry_engine *engine, tarry_stats *stats) {
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (error || !stats)
        return error ? error : tarry__null_argument("stats");
    tarry__storage_usage usage = tarry__storage_measure(engine->storage);
    uint64_t kept = atomic_load(&engine->packed.bytes) + atomic_load(&engine->tables.bytes);
    kept = kept < usage.live_bytes ? kept : usage.live_bytes; /* copies are counted in advance */
    tarry_stats all = {
        .live_bytes = usage.live_bytes - kept,
        .peak_bytes = usage.peak_bytes,
        .cached_bytes = usage.cached_bytes + kept,
        .promised_bytes = atomic_load(&engine->pressure.promised_bytes),
        .allocations = atomic_load(&engine->allocations),
        .cow_copied_bytes = atomic_load(&engine->cow_copied_bytes),
        .tasks_pending = tarry__admission_pending(&engine->admission),
        .tasks_done = atomic_load(&engine->admission.ended),
        .idle_flushes = atomic_load(&engine->window.idle_flushes),
        .plans_made = atomic_load(&engine->window.plans_made),
    };
    return tarry__sized_write(stats, &all, sizeof all, "tarry_stats");
}

tarry_error *tarry_engine_describe(tarry_engine *engine, tarry_engine_info *info) {
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (error || !info)
        return error ? error : tarry__null_argument("info");
    tarry_engine_info all = {
        .workers = engine->scheduler.workers.count,
        .cores = engine->topology.cores,
        .numa_nodes = engine->topology.numa_nodes,
        .flags = engine->flags,
        .l1_bytes = engine->topology.l1_bytes,
        .l2_bytes = engine->topology.l2_bytes,
        .l3_bytes = engine->topology.l3_bytes,
        .allocator = tarry__storage_allocator_name(),
    };
    return tarry__sized_write(info, &all, sizeof all, "tarry_engine_info");
}

tarry_error *tarry_engine_reset_peak(tarry_engine *engine) {
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (!error)
        tarry__storage_reset_peak(engine->storage);
    return error;
}

tarry_error *tarry_trace_start(tarry_engine *engine, const char *path) {
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error || !path)
        return error ? error : tarry__null_argument("path");
    return tarry__trace_start(&engine->trace, path, __func__);
}

tarry_error *tarry_trace_stop(tarry_engine *engine) {
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    return error ? error : tarry__trace_stop(&engine->trace, __func__);
}

tarry_error *tarry_engine_dump(tarry_engine *engine, char **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry_error *error = tarry__engine_check_readable(engine, __func__);
    if (error)
        return error;
    tarry__catch_up(engine, NULL);
    return tarry__dump(&engine->admission, out);
}
