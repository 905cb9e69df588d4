/* Running sums and products of floats, kept with more digits and more range than their terms have.
 *
 * A total is a few doubles. A sum of narrower floats needs only one. A sum of float64 also keeps
 * what its roundings added, and shrinks when it would overflow. A product keeps a
 * power of two apart. With a constant dtype and operation, the calls leave no tests of either. */
#ifndef TARRY_KERNELS_BASE_TOTAL_H
#define TARRY_KERNELS_BASE_TOTAL_H

#include <float.h>
#include <math.h>

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/base/half.h"

#define TARRY__TOTAL_INLINE __attribute__((always_inline)) static inline

/* Places in a total. */
enum {
    TARRY__TOTAL_VALUE,
    TARRY__TOTAL_EXCESS, /* is subtracted, since adding 0 would drop the sign of -0 */
    TARRY__TOTAL_LIMIT,  /* the greatest sum that needs no care, or negative once it has shrunk */
    TARRY__TOTAL_MOST_DOUBLES,
    TARRY__TOTAL_EXPONENT = TARRY__TOTAL_EXCESS,
};

TARRY__TOTAL_INLINE double tarry__load_float(const void *from, tarry_dtype dtype) {
    if (dtype == TARRY_F16)
        return tarry__f16_to_f32(*(const uint16_t *)from);
    if (dtype == TARRY_BF16)
        return tarry__bf16_to_f32(*(const uint16_t *)from);
    return dtype == TARRY_F32 ? *(const float *)from : *(const double *)from;
}

TARRY__TOTAL_INLINE void tarry__store_float(void *to, tarry_dtype dtype, double value) {
    if (dtype == TARRY_F16)
        *(uint16_t *)to = tarry__f32_to_f16((float)value);
    else if (dtype == TARRY_BF16)
        *(uint16_t *)to = tarry__f32_to_bf16((float)value);
    else if (dtype == TARRY_F32)
        *(float *)to = (float)value;
    else
        *(double *)to = value;
}

/* The doubles in a sum of terms of this dtype. A product has no more than the most. */
TARRY__TOTAL_INLINE int64_t tarry__sum_doubles(tarry_dtype dtype) {
    return dtype == TARRY_F64 ? TARRY__TOTAL_MOST_DOUBLES : 1;
}

TARRY__TOTAL_INLINE void tarry__sum_start(double *total, tarry_dtype dtype, double term) {
    total[TARRY__TOTAL_VALUE] = term;
    if (dtype == TARRY_F64) {
        total[TARRY__TOTAL_EXCESS] = 0;
        total[TARRY__TOTAL_LIMIT] = DBL_MAX;
    }
}

/* By how much the rounded `before + term` exceeds the exact one. */
TARRY__TOTAL_INLINE double tarry__excess_of_sum(double before, double term) {
    const double after = before + term, taken = after - before;
    return ((after - taken) - before) + (taken - term);
}

TARRY__TOTAL_INLINE double tarry__sum_add_with_care(double *total, double term) {
    const double shrink = 0x1p-64; /* enough for any number of terms */
    double *value = &total[TARRY__TOTAL_VALUE], *excess = &total[TARRY__TOTAL_EXCESS];
    if (!isfinite(*value) || !isfinite(term))
        return *value += term;
    if (total[TARRY__TOTAL_LIMIT] > 0) {
        total[TARRY__TOTAL_LIMIT] = -1;
        *value *= shrink;
        *excess *= shrink;
    }
    *excess += tarry__excess_of_sum(*value, term * shrink);
    *value += term * shrink;
    return (*value - *excess) / shrink;
}

/* Gives the sum so far. */
TARRY__TOTAL_INLINE double tarry__sum_add(double *total, tarry_dtype dtype, double term) {
    const double before = total[TARRY__TOTAL_VALUE], after = before + term;
    if (dtype != TARRY_F64)
        return total[TARRY__TOTAL_VALUE] = after;
    const double excess = total[TARRY__TOTAL_EXCESS] + tarry__excess_of_sum(before, term);
    if (__builtin_expect(!(fabs(after - excess) <= total[TARRY__TOTAL_LIMIT]), 0))
        return tarry__sum_add_with_care(total, term);
    total[TARRY__TOTAL_VALUE] = after;
    total[TARRY__TOTAL_EXCESS] = excess;
    return after - excess;
}

TARRY__TOTAL_INLINE double tarry__sum_value(double *total, tarry_dtype dtype) {
    return tarry__sum_add(total, dtype, -0.0);
}

TARRY__TOTAL_INLINE void tarry__product_start(double *total, double factor) {
    total[TARRY__TOTAL_VALUE] = factor;
    total[TARRY__TOTAL_EXPONENT] = 0;
}

TARRY__TOTAL_INLINE void tarry__product_multiply(double *total, double factor) {
    double before = total[TARRY__TOTAL_VALUE], after = before * factor;
    if (__builtin_expect(!isnormal(after), 0) && before != 0 && isfinite(before) &&
        isfinite(factor)) {
        int exponents[2];
        after = frexp(before, &exponents[0]) * frexp(factor, &exponents[1]);
        total[TARRY__TOTAL_EXPONENT] += exponents[0] + exponents[1];
    }
    total[TARRY__TOTAL_VALUE] = after;
}

TARRY__TOTAL_INLINE double tarry__product_value(const double *total) {
    const double beyond = 4096; /* takes every double out of range */
    double value = total[TARRY__TOTAL_VALUE], exponent = total[TARRY__TOTAL_EXPONENT];
    if (exponent == 0)
        return value;
    return ldexp(value, (int)(fabs(exponent) > beyond ? copysign(beyond, exponent) : exponent));
}

#endif
