/* Reading and writing the host's bytes. */
#include "tests/support/arrays.h"

ARRAY_TEST(writes_behind_queued_work_return_at_once_and_keep_their_order) {
    tarry_array *x = ZEROS(TARRY_I32, 4);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    int32_t values[] = {1, 2, 3, 4};
    ASSERT_OK(tarry_array_write(x, values, sizeof values));
    tarry_array *between = tarry_op_copy(scope, x);
    values[0] = 8;
    ASSERT_OK(tarry_array_write(EVERY(x, -2), values, 2 * sizeof *values));
    memset(values, 0, sizeof values);
    ASSERT_ERROR(tarry_array_read(x, values, sizeof values, TEST_BRIEFLY), TARRY_ERR_TIMEOUT,
                 "gate");
    test_gate_open(&gate);
    ASSERT_ARRAY(between, "(4,)", 1, 2, 3, 4);
    ASSERT_ARRAY(x, "(4,)", 1, 2, 3, 8);
}

ARRAY_TEST(a_staged_write_follows_the_strides_of_a_view_that_covers_its_chunk) {
    tarry_array *x = ZEROS(TARRY_U8, 2, 3);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {READS(tarry_array_var(x))});
    ASSERT_OK(tarry_array_write(tarry_op_matrix_transpose(scope, x), "\1\2\3\4\5\6", 6));
    ASSERT_OK(tarry_array_write(PART(x, 0, 0), NULL, 0));
    test_gate_open(&gate);
    ASSERT_ARRAY(x, "(2, 3)", 1, 3, 5, 2, 4, 6);
}

ARRAY_TEST(host_bytes_need_no_alignment) {
    const double values[] = {1, 2, 3, 4, 5, 6};
    for (size_t shift = 0; shift < sizeof(double); shift++) {
        _Alignas(double) char bytes[sizeof values + sizeof(double)] = {0};
        tarry_array *x = ZEROS(TARRY_F64, 2, 3);
        tarry_array *view = EVERY(tarry_op_matrix_transpose(scope, x), -1);
        memcpy(bytes + shift, values, sizeof values);
        ASSERT_OK(tarry_array_write(view, bytes + shift, sizeof values));
        ASSERT_ARRAY(x, "(2, 3)", 2, 4, 6, 1, 3, 5);

        double seen[6];
        memset(bytes, 0, sizeof bytes);
        ASSERT_OK(tarry_array_read(view, bytes + shift, sizeof seen, TARRY_FOREVER));
        memcpy(seen, bytes + shift, sizeof seen);
        for (int i = 0; i < 6; i++)
            ASSERT_NEAR(seen[i], values[i], 0);
    }
}

ARRAY_TEST(a_read_gives_the_mark_until_the_whole_array_is_written) {
    tarry_array *x = ZEROS(TARRY_U8, 2);
    uint8_t bytes[2] = {5, 6};
    mark_as_broken(x);
    ASSERT_OK(tarry_array_write(PART(x, 0, 1), bytes, 1));
    ASSERT_ERROR(tarry_array_read(x, bytes, 2, TARRY_FOREVER), TARRY_ERR_TASK, "broken");
    ASSERT_OK(tarry_array_write(x, bytes, 2));
    ASSERT_ARRAY(x, "(2,)", 5, 6);
}

ARRAY_TEST(empty_arrays_take_no_bytes) {
    tarry_array *x = ZEROS(TARRY_F32, 3, 0);
    ASSERT_OK(tarry_array_write(x, NULL, 0));
    ASSERT_OK(tarry_array_read(x, NULL, 0, TARRY_FOREVER));
    ASSERT_EQ(settled_stats().allocations, 0);
}
