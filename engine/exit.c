#include "engine/exit.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <tarry/host.h>

#include "engine/group.h"
#include "engine/hold.h"

#define POLL_PERIOD TARRY__MILLISECOND

/* How long nothing may run before the needed tasks count as stuck. The first bridges the end of a
 * hold or a deferred task. The second is for another thread that is copying an array. */
#define PATIENCE (50 * TARRY__MILLISECOND)
#define PATIENCE_WITH_A_READ (10000 * TARRY__MILLISECOND)

static _Thread_local bool is_exiting_thread;

/* One look at the pending tasks, under the admission lock. Variables are only compared, since the
 * tasks go on ending meanwhile. */
typedef struct {
    tarry_task_fn save, kept;
    uint64_t horizon; /* later tasks are not needed for their own sake */
    size_t wanted;    /* how many are */
    bool waits_for_a_read, runs_a_kept_task;
    tarry_task **tasks;
    size_t count;
    void *used, *written; /* search trees of the variables of the needed tasks so far */
    bool lacks_memory;    /* and so takes every task for needed */
} census;

static bool is_wanted(const census *self, const tarry_task *task) {
    return task->fn && (task->fn == self->save || task->fn == self->kept) &&
           task->sequence <= self->horizon;
}

static void list_task(tarry_task *task, void *data) {
    census *self = data;
    self->wanted += is_wanted(self, task);
    self->runs_a_kept_task |= is_wanted(self, task) && task->fn == self->kept &&
                              tarry__task_get_state(task) == TARRY__TASK_RUNNING;
    if (self->tasks)
        self->tasks[self->count++] = task;
    else
        atomic_store(&task->needed_as, task->sequence);
}

static int newest_first(const void *a, const void *b) {
    uint64_t left = (*(tarry_task *const *)a)->sequence;
    uint64_t right = (*(tarry_task *const *)b)->sequence;
    return (left < right) - (left > right);
}

static int by_address(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void keep_key(void *key) {
    (void)key;
}

static bool holds_up_a_later_one(const census *self, const tarry_task *task) {
    for (uint32_t i = 0; i < task->claim_count; i++) {
        const tarry__claim *claim = &task->claims[i];
        void *const *conflicts = claim->access == TARRY_READ ? &self->written : &self->used;
        if (!tarry__claim_is_gone(claim) && tfind(claim->variable, conflicts, by_address))
            return true;
    }
    return self->lacks_memory;
}

static void mark_needed(census *self, tarry_task *task) {
    atomic_store(&task->needed_as, task->sequence);
    self->waits_for_a_read |= (task->flags & TARRY__TASK_HOLD) && !atomic_load(&task->waiting) &&
                              strcmp(task->name, TARRY__MAPPING_NAME) != 0;
    for (uint32_t i = 0; i < task->claim_count; i++) {
        const tarry__claim *claim = &task->claims[i];
        if (tarry__claim_is_gone(claim))
            continue;
        self->lacks_memory |=
            !tsearch(claim->variable, &self->used, by_address) ||
            (claim->access != TARRY_READ && !tsearch(claim->variable, &self->written, by_address));
    }
}

/* Marks the needed tasks. Those that a task has pushed count whenever it did so. */
static census take_census(tarry_engine *engine, uint64_t horizon) {
    tarry__admission *admission = &engine->admission;
    census self = {.save = atomic_load(&engine->exit.save),
                   .kept = atomic_load(&engine->exit.kept)};
    tarry__lock_acquire(&admission->lock);
    self.horizon = horizon > admission->last_child ? horizon : admission->last_child;
    self.tasks = malloc(admission->capacity * sizeof(tarry_task *));
    tarry__admission_visit(admission, list_task, &self);
    if (self.tasks && self.wanted > 0) {
        qsort(self.tasks, self.count, sizeof(tarry_task *), newest_first);
        for (size_t i = 0; i < self.count; i++) {
            if (is_wanted(&self, self.tasks[i]) || holds_up_a_later_one(&self, self.tasks[i]))
                mark_needed(&self, self.tasks[i]);
        }
    }
    tarry__lock_release(&admission->lock);
    tdestroy(self.used, keep_key);
    tdestroy(self.written, keep_key);
    free(self.tasks);
    return self;
}

bool tarry__exit_pass_over(tarry_task *task) {
    tarry__exit *self = &task->engine->exit;
    tarry__group_pass_on(task);
    tarry__lock_acquire(&self->lock);
    bool dropped = tarry__exit_drops(self, task);
    if (dropped) {
        task->next = self->passed_over;
        self->passed_over = task;
    }
    tarry__lock_release(&self->lock);
    return dropped;
}

/* Under the lock: gives the tasks that were passed over and may start after all. */
static tarry_task *enter_stage(tarry__exit *self, tarry__exit_stage stage) {
    tarry_task *revived = NULL;
    atomic_store_explicit(&self->stage, stage, memory_order_release);
    for (tarry_task **link = &self->passed_over, *task; (task = *link);) {
        if (tarry__exit_drops(self, task)) {
            link = &task->next;
            continue;
        }
        *link = task->next;
        task->next = revived;
        revived = task;
    }
    return revived;
}

static void set_stage(tarry_engine *engine, tarry__exit_stage stage) {
    tarry__lock_acquire(&engine->exit.lock);
    tarry_task *revived = enter_stage(&engine->exit, stage);
    tarry__lock_release(&engine->exit.lock);
    tarry__schedule(engine, revived);
}

static bool gives_way(const tarry__exit *self) {
    return atomic_load(&self->stage) == TARRY__START_NEEDED && !tarry__current_task &&
           (is_exiting_thread || atomic_load(&self->serves_all_threads));
}

/* The exit may move on to its last stage between the two looks. */
void tarry__exit_give_way(tarry_engine *engine) {
    tarry__exit *self = &engine->exit;
    if (!gives_way(self))
        return;
    tarry__lock_acquire(&self->lock);
    tarry_task *revived = gives_way(self) ? enter_stage(self, TARRY__START_ANY) : NULL;
    tarry__lock_release(&self->lock);
    tarry__schedule(engine, revived);
}

/* A task that calls exit keeps its worker, and a piece of its loop keeps the task's too. */
static bool is_working(tarry_engine *engine) {
    tarry__scheduler *scheduler = &engine->scheduler;
    uint32_t stuck = tarry__is_helping;
    stuck += tarry__current_task && tarry__current_task->engine == engine;
    tarry__backlog_flush(engine);
    tarry__holdback_end(engine);
    tarry__lock_acquire(&scheduler->lock);
    bool working = scheduler->busy > stuck ||
                   (scheduler->worker_count > stuck && !tarry__ready_is_empty(&scheduler->ready));
    tarry__lock_release(&scheduler->lock);
    return working;
}

/* One wait for the needed tasks. */
typedef struct {
    tarry_engine *engine;
    const tarry__interrupt *interrupt;
    tarry__exit_stage stage;
    uint64_t horizon;
    bool until_idle; /* a task that is running may yet push a save */
    size_t left;     /* the wanted tasks that have not ended */
} vigil;

/* What the check pushes is wanted too: it may be the host's last checkpoint. */
static tarry_error *look_up(vigil *self) {
    uint64_t pushes = tarry__own_pushes;
    tarry_error *error = self->interrupt ? self->interrupt->check(self->interrupt->data) : NULL;
    if (tarry__own_pushes != pushes && !self->until_idle)
        self->horizon = tarry__admission_last_sequence(&self->engine->admission);
    return error;
}

/* Has the workers start the tasks that are needed by now. */
static census steer(vigil *self) {
    census found = take_census(self->engine, self->horizon);
    atomic_store(&self->engine->exit.serves_all_threads, found.runs_a_kept_task);
    set_stage(self->engine, self->stage);
    self->left = found.wanted;
    return found;
}

static tarry_error *keep_vigil(vigil *self) {
    tarry_engine *engine = self->engine;
    for (uint64_t next_look = 0, last_work = tarry__now();;) {
        const bool working = is_working(engine);
        const uint64_t now = tarry__now();
        last_work = working ? now : last_work;
        if (!working || now >= next_look) {
            tarry_error *error = next_look && now >= next_look ? look_up(self) : NULL;
            if (error)
                return error;
            census found = steer(self);
            if (self->left == 0 && !(self->until_idle && is_working(engine)))
                return NULL;
            if (now - last_work > (found.waits_for_a_read ? PATIENCE_WITH_A_READ : PATIENCE) &&
                !is_working(engine))
                return NULL;
            /* A census of a full queue is slow, and keeps tasks from pushing. */
            if (now >= next_look)
                next_look = tarry__now() + TARRY__INTERRUPT_PERIOD;
        }
        tarry__flag_sleep(&(tarry__flag){0}, tarry__now() + POLL_PERIOD);
    }
}

static vigil begin_vigil(tarry_engine *engine, const tarry__interrupt *interrupt) {
    is_exiting_thread = true;
    return (vigil){engine, interrupt, TARRY__START_NEEDED,
                   .horizon = tarry__admission_last_sequence(&engine->admission)};
}

/* From here on only tasks may push. */
static tarry_error *keep_last_vigil(vigil *self) {
    tarry__admission_count_closer(&self->engine->admission, 1);
    self->horizon = UINT64_MAX;
    self->until_idle = true;
    tarry_error *error = keep_vigil(self);
    if (error)
        tarry__admission_count_closer(&self->engine->admission, -1);
    return error;
}

/* Without a save, exit takes none of the locks that a push does. A signal handler may be calling
 * it.
 */
static bool has_saved(tarry_engine *engine) {
    return tarry__engine_status(engine) == TARRY__ENGINE_OPEN && atomic_load(&engine->exit.save);
}

void tarry__exit_begin(tarry_engine *engine, bool last) {
    if (tarry__engine_status(engine) != TARRY__ENGINE_OPEN)
        return;
    atomic_store(&engine->exit.serves_all_threads, false);
    bool has_saves = has_saved(engine) && take_census(engine, UINT64_MAX).wanted > 0;
    if (has_saves || last)
        set_stage(engine, TARRY__START_NEEDED);
}

void tarry__exit_finish(tarry_engine *engine, bool last) {
    if (!has_saved(engine) || atomic_load(&engine->exit.stage) != TARRY__START_NEEDED)
        return;
    vigil self = begin_vigil(engine, NULL);
    tarry_error_release(last ? keep_last_vigil(&self) : keep_vigil(&self));
    atomic_store(&engine->exit.serves_all_threads, !last);
}

static void report_stuck(tarry_engine *engine, size_t count) {
    tarry_error *error = tarry__errorf(
        TARRY_ERR_DEADLOCK,
        "the exit dropped %zu of its saves and tasks, held up by a mapping or a deferred task",
        count);
    tarry__failures_add(&engine->failures, error, UINT64_MAX);
    tarry_error_release(error);
}

/* The binding's tasks must not start once it has gone, even if what held them up ends. */
static tarry_error *close_for_good(vigil *self, tarry__wait *wait) {
    tarry_error *error = keep_last_vigil(self);
    if (error)
        return error;
    if (self->left > 0)
        report_stuck(self->engine, self->left);
    self->stage = TARRY__START_NONE;
    set_stage(self->engine, self->stage);
    while (is_working(self->engine))
        tarry__flag_sleep(&(tarry__flag){0}, tarry__now() + POLL_PERIOD);
    error = tarry__callbacks_wait(wait);
    return error ? error : tarry__engine_stop(self->engine);
}

tarry_error *tarry_engine_finish(tarry_engine *engine, tarry_task_fn fn, uint32_t flags) {
    tarry__wait wait;
    tarry_error *error = tarry__wait_begin(&wait, engine, TARRY_FOREVER, __func__);
    if (tarry_error_code(error) == TARRY_ERR_CLOSED) {
        tarry_error_release(error);
        return tarry__failures_take(&engine->failures);
    }
    if (error)
        return error;
    if (flags & ~(uint32_t)TARRY_FINISH_KEEP_OPEN)
        return tarry__invalid("%s: unknown flags %#x", __func__, flags);

    atomic_store(&engine->exit.kept, fn);
    vigil self = begin_vigil(engine, tarry__engine_interrupt(engine));
    if (flags & TARRY_FINISH_KEEP_OPEN)
        self.stage = TARRY__START_ANY;
    /* Once the binding lets its other threads run, no dropped task may start. */
    steer(&self);
    tarry__engine_will_block(engine);
    error = keep_vigil(&self);
    if (!error && !(flags & TARRY_FINISH_KEEP_OPEN))
        error = close_for_good(&self, &wait);
    /* At the real exit there is no binding left to run them. */
    atomic_store(&engine->exit.kept, NULL);
    is_exiting_thread = false;
    return error;
}
