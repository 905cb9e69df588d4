/* Defines loops from an expression in the elements `a`, `b` and `c`, for the compiler to vectorise.
 * It does so even at -O2, because it is shown that there is no tail and no overlap to check. */
#ifndef TARRY_KERNELS_MICRO_MAP_LOOP_DEFINE_H
#define TARRY_KERNELS_MICRO_MAP_LOOP_DEFINE_H

#include "ndarray/kernels/micro/map/functions.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" /* some expressions have no vector form */
#define TARRY__INDEPENDENT _Pragma("clang loop vectorize(assume_safety) interleave_count(1)")
#else
#define TARRY__INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Complex elements. */
typedef struct {
    float real, imag;
} tarry__parts_f32;

typedef struct {
    double real, imag;
} tarry__parts_f64;

/* Gives `count` again, in a form that is plainly a multiple of the strip. */
static inline int64_t tarry__whole_strips(int64_t count, size_t result_size, size_t operand_size) {
    size_t narrowest = result_size < operand_size ? result_size : operand_size;
    return count & -(int64_t)(TARRY__STRIP_BYTES / narrowest);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

/* The first operand is the narrowest. `b_at` and `c_at` say which operands `b` and `c` are. */
#define TARRY__LOOP(name, result_type, a_type, other_type, b_at, c_at, expression)                 \
    static void name(void *result, const void *const *operands, int64_t count) {                   \
        const a_type *as = operands[0];                                                            \
        const other_type *bs = operands[b_at], *cs = operands[c_at];                               \
        count = tarry__whole_strips(count, sizeof(result_type), sizeof(a_type));                   \
        TARRY__INDEPENDENT for (int64_t i = 0; i < count; i++) {                                   \
            a_type a = as[i];                                                                      \
            __attribute__((unused)) other_type b = bs[i], c = cs[i];                               \
            ((result_type *)result)[i] = (result_type)(expression);                                \
        }                                                                                          \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

#define TARRY__UNARY(name, result_type, type, expression)                                          \
    TARRY__LOOP(name, result_type, type, type, 0, 0, expression)
#define TARRY__BINARY(name, result_type, type, expression)                                         \
    TARRY__LOOP(name, result_type, type, type, 1, 1, expression)
#define TARRY__TERNARY(name, a_type, type, expression)                                             \
    TARRY__LOOP(name, type, a_type, type, 1, 2, expression)

/* For a template of each_real.h: a loop from an expression in the vectors `a` and `b`. */
#define TARRY__VECTORS(name, b_at, expression)                                                     \
    static void NAME(name)(void *result, const void *const *operands, int64_t count) {             \
        const REAL *as = operands[0], *bs = operands[b_at];                                        \
        for (int64_t i = 0; i < count; i += sizeof(VECTOR) / sizeof(REAL)) {                       \
            __attribute__((unused)) VECTOR a = NAME(tarry__load)(as + i),                          \
                                           b = NAME(tarry__load)(bs + i);                          \
            NAME(tarry__store)((REAL *)result + i, expression);                                    \
        }                                                                                          \
    }

/* A table's entries for loops that are named name_f32, name_8, name_signed_8 and so on. */
#define TARRY__FLOATS(function, name)                                                              \
    [function][TARRY_F32] = name##_f32, [function][TARRY_F64] = name##_f64
#define TARRY__SIGNED(function, name)                                                              \
    [function][TARRY_I8] = name##_8, [function][TARRY_I16] = name##_16,                            \
    [function][TARRY_I32] = name##_32, [function][TARRY_I64] = name##_64
#define TARRY__UNSIGNED(function, name)                                                            \
    [function][TARRY_U8] = name##_8, [function][TARRY_U16] = name##_16,                            \
    [function][TARRY_U32] = name##_32, [function][TARRY_U64] = name##_64
#define TARRY__INTEGERS(function, name)                                                            \
    TARRY__SIGNED(function, name), TARRY__UNSIGNED(function, name)
#define TARRY__EACH_SIGN(function, name)                                                           \
    TARRY__SIGNED(function, name##_signed), TARRY__UNSIGNED(function, name##_unsigned)

#endif
