/* Products, reductions, scatters and sorts of complex numbers, against real ops on their parts. */
#include "ndarray/core/array.h"
#include "tests/ndarray/ops/numbers.h"

typedef struct {
    tarry_array *real, *imaginary, *whole;
} parts;

/* Small whole numbers, whose sums are exact in any order. */
static tarry_array *draw(tarry_scope *scope, tarry_dtype dtype, const int64_t *shape, size_t ndim) {
    static uint32_t state = 1;
    const size_t size = (size_t)tarry__shape_size(shape, ndim);
    double *numbers = calloc(size, sizeof *numbers);
    ASSERT(numbers);
    for (size_t i = 0; i < size; i++)
        numbers[i] = (double)((state = state * 1664525 + 1013904223) >> 29) - 4;
    tarry_array *array = from_numbers(scope, dtype, shape, ndim, numbers, size);
    free(numbers);
    return array;
}

static parts draw_parts(tarry_scope *scope, tarry_dtype dtype, const int64_t *shape, size_t ndim) {
    tarry_array *real = draw(scope, dtype, shape, ndim), *other = draw(scope, dtype, shape, ndim);
    return (parts){real, other, tarry_op_complex(scope, real, other)};
}

static tarry_array *by_columns(tarry_scope *scope, tarry_array *x) {
    return tarry_op_matrix_transpose(scope,
                                     tarry_op_copy(scope, tarry_op_matrix_transpose(scope, x)));
}

static void assert_same(tarry_scope *scope, tarry_array *got, tarry_array *expected) {
    ASSERT_OK(tarry_scope_error(scope));
    ASSERT(tarry_array_dtype(got) == tarry_array_dtype(expected) &&
           TARRY__SAME_SHAPE(got, expected));
    assert_numbers(scope, tarry_op_all(scope, tarry_op_equal(scope, got, expected), NULL, 0, false),
                   "()", NUMBERS(1));
}

static tarry_dtype dtype_of(int turn) {
    return turn % 2 ? TARRY_F64 : TARRY_F32;
}

TEST_LOOP(a_complex_product_is_made_of_four_real_ones, 2) {
    static const int64_t sizes[][4] = {{1, 1, 4100, 1}, {1, 2, 40, 401}, {1, 401, 40, 3},
                                       {1, 17, 5, 19},  {1501, 3, 2, 3}, {3, 33, 70, 1}};
    workspace space = open_workspace(3);
    tarry_scope *scope = space.scope;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const int64_t *n = sizes[i];
        const parts a = draw_parts(scope, dtype_of(_i), DIMS(n[0], n[1], n[2]));
        const parts b = draw_parts(scope, dtype_of(_i), DIMS(n[0], n[2], n[3]));
        tarry_array *of_real = tarry_op_complex(scope, tarry_op_matmul(scope, a.real, b.real),
                                                tarry_op_matmul(scope, a.real, b.imaginary));
        tarry_array *of_imaginary = tarry_op_complex(
            scope, tarry_op_negative(scope, tarry_op_matmul(scope, a.imaginary, b.imaginary)),
            tarry_op_matmul(scope, a.imaginary, b.real));
        for (int layout = 0; layout < 4; layout++) {
            tarry_array *left = layout & 1 ? by_columns(scope, a.whole) : a.whole;
            tarry_array *right = layout & 2 ? by_columns(scope, b.whole) : b.whole;
            assert_same(scope, tarry_op_matmul(scope, left, right),
                        tarry_op_add(scope, of_real, of_imaginary));
            assert_same(scope, tarry_op_matmul(scope, a.real, right), of_real);
        }
        ASSERT_OK(tarry_scope_reset(scope));
    }
    close_workspace(space);
}

TEST_LOOP(complex_sums_add_each_part_by_itself, 4) {
    workspace space = open_workspace(3);
    tarry_scope *scope = space.scope;
    const int64_t axis = _i / 2;
    const parts x = draw_parts(scope, dtype_of(_i), DIMS(3, 20001));
    tarry_array *indices = tarry_op_astype(scope, draw(scope, TARRY_I8, DIMS(3)), TARRY_BOOL);
    indices = tarry_op_astype(scope, indices, TARRY_I64);
    tarry_array *const inputs[] = {x.real, x.imaginary, x.whole};
    tarry_array *sums[4][3];
    for (size_t i = 0; i < 3; i++) {
        tarry_array *own = inputs[i];
        sums[0][i] =
            tarry_op_sum(scope, tarry_op_add(scope, own, own), NULL, 0, TARRY_NO_DTYPE, false);
        sums[1][i] = tarry_op_mean(scope, own, &axis, 1, true);
        sums[2][i] = tarry_op_cumulative_sum(scope, own, axis, TARRY_NO_DTYPE, true);
        sums[3][i] = tarry_op_scatter_add(scope, (tarry_array *[]){own, indices, own}, 3);
    }
    for (size_t op = 0; op < 4; op++)
        assert_same(scope, sums[op][2], tarry_op_complex(scope, sums[op][0], sums[op][1]));
    close_workspace(space);
}

TEST_LOOP(complex_products_along_an_axis_multiply_in_turn, 2) {
    workspace space = open_workspace(3);
    tarry_scope *scope = space.scope;
    tarry_array *x = draw_parts(scope, dtype_of(_i), DIMS(2, 3, 131)).whole, *slices[3];
    tarry_op_unstack(scope, x, 1, slices);
    slices[1] = tarry_op_multiply(scope, slices[0], slices[1]);
    slices[2] = tarry_op_multiply(scope, slices[1], slices[2]);
    tarry_array *rows = tarry_op_copy(scope, tarry_op_matrix_transpose(scope, x));
    assert_same(scope, tarry_op_prod(scope, x, DIMS(1), TARRY_NO_DTYPE, false), slices[2]);
    assert_same(scope, tarry_op_prod(scope, rows, DIMS(2), TARRY_NO_DTYPE, false), slices[2]);
    assert_same(scope, tarry_op_cumulative_prod(scope, x, 1, TARRY_NO_DTYPE, false),
                tarry_op_stack(scope, slices, 3, 1));
    close_workspace(space);
}

TEST_LOOP(complex_numbers_go_by_their_real_and_then_their_imaginary_parts, 2) {
    workspace space = open_workspace(3);
    tarry_scope *scope = space.scope;
    const parts x = draw_parts(scope, dtype_of(_i), DIMS(3000, 3));
    tarry_array *ten = from_numbers(scope, dtype_of(_i), DIMS(1), NUMBERS(10));
    tarry_array *keys = tarry_op_add(scope, tarry_op_multiply(scope, x.real, ten), x.imaginary);
    assert_same(scope, tarry_op_argsort(scope, x.whole, 0, true, true),
                tarry_op_argsort(scope, keys, 0, true, true));
    tarry_array *const inputs[] = {x.whole, keys};
    tarry_array *places[2];
    for (size_t i = 0; i < 2; i++) {
        tarry_array *flat = tarry_op_reshape(scope, inputs[i], DIMS(-1), false);
        places[i] = tarry_op_searchsorted(scope, tarry_op_sort(scope, flat, 0, false, true),
                                          inputs[i], NULL, 1);
    }
    assert_same(scope, places[0], places[1]);
    close_workspace(space);
}

static tarry_array *multiply_and_reduce(tarry_scope *scope, tarry_generator *generator) {
    tarry_array *halves[2];
    for (size_t i = 0; i < 2; i++)
        halves[i] = tarry_op_normal(scope, generator, DIMS(450, 9, 9), 0, 1, TARRY_F32);
    tarry_array *x = tarry_op_complex(scope, halves[0], halves[1]);
    tarry_array *rows = tarry_op_reshape(scope, tarry_op_matmul(scope, x, x), DIMS(450, 81), false);
    tarry_array *column =
        tarry_op_matrix_transpose(scope, tarry_op_mean(scope, rows, DIMS(0), true));
    tarry_array *spreads = tarry_op_std(scope, rows, DIMS(1), 0, true);
    return tarry_op_abs(scope, tarry_op_add(scope, tarry_op_matmul(scope, rows, column), spreads));
}

TEST(the_number_of_workers_changes_no_bit_of_complex_totals) {
    assert_repeatable(multiply_and_reduce);
}
