/* Seeded float32 arrays whose sums depend on their order, and a comparison of every bit. */
#ifndef TARRY_TESTS_NDARRAY_OPS_SAME_BITS_H
#define TARRY_TESTS_NDARRAY_OPS_SAME_BITS_H

#include <math.h>
#include <string.h>

#include "tests/support/arrays.h"

static uint64_t noise_seed = 1;

static inline int64_t between(int64_t least, int64_t most) {
    noise_seed = noise_seed * UINT64_C(6364136223846793005) + 1;
    return least + (int64_t)((noise_seed >> 24) % (uint64_t)(most - least + 1));
}

/* With `special`, a few elements are zeros, infinities or NaN. */
#define NOISE(...) noise(DIMS(__VA_ARGS__), false)
static inline tarry_array *noise(const int64_t *shape, size_t ndim, bool special) {
    static const double specials[] = {0, -0.0, -0.0, INFINITY, -INFINITY, NAN};
    size_t count = (size_t)tarry__shape_size(shape, ndim);
    double *numbers = calloc(count + 1, sizeof *numbers);
    ASSERT(numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = special && between(0, 99) == 0 ? specials[between(0, 5)]
                                                    : (double)between(-9999, 9999) / 7001;
    tarry_array *array = from_numbers(scope, TARRY_F32, shape, ndim, numbers, count);
    free(numbers);
    return array;
}

static inline float *read_floats(tarry_array *array, size_t count) {
    float *floats = calloc(count + 1, sizeof *floats);
    ASSERT(floats);
    ASSERT_OK(tarry_array_read(array, floats, count * sizeof *floats, TARRY_FOREVER));
    return floats;
}

/* Any NaN matches any other. */
static inline void assert_same_bits(tarry_array *actual, tarry_array *expected) {
    ASSERT(actual && expected);
    size_t ndim = tarry_array_ndim(expected), count = (size_t)tarry_array_size(expected);
    ASSERT_EQ(tarry_array_ndim(actual), ndim);
    for (size_t axis = 0; axis < ndim; axis++)
        ASSERT_EQ(tarry_array_shape(actual)[axis], tarry_array_shape(expected)[axis]);
    float *got = read_floats(actual, count), *wanted = read_floats(expected, count);
    for (size_t i = 0; i < count; i++)
        ASSERT_MSG(isnan(wanted[i])
                       ? isnan(got[i])
                       : got[i] == wanted[i] && !signbit(got[i]) == !signbit(wanted[i]),
                   "element %zu is %a, not %a", i, (double)got[i], (double)wanted[i]);
    free(got);
    free(wanted);
}

#endif
