/* Sorting, searching and the set functions. */
#include <math.h>

#include "tests/ndarray/ops/seeded.h"

/* Strictly increasing (value, index) pairs that come from x are its one stable order. */
static void check_sorted(tarry_array *x, size_t axis, bool descending) {
    int64_t length = tarry_array_shape(x)[axis], step = axis == 0 ? tarry_array_shape(x)[1] : 1;
    double *given = to_numbers(scope, x);
    double *values = to_numbers(scope, tarry_op_sort(scope, x, (int64_t)axis, descending, true));
    double *order = to_numbers(scope, tarry_op_argsort(scope, x, (int64_t)axis, descending, true));
    for (int64_t i = 0; i < tarry_array_size(x); i++) {
        int64_t place = i / step % length;
        ASSERT(order[i] >= 0 && order[i] < (double)length);
        ASSERT(values[i] == given[i + ((int64_t)order[i] - place) * step]);
        if (place > 0 && values[i] == values[i - step])
            ASSERT(order[i] > order[i - step]);
        else if (place > 0)
            ASSERT((values[i] < values[i - step]) == descending);
    }
    free(given);
    free(values);
    free(order);
}

ARRAY_TEST(short_and_long_rows_sort_stably_both_ways) {
    for (size_t way = 0; way < 4; way++) {
        for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++)
            check_sorted(SEEDED(dtype, way, -300, 300, 7, 200), way % 2, way / 2);
        check_sorted(SEEDED(TARRY_I64, way, -(INT64_C(1) << 42), INT64_C(1) << 42, 150, 150),
                     way % 2, way / 2);
    }
}

ARRAY_TEST(nans_sort_last_and_zeros_keep_their_signs) {
    for (tarry_dtype dtype = TARRY_F16; dtype <= TARRY_F64; dtype++) {
        tarry_array *x = ARRAY(dtype, DIMS(7), -NAN, 0, INFINITY, -0.0, NAN, -INFINITY, 0);
        ASSERT_ARRAY(tarry_op_argsort(scope, x, 0, false, true), "(7,)", 5, 1, 3, 6, 2, 0, 4);
        ASSERT_ARRAY(tarry_op_argsort(scope, x, 0, true, true), "(7,)", 2, 1, 3, 6, 5, 0, 4);
        ASSERT_ARRAY(tarry_op_signbit(scope, tarry_op_sort(scope, x, 0, false, true)), "(7,)", 1, 0,
                     1, 0, 0, 1, 0);
        ASSERT_ARRAY(tarry_op_isin(scope, x, PART(x, 0, 2), false), "(7,)", 0, 1, 0, 1, 0, 0, 1);
    }
}

static void check_searches(tarry_array *x1, tarry_array *x2) {
    tarry_array *sorter = tarry_op_argsort(scope, x1, 0, false, true);
    tarry_array *sorted = EVERY(tarry_op_sort(scope, x1, 0, true, true), -1);
    double *among = to_numbers(scope, x1), *wanted = to_numbers(scope, x2);
    double *left = to_numbers(scope, tarry_op_searchsorted(scope, sorted, x2, NULL, 0));
    double *right = to_numbers(scope, tarry_op_searchsorted(scope, x1, x2, sorter, 1));
    double *absent = to_numbers(scope, tarry_op_isin(scope, x2, x1, true));
    for (int64_t i = 0; i < tarry_array_size(x2); i++) {
        int less = 0, equal = 0;
        for (int64_t j = 0; j < tarry_array_size(x1); j++) {
            less += among[j] < wanted[i];
            equal += among[j] == wanted[i];
        }
        ASSERT(left[i] == less && right[i] == less + equal && absent[i] == !equal);
    }
    free(among);
    free(wanted);
    free(left);
    free(right);
    free(absent);
}

ARRAY_TEST(searches_match_counting) {
    for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++) {
        for (int64_t length = 0; length < 30; length += 1 + length / 2)
            check_searches(SEEDED(dtype, 1, -9, 9, length),
                           SEEDED(length % 2 ? dtype : TARRY_I8, 2, -11, 11, 5, 7));
    }
}

ARRAY_TEST(isin_compares_signed_and_unsigned_exactly) {
    tarry_array *large = ZEROS(TARRY_U64, 3), *small = ZEROS(TARRY_I64, 3);
    ASSERT_OK(tarry_array_write(large, (uint64_t[]){UINT64_MAX, INT64_MAX, 5}, 24));
    ASSERT_OK(tarry_array_write(small, (int64_t[]){-1, INT64_MAX - 1, 5}, 24));
    ASSERT_ARRAY(tarry_op_isin(scope, large, small, false), "(3,)", 0, 0, 1);
    ASSERT_ARRAY(tarry_op_isin(scope, small, large, false), "(3,)", 0, 0, 1);
}

ARRAY_TEST(unique_describes_the_runs_of_equal_elements) {
    tarry_array *values = NULL, *indices = NULL, *inverse = NULL, *counts = NULL;
    tarry_array *x = ARRAY(TARRY_F32, DIMS(2, 3), 4, NAN, 0, NAN, -0.0, 4);
    tarry_op_unique_all(scope, x, &values, &indices, &inverse, &counts);
    ASSERT_ARRAY(PART(values, 0, 2), "(2,)", 0, 4);
    ASSERT_ARRAY(indices, "(4,)", 2, 0, 1, 3);
    ASSERT_ARRAY(inverse, "(2, 3)", 1, 2, 0, 3, 0, 1);
    ASSERT_ARRAY(counts, "(4,)", 2, 2, 1, 1);
    tarry_op_unique_counts(scope, ARRAY(TARRY_BOOL, DIMS(3), 1, 0, 1), &values, &counts);
    ASSERT_ARRAY(counts, "(2,)", 1, 2);
    tarry_op_unique_inverse(scope, SCALAR(TARRY_U8, 9), &values, &inverse);
    ASSERT_ARRAY(values, "(1,)", 9);
    ASSERT_ARRAY(inverse, "()", 0);
    tarry_op_unique_inverse(scope, ZEROS(TARRY_U8, 3, 0), &values, &inverse);
    ASSERT_EMPTY(inverse, "(3, 0)");
    ASSERT_ARRAY(tarry_op_unique_values(scope, ARRAY(TARRY_I8, DIMS(3), 2, -1, 2)), "(2,)", -1, 2);
}
