/* Ops that make arrays. */
#include <math.h>

#include "ndarray/ops/attrs.h"
#include "tests/support/arrays.h"

ARRAY_TEST(constants_take_their_shape_and_dtype_from_the_call_or_an_array) {
    for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++) {
        tarry_array *ones = tarry_op_ones(scope, DIMS(2), dtype);
        tarry_array *zeros = tarry_op_zeros_like(scope, ones, TARRY_NO_DTYPE);
        ASSERT_ARRAY(ones, "(2,)", 1, 1);
        ASSERT_ARRAY(zeros, "(2,)", 0, 0);
        ASSERT_ARRAY(tarry_op_imag(scope, ones), "(2,)", 0, 0);
        ASSERT(tarry_array_dtype(zeros) == dtype && !tarry_array_is_allocated(zeros));
        ASSERT_ARRAY(tarry_op_eye(scope, 2, 3, 1, dtype), "(2, 3)", 0, 1, 0, 0, 0, 1);
    }
    tarry_array *broken = ZEROS(TARRY_I8, 2);
    mark_as_broken(broken);
    ASSERT_ARRAY(tarry_op_full_like(scope, broken, 2.5, TARRY_NO_DTYPE), "(2,)", 2, 2);
    ASSERT_ARRAY(tarry_op_full_like(scope, broken, 2.5, TARRY_F16), "(2,)", 2.5, 2.5);
    ASSERT_ARRAY(tarry_op_ones_like(scope, broken, TARRY_NO_DTYPE), "(2,)", 1, 1);
}

static tarry_array *arange(tarry_scope *in, tarry_value start, tarry_value stop, int64_t step,
                           tarry_dtype dtype) {
    tarry_value attrs[] = {start, stop, tarry__int_value(step), tarry__int_value(dtype)};
    tarry_array *result = NULL;
    tarry_invoke(in, tarry_table_find("arange"), NULL, 0, attrs, 4, &result);
    return result;
}

ARRAY_TEST(arange_is_exact_for_64_bit_integers) {
    tarry_value least = tarry__int_value(INT64_MIN), most = tarry__int_value(INT64_MAX);
    tarry_value top = {.kind = TARRY_VALUE_UINT, .integer = -1};
    int64_t got[3];
    ASSERT_OK(tarry_array_read(arange(scope, least, most, INT64_MAX, TARRY_I64), got, sizeof got,
                               TARRY_FOREVER));
    ASSERT(got[0] == INT64_MIN && got[1] == -1 && got[2] == INT64_MAX - 1);
    ASSERT_OK(tarry_array_read(arange(scope, top, tarry__int_value(0), -INT64_MAX, TARRY_U64), got,
                               sizeof got, TARRY_FOREVER));
    ASSERT(got[0] == -1 && got[1] == INT64_MIN && got[2] == 1);
    ASSERT_REFUSED(arange(attempt, least, most, 1, TARRY_I64), TARRY_ERR_LIMIT, "overflows");
    ASSERT_REFUSED(tarry_op_arange(attempt, 129, NAN, 1, TARRY_I8), TARRY_ERR_LIMIT,
                   "128 does not");
    ASSERT_REFUSED(tarry_op_arange(attempt, 0, 1, 0, TARRY_I8), TARRY_ERR_INVALID, "step is 0");
}

ARRAY_TEST(ranges_of_floats_hit_their_ends) {
    const tarry_dtype usual = TARRY_NO_DTYPE;
    ASSERT_ARRAY(tarry_op_arange(scope, 1, 0, -0.375, usual), "(3,)", 1, 0.625, 0.25);
    ASSERT_EMPTY(tarry_op_arange(scope, -1, NAN, 1, usual), "(0,)");
    ASSERT_ARRAY(tarry_op_linspace(scope, 0, 1, 2, usual, false), "(2,)", 0, 0.5);
    ASSERT_ARRAY(tarry_op_linspace(scope, 3, 9, 1, usual, true), "(1,)", 3);
    ASSERT_ARRAY(tarry_op_linspace(scope, -1, 0, 3, TARRY_I8, true), "(3,)", -1, -1, 0);
    ASSERT_ARRAY(tarry_op_linspace(scope, -1e308, 1e308, 3, usual, true), "(3,)", -1e308, 0, 1e308);
    tarry_array *large = tarry_op_arange(scope, 200000, NAN, 1, TARRY_I32);
    ASSERT_ARRAY(EVERY(large, 66666), "(4,)", 0, 66666, 133332, 199998);
}

ARRAY_TEST(triangles_and_diagonals_take_any_offset) {
    tarry_array *x = tarry_op_flip(scope, COUNTING(TARRY_F16, 2, 3), NO_DIMS);
    ASSERT_ARRAY(tarry_op_tril(scope, x, 0), "(2, 3)", 5, 0, 0, 2, 1, 0);
    ASSERT_ARRAY(tarry_op_triu(scope, x, 1), "(2, 3)", 0, 4, 3, 0, 0, 0);
    ASSERT_ARRAY(tarry_op_tril(scope, x, INT64_MAX), "(2, 3)", 5, 4, 3, 2, 1, 0);
    ASSERT_ARRAY(tarry_op_diagonal(scope, x, -1, 1, 0), "(2,)", 4, 0);
    ASSERT_EMPTY(tarry_op_diagonal(scope, x, -INT64_MAX, 0, 1), "(0,)");
}

ARRAY_TEST(meshgrid_swaps_the_first_two_axes_unless_told_not_to) {
    tarry_array *vectors[] = {COUNTING(TARRY_I8, 3), COUNTING(TARRY_F32, 2)}, *grids[2] = {0};
    tarry_op_meshgrid(scope, vectors, 2, TARRY_NONE, grids);
    ASSERT_ARRAY(grids[0], "(2, 3)", 0, 1, 2, 0, 1, 2);
    ASSERT_ARRAY(grids[1], "(2, 3)", 0, 0, 0, 1, 1, 1);
    tarry_op_meshgrid(scope, vectors, 2, 1, vectors);
    ASSERT_ARRAY(vectors[0], "(3, 2)", 0, 0, 1, 1, 2, 2);
}

ARRAY_TEST(shape_of_needs_none_of_the_data) {
    tarry_array *x = ZEROS(TARRY_F32, 3, 0, 2), *broken = ZEROS(TARRY_I8, 5);
    mark_as_broken(broken);
    ASSERT_ARRAY(tarry_op_shape_of(scope, x), "(3,)", 3, 0, 2);
    ASSERT_ARRAY(tarry_op_shape_of(scope, broken), "(1,)", 5);
    ASSERT_EMPTY(tarry_op_shape_of(scope, SCALAR(TARRY_F32, 1)), "(0,)");
}
