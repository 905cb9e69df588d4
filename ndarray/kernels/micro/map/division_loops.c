/* The vector loops of integer division and powers.
 *
 * As in Python, a remainder has the sign of the divisor, and a quotient rounds down. Dividing by
 * zero gives 0, and the smallest integer divided by -1 wraps.
 *
 * Signs are taken off and put back, so that only unsigned numbers are divided. Where all divisors
 * are the same, that is a multiplication, by the method of Granlund and Montgomery. Otherwise it is
 * done in floats that hold the numbers exactly. */
#include "ndarray/kernels/micro/map/division_loops.h"

#include "ndarray/kernels/micro/map/loop_define.h"
#include "ndarray/kernels/simd/real.h"

typedef enum {
    FLOORED_QUOTIENT,
    FLOORED_REST,
    TRUNCATED_REST
} outcome;

typedef uint8_t vector_8 __attribute__((vector_size(TARRY__VECTOR_BYTES)));
typedef uint16_t vector_16 __attribute__((vector_size(TARRY__VECTOR_BYTES)));
typedef tarry__vu32 vector_32;
typedef tarry__vu64 vector_64;

/* Each gives the high halves of the products. */
TARRY__INLINE vector_16 multiply_high_16(vector_16 a, uint16_t factor) {
#if defined(__AVX512F__)
    return (vector_16)_mm512_mulhi_epu16((__m512i)a, (__m512i)((vector_16){0} + factor));
#elif defined(__AVX2__)
    return (vector_16)_mm256_mulhi_epu16((__m256i)a, (__m256i)((vector_16){0} + factor));
#else
    vector_32 even = ((vector_32)a & 0xffff) * factor, odd = ((vector_32)a >> 16) * factor;
    return (vector_16)(even >> 16 | (odd & 0xffff0000));
#endif
}

/* The factor has 16 bits, so this gives the top third. */
TARRY__INLINE vector_8 multiply_high_8(vector_8 a, uint16_t factor) {
    return (vector_8)(multiply_high_16((vector_16)a & 0xff, factor) |
                      (multiply_high_16((vector_16)a & 0xff00, factor) & 0xff00));
}

TARRY__INLINE vector_32 multiply_high_32(vector_32 a, uint32_t factor) {
    vector_64 b = (vector_64){0} + factor;
    vector_64 even = tarry__multiply_halves((vector_64)a, b),
              odd = tarry__multiply_halves((vector_64)a >> 32, b);
    return (vector_32)(even >> 32 | (odd & ~(uint64_t)UINT32_MAX));
}

TARRY__INLINE vector_64 multiply_high_64(vector_64 a, uint64_t factor) {
    vector_64 low = (vector_64){0} + factor, high = low >> 32;
    vector_64 first = tarry__multiply_halves(a >> 32, low) + (tarry__multiply_halves(a, low) >> 32);
    vector_64 second = tarry__multiply_halves(a, high) + (first & UINT32_MAX);
    return tarry__multiply_halves(a >> 32, high) + (first >> 32) + (second >> 32);
}

/* For numbers below 2^52, whose quotient is never rounded up to an integer. Such a number is the
 * low bits of a double that has 2^52 added. */
TARRY__INLINE vector_64 divide_in_doubles(vector_64 a, vector_64 b) {
    const vector_64 base = (vector_64)tarry__splat_f64(0x1p52);
    tarry__vf64 ratio = ((tarry__vf64)(a | base) - 0x1p52) / ((tarry__vf64)(b | base) - 0x1p52);
    tarry__vf64 nearest = ratio + 0x1p52;
    return ((vector_64)nearest ^ base) + (vector_64)(nearest - 0x1p52 > ratio);
}

/* For numbers below 2^16. */
TARRY__INLINE vector_32 divide_in_floats(vector_32 a, vector_32 b) {
    tarry__vf32 ratio = __builtin_convertvector((tarry__vi32)a, tarry__vf32) /
                        __builtin_convertvector((tarry__vi32)b, tarry__vf32);
    return (vector_32) __builtin_convertvector(ratio, tarry__vi32);
}

/* No divisor is zero. */
TARRY__INLINE vector_16 divide_lanes_16(vector_16 a, vector_16 b) {
    return (vector_16)(divide_in_floats((vector_32)a & 0xffff, (vector_32)b & 0xffff) |
                       divide_in_floats((vector_32)a >> 16, (vector_32)b >> 16) << 16);
}

TARRY__INLINE vector_8 divide_lanes_8(vector_8 a, vector_8 b) {
    return (vector_8)(divide_lanes_16((vector_16)a & 0xff, (vector_16)b & 0xff) |
                      divide_lanes_16((vector_16)a >> 8, (vector_16)b >> 8) << 8);
}

TARRY__INLINE vector_32 divide_lanes_32(vector_32 a, vector_32 b) {
    return (vector_32)(divide_in_doubles((vector_64)a & UINT32_MAX, (vector_64)b & UINT32_MAX) |
                       divide_in_doubles((vector_64)a >> 32, (vector_64)b >> 32) << 32);
}

TARRY__INLINE vector_64 divide_lanes_64(vector_64 a, vector_64 b) {
    return tarry__any_lane((tarry__vi64)((a | b) >> 52)) ? a / b : divide_in_doubles(a, b);
}

#define INT int8_t
#define UINT uint8_t
#define NAME(name) name##_8
#include "ndarray/kernels/micro/map/division_template.h"

#define INT int16_t
#define UINT uint16_t
#define NAME(name) name##_16
#include "ndarray/kernels/micro/map/division_template.h"

#define INT int32_t
#define UINT uint32_t
#define NAME(name) name##_32
#include "ndarray/kernels/micro/map/division_template.h"

#define INT int64_t
#define UINT uint64_t
#define NAME(name) name##_64
#include "ndarray/kernels/micro/map/division_template.h"

const tarry__loop_table TARRY__ISA_NAME(tarry__division_loops) = {
    TARRY__EACH_SIGN(TARRY__FN_FLOOR_DIVIDE, floor_divide),
    TARRY__EACH_SIGN(TARRY__FN_REMAINDER, remainder),
    TARRY__EACH_SIGN(TARRY__FN_POW, pow),
    TARRY__EACH_SIGN(TARRY__FN_RECIPROCAL, reciprocal),
    TARRY__SIGNED(TARRY__FN_FMOD, fmod_signed),
    TARRY__UNSIGNED(TARRY__FN_FMOD, remainder_unsigned),
};
