/* A template for function_loops.c: the circular functions and their inverses. The polynomials are
 * minimax fits. */

/* pi / 2 in three parts. */
#define RIGHT_ANGLE PICK(1.5707964F, 1.5707963267948966)
#define RIGHT_ANGLE_REST PICK(-4.371139e-08F, 6.123233995736766e-17)
#define RIGHT_ANGLE_LAST PICK(-1.7151245e-15F, -1.4973849048591698e-33)

/* Up to here, those parts leave enough digits of an angle that is close to a multiple. */
#define GREATEST_ANGLE PICK(0x1p17F, 0x1p30)

/* |x| = n pi / 2 + r. */
typedef struct {
    WORDS n;           /* only its low bits count */
    PAIR sine, cosine; /* of r */
} NAME(angle);

TARRY__INLINE VECTOR NAME(rounded_turns)(VECTOR x) {
    return FMA(ABS(x), SPLAT((REAL)M_2_PI), SPLAT(NAME(tarry__rounder)));
}

/* Gives r. */
TARRY__INLINE PAIR NAME(reduce_angle)(VECTOR x) {
    VECTOR n = NAME(rounded_turns)(x) - NAME(tarry__rounder);
    PAIR second = NAME(product)(n, SPLAT(-RIGHT_ANGLE_REST));
    /* The first term may be the smaller, but then it has no low digits to lose. */
    PAIR sum = NAME(add_smaller)(FMA(n, SPLAT(-RIGHT_ANGLE), ABS(x)), second.high);
    return (PAIR){sum.high, FMA(n, SPLAT(-RIGHT_ANGLE_LAST), sum.low + second.low)};
}

TARRY__INLINE NAME(angle) NAME(split_angle)(VECTOR x, PAIR reduced) {
    static const REAL sine_terms[] = {
        TERMS((2.8306288e-06F, -0.00019852974F, 0.008333379F, -0.16666667F),
              (1.5893026372346014e-10, -2.505069452712208e-08, 2.755731329614968e-06,
               -0.00019841269828700845, 0.008333333333321079, -0.16666666666666627))};
    static const REAL cosine_terms[] = {
        TERMS((2.443077e-05F, -0.0013887302F, 0.041666646F),
              (-1.1356711876506019e-11, 2.0875667790399065e-09, -2.7557313954356283e-07,
               2.4801587288144784e-05, -0.0013888888888872056, 0.04166666666666659))};
    VECTOR r = reduced.high, rest = reduced.low;
    VECTOR z = r * r, half = -0.5F * r, parabola = FMA(half, r, SPLAT(1));
    VECTOR sine = FMA(z * r, POLYNOMIAL(z, sine_terms), rest * parabola);
    VECTOR cosine =
        FMA(z * z, POLYNOMIAL(z, cosine_terms), FMA(-r, rest, FMA(half, r, 1 - parabola)));
    return (NAME(angle)){(WORDS)NAME(rounded_turns)(x), {r, sine}, {parabola, cosine}};
}

/* The sine of the angle plus so many right angles. */
TARRY__INLINE VECTOR NAME(sine_after)(NAME(angle) angle, unsigned turns) {
    WORDS n = angle.n + turns;
    VECTOR size = SELECT((n & 1) == 0, angle.sine.high + angle.sine.low,
                         angle.cosine.high + angle.cosine.low);
    return FLIP(size, SIGN((VECTOR)(n << PICK(30, 62))));
}

TARRY__INLINE VECTOR NAME(quick_tan)(VECTOR x, PAIR reduced) {
    NAME(angle) angle = NAME(split_angle)(x, reduced);
    PAIR sine = NAME(add_smaller)(angle.sine.high, angle.sine.low);
    PAIR cosine = NAME(add_smaller)(angle.cosine.high, angle.cosine.low);
    MASK is_even = (angle.n & 1) == 0;
    PAIR below = {SELECT(is_even, cosine.high, sine.high), SELECT(is_even, cosine.low, sine.low)};
    PAIR ratio = NAME(quotient)(SELECT(is_even, sine.high, cosine.high), below);
    VECTOR rest = FMA(SELECT(is_even, sine.low, cosine.low), 1 / below.high, ratio.low);
    return FLIP(ratio.high + rest, SIGN(x) ^ (MASK)(angle.n << PICK(31, 63)));
}

/* So many right angles, plus a small angle. */
TARRY__INLINE VECTOR NAME(turned)(VECTOR turns, VECTOR small, VECTOR rest) {
    PAIR sum = NAME(add_multiple)(turns, RIGHT_ANGLE, small);
    return sum.high + (FMA(turns, SPLAT(RIGHT_ANGLE_REST), sum.low) + rest);
}

/* The angle is measured from the nearest axis or diagonal, so that its tangent is at most 1/2. */
TARRY__INLINE VECTOR NAME(quick_atan2)(VECTOR y, VECTOR x) {
    static const REAL terms[] = {
        TERMS((-0.051372875F, 0.10163049F, -0.14175692F, 0.19994287F, -0.33333236F),
              (-0.0083821646995363, 0.023681740455777825, -0.03713796618403563, 0.0459025764894389,
               -0.05230234209393055, 0.05877848380045161, -0.06666228867933022, 0.07692277948939061,
               -0.090909077213815, 0.11111111070549823, -0.14285714285006906, 0.19999999999993825,
               -0.33333333333333315))};
    VECTOR less = AT_MOST(ABS(y), ABS(x)), more = AT_LEAST(ABS(y), ABS(x));
    MASK is_diagonal = less + less > more, is_steep = ABS(y) > ABS(x), is_left = x < 0;
    PAIR t = NAME(quotient)(less - KEEP(is_diagonal, more),
                            NAME(add_smaller)(more, KEEP(is_diagonal, less)));
    VECTOR z = t.high * t.high;
    VECTOR rest = FMA(z * t.high, POLYNOMIAL(z, terms), FMA(-z, t.low, t.low));
    VECTOR turns = SELECT(is_diagonal, SPLAT(0.5F), KEEP(is_steep, SPLAT(1)));
    MASK sign = SIGN((VECTOR)(is_steep ^ is_left));
    turns = SELECT(is_left, 2 - turns, turns);
    return FLIP(NAME(turned)(turns, FLIP(t.high, sign), FLIP(rest, sign)), SIGN(y));
}

/* A sum or a quotient on the way would leave the range, or there is no angle. */
TARRY__INLINE MASK NAME(is_unusual_point)(VECTOR y, VECTOR x) {
    const REAL limit = PICK(0x1p45F, 0x1p450);
    VECTOR less = AT_MOST(ABS(y), ABS(x)), more = AT_LEAST(ABS(y), ABS(x));
    return ~((ABS(x) + ABS(y) < limit) & (SELECT(less == 0, more, less) > 1 / limit));
}

/* SLEEF's atan2 loses digits of a subnormal angle, which equals its tangent. */
static VECTOR NAME(library_atan2)(VECTOR y, VECTOR x) {
    VECTOR ratio = y / x;
    return SELECT((x > 0) & (ABS(ratio) < 0x1p-60F), ratio, SLEEF(atan2, u10)(y, x));
}

/* asin |x| up to 1/2, and from there acos |x|, which is twice the asin of a small root. */
TARRY__INLINE PAIR NAME(small_arc)(VECTOR x, MASK is_far) {
    static const REAL terms[] = {
        TERMS((0.037673064F, 0.014329172F, 0.031836066F, 0.044513635F, 0.07500521F, 0.1666666F),
              (0.032693535838910985, -0.021103275542805205, 0.021781409023710518,
               0.003675867521092419, 0.010788378675638286, 0.011397454959849682,
               0.01398099957731839, 0.017351597005073088, 0.02237221582693276, 0.030381942677881066,
               0.04464285717523719, 0.07499999999970142, 0.16666666666666763))};
    VECTOR z = SELECT(is_far, 0.5F - 0.5F * ABS(x), x * x), root = SQRT(z);
    VECTOR lost = FMA(-root, root, z) / AT_LEAST(root, SPLAT(0x1p-60F));
    VECTOR arc = SELECT(is_far, root + root, ABS(x));
    return (PAIR){arc, FMA(arc * z, POLYNOMIAL(z, terms), KEEP(is_far, lost))};
}

TARRY__INLINE VECTOR NAME(quick_asin)(VECTOR x) {
    MASK is_far = ABS(x) > 0.5F, sign = SIGN((VECTOR)is_far);
    PAIR arc = NAME(small_arc)(x, is_far);
    return FLIP(NAME(turned)(KEEP(is_far, SPLAT(1)), FLIP(arc.high, sign), FLIP(arc.low, sign)),
                SIGN(x));
}

TARRY__INLINE VECTOR NAME(quick_acos)(VECTOR x) {
    MASK is_far = ABS(x) > 0.5F, sign = SIGN(x) ^ SIGN((VECTOR)~is_far);
    PAIR arc = NAME(small_arc)(x, is_far);
    return NAME(turned)(SELECT(is_far, KEEP(x < 0, SPLAT(2)), SPLAT(1)), FLIP(arc.high, sign),
                        FLIP(arc.low, sign));
}

GUARDED_STAGES(sin, 0, NAME(reduce_angle)(a),
               FLIP(NAME(sine_after)(NAME(split_angle)(a, m), 0), SIGN(a)), ABS(a) > GREATEST_ANGLE,
               SLEEF(sin, u10)(a))
GUARDED_STAGES(cos, 0, NAME(reduce_angle)(a), NAME(sine_after)(NAME(split_angle)(a, m), 1),
               ABS(a) > GREATEST_ANGLE, SLEEF(cos, u10)(a))
GUARDED_STAGES(tan, 0, NAME(reduce_angle)(a), NAME(quick_tan)(a, m), ABS(a) > GREATEST_ANGLE,
               SLEEF(tan, u10)(a))
GUARDED(asin, 0, NAME(quick_asin)(a), (MASK){0}, SLEEF(asin, u10)(a))
GUARDED(acos, 0, NAME(quick_acos)(a), (MASK){0}, SLEEF(acos, u10)(a))
GUARDED(atan, 0, NAME(quick_atan2)(a, SPLAT(1)), ~(ABS(a) < 0x1p100F), SLEEF(atan, u10)(a))
GUARDED(atan2, 1, NAME(quick_atan2)(a, b), NAME(is_unusual_point)(a, b), NAME(library_atan2)(a, b))

#undef RIGHT_ANGLE
#undef RIGHT_ANGLE_REST
#undef RIGHT_ANGLE_LAST
#undef GREATEST_ANGLE
