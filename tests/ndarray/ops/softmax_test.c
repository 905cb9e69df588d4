/* Softmax and its logarithm, as ops. */
#include <math.h>

#include "tests/support/arrays.h"

ARRAY_TEST(softmax_follows_its_axis_and_does_not_overflow) {
    tarry_array *x = ARRAY(TARRY_F32, DIMS(2, 2), 1000, 1000, -INFINITY, 1000);
    ASSERT_ARRAY(tarry_op_softmax(scope, x, TARRY_NONE), "(2, 2)", 0.5, 0.5, 0, 1);
    ASSERT_ARRAY(tarry_op_softmax(scope, x, 0), "(2, 2)", 1, 0.5, 0, 0.5);
    tarry_op_softmax_into(scope, x, tarry_op_matrix_transpose(scope, x), 1);
    ASSERT_ARRAY(x, "(2, 2)", 1, 0, 0.5, 0.5);
}

ARRAY_TEST(log_softmax_is_finite_where_softmax_is_zero) {
    tarry_array *x = ARRAY(TARRY_F16, DIMS(2), 0, 1000);
    tarry_array *result = tarry_op_log_softmax(scope, x, 0);
    ASSERT_EQ(tarry_array_dtype(result), TARRY_F16);
    ASSERT_ARRAY(result, "(2,)", -1000, 0);
}

ARRAY_TEST(the_softmax_of_integers_has_double_precision) {
    double *result = to_numbers(scope, tarry_op_softmax(scope, COUNTING(TARRY_I8, 3), 0));
    for (int i = 0; i < 3; i++)
        ASSERT_NEAR(result[i], exp(i) / (1 + exp(1) + exp(2)), 1e-15);
    free(result);
}

ARRAY_TEST(softmax_keeps_empty_shapes_and_needs_an_axis) {
    ASSERT_EMPTY(tarry_op_softmax(scope, ZEROS(TARRY_F32, 0), 0), "(0,)");
    ASSERT_EMPTY(tarry_op_softmax(scope, ZEROS(TARRY_F32, 3, 0), 0), "(3, 0)");
    tarry_array *x = SCALAR(TARRY_F32, 1);
    ASSERT_REFUSED(tarry_op_softmax(attempt, x, -1), TARRY_ERR_INVALID,
                   "softmax: axis -1 is out of range for 0 dimensions");
}

static tarry_array *large_softmax(tarry_scope *in, tarry_generator *generator) {
    (void)generator;
    scope = in;
    tarry_array *x = tarry_op_sin(scope, COUNTING(TARRY_F32, 701, 523));
    return tarry_op_softmax(scope, tarry_op_log_softmax(scope, x, 0), 1);
}

TEST(a_large_softmax_gives_the_same_bits_with_any_number_of_workers) {
    assert_repeatable(large_softmax);
}

ARRAY_TEST(a_very_long_line_goes_into_a_destination) {
    const int64_t length = 1 << 19;
    tarry_array *to = tarry_op_ones(scope, &length, 1, TARRY_F32);
    tarry_op_softmax_into(scope, to, tarry_op_ones(scope, &length, 1, TARRY_F32), 0);
    ASSERT_ARRAY(tarry_op_min(scope, to, NO_DIMS, false), "()", 1.0 / (double)length);
    ASSERT_ARRAY(tarry_op_max(scope, to, NO_DIMS, false), "()", 1.0 / (double)length);
}
