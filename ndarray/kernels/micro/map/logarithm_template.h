/* A template for function_loops.c: logarithms and hyperbolic functions. The polynomials are
 * minimax fits. */

TARRY__INLINE MASK NAME(is_not_positive_normal)(VECTOR x) {
    return ~((x >= PICK(FLT_MIN, DBL_MIN)) & (x < INFINITY));
}

/* Gives m, where x = 2^k m and m lies between the roots of 1/2 and 2. */
TARRY__INLINE VECTOR NAME(split_log)(VECTOR x, VECTOR *k) {
    const WORDS least = (WORDS)SPLAT((REAL)M_SQRT1_2), one = (WORDS)SPLAT(1);
    WORDS field = ((WORDS)x + (one - least)) >> PICK(23, 52);
    *k = (VECTOR)(field | (WORDS)SPLAT(NAME(tarry__rounder))) -
         (NAME(tarry__rounder) + PICK(127, 1023));
    return (VECTOR)((WORDS)x + one - (field << PICK(23, 52)));
}

/* k ln 2 + log(1 + f) + extra, by the series in s = f / (2 + f). */
TARRY__INLINE PAIR NAME(log_of_parts)(VECTOR k, VECTOR f, VECTOR extra) {
    static const REAL terms[] = {
        TERMS((0.29871827F, 0.3997754F, 0.66666776F),
              (0.147957361601939, 0.15314075472348132, 0.18183563176687143, 0.2222219859974273,
               0.28571428742068045, 0.39999999999416536, 0.6666666666666734))};
    VECTOR s = f / (2 + f), z = s * s, half = 0.5F * f;
    VECTOR rest = FMA(-half, f, s * FMA(z, POLYNOMIAL(z, terms), half * f));
    PAIR sum = NAME(add_multiple)(k, LN2, f);
    return (PAIR){sum.high, FMA(k, SPLAT(LN2_REST), sum.low + extra) + rest};
}

TARRY__INLINE PAIR NAME(log_pair)(VECTOR x) {
    VECTOR k, m = NAME(split_log)(x, &k);
    return NAME(log_of_parts)(k, m - 1, SPLAT(-0.0F));
}

TARRY__INLINE VECTOR NAME(quick_log)(VECTOR x) {
    PAIR log = NAME(log_pair)(x);
    return log.high + log.low;
}

/* The logarithm times a factor that is given in two parts. */
TARRY__INLINE VECTOR NAME(scaled_log)(PAIR log, REAL factor, REAL rest) {
    log = NAME(add_smaller)(log.high, log.low);
    return FMA(log.high, SPLAT(factor), FMA(log.high, SPLAT(rest), log.low * factor));
}

/* For -1 < x < inf. What adding 1 rounds away is put back, unless x itself can serve as f. */
TARRY__INLINE VECTOR NAME(quick_log1p)(VECTOR x) {
    VECTOR sum = 1 + x, k, m = NAME(split_log)(sum, &k);
    PAIR log = NAME(log_of_parts)(k, SELECT(k == 0, x, m - 1), KEEP(k != 0, (x - (sum - 1)) / sum));
    return (VECTOR)((MASK)(log.high + log.low) | SIGN(x));
}

/* For x up to GREATEST_EXPONENT. It is (2^n - 1) + 2^n r + 2^n (the rest of the series). */
TARRY__INLINE VECTOR NAME(quick_expm1)(VECTOR x) {
    static const REAL terms[] = {
        TERMS((0.0001991419F, 0.0013941034F, 0.008333273F, 0.041666355F, 0.16666667F, 0.5F),
              (2.09244060372901e-09, 2.510907302348756e-08, 2.7557242889948773e-07,
               2.7557244107767546e-06, 2.480158736038682e-05, 0.00019841269886224888,
               0.0013888888888866936, 0.008333333333321593, 0.0416666666666667, 0.16666666666666677,
               0.5))};
    NAME(tarry__exp_parts) parts = NAME(tarry__split_exp)(AT_LEAST(x, SPLAT(-40)));
    VECTOR r = parts.r, power = NAME(tarry__power_of_two)((WORDS)parts.rounded);
    VECTOR rest = FMA(r * r, POLYNOMIAL(r, terms), FMA(parts.lost, r, parts.lost));
    PAIR first = NAME(add_smaller)(power, SPLAT(-1));
    PAIR sum = NAME(add_smaller)(first.high, power * r);
    return (VECTOR)((MASK)(sum.high + FMA(power, rest, sum.low + first.low)) | SIGN(x));
}

TARRY__INLINE VECTOR NAME(quick_cosh)(VECTOR x) {
    VECTOR e = NAME(tarry__exp_in_range)(ABS(x));
    return 0.5F * (e + 1 / e);
}

/* These three give the number whose log1p is asinh t, acosh (1 + t) and 2 atanh t. */
TARRY__INLINE PAIR NAME(asinh_term)(VECTOR t) {
    return NAME(lone)(FMA(t, t / (1 + SQRT(FMA(t, t, SPLAT(1)))), t));
}

TARRY__INLINE PAIR NAME(acosh_term)(VECTOR t) {
    return NAME(lone)(t + SQRT(FMA(t, t, t + t)));
}

TARRY__INLINE PAIR NAME(atanh_term)(VECTOR t) {
    return NAME(lone)(FMA(t + t, t / (1 - t), t + t));
}

static REAL NAME(plain_logaddexp)(REAL a, REAL b) {
    if (isnan(a) || isnan(b))
        return isnan(a) ? a : b;
    if (a == b)
        return (REAL)(a + M_LN2);
    return (REAL)((a > b ? a : b) + log1p(exp(-fabs((double)a - b))));
}

/* SLEEF's log1p overflows near the top of the range, where adding 1 changes nothing. */
static VECTOR NAME(library_log1p)(VECTOR x) {
    VECTOR result = SLEEF(log1p, u10)(x);
    return ANY(x > 0x1p100F) ? SELECT(x > 0x1p100F, SLEEF(log, u10)(x), result) : result;
}

GUARDED(log, 0, NAME(quick_log)(a), NAME(is_not_positive_normal)(a), SLEEF(log, u10)(a))
GUARDED_STAGES(log2, 0, NAME(log_pair)(a),
               NAME(scaled_log)(m, (REAL)M_LOG2E, PICK(1.925963e-08F, 2.0355273740931033e-17)),
               NAME(is_not_positive_normal)(a), SLEEF(log2, u10)(a))
GUARDED_STAGES(log10, 0, NAME(log_pair)(a),
               NAME(scaled_log)(m, (REAL)M_LOG10E, PICK(-1.010305e-08F, 1.098319650216765e-17)),
               NAME(is_not_positive_normal)(a), SLEEF(log10, u10)(a))
GUARDED(log1p, 0, NAME(quick_log1p)(a), ~((a > -1) & (a < INFINITY)), NAME(library_log1p)(a))
GUARDED(expm1, 0, NAME(quick_expm1)(a), ~(a < GREATEST_EXPONENT),
        SELECT(a < GREATEST_EXPONENT, SLEEF(expm1, u10)(a), NAME(tarry__exp)(a)))
GUARDED_STAGES(sinh, 0, NAME(lone)(NAME(quick_expm1)(ABS(a))),
               FLIP(0.5F * (m.high + m.high / (m.high + 1)), SIGN(a)),
               ~(ABS(a) < GREATEST_EXPONENT), IN_LIBM(sinh))
GUARDED(cosh, 0, NAME(quick_cosh)(a), ~(ABS(a) < GREATEST_EXPONENT), IN_LIBM(cosh))
GUARDED_STAGES(asinh, 0, NAME(asinh_term)(ABS(a)), FLIP(NAME(quick_log1p)(m.high), SIGN(a)),
               ~(ABS(a) < 0x1p60F), IN_LIBM(asinh))
GUARDED_STAGES(acosh, 0, NAME(acosh_term)(a - 1), NAME(quick_log1p)(m.high),
               ~((a >= 1) & (a < 0x1p60F)), IN_LIBM(acosh))
GUARDED_STAGES(atanh, 0, NAME(atanh_term)(ABS(a)), FLIP(0.5F * NAME(quick_log1p)(m.high), SIGN(a)),
               ~(ABS(a) < 1), IN_LIBM(atanh))
/* Equal infinities have no difference. */
GUARDED_STAGES(logaddexp, 1, NAME(lone)(NAME(tarry__exp)(-ABS(KEEP(a != b, a - b)))),
               AT_LEAST(a, b) + NAME(quick_log1p)(m.high),
               NAME(tarry__is_nan)(a) | NAME(tarry__is_nan)(b), BY_LANE(NAME(plain_logaddexp)))
