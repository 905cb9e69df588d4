/* A template for float_loops.c. */

/* A NaN on either side gives NaN. */
TARRY__INLINE REAL NAME(larger)(REAL a, REAL b) {
    REAL larger = a > b ? a : b;
    return isnan(a) ? a : larger;
}

TARRY__INLINE REAL NAME(smaller)(REAL a, REAL b) {
    REAL smaller = a < b ? a : b;
    return isnan(a) ? a : smaller;
}

/* The bits of a float count its steps from zero. */
TARRY__INLINE VECTOR NAME(next_after)(VECTOR a, VECTOR b) {
    VECTOR next = (VECTOR)((WORDS)a + ((WORDS)((a < b) ^ (a > 0)) | 1));
    next = SELECT(a == 0, (VECTOR)(SIGN(b) | 1), next);
    return SELECT((a < b) | (a > b), next, SELECT(NAME(tarry__is_nan)(a), a, b));
}

TARRY__VECTORS(add, 1, NAME(tarry__ordered_sum)(a, b))
TARRY__BINARY(NAME(subtract), REAL, REAL, a - b)
TARRY__VECTORS(multiply, 1, NAME(tarry__ordered_product)(a, b))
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
TARRY__VECTORS(sign, 0, SELECT(a > 0, SPLAT(1), SELECT(a < 0, SPLAT(-1), a + 0)))
TARRY__VECTORS(relu, 0, SELECT(a <= 0, SPLAT(0), a))
TARRY__VECTORS(angle, 0, SELECT(NAME(tarry__is_nan)(a), a, KEEP((MASK)a < 0, SPLAT((REAL)M_PI))))
TARRY__VECTORS(nextafter, 1, NAME(next_after)(a, b))

TARRY__BINARY(NAME(equal), uint8_t, REAL, a == b)
TARRY__BINARY(NAME(not_equal), uint8_t, REAL, a != b)
TARRY__BINARY(NAME(less), uint8_t, REAL, a < b)
TARRY__BINARY(NAME(less_equal), uint8_t, REAL, a <= b)
TARRY__UNARY(NAME(signbit), uint8_t, REAL, LIBM(copysign)(1, a) < 0)
TARRY__UNARY(NAME(isnan), uint8_t, REAL, isnan(a) != 0)
TARRY__UNARY(NAME(isinf), uint8_t, REAL, LIBM(fabs)(a) == INFINITY)
TARRY__UNARY(NAME(isfinite), uint8_t, REAL, LIBM(fabs)(a) < INFINITY)

TARRY__VECTORS(floor, 0, NAME(tarry__floor)(a))
TARRY__VECTORS(ceil, 0, NAME(tarry__ceil)(a))
TARRY__VECTORS(trunc, 0, NAME(tarry__trunc)(a))
TARRY__VECTORS(round, 0, NAME(tarry__round)(a))
