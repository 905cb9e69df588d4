/* The work that an engine finishes at exit: its saves, the tasks of one function that a binding
 * names, and whatever those wait for. Together they are the needed tasks.
 *
 * Any other task may have its data on a stack that is gone, so not even its `destroy` may run.
 * Workers pass it over, and it keeps its claims. That holds up no needed task, since a task that
 * one waits for is needed too. */
#ifndef TARRY_ENGINE_EXIT_H
#define TARRY_ENGINE_EXIT_H

#include "engine/task.h"

typedef enum {
    TARRY__START_ANY,
    TARRY__START_NEEDED,
    TARRY__START_NONE
} tarry__exit_stage;

typedef struct {
    atomic_uint stage;              /* a tarry__exit_stage; changes under the lock */
    _Atomic(tarry_task_fn) save;    /* the function of saves, from the first one on */
    _Atomic(tarry_task_fn) kept;    /* the binding's */
    atomic_bool serves_all_threads; /* see tarry__exit_give_way */
    tarry__lock lock;               /* a leaf */
    tarry_task *passed_over;
} tarry__exit;

/* Comes before the push of a save. */
static inline void tarry__exit_expect(tarry__exit *self, tarry_task_fn save) {
    atomic_store(&self->save, save);
}

/* Whether the exit has no use for the task. */
static inline bool tarry__exit_drops(const tarry__exit *self, const tarry_task *task) {
    tarry__exit_stage stage = atomic_load_explicit(&self->stage, memory_order_acquire);
    return stage != TARRY__START_ANY &&
           (stage == TARRY__START_NONE || atomic_load(&task->needed_as) != task->sequence);
}

/* On a worker that is about to run the task: sets it aside if it is dropped, and tells whether. */
bool tarry__exit_pass_over(tarry_task *task);

/* The first has the workers start needed tasks only, and the second waits until those have ended or
 * cannot. Unless this is the `last` time, the engine stays open, and is left alone if no save is
 * pending. */
void tarry__exit_begin(tarry_engine *engine, bool last);
void tarry__exit_finish(tarry_engine *engine, bool last);

/* Comes with each wait. If the exit may depend on that wait, the workers start any task again. It
 * may always on the exiting thread's, as in a signal handler. It may on any thread's while the
 * host's own exit handlers run, or one of the binding's tasks does. */
void tarry__exit_give_way(tarry_engine *engine);

#endif
