/* The elementwise functions, and the form of the loops that compute them.
 *
 * A loop applies one function to dense runs of elements. It works on whole strips only, so that it
 * has no second copy of its code for a tail, which might round or pick a NaN differently. */
#ifndef TARRY_KERNELS_MICRO_MAP_FUNCTIONS_H
#define TARRY_KERNELS_MICRO_MAP_FUNCTIONS_H

#include "ndarray/kernels/base/dtype.h"

/* A strip has as many elements as this holds of the loop's narrowest dtype, where a complex one
 * counts as that of its parts. */
#define TARRY__STRIP_BYTES 64

/* `count` is a whole number of strips. The result is apart from each operand, or exactly on it. */
typedef void (*tarry__loop_fn)(void *result, const void *const *operands, int64_t count);

/* Operands and results have the loop's dtype, except that tests and comparisons give bools, and
 * that the first operand of WHERE is a bool. ABS, REAL, IMAG and ANGLE of complex numbers give the
 * dtype of their parts, and COMPLEX gives the complex dtype of its operands. */
typedef enum {
    TARRY__FN_IDENTITY,
    TARRY__FN_WHERE,
    TARRY__FN_ADD,
    TARRY__FN_SUBTRACT,
    TARRY__FN_MULTIPLY,
    TARRY__FN_DIVIDE,
    TARRY__FN_FLOOR_DIVIDE,
    TARRY__FN_REMAINDER,
    TARRY__FN_FMOD,
    TARRY__FN_POW,
    TARRY__FN_NEGATIVE,
    TARRY__FN_ABS,
    TARRY__FN_SIGN,
    TARRY__FN_SQUARE,
    TARRY__FN_RECIPROCAL,
    TARRY__FN_MAXIMUM,
    TARRY__FN_MINIMUM,
    TARRY__FN_CLIP,
    TARRY__FN_AND,
    TARRY__FN_OR,
    TARRY__FN_XOR,
    TARRY__FN_INVERT,
    TARRY__FN_LEFT_SHIFT,
    TARRY__FN_RIGHT_SHIFT,
    TARRY__FN_FLOOR,
    TARRY__FN_CEIL,
    TARRY__FN_TRUNC,
    TARRY__FN_ROUND,
    TARRY__FN_COPYSIGN,
    TARRY__FN_NEXTAFTER,
    TARRY__FN_SIGNBIT,
    TARRY__FN_ISNAN,
    TARRY__FN_ISINF,
    TARRY__FN_ISFINITE,
    TARRY__FN_SQRT,
    TARRY__FN_HYPOT,
    TARRY__FN_EXP,
    TARRY__FN_EXPM1,
    TARRY__FN_LOG,
    TARRY__FN_LOG1P,
    TARRY__FN_LOG2,
    TARRY__FN_LOG10,
    TARRY__FN_LOGADDEXP,
    TARRY__FN_SIN,
    TARRY__FN_COS,
    TARRY__FN_TAN,
    TARRY__FN_ASIN,
    TARRY__FN_ACOS,
    TARRY__FN_ATAN,
    TARRY__FN_ATAN2,
    TARRY__FN_SINH,
    TARRY__FN_COSH,
    TARRY__FN_TANH,
    TARRY__FN_ASINH,
    TARRY__FN_ACOSH,
    TARRY__FN_ATANH,
    TARRY__FN_RELU,
    TARRY__FN_SIGMOID,
    TARRY__FN_ERF,
    TARRY__FN_GELU,
    TARRY__FN_GELU_TANH,
    TARRY__FN_SILU,
    TARRY__FN_CONJ,
    TARRY__FN_REAL,
    TARRY__FN_IMAG,
    TARRY__FN_ANGLE,
    TARRY__FN_COMPLEX,
    TARRY__FN_EQUAL,
    TARRY__FN_NOT_EQUAL,
    TARRY__FN_LESS,
    TARRY__FN_LESS_EQUAL,
    /* The four comparisons again, of an int64 with a uint64, under the first operand's dtype. */
    TARRY__FN_MIXED_EQUAL,
    TARRY__FN_MIXED_NOT_EQUAL,
    TARRY__FN_MIXED_LESS,
    TARRY__FN_MIXED_LESS_EQUAL,
    TARRY__FN_COUNT
} tarry__function;

/* NULL where there is no loop. */
typedef tarry__loop_fn tarry__loop_table[TARRY__FN_COUNT][TARRY__DTYPE_COUNT];

#endif
