/* The vector loops of the functions of float32 and float64 that take more than a few instructions.
 *
 * Most have a quick form, which needs fused multiply-adds and holds for usual operands. The other
 * lanes are left to SLEEF or the C library. A lane's own operands decide which it gets. */
#include "ndarray/kernels/micro/map/function_loops.h"

#include <float.h>

#include "ndarray/kernels/micro/map/loop_define.h"
#include "ndarray/kernels/simd/exponential.h"

#define RARELY(condition) __builtin_expect(condition, 0)

/* A loop from expressions in the vectors `a` and `b`. `slow` may use the mask `unusual`. */
#define GUARDED(name, b_at, quick, is_unusual, slow)                                               \
    TARRY__VECTORS(name, b_at, __extension__({                                                     \
                       MASK unusual = TARRY__HAS_FMA ? (is_unusual) : ~(MASK){0};                  \
                       VECTOR value = TARRY__HAS_FMA ? (quick) : a;                                \
                       RARELY(ANY(unusual)) ? SELECT(unusual, slow, value) : value;                \
                   }))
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
};
