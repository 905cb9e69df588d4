/* Seeded arrays of small whole numbers, for comparing ops with plain references. */
#ifndef TARRY_TESTS_NDARRAY_OPS_SEEDED_H
#define TARRY_TESTS_NDARRAY_OPS_SEEDED_H

#include "tests/support/arrays.h"

/* Each element is in [low, high). Its matrices are stored transposed and reversed. */
#define SEEDED(dtype, seed, low, high, ...) seeded(dtype, seed, low, high, DIMS(__VA_ARGS__))
static inline tarry_array *seeded(tarry_dtype dtype, uint64_t seed, int64_t low, int64_t high,
                                  const int64_t *shape, size_t ndim) {
    size_t count = (size_t)tarry__shape_size(shape, ndim);
    double *numbers = calloc(count + 1, sizeof *numbers);
    ASSERT(numbers);
    for (size_t i = 0; i < count; i++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;
        numbers[i] = (double)(low + (int64_t)((seed >> 20) % (uint64_t)(high - low)));
    }
    tarry_array *array = from_numbers(scope, dtype, shape, ndim, numbers, count);
    free(numbers);
    if (ndim > 1)
        array = tarry_op_matrix_transpose(
            scope, tarry_op_copy(scope, tarry_op_matrix_transpose(scope, array)));
    return EVERY(array, -1);
}

#endif
