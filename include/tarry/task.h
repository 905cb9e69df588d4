/* Variables and tasks. A variable stands for some data and has a first-in, first-out queue, in
 * which readers share and a writer is alone. A task runs on a worker once it holds all its
 * variables.
 *
 * A task that fails or is cancelled marks the variables that it writes. Tasks that read or write a
 * marked variable are skipped, and pass the mark on. Every wait on a marked variable returns the
 * error, which names the task that first failed, until the variable is overwritten. */
#ifndef TARRY_TASK_H
#define TARRY_TASK_H

#include <tarry/engine.h>

typedef struct tarry_var tarry_var;
typedef struct tarry_task tarry_task;

typedef enum {
    TARRY_READ = 1,
    TARRY_WRITE,    /* may read and change the value */
    TARRY_OVERWRITE /* replaces the whole value without reading it */
} tarry_access;

typedef struct {
    tarry_var *var;
    tarry_access access;
} tarry_dep;

/* Flags for tarry_push_options. */
enum {
    /* Run in spite of marks and cancellation; see tarry_task_incoming_error. */
    TARRY_PUSH_ALWAYS = 1 << 0,
    /* The function takes only microseconds. The task goes ahead of other ready ones, and if it is
     * ready at once, it may run inside the push. */
    TARRY_PUSH_BRIEF = 1 << 1,
    /* The push does not wait for room, as under TARRY_ENGINE_NONBLOCKING. */
    TARRY_PUSH_NONBLOCKING = 1 << 2,
};

typedef struct {
    size_t size;
    const char *name;            /* for errors and traces; copied */
    void (*destroy)(void *data); /* once per accepted push: run, skipped or cancelled */
    int32_t priority;            /* among ready tasks, higher goes first, then older */
    uint32_t flags;              /* TARRY_PUSH_ flags */
} tarry_push_options;

/* Returns NULL, or an error that the engine takes. `task` is valid until the task ends. */
typedef tarry_error *(*tarry_task_fn)(tarry_task *task, void *data);

TARRY_API tarry_error *tarry_var_create(tarry_engine *engine, tarry_var **out);

/* Queued tasks keep their variables alive, so a release may follow a push at once. A task that uses
 * the handle itself needs a reference of its own. */
TARRY_API tarry_var *tarry_var_retain(tarry_var *var);
TARRY_API void tarry_var_release(tarry_var *var);

/* Queues a task, which takes its place in all its queues at once. Only a brief one ever runs inside
 * the push. A variable named twice is merged. `destroy` runs before the task lets go of its
 * variables; when the push fails, it does not run.
 *
 * The call blocks while too many tasks or bytes are pending and some task is running or ready,
 * unless it comes from a task or the engine has TARRY_ENGINE_NONBLOCKING. A task on little memory
 * passes the limit on bytes, and one with a priority above 0 has twice both limits. */
TARRY_API tarry_error *tarry_push(tarry_engine *engine, tarry_task_fn fn, void *data,
                                  const tarry_dep *deps, size_t dep_count,
                                  const tarry_push_options *options);

/* Waits for the writes pushed before it, and gives the variable's mark. */
TARRY_API tarry_error *tarry_var_wait_to_read(tarry_var *var, int64_t timeout);

/* The same, for the reads too. */
TARRY_API tarry_error *tarry_var_wait_to_write(tarry_var *var, int64_t timeout);

/* Cancels the tasks pushed so far that read or write the variable and have not started, and tells
 * the running ones. A running op stops, unless it has begun to overwrite an array. A cancelled task
 * no longer waits for what it would only have read. */
TARRY_API tarry_error *tarry_var_cancel(tarry_var *var);

/* A task that waits for something outside the engine calls defer and returns NULL. It keeps its
 * variables, but no worker, until tarry_task_complete. That call takes its error, comes once from
 * any thread, and may come before the return. `destroy` runs after both. */
TARRY_API void tarry_task_defer(tarry_task *task);
TARRY_API void tarry_task_complete(tarry_task *task, tarry_error *error);

/* Defers the task, and says whether it will end without this process's help. If so it counts as
 * running: pushes wait for the room, and tasks for the memory, that its end will make. The exit
 * still does not wait for it. It may be said and taken back, by one thread at a time, until
 * tarry_task_complete. */
TARRY_API void tarry_task_count_as_running(tarry_task *task, bool counts);

/* Whether the task was cancelled, or the process is exiting and no save waits for it. A long task
 * may ask, and stop. */
TARRY_API bool tarry_task_is_cancelled(const tarry_task *task);

/* For a task with TARRY_PUSH_ALWAYS: the borrowed error that would have made it skip, or NULL.
 * Return it, retained, to pass the mark on. */
TARRY_API tarry_error *tarry_task_incoming_error(const tarry_task *task);

/* Calls `fn` for each piece [k * grain, min((k + 1) * grain, count)), on the task's worker and any
 * idle ones, and returns when all are done. The pieces do not depend on the number of workers.
 * Only the task's own function may call it. */
typedef void (*tarry_range_fn)(void *data, int64_t begin, int64_t end);
TARRY_API tarry_error *tarry_task_parallel_for(tarry_task *task, tarry_range_fn fn, void *data,
                                               int64_t count, int64_t grain);

#endif
