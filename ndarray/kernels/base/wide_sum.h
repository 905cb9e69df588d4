/* A slow sum that neither overflows nor underflows, even with products of float64 as its terms, for
 * results that a quick pass could not give. It rests on the range of long double. */
#ifndef TARRY_KERNELS_BASE_WIDE_SUM_H
#define TARRY_KERNELS_BASE_WIDE_SUM_H

#include <float.h>
#include <math.h>

_Static_assert(LDBL_MAX_EXP > 4 * DBL_MAX_EXP, "long double holds any sum of squares of doubles");

/* It starts as zeros. */
typedef struct {
    long double value, lost;
    double special; /* the terms that are not finite, on which long double is very slow */
} tarry__wide_sum;

static inline void tarry__wide_add(tarry__wide_sum *sum, long double term) {
    long double corrected = term + sum->lost, after = sum->value + corrected;
    sum->lost = corrected - (after - sum->value);
    sum->value = after;
}

static inline void tarry__wide_add_product(tarry__wide_sum *sum, double x, double y) {
    if (isfinite(x) && isfinite(y))
        tarry__wide_add(sum, (long double)x * y);
    else
        sum->special += x * y;
}

static inline long double tarry__wide_value(const tarry__wide_sum *sum) {
    return sum->special != 0 ? sum->special : sum->value;
}

#endif
