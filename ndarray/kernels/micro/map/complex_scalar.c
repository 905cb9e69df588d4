/* The C library has most of these, with the special values of the array API standard. */
#include "ndarray/kernels/micro/map/complex_scalar.h"

#include <complex.h>
#include <math.h>

typedef double complex number;

static bool is_finite(number z) {
    return isfinite(creal(z)) && isfinite(cimag(z));
}

/* Of the larger part, for a finite number other than 0. */
static int exponent_of(number z) {
    return ilogb(fmax(fabs(creal(z)), fabs(cimag(z))));
}

static number shifted(number z, int exponent) {
    return tarry__complex_of(scalbn(creal(z), exponent), scalbn(cimag(z), exponent));
}

static number scaled(number z, double factor) {
    return tarry__complex_of(creal(z) * factor, cimag(z) * factor);
}

/* Compilers differ in how far their own division keeps from overflow. */
static number divide(number a, number b) {
    if (!is_finite(a) || !is_finite(b) || b == 0)
        return a / b;
    if (cimag(b) == 0)
        return tarry__complex_of(creal(a) / creal(b), cimag(a) / creal(b));
    const int above = a == 0 ? 0 : exponent_of(a), below = exponent_of(b);
    return shifted(shifted(a, -above) / shifted(b, -below), above - below);
}

/* As in NumPy, one infinite part gives its direction. */
static number sign(number z) {
    const double x = creal(z), y = cimag(z);
    if (isnan(x) || isnan(y) || (isinf(x) && isinf(y)))
        return tarry__complex_of(NAN, NAN);
    if (!is_finite(z))
        return tarry__complex_of(copysign(isinf(x) != 0, x), copysign(isinf(y) != 0, y));
    if (z == 0)
        return 0;
    z = shifted(z, -exponent_of(z));
    const double size = cabs(z);
    return tarry__complex_of(creal(z) / size, cimag(z) / size);
}

static number whole_power(number z, unsigned exponent) {
    for (; exponent % 2 == 0; exponent /= 2)
        z *= z;
    number power = z;
    while ((exponent /= 2) > 0) {
        z *= z;
        if (exponent % 2)
            power *= z;
    }
    return power;
}

/* A whole power that leaves the range on its way is left to the C library too. */
static number power(number z, number exponent) {
    const double n = creal(exponent);
    if (exponent == 0)
        return 1;
    if (z == 0)
        return n > 0 ? 0 : tarry__complex_of(NAN, NAN);
    if (exponent == 0.5)
        return csqrt(z);
    if (cimag(exponent) == 0 && fabs(n) < TARRY__MULTIPLIED_POWERS && n == trunc(n)) {
        const number whole = whole_power(z, (unsigned)fabs(n));
        if (n > 0 && (is_finite(whole) || !is_finite(z)))
            return whole;
        if (isnormal(fabs(creal(whole)) + fabs(cimag(whole))))
            return 1 / whole;
    }
    return cpow(z, exponent);
}

/* cos y - 1 = -2 sin^2 (y / 2). */
static number exp_minus_one(number z) {
    const double x = creal(z), y = cimag(z);
    if (z == 0)
        return tarry__complex_of(0, y);
    if (!is_finite(z) || fabs(x) > 1)
        return cexp(z) - 1;
    const double rise = expm1(x), half = sin(y / 2);
    return tarry__complex_of(rise * cos(y) - 2 * half * half, (rise + 1) * sin(y));
}

/* Adds to a sum, and what that rounds away to `lost`. */
static double add_exactly(double sum, double term, double *lost) {
    const double total = sum + term, taken = total - sum;
    *lost += (sum - (total - taken)) + (term - taken);
    return total;
}

/* |1 + z|^2 - 1 = 2 x + x^2 + y^2, whose terms may cancel. Elsewhere adding 1 does no harm. */
static number log_one_plus(number z) {
    const double x = creal(z), y = cimag(z);
    if (!(x > -0.5 && x < 1 && fabs(y) < 2))
        return clog(tarry__complex_of(1 + x, y));
    if (y == 0)
        return tarry__complex_of(log1p(x), y);
    double lost = fma(x, x, -(x * x)) + fma(y, y, -(y * y));
    const double sum = add_exactly(add_exactly(2 * x, y * y, &lost), x * x, &lost);
    return tarry__complex_of(log1p(sum + lost) / 2, atan2(y, 1 + x));
}

/* At an infinity, C gives the zero the sign of sin 2y, and the standard that of y. */
static number hyperbolic_tangent(number z) {
    if (isinf(creal(z)) && isfinite(cimag(z)))
        return tarry__complex_of(copysign(1, creal(z)), copysign(0, cimag(z)));
    return ctanh(z);
}

static number tangent(number z) {
    const number turned = hyperbolic_tangent(tarry__complex_of(-cimag(z), creal(z)));
    return tarry__complex_of(cimag(turned), -creal(turned));
}

number tarry__complex_apply(tarry__function function, number a, number b) {
    static number (*const unary[TARRY__FN_COUNT])(number) = {
        [TARRY__FN_SIGN] = sign,
        [TARRY__FN_SQRT] = csqrt,
        [TARRY__FN_EXP] = cexp,
        [TARRY__FN_EXPM1] = exp_minus_one,
        [TARRY__FN_LOG] = clog,
        [TARRY__FN_LOG1P] = log_one_plus,
        [TARRY__FN_SIN] = csin,
        [TARRY__FN_COS] = ccos,
        [TARRY__FN_TAN] = tangent,
        [TARRY__FN_ASIN] = casin,
        [TARRY__FN_ACOS] = cacos,
        [TARRY__FN_ATAN] = catan,
        [TARRY__FN_SINH] = csinh,
        [TARRY__FN_COSH] = ccosh,
        [TARRY__FN_TANH] = hyperbolic_tangent,
        [TARRY__FN_ASINH] = casinh,
        [TARRY__FN_ACOSH] = cacosh,
        [TARRY__FN_ATANH] = catanh,
    };
    switch (function) {
    case TARRY__FN_DIVIDE:
        return divide(a, b);
    case TARRY__FN_RECIPROCAL:
        return divide(1, a);
    case TARRY__FN_POW:
        return power(a, b);
    case TARRY__FN_ABS:
        return cabs(a);
    case TARRY__FN_ANGLE:
        return carg(a);
    case TARRY__FN_LOG2:
        return scaled(clog(a), M_LOG2E);
    case TARRY__FN_LOG10:
        return scaled(clog(a), M_LOG10E);
    default:
        return unary[function](a);
    }
}
