/* take through its public wrapper: shapes, index dtypes and errors. */
#include "tests/ndarray/ops/numbers.h"

TEST_LOOP(take_puts_the_shape_of_the_indices_at_the_axis, TARRY_U64 - TARRY_I8 + 1) {
    workspace space = open_workspace(2);
    tarry_scope *scope = space.scope;
    tarry_dtype dtype = (tarry_dtype)(TARRY_I8 + _i);
    tarry_array *x = from_numbers(scope, TARRY_F32, DIMS(2, 3), NUMBERS(1, 2, 3, 4, 5, 6));
    tarry_array *pair = from_numbers(scope, dtype, DIMS(2, 1), NUMBERS(1, 0));
    tarry_array *one = from_numbers(scope, dtype, NULL, 0, NUMBERS(1));
    assert_numbers(scope, tarry_op_take(scope, x, pair, 0), "(2, 1, 3)", NUMBERS(4, 5, 6, 1, 2, 3));
    assert_numbers(scope, tarry_op_take(scope, x, pair, -1), "(2, 2, 1)", NUMBERS(2, 1, 5, 4));
    assert_numbers(scope, tarry_op_take(scope, tarry_op_matrix_transpose(scope, x), one, 0), "(2,)",
                   NUMBERS(2, 5));
    assert_numbers(scope, tarry_op_take(scope, x, tarry_op_zeros(scope, DIMS(0), dtype), 1),
                   "(2, 0)", NULL, 0);
    close_workspace(space);
}

TEST(take_counts_negative_indices_from_the_end) {
    workspace space = open_workspace(2);
    tarry_array *x = from_numbers(space.scope, TARRY_U8, DIMS(3), NUMBERS(7, 8, 9));
    tarry_array *indices = from_numbers(space.scope, TARRY_I8, DIMS(2), NUMBERS(-1, -3));
    assert_numbers(space.scope, tarry_op_take(space.scope, x, indices, TARRY_NONE), "(2,)",
                   NUMBERS(9, 7));
    close_workspace(space);
}

static tarry_error *take_one(tarry_scope *scope, int64_t size, tarry_dtype dtype, int64_t index) {
    tarry_array *indices = tarry_op_zeros(scope, DIMS(1), dtype);
    ASSERT_OK(tarry_array_write(indices, &index, sizeof index));
    tarry_array *x = tarry_op_zeros(scope, &size, 1, TARRY_F32);
    tarry_array *taken = tarry_op_take(scope, x, tarry_op_maximum(scope, indices, indices), 0);
    ASSERT_OK(tarry_scope_error(scope));
    return tarry_array_wait_to_read(taken, TARRY_FOREVER);
}

TEST(take_marks_its_result_when_a_computed_index_is_out_of_range) {
    workspace space = open_workspace(2);
    ASSERT_ERROR(take_one(space.scope, 3, TARRY_I64, 3), TARRY_ERR_INVALID,
                 "index 3 is out of range for axis 0 of size 3");
    ASSERT_ERROR(take_one(space.scope, 3, TARRY_I64, -4), TARRY_ERR_INVALID, "index -4 ");
    ASSERT_ERROR(take_one(space.scope, 3, TARRY_I64, INT64_MIN), TARRY_ERR_INVALID,
                 "index -9223372036854775808 ");
    ASSERT_ERROR(take_one(space.scope, 3, TARRY_U64, -1), TARRY_ERR_INVALID,
                 "index 18446744073709551615 ");
    ASSERT_ERROR(take_one(space.scope, 0, TARRY_I64, 0), TARRY_ERR_INVALID, "of size 0");
    close_workspace(space);
}

static tarry_error *take_from_cube(tarry_scope *scope, size_t ndim, tarry_dtype dtype,
                                   int64_t axis) {
    int64_t ones[TARRY_MAX_NDIM];
    for (size_t i = 0; i < ndim; i++)
        ones[i] = 1;
    tarry_op_take(scope, tarry_op_zeros(scope, ones, ndim, TARRY_F32),
                  tarry_op_zeros(scope, DIMS(1, 1), dtype), axis);
    return tarry_scope_reset(scope);
}

TEST(take_refuses_bad_arguments_at_the_call) {
    workspace space = open_workspace(1);
    ASSERT_ERROR(take_from_cube(space.scope, 1, TARRY_F32, 0), TARRY_ERR_INVALID,
                 "take: indices must be integers, not float32");
    ASSERT_ERROR(take_from_cube(space.scope, 1, TARRY_BOOL, 0), TARRY_ERR_INVALID, "not bool");
    ASSERT_ERROR(take_from_cube(space.scope, 2, TARRY_I32, TARRY_NONE), TARRY_ERR_INVALID,
                 "needs an axis");
    ASSERT_ERROR(take_from_cube(space.scope, 2, TARRY_I32, 2), TARRY_ERR_INVALID, "axis 2");
    ASSERT_ERROR(take_from_cube(space.scope, TARRY_MAX_NDIM, TARRY_I32, 0), TARRY_ERR_LIMIT,
                 "33 dimensions");
    close_workspace(space);
}
