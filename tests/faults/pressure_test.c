/* Back-pressure on pending bytes, and the cases in which a push must not block. */
#include "tests/faults/fixtures.h"

/* Queues that many readers of `x`, each of which promises another MiB. */
static void queue_sums(tarry_array *x, int count) {
    for (int i = 0; i < count; i++)
        tarry_array_release(sum_of(x, x));
}

static tarry_array *ready_vector(tarry_engine *engine) {
    tarry_array *x = lazy_vector(engine, MIB);
    ASSERT_OK(write_all(x, 1));
    return x;
}

TEST_LOOP(a_call_blocks_once_too_many_bytes_are_promised_or_staged, 2) {
    tarry_engine *engine =
        ENGINE(.workers = 1, .max_pending_bytes = 4 * MIB, .flags = TARRY_ENGINE_NO_FUSION);
    tarry_array *x = ready_vector(engine);
    turnstile stile;
    PUSH_GATE(&stile.gate, engine, .deps = {WRITES(tarry_array_var(x))});
    open_when_blocked(&stile, engine);
    for (int i = 1; i <= 5; i++) {
        if (_i)
            ASSERT_OK(write_all(x, (float)i));
        else
            queue_sums(x, 1);
        ASSERT_EQ(stile.opened, i == 5);
    }
    assert_all(x, _i ? 5 : 1);
    tarry_array_release(x);
    test_engine_finish(engine);
}

TEST(only_the_window_may_promise_more) {
    enum {
        WINDOW = 32
    };
    tarry_engine *engine = ENGINE(.workers = 1, .max_pending_bytes = 4 * MIB);
    tarry_array *x = ready_vector(engine);
    turnstile stile;
    PUSH_GATE(&stile.gate, engine, .deps = {WRITES(tarry_array_var(x))});
    open_when_blocked(&stile, engine);
    for (int i = 1; i <= WINDOW + 5; i++) {
        queue_sums(x, 1);
        ASSERT_EQ(stile.opened, i == WINDOW + 5);
    }
    tarry_array_release(x);
    test_engine_finish(engine);
}

TEST(a_nonblocking_engine_takes_every_push_and_tells_when_there_is_room) {
    tarry_engine *engine =
        ENGINE(.workers = 1, .max_pending_bytes = 4 * MIB, .flags = TARRY_ENGINE_NONBLOCKING);
    tarry_array *x = ready_vector(engine);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    test_gate_await(&gate);
    ASSERT_OK(tarry_wait_for_room(engine, 0));
    queue_sums(x, 10);
    ASSERT_OK(write_all(x, 2));
    ASSERT_ERROR(tarry_wait_for_room(engine, 0), TARRY_ERR_TIMEOUT, "gate");
    ASSERT_ERROR(tarry_wait_for_room(engine, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "gate");
    test_gate_open(&gate);
    ASSERT_OK(tarry_wait_for_room(engine, TARRY_FOREVER));
    ASSERT(test_stats(engine).promised_bytes < 4 * MIB);
    tarry_array_release(x);
    test_engine_finish(engine);
}

TEST_LOOP(work_behind_a_mapping_or_a_deferred_task_never_blocks_a_push, 2) {
    tarry_engine *engine = ENGINE(.workers = 2, .max_pending_bytes = MIB, .max_pending_tasks = 2);
    tarry_array *x = ready_vector(engine);
    tarry_mapping *mapping = NULL;
    test_gate gate;
    if (_i)
        ASSERT_OK(tarry_array_map(x, TARRY_WRITE, TARRY_FOREVER, &mapping));
    else
        PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    queue_sums(x, 10);
    ASSERT_OK(write_all(x, 2));
    ASSERT_OK(tarry_wait_for_room(engine, TARRY_FOREVER));
    ASSERT(test_stats(engine).tasks_pending >= 11);
    if (_i)
        tarry_mapping_release(mapping);
    else
        test_gate_open(&gate);
    assert_all(x, 2);
    tarry_array_release(x);
    test_engine_finish(engine);
}

TEST(an_interrupted_push_queues_nothing) {
    tarry_engine *engine = ENGINE(.workers = 1, .max_pending_tasks = 1);
    test_gate gate;
    PUSH_GATE(&gate, engine, .name = "gate");
    fail_when_blocked(engine);
    ASSERT_ERROR(TRY_PUSH(engine, .name = "refused"), TARRY_ERR_TASK, "blocked");
    ASSERT_EQ(test_stats(engine).tasks_pending, 1);
    test_gate_open(&gate);
    for (tarry_error *error; (error = tarry_engine_close(engine, TARRY_FOREVER));)
        ASSERT_ERROR(error, TARRY_ERR_TASK, "blocked");
    tarry_engine_release(engine);
}

static tarry_error *refuse_while_armed(void *is_armed) {
    return *(bool *)is_armed ? tarry_error_create(TARRY_ERR_TASK, "it blocked") : NULL;
}

/* Both limits are reached, by work that has nothing to do with the small array. */
TEST(small_work_inside_the_call_does_not_wait_for_room) {
    tarry_engine *engine = ENGINE(.workers = 1, .max_pending_bytes = MIB, .max_pending_tasks = 2);
    tarry_array *large = ready_vector(engine), *small = lazy_vector(engine, 32);
    test_gate gate;
    bool is_armed = true;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(large))});
    queue_sums(large, 1);
    ASSERT_OK(tarry_engine_set_interrupt(engine, refuse_while_armed, &is_armed));
    ASSERT_ERROR(write_all(large, 1), TARRY_ERR_TASK, "it blocked");
    ASSERT_OK(write_all(small, 2));
    tarry_array *sum = sum_of(small, small);
    assert_all(sum, 4);
    is_armed = false;
    test_gate_open(&gate);
    tarry_array_release(sum);
    tarry_array_release(small);
    tarry_array_release(large);
    test_engine_finish(engine);
}
