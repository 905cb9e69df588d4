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

#undef PARTS
