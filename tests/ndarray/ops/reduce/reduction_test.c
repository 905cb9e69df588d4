/* Reductions: axes, dtypes and edge shapes. */
#include <math.h>

#include "tests/support/arrays.h"

static tarry_array *sum(tarry_array *x, const int64_t *axes, size_t count, bool keepdims) {
    return tarry_op_sum(scope, x, axes, count, TARRY_NO_DTYPE, keepdims);
}

ARRAY_TEST(any_set_of_axes_is_reduced_and_may_be_kept) {
    tarry_array *x = COUNTING(TARRY_F32, 2, 3, 2);
    ASSERT_ARRAY(sum(x, NO_DIMS, false), "()", 66);
    ASSERT_ARRAY(sum(x, NO_DIMS, true), "(1, 1, 1)", 66);
    ASSERT_ARRAY(sum(x, DIMS(1), false), "(2, 2)", 6, 9, 24, 27);
    ASSERT_ARRAY(sum(x, DIMS(-1, 0), true), "(1, 3, 1)", 14, 22, 30);
    ASSERT_ARRAY(sum(COUNTING(TARRY_F32, 2), (int64_t[1]){0}, 0, false), "(2,)", 0, 1);
}

ARRAY_TEST(each_reduction_gives_its_own_value) {
    tarry_array *x = ARRAY(TARRY_I8, DIMS(2, 3), 4, -2, 4, 0, 1, 5);
    ASSERT_ARRAY(tarry_op_prod(scope, x, DIMS(1), TARRY_NO_DTYPE, false), "(2,)", -32, 0);
    ASSERT_ARRAY(tarry_op_max(scope, x, DIMS(0), false), "(3,)", 4, 1, 5);
    ASSERT_ARRAY(tarry_op_min(scope, x, DIMS(1), true), "(2, 1)", -2, 0);
    ASSERT_ARRAY(tarry_op_mean(scope, x, DIMS(0), false), "(3,)", 2, -0.5, 4.5);
    ASSERT_ARRAY(tarry_op_all(scope, x, DIMS(1), false), "(2,)", 1, 0);
    ASSERT_ARRAY(tarry_op_any(scope, PART(x, 0, 1), DIMS(1), false), "(2,)", 1, 0);
    ASSERT_ARRAY(tarry_op_count_nonzero(scope, x, DIMS(1), false), "(2,)", 3, 2);
    ASSERT_ARRAY(tarry_op_argmax(scope, x, -1, false), "(2,)", 0, 2);
    ASSERT_ARRAY(tarry_op_argmin(scope, tarry_op_matrix_transpose(scope, x), TARRY_NONE, true),
                 "(1, 1)", 2);
}

ARRAY_TEST(sums_widen_integers_unless_a_dtype_is_given) {
    tarry_array *x = ARRAY(TARRY_U8, DIMS(2), 200, 100);
    ASSERT_EQ(tarry_array_dtype(sum(x, NO_DIMS, false)), TARRY_U64);
    ASSERT_EQ(tarry_array_dtype(sum(ZEROS(TARRY_BOOL, 2), NO_DIMS, false)), TARRY_I64);
    ASSERT_EQ(tarry_array_dtype(sum(ZEROS(TARRY_F16, 2), NO_DIMS, false)), TARRY_F16);
    ASSERT_ARRAY(sum(x, NO_DIMS, false), "()", 300);
    ASSERT_ARRAY(tarry_op_sum(scope, x, NO_DIMS, TARRY_U8, false), "()", 44);
    tarry_array *halves = ARRAY(TARRY_F32, DIMS(2), 1.5, 2.5);
    ASSERT_ARRAY(tarry_op_sum(scope, halves, NO_DIMS, TARRY_I32, false), "()", 3);
}

ARRAY_TEST(the_correction_comes_off_the_divisor) {
    tarry_array *x = ARRAY(TARRY_F64, DIMS(2, 2), 1e9 + 1, 1e9 + 5, 2, 4);
    ASSERT_ARRAY(tarry_op_var(scope, x, DIMS(1), 0, false), "(2,)", 4, 1);
    ASSERT_ARRAY(tarry_op_var(scope, x, DIMS(1), 1, true), "(2, 1)", 8, 2);
    ASSERT_ARRAY(tarry_op_std(scope, x, DIMS(1), 1.5, false), "(2,)", 4, 2);
    ASSERT_ARRAY(tarry_op_var(scope, x, DIMS(1), 2, false), "(2,)", NAN, NAN);
}

ARRAY_TEST(no_elements_give_the_identity_and_no_axes_give_the_element) {
    tarry_array *x = ZEROS(TARRY_F32, 3, 0);
    ASSERT_ARRAY(sum(x, DIMS(1), false), "(3,)", 0, 0, 0);
    ASSERT_ARRAY(tarry_op_prod(scope, ZEROS(TARRY_I8, 0), NO_DIMS, TARRY_NO_DTYPE, false), "()", 1);
    ASSERT_ARRAY(tarry_op_mean(scope, x, NO_DIMS, false), "()", NAN);
    ASSERT_ARRAY(tarry_op_all(scope, x, NO_DIMS, false), "()", 1);
    ASSERT_ARRAY(tarry_op_any(scope, x, NO_DIMS, false), "()", 0);
    ASSERT_EMPTY(tarry_op_max(scope, x, DIMS(0), false), "(0,)");
    ASSERT_ARRAY(sum(ZEROS(TARRY_F32, INT64_C(1) << 50, 0), NO_DIMS, false), "()", 0);
    ASSERT_ARRAY(sum(SCALAR(TARRY_F32, 3), NO_DIMS, true), "()", 3);
    ASSERT_ARRAY(tarry_op_argmax(scope, SCALAR(TARRY_F32, 3), TARRY_NONE, false), "()", 0);
}

ARRAY_TEST(a_reduction_may_be_written_over_part_of_its_input) {
    tarry_array *x = COUNTING(TARRY_I32, 2, 3);
    tarry_op_sum_into(scope, PART(x, 0, 1), x, DIMS(1), TARRY_NO_DTYPE, true);
    ASSERT_ARRAY(x, "(2, 3)", 3, 1, 2, 12, 4, 5);
}

ARRAY_TEST(bad_axes_and_destinations_are_refused) {
    const tarry_code invalid = TARRY_ERR_INVALID;
    tarry_array *x = ZEROS(TARRY_F32, 3, 0);
    ASSERT_REFUSED(tarry_op_mean(attempt, x, DIMS(-3), false), invalid,
                   "mean: axis -3 is out of range for 2 dimensions");
    ASSERT_REFUSED(tarry_op_mean(attempt, x, DIMS(0, -2), false), invalid, "axis 0 is named twice");
    ASSERT_REFUSED(tarry_op_max(attempt, x, NO_DIMS, false), invalid,
                   "max: axis 1 of shape (3, 0) has no elements");
    ASSERT_REFUSED(tarry_op_argmax(attempt, x, 1, false), invalid, "has no elements");
    ASSERT_REFUSED(tarry_op_sum(attempt, x, NO_DIMS, 99, false), invalid, "99, which is not");
    ASSERT_REFUSED(tarry_op_mean_into(attempt, x, x, DIMS(1), true), invalid, "does not fit");
}

static tarry_array *large_reductions(tarry_scope *in, tarry_generator *generator) {
    (void)generator;
    scope = in;
    tarry_array *x = tarry_op_sin(scope, COUNTING(TARRY_F32, 701, 523));
    return tarry_op_multiply(scope, tarry_op_var(scope, x, DIMS(0), 1, false),
                             sum(x, NO_DIMS, false));
}

TEST(large_reductions_give_the_same_bits_with_any_number_of_workers) {
    assert_repeatable(large_reductions);
}
