/* The vector loops of complex64 and complex128.
 *
 * A function that can overflow on the way, or has special values, has a quick form for usual
 * operands. The other lanes are left to complex_scalar.h. A lane's own operands decide which. */
#include "ndarray/kernels/micro/map/complex_loops.h"

#include "ndarray/kernels/micro/map/complex_scalar.h"
#include "ndarray/kernels/micro/map/float_loops.h"
#include "ndarray/kernels/micro/map/loop_define.h"
#include "ndarray/kernels/simd/exponential.h"
#include "ndarray/kernels/simd/ordered.h"

#define LOOP(name) static void NAME(name)(void *result, const void *const *operands, int64_t count)

/* A loop that treats each part as a float. */
#define BY_PARTS(name, function)                                                                   \
    LOOP(name) {                                                                                   \
        TARRY__ISA_NAME(tarry__float_loops)                                                        \
        [function][PICK(TARRY_F32, TARRY_F64)](result, operands, 2 * count);                       \
    }

/* A loop from an expression in the vectors `a` and `b`, whose parts alternate as in memory. */
#define INTERLEAVED(name, b_at, expression)                                                        \
    TARRY__VECTORS(name##_parts, b_at, expression)                                                 \
    LOOP(name) {                                                                                   \
        NAME(name##_parts)(result, operands, 2 * count);                                           \
    }

/* A loop from an expression in the numbers `a` and `b`, which gives a guess. */
#define GUESSED(name, function, b_at, store, guess)                                                \
    LOOP(name) {                                                                                   \
        const REAL *as = operands[0], *bs = operands[b_at];                                        \
        for (int64_t i = 0; i < count; i += LANES) {                                               \
            const NUMBERS a = NAME(load)(as, i), b = (b_at) ? NAME(load)(bs, i) : a;               \
            GUESS made = guess;                                                                    \
            if (__builtin_expect(ANY(~made.holds), 0))                                             \
                made.value = NAME(by_lane)(function, made, a, b);                                  \
            NAME(store)(result, i, made.value);                                                    \
        }                                                                                          \
    }

/* A loop with no quick form. */
#define BY_ELEMENT(name, function)                                                                 \
    LOOP(name) {                                                                                   \
        NAME(each)(function, result, operands[0], count);                                          \
    }

#define TEMPLATE "ndarray/kernels/micro/map/complex_template.h"
#include "ndarray/kernels/simd/each_real.h"

#define COMPLEX(function, name)                                                                    \
    [function][TARRY_C64] = name##_f32, [function][TARRY_C128] = name##_f64

const tarry__loop_table TARRY__ISA_NAME(tarry__complex_loops) = {
    TARRY__FLOATS(TARRY__FN_COMPLEX, join),
    COMPLEX(TARRY__FN_ADD, add),
    COMPLEX(TARRY__FN_SUBTRACT, subtract),
    COMPLEX(TARRY__FN_MULTIPLY, multiply),
    COMPLEX(TARRY__FN_DIVIDE, divide),
    COMPLEX(TARRY__FN_POW, pow),
    COMPLEX(TARRY__FN_NEGATIVE, negative),
    COMPLEX(TARRY__FN_ABS, abs),
    COMPLEX(TARRY__FN_SIGN, sign),
    COMPLEX(TARRY__FN_SQUARE, square),
    COMPLEX(TARRY__FN_RECIPROCAL, reciprocal),
    COMPLEX(TARRY__FN_ROUND, round),
    COMPLEX(TARRY__FN_ISNAN, isnan),
    COMPLEX(TARRY__FN_ISINF, isinf),
    COMPLEX(TARRY__FN_ISFINITE, isfinite),
    COMPLEX(TARRY__FN_SQRT, sqrt),
    COMPLEX(TARRY__FN_EXP, exp),
    COMPLEX(TARRY__FN_EXPM1, expm1),
    COMPLEX(TARRY__FN_LOG, log),
    COMPLEX(TARRY__FN_LOG1P, log1p),
    COMPLEX(TARRY__FN_LOG2, log2),
    COMPLEX(TARRY__FN_LOG10, log10),
    COMPLEX(TARRY__FN_SIN, sin),
    COMPLEX(TARRY__FN_COS, cos),
    COMPLEX(TARRY__FN_TAN, tan),
    COMPLEX(TARRY__FN_ASIN, asin),
    COMPLEX(TARRY__FN_ACOS, acos),
    COMPLEX(TARRY__FN_ATAN, atan),
    COMPLEX(TARRY__FN_SINH, sinh),
    COMPLEX(TARRY__FN_COSH, cosh),
    COMPLEX(TARRY__FN_TANH, tanh),
    COMPLEX(TARRY__FN_ASINH, asinh),
    COMPLEX(TARRY__FN_ACOSH, acosh),
    COMPLEX(TARRY__FN_ATANH, atanh),
    COMPLEX(TARRY__FN_CONJ, conj),
    COMPLEX(TARRY__FN_REAL, real),
    COMPLEX(TARRY__FN_IMAG, imag),
    COMPLEX(TARRY__FN_ANGLE, angle),
    COMPLEX(TARRY__FN_EQUAL, equal),
    COMPLEX(TARRY__FN_NOT_EQUAL, not_equal),
};
