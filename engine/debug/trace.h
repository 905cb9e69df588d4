/* Recording a trace. While none is running, each hook costs one load.
 *
 * A span is recorded before its task lets go of its variables, so a trace that is stopped after a
 * wait has all that the wait was for. */
#ifndef TARRY_ENGINE_DEBUG_TRACE_H
#define TARRY_ENGINE_DEBUG_TRACE_H

#include <uv.h>

#include "engine/task.h"

typedef struct {
    atomic_bool on;
    uv_mutex_t mutex; /* a leaf; guards the rest, and every variable's `trace_number` */
    struct tarry__recording *recording;
    uint64_t variables_numbered;
} tarry__trace;

/* 1 + the number of the worker on this thread, or 0. */
extern _Thread_local uint32_t tarry__trace_worker;

/* The start of a span, or 0 while no trace is running. Record only a span that has a start. */
static inline uint64_t tarry__trace_clock(const tarry__trace *trace) {
    return atomic_load_explicit(&trace->on, memory_order_relaxed) ? tarry__now() : 0;
}

/* A task that still holds its claims. `outcome` is static. */
void tarry__trace_task(const tarry_task *task, uint64_t start, const char *outcome);

/* Anything else that this thread has spent time on. `category` is static. */
void tarry__trace_span(tarry_engine *engine, const char *name, const char *category,
                       uint64_t start);

/* Starts the trace that TARRY_TRACE asks for, if any. */
tarry_error *tarry__trace_start_from_environment(tarry_engine *engine);

/* Stops and writes a trace, if one is running; with `only_automatic`, not one that a call started.
 */
tarry_error *tarry__trace_finish(tarry_engine *engine, bool only_automatic);

#endif
