/* Every elementwise loop against a scalar reference, once per instruction set. The bounds are those
 * of docs/accuracy.md. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/loop.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/support/test.h"

#define COUNT 3001

__extension__ typedef __int128 wide;

static long double sigmoid(long double x) {
    return 1 / (1 + expl(-x));
}

static long double silu(long double x) {
    return x == -INFINITY ? -0.0L : x * sigmoid(x);
}

static long double gelu(long double x) {
    return x == -INFINITY ? -0.0L : x * erfcl(-x / sqrtl(2)) / 2;
}

static long double gelu_tanh(long double x) {
    return x == -INFINITY ? -0.0L
                          : x * (1 + tanhl(sqrtl(2 / acosl(-1)) * (x + 0.044715L * x * x * x))) / 2;
}

static long double logaddexp(long double a, long double b) {
    if (isnan(a) || isnan(b) || isinf(fmaxl(a, b)))
        return isnan(a) || isnan(b) ? NAN : fmaxl(a, b);
    return fmaxl(a, b) + log1pl(expl(fminl(a, b) - fmaxl(a, b)));
}

/* glibc's powl takes -2^63 for positive when the base is -inf. */
static long double real_power(long double a, long double b) {
    return isinf(a) ? pow((double)a, (double)b) : powl(a, b);
}

static long double floored_remainder(long double a, long double b) {
    long double rest = fmodl(a, b);
    return copysignl(rest != 0 && !signbit(rest) != !signbit(b) ? rest + b : rest, b);
}

static long double floored_quotient(long double a, long double b) {
    if (!isfinite(a) || !isfinite(b) || a == 0 || b == 0)
        return a / b;
    long double rest = fmodl(a, b);
    return fabsl(a) < fabsl(b) && (a < 0) == (b < 0) ? 0 : rintl((a - rest) / b) - (rest * b < 0);
}

/* `ulps` of 0 means correctly rounded. */
static const struct {
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
    double ulps;
} references[TARRY__FN_COUNT] = {
    [TARRY__FN_ABS] = {fabsl, NULL, 0},
    [TARRY__FN_FLOOR] = {floorl, NULL, 0},
    [TARRY__FN_CEIL] = {ceill, NULL, 0},
    [TARRY__FN_TRUNC] = {truncl, NULL, 0},
    [TARRY__FN_ROUND] = {rintl, NULL, 0},
    [TARRY__FN_SQRT] = {sqrtl, NULL, 0},
    [TARRY__FN_EXP] = {expl, NULL, 1},
    [TARRY__FN_EXPM1] = {expm1l, NULL, 1},
    [TARRY__FN_LOG] = {logl, NULL, 1},
    [TARRY__FN_LOG1P] = {log1pl, NULL, 1},
    [TARRY__FN_LOG2] = {log2l, NULL, 1},
    [TARRY__FN_LOG10] = {log10l, NULL, 1},
    [TARRY__FN_SIN] = {sinl, NULL, 1},
    [TARRY__FN_COS] = {cosl, NULL, 1},
    [TARRY__FN_TAN] = {tanl, NULL, 1},
    [TARRY__FN_ASIN] = {asinl, NULL, 1},
    [TARRY__FN_ACOS] = {acosl, NULL, 1},
    [TARRY__FN_ATAN] = {atanl, NULL, 1},
    [TARRY__FN_SINH] = {sinhl, NULL, 3},
    [TARRY__FN_COSH] = {coshl, NULL, 3},
    [TARRY__FN_TANH] = {tanhl, NULL, 3.5},
    [TARRY__FN_ASINH] = {asinhl, NULL, 3},
    [TARRY__FN_ACOSH] = {acoshl, NULL, 3},
    [TARRY__FN_ATANH] = {atanhl, NULL, 3},
    [TARRY__FN_ERF] = {erfl, NULL, 2},
    [TARRY__FN_SIGMOID] = {sigmoid, NULL, 3},
    [TARRY__FN_GELU] = {gelu, NULL, 3},
    [TARRY__FN_GELU_TANH] = {gelu_tanh, NULL, 3},
    [TARRY__FN_SILU] = {silu, NULL, 3},
    [TARRY__FN_COPYSIGN] = {NULL, copysignl, 0},
    [TARRY__FN_FMOD] = {NULL, fmodl, 0},
    [TARRY__FN_REMAINDER] = {NULL, floored_remainder, 0},
    [TARRY__FN_FLOOR_DIVIDE] = {NULL, floored_quotient, 2},
    [TARRY__FN_POW] = {NULL, real_power, 1},
    [TARRY__FN_HYPOT] = {NULL, hypotl, 1},
    [TARRY__FN_ATAN2] = {NULL, atan2l, 1},
    [TARRY__FN_LOGADDEXP] = {NULL, logaddexp, 2},
};

static long double next_after(long double a, long double b, tarry_dtype dtype) {
    if (isnan(a) || isnan(b) || a == b)
        return isnan(a) ? a : b;
    if (isinf(a)) {
        long double power = 1;
        while (isfinite(element_cast(2 * power, dtype, dtype)))
            power *= 2;
        return copysignl(2 * power - element_ulp(power, dtype), a);
    }
    long double gap = element_ulp(nextafterl(a, b), dtype), next = a < b ? a + gap : a - gap;
    return next == 0 ? copysignl(0, a) : next;
}

static long double larger(long double a, long double b) {
    return isnan(a) || a > b ? a : b;
}

static long double smaller(long double a, long double b) {
    return isnan(a) || a < b ? a : b;
}

/* clang-format off */
static long double real_reference(tarry__function function, tarry_dtype dtype, long double a,
                                  long double b, long double c) {
    switch (function) {
    case TARRY__FN_IDENTITY:   return a;
    case TARRY__FN_WHERE:      return a != 0 ? b : c;
    case TARRY__FN_ADD:        return a + b;
    case TARRY__FN_SUBTRACT:   return a - b;
    case TARRY__FN_MULTIPLY:   return a * b;
    case TARRY__FN_DIVIDE:     return a / b;
    case TARRY__FN_NEGATIVE:   return -a;
    case TARRY__FN_SIGN:       return isnan(a) ? a : (a > 0) - (a < 0);
    case TARRY__FN_SQUARE:     return a * a;
    case TARRY__FN_RECIPROCAL: return 1 / a;
    case TARRY__FN_MAXIMUM:    return larger(a, b);
    case TARRY__FN_MINIMUM:    return smaller(a, b);
    case TARRY__FN_CLIP:       return smaller(larger(a, b), c);
    case TARRY__FN_RELU:       return larger(a, 0);
    case TARRY__FN_NEXTAFTER:  return next_after(a, b, dtype);
    case TARRY__FN_ANGLE:      return atan2l(0, a);
    case TARRY__FN_SIGNBIT:    return signbit(a) != 0;
    case TARRY__FN_ISNAN:      return isnan(a) != 0;
    case TARRY__FN_ISINF:      return isinf(a) != 0;
    case TARRY__FN_ISFINITE:   return isfinite(a) != 0;
    case TARRY__FN_EQUAL:      case TARRY__FN_MIXED_EQUAL:      return a == b;
    case TARRY__FN_NOT_EQUAL:  case TARRY__FN_MIXED_NOT_EQUAL:  return a != b;
    case TARRY__FN_LESS:       case TARRY__FN_MIXED_LESS:       return a < b;
    case TARRY__FN_LESS_EQUAL: case TARRY__FN_MIXED_LESS_EQUAL: return a <= b;
    default:
        return references[function].unary ? references[function].unary(a)
                                          : references[function].binary(a, b);
    }
}
/* clang-format on */

static wide integer_power(wide base, wide exponent) {
    if (exponent < 0)
        return base != 1 && base != -1 ? 0 : exponent % 2 ? base : 1;
    uint64_t power = 1;
    for (int bit = 63; bit >= 0; bit--)
        power *= power * (exponent >> bit & 1 ? (uint64_t)base : 1);
    return power;
}

/* clang-format off */
static wide integer_reference(tarry__function function, tarry_dtype dtype, wide a, wide b, wide c) {
    bool shifts_out = b < 0 || b >= 8 * (int)tarry__dtype_size(dtype);
    wide rest = b ? (a % b + b) % b : 0;
    switch (function) {
    case TARRY__FN_ADD:          return a + b;
    case TARRY__FN_SUBTRACT:     return a - b;
    case TARRY__FN_MULTIPLY:     return (uint64_t)a * (uint64_t)b;
    case TARRY__FN_SQUARE:       return (uint64_t)a * (uint64_t)a;
    case TARRY__FN_FLOOR_DIVIDE: return b ? (a - rest) / b : 0;
    case TARRY__FN_REMAINDER:    return rest;
    case TARRY__FN_FMOD:         return b ? a % b : 0;
    case TARRY__FN_POW:          return integer_power(a, b);
    case TARRY__FN_RECIPROCAL:   return a ? 1 / a : 0;
    case TARRY__FN_AND:          return a & b;
    case TARRY__FN_OR:           return a | b;
    case TARRY__FN_XOR:          return a ^ b;
    case TARRY__FN_INVERT:       return dtype == TARRY_BOOL ? !a : ~a;
    case TARRY__FN_LEFT_SHIFT:   return shifts_out ? 0 : a * ((wide)1 << b);
    case TARRY__FN_RIGHT_SHIFT:  return a >> (shifts_out ? 64 : b);
    default:                     return (wide)real_reference(function, dtype, a, b, c);
    }
}
/* clang-format on */

/* The error of gated functions is measured at the size of their input, and that of logaddexp at the
 * size of what cancels. */
static bool is_close(tarry__function function, tarry_dtype dtype, long double a, long double actual,
                     long double exact) {
    long double rounded = element_cast(exact, dtype, dtype), scale = exact;
    if (element_same(actual, rounded))
        return true;
    if (!isfinite(actual) || !isfinite(exact) || (actual == 0 && rounded == 0))
        return false;
    if (function == TARRY__FN_GELU || function == TARRY__FN_GELU_TANH || function == TARRY__FN_SILU)
        scale = a;
    if (function == TARRY__FN_LOGADDEXP)
        scale = fmaxl(fabsl(exact), 1);
    if (tarry__compute_dtype(dtype) != dtype) /* an error of float32, and then one rounding */
        return fabsl(actual - exact) <= 0.501 * element_ulp(scale, dtype);
    /* The reference has itself been rounded. */
    return fabsl(actual - exact) <=
           fmax(references[function].ulps, 0.5) * 1.001 * element_ulp(scale, dtype);
}

/* Three operands serve any function, as a loop ignores those that it does not need. */
static tarry__loop describe(tarry__function function, tarry_dtype dtype) {
    tarry__loop loop = {tarry__find_loop(function, dtype), 3, {dtype, dtype, dtype}, dtype};
    if (function == TARRY__FN_WHERE)
        loop.operands[0] = TARRY_BOOL;
    if (function >= TARRY__FN_MIXED_EQUAL)
        loop.operands[1] = dtype == TARRY_I64 ? TARRY_U64 : TARRY_I64;
    if (function >= TARRY__FN_EQUAL ||
        (function >= TARRY__FN_SIGNBIT && function <= TARRY__FN_ISFINITE))
        loop.result = TARRY_BOOL;
    return loop;
}

static void check_values(tarry__function function, const tarry__loop *loop,
                         const void *const *operands, const void *results) {
    tarry_dtype dtype = loop->operands[2];
    for (int64_t i = 0; i < COUNT; i++) {
        long double a = element_get(operands[0], loop->operands[0], i);
        long double b = element_get(operands[1], loop->operands[1], i);
        long double c = element_get(operands[2], dtype, i);
        long double actual = element_get(results, loop->result, i);
        long double exact = dtype >= TARRY_F16
                                ? real_reference(function, dtype, a, b, c)
                                : element_cast((uint64_t)integer_reference(function, dtype, (wide)a,
                                                                           (wide)b, (wide)c),
                                               TARRY_U64, loop->result);
        ASSERT_MSG(loop->result >= TARRY_F16 ? is_close(function, dtype, a, actual, exact)
                                             : actual == exact,
                   "function %d of %s (%.17Lg, %.17Lg, %.17Lg) is %.17Lg, not %.19Lg", function,
                   tarry_dtype_name(dtype), a, b, c, actual, exact);
        ASSERT(loop->result != TARRY_BOOL || ((const uint8_t *)results)[i] <= 1);
    }
}

static void check_alone(tarry__function function, const tarry__loop *loop,
                        const void *const *operands, const char *results) {
    size_t size = tarry__dtype_size(loop->result);
    for (size_t i = 0; i < COUNT; i += 7) {
        const void *elements[3];
        for (size_t k = 0; k < 3; k++)
            elements[k] = (const char *)operands[k] + i * tarry__dtype_size(loop->operands[k]);
        uint64_t alone;
        tarry__loop_run(loop, &alone, elements, 1);
        ASSERT_MSG(memcmp(&alone, results + i * size, size) == 0,
                   "function %d of %s depends on its position", function,
                   tarry_dtype_name(loop->operands[2]));
    }
}

TEST_LOOP(loops_match_the_reference_at_any_position, TARRY__ISA_COUNT * 13) {
    tarry__isa_cap(_i / 13);
    tarry_dtype dtype = TARRY_BOOL + _i % 13;
    int checked = 0;
    for (tarry__function function = 0; function < TARRY__FN_COUNT; function++) {
        tarry__loop loop = describe(function, dtype);
        if (!loop.fn || function == TARRY__FN_COMPLEX) /* which complex_test.c has */
            continue;
        const void *operands[3];
        for (size_t k = 0; k < 3; k++)
            operands[k] =
                elements_sample(loop.operands[k], COUNT, ((uint64_t)_i << 16) + function * 3 + k);
        void *results = malloc(COUNT * tarry__dtype_size(loop.result));
        ASSERT(results);
        tarry__loop_run(&loop, results, operands, COUNT);
        check_values(function, &loop, operands, results);
        check_alone(function, &loop, operands, results);
        checked++;
        free(results);
        for (size_t k = 0; k < 3; k++)
            free((void *)operands[k]);
    }
    ASSERT(checked > 0);
}

/* All but the last 300 are equal, so that a loop both starts with a short cut and leaves it. */
static void *sample_repeated(tarry_dtype dtype, int round) {
    static const double common[] = {2, 3, 0.5, -0.5, -1, 1, 7, -10};
    const size_t size = tarry__dtype_size(dtype);
    char *data = elements_sample(dtype, COUNT, (uint64_t)round);
    if (round < 8)
        tarry__cast_run(data, dtype, 1, &common[round], TARRY_F64, 1, 1);
    for (size_t i = 0; i < COUNT; i++)
        memmove(data + i * size, data + (i < COUNT - 300 ? 0 : i) * size, size);
    return data;
}

TEST_LOOP(a_repeated_divisor_or_exponent_gives_what_a_lone_one_does, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    static const tarry__function functions[] = {TARRY__FN_POW, TARRY__FN_FLOOR_DIVIDE,
                                                TARRY__FN_REMAINDER, TARRY__FN_FMOD};
    static uint64_t results[COUNT];
    for (tarry_dtype dtype = TARRY_I8; dtype <= TARRY_F64; dtype++) {
        for (int round = 0; round < 12; round++) {
            void *first = elements_sample(dtype, COUNT, 99),
                 *second = sample_repeated(dtype, round);
            const void *operands[] = {first, second, second};
            for (size_t k = 0; k < (dtype >= TARRY_F16 ? 1 : 4); k++) {
                tarry__loop loop = describe(functions[k], dtype);
                tarry__loop_run(&loop, results, operands, COUNT);
                check_values(functions[k], &loop, operands, results);
                check_alone(functions[k], &loop, operands, (const char *)results);
            }
            free(second);
            free(first);
        }
    }
}

TEST_LOOP(every_byte_is_divided_by_every_repeated_one, TARRY__ISA_COUNT * 2) {
    tarry__isa_cap(_i / 2);
    const tarry_dtype dtype = _i % 2 ? TARRY_I8 : TARRY_U8;
    const tarry__loop loop = describe(TARRY__FN_FLOOR_DIVIDE, dtype);
    uint8_t bytes[256], divisors[256], results[256];
    for (int i = 0; i < 256; i++)
        bytes[i] = (uint8_t)i;
    int wrong = 0;
    for (int divisor = 0; divisor < 256; divisor++) {
        memset(divisors, divisor, sizeof divisors);
        tarry__loop_run(&loop, results, (const void *[]){bytes, divisors, divisors}, 256);
        const wide b = (wide)element_get(divisors, dtype, 0);
        for (int i = 0; i < 256; i++)
            wrong +=
                results[i] != (uint8_t)integer_reference(TARRY__FN_FLOOR_DIVIDE, dtype,
                                                         (wide)element_get(bytes, dtype, i), b, 0);
    }
    ASSERT_EQ(wrong, 0);
}

TEST_LOOP(a_subnormal_angle_keeps_its_digits, TARRY__ISA_COUNT * 2) {
    tarry__isa_cap(_i / 2);
    const tarry_dtype dtype = _i % 2 ? TARRY_F64 : TARRY_F32;
    static double sides[2][COUNT], operands[2][COUNT], results[COUNT];
    uint64_t seed = 5;
    for (int k = 0; k < 2; k++) {
        const int exponent = k == 0 ? 0 : dtype == TARRY_F64 ? 1023 : 127;
        for (int i = 0; i < COUNT; i++)
            sides[k][i] = ldexp(1 + (double)(element_random(&seed) >> 12) * 0x1p-52, exponent);
        tarry__cast_run(operands[k], dtype, 1, sides[k], TARRY_F64, 1, COUNT);
    }
    const void *point[] = {operands[0], operands[1], operands[1]};
    const tarry__loop loop = describe(TARRY__FN_ATAN2, dtype);
    tarry__loop_run(&loop, results, point, COUNT);
    check_values(TARRY__FN_ATAN2, &loop, point, results);
}

TEST_LOOP(common_powers_of_every_16_bit_float_are_those_of_float32_rounded, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    enum {
        ALL = 1 << 16
    };
    static const float exponents[] = {2, 3, 0.5F, -0.5F, -1};
    static uint16_t bases[ALL], exponent[ALL], actual[ALL], expected[ALL];
    static float wide[2][ALL];
    for (int i = 0; i < ALL; i++)
        bases[i] = (uint16_t)i;
    for (int round = 0; round < 10; round++) {
        const tarry_dtype dtype = round % 2 ? TARRY_BF16 : TARRY_F16;
        const tarry__loop narrow = describe(TARRY__FN_POW, dtype),
                          single = describe(TARRY__FN_POW, TARRY_F32);
        tarry__cast_run(exponent, dtype, 1, &exponents[round / 2], TARRY_F32, 0, ALL);
        tarry__loop_run(&narrow, actual, (const void *[]){bases, exponent, exponent}, ALL);
        tarry__cast_run(wide[0], TARRY_F32, 1, bases, dtype, 1, ALL);
        tarry__cast_run(wide[1], TARRY_F32, 1, exponent, dtype, 1, ALL);
        tarry__loop_run(&single, wide[0], (const void *[]){wide[0], wide[1], wide[1]}, ALL);
        tarry__cast_run(expected, dtype, 1, wide[0], TARRY_F32, 1, ALL);
        ASSERT_MSG(memcmp(actual, expected, sizeof actual) == 0, "%s to the power %g",
                   tarry_dtype_name(dtype), (double)exponents[round / 2]);
    }
}
