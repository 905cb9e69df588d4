/* Recovery: a write that never ran loses nothing, and no other bytes pass for a value. */
#include <string.h>

#include "tests/support/arrays.h"

#define OP(name, ...) tarry_op_##name(scope, __VA_ARGS__)

/* Long enough for ops to stay in the window. */
enum {
    LONG = 1 << 15
};

static tarry_array *broken(int64_t length) {
    tarry_array *array = ZEROS(TARRY_F32, length);
    mark_as_broken(array);
    return array;
}

static void assert_recovers(tarry_array *array) {
    tarry_error *mark = tarry_array_wait_to_read(array, TARRY_FOREVER);
    ASSERT(tarry_error_is_recoverable(mark));
    ASSERT(strstr(tarry_error_message(mark), "tarry.recover(tree)"));
    tarry_error_release(mark);
    ASSERT_OK(tarry_array_recover(array, TARRY_FOREVER));
}

static void assert_is_lost(tarry_array *array, tarry_code code) {
    ASSERT_ERROR(tarry_array_recover(array, TARRY_FOREVER), code, "no good value");
    ASSERT_ERROR(tarry_array_wait_to_read(array, TARRY_FOREVER), code, "task '");
}

ARRAY_TEST(skipped_writes_leave_the_last_good_value) {
    tarry_array *weights = COUNTING(TARRY_F32, 3), *bad = broken(3);
    tarry_array *snapshot = OP(clone, weights);
    OP(add_into, weights, weights, weights);
    OP(subtract_into, weights, weights, bad);
    OP(negative_into, weights, weights);
    OP(copy_into, snapshot, bad);
    assert_recovers(PART(weights, 0, 1));
    assert_recovers(snapshot);
    ASSERT_ARRAY(weights, "(3,)", 0, 2, 4);
    ASSERT_ARRAY(snapshot, "(3,)", 0, 1, 2);
    OP(negative_into, weights, weights);
    ASSERT_ARRAY(weights, "(3,)", 0, -2, -4);
}

ARRAY_TEST(zeros_that_were_never_written_are_a_value) {
    tarry_array *added = ZEROS(TARRY_F32, 2), *replaced = OP(clone, added), *bad = broken(2);
    OP(add_into, added, added, bad);
    OP(copy_into, replaced, bad);
    assert_recovers(added);
    assert_recovers(replaced);
    ASSERT_ARRAY(added, "(2,)", 0, 0);
    ASSERT_ARRAY(replaced, "(2,)", 0, 0);
}

ARRAY_TEST(a_result_that_was_never_computed_has_no_value) {
    tarry_array *bad = broken(2);
    tarry_array *results[] = {OP(negative, bad), OP(clone, bad),
                              OP(concat, (tarry_array *[]){COUNTING(TARRY_F32, 2), bad}, 2, 0),
                              OP(repeat, bad, SCALAR(TARRY_I64, 2), 0), OP(tile, bad, DIMS(3))};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++) {
        tarry_error *mark = tarry_array_wait_to_read(results[i], TARRY_FOREVER);
        ASSERT(mark && !tarry_error_is_recoverable(mark));
        tarry_error_release(mark);
        OP(negative_into, results[i], results[i]);
        assert_is_lost(results[i], TARRY_ERR_TASK);
    }
}

ARRAY_TEST(a_task_that_began_spoils_the_value_until_it_is_overwritten) {
    tarry_array *weights = COUNTING(TARRY_F32, 2);
    mark_as_broken(weights);
    assert_is_lost(weights, TARRY_ERR_TASK);
    OP(copy_into, weights, SCALAR(TARRY_F32, 7));
    OP(copy_into, weights, broken(2));
    assert_recovers(weights);
    ASSERT_ARRAY(weights, "(2,)", 7, 7);
}

ARRAY_TEST(a_task_that_runs_in_spite_of_the_mark_spoils_the_value) {
    tarry_array *weights = COUNTING(TARRY_F32, 2);
    OP(copy_into, weights, broken(2));
    PUSH(engine, .deps = {WRITES(tarry_array_var(weights))}, .flags = TARRY_PUSH_ALWAYS);
    assert_is_lost(weights, TARRY_ERR_TASK);
}

ARRAY_TEST(an_update_that_meets_a_bad_index_has_written_nothing) {
    tarry_array *table = COUNTING(TARRY_F32, 3);
    tarry_array *computed = OP(square, ARRAY(TARRY_I64, DIMS(2), 1, 2));
    OP(scatter_add_into, table, (tarry_array *[]){table, computed, SCALAR(TARRY_F32, 10)}, 3);
    assert_recovers(table);
    ASSERT_ARRAY(table, "(3,)", 0, 1, 2);
}

ARRAY_TEST(a_cancelled_step_is_undone_in_the_order_of_the_queue) {
    tarry_array *weights = OP(full, DIMS(LONG), 3, TARRY_F32), *slopes = ZEROS(TARRY_F32, LONG);
    OP(square_into, weights, weights);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine,
                       .deps = {READS(tarry_array_var(weights)), WRITES(tarry_array_var(slopes))});
    test_gate_await(&gate);
    tarry_array *change = OP(exp, slopes);
    OP(subtract_into, weights, weights, change);
    tarry_scope_drop(scope, change);
    ASSERT_OK(tarry_engine_cancel(engine));
    ASSERT_ERROR(tarry_array_recover(weights, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "gate");
    test_gate_open(&gate);
    assert_recovers(weights);
    ASSERT_ARRAY(PART(weights, LONG - 1, LONG), "(1,)", 9);
}

TEST(a_write_that_finds_no_memory_loses_nothing) {
    engine = ENGINE(.workers = 2, .memory_limit = LONG * sizeof(float) * 3 / 2);
    scope = tarry_scope_open(engine);
    tarry_array *weights = OP(full, DIMS(LONG), 3, TARRY_F32);
    OP(clone, weights);
    OP(negative_into, weights, weights);
    assert_recovers(weights);
    ASSERT_ARRAY(PART(weights, 0, 1), "(1,)", 3);
    ASSERT_OK(tarry_scope_close(scope));
    test_engine_finish(engine);
}

ARRAY_TEST(an_array_with_no_mark_is_left_alone) {
    tarry_array *weights = COUNTING(TARRY_F32, 2);
    tarry_stats before = settled_stats();
    ASSERT_OK(tarry_array_recover(weights, 0));
    assert_no_work_since(before);
    ASSERT_ERROR(tarry_array_recover(NULL, 0), TARRY_ERR_INVALID, "array is NULL");
}
