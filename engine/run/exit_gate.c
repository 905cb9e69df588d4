/* Setting tasks aside at exit, and giving them back. */
#include "engine/run/exit_gate.h"

_Thread_local bool tarry__is_exiting_thread;

bool tarry__exit_pass_over(tarry__exit_gate *gate, tarry_task *task) {
    tarry__lock_acquire(&gate->lock);
    bool dropped = tarry__exit_drops(gate, task);
    if (dropped)
        tarry__list_append(&gate->passed_over, &task->link);
    tarry__lock_release(&gate->lock);
    return dropped;
}

/* Under the lock. */
static tarry__list enter_stage(tarry__exit_gate *gate, tarry__exit_stage stage) {
    tarry__list revived = {0};
    atomic_store_explicit(&gate->stage, stage, memory_order_release);
    TARRY__EACH (tarry_task, task, &gate->passed_over, link) {
        if (!tarry__exit_drops(gate, task)) {
            tarry__list_remove(&gate->passed_over, &task->link);
            tarry__list_append(&revived, &task->link);
        }
    }
    return revived;
}

tarry__list tarry__exit_set_stage(tarry__exit_gate *gate, tarry__exit_stage stage) {
    tarry__lock_acquire(&gate->lock);
    tarry__list revived = enter_stage(gate, stage);
    tarry__lock_release(&gate->lock);
    return revived;
}

static bool gives_way(const tarry__exit_gate *gate) {
    return atomic_load(&gate->stage) == TARRY__START_NEEDED && !tarry__current_task &&
           (tarry__is_exiting_thread || atomic_load(&gate->serves_all_threads));
}

/* The exit may move on to its last stage between the two looks. */
tarry__list tarry__exit_give_way(tarry__exit_gate *gate) {
    tarry__list revived = {0};
    if (!gives_way(gate))
        return revived;
    tarry__lock_acquire(&gate->lock);
    if (gives_way(gate))
        revived = enter_stage(gate, TARRY__START_ANY);
    tarry__lock_release(&gate->lock);
    return revived;
}
