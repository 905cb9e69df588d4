/* Brief tasks, which may run inside their push. */
#include <fenv.h>
#include <pthread.h>

#include "tests/support/engine.h"

typedef struct {
    pthread_t thread;
    int rounding;
} whereabouts;

static tarry_error *look_around(tarry_task *task, void *out) {
    (void)task;
    *(whereabouts *)out = (whereabouts){pthread_self(), fegetround()};
    return NULL;
}

TEST_LOOP(a_brief_task_that_is_ready_runs_in_the_push_unless_the_engine_forbids_it, 2) {
    tarry_engine *engine = ENGINE(.workers = 1, .flags = _i ? TARRY_ENGINE_NO_INLINE : 0);
    whereabouts seen = {0};
    fesetround(FE_UPWARD);
    PUSH(engine, .fn = look_around, .data = &seen, .flags = TARRY_PUSH_BRIEF);
    ASSERT_EQ(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    ASSERT_OK(tarry_wait_all(engine, _i ? TARRY_FOREVER : 0));
    ASSERT_EQ(pthread_equal(seen.thread, pthread_self()) != 0, !_i);
    ASSERT_EQ(seen.rounding, FE_TONEAREST);
    test_engine_finish(engine);
}

TEST(a_brief_task_that_fails_in_the_push_marks_its_outputs) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_var *var = test_var(engine);
    PUSH(engine, .fn = test_fail_with, .data = "broken", .flags = TARRY_PUSH_BRIEF,
         .deps = {WRITES(var)});
    ASSERT_ERROR(tarry_var_wait_to_read(var, 0), TARRY_ERR_TASK, "broken");
    tarry_var_release(var);
    test_engine_finish(engine);
}

static atomic_int runs;

static tarry_error *expect_no_run_yet(tarry_task *task, void *data) {
    (void)task, (void)data;
    ASSERT_EQ(runs, 0);
    return NULL;
}

TEST(a_brief_task_keeps_its_place_in_a_queue_and_then_goes_first) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_var *var = test_var(engine);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(var)});
    test_gate_await(&gate);
    PUSH(engine, .fn = test_count, .data = &runs, .priority = 9);
    PUSH(engine, .fn = expect_no_run_yet, .flags = TARRY_PUSH_BRIEF, .deps = {READS(var)});
    ASSERT_EQ(test_stats(engine).tasks_done, 0);
    test_gate_open(&gate);
    tarry_var_release(var);
    test_engine_finish(engine);
    ASSERT_EQ(runs, 1);
}

static tarry_engine *shared_engine;

static tarry_error *push_a_successor(tarry_task *task, void *var) {
    (void)task;
    PUSH(shared_engine, .fn = test_count, .data = &runs, .deps = {READS(var)});
    ASSERT_ERROR(tarry_var_wait_to_read(var, TARRY_FOREVER), TARRY_ERR_DEADLOCK, "may not wait");
    return NULL;
}

TEST(a_brief_task_in_the_push_is_a_task_like_any_other) {
    shared_engine = ENGINE(.workers = 1);
    tarry_var *var = test_var(shared_engine);
    PUSH(shared_engine, .fn = push_a_successor, .data = var, .flags = TARRY_PUSH_BRIEF,
         .deps = {WRITES(var)});
    ASSERT_OK(tarry_wait_all(shared_engine, TARRY_FOREVER));
    ASSERT_EQ(runs, 1);
    tarry_var_release(var);
    test_engine_finish(shared_engine);
}
