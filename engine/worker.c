/* The life of a worker on one thread from the pool. */
#include "engine/worker.h"

#include "engine/assembly.h"
#include "engine/base/floats.h"
#include "engine/flush.h"
#include "engine/parallel.h"
#include "engine/task.h"

/* Gives the tasks that became ready. */
static tarry__list run_task(tarry_engine *engine, tarry__worker *worker, tarry_task *task) {
    if (task == &engine->backlog.stand_in)
        return tarry__backlog_run(&engine->backlog, &engine->admission);
    if (task == &engine->scheduler.alarm.stand_in)
        return tarry__flush_if_idle(engine);
    if (tarry__exit_drops(&engine->exit, task)) {
        tarry__assembly_leave(task);
        if (tarry__exit_pass_over(&engine->exit, task))
            return (tarry__list){0};
    }
    tarry__floats_reset(); /* the task before may have changed them */
    tarry__current_task = task;
    tarry__list ready = tarry__task_run(task);
    tarry__current_task = NULL;
    if (worker->has_called_ops) {
        worker->has_called_ops = false;
        tarry__list_join(&ready, tarry__flush(engine, TARRY__FOR_A_RETURN));
    }
    return ready;
}

/* A helper gives way to a whole task, which could otherwise wait for all of a long loop. */
static void help(tarry_engine *engine, const tarry__worker *worker, tarry__parallel_loop *loop,
                 const atomic_bool *recall) {
    bool gives_way = !loop->takes_guests && loop->task->priority <= 0;
    tarry__floats_reset();
    tarry__current_task = loop->task;
    tarry__parallel_help(engine, loop, worker->number,
                         (tarry__loop_stops){gives_way ? &engine->scheduler.has_tasks : NULL,
                                             loop->takes_guests ? NULL : recall});
    tarry__current_task = NULL;
    tarry__scheduler_leave_loop(&engine->scheduler, loop);
}

/* Tells whether the worker has left a borrowed thread. It stays searching, or busy with `task`. */
static bool moves(tarry__worker *worker, tarry_task *task, const atomic_bool *recall) {
    if (!recall || !(atomic_load_explicit(recall, memory_order_relaxed) ||
                     (task && tarry__task_joint_flags(task) & TARRY__TASK_LONG)))
        return false;
    worker->carried = task;
    tarry_engine_retain(worker->owner);
    if (tarry__pool_move())
        return true;
    tarry_engine_release(worker->owner);
    worker->carried = NULL;
    return false;
}

static void turn_to(tarry_engine *engine, tarry__worker *worker, const tarry_task *next) {
    tarry__epoch *epoch = next ? next->epoch : NULL;
    if (epoch != worker->epoch && worker->ended_in_epoch > 0) {
        tarry__epoch_leave(&engine->admission.epochs, worker->epoch, worker->ended_in_epoch);
        worker->ended_in_epoch = 0;
    }
    worker->epoch = epoch;
}

static void work(tarry_engine *engine, tarry__worker *worker) {
    const atomic_bool *recall = tarry__pool_recall();
    tarry__work next = {.task = worker->carried};
    worker->carried = NULL;
    for (bool is_last = true;;) {
        turn_to(engine, worker, next.task);
        if (moves(worker, next.task, recall))
            return;
        if (next.task) {
            tarry__list ready = run_task(engine, worker, next.task);
            next.task = tarry__scheduler_exchange(&engine->scheduler, worker, ready, &is_last);
            if (!next.task && is_last)
                tarry__pressure_lift(&engine->pressure);
            continue;
        }
        next = tarry__scheduler_search(&engine->scheduler, worker, !is_last);
        is_last = true;
        if (next.loop)
            help(engine, worker, next.loop, recall);
        else if (!next.task)
            return;
    }
}

void tarry__worker_run(void *worker) {
    tarry__worker *self = worker;
    tarry_engine *engine = self->owner;
    struct hwloc_bitmap_s *binding = NULL;
    if (engine->flags & TARRY_ENGINE_BIND)
        binding = tarry__topology_bind(&engine->topology, self->number);
    tarry__current_worker = self;
    work(engine, self);
    tarry__current_worker = NULL;
    tarry__topology_unbind(&engine->topology, binding);
    tarry_engine_release(engine);
}
