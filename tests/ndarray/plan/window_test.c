/* When ops leave the window. */
#include <sched.h>

#include "engine/engine.h"
#include "tests/ndarray/plan/stalled.h"

enum {
    LENGTH = 1 << 15
};

static bool has_ops(void) {
    return !tarry__window_is_empty(&engine->window);
}

FUSION_TEST(an_op_runs_although_nobody_waits) {
    tarry_array *x = ramp(LENGTH);
    const uint64_t flushes = settled_stats().idle_flushes;
    for (int round = 0; round < 3; round++) {
        tarry_array *result = OP(negative, x);
        while (!tarry_array_is_allocated(result))
            sched_yield();
    }
    ASSERT_EQ(test_stats(engine).idle_flushes, flushes + 3);
}

TEST(an_op_runs_while_the_other_worker_is_busy) {
    engine = ENGINE(.workers = 2);
    scope = tarry_scope_open(engine);
    tarry_array *result = OP(exp, ZEROS(TARRY_F32, LENGTH));
    PUSH_GATE(&gate, engine, .name = "busy");
    while (!tarry_array_is_allocated(result))
        sched_yield();
    test_gate_open(&gate);
    ASSERT_OK(tarry_scope_close(scope));
    test_engine_finish(engine);
}

/* Stalls, with one op in the window. */
static tarry_array *push_one(void) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *result = OP(negative, x);
    ASSERT(has_ops());
    return result;
}

FUSION_TEST(a_wait_for_an_op_empties_the_window) {
    tarry_array *other = ramp(LENGTH), *result = push_one();
    ASSERT_OK(tarry_array_wait_to_read(other, 0));
    ASSERT(has_ops());
    ASSERT_ERROR(tarry_array_wait_to_read(result, 0), TARRY_ERR_TIMEOUT, "'negative'");
    ASSERT(!has_ops());
    resume();
    ASSERT_EACH(result, -i);
}

FUSION_TEST(a_task_that_depends_on_an_op_empties_the_window) {
    tarry_array *other = ramp(1), *follower = OP(abs, push_one());
    atomic_int runs = 0;
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {WRITES(tarry_array_var(other))});
    ASSERT(has_ops());
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {READS(tarry_array_var(follower))});
    ASSERT(!has_ops());
    resume();
    ASSERT_EQ(runs, 2);
    ASSERT_FUSED("negative + abs");
}

FUSION_TEST(an_op_behind_a_mapping_does_not_hold_up_the_ops_it_would_fuse_with) {
    tarry_array *x = ramp(LENGTH), *mapped = ramp(LENGTH);
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(mapped, TARRY_WRITE, TARRY_FOREVER, &mapping));
    tarry_array *early = OP(negative, x), *late = OP(add, early, mapped);
    ASSERT_EACH(early, -i);
    tarry_mapping_release(mapping);
    ASSERT_EACH(late, 0);
}

FUSION_TEST(nor_does_one_that_follows_a_task_only_through_other_ops) {
    tarry_array *x = ramp(LENGTH), *gated = ramp(LENGTH);
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(gated))});
    tarry_array *between = OP(concat, (tarry_array *[]){gated}, 1, 0);
    tarry_array *early = OP(negative, x), *late = OP(add, early, between);
    ASSERT_EACH(early, -i);
    test_gate_open(&gate);
    ASSERT_EACH(late, 0);
}

FUSION_TEST(ops_that_pass_the_window_by_do_not_keep_its_timer_from_firing) {
    tarry_array *other = ramp(LENGTH), *result = OP(negative, ramp(LENGTH));
    while (!tarry_array_is_allocated(result)) {
        tarry_array *joined = OP(concat, &other, 1, 0);
        ASSERT_OK(tarry_array_wait_to_read(joined, TARRY_FOREVER));
        DROP(joined);
    }
}

/* The gate is running, so the pusher waits for room. */
TEST(a_pusher_does_not_wait_for_ever_for_memory_that_the_window_holds) {
    engine = ENGINE(.workers = 2, .max_pending_bytes = LENGTH);
    scope = tarry_scope_open(engine);
    tarry_array *large = ramp(16 * LENGTH), *x = ramp(LENGTH);
    PUSH_GATE(&gate, engine, .name = "busy");
    test_gate_await(&gate);
    tarry_array *largest = OP(max, large, NO_DIMS, false);
    DROP(large);
    OP(negative, x);
    test_gate_open(&gate);
    ASSERT_EACH(largest, 16 * LENGTH - 1);
    ASSERT_OK(tarry_scope_close(scope));
    test_engine_finish(engine);
}

TEST(closing_finishes_the_ops_in_the_window) {
    engine = ENGINE(.workers = 2);
    scope = tarry_scope_open(engine);
    tarry_array *result = OP(exp, ZEROS(TARRY_F32, 1 << 20));
    test_engine_finish(engine);
    ASSERT(tarry_array_is_allocated(result));
    ASSERT_OK(tarry_scope_close(scope));
}

/* Each round leaves a temporary in the scope. */
static tarry_array *add_repeatedly(tarry_array *x, int rounds) {
    tarry_array *sum = x;
    for (int round = 0; round < rounds; round++)
        sum = OP(add, sum, x);
    return sum;
}

FUSION_TEST(pipelines_wait_for_a_scope_that_goes_on_gathering_temporaries) {
    tarry_array *x = tarry_array_retain(ramp(LENGTH));
    stall();
    tarry_array *sum = tarry_array_retain(add_repeatedly(x, 200));
    ASSERT_EQ(atomic_load(&engine->window.count), 200);
    ASSERT_OK(tarry_scope_reset(scope));
    ASSERT_EQ(resume(), 1);
    ASSERT_EACH(sum, 201 * i);
    tarry_array_release(sum);
    tarry_array_release(x);
}

FUSION_TEST(a_wait_for_an_op_that_has_left_the_window_starts_it) {
    tarry_array *x = ramp(LENGTH), *other = ramp(LENGTH);
    stall();
    tarry_array *early = add_repeatedly(x, 20);
    add_repeatedly(other, 60);
    ASSERT_ERROR(tarry_array_wait_to_read(early, 0), TARRY_ERR_TIMEOUT, "'add'");
    ASSERT(!has_ops());
    resume();
    ASSERT_EACH(early, 21 * i);
}

FUSION_TEST(only_so_many_ops_wait_for_a_scope) {
    tarry_array *x = ramp(LENGTH / 8);
    stall();
    tarry_array *sum = add_repeatedly(x, 1200);
    ASSERT(atomic_load(&engine->window.count) < 200);
    resume();
    ASSERT_EACH(sum, 1201 * i);
}

FUSION_TEST(results_that_are_dropped_do_not_pile_up_while_they_wait_for_a_scope) {
    tarry_array *x = ramp(LENGTH), *large = ZEROS(TARRY_F32, 1 << 20);
    stall();
    add_repeatedly(x, 80);
    ASSERT_EQ(atomic_load(&engine->window.count), 80);
    for (int i = 0; i < 66; i++)
        tarry_scope_drop(scope, OP(negative, large));
    ASSERT(atomic_load(&engine->window.count) <= 32);
    resume();
}

FUSION_TEST(clones_wait_for_a_scope_among_the_ops) {
    tarry_array *x = ramp(LENGTH), *large = ZEROS(TARRY_F32, 1 << 20);
    stall();
    tarry_array *clone = add_repeatedly(x, 80);
    for (int i = 0; i < 66; i++) {
        clone = OP(clone, OP(add, clone, x));
        tarry_scope_drop(scope, OP(negative, large));
    }
    resume();
    ASSERT_EACH(clone, 147 * i);
}
