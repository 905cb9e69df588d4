/* The loops of complex numbers against long doubles, once per instruction set and dtype. The bounds
 * are those of docs/accuracy.md. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/loop.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/support/test.h"

#define COUNT 1501

typedef long double complex number;

static number number_of(long double real, long double imag) {
    return __builtin_complex(real, imag);
}

static number number_at(const void *data, tarry_dtype dtype, int64_t index) {
    const tarry_dtype part = tarry__real_dtype(dtype);
    if (part == dtype)
        return element_get(data, dtype, index);
    return number_of(element_get(data, part, 2 * index), element_get(data, part, 2 * index + 1));
}

/* Both use identities that do not cancel near 0. */
static number exp_minus_one(number z) {
    return cabsl(z) < 1 ? 2 * cexpl(z / 2) * csinhl(z / 2) : cexpl(z) - 1;
}

static number log_one_plus(number z) {
    return cabsl(z) < 0.5 ? 2 * catanhl(z / (2 + z)) : clogl(number_of(1 + creall(z), cimagl(z)));
}

/* The error is in ULP of the result's modulus. */
static const struct {
    number (*unary)(number);
    double ulps;
} references[TARRY__FN_COUNT] = {
    [TARRY__FN_ADD] = {NULL, 1},
    [TARRY__FN_SUBTRACT] = {NULL, 1},
    [TARRY__FN_MULTIPLY] = {NULL, 3},
    [TARRY__FN_SQUARE] = {NULL, 3},
    [TARRY__FN_DIVIDE] = {NULL, 4},
    [TARRY__FN_RECIPROCAL] = {NULL, 4},
    [TARRY__FN_ABS] = {NULL, 1.5},
    [TARRY__FN_ANGLE] = {NULL, 1.5},
    [TARRY__FN_SIGN] = {NULL, 3},
    [TARRY__FN_POW] = {NULL, 4},
    [TARRY__FN_LOG2] = {NULL, 6},
    [TARRY__FN_LOG10] = {NULL, 6},
    [TARRY__FN_SQRT] = {csqrtl, 3},
    [TARRY__FN_EXP] = {cexpl, 4},
    [TARRY__FN_EXPM1] = {exp_minus_one, 6},
    [TARRY__FN_LOG] = {clogl, 6},
    [TARRY__FN_LOG1P] = {log_one_plus, 6},
    [TARRY__FN_SIN] = {csinl, 6},
    [TARRY__FN_COS] = {ccosl, 6},
    [TARRY__FN_TAN] = {ctanl, 8},
    [TARRY__FN_ASIN] = {casinl, 6},
    [TARRY__FN_ACOS] = {cacosl, 6},
    [TARRY__FN_ATAN] = {catanl, 6},
    [TARRY__FN_SINH] = {csinhl, 6},
    [TARRY__FN_COSH] = {ccoshl, 6},
    [TARRY__FN_TANH] = {ctanhl, 8},
    [TARRY__FN_ASINH] = {casinhl, 6},
    [TARRY__FN_ACOSH] = {cacoshl, 6},
    [TARRY__FN_ATANH] = {catanhl, 6},
};

/* clang-format off */
static number reference(tarry__function function, number a, number b, number c) {
    const long double x = creall(a), y = cimagl(a);
    switch (function) {
    case TARRY__FN_IDENTITY:   return a;
    case TARRY__FN_WHERE:      return a != 0 ? b : c;
    case TARRY__FN_ADD:        return a + b;
    case TARRY__FN_SUBTRACT:   return a - b;
    case TARRY__FN_MULTIPLY:   return a * b;
    case TARRY__FN_DIVIDE:     return a / b;
    case TARRY__FN_POW:        return b == 0 ? 1 : cpowl(a, b);
    case TARRY__FN_NEGATIVE:   return -a;
    case TARRY__FN_ABS:        return cabsl(a);
    case TARRY__FN_SIGN:       return a == 0 ? 0 : a / cabsl(a);
    case TARRY__FN_SQUARE:     return a * a;
    case TARRY__FN_RECIPROCAL: return 1 / a;
    case TARRY__FN_ROUND:      return number_of(rintl(x), rintl(y));
    case TARRY__FN_ISNAN:      return isnan(x) || isnan(y);
    case TARRY__FN_ISINF:      return isinf(x) || isinf(y);
    case TARRY__FN_ISFINITE:   return isfinite(x) && isfinite(y);
    case TARRY__FN_LOG2:       return clogl(a) / logl(2);
    case TARRY__FN_LOG10:      return clogl(a) / logl(10);
    case TARRY__FN_CONJ:       return conjl(a);
    case TARRY__FN_REAL:       return x;
    case TARRY__FN_IMAG:       return y;
    case TARRY__FN_ANGLE:      return cargl(a);
    case TARRY__FN_COMPLEX:    return number_of(x, creall(b));
    case TARRY__FN_EQUAL:      return a == b;
    case TARRY__FN_NOT_EQUAL:  return a != b;
    default:                   return references[function].unary(a);
    }
}
/* clang-format on */

static tarry__loop describe(tarry__function function, tarry_dtype dtype) {
    const tarry_dtype taken = function == TARRY__FN_COMPLEX ? tarry__real_dtype(dtype) : dtype;
    tarry__loop loop = {tarry__find_loop(function, taken), 3, {taken, taken, taken}, dtype};
    if (function == TARRY__FN_WHERE)
        loop.operands[0] = TARRY_BOOL;
    if (function == TARRY__FN_ABS || (function >= TARRY__FN_REAL && function <= TARRY__FN_ANGLE))
        loop.result = tarry__real_dtype(dtype);
    if (function >= TARRY__FN_EQUAL ||
        (function >= TARRY__FN_ISNAN && function <= TARRY__FN_ISFINITE))
        loop.result = TARRY_BOOL;
    return loop;
}

/* Every fourth lies near 0, or on or near the unit circle. */
static void *sample(tarry_dtype dtype, uint64_t seed) {
    char *data = elements_sample(dtype, COUNT, seed);
    for (size_t i = 0; tarry__is_complex(dtype) && i < COUNT; i += 4) {
        const uint64_t bits = element_random(&seed);
        const double size = (i % 8 ? 1 : 0) + ldexp(1, -(int)(bits & 63));
        const double angle =
            ldexp((double)(bits >> 11), -50 - (int)(bits >> 6 & 31) * (i % 3 == 0));
        tarry__cast_run(data + i * tarry__dtype_size(dtype), dtype, 1,
                        (double[]){size * cos(angle), size * sin(angle)}, TARRY_C128, 1, 1);
    }
    return data;
}

/* The first exponents are all 2, and the next ones whole. */
static void make_whole(char *exponents, tarry_dtype dtype) {
    for (int i = 0; i < COUNT / 2; i++)
        tarry__cast_run(exponents + i * tarry__dtype_size(dtype), dtype, 1,
                        &(double){i < 100 ? 2 : i % 211 - 105}, TARRY_F64, 1, 1);
}

/* The special values of functions that round are compared with NumPy's, in Python. */
static bool is_close(tarry__function function, tarry_dtype part, const number *operands,
                     number actual, number exact) {
    long double ulps = references[function].ulps;
    if (ulps == 0)
        return element_same(creall(actual), creall(exact)) &&
               element_same(cimagl(actual), cimagl(exact));
    if (!isfinite(cabsl(operands[0]) + cabsl(operands[1])) ||
        !isfinite(element_cast(cabsl(exact), part, part)))
        return true;
    if (function == TARRY__FN_POW && operands[0] != 0)
        ulps *= 1 + cabsl(operands[1]) * (1 + cabsl(clogl(operands[0])));
    return ulps > 1e6 || cabsl(actual - exact) <= ulps * element_ulp(cabsl(exact), part);
}

static void check_element(tarry__function function, tarry_dtype dtype, const tarry__loop *loop,
                          const void *const *operands, const char *results, size_t index) {
    const void *elements[3];
    number values[3];
    for (size_t k = 0; k < 3; k++) {
        elements[k] = (const char *)operands[k] + index * tarry__dtype_size(loop->operands[k]);
        values[k] = number_at(elements[k], loop->operands[k], 0);
    }
    const number actual = number_at(results, loop->result, (int64_t)index);
    const number exact = reference(function, values[0], values[1], values[2]);
    ASSERT_MSG(
        is_close(function, tarry__real_dtype(dtype), values, actual, exact),
        "function %d of %s (%.17Lg%+.17Lgj, %.17Lg%+.17Lgj) is %.17Lg%+.17Lgj, not %.19Lg%+.19Lgj",
        function, tarry_dtype_name(dtype), creall(values[0]), cimagl(values[0]), creall(values[1]),
        cimagl(values[1]), creall(actual), cimagl(actual), creall(exact), cimagl(exact));
    if (index % 7 != 0)
        return;
    const size_t size = tarry__dtype_size(loop->result);
    double alone[2];
    tarry__loop_run(loop, alone, elements, 1);
    ASSERT_MSG(memcmp((char *)alone, results + index * size, size) == 0,
               "function %d of %s depends on its position", function, tarry_dtype_name(dtype));
}

TEST_LOOP(complex_loops_match_the_reference_at_any_position, TARRY__ISA_COUNT * 2) {
    tarry__isa_cap(_i / 2);
    const tarry_dtype dtype = TARRY_C64 + _i % 2;
    static double results[2 * COUNT];
    int checked = 0;
    for (tarry__function function = 0; function < TARRY__FN_COUNT; function++) {
        const tarry__loop loop = describe(function, dtype);
        if (!loop.fn)
            continue;
        const void *operands[3];
        for (size_t k = 0; k < 3; k++)
            operands[k] = sample(loop.operands[k], ((uint64_t)_i << 16) + function * 3 + k);
        if (function == TARRY__FN_POW)
            make_whole((char *)operands[1], dtype);
        tarry__loop_run(&loop, results, operands, COUNT);
        for (size_t i = 0; i < COUNT; i++)
            check_element(function, dtype, &loop, operands, (const char *)results, i);
        checked++;
        for (size_t k = 0; k < 3; k++)
            free((void *)operands[k]);
    }
    ASSERT_EQ(checked, 42);
}
