/* The vector loops of float32 and float64. */
#include "ndarray/kernels/micro/map/float_loops.h"

#include <math.h>

#include "ndarray/kernels/micro/map/loop_define.h"
#include "ndarray/kernels/simd/exponential.h"
#include "ndarray/kernels/simd/vector.h"

#define REAL float
#define VECTOR tarry__vf32
#define NAME(name) name##_f32
#define LIBM(name) name##f
#define SLEEF TARRY__SLEEF_F32
#include "ndarray/kernels/micro/map/float_template.h"

#define REAL double
#define VECTOR tarry__vf64
#define NAME(name) name##_f64
#define LIBM(name) name
#define SLEEF TARRY__SLEEF_F64
#include "ndarray/kernels/micro/map/float_template.h"

const tarry__loop_table TARRY__ISA_NAME(tarry__float_loops) = {
    TARRY__FLOATS(TARRY__FN_ADD, add),           TARRY__FLOATS(TARRY__FN_SUBTRACT, subtract),
    TARRY__FLOATS(TARRY__FN_MULTIPLY, multiply), TARRY__FLOATS(TARRY__FN_DIVIDE, divide),
    TARRY__FLOATS(TARRY__FN_POW, pow),           TARRY__FLOATS(TARRY__FN_NEGATIVE, negative),
    TARRY__FLOATS(TARRY__FN_ABS, abs),           TARRY__FLOATS(TARRY__FN_SIGN, sign),
    TARRY__FLOATS(TARRY__FN_SQUARE, square),     TARRY__FLOATS(TARRY__FN_RECIPROCAL, reciprocal),
    TARRY__FLOATS(TARRY__FN_MAXIMUM, maximum),   TARRY__FLOATS(TARRY__FN_MINIMUM, minimum),
    TARRY__FLOATS(TARRY__FN_CLIP, clip),         TARRY__FLOATS(TARRY__FN_FLOOR, floor),
    TARRY__FLOATS(TARRY__FN_CEIL, ceil),         TARRY__FLOATS(TARRY__FN_TRUNC, trunc),
    TARRY__FLOATS(TARRY__FN_ROUND, round),       TARRY__FLOATS(TARRY__FN_COPYSIGN, copysign),
    TARRY__FLOATS(TARRY__FN_SIGNBIT, signbit),   TARRY__FLOATS(TARRY__FN_ISNAN, isnan),
    TARRY__FLOATS(TARRY__FN_ISINF, isinf),       TARRY__FLOATS(TARRY__FN_ISFINITE, isfinite),
    TARRY__FLOATS(TARRY__FN_SQRT, sqrt),         TARRY__FLOATS(TARRY__FN_EXP, exp),
    TARRY__FLOATS(TARRY__FN_EXPM1, expm1),       TARRY__FLOATS(TARRY__FN_LOG, log),
    TARRY__FLOATS(TARRY__FN_LOG1P, log1p),       TARRY__FLOATS(TARRY__FN_LOG2, log2),
    TARRY__FLOATS(TARRY__FN_LOG10, log10),       TARRY__FLOATS(TARRY__FN_SIN, sin),
    TARRY__FLOATS(TARRY__FN_COS, cos),           TARRY__FLOATS(TARRY__FN_TAN, tan),
    TARRY__FLOATS(TARRY__FN_ASIN, asin),         TARRY__FLOATS(TARRY__FN_ACOS, acos),
    TARRY__FLOATS(TARRY__FN_ATAN, atan),         TARRY__FLOATS(TARRY__FN_ATAN2, atan2),
    TARRY__FLOATS(TARRY__FN_TANH, tanh),         TARRY__FLOATS(TARRY__FN_RELU, relu),
    TARRY__FLOATS(TARRY__FN_SIGMOID, sigmoid),   TARRY__FLOATS(TARRY__FN_ERF, erf),
    TARRY__FLOATS(TARRY__FN_GELU, gelu),         TARRY__FLOATS(TARRY__FN_GELU_TANH, gelu_tanh),
    TARRY__FLOATS(TARRY__FN_EQUAL, equal),       TARRY__FLOATS(TARRY__FN_NOT_EQUAL, not_equal),
    TARRY__FLOATS(TARRY__FN_LESS, less),         TARRY__FLOATS(TARRY__FN_LESS_EQUAL, less_equal),
};
