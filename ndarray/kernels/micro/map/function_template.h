/* A template for function_loops.c: what its functions share, and then their loops. */

#define LOAD NAME(tarry__load)
#define STORE NAME(tarry__store)
#define LANES ((int64_t)(sizeof(VECTOR) / sizeof(REAL)))
#define PAIR NAME(pair)
#define LN2 PICK(0.6931472F, 0.6931471805599453)
#define LN2_REST PICK(-1.9046542e-09F, 2.3190468138462996e-17)
#define GREATEST_EXPONENT PICK(86, 707) /* exp of this, and of its negative, is a normal number */

/* A number with more digits than one float has, as the sum of two. Between the stages of a loop,
 * it may be any two values. */
typedef struct {
    VECTOR high, low;
} PAIR;

TARRY__INLINE PAIR NAME(lone)(VECTOR x) {
    return (PAIR){x, {0}};
}

/* Exact, if `a` is 0 or its exponent is no less than that of `b`. */
TARRY__INLINE PAIR NAME(add_smaller)(VECTOR a, VECTOR b) {
    VECTOR sum = a + b;
    return (PAIR){sum, (a - sum) + b};
}

/* k times the constant, plus a term that is no larger than that, unless k is 0. */
TARRY__INLINE PAIR NAME(add_multiple)(VECTOR k, REAL constant, VECTOR term) {
    VECTOR sum = FMA(k, SPLAT(constant), term);
    return (PAIR){sum, FMA(k, SPLAT(constant), -sum) + term};
}

TARRY__INLINE PAIR NAME(product)(VECTOR a, VECTOR b) {
    VECTOR product = a * b;
    return (PAIR){product, FMA(a, b, -product)};
}

TARRY__INLINE PAIR NAME(quotient)(VECTOR a, PAIR b) {
    VECTOR inverse = 1 / b.high, rough = a * inverse;
    return (PAIR){rough, FMA(-rough, b.low, FMA(-rough, b.high, a)) * inverse};
}

/* Replaces the chosen lanes of `result`. */
static VECTOR NAME(by_lane)(REAL (*function)(REAL, REAL), MASK chosen, VECTOR result, VECTOR a,
                            VECTOR b) {
    for (int lane = 0; lane < LANES; lane++) {
        if (chosen[lane])
            result[lane] = function(a[lane], b[lane]);
    }
    return result;
}

/* Computes the chosen lanes in float64. */
static VECTOR NAME(in_libm)(double (*function)(double), MASK chosen, VECTOR a) {
    for (int lane = 0; lane < LANES; lane++) {
        if (chosen[lane])
            a[lane] = (REAL)function(a[lane]);
    }
    return a;
}

#include "ndarray/kernels/micro/map/activation_template.h"
#include "ndarray/kernels/micro/map/circular_template.h"
#include "ndarray/kernels/micro/map/logarithm_template.h"
#include "ndarray/kernels/micro/map/power_template.h"
#include "ndarray/kernels/micro/map/remainder_template.h"

#undef LOAD
#undef STORE
#undef LANES
#undef PAIR
#undef LN2
#undef LN2_REST
#undef GREATEST_EXPONENT
