/* The engines, pushes and gates of engine.h. */
#include "tests/support/engine.h"

#include <errno.h>

tarry_engine *test_engine_create(tarry_engine_options options) {
    tarry_engine *engine = NULL;
    options.size = sizeof options;
    ASSERT_OK(tarry_engine_create(&options, &engine));
    return engine;
}

void test_engine_finish(tarry_engine *engine) {
    ASSERT_OK(tarry_engine_close(engine, TARRY_FOREVER));
    tarry_engine_release(engine);
}

tarry_stats test_stats(tarry_engine *engine) {
    tarry_stats stats = {.size = sizeof stats};
    ASSERT_OK(tarry_engine_stats(engine, &stats));
    return stats;
}

tarry_var *test_var(tarry_engine *engine) {
    tarry_var *var = NULL;
    ASSERT_OK(tarry_var_create(engine, &var));
    return var;
}

void test_run_ready_tasks(tarry_engine *engine) {
    tarry_var *last = test_var(engine);
    PUSH(engine, .priority = INT32_MIN, .deps = {WRITES(last)});
    ASSERT_OK(test_mark(last));
    tarry_var_release(last);
}

tarry_error *test_mark(tarry_var *var) {
    return tarry_var_wait_to_read(var, TARRY_FOREVER);
}

static tarry_error *do_nothing(tarry_task *task, void *data) {
    (void)task;
    (void)data;
    return NULL;
}

tarry_error *test_push(tarry_engine *engine, const test_task *task) {
    size_t count = 0;
    while (count < sizeof task->deps / sizeof *task->deps && task->deps[count].var)
        count++;
    tarry_push_options options = {.size = sizeof options,
                                  .name = task->name,
                                  .destroy = task->destroy,
                                  .priority = task->priority,
                                  .flags = task->flags};
    return tarry_push(engine, task->fn ? task->fn : do_nothing, task->data, task->deps, count,
                      &options);
}

tarry_error *test_count(tarry_task *task, void *counter) {
    (void)task;
    atomic_fetch_add_explicit((atomic_int *)counter, 1, memory_order_relaxed);
    return NULL;
}

tarry_error *test_fail_with(tarry_task *task, void *message) {
    (void)task;
    return tarry_error_create(TARRY_ERR_TASK, message);
}

void test_semaphore_wait(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0)
        ASSERT_EQ(errno, EINTR);
}

static tarry_error *reach_gate(tarry_task *task, void *data) {
    test_gate *gate = data;
    gate->task = task;
    if (gate->defers) {
        tarry_task_defer(task);
        sem_post(&gate->reached);
        return NULL;
    }
    sem_post(&gate->reached);
    test_semaphore_wait(&gate->opened);
    return gate->error;
}

void test_gate_push(test_gate *gate, tarry_engine *engine, bool defers, test_task task) {
    *gate = (test_gate){.defers = defers};
    ASSERT_EQ(sem_init(&gate->reached, 0, 0), 0);
    ASSERT_EQ(sem_init(&gate->opened, 0, 0), 0);
    task.fn = reach_gate;
    task.data = gate;
    task.name = task.name ? task.name : "gate";
    ASSERT_OK(test_push(engine, &task));
}

void test_gate_await(test_gate *gate) {
    test_semaphore_wait(&gate->reached);
    sem_post(&gate->reached);
}

bool test_gate_is_reached(test_gate *gate) {
    int value = 0;
    ASSERT_EQ(sem_getvalue(&gate->reached, &value), 0);
    return value > 0;
}

void test_gate_open(test_gate *gate) {
    test_gate_await(gate);
    if (gate->defers)
        tarry_task_complete(gate->task, gate->error);
    else
        sem_post(&gate->opened);
}
