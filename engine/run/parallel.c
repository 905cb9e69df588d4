#include "engine/run/parallel.h"

#include <inttypes.h>

#include "engine/base/floats.h"
#include "engine/engine.h"
#include "engine/system/thread.h"

/* Kernels keep tiles on the stack, the largest of 64 KiB. */
#define GUEST_STACK_BYTES ((size_t)256 << 10)

_Thread_local bool tarry__is_helping;

static bool take_piece(tarry__parallel_loop *loop) {
    return atomic_fetch_add_explicit(&loop->taken, 1, memory_order_relaxed) < loop->pieces;
}

static void run_piece(const tarry__parallel_loop *loop, uint64_t piece) {
    int64_t begin = (int64_t)piece * loop->grain;
    loop->fn(loop->data, begin,
             loop->count - begin > loop->grain ? begin + loop->grain : loop->count);
}

/* Under the lock: all of a loop's pieces are taken, so nobody else need join it. */
static void unlist(tarry__scheduler *scheduler, const tarry__parallel_loop *loop) {
    tarry__parallel_loop **link = &scheduler->loops;
    while (*link && *link != loop)
        link = &(*link)->next;
    if (*link)
        *link = loop->next;
}

void tarry__parallel_help(tarry_engine *engine, tarry__parallel_loop *loop) {
    uint64_t start = tarry__trace_clock(&engine->trace);
    tarry__is_helping = true;
    while (take_piece(loop))
        run_piece(loop,
                  loop->pieces - 1 -
                      atomic_fetch_add_explicit(&loop->taken_by_helpers, 1, memory_order_relaxed));
    tarry__is_helping = false;
    if (start)
        tarry__trace_span(engine, tarry__task_name(loop->task), "piece", start);

    tarry__lock_acquire(&engine->scheduler.lock);
    unlist(&engine->scheduler, loop);
    bool last = --loop->helpers == 0 && loop->owner_waits;
    tarry__scheduler_unlock(engine);
    if (last)
        tarry__flag_raise(&loop->helpers_done);
}

/* A guest stands in for a worker, so that a loop never has more threads than the engine has
 * workers. */
static bool visit(tarry_engine *engine) {
    tarry__scheduler *scheduler = &engine->scheduler;
    tarry__lock_acquire(&scheduler->lock);
    tarry__parallel_loop *loop = scheduler->loops;
    bool joins = loop && loop->takes_guests && loop->helpers + 1 < scheduler->worker_count;
    if (joins)
        loop->helpers++;
    tarry__lock_release(&scheduler->lock);
    if (joins) {
        TARRY__DEFAULT_FLOATS;
        tarry__parallel_help(engine, loop);
    }
    return joins;
}

void tarry__spin_as_guest(tarry_engine *engine, const tarry__flag *flag) {
    tarry__scheduler *scheduler = &engine->scheduler;
    if (!tarry__thread_has_stack(GUEST_STACK_BYTES))
        return;
    atomic_fetch_add_explicit(&scheduler->guests, 1, memory_order_relaxed);
    tarry__holdback_end(engine);
    tarry__spinner spinner = {0};
    enum {
        MAX_VISITS = 64
    }; /* so that the wait gets to look for an interrupt */
    for (int visits = 0;
         visits < MAX_VISITS && !tarry__flag_is_raised(flag) && tarry__spin(&spinner);) {
        if (atomic_load_explicit(&scheduler->wants_guests, memory_order_relaxed) && visit(engine)) {
            spinner = (tarry__spinner){0};
            visits++;
        }
    }
    atomic_fetch_sub_explicit(&scheduler->guests, 1, memory_order_relaxed);
}

void tarry__parallel_for(tarry_task *task, tarry_range_fn fn, void *data, int64_t count,
                         int64_t grain, bool takes_guests) {
    tarry_engine *engine = task->engine;
    tarry__scheduler *scheduler = &engine->scheduler;
    tarry__parallel_loop loop = {.takes_guests = takes_guests,
                                 .task = task,
                                 .fn = fn,
                                 .data = data,
                                 .count = count,
                                 .grain = grain,
                                 .pieces = (uint64_t)(count / grain + (count % grain != 0))};
    bool shared = loop.pieces > 1 && scheduler->worker_count > 1;
    if (shared) {
        tarry__lock_acquire(&scheduler->lock);
        loop.next = scheduler->loops;
        scheduler->loops = &loop;
        tarry__scheduler_unlock(engine);
    }
    for (uint64_t piece = 0; take_piece(&loop); piece++)
        run_piece(&loop, piece);
    if (!shared)
        return;

    tarry__lock_acquire(&scheduler->lock);
    unlist(scheduler, &loop);
    bool helped = loop.owner_waits = loop.helpers > 0;
    tarry__scheduler_unlock(engine);
    if (helped)
        tarry__flag_wait(&loop.helpers_done, TARRY__NEVER);
}

tarry_error *tarry_task_parallel_for(tarry_task *task, tarry_range_fn fn, void *data, int64_t count,
                                     int64_t grain) {
    TARRY__DEFAULT_FLOATS;
    if (!task || !fn)
        return tarry__null_argument(task ? "fn" : "task");
    if (count < 0 || grain < 1)
        return tarry__invalid("%s: the count is %" PRId64 " and the grain %" PRId64
                              ", but they must be at least 0 and 1",
                              __func__, count, grain);
    tarry__parallel_for(task, fn, data, count, grain, false);
    return NULL;
}
