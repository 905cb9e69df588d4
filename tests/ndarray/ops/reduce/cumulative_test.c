/* cumulative_sum and cumulative_prod. */
#include "tests/ndarray/ops/seeded.h"

static void check_running_sums(tarry_array *x, size_t axis) {
    const int64_t *shape = tarry_array_shape(x);
    int64_t step = tarry__shape_size(shape + axis + 1, tarry_array_ndim(x) - axis - 1);
    tarry_array *sums = tarry_op_cumulative_sum(scope, x, (int64_t)axis, TARRY_NO_DTYPE, false);
    double *expected = to_numbers(scope, x), *actual = to_numbers(scope, sums);
    for (int64_t i = 0; i < tarry_array_size(x); i++) {
        expected[i] += i / step % shape[axis] > 0 ? expected[i - step] : 0;
        ASSERT_NEAR(actual[i], expected[i], 0);
    }
    free(expected);
    free(actual);
}

ARRAY_TEST(running_sums_match_a_plain_loop) {
    for (size_t axis = 0; axis < 3; axis++) {
        for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++)
            check_running_sums(SEEDED(dtype, axis, -5, 9, 3, 7, 11), axis);
        check_running_sums(SEEDED(TARRY_F32, axis, -5, 9, 2, 130, 300), axis);
    }
}

ARRAY_TEST(running_totals_take_an_initial_value_and_edge_shapes) {
    tarry_array *x = ARRAY(TARRY_I8, DIMS(2, 2), 100, 2, -3, 4);
    ASSERT_ARRAY(tarry_op_cumulative_prod(scope, x, 1, 0, true), "(2, 3)", 1, 100, 200, 1, -3, -12);
    ASSERT_ARRAY(tarry_op_cumulative_prod(scope, x, 1, TARRY_I8, false), "(2, 2)", 100, -56, -3,
                 -12);
    ASSERT_ARRAY(tarry_op_cumulative_sum(scope, x, 0, 0, true), "(3, 2)", 0, 0, 100, 2, 97, 6);
    ASSERT_ARRAY(tarry_op_cumulative_prod(scope, ZEROS(TARRY_F16, 3, 0), 1, 0, true), "(3, 1)", 1,
                 1, 1);
    ASSERT_EMPTY(tarry_op_cumulative_sum(scope, ZEROS(TARRY_F32, 3, 0), 0, 0, true), "(4, 0)");
    ASSERT_ARRAY(tarry_op_cumulative_sum(scope, SCALAR(TARRY_U8, 7), TARRY_NONE, 0, true), "(2,)",
                 0, 7);
    ASSERT_REFUSED(tarry_op_cumulative_sum(attempt, x, TARRY_NONE, 0, false), TARRY_ERR_INVALID,
                   "needs an axis");
    tarry_array *largest = ZEROS(TARRY_U8, INT64_MAX);
    ASSERT_REFUSED(tarry_op_cumulative_sum(attempt, largest, 0, TARRY_U8, true), TARRY_ERR_LIMIT,
                   "overflows");
}

ARRAY_TEST(running_sums_keep_float32_precision_and_the_sign_of_zero) {
    tarry_array *halves = ARRAY(TARRY_F16, DIMS(3), 2048, 1, 1);
    ASSERT_ARRAY(tarry_op_cumulative_sum(scope, halves, 0, 0, false), "(3,)", 2048, 2048, 2050);
    tarry_array *sums = tarry_op_cumulative_sum(scope, ARRAY(TARRY_F32, DIMS(1), -0.0), 0, 0, true);
    ASSERT_ARRAY(tarry_op_signbit(scope, sums), "(2,)", 0, 1);
}
