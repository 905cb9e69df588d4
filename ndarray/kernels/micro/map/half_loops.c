/* The vector loops of float16 and bfloat16, for the functions that cost less than casting their
 * operands would. They give the values of the float32 loops, rounded. */
#include "ndarray/kernels/micro/map/half_loops.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/micro/map/cast_loops.h"
#include "ndarray/kernels/micro/map/function_loops.h"
#include "ndarray/kernels/micro/map/loop_define.h"
#include "ndarray/kernels/simd/halves.h"
#include "ndarray/kernels/simd/ordered.h"
#include "ndarray/kernels/simd/real.h"

typedef tarry__vf32 (*operation)(tarry__vf32 a, tarry__vf32 b, tarry__vf32 c);

TARRY__INLINE void run_f16(uint16_t *result, const uint16_t *a, const uint16_t *b,
                           const uint16_t *c, int64_t count, operation apply) {
    for (int64_t i = 0; i < count; i += TARRY__F32_LANES)
        tarry__store_f16(result + i, apply(tarry__load_f16(a + i), tarry__load_f16(b + i),
                                           tarry__load_f16(c + i)));
}

TARRY__INLINE tarry__vu32 load_pairs(const uint16_t *from) {
    tarry__vu32 pairs;
    memcpy(&pairs, from, sizeof pairs);
    return pairs;
}

/* To the high half. A NaN that was made from bfloat16 has no low bits that could carry. */
TARRY__INLINE tarry__vu32 round_to_bf16(tarry__vf32 value) {
    return (tarry__vu32)value + 0x7fff + ((tarry__vu32)value >> 16 & 1);
}

/* The even and the odd elements stay in their lanes, so nothing is shuffled. */
TARRY__INLINE void run_bf16(uint16_t *result, const uint16_t *a, const uint16_t *b,
                            const uint16_t *c, int64_t count, operation apply) {
    const uint32_t high = 0xffff0000;
    for (int64_t i = 0; i < count; i += TARRY__VECTOR_BYTES / 2) {
        tarry__vu32 x = load_pairs(a + i), y = load_pairs(b + i), z = load_pairs(c + i);
        tarry__vf32 even =
            apply((tarry__vf32)(x << 16), (tarry__vf32)(y << 16), (tarry__vf32)(z << 16));
        tarry__vf32 odd =
            apply((tarry__vf32)(x & high), (tarry__vf32)(y & high), (tarry__vf32)(z & high));
        tarry__vu32 pairs = round_to_bf16(even) >> 16 | (round_to_bf16(odd) & high);
        memcpy(result + i, &pairs, sizeof pairs);
    }
}

/* A NaN on either side gives NaN, and equal operands give the second. */
TARRY__INLINE tarry__vf32 larger(tarry__vf32 a, tarry__vf32 b) {
    return tarry__select_f32(tarry__is_nan_f32(a), a, tarry__at_least_f32(b, a));
}

TARRY__INLINE tarry__vf32 smaller(tarry__vf32 a, tarry__vf32 b) {
    return tarry__select_f32(tarry__is_nan_f32(a), a, tarry__at_most_f32(b, a));
}

#define LOOP(name, run, apply, b_at, c_at)                                                         \
    static void name(void *result, const void *const *operands, int64_t count) {                   \
        run(result, operands[0], operands[b_at], operands[c_at], count, apply);                    \
    }

/* Both loops, from an expression in the vectors `a`, `b` and `c`. */
#define LOOPS(name, b_at, c_at, expression)                                                        \
    TARRY__INLINE tarry__vf32 name(tarry__vf32 a, __attribute__((unused)) tarry__vf32 b,           \
                                   __attribute__((unused)) tarry__vf32 c) {                        \
        return expression;                                                                         \
    }                                                                                              \
    LOOP(name##_f16, run_f16, name, b_at, c_at)                                                    \
    LOOP(name##_bf16, run_bf16, name, b_at, c_at)

LOOPS(add, 1, 1, tarry__ordered_sum_f32(a, b))
LOOPS(subtract, 1, 1, a - b)
LOOPS(multiply, 1, 1, tarry__ordered_product_f32(a, b))
LOOPS(divide, 1, 1, a / b)
LOOPS(maximum, 1, 1, larger(a, b))
LOOPS(minimum, 1, 1, smaller(a, b))
LOOPS(clip, 1, 2, smaller(larger(a, b), c))
LOOPS(square, 0, 0, (a * a))
LOOPS(reciprocal, 0, 0, 1 / a)
LOOPS(square_root, 0, 0, tarry__square_root_f32(a))
LOOPS(down, 0, 0, tarry__floor_f32(a))
LOOPS(up, 0, 0, tarry__ceil_f32(a))
LOOPS(inward, 0, 0, tarry__trunc_f32(a))
LOOPS(nearest, 0, 0, tarry__round_f32(a))

/* A square of 16-bit floats is exact, and the second rounding of an inverse root never shows. */
LOOPS(cube, 0, 0, (a * a * a))
LOOPS(half_power, 0, 0, tarry__square_root_f32(tarry__select_f32(a == -INFINITY, -a, a + 0)))
LOOPS(inverse_root, 0, 0, 1 / half_power(a, a, a))

#define SHORT_FORM(exponent, name)                                                                 \
    {                                                                                              \
        exponent, {                                                                                \
            name##_f16, name##_bf16                                                                \
        }                                                                                          \
    }

/* The loop for exponents that are all the same common one, or NULL. */
static tarry__loop_fn short_form(const uint16_t *exponents, int64_t count, bool is_bf16) {
    static const struct {
        float exponent;
        tarry__loop_fn loops[2];
    } forms[] = {SHORT_FORM(2, square), SHORT_FORM(3, cube), SHORT_FORM(0.5F, half_power),
                 SHORT_FORM(-1, reciprocal), SHORT_FORM(-0.5F, inverse_root)};
    const float first = is_bf16 ? tarry__bf16_to_f32(*exponents) : tarry__f16_to_f32(*exponents);
    for (size_t form = 0; form < sizeof forms / sizeof *forms && TARRY__HAS_FMA; form++) {
        if (first == forms[form].exponent &&
            memcmp(exponents, exponents + 1, (size_t)(count - 1) * sizeof *exponents) == 0)
            return forms[form].loops[is_bf16];
    }
    return NULL;
}

static void run_pow(uint16_t *result, const void *const *operands, int64_t count,
                    tarry_dtype dtype) {
    enum {
        BATCH = 512
    };
    const tarry__loop_fn quick = short_form(operands[1], count, dtype == TARRY_BF16);
    if (quick) {
        quick(result, operands, count);
        return;
    }
    _Alignas(64) float wide[2][BATCH];
    for (int64_t done = 0; done < count; done += BATCH) {
        const int64_t length = tarry__smaller(BATCH, count - done);
        for (int i = 0; i < 2; i++) {
            const void *narrow = (const uint16_t *)operands[i] + done;
            TARRY__ISA_NAME(tarry__casts)[dtype][TARRY_F32](wide[i], &narrow, length);
        }
        const void *both[] = {wide[0], wide[1]};
        TARRY__ISA_NAME(tarry__function_loops)[TARRY__FN_POW][TARRY_F32](wide[0], both, length);
        TARRY__ISA_NAME(tarry__casts)[TARRY_F32][dtype](result + done, both, length);
    }
}

static void pow_f16(void *result, const void *const *operands, int64_t count) {
    run_pow(result, operands, count, TARRY_F16);
}

static void pow_bf16(void *result, const void *const *operands, int64_t count) {
    run_pow(result, operands, count, TARRY_BF16);
}

TARRY__UNARY(negative, uint16_t, uint16_t, a ^ 0x8000)
TARRY__UNARY(magnitude, uint16_t, uint16_t, a & 0x7fff)
/* As int16, the numbers from -0 to -inf are the least. */
TARRY__UNARY(relu_f16, int16_t, int16_t, a <= INT16_MIN + 0x7c00 ? 0 : a)
TARRY__UNARY(relu_bf16, int16_t, int16_t, a <= INT16_MIN + 0x7f80 ? 0 : a)

/* Steps the bits of a 16-bit float, given its value and that of the target. */
static uint16_t next_half(uint16_t bits, uint16_t target_bits, float value, float target) {
    if (isnan(value))
        return bits;
    if (isnan(target) || value == target)
        return target_bits;
    if (value == 0)
        return (target_bits & 0x8000) | 1;
    return (value < target) == (value > 0) ? bits + 1 : bits - 1;
}

TARRY__BINARY(nextafter_f16, uint16_t, uint16_t,
              next_half(a, b, tarry__f16_to_f32(a), tarry__f16_to_f32(b)))
TARRY__BINARY(nextafter_bf16, uint16_t, uint16_t,
              next_half(a, b, tarry__bf16_to_f32(a), tarry__bf16_to_f32(b)))

#define HALVES(function, name)                                                                     \
    [function][TARRY_F16] = name##_f16, [function][TARRY_BF16] = name##_bf16

const tarry__loop_table TARRY__ISA_NAME(tarry__half_loops) = {
    HALVES(TARRY__FN_ADD, add),
    HALVES(TARRY__FN_SUBTRACT, subtract),
    HALVES(TARRY__FN_MULTIPLY, multiply),
    HALVES(TARRY__FN_DIVIDE, divide),
    HALVES(TARRY__FN_MAXIMUM, maximum),
    HALVES(TARRY__FN_MINIMUM, minimum),
    HALVES(TARRY__FN_CLIP, clip),
    HALVES(TARRY__FN_SQUARE, square),
    HALVES(TARRY__FN_RECIPROCAL, reciprocal),
    HALVES(TARRY__FN_SQRT, square_root),
    HALVES(TARRY__FN_FLOOR, down),
    HALVES(TARRY__FN_CEIL, up),
    HALVES(TARRY__FN_TRUNC, inward),
    HALVES(TARRY__FN_ROUND, nearest),
    HALVES(TARRY__FN_RELU, relu),
    HALVES(TARRY__FN_POW, pow),
    HALVES(TARRY__FN_NEXTAFTER, nextafter),
    [TARRY__FN_NEGATIVE] = {[TARRY_F16] = negative, [TARRY_BF16] = negative},
    [TARRY__FN_ABS] = {[TARRY_F16] = magnitude, [TARRY_BF16] = magnitude},
};
