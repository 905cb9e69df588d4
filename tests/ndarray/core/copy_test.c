/* Queued copies. */
#include "tests/support/arrays.h"

ARRAY_TEST(a_copy_takes_the_value_that_its_source_had_at_the_call) {
    tarry_array *from = COUNTING(TARRY_I32, 3);
    tarry_array *to = ZEROS(TARRY_I32, 2, 3);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {READS(tarry_array_var(to))});
    ASSERT_OK(tarry_array_copy(to, from));
    ASSERT_OK(tarry_array_write(from, (int32_t[]){7, 8, 9}, 12));
    tarry_scope_drop(scope, from);
    test_gate_open(&gate);
    ASSERT_ARRAY(to, "(2, 3)", 0, 1, 2, 0, 1, 2);
}

ARRAY_TEST(overlapping_copies_read_before_they_write) {
    tarry_array *x = COUNTING(TARRY_F32, 2, 3);
    ASSERT_OK(tarry_array_copy(PART(x, 1, 3), PART(x, 0, 2)));
    ASSERT_ARRAY(x, "(2, 3)", 0, 0, 1, 3, 3, 4);
    ASSERT_OK(tarry_array_copy(x, EVERY(x, -1)));
    ASSERT_ARRAY(x, "(2, 3)", 1, 0, 0, 4, 3, 3);
    ASSERT_OK(tarry_array_copy(x, x));
    ASSERT_ARRAY(x, "(2, 3)", 1, 0, 0, 4, 3, 3);
    ASSERT_OK(tarry_array_copy(x, PART(x, 0, 1)));
    ASSERT_ARRAY(x, "(2, 3)", 1, 1, 1, 4, 4, 4);

    tarry_array *square = COUNTING(TARRY_U8, 2, 2);
    ASSERT_OK(tarry_array_copy(square, tarry_op_matrix_transpose(scope, square)));
    ASSERT_ARRAY(square, "(2, 2)", 0, 2, 1, 3);
}

ARRAY_TEST(a_large_shift_is_safe_when_workers_split_it) {
    const int64_t length = 1 << 19;
    tarry_array *x = COUNTING(TARRY_I32, length);
    ASSERT_OK(tarry_array_copy(PART(x, 1, length), PART(x, 0, -1)));
    double *shifted = to_numbers(scope, x);
    for (int64_t i = 1; i < length; i++)
        ASSERT_EQ(shifted[i], i - 1);
    free(shifted);
}

ARRAY_TEST(a_lazy_array_copied_onto_itself_is_still_zeros) {
    tarry_scope_drop(scope, tarry_op_full(scope, DIMS(3), 9, TARRY_F64));
    ASSERT_EQ(settled_stats().live_bytes, 0);
    tarry_array *x = ZEROS(TARRY_F64, 3);
    ASSERT_OK(tarry_array_copy(x, EVERY(x, -1)));
    ASSERT_ARRAY(x, "(3,)", 0, 0, 0);
}

ARRAY_TEST(a_copy_passes_a_mark_on_and_only_a_whole_one_clears_it) {
    tarry_array *broken = ZEROS(TARRY_I8, 2);
    tarry_array *to = ZEROS(TARRY_I8, 2);
    mark_as_broken(broken);
    ASSERT_OK(tarry_array_copy(to, broken));
    ASSERT_OK(tarry_array_copy(PART(to, 0, 1), SCALAR(TARRY_I8, 1)));
    ASSERT_ERROR(tarry_array_wait_to_read(to, TARRY_FOREVER), TARRY_ERR_TASK, "broken");
    ASSERT_OK(tarry_array_copy(EVERY(to, -1), COUNTING(TARRY_I8, 2)));
    ASSERT_ARRAY(to, "(2,)", 1, 0);
}

static bool interrupts = true;

static tarry_error *interrupt(void *data) {
    (void)data;
    return interrupts ? tarry_error_create(TARRY_ERR_CANCELLED, "interrupted") : NULL;
}

/* Each op is small enough to be tried in the call, cannot finish there, and is then refused. */
static void interrupt_ops_into(void) {
    tarry_array *older_lazy = PART(ZEROS(TARRY_I64, 4096), 0, 2);
    tarry_array *original = ARRAY(TARRY_I64, DIMS(2), 7, 8);
    tarry_array *to = tarry_op_clone(scope, original);
    tarry_array *newer_lazy = PART(ZEROS(TARRY_I64, 4096), 0, 2);
    tarry_array *bad_indices = tarry_op_abs(scope, ARRAY(TARRY_I64, DIMS(2), 1, 5));
    settled_stats();

    test_gate gate;
    ASSERT_OK(tarry_engine_set_interrupt(engine, interrupt, NULL));
    PUSH_GATE(&gate, engine, .name = "pressure");
    ASSERT_ERROR(tarry_array_copy(to, older_lazy), TARRY_ERR_CANCELLED, "interrupted");
    ASSERT_ERROR(tarry_array_copy(to, newer_lazy), TARRY_ERR_CANCELLED, "interrupted");
    tarry_scope *attempt = tarry_scope_open(engine);
    tarry_op_take_into(attempt, to, original, bad_indices, 0);
    ASSERT_ERROR(tarry_scope_close(attempt), TARRY_ERR_CANCELLED, "interrupted");
    interrupts = false;
    test_gate_open(&gate);
    settled_stats();
    ASSERT_ARRAY(to, "(2,)", 7, 8);
}

TEST(a_call_that_fails_leaves_its_destination_as_it_was) {
    with_engine((tarry_engine_options){.max_pending_tasks = 1}, interrupt_ops_into);
}
