/* A template for function_loops.c: division with a remainder, and hypot. */

/* As in Python, a remainder has the sign of the divisor. */
static REAL NAME(plain_remainder)(REAL a, REAL b) {
    REAL rest = LIBM(fmod)(a, b);
    if (rest == 0)
        return LIBM(copysign)(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Agrees with the remainder where floor(a / b) would not: 1 // 0.1 is 9. Infinities follow the
 * array API standard's special cases rather than Python's. */
static REAL NAME(plain_floor_divide)(REAL a, REAL b) {
    if (b == 0 || !isfinite(a) || !isfinite(b))
        return a / b;
    double rest = LIBM(fmod)(a, b);
    double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0)
        return LIBM(copysign)(0, a / b);
    double whole = floor(quotient);
    return (REAL)(quotient - whole > 0.5 ? whole + 1 : whole);
}

/* |a| = quotient |b| + rest, exactly. */
typedef struct {
    VECTOR quotient, rest;
    MASK goes_lower; /* flooring a / b gives one less than truncating it */
} NAME(division);

TARRY__INLINE MASK NAME(is_unusual_division)(VECTOR a, VECTOR b) {
    return ~((ABS(a) / ABS(b) < PICK(0x1p23F, 0x1p52)) & (ABS(b) < INFINITY));
}

/* The rounded quotient may be one too large, and never too small. */
TARRY__INLINE NAME(division) NAME(divide_sizes)(VECTOR a, VECTOR b) {
    VECTOR quotient = NAME(tarry__trunc)(ABS(a) / ABS(b)), rest = FMA(-quotient, ABS(b), ABS(a));
    return (NAME(division)){quotient - KEEP(rest < 0, SPLAT(1)), rest + KEEP(rest < 0, ABS(b)),
                            (((MASK)a ^ (MASK)b) < 0) & (rest != 0)};
}

TARRY__INLINE VECTOR NAME(quick_remainder)(VECTOR a, VECTOR b) {
    NAME(division) sizes = NAME(divide_sizes)(a, b);
    return FLIP(SELECT(sizes.goes_lower, ABS(b) - sizes.rest, sizes.rest), SIGN(b));
}

TARRY__INLINE VECTOR NAME(quick_floor_divide)(VECTOR a, VECTOR b) {
    NAME(division) sizes = NAME(divide_sizes)(a, b);
    return FLIP(sizes.quotient + KEEP(sizes.goes_lower, SPLAT(1)), SIGN(a) ^ SIGN(b));
}

/* One step of Newton's method takes out most of the roundings. */
TARRY__INLINE VECTOR NAME(quick_hypot)(VECTOR a, VECTOR b) {
    VECTOR less = AT_MOST(ABS(a), ABS(b)), more = AT_LEAST(ABS(a), ABS(b));
    VECTOR rough = SQRT(FMA(more, more, less * less));
    VECTOR miss = FMA(less, less, (more - rough) * (more + rough));
    return KEEP(more != 0, FMA(SPLAT(0.5F), miss / rough, rough));
}

TARRY__INLINE MASK NAME(has_unusual_squares)(VECTOR a, VECTOR b) {
    const REAL limit = PICK(0x1p50F, 0x1p480);
    VECTOR sum = ABS(a) + ABS(b);
    return ~((sum < limit) & ((sum > 1 / limit) | (sum == 0)));
}

GUARDED(fmod, 1, FLIP(NAME(divide_sizes)(a, b).rest, SIGN(a)), NAME(is_unusual_division)(a, b),
        BY_LANE(LIBM(fmod)))
GUARDED(remainder, 1, NAME(quick_remainder)(a, b), NAME(is_unusual_division)(a, b),
        BY_LANE(NAME(plain_remainder)))
GUARDED(floor_divide, 1, NAME(quick_floor_divide)(a, b), NAME(is_unusual_division)(a, b),
        BY_LANE(NAME(plain_floor_divide)))
GUARDED(hypot, 1, NAME(quick_hypot)(a, b), NAME(has_unusual_squares)(a, b), BY_LANE(LIBM(hypot)))
