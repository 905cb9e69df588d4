/* The loops for one floating type. Included once for each, with REAL and VECTOR its types, NAME()
 * adding a suffix, and LIBM() and SLEEF() naming its functions. */

#define LOAD NAME(tarry__load)
#define SPLAT NAME(tarry__splat)
#define SELECT NAME(tarry__select)

TARRY__INLINE bool NAME(any_lane)(tarry__vi64 mask) {
    int64_t any = 0;
    for (int i = 0; i < TARRY__F64_LANES; i++)
        any |= mask[i];
    return any != 0;
}

/* A loop from an expression in the vectors `a` and `b`. */
#define VECTORS(name, b_at, expression)                                                            \
    static void NAME(name)(void *result, const void *const *operands, int64_t count) {             \
        const REAL *as = operands[0], *bs = operands[b_at];                                        \
        for (int64_t i = 0; i < count; i += sizeof(VECTOR) / sizeof(REAL)) {                       \
            __attribute__((unused)) VECTOR a = LOAD(as + i), b = LOAD(bs + i);                     \
            NAME(tarry__store)((REAL *)result + i, expression);                                    \
        }                                                                                          \
    }
#define UNARY(name, expression) VECTORS(name, 0, expression)
#define BINARY(name, expression) VECTORS(name, 1, expression)

/* A NaN on either side gives NaN. */
TARRY__INLINE REAL NAME(larger)(REAL a, REAL b) {
    REAL larger = a > b ? a : b;
    return isnan(a) ? a : larger;
}

TARRY__INLINE REAL NAME(smaller)(REAL a, REAL b) {
    REAL smaller = a < b ? a : b;
    return isnan(a) ? a : smaller;
}

/* In float64, SLEEF's exp and pow overflow two parts in a million too soon, so the C library has
 * the last word on an infinity. */
TARRY__INLINE bool NAME(is_in_doubt)(VECTOR result) {
    return sizeof(REAL) == 8 &&
           NAME(any_lane)((tarry__vi64)((result == INFINITY) | (result == -INFINITY)));
}

TARRY__INLINE VECTOR NAME(exponential)(VECTOR a) {
    VECTOR result = NAME(tarry__exp)(a);
    if (NAME(is_in_doubt)(result)) {
        for (size_t i = 0; i < sizeof(VECTOR) / sizeof(REAL); i++)
            result[i] = isinf(result[i]) ? LIBM(exp)(a[i]) : result[i];
    }
    return result;
}

/* Squares are common, and a product is both exactly rounded and many times faster. */
TARRY__INLINE VECTOR NAME(power)(VECTOR a, VECTOR b) {
    if (!NAME(any_lane)((tarry__vi64)(b != 2)))
        return a * a;
    VECTOR result = SLEEF(pow, u10)(a, b);
    if (NAME(is_in_doubt)(result)) {
        for (size_t i = 0; i < sizeof(VECTOR) / sizeof(REAL); i++)
            result[i] = isinf(result[i]) ? LIBM(pow)(a[i], b[i]) : result[i];
    }
    return SELECT(b == 2, a * a, result);
}

/* SLEEF's log1p overflows near the top of the range, where adding 1 changes nothing. */
TARRY__INLINE VECTOR NAME(log_one_plus)(VECTOR a) {
    VECTOR result = SLEEF(log1p, u10)(a);
    if (NAME(any_lane)((tarry__vi64)(a > 0x1p100F)))
        return SELECT(a > 0x1p100F, SLEEF(log, u10)(a), result);
    return result;
}

/* The exponent is never positive, so nothing overflows and tiny results stay accurate. */
TARRY__INLINE VECTOR NAME(logistic)(VECTOR a) {
    VECTOR small = NAME(tarry__exp)(SELECT(a < 0, a, -a));
    return SELECT(a < 0, small, SPLAT(1)) / (1 + small);
}

/* The product, except that a closed gate stops -inf as well. */
TARRY__INLINE VECTOR NAME(gate)(VECTOR a, VECTOR share) {
    return SELECT(share == 0, SPLAT(-1), a) * share;
}

TARRY__BINARY(NAME(add), REAL, REAL, a + b)
TARRY__BINARY(NAME(subtract), REAL, REAL, a - b)
TARRY__BINARY(NAME(multiply), REAL, REAL, (a * b))
TARRY__BINARY(NAME(divide), REAL, REAL, a / b)
TARRY__UNARY(NAME(negative), REAL, REAL, -a)
TARRY__UNARY(NAME(abs), REAL, REAL, LIBM(fabs)(a))
TARRY__UNARY(NAME(square), REAL, REAL, (a * a))
TARRY__UNARY(NAME(reciprocal), REAL, REAL, 1 / a)
TARRY__UNARY(NAME(sqrt), REAL, REAL, LIBM(sqrt)(a))
TARRY__BINARY(NAME(copysign), REAL, REAL, LIBM(copysign)(a, b))
TARRY__BINARY(NAME(maximum), REAL, REAL, NAME(larger)(a, b))
TARRY__BINARY(NAME(minimum), REAL, REAL, NAME(smaller)(a, b))
TARRY__TERNARY(NAME(clip), REAL, REAL, NAME(smaller)(NAME(larger)(a, b), c))
UNARY(sign, SELECT(a > 0, SPLAT(1), SELECT(a < 0, SPLAT(-1), a + 0)))
BINARY(pow, NAME(power)(a, b))

TARRY__BINARY(NAME(equal), uint8_t, REAL, a == b)
TARRY__BINARY(NAME(not_equal), uint8_t, REAL, a != b)
TARRY__BINARY(NAME(less), uint8_t, REAL, a < b)
TARRY__BINARY(NAME(less_equal), uint8_t, REAL, a <= b)
TARRY__UNARY(NAME(signbit), uint8_t, REAL, LIBM(copysign)(1, a) < 0)
TARRY__UNARY(NAME(isnan), uint8_t, REAL, isnan(a) != 0)
TARRY__UNARY(NAME(isinf), uint8_t, REAL, LIBM(fabs)(a) == INFINITY)
TARRY__UNARY(NAME(isfinite), uint8_t, REAL, LIBM(fabs)(a) < INFINITY)

UNARY(floor, SLEEF(floor, )(a))
UNARY(ceil, SLEEF(ceil, )(a))
UNARY(trunc, SLEEF(trunc, )(a))
UNARY(round, SLEEF(rint, )(a))

UNARY(exp, NAME(exponential)(a))
UNARY(expm1, SLEEF(expm1, u10)(a))
UNARY(log, SLEEF(log, u10)(a))
UNARY(log1p, NAME(log_one_plus)(a))
UNARY(log2, SLEEF(log2, u10)(a))
UNARY(log10, SLEEF(log10, u10)(a))

UNARY(sin, SLEEF(sin, u10)(a))
UNARY(cos, SLEEF(cos, u10)(a))
UNARY(tan, SLEEF(tan, u10)(a))
UNARY(asin, SLEEF(asin, u10)(a))
UNARY(acos, SLEEF(acos, u10)(a))
UNARY(atan, SLEEF(atan, u10)(a))
BINARY(atan2, SLEEF(atan2, u10)(a, b))
UNARY(tanh, NAME(tarry__tanh)(a))

UNARY(relu, SELECT(a <= 0, SPLAT(0), a))
UNARY(sigmoid, NAME(logistic)(a))
UNARY(erf, NAME(tarry__erf)(a))
UNARY(gelu, NAME(gate)(a, 0.5F + 0.5F * NAME(tarry__erf)((REAL)M_SQRT1_2 * a)))
/* (1 + tanh(u)) / 2 is the logistic function of 2u. */
UNARY(gelu_tanh,
      NAME(gate)(a, NAME(logistic)((REAL)(M_2_SQRTPI *M_SQRT2) * a * (1 + (REAL)0.044715 * a * a))))

#undef LOAD
#undef SPLAT
#undef SELECT
#undef VECTORS
#undef UNARY
#undef BINARY
#undef REAL
#undef VECTOR
#undef NAME
#undef LIBM
#undef SLEEF
