/* Which tasks may still start while the process exits.
 *
 * A task that the exit does not need may have its data on a stack that is gone, so not even its
 * `destroy` may run. Workers pass it over, and it keeps its claims. That holds up no needed task,
 * since a task that one waits for is needed too. */
#ifndef TARRY_ENGINE_RUN_EXIT_GATE_H
#define TARRY_ENGINE_RUN_EXIT_GATE_H

#include "engine/queue/task.h"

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
    atomic_bool stops_ops; /* those that run and are dropped, since nobody can come to need them */
    tarry__lock lock;      /* a leaf */
    tarry__list passed_over;
} tarry__exit_gate;

/* Whether this thread is the one that waits for the needed tasks. */
extern _Thread_local bool tarry__is_exiting_thread;

/* Comes before the push of a save. */
static inline void tarry__exit_expect(tarry__exit_gate *gate, tarry_task_fn save) {
    atomic_store(&gate->save, save);
}

/* Whether the exit has no use for the task. */
static inline bool tarry__exit_drops(const tarry__exit_gate *gate, const tarry_task *task) {
    tarry__exit_stage stage = atomic_load_explicit(&gate->stage, memory_order_acquire);
    return stage != TARRY__START_ANY &&
           (stage == TARRY__START_NONE || atomic_load(&task->needed_as) != task->sequence);
}

/* On a worker that is about to run the task: sets it aside if it is dropped, and tells whether. */
bool tarry__exit_pass_over(tarry__exit_gate *gate, tarry_task *task);

/* Gives the tasks that were passed over and may start after all. */
tarry__list tarry__exit_set_stage(tarry__exit_gate *gate, tarry__exit_stage stage);

/* Comes with each wait. If the exit may depend on that wait, any task may start again, and this
 * gives those that were passed over. It may always on the exiting thread's, as in a signal handler.
 * It may on any thread's while the host's own exit handlers run, or one of the binding's tasks
 * does. */
tarry__list tarry__exit_give_way(tarry__exit_gate *gate);

#endif
