/* The engine, as the sum of its parts. Each part's header states its own rules.
 *
 * No part knows the engine. Each takes its own struct and returns what should happen next, and the
 * files of this folder carry that out.
 *
 * Locks are taken in this order: the window's, the inspection mutex or the backlog's lock,
 * variables by address, admission. The scheduler's and the failure list's are leaves. No user code
 * runs under any of them.
 *
 * Handles, variables, workers and deferred tasks each hold a reference to the engine. A pending
 * task has one of those behind it, so the engine outlives its work. */
#ifndef TARRY_ENGINE_ENGINE_H
#define TARRY_ENGINE_ENGINE_H

#include "engine/debug/trace.h"
#include "engine/device/gpu.h"
#include "engine/memory/packed.h"
#include "engine/memory/tables.h"
#include "engine/queue/backlog.h"
#include "engine/queue/failures.h"
#include "engine/queue/variable.h"
#include "engine/queue/window.h"
#include "engine/run/callbacks.h"
#include "engine/run/exit_gate.h"
#include "engine/run/scheduler.h"
#include "engine/system/process.h"

typedef struct {
    tarry_error *(*check)(void *data);
    void *data;
} tarry__interrupt;

/* For assembly.h, under the inspection mutex. */
typedef struct {
    tarry__list watching; /* pipelines */
    uint64_t last_ended;  /* no foreign task up to this sequence is pending */
    uint64_t next_look;   /* the count of ended tasks from which to update that again */
} tarry__assembling;

struct tarry_engine {
    tarry__member member; /* its status and its references */

    /* Read often, and almost never written. */
    uint32_t flags;
    bool is_shuffled; /* by TARRY_SCHEDULE=random */
    tarry__storage *storage;
    tarry__pool *pool;
    tarry__trace trace;
    tarry__exit_gate exit;
    atomic_bool has_interrupt, has_blocking_hook;
    atomic_uint absent; /* how many `absences` there are */
    tarry__interrupt interrupt;
    void (*blocking_hook)(void *data);
    void *blocking_data;
    tarry__topology topology;
    atomic_uint open_gpus; /* a bit for each */
    _Atomic(tarry__gpu *) gpus[TARRY__DEVICES];

    alignas(TARRY__CACHE_LINE) atomic_uint_fast64_t allocations;
    atomic_uint_fast64_t cow_copied_bytes;
    atomic_uint_fast64_t cancellations; /* each counts once it has reached all its tasks */

    tarry__packed_cache packed;
    tarry__table_cache tables;
    tarry__admission admission;
    tarry__backlog backlog;
    tarry__op_window window;
    tarry__scheduler scheduler;
    tarry__pressure pressure;
    tarry__failures failures;
    tarry__callbacks callbacks;
    tarry__mutex inspection; /* for those who pin tasks or withdraw their claims */
    tarry__list absences;    /* under that mutex */
    tarry__assembling assembling;
    tarry__mutex opening; /* of a GPU */
};

/* NULL for the CPU, and for a GPU that is not open. */
static inline tarry__gpu *tarry__engine_gpu(const tarry_engine *engine, uint32_t device) {
    return atomic_load_explicit(&engine->gpus[device], memory_order_acquire);
}

static inline tarry__gpu *tarry__engine_next_gpu(const tarry_engine *engine,
                                                 const tarry__gpu *after) {
    const uint32_t passed = after ? (UINT32_C(2) << after->spans.device) - 1 : 0;
    const uint32_t left = atomic_load(&engine->open_gpus) & ~passed;
    return left ? tarry__engine_gpu(engine, (uint32_t)__builtin_ctz(left)) : NULL;
}

#define TARRY__EACH_GPU(gpu, engine)                                                               \
    for (tarry__gpu * (gpu) = NULL; ((gpu) = tarry__engine_next_gpu(engine, gpu));)

static inline tarry__status tarry__engine_status(const tarry_engine *engine) {
    return atomic_load_explicit(&engine->member.status, memory_order_relaxed);
}

static inline bool tarry__engine_is_forked(const tarry_engine *engine) {
    return tarry__engine_status(engine) == TARRY__ENGINE_FORKED;
}

static inline const tarry__interrupt *tarry__engine_interrupt(const tarry_engine *engine) {
    return atomic_load_explicit(&engine->has_interrupt, memory_order_acquire) ? &engine->interrupt
                                                                              : NULL;
}

/* Comes before a host thread waits for anything that may take long. */
static inline void tarry__engine_will_block(const tarry_engine *engine) {
    if (atomic_load_explicit(&engine->has_blocking_hook, memory_order_acquire))
        engine->blocking_hook(engine->blocking_data);
}

TARRY__MAKES_ERROR tarry_error *tarry__engine_refusal(const tarry_engine *engine,
                                                      const char *function);

/* The first step of most calls: fails unless the engine is there and open. */
static inline tarry_error *tarry__engine_check(const tarry_engine *engine, const char *function) {
    if (engine && tarry__engine_status(engine) == TARRY__ENGINE_OPEN)
        return NULL;
    return tarry__engine_refusal(engine, function);
}

/* The same, for the calls that still work on a closed engine. */
tarry_error *tarry__engine_check_readable(const tarry_engine *engine, const char *function);

/* Comes before any look at a variable's queue, or with NULL at all pending tasks. Every task pushed
 * so far is then in its queues; see queue/backlog.h. */
void tarry__catch_up(tarry_engine *engine, const tarry__variable *variable);

/* Whether a GPU has a fence to reach. */
bool tarry__engine_awaits_a_gpu(const tarry_engine *engine);

/* Whether some task is running or counts as that, or is ready, or else the above. It will then end
 * without a pusher's help. */
bool tarry__engine_is_active(tarry_engine *engine);

/* Does what the queues have asked for. The caller holds no lock, and keeps the engine alive. */
static inline void tarry__engine_wake(tarry_engine *engine, tarry__wakeups *wakeups) {
    tarry__schedule(&engine->scheduler, tarry__wakeups_deliver(wakeups));
}

/* The error for `what`, which belongs to `other` and not to the engine of the call. */
TARRY__MAKES_ERROR tarry_error *tarry__engine_mismatch(const tarry_engine *other,
                                                       const char *function, const char *what);

#endif
