/* Plain scalar references for elements. A long double holds every value of every dtype exactly. */
#ifndef TARRY_TESTS_NDARRAY_KERNELS_ELEMENTS_H
#define TARRY_TESTS_NDARRAY_KERNELS_ELEMENTS_H

#include "ndarray/kernels/base/dtype.h"

uint64_t element_random(uint64_t *seed);

long double element_get(const void *data, tarry_dtype dtype, int64_t index);

/* What a cast of the value gives. An integer wraps, where a float saturates. */
long double element_cast(long double value, tarry_dtype from, tarry_dtype to);

/* The gap between neighbouring floats of that dtype, around the value. */
long double element_ulp(long double value, tarry_dtype dtype);

/* Equal with the same sign, or both NaN. */
bool element_same(long double a, long double b);

/* A seeded mix of special values, ordinary ones and random bits. The caller frees it. */
void *elements_sample(tarry_dtype dtype, int64_t count, uint64_t seed);

#endif
