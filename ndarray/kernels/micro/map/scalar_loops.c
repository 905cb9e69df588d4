/* The loops that go one element at a time, and so are compiled only once: integer division, and
 * the functions that SLEEF lacks, or gets right for only a part of their range. */
#include "ndarray/kernels/micro/map/scalar_loops.h"

#include <math.h>

#include "ndarray/kernels/base/half.h"
#include "ndarray/kernels/micro/map/loop_define.h"

/* As in Python, a remainder has the sign of the divisor, and a quotient rounds down. Dividing by
 * zero gives 0, and the smallest integer divided by -1 wraps. */
static int64_t truncated_rest(int64_t a, int64_t b) {
    return b == 0 || b == -1 ? 0 : a % b;
}

static int64_t floored_rest(int64_t a, int64_t b) {
    int64_t rest = truncated_rest(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t floored_quotient(int64_t a, int64_t b) {
    if (b == 0 || b == -1)
        return (int64_t)((uint64_t)a * (uint64_t)b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static uint64_t unsigned_power(uint64_t base, uint64_t exponent) {
    uint64_t power = 1;
    for (; exponent > 0; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

/* A negative power is a fraction, which is cut off. */
static uint64_t signed_power(int64_t base, int64_t exponent) {
    if (exponent >= 0)
        return unsigned_power((uint64_t)base, (uint64_t)exponent);
    return base == 1 || base == -1 ? unsigned_power((uint64_t)base, (uint64_t)exponent & 1) : 0;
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

static double real_rest(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Agrees with the remainder where floor(a / b) would not: 1 // 0.1 is 9. Infinities follow the
 * array API standard's special cases rather than Python's. */
static double real_quotient(double a, double b) {
    if (b == 0 || !isfinite(a) || !isfinite(b))
        return a / b;
    double rest = fmod(a, b);
    double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0)
        return copysign(0, a / b);
    double whole = floor(quotient);
    return quotient - whole > 0.5 ? whole + 1 : whole;
}

static double log_add_exp(double a, double b) {
    if (a == b) /* infinities have no difference */
        return a + M_LN2;
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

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
TARRY__BINARY(nextafter_f32, float, float, nextafterf(a, b))
TARRY__BINARY(nextafter_f64, double, double, nextafter(a, b))

/* These compute in float64 for either dtype. */
#define REAL_UNARY(name, function)                                                                 \
    TARRY__UNARY(name##_f32, float, float, (function)((double)a))                                  \
    TARRY__UNARY(name##_f64, double, double, (function)(a))
#define REAL_BINARY(name, function)                                                                \
    TARRY__BINARY(name##_f32, float, float, (function)((double)a, (double)b))                      \
    TARRY__BINARY(name##_f64, double, double, (function)(a, b))

REAL_BINARY(floor_divide, real_quotient)
REAL_BINARY(remainder, real_rest)
REAL_BINARY(fmod, fmod)
REAL_BINARY(hypot, hypot)
REAL_BINARY(logaddexp, log_add_exp)
REAL_UNARY(sinh, sinh)
REAL_UNARY(cosh, cosh)
REAL_UNARY(asinh, asinh)
REAL_UNARY(acosh, acosh)
REAL_UNARY(atanh, atanh)

/* Both are read as int64, so a uint64 that looks negative is above all of the other's values. */
TARRY__BINARY(mixed_equal, uint8_t, int64_t, a >= 0 && a == b)
TARRY__BINARY(mixed_not_equal, uint8_t, int64_t, a < 0 || a != b)
TARRY__BINARY(less_i64_u64, uint8_t, int64_t, a < 0 || b < 0 || a < b)
TARRY__BINARY(less_u64_i64, uint8_t, int64_t, a >= 0 && a < b)
TARRY__BINARY(less_equal_i64_u64, uint8_t, int64_t, a < 0 || b < 0 || a <= b)
TARRY__BINARY(less_equal_u64_i64, uint8_t, int64_t, a >= 0 && a <= b)

const tarry__loop_table tarry__scalar_loops = {
    TARRY__EACH_SIGN(TARRY__FN_FLOOR_DIVIDE, floor_divide),
    TARRY__EACH_SIGN(TARRY__FN_REMAINDER, remainder),
    TARRY__EACH_SIGN(TARRY__FN_POW, pow),
    TARRY__EACH_SIGN(TARRY__FN_RECIPROCAL, reciprocal),
    TARRY__SIGNED(TARRY__FN_FMOD, fmod_signed),
    TARRY__UNSIGNED(TARRY__FN_FMOD, remainder_unsigned),
    TARRY__FLOATS(TARRY__FN_FLOOR_DIVIDE, floor_divide),
    TARRY__FLOATS(TARRY__FN_REMAINDER, remainder),
    TARRY__FLOATS(TARRY__FN_LOGADDEXP, logaddexp),
    TARRY__FLOATS(TARRY__FN_FMOD, fmod),
    TARRY__FLOATS(TARRY__FN_HYPOT, hypot),
    TARRY__FLOATS(TARRY__FN_NEXTAFTER, nextafter),
    TARRY__FLOATS(TARRY__FN_SINH, sinh),
    TARRY__FLOATS(TARRY__FN_COSH, cosh),
    TARRY__FLOATS(TARRY__FN_ASINH, asinh),
    TARRY__FLOATS(TARRY__FN_ACOSH, acosh),
    TARRY__FLOATS(TARRY__FN_ATANH, atanh),
    [TARRY__FN_NEXTAFTER][TARRY_F16] = nextafter_f16,
    [TARRY__FN_NEXTAFTER][TARRY_BF16] = nextafter_bf16,
    [TARRY__FN_MIXED_EQUAL] = {[TARRY_I64] = mixed_equal, [TARRY_U64] = mixed_equal},
    [TARRY__FN_MIXED_NOT_EQUAL] = {[TARRY_I64] = mixed_not_equal, [TARRY_U64] = mixed_not_equal},
    [TARRY__FN_MIXED_LESS] = {[TARRY_I64] = less_i64_u64, [TARRY_U64] = less_u64_i64},
    [TARRY__FN_MIXED_LESS_EQUAL] =
        {[TARRY_I64] = less_equal_i64_u64, [TARRY_U64] = less_equal_u64_i64},
};
