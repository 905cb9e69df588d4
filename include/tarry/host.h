/* Callbacks into the host, for event loops and interpreters.
 *
 * Completion callbacks, and the deleters of imported memory, never run on a worker. They go through
 * the engine's host queue. By default a thread of the engine's own runs them, one at a time. With
 * TARRY_ENGINE_HOST_QUEUE they wait for tarry_engine_drain instead; any that are left when the
 * engine is freed run on the thread that frees it. */
#ifndef TARRY_HOST_H
#define TARRY_HOST_H

#include <tarry/task.h>

/* `error` is the variable's mark or NULL, and the callback owns it. */
typedef void (*tarry_notify_fn)(void *data, tarry_error *error);

/* Has `fn` called once, when the writes pushed before this call have ended. It never blocks, and
 * never calls `fn` itself. When it fails, `fn` is not called. */
TARRY_API tarry_error *tarry_var_notify(tarry_var *var, tarry_notify_fn fn, void *data);

/* For an engine with TARRY_ENGINE_HOST_QUEUE: a descriptor that is readable while callbacks are
 * waiting. The engine owns it, so poll it but neither read nor close it. */
TARRY_API tarry_error *tarry_engine_descriptor(tarry_engine *engine, int *descriptor);

/* For such an engine, even a closed one: runs the waiting callbacks on this thread. */
TARRY_API tarry_error *tarry_engine_drain(tarry_engine *engine);

/* Flags for tarry_engine_finish. */
enum {
    /* Only wait: drop nothing, leave the engine open, and keep its failures for later. */
    TARRY_FINISH_KEEP_OPEN = 1 << 0,
};

/* Does what a process's exit does, for an interpreter that is about to end. It finishes the saves,
 * the tasks whose function is `fn` unless that is NULL, and whatever these wait for. Other tasks
 * that have not started never do, and their `destroy` does not run. Work behind a mapping or a
 * deferred task does not hold it up, and is reported as a failure.
 *
 * The engine is then closed, and the result is as from tarry_engine_close. After an interrupt the
 * call may be repeated. */
TARRY_API tarry_error *tarry_engine_finish(tarry_engine *engine, tarry_task_fn fn, uint32_t flags);

/* For a host that brings a LAPACK with 32-bit integers. The first linalg_ op that needs one loads
 * it for good: the library that TARRY_LAPACK names, or else this one, or else liblapack.so.3. From
 * then on this call fails. It copies the path. */
TARRY_API tarry_error *tarry_linalg_set_library(const char *path);

#endif
