/* The vector loops of float32 and float64 that take a few instructions. */
#include "ndarray/kernels/micro/map/float_loops.h"

#include "ndarray/kernels/micro/map/loop_define.h"
#include "ndarray/kernels/simd/ordered.h"
#include "ndarray/kernels/simd/real.h"

#define TEMPLATE "ndarray/kernels/micro/map/float_template.h"
#include "ndarray/kernels/simd/each_real.h"

const tarry__loop_table TARRY__ISA_NAME(tarry__float_loops) = {
    TARRY__FLOATS(TARRY__FN_ADD, add),
    TARRY__FLOATS(TARRY__FN_SUBTRACT, subtract),
    TARRY__FLOATS(TARRY__FN_MULTIPLY, multiply),
    TARRY__FLOATS(TARRY__FN_DIVIDE, divide),
    TARRY__FLOATS(TARRY__FN_NEGATIVE, negative),
    TARRY__FLOATS(TARRY__FN_ABS, abs),
    TARRY__FLOATS(TARRY__FN_SIGN, sign),
    TARRY__FLOATS(TARRY__FN_SQUARE, square),
    TARRY__FLOATS(TARRY__FN_RECIPROCAL, reciprocal),
    TARRY__FLOATS(TARRY__FN_MAXIMUM, maximum),
    TARRY__FLOATS(TARRY__FN_MINIMUM, minimum),
    TARRY__FLOATS(TARRY__FN_CLIP, clip),
    TARRY__FLOATS(TARRY__FN_FLOOR, floor),
    TARRY__FLOATS(TARRY__FN_CEIL, ceil),
    TARRY__FLOATS(TARRY__FN_TRUNC, trunc),
    TARRY__FLOATS(TARRY__FN_ROUND, round),
    TARRY__FLOATS(TARRY__FN_COPYSIGN, copysign),
    TARRY__FLOATS(TARRY__FN_NEXTAFTER, nextafter),
    TARRY__FLOATS(TARRY__FN_SIGNBIT, signbit),
    TARRY__FLOATS(TARRY__FN_ISNAN, isnan),
    TARRY__FLOATS(TARRY__FN_ISINF, isinf),
    TARRY__FLOATS(TARRY__FN_ISFINITE, isfinite),
    TARRY__FLOATS(TARRY__FN_SQRT, sqrt),
    TARRY__FLOATS(TARRY__FN_RELU, relu),
    TARRY__FLOATS(TARRY__FN_ANGLE, angle),
    TARRY__FLOATS(TARRY__FN_EQUAL, equal),
    TARRY__FLOATS(TARRY__FN_NOT_EQUAL, not_equal),
    TARRY__FLOATS(TARRY__FN_LESS, less),
    TARRY__FLOATS(TARRY__FN_LESS_EQUAL, less_equal),
};
