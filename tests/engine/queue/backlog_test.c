/* Nobody can tell that tasks wait in the backlog. Most tests keep the only worker in a gate, so
 * that what they push stays there until something else flushes it. */
#include <pthread.h>
#include <sched.h>
#include <tarry/tarry.h>

#include "engine/acquire.h"
#include "tests/support/engine.h"

enum {
    SEVERAL_BATCHES = 3 * TARRY__BATCH + 1
};

static bool has_backlog(const tarry_engine *engine) {
    return engine->backlog.queued < engine->backlog.newest;
}

static tarry_engine *occupy(test_gate *gate, tarry_engine *engine) {
    PUSH_GATE(gate, engine, .name = "busy");
    test_gate_await(gate);
    return engine;
}

static void push_counters(tarry_engine *engine, tarry_var *var, atomic_int *runs) {
    for (int i = 0; i < SEVERAL_BATCHES; i++)
        PUSH(engine, .fn = test_count, .data = runs, .deps = {WRITES(var)}, .name = "counter");
    ASSERT(engine->is_shuffled || has_backlog(engine));
}

static tarry_error *expect_all_counted(tarry_task *task, void *runs) {
    (void)task;
    ASSERT_EQ(atomic_load((atomic_int *)runs), SEVERAL_BATCHES);
    return NULL;
}

TEST(a_direct_push_does_not_overtake_the_backlog) {
    test_gate gate;
    tarry_engine *engine = occupy(&gate, ENGINE(.workers = 1));
    tarry_var *var = test_var(engine);
    atomic_int runs = 0;
    push_counters(engine, var, &runs);
    PUSH(engine, .fn = expect_all_counted, .data = &runs, .deps = {READS(var)}, .priority = 1);
    test_gate_open(&gate);
    tarry_var_release(var);
    test_engine_finish(engine);
}

/* Opening a file takes a hold on the plain variable that orders its saves. */
TEST_LOOP(a_hold_does_not_overtake_the_backlog, 2) {
    test_gate gate;
    tarry_engine *engine = occupy(&gate, ENGINE(.workers = 1));
    tarry_var *var = test_var(engine);
    atomic_int runs = 0;
    push_counters(engine, var, &runs);
    tarry__dep dep = {.variable = tarry__variable_of(var), .access = TARRY_READ};
    if (_i == 0) {
        tarry__wait wait;
        tarry_task *hold = NULL;
        ASSERT_OK(tarry__wait_begin(&wait, engine, 0, "hold"));
        ASSERT_ERROR(tarry__hold_acquire(&wait, dep, "a hold", &hold), TARRY_ERR_TIMEOUT,
                     "task 'counter'");
    } else {
        ASSERT(!tarry__hold_try(dep, "a hold"));
    }
    test_gate_open(&gate);
    tarry_var_release(var);
    test_engine_finish(engine);
}

TEST(a_barrier_sees_the_backlog) {
    test_gate gate;
    tarry_engine *engine = occupy(&gate, ENGINE(.workers = 1));
    tarry_var *var = test_var(engine);
    atomic_int runs = 0;
    push_counters(engine, var, &runs);
    ASSERT_ERROR(tarry_var_wait_to_read(var, 0), TARRY_ERR_TIMEOUT, "task 'counter'");
    test_gate_open(&gate);
    ASSERT_OK(test_mark(var));
    ASSERT_EQ(atomic_load(&runs), SEVERAL_BATCHES);
    tarry_var_release(var);
    test_engine_finish(engine);
}

TEST(the_backlog_outlives_the_handles_of_its_variables) {
    test_gate gate;
    tarry_engine *engine = occupy(&gate, ENGINE(.workers = 1));
    tarry_var *var = test_var(engine);
    atomic_int runs = 0;
    push_counters(engine, var, &runs);
    tarry_var_release(var);
    test_gate_open(&gate);
    test_engine_finish(engine);
    ASSERT_EQ(atomic_load(&runs), SEVERAL_BATCHES);
}

TEST(closing_finishes_the_backlog) {
    test_gate gate;
    tarry_engine *engine = occupy(&gate, ENGINE(.workers = 1));
    tarry_var *var = test_var(engine);
    atomic_int runs = 0;
    push_counters(engine, var, &runs);
    test_gate_open(&gate);
    test_engine_finish(engine);
    ASSERT_EQ(atomic_load(&runs), SEVERAL_BATCHES);
    tarry_var_release(var);
}

TEST_LOOP(a_cancellation_reaches_the_backlog, 2) {
    test_gate gate;
    tarry_engine *engine = occupy(&gate, ENGINE(.workers = 1));
    tarry_var *var = test_var(engine);
    atomic_int runs = 0;
    push_counters(engine, var, &runs);
    ASSERT_OK(_i ? tarry_engine_cancel(engine) : tarry_var_cancel(var));
    test_gate_open(&gate);
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_CANCELLED, "counter");
    ASSERT_EQ(atomic_load(&runs), 0);
    tarry_var_release(var);
    test_engine_finish(engine);
}

static void *cancel_engine(void *engine) {
    ASSERT_OK(tarry_engine_cancel(engine));
    return NULL;
}

/* The inspection mutex stops the cancellation between its flush and its visit. A task pushed then
 * is in no queue, so it could not give up its reads, and a later cancellation would pass it by. */
TEST(a_push_during_a_cancellation_can_still_be_cancelled_in_full) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_var *input = test_var(engine);
    tarry_var *output = test_var(engine);
    test_gate writer, busy;
    PUSH_DEFERRED_GATE(&writer, engine, .deps = {WRITES(input)});
    test_gate_await(&writer);
    occupy(&busy, engine);
    PUSH(engine, .name = "shows the flush");

    pthread_t thread;
    tarry__mutex_lock(&engine->inspection);
    ASSERT_EQ(pthread_create(&thread, NULL, cancel_engine, engine), 0);
    while (has_backlog(engine))
        sched_yield();
    PUSH(engine, .deps = {READS(input), WRITES(output)}, .name = "late");
    tarry__mutex_unlock(&engine->inspection);
    ASSERT_EQ(pthread_join(thread, NULL), 0);

    ASSERT_OK(tarry_engine_cancel(engine));
    test_gate_open(&busy);
    test_run_ready_tasks(engine);
    ASSERT_ERROR(tarry_var_wait_to_read(output, 0), TARRY_ERR_CANCELLED, "late");
    test_gate_open(&writer);
    for (tarry_error *error; (error = tarry_wait_all(engine, TARRY_FOREVER));)
        ASSERT_ERROR(error, TARRY_ERR_CANCELLED, "did not run");
    tarry_var_release(input);
    tarry_var_release(output);
    test_engine_finish(engine);
}

static tarry_error *release_array(tarry_task *task, void *array) {
    (void)task;
    tarry_array_release(array);
    return NULL;
}

TEST(a_task_that_lacks_memory_waits_for_the_backlog) {
    const int64_t bytes = 1 << 20;
    test_gate gate;
    tarry_engine *engine =
        ENGINE(.workers = 1, .memory_limit = bytes * 3 / 2, .flags = TARRY_ENGINE_NONBLOCKING);
    tarry_array *old = NULL, *fresh = NULL;
    ASSERT_OK(tarry_array_create(engine, TARRY_U8, &bytes, 1, TARRY_ALLOC_NOW, &old));
    ASSERT_OK(tarry_array_create(engine, TARRY_U8, &bytes, 1, TARRY_DELAY_ALLOC, &fresh));
    occupy(&gate, engine);
    PUSH(engine, .deps = {OVERWRITES(tarry_array_var(fresh))});
    PUSH(engine, .fn = release_array, .data = old);
    test_gate_open(&gate);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    tarry_array_release(fresh);
    test_engine_finish(engine);
}

TEST(tasks_that_block_after_a_run_of_tiny_ones_each_get_a_worker) {
    tarry_engine *engine = ENGINE(.workers = 2);
    for (int round = 0; round < 20; round++) {
        test_gate first, second;
        for (int i = 0; i < 4 * SEVERAL_BATCHES; i++)
            PUSH(engine, .name = "tiny");
        PUSH_GATE(&first, engine, .name = "first");
        PUSH_GATE(&second, engine, .name = "second");
        test_gate_await(&first);
        test_gate_open(&second);
        test_gate_open(&first);
        ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    }
    test_engine_finish(engine);
}
