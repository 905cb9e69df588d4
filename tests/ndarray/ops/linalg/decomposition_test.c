/* The linalg_ ops on the system's LAPACK: each driver's buffers, failures, bits, and the gate. */
#include <tarry/host.h>

#include "ndarray/ops/linalg/matrices.h"
#include "tests/ndarray/ops/same_bits.h"

#define OP(name, ...) tarry_op_##name(scope, __VA_ARGS__)

static const tarry_dtype dtypes[] = {TARRY_F32, TARRY_F64, TARRY_C64, TARRY_C128};

static tarry_array *matrices(tarry_dtype dtype, int64_t count, int64_t rows, int64_t columns) {
    tarry_array *x = NOISE(count, rows, columns);
    return OP(astype, tarry__is_complex(dtype) ? OP(complex, x, NOISE(count, rows, columns)) : x,
              dtype);
}

static tarry_array *adjoint(tarry_array *x) {
    return tarry__adjoint(scope, x);
}

static tarry_array *positive(tarry_array *x) {
    return OP(add, OP(matmul, x, adjoint(x)),
              OP(multiply, OP(eye, x->shape[1], TARRY_NONE, 0, x->dtype),
                 SCALAR(TARRY_F32, (double)x->shape[1])));
}

static tarry_array *scaled(tarry_array *columns, tarry_array *values) {
    return OP(multiply, columns, tarry__as_row(scope, values));
}

static void assert_near(tarry_array *actual, tarry_array *expected) {
    tarry_array *miss = OP(linalg_vector_norm, OP(subtract, actual, expected), NO_DIMS, false, 2);
    tarry_array *size = OP(linalg_vector_norm, expected, NO_DIMS, false, 2);
    double *share = to_numbers(scope, OP(divide, miss, size));
    ASSERT_MSG(*share < 300 * tarry__epsilon(expected->dtype), "off by %g", *share);
    free(share);
}

static void check_square(tarry_array *x) {
    tarry_array *p = positive(x), *values, *vectors, *sign, *logarithm;
    tarry_array *lower = OP(linalg_cholesky, p, false), *upper = OP(linalg_cholesky, p, true);
    assert_near(OP(matmul, lower, upper), p);
    assert_near(OP(linalg_solve_triangular, lower, p, true, false), upper);
    assert_near(OP(matmul, p, OP(linalg_solve, p, x)), x);
    assert_near(OP(linalg_inv, OP(linalg_inv, p)), p);
    tarry_op_linalg_eigh(scope, p, &values, &vectors);
    assert_near(scaled(vectors, values), OP(matmul, p, vectors));
    assert_near(OP(linalg_eigvalsh, p), values);
    tarry_op_linalg_slogdet(scope, OP(flip, p, DIMS(-2, -1)), &sign, &logarithm);
    assert_near(OP(multiply, sign, logarithm),
                OP(sum, OP(log, values), DIMS(-1), TARRY_NO_DTYPE, false));
    tarry_op_linalg_eig(scope, x, &values, &vectors);
    assert_near(scaled(vectors, values), OP(matmul, x, vectors));
    assert_near(OP(prod, OP(linalg_eigvals, x), DIMS(-1), TARRY_NO_DTYPE, false),
                OP(prod, values, DIMS(-1), TARRY_NO_DTYPE, false));
}

static void check_any(tarry_array *x) {
    tarry_array *left, *values, *right, *solution;
    for (int is_full = 0; is_full < 2; is_full++) {
        tarry_op_linalg_qr(scope, x, is_full, &left, &right);
        assert_near(OP(matmul, left, right), x);
        tarry_op_linalg_svd(scope, x, is_full, &left, &values, &right);
        const int64_t k = values->shape[1];
        assert_near(OP(matmul, scaled(PART(left, 0, k), values), OP(slice, right, 1, 0, k, 1)), x);
    }
    assert_near(OP(linalg_svdvals, x), values);
    tarry_op_linalg_lstsq(scope, x, PART(x, 0, 2), NAN, &solution, NULL, NULL);
    assert_near(OP(matmul, x, solution), PART(x, 0, 2));
}

static tarry_dtype current;

static void check_drivers(void) {
    static const int64_t shapes[][2] = {{2, 2}, {7, 7}, {33, 33}, {60, 27}, {3, 50}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        tarry_array *x = matrices(current, 2, shapes[i][0], shapes[i][1]);
        if (shapes[i][0] == shapes[i][1])
            check_square(x);
        check_any(x);
    }
}

TEST_LOOP(the_factors_of_a_matrix_give_it_back, 4) {
    current = dtypes[_i];
    with_engine((tarry_engine_options){.workers = 2}, check_drivers);
}

ARRAY_TEST(a_failure_marks_each_result_and_names_the_first_matrix) {
    tarry_array *x = positive(matrices(TARRY_F64, 3000, 2, 2)), *values, *vectors;
    tarry_op_copy_into(scope, OP(slice, x, 0, 1400, TARRY_NONE, 7), SCALAR(TARRY_F64, 1));
    tarry_error *error = tarry_array_wait_to_read(OP(linalg_inv, x), TARRY_FOREVER);
    ASSERT_EQ(tarry_error_subject(error), TARRY_ABOUT_MATRIX);
    ASSERT_ERROR(error, TARRY_ERR_INVALID, "the matrix at index (1400,) of the batch is singular");
    tarry_op_linalg_eigh(scope, ARRAY(TARRY_F32, DIMS(2, 2), 1, 0, NAN, 1), &values, &vectors);
    ASSERT_ERROR(tarry_array_wait_to_read(values, TARRY_FOREVER), TARRY_ERR_INVALID, "NaN");
    ASSERT_ERROR(tarry_array_wait_to_read(vectors, TARRY_FOREVER), TARRY_ERR_INVALID, "NaN");
    ASSERT_ARRAY(OP(linalg_det, ARRAY(TARRY_I8, DIMS(2, 2), 1, 2, 4, 6)), "()", -2);
    ASSERT_ERROR(tarry_linalg_set_library("another.so"), TARRY_ERR_INVALID, "already");
}

enum {
    SIZES = 3,
    ROUNDS = 4
};

static const int64_t sizes[SIZES][2] = {{300, 5}, {6, 40}, {1, 128}};
static float *first_bits[SIZES];

/* Large and small matrices take turns, and those of all rounds are pending at once. */
static void compare_with_first_bits(void) {
    tarry_array *inputs[SIZES], *results[ROUNDS * SIZES];
    noise_seed = 1;
    for (size_t i = 0; i < SIZES; i++)
        inputs[i] = matrices(TARRY_F32, sizes[i][0], sizes[i][1], sizes[i][1]);
    for (size_t i = 0; i < (size_t)ROUNDS * SIZES; i++)
        results[i] = OP(linalg_inv, inputs[i % SIZES]);
    for (size_t i = 0; i < (size_t)ROUNDS * SIZES; i++) {
        const size_t count = (size_t)results[i]->size;
        float *bits = read_floats(results[i], count);
        if (!first_bits[i % SIZES]) {
            first_bits[i % SIZES] = bits;
            continue;
        }
        ASSERT(memcmp((void *)bits, (void *)first_bits[i % SIZES], count * sizeof *bits) == 0);
        free(bits);
    }
}

TEST(neither_the_workers_nor_other_ops_change_a_bit) {
    with_engine((tarry_engine_options){.workers = 1}, compare_with_first_bits);
    with_engine((tarry_engine_options){.workers = 5}, compare_with_first_bits);
    for (size_t i = 0; i < SIZES; i++) {
        free(first_bits[i]);
        first_bits[i] = NULL;
    }
}
