/* A template for function_loops.c: pow. The polynomial is a minimax fit. */

/* s = (m - 1) / (m + 1), where x = 2^k m. */
TARRY__INLINE PAIR NAME(log_ratio)(VECTOR x) {
    VECTOR k, m = NAME(split_log)(x, &k);
    return NAME(quotient)(m - 1, NAME(add_smaller)(SPLAT(1), m));
}

/* A power multiplies the logarithm's error by up to GREATEST_EXPONENT, so this has a dozen more
 * bits: log m = 2 s + s^3 (2/3 + s^2 P(s^2)), with all but the last product in pairs. */
TARRY__INLINE PAIR NAME(precise_log)(PAIR s) {
    static const REAL terms[] = {
        TERMS((0.23418696F, 0.2854713F, 0.40000153F),
              (0.11981792882314664, 0.1167577659727057, 0.13336264666648792, 0.15384558425214265,
               0.18181818844024858, 0.2222222221778962, 0.2857142857144384, 0.3999999999999998))};
    const VECTOR third = SPLAT((REAL)(2.0 / 3));
    PAIR square = NAME(product)(s.high, s.high), cube = NAME(product)(square.high, s.high);
    VECTOR z = square.high, series = POLYNOMIAL(z, terms), factor = FMA(z, series, third);
    VECTOR factor_rest =
        FMA(z, series, third - factor) + PICK(-1.9868216e-08F, 3.700743415417188e-17);
    PAIR term = NAME(product)(cube.high, factor);
    VECTOR rest =
        FMA(FMA(square.low, s.high, cube.low), factor, FMA(cube.high, factor_rest, term.low));
    rest = FMA(s.low + s.low, FMA(z, z, z + 1), rest);
    PAIR of_m = NAME(add_smaller)(s.high + s.high, term.high);
    return (PAIR){of_m.high, of_m.low + rest};
}

/* b log x, given log m. */
TARRY__INLINE PAIR NAME(exponent_of_pow)(VECTOR x, VECTOR b, PAIR of_m) {
    VECTOR k;
    (void)NAME(split_log)(x, &k);
    PAIR log = NAME(add_multiple)(k, LN2, of_m.high), exponent = NAME(product)(b, log.high);
    return (PAIR){exponent.high, FMA(b, FMA(k, SPLAT(LN2_REST), log.low) + of_m.low, exponent.low)};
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

TARRY__INLINE VECTOR NAME(general_pow)(VECTOR a, VECTOR b, PAIR exponent) {
    if (!TARRY__HAS_FMA)
        return NAME(library_pow)(a, b);
    VECTOR size = NAME(exp_of_pair)(exponent);
    MASK unsound = NAME(is_not_positive_normal)(ABS(a)) | ~(ABS(exponent.high) < GREATEST_EXPONENT);
    return RARELY(ANY(unsound | SIGN(a))) ? NAME(unusual_pow)(a, b, size, unsound) : size;
}

/* The square's rounding is put back, except where the cube overflows anyway. */
TARRY__INLINE VECTOR NAME(cube)(VECTOR a) {
    PAIR square = NAME(product)(a, a);
    VECTOR rest = KEEP(square.high < PICK(0x1p86F, 0x1p684), square.low * a);
    return FMA(square.high, a, rest);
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

/* Runs the short form for as long as all exponents are `b`, and gives where it stopped. */
TARRY__INLINE int64_t NAME(run_short_pow)(REAL *result, const REAL *as, const REAL *bs, int64_t i,
                                          int64_t count, REAL b) {
    for (; i < count && !ANY((MASK)LOAD(bs + i) ^ (MASK)SPLAT(b)); i += LANES)
        STORE(result + i, NAME(short_pow)(LOAD(as + i), b));
    return i;
}

/* Each form gets a loop of its own. */
static int64_t NAME(run_short_pows)(REAL *result, const REAL *as, const REAL *bs, int64_t start,
                                    int64_t count) {
    const REAL b = bs[start];
    if (b == 2)
        return NAME(run_short_pow)(result, as, bs, start, count, 2);
    if (b == 0.5F)
        return NAME(run_short_pow)(result, as, bs, start, count, 0.5F);
    if (b == 1)
        return NAME(run_short_pow)(result, as, bs, start, count, 1);
    if (b == -1)
        return NAME(run_short_pow)(result, as, bs, start, count, -1);
    if (TARRY__HAS_FMA && b == 3)
        return NAME(run_short_pow)(result, as, bs, start, count, 3);
    if (TARRY__HAS_FMA && b == -0.5F)
        return NAME(run_short_pow)(result, as, bs, start, count, -0.5F);
    return start;
}

TARRY__INLINE VECTOR NAME(any_pow)(VECTOR a, VECTOR b, PAIR exponent) {
    VECTOR power = NAME(general_pow)(a, b, exponent);
    /* The exponents with short forms have at most two digits. */
    if (RARELY(ANY((WORDS)b << PICK(10, 13) == 0)))
        return NAME(mixed_pow)(a, b, power, NAME(has_short_form)(b));
    return power;
}

static void NAME(pow)(void *result, const void *const *operands, int64_t count) {
    const REAL *as = operands[0], *bs = operands[1];
    PAIR middles[STAGE_VECTORS];
    for (int64_t end = 0; end < count;) {
        const int64_t start = NAME(run_short_pows)(result, as, bs, end, count);
        end = tarry__smaller(start + STAGE_VECTORS * LANES, count);
        EACH_VECTOR(1, middles[at] = NAME(log_ratio)(ABS(a)))
        EACH_VECTOR(1, middles[at] = NAME(precise_log)(middles[at]))
        EACH_VECTOR(1, middles[at] = NAME(exponent_of_pow)(ABS(a), b, middles[at]))
        EACH_VECTOR(1, STORE((REAL *)result + i, NAME(any_pow)(a, b, middles[at])))
    }
}
