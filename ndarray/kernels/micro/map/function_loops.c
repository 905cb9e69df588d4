/* The vector loops of the functions of float32 and float64 that take more than a few instructions.
 *
 * Most have a quick form, which needs fused multiply-adds and holds for usual operands. The other
 * lanes are left to SLEEF or the C library. A lane's own operands decide which it gets. */
#include "ndarray/kernels/micro/map/function_loops.h"

#include <float.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/micro/map/loop_define.h"
#include "ndarray/kernels/simd/exponential.h"

#define RARELY(condition) __builtin_expect(condition, 0)

/* A processor looks only so far ahead, so a long chain of dependent steps leaves it idle. Such a
 * loop takes this many vectors through the first half of the chain, and then through the second. */
#define STAGE_VECTORS 16

#define EACH_VECTOR(b_at, statement)                                                               \
    _Pragma("GCC unroll 1") for (int64_t i = start, at = 0; i < end; i += LANES, at++) {           \
        __attribute__((unused)) VECTOR a = LOAD(as + i), b = LOAD(((b_at) ? bs : as) + i);         \
        statement;                                                                                 \
    }

/* A loop from expressions in the vectors `a` and `b`. `first` gives the pair `m` for `second`. */
#define STAGED(name, b_at, first, second)                                                          \
    static void NAME(name)(void *result, const void *const *operands, int64_t count) {             \
        const REAL *as = operands[0], *bs = operands[b_at];                                        \
        PAIR middles[STAGE_VECTORS];                                                               \
        for (int64_t start = 0; start < count; start += STAGE_VECTORS * LANES) {                   \
            const int64_t end = tarry__smaller(start + STAGE_VECTORS * LANES, count);              \
            EACH_VECTOR(b_at, middles[at] = (first))                                               \
            EACH_VECTOR(b_at, __attribute__((unused)) PAIR m = middles[at];                        \
                        STORE((REAL *)result + i, second))                                         \
        }                                                                                          \
    }

/* `quick`, but `slow` in the lanes that are unusual. `slow` may use the mask `unusual`. */
#define GUARD(quick, is_unusual, slow)                                                             \
    __extension__({                                                                                \
        MASK unusual = TARRY__HAS_FMA ? (is_unusual) : ~(MASK){0};                                 \
        VECTOR value = TARRY__HAS_FMA ? (quick) : a;                                               \
        RARELY(ANY(unusual)) ? SELECT(unusual, slow, value) : value;                               \
    })
#define GUARDED(name, b_at, quick, is_unusual, slow)                                               \
    TARRY__VECTORS(name, b_at, GUARD(quick, is_unusual, slow))
#define GUARDED_STAGES(name, b_at, first, quick, is_unusual, slow)                                 \
    STAGED(name, b_at, TARRY__HAS_FMA ? (first) : NAME(lone)(a), GUARD(quick, is_unusual, slow))
#define BY_LANE(function) NAME(by_lane)(function, unusual, a, a, b)
#define IN_LIBM(function) NAME(in_libm)(function, unusual, a)

#define TEMPLATE "ndarray/kernels/micro/map/function_template.h"
#include "ndarray/kernels/simd/each_real.h"

const tarry__loop_table TARRY__ISA_NAME(tarry__function_loops) = {
    TARRY__FLOATS(TARRY__FN_FLOOR_DIVIDE, floor_divide),
    TARRY__FLOATS(TARRY__FN_REMAINDER, remainder),
    TARRY__FLOATS(TARRY__FN_FMOD, fmod),
    TARRY__FLOATS(TARRY__FN_POW, pow),
    TARRY__FLOATS(TARRY__FN_HYPOT, hypot),
    TARRY__FLOATS(TARRY__FN_EXP, exp),
    TARRY__FLOATS(TARRY__FN_EXPM1, expm1),
    TARRY__FLOATS(TARRY__FN_LOG, log),
    TARRY__FLOATS(TARRY__FN_LOG1P, log1p),
    TARRY__FLOATS(TARRY__FN_LOG2, log2),
    TARRY__FLOATS(TARRY__FN_LOG10, log10),
    TARRY__FLOATS(TARRY__FN_LOGADDEXP, logaddexp),
    TARRY__FLOATS(TARRY__FN_SIN, sin),
    TARRY__FLOATS(TARRY__FN_COS, cos),
    TARRY__FLOATS(TARRY__FN_TAN, tan),
    TARRY__FLOATS(TARRY__FN_ASIN, asin),
    TARRY__FLOATS(TARRY__FN_ACOS, acos),
    TARRY__FLOATS(TARRY__FN_ATAN, atan),
    TARRY__FLOATS(TARRY__FN_ATAN2, atan2),
    TARRY__FLOATS(TARRY__FN_SINH, sinh),
    TARRY__FLOATS(TARRY__FN_COSH, cosh),
    TARRY__FLOATS(TARRY__FN_TANH, tanh),
    TARRY__FLOATS(TARRY__FN_ASINH, asinh),
    TARRY__FLOATS(TARRY__FN_ACOSH, acosh),
    TARRY__FLOATS(TARRY__FN_ATANH, atanh),
    TARRY__FLOATS(TARRY__FN_SIGMOID, sigmoid),
    TARRY__FLOATS(TARRY__FN_ERF, erf),
    TARRY__FLOATS(TARRY__FN_GELU, gelu),
    TARRY__FLOATS(TARRY__FN_GELU_TANH, gelu_tanh),
    TARRY__FLOATS(TARRY__FN_SILU, silu),
};
