/* matmul through its public wrapper: shapes, dtypes, views and errors. */
#include <sys/wait.h>
#include <unistd.h>

#include "tests/ndarray/ops/numbers.h"

TEST_LOOP(matmul_takes_vectors_matrices_and_batches, TARRY_F64 - TARRY_I8 + 1) {
    tarry_dtype dtype = (tarry_dtype)(TARRY_I8 + _i);
    workspace space = open_workspace(2);
    tarry_scope *scope = space.scope;
    tarry_array *v = from_numbers(scope, dtype, DIMS(2), NUMBERS(1, 2));
    tarry_array *m = from_numbers(scope, dtype, DIMS(2, 3), NUMBERS(1, 2, 3, 4, 5, 6));
    tarry_array *t = tarry_op_matrix_transpose(scope, m);
    tarry_array *rows = from_numbers(scope, dtype, DIMS(2, 1, 1, 2), NUMBERS(1, 2, 3, 4));
    tarry_array *columns = from_numbers(scope, dtype, DIMS(3, 2, 1), NUMBERS(1, 0, 0, 1, 1, 1));

    ASSERT_EQ(tarry_array_dtype(tarry_op_matmul(scope, v, v)), dtype);
    assert_numbers(scope, tarry_op_matmul(scope, v, v), "()", NUMBERS(5));
    assert_numbers(scope, tarry_op_matmul(scope, v, m), "(3,)", NUMBERS(9, 12, 15));
    assert_numbers(scope, tarry_op_matmul(scope, t, v), "(3,)", NUMBERS(9, 12, 15));
    assert_numbers(scope, tarry_op_matmul(scope, m, t), "(2, 2)", NUMBERS(14, 32, 32, 77));
    assert_numbers(scope, tarry_op_matmul(scope, rows, v), "(2, 1, 1)", NUMBERS(5, 11));
    assert_numbers(scope, tarry_op_matmul(scope, v, columns), "(3, 1)", NUMBERS(1, 2, 3));
    assert_numbers(scope, tarry_op_matmul(scope, rows, columns), "(2, 3, 1, 1)",
                   NUMBERS(1, 2, 3, 3, 4, 7));
    close_workspace(space);
}

TEST(matmul_promotes_and_sums_halves_in_float32) {
    workspace space = open_workspace(2);
    tarry_scope *scope = space.scope;
    tarry_array *halves = from_numbers(scope, TARRY_F16, DIMS(3), NUMBERS(2048, 1, 1));
    tarry_array *bytes = from_numbers(scope, TARRY_U8, DIMS(3), NUMBERS(200, 200, 1));
    tarry_array *signs = from_numbers(scope, TARRY_I8, DIMS(3), NUMBERS(-1, -1, 1));
    tarry_array *flags = from_numbers(scope, TARRY_BOOL, DIMS(3), NUMBERS(1, 1, 1));
    assert_numbers(scope, tarry_op_matmul(scope, halves, flags), "()", NUMBERS(2050));
    assert_numbers(scope, tarry_op_matmul(scope, bytes, signs), "()", NUMBERS(-399));
    assert_numbers(scope, tarry_op_matmul(scope, flags, flags), "()", NUMBERS(1));
    close_workspace(space);
}

TEST(matmul_takes_empty_and_broadcast_inputs) {
    workspace space = open_workspace(2);
    tarry_scope *scope = space.scope;
    tarry_array *empty = tarry_op_zeros(scope, DIMS(2, 0), TARRY_F32);
    tarry_array *flipped = tarry_op_matrix_transpose(scope, empty);
    assert_numbers(scope, tarry_op_matmul(scope, empty, flipped), "(2, 2)", NUMBERS(0, 0, 0, 0));
    assert_numbers(scope, tarry_op_matmul(scope, flipped, empty), "(0, 0)", NULL, 0);

    tarry_array *row = from_numbers(scope, TARRY_F32, DIMS(2), NUMBERS(1, 2));
    tarry_array *wide = tarry_op_broadcast_to(scope, row, DIMS(2, 300, 2));
    assert_numbers(scope, tarry_op_matmul(scope, tarry_op_matrix_transpose(scope, wide), wide),
                   "(2, 2, 2)", NUMBERS(300, 600, 600, 1200, 300, 600, 600, 1200));
    close_workspace(space);
}

TEST(matmul_into_may_overwrite_its_input) {
    workspace space = open_workspace(2);
    tarry_array *m = from_numbers(space.scope, TARRY_F32, DIMS(2, 2), NUMBERS(1, 2, 3, 4));
    tarry_op_matmul_into(space.scope, m, m, m);
    assert_numbers(space.scope, m, "(2, 2)", NUMBERS(7, 10, 15, 22));
    close_workspace(space);
}

static tarry_error *multiply_shapes(tarry_scope *scope, const int64_t *a, size_t a_ndim,
                                    const int64_t *b, size_t b_ndim) {
    tarry_op_matmul(scope, tarry_op_zeros(scope, a, a_ndim, TARRY_F32),
                    tarry_op_zeros(scope, b, b_ndim, TARRY_F32));
    return tarry_scope_reset(scope);
}

TEST(matmul_names_shapes_that_do_not_fit) {
    workspace space = open_workspace(1);
    ASSERT_ERROR(multiply_shapes(space.scope, DIMS(3, 4), DIMS(5, 2)), TARRY_ERR_INVALID,
                 "matmul: shapes (3, 4) and (5, 2) do not align");
    ASSERT_ERROR(multiply_shapes(space.scope, NULL, 0, DIMS(2)), TARRY_ERR_INVALID,
                 "shapes () and (2,) need at least one dimension");
    ASSERT_ERROR(multiply_shapes(space.scope, DIMS(2, 1, 1), DIMS(3, 1, 1)), TARRY_ERR_INVALID,
                 "(2, 1, 1) and (3, 1, 1) do not broadcast");
    ASSERT_ERROR(multiply_shapes(space.scope, DIMS(INT64_C(1) << 40, 0), DIMS(0, INT64_C(1) << 40)),
                 TARRY_ERR_LIMIT, "overflows");
    close_workspace(space);
}

/* The first product fits the cache, and the second goes to a library. */
static tarry_array *large_product(tarry_scope *scope, tarry_generator *generator) {
    tarry_array *a = tarry_op_normal(scope, generator, DIMS(300, 200), 0, 1, TARRY_F32);
    tarry_array *b = tarry_op_normal(scope, generator, DIMS(300, 600), 0, 1, TARRY_F32);
    return tarry_op_matmul(scope, tarry_op_matmul(scope, a, tarry_op_matrix_transpose(scope, a)),
                           b);
}

TEST(matmul_bits_do_not_depend_on_the_workers) {
    assert_repeatable(large_product);
}

/* Static, so that what is still in use at exit does not count as leaked. */
static workspace abandoned;

TEST_LOOP(matmuls_may_be_running_at_exit, 2) {
    pid_t child = test_fork();
    if (child == 0) {
        abandoned = open_workspace(4);
        tarry_array *m = tarry_op_zeros(abandoned.scope, DIMS(384, 384), TARRY_F32);
        tarry_array *first = tarry_op_matmul(abandoned.scope, m, m);
        for (int i = 0; i < 200; i++)
            tarry_op_matmul(abandoned.scope, m, m);
        if (_i == 1)
            ASSERT_OK(tarry_array_wait_to_read(first, TARRY_FOREVER));
        exit(0);
    }
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0);
}
