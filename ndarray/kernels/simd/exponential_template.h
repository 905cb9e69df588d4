/* A template for exponential.h. Its polynomials are minimax fits.
 *
 * exp(x) = 2^n exp(r), where n is the integer nearest to x / ln 2. */

#define PARTS NAME(tarry__exp_parts)

typedef struct {
    VECTOR rounded; /* n + tarry__rounder */
    VECTOR r;
    VECTOR lost;   /* in the rounding of r */
    VECTOR series; /* (exp(r) - 1 - r) / r^2 */
} PARTS;

TARRY__INLINE VECTOR NAME(tarry__exp_series)(VECTOR r) {
    static const REAL terms[] = {TERMS(
        (0.00138144672F, 0.00836878084F, 0.0416683927F, 0.166665196F, 0.49999994F),
        (2.499995659494017e-08, 2.7630282185375306e-07, 2.7557586851284537e-06,
         2.4801493012300115e-05, 0.00019841269505907502, 0.0013888888943704716,
         0.008333333333494813, 0.04166666666652991, 0.16666666666666413, 0.5000000000000011))};
    return POLYNOMIAL(r, terms);
}

TARRY__INLINE PARTS NAME(tarry__split_exp)(VECTOR x) {
    /* The first part of ln 2 is short enough for an exact product. */
    const VECTOR first = SPLAT(PICK(-0.693359375F, -0x1.62e42feep-1));
    const VECTOR second = SPLAT(PICK(2.12194440e-4F, -0x1.a39ef35793c76p-33));
    VECTOR rounded = FMA(x, SPLAT((REAL)M_LOG2E), SPLAT(NAME(tarry__rounder)));
    VECTOR n = rounded - NAME(tarry__rounder);
    VECTOR rough = FMA(n, first, x), r = FMA(n, second, rough);
    return (PARTS){rounded, r, FMA(n, second, rough - r), NAME(tarry__exp_series)(r)};
}

/* The shorter form stays within 1 ULP only if its steps are fused. */
TARRY__INLINE VECTOR NAME(tarry__exp_of_r)(PARTS parts) {
    if (TARRY__HAS_FMA)
        return FMA(FMA(parts.series, parts.r, SPLAT(1)), parts.r, SPLAT(1));
    return 1 + (parts.r + (parts.r * parts.r * parts.series + parts.lost));
}

/* For a result that is a normal number. */
TARRY__INLINE VECTOR NAME(tarry__exp_in_range)(VECTOR x) {
    PARTS parts = NAME(tarry__split_exp)(x);
    return (VECTOR)((WORDS)NAME(tarry__exp_of_r)(parts) + ((WORDS)parts.rounded << PICK(23, 52)));
}

/* An underflow is very slow, so lanes that must give 0 are kept from causing one. The short cut
 * gives the same bits. */
TARRY__INLINE VECTOR NAME(tarry__exp)(VECTOR x) {
#ifndef __AVX512F__
    if (__builtin_expect(!ANY((MASK)ABS(x) > (MASK)SPLAT(PICK(86, 707))), 1))
        return NAME(tarry__exp_in_range)(x);
#endif
    const REAL vanishes = PICK(-104, -746), overflows = PICK(89, 710);
    x = AT_MOST(x, SPLAT(overflows));
#ifdef __AVX512F__
    PARTS parts = NAME(tarry__split_exp)(x);
    return PICK(_mm512_maskz_scalef_ps, _mm512_maskz_scalef_pd)(
        PICK(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(x, SPLAT(vanishes), _CMP_NLT_UQ),
        NAME(tarry__exp_of_r)(parts), parts.rounded - NAME(tarry__rounder));
#else
    MASK remains = ~(x < vanishes);
    PARTS parts = NAME(tarry__split_exp)(KEEP(remains, x));
    /* 2^n may be out of range, so it is applied in halves, of which the first is exact. */
    WORDS n = (WORDS)parts.rounded, half = n >> 1;
    VECTOR scaled = NAME(tarry__exp_of_r)(parts) * NAME(tarry__power_of_two)(half);
    return KEEP(remains, scaled * NAME(tarry__power_of_two)(n - half));
#endif
}

/* tanh |x| = e / (e + 2), where e = exp(2 |x|) - 1. It rounds to 1 before the limit. */
TARRY__INLINE VECTOR NAME(tarry__tanh)(VECTOR x) {
    VECTOR size = AT_MOST(ABS(x), SPLAT(PICK(10, 20)));
    PARTS parts = NAME(tarry__split_exp)(size + size);
    VECTOR power = NAME(tarry__power_of_two)((WORDS)parts.rounded);
    VECTOR e = FMA(FMA(parts.r * parts.r, parts.series, parts.r), power, power - 1);
    return (VECTOR)((MASK)(e / (e + 2)) | SIGN(x));
}

/* The exponent is never positive, so nothing overflows and tiny results stay accurate. */
TARRY__INLINE VECTOR NAME(tarry__sigmoid)(VECTOR x) {
    VECTOR small = NAME(tarry__exp)(-ABS(x));
    return SELECT(x < 0, small, SPLAT(1)) / (1 + small);
}

/* erf t = t + t P(t^2) up to 15/16, and from there 1 - exp(t Q(t) - t), which rounds to 1 before
 * the limit. */
TARRY__INLINE VECTOR NAME(tarry__erf)(VECTOR x) {
    static const REAL p[] = {
        TERMS((8.00027919e-05F, -0.000805038435F, 0.00519243814F, -0.026855737F, 0.112836257F,
               -0.376126289F, 0.128379166F),
              (-6.921080948743328e-10, 1.3304464672433517e-08, -1.6123294254752652e-07,
               1.64375648143185e-06, -1.4924028889796376e-05, 0.00012055262272476883,
               -0.0008548325010300531, 0.005223977589337519, -0.02686617064132869,
               0.11283791670934502, -0.37612638903183315, 0.12837916709551256))};
    static const REAL q[] = {
        TERMS((-1.21526155e-05F, 0.000332009979F, -0.00367982173F, 0.0238409266F, -0.106328242F,
               -0.635096192F, -0.128662035F),
              (-8.164505098154055e-12, 3.3269418219246757e-10, -6.278684949532592e-09,
               7.271657766308674e-08, -5.759204990681724e-07, 3.2744565169412187e-06,
               -1.350220537648138e-05, 3.866681926835314e-05, -6.084696245286694e-05,
               -5.333446941454741e-05, 0.0006412363429419881, -0.0017556528087856963,
               0.00025719144267319664, 0.019101336504873195, -0.10276231357106246,
               -0.6366221390419743, -0.12837891728237852))};
    VECTOR t = AT_MOST(ABS(x), SPLAT(PICK(4, 6)));
    VECTOR near = FMA(POLYNOMIAL(t * t, p), t, t);
    VECTOR far = 1 - NAME(tarry__exp_in_range)(FMA(POLYNOMIAL(t, q), t, -t));
    return (VECTOR)((MASK)SELECT(t > 0.9375F, far, near) | SIGN(x));
}

/* gelu x = max(x, 0) - |x| Q(|x|), where Q is the normal distribution's tail, and the polynomial
 * its logarithm. Past the limit, Q is lost beside 1, and counts as 0. */
TARRY__INLINE VECTOR NAME(tarry__gelu)(VECTOR x) {
    static const REAL terms[] = {
        TERMS((-9.328134e-07F, 1.5173666e-05F, -7.369061e-05F, -0.0002208318F, 0.0050475933F,
               -0.036482267F, -0.31827107F, -0.79788834F, -0.6931471F),
              (-4.3099400456960654e-18, 3.307856148642455e-16, -1.1670763612929707e-14,
               2.524439124739708e-13, -3.759658052220848e-12, 4.095269308566329e-11,
               -3.372023403522205e-10, 2.1275823276232632e-09, -1.0202853453512388e-08,
               3.5352071252590966e-08, -7.196490372769133e-08, -3.716159882915731e-08,
               8.87081693347664e-07, -2.8141799291536967e-06, -1.6413441409785707e-06,
               5.217224518033444e-05, -0.00021203022654358236, 3.698189471464188e-05,
               0.004782111553721424, -0.03633560233677499, -0.318309886184928, -0.7978845608028408,
               -0.6931471805599454))};
    VECTOR size = ABS(x), t = KEEP(size < PICK(6, 8.5), size);
    VECTOR tail = NAME(tarry__exp_in_range)(POLYNOMIAL(t, terms));
    return (VECTOR)((MASK)FMA(-t, tail, AT_LEAST(x, SPLAT(0))) | SIGN(x));
}

/* (1 + tanh u) / 2 is 1 / (1 + exp(-2u)). The bound keeps -inf from being divided by inf. */
TARRY__INLINE VECTOR NAME(tarry__gelu_tanh)(VECTOR x) {
    const double scale = -M_2_SQRTPI * M_SQRT2;
    x = AT_LEAST(x, SPLAT(-100));
    VECTOR exponent = x * FMA(x * x, SPLAT((REAL)(scale * 0.044715)), SPLAT((REAL)scale));
    return x / (1 + NAME(tarry__exp)(exponent));
}

#undef PARTS
