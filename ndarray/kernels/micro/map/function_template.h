/* A template for function_loops.c: what its functions share, and then their loops. */

#define LOAD NAME(tarry__load)
#define STORE NAME(tarry__store)
#define LANES ((int64_t)(sizeof(VECTOR) / sizeof(REAL)))
#define PAIR NAME(pair)

/* A number with more digits than one float has, as the sum of two. */
typedef struct {
    VECTOR high, low;
} PAIR;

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

#include "ndarray/kernels/micro/map/circular_template.h"
#include "ndarray/kernels/micro/map/logarithm_template.h"
#include "ndarray/kernels/micro/map/remainder_template.h"

TARRY__VECTORS(exp, 0, NAME(tarry__exp)(a))
TARRY__VECTORS(tanh, 0, NAME(tarry__tanh)(a))
TARRY__VECTORS(sigmoid, 0, NAME(tarry__sigmoid)(a))
TARRY__VECTORS(erf, 0, NAME(tarry__erf)(a))
TARRY__VECTORS(gelu, 0, NAME(tarry__gelu)(a))
TARRY__VECTORS(gelu_tanh, 0, NAME(tarry__gelu_tanh)(a))

#undef LOAD
#undef STORE
#undef LANES
#undef PAIR
