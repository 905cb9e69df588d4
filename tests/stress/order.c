/* Finding out the order that the engine gave the steps.
 *
 * Only a user's task that runs can ask for its sequence number. So the linker's --wrap lets the
 * test look on at the two points where a call takes its place: admission, and running inside the
 * call. At both the engine holds a lock that decides the order, so a tick taken there orders the
 * call against all that it conflicts with. A third point shows the mark that a task leaves, which
 * tells the replay which tasks a cancel reached in time, and the others count the ways that calls
 * take. */
#include <sched.h>

#include "engine/assembly.h"
#include "engine/hold.h"
#include "engine/push.h"
#include "tests/stress/program.h"

_Thread_local step *current_step;
program *current_program;
atomic_uint fused_tasks, backlog_tasks, inline_calls, queued_host_copies, recoveries;
atomic_uint tile_writes, cleared_tiles;

/* The acquire keeps a tick ahead of what follows it. With no release, it orders no two threads. */
uint64_t tick(void) {
    static atomic_uint_fast64_t ticks;
    return atomic_fetch_add_explicit(&ticks, 1, memory_order_acquire) + 1;
}

/* A push ticks a moment before it shows in the backlog, and a barrier may rightly miss it until
 * then. Both happen under the admission lock. */
uint64_t tick_between_pushes(void) {
    uint64_t now = tick();
    const tarry__lock *lock = &current_program->engine->admission.lock;
    while (atomic_load_explicit(&lock->held, memory_order_relaxed))
        sched_yield();
    return now;
}

__typeof__(tarry__backlog_add) __real_tarry__backlog_add, __wrap_tarry__backlog_add;
__typeof__(tarry__push_if) __real_tarry__push_if, __wrap_tarry__push_if;
__typeof__(tarry__admit) __real_tarry__admit, __wrap_tarry__admit;
__typeof__(tarry__run_inline) __real_tarry__run_inline, __wrap_tarry__run_inline;
__typeof__(tarry__claim_end) __real_tarry__claim_end, __wrap_tarry__claim_end;
__typeof__(tarry__run_jointly) __real_tarry__run_jointly, __wrap_tarry__run_jointly;

tarry_error *__wrap_tarry__admit(tarry__admission *admission, const tarry_task *parent, bool hold,
                                 tarry_task **out) {
    tarry_error *error = __real_tarry__admit(admission, parent, hold, out);
    if (error || !current_step)
        return error;
    current_step->place = tick();
    current_step->sequence = (*out)->sequence;
    ASSERT(current_step->sequence < current_program->sequence_limit);
    current_program->by_sequence[current_step->sequence] = current_step;
    return NULL;
}

tarry_task *__wrap_tarry__backlog_add(tarry__backlog *backlog, tarry_task *task) {
    atomic_fetch_add_explicit(&backlog_tasks, 1, memory_order_relaxed);
    return __real_tarry__backlog_add(backlog, task);
}

bool __wrap_tarry__push_if(tarry_engine *engine, const tarry__task_spec *spec,
                           const tarry__dep *deps, size_t count,
                           const tarry__push_condition *condition) {
    bool is_pushed = __real_tarry__push_if(engine, spec, deps, count, condition);
    atomic_fetch_add_explicit(&queued_host_copies, is_pushed, memory_order_relaxed);
    return is_pushed;
}

typedef struct {
    bool (*fn)(void *data);
    void *data;
} inline_call;

static bool place_and_run(void *data) {
    const inline_call *call = data;
    if (current_step)
        current_step->place = tick();
    return call->fn(call->data);
}

bool __wrap_tarry__run_inline(const tarry__dep *deps, size_t count, bool (*fn)(void *data),
                              void *data) {
    bool ran = __real_tarry__run_inline(deps, count, place_and_run, &(inline_call){fn, data});
    atomic_fetch_add_explicit(&inline_calls, ran, memory_order_relaxed);
    return ran;
}

static _Thread_local const tarry_task *first_member;

bool __wrap_tarry__run_jointly(tarry__pipeline *pipeline, uint64_t trace_start,
                               tarry__list *ready) {
    first_member = pipeline->members[0];
    bool ran = __real_tarry__run_jointly(pipeline, trace_start, ready);
    first_member = NULL;
    return ran;
}

bool __wrap_tarry__claim_end(tarry__claim *claim, tarry_error *failure, tarry__wakeups *wakeups) {
    if (first_member && claim->task != first_member && claim->access != TARRY_READ)
        atomic_fetch_add_explicit(&fused_tasks, 1, memory_order_relaxed);
    if (failure && claim->access != TARRY_READ)
        current_program->by_sequence[claim->task->sequence]->left = failure->sequence;
    return __real_tarry__claim_end(claim, failure, wakeups);
}
