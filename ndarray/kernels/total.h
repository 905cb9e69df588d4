/* Running sums and products of floats, kept with more digits and more range than their terms have.
 *
 * A total is a few doubles. A sum of narrower floats needs only one. A sum of float64 also keeps
 * what its roundings lost, and a scale that it takes on when it would overflow. A product keeps a
 * power of two apart. With a constant dtype and operation, the calls leave no tests of either. */
#ifndef TARRY_KERNELS_TOTAL_H
#define TARRY_KERNELS_TOTAL_H

#include <math.h>

#include "ndarray/kernels/dtype.h"
#include "ndarray/kernels/half.h"

#define TARRY__TOTAL_INLINE __attribute__((always_inline)) static inline

/* Places in a total. */
enum {
    TARRY__TOTAL_VALUE,
    TARRY__TOTAL_LOST,
    TARRY__TOTAL_SCALE,
    TARRY__TOTAL_MOST_DOUBLES,
    TARRY__TOTAL_EXPONENT = TARRY__TOTAL_LOST,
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
        total[TARRY__TOTAL_LOST] = 0;
        total[TARRY__TOTAL_SCALE] = 1;
    }
}

TARRY__TOTAL_INLINE void tarry__sum_add(double *total, tarry_dtype dtype, double term) {
    double before = total[TARRY__TOTAL_VALUE];
    if (dtype != TARRY_F64) {
        total[TARRY__TOTAL_VALUE] = before + term;
        return;
    }
    term *= total[TARRY__TOTAL_SCALE];
    if (__builtin_expect(isinf(before + term), 0) && isfinite(before) && isfinite(term)) {
        const double shrink = 0x1p-64; /* enough for any number of terms */
        before *= shrink;
        term *= shrink;
        total[TARRY__TOTAL_LOST] *= shrink;
        total[TARRY__TOTAL_SCALE] = shrink;
    }
    double after = before + term, taken = after - before;
    total[TARRY__TOTAL_LOST] += (before - (after - taken)) + (term - taken);
    total[TARRY__TOTAL_VALUE] = after;
}

TARRY__TOTAL_INLINE double tarry__sum_value(const double *total, tarry_dtype dtype) {
    double value = total[TARRY__TOTAL_VALUE];
    if (dtype != TARRY_F64)
        return value;
    /* An infinite term makes the loss NaN, and adding a loss of 0 would drop the sign of -0. */
    double lost = total[TARRY__TOTAL_LOST];
    value = isfinite(lost) && value + lost != value ? value + lost : value;
    return total[TARRY__TOTAL_SCALE] < 1 ? value * 0x1p64 : value;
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
