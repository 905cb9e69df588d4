/* A template for function_loops.c: logarithms, powers and hyperbolic functions. The polynomials are
 * minimax fits. */

#define LN2 PICK(0.6931472F, 0.6931471805599453)
#define LN2_REST PICK(-1.9046542e-09F, 2.3190468138462996e-17)
#define GREATEST_EXPONENT PICK(86, 707) /* exp of this, and of its negative, is a normal number */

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
TARRY__INLINE VECTOR NAME(scaled_log)(VECTOR x, REAL factor, REAL rest) {
    PAIR log = NAME(log_pair)(x);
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

/* A power multiplies the logarithm's error by up to GREATEST_EXPONENT, so this has a dozen more
 * bits: log m = 2 s + s^3 (2/3 + s^2 P(s^2)), with all but the last product in pairs. */
TARRY__INLINE PAIR NAME(precise_log)(VECTOR x) {
    static const REAL terms[] = {
        TERMS((0.23418696F, 0.2854713F, 0.40000153F),
              (0.11981792882314664, 0.1167577659727057, 0.13336264666648792, 0.15384558425214265,
               0.18181818844024858, 0.2222222221778962, 0.2857142857144384, 0.3999999999999998))};
    const VECTOR third = SPLAT((REAL)(2.0 / 3));
    VECTOR k, m = NAME(split_log)(x, &k);
    PAIR s = NAME(quotient)(m - 1, NAME(add_smaller)(SPLAT(1), m));
    PAIR square = NAME(product)(s.high, s.high), cube = NAME(product)(square.high, s.high);
    VECTOR z = square.high, series = POLYNOMIAL(z, terms), factor = FMA(z, series, third);
    VECTOR factor_rest =
        FMA(z, series, third - factor) + PICK(-1.9868216e-08F, 3.700743415417188e-17);
    PAIR term = NAME(product)(cube.high, factor);
    VECTOR rest =
        FMA(FMA(square.low, s.high, cube.low), factor, FMA(cube.high, factor_rest, term.low));
    rest = FMA(s.low + s.low, FMA(z, z, z + 1), rest);
    PAIR of_m = NAME(add_smaller)(s.high + s.high, term.high);
    PAIR sum = NAME(add_multiple)(k, LN2, of_m.high);
    return (PAIR){sum.high, FMA(k, SPLAT(LN2_REST), sum.low) + (of_m.low + rest)};
}

/* For an exponent within GREATEST_EXPONENT of 0. */
TARRY__INLINE VECTOR NAME(exp_of_pair)(PAIR x) {
    VECTOR rounded = FMA(x.high, SPLAT((REAL)M_LOG2E), SPLAT(NAME(tarry__rounder)));
    VECTOR n = rounded - NAME(tarry__rounder);
    VECTOR r = FMA(n, SPLAT(-LN2), x.high), small = FMA(n, SPLAT(-LN2_REST), x.low);
    PAIR sum = NAME(add_smaller)(SPLAT(1), r);
    r += small;
    VECTOR power = sum.high + FMA(r * r, NAME(tarry__exp_series)(r), sum.low + small);
    return (VECTOR)((WORDS)power + ((WORDS)rounded << PICK(23, 52)));
}

/* SLEEF's pow overflows two parts in a million too soon in float64, so the C library has the last
 * word on an infinity. */
static VECTOR NAME(library_pow)(VECTOR a, VECTOR b) {
    VECTOR result = SLEEF(pow, u10)(a, b);
    MASK is_in_doubt = (ABS(result) == INFINITY) & (a != 0);
    if (sizeof(REAL) == 8 && ANY(is_in_doubt))
        return NAME(by_lane)(LIBM(pow), is_in_doubt, result, a, b);
    return result;
}

/* `size` is the power of |a|, in the lanes that are not `unsound`. */
static VECTOR NAME(unusual_pow)(VECTOR a, VECTOR b, VECTOR size, MASK unsound) {
    MASK is_whole = NAME(tarry__trunc)(b) == b, vanishes = (a == 0) & (b > 0);
    MASK is_odd = is_whole & (NAME(tarry__trunc)(0.5F * b) != 0.5F * b);
    VECTOR result = FLIP(KEEP(~vanishes, size), SIGN(a) & is_odd);
    unsound = (unsound | ((a < 0) & ~is_whole)) & ~vanishes;
    return ANY(unsound) ? SELECT(unsound, NAME(library_pow)(a, b), result) : result;
}

TARRY__INLINE VECTOR NAME(general_pow)(VECTOR a, VECTOR b) {
    if (!TARRY__HAS_FMA)
        return NAME(library_pow)(a, b);
    PAIR log = NAME(precise_log)(ABS(a)), exponent = NAME(product)(b, log.high);
    VECTOR size = NAME(exp_of_pair)((PAIR){exponent.high, FMA(b, log.low, exponent.low)});
    MASK unsound = NAME(is_not_positive_normal)(ABS(a)) | ~(ABS(exponent.high) < GREATEST_EXPONENT);
    return RARELY(ANY(unsound | SIGN(a))) ? NAME(unusual_pow)(a, b, size, unsound) : size;
}

/* The square's rounding is put back, except where the cube overflows anyway. */
TARRY__INLINE VECTOR NAME(cube)(VECTOR a) {
    PAIR square = NAME(product)(a, a);
    VECTOR rest = KEEP(ABS(a) < PICK(0x1p43F, 0x1p342), square.low * a);
    return FLIP(ABS(FMA(square.high, a, rest)), SIGN(a));
}

/* Unlike sqrt, pow gives 0 for -0 and inf for -inf. */
TARRY__INLINE VECTOR NAME(half_power)(VECTOR a) {
    return SQRT(SELECT(a == -INFINITY, -a, a + 0));
}

/* One step of Newton's method takes out the two roundings. */
TARRY__INLINE VECTOR NAME(inverse_root)(VECTOR a) {
    VECTOR rough = 1 / NAME(half_power)(a);
    PAIR root = NAME(product)(a, rough);
    VECTOR miss = FMA(-root.low, rough, FMA(-root.high, rough, SPLAT(1)));
    return SELECT(NAME(tarry__is_nan)(miss), rough, FMA(0.5F * rough, miss, rough));
}

/* Some exponents are common, and have forms that are many times faster. */
TARRY__INLINE MASK NAME(has_short_form)(VECTOR b) {
    MASK is_plain = (b == 2) | (b == 0.5F) | (ABS(b) == 1);
    return TARRY__HAS_FMA ? is_plain | (b == 3) | (b == -0.5F) : is_plain;
}

TARRY__INLINE VECTOR NAME(short_pow)(VECTOR a, REAL b) {
    if (b == 2)
        return a * a;
    if (b == 3)
        return NAME(cube)(a);
    if (b == 0.5F)
        return NAME(half_power)(a);
    if (b == -0.5F)
        return NAME(inverse_root)(a);
    return b == 1 ? a : 1 / a;
}

/* A lane takes its exponent's short form whatever its neighbours have. */
static VECTOR NAME(mixed_pow)(VECTOR a, VECTOR b, VECTOR general, MASK is_short) {
    for (size_t lane = 0; ANY(is_short); lane++) {
        if (is_short[lane]) {
            general = SELECT(b == b[lane], NAME(short_pow)(a, b[lane]), general);
            is_short &= b != b[lane];
        }
    }
    return general;
}

static void NAME(pow)(void *result, const void *const *operands, int64_t count) {
    const REAL *as = operands[0], *bs = operands[1];
    for (int64_t i = 0; i < count;) {
        const REAL first = bs[i];
        if (NAME(has_short_form)(SPLAT(first))[0]) {
            for (; i < count && !ANY(LOAD(bs + i) != first); i += LANES)
                STORE((REAL *)result + i, NAME(short_pow)(LOAD(as + i), first));
            if (i == count)
                break;
        }
        VECTOR a = LOAD(as + i), b = LOAD(bs + i), power = NAME(general_pow)(a, b);
        /* All of those exponents have at most two digits. */
        if (RARELY(ANY((WORDS)b << PICK(10, 13) == 0)))
            power = NAME(mixed_pow)(a, b, power, NAME(has_short_form)(b));
        STORE((REAL *)result + i, power);
        i += LANES;
    }
}

TARRY__INLINE VECTOR NAME(quick_sinh)(VECTOR x) {
    VECTOR e = NAME(quick_expm1)(ABS(x));
    return FLIP(0.5F * (e + e / (e + 1)), SIGN(x));
}

TARRY__INLINE VECTOR NAME(quick_cosh)(VECTOR x) {
    VECTOR e = NAME(tarry__exp_in_range)(ABS(x));
    return 0.5F * (e + 1 / e);
}

TARRY__INLINE VECTOR NAME(quick_asinh)(VECTOR x) {
    VECTOR t = ABS(x);
    return FLIP(NAME(quick_log1p)(FMA(t, t / (1 + SQRT(FMA(t, t, SPLAT(1)))), t)), SIGN(x));
}

TARRY__INLINE VECTOR NAME(quick_acosh)(VECTOR x) {
    VECTOR t = x - 1;
    return NAME(quick_log1p)(t + SQRT(FMA(t, t, t + t)));
}

TARRY__INLINE VECTOR NAME(quick_atanh)(VECTOR x) {
    VECTOR t = ABS(x), twice = t + t;
    return FLIP(0.5F * NAME(quick_log1p)(FMA(twice, t / (1 - t), twice)), SIGN(x));
}

/* Equal infinities have no difference. */
TARRY__INLINE VECTOR NAME(quick_logaddexp)(VECTOR a, VECTOR b) {
    return AT_LEAST(a, b) + NAME(quick_log1p)(NAME(tarry__exp)(-ABS(KEEP(a != b, a - b))));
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
GUARDED(log2, 0, NAME(scaled_log)(a, (REAL)M_LOG2E, PICK(1.925963e-08F, 2.0355273740931033e-17)),
        NAME(is_not_positive_normal)(a), SLEEF(log2, u10)(a))
GUARDED(log10, 0, NAME(scaled_log)(a, (REAL)M_LOG10E, PICK(-1.010305e-08F, 1.098319650216765e-17)),
        NAME(is_not_positive_normal)(a), SLEEF(log10, u10)(a))
GUARDED(log1p, 0, NAME(quick_log1p)(a), ~((a > -1) & (a < INFINITY)), NAME(library_log1p)(a))
GUARDED(expm1, 0, NAME(quick_expm1)(a), ~(a < GREATEST_EXPONENT),
        SELECT(a < GREATEST_EXPONENT, SLEEF(expm1, u10)(a), NAME(tarry__exp)(a)))
GUARDED(sinh, 0, NAME(quick_sinh)(a), ~(ABS(a) < GREATEST_EXPONENT), IN_LIBM(sinh))
GUARDED(cosh, 0, NAME(quick_cosh)(a), ~(ABS(a) < GREATEST_EXPONENT), IN_LIBM(cosh))
GUARDED(asinh, 0, NAME(quick_asinh)(a), ~(ABS(a) < 0x1p60F), IN_LIBM(asinh))
GUARDED(acosh, 0, NAME(quick_acosh)(a), ~((a >= 1) & (a < 0x1p60F)), IN_LIBM(acosh))
GUARDED(atanh, 0, NAME(quick_atanh)(a), ~(ABS(a) < 1), IN_LIBM(atanh))
GUARDED(logaddexp, 1, NAME(quick_logaddexp)(a, b), NAME(tarry__is_nan)(a) | NAME(tarry__is_nan)(b),
        BY_LANE(NAME(plain_logaddexp)))

#undef LN2
#undef LN2_REST
#undef GREATEST_EXPONENT
