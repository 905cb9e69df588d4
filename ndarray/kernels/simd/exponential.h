/* For vector sources: exp, tanh and erf. The float32 forms are our own, because inline they are
 * faster than a call to SLEEF. They have no branches, so no lane depends on another.
 *
 * exp(x) = 2^n exp(r), where n is the integer nearest to x / ln 2. */
#ifndef TARRY_KERNELS_SIMD_EXPONENTIAL_H
#define TARRY_KERNELS_SIMD_EXPONENTIAL_H

#include "ndarray/kernels/simd/vector.h"

typedef uint32_t tarry__vu32 __attribute__((vector_size(TARRY__VECTOR_BYTES)));

/* Adding this rounds to an integer, which lands in the low bits. */
#define TARRY__ROUNDER 0x1.8p23F

typedef struct {
    tarry__vf32 rounded; /* n + TARRY__ROUNDER */
    tarry__vf32 r;
    tarry__vf32 series; /* (exp(r) - 1 - r) / r^2 */
} tarry__exp_parts;

/* The terms start with that of the highest power. */
TARRY__INLINE tarry__vf32 tarry__polynomial(tarry__vf32 x, const float *terms, size_t count) {
    tarry__vf32 sum = tarry__splat_f32(terms[0]);
#pragma GCC unroll 8
    for (size_t term = 1; term < count; term++)
        sum = tarry__multiply_add_f32(sum, x, tarry__splat_f32(terms[term]));
    return sum;
}

TARRY__INLINE tarry__exp_parts tarry__split_exp(tarry__vf32 x) {
    tarry__vf32 rounded =
        tarry__multiply_add_f32(x, tarry__splat_f32(1.44269504F), tarry__splat_f32(TARRY__ROUNDER));
    tarry__vf32 n = rounded - TARRY__ROUNDER;
    /* The first part of ln 2 is short enough for an exact product. */
    tarry__vf32 r = tarry__multiply_add_f32(n, tarry__splat_f32(-0.693359375F), x);
    r = tarry__multiply_add_f32(n, tarry__splat_f32(2.12194440e-4F), r);

    /* A minimax fit, which leaves exp a relative error below 5e-9. */
    static const float terms[] = {0.00138144672F, 0.00836878084F, 0.0416683927F, 0.166665196F,
                                  0.49999994F};
    return (tarry__exp_parts){rounded, r,
                              tarry__polynomial(r, terms, sizeof terms / sizeof *terms)};
}

TARRY__INLINE tarry__vf32 tarry__expm1_of_r(tarry__exp_parts parts) {
    return tarry__multiply_add_f32(parts.r * parts.r, parts.series, parts.r);
}

/* The shorter form stays within 1 ULP only if its steps are fused. */
TARRY__INLINE tarry__vf32 tarry__exp_of_r(tarry__exp_parts parts) {
#ifdef __AVX2__
    tarry__vf32 one = tarry__splat_f32(1);
    return tarry__multiply_add_f32(tarry__multiply_add_f32(parts.series, parts.r, one), parts.r,
                                   one);
#else
    return 1 + tarry__expm1_of_r(parts);
#endif
}

/* 2^n for a normal result, from the low bits of n. */
TARRY__INLINE tarry__vf32 tarry__power_of_two(tarry__vu32 n) {
    return (tarry__vf32)((n + 127) << 23);
}

/* NaN stays. */
TARRY__INLINE tarry__vf32 tarry__at_most(tarry__vf32 x, float limit) {
#if defined(__AVX512F__)
    return _mm512_min_ps(tarry__splat_f32(limit), x);
#elif defined(__AVX2__)
    return _mm256_min_ps(tarry__splat_f32(limit), x);
#else
    return tarry__select_f32(x > limit, tarry__splat_f32(limit), x);
#endif
}

/* An underflow is very slow, so lanes that must give 0 are kept from causing one. */
TARRY__INLINE tarry__vf32 tarry__exp_f32(tarry__vf32 x) {
    const float vanishes = -104, overflows = 89;
    x = tarry__at_most(x, overflows);
#ifdef __AVX512F__
    __mmask16 remains = _mm512_cmp_ps_mask(x, tarry__splat_f32(vanishes), _CMP_NLT_UQ);
    tarry__exp_parts parts = tarry__split_exp(x);
    return _mm512_maskz_scalef_ps(remains, tarry__exp_of_r(parts), parts.rounded - TARRY__ROUNDER);
#else
    tarry__vi32 remains = ~(x < vanishes);
    tarry__exp_parts parts = tarry__split_exp((tarry__vf32)(remains & (tarry__vi32)x));
    /* 2^n may be out of range, so it is applied in halves, of which the first is exact. */
    tarry__vu32 n = (tarry__vu32)parts.rounded, half = n >> 1;
    tarry__vf32 scaled = tarry__exp_of_r(parts) * tarry__power_of_two(half);
    return (tarry__vf32)(remains & (tarry__vi32)(scaled * tarry__power_of_two(n - half)));
#endif
}

TARRY__INLINE tarry__vf64 tarry__exp_f64(tarry__vf64 x) {
    tarry__vi64 vanishes = x < -746.0;
    x = (tarry__vf64)(~vanishes & (tarry__vi64)x);
    return (tarry__vf64)(~vanishes & (tarry__vi64)TARRY__SLEEF_F64(exp, u10)(x));
}

/* tanh |x| = e / (e + 2), where e = exp(2 |x|) - 1. It rounds to 1 before |x| reaches 10. */
TARRY__INLINE tarry__vf32 tarry__tanh_f32(tarry__vf32 x) {
    tarry__vi32 sign = (tarry__vi32)x & INT32_MIN;
    tarry__vf32 size = tarry__at_most((tarry__vf32)((tarry__vi32)x ^ sign), 10);
    tarry__exp_parts parts = tarry__split_exp(size + size);
    tarry__vf32 power = tarry__power_of_two((tarry__vu32)parts.rounded);
    tarry__vf32 e = tarry__multiply_add_f32(tarry__expm1_of_r(parts), power, power - 1);
    return (tarry__vf32)((tarry__vi32)(e / (e + 2)) | sign);
}

TARRY__INLINE tarry__vf64 tarry__tanh_f64(tarry__vf64 x) {
    return TARRY__SLEEF_F64(tanh, u35)(x);
}

/* Two minimax fits: erf t = t + t P(t^2) up to 15/16, and from there 1 - exp(t Q(t) - t), which
 * rounds to 1 before t reaches 4. */
TARRY__INLINE tarry__vf32 tarry__erf_f32(tarry__vf32 x) {
    static const float p[] = {8.00027919e-05F, -0.000805038435F, 0.00519243814F, -0.026855737F,
                              0.112836257F,    -0.376126289F,    0.128379166F};
    static const float q[] = {-1.21526155e-05F, 0.000332009979F, -0.00367982173F, 0.0238409266F,
                              -0.106328242F,    -0.635096192F,   -0.128662035F};
    tarry__vi32 sign = (tarry__vi32)x & INT32_MIN;
    tarry__vf32 t = tarry__at_most((tarry__vf32)((tarry__vi32)x ^ sign), 4);
    tarry__vf32 near =
        tarry__multiply_add_f32(tarry__polynomial(t * t, p, sizeof p / sizeof *p), t, t);
    tarry__exp_parts parts = tarry__split_exp(
        tarry__multiply_add_f32(tarry__polynomial(t, q, sizeof q / sizeof *q), t, -t));
    tarry__vf32 far = tarry__multiply_add_f32(tarry__exp_of_r(parts),
                                              -tarry__power_of_two((tarry__vu32)parts.rounded),
                                              tarry__splat_f32(1));
    return (tarry__vf32)((tarry__vi32)tarry__select_f32(t > 0.9375F, far, near) | sign);
}

TARRY__INLINE tarry__vf64 tarry__erf_f64(tarry__vf64 x) {
    return TARRY__SLEEF_F64(erf, u10)(x);
}

#endif
