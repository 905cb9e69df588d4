/* For vector sources only: the vector types and SLEEF functions of the set being compiled. The
 * types are the compiler's own, so C's operators work on them lane by lane. A comparison gives a
 * mask, which is a signed integer vector with all bits set in the lanes where it holds. */
#ifndef TARRY_KERNELS_SIMD_VECTOR_H
#define TARRY_KERNELS_SIMD_VECTOR_H

#include <sleef.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "ndarray/kernels/simd/isa_name.h"

/* TARRY__SLEEF_F32(exp, u10) names a function by its bound in tenths of a ULP, which is left empty
 * for exact ones. These are SLEEF's deterministic forms: no lane's result depends on another's. */
#if defined(__AVX512F__)
#define TARRY__VECTOR_BYTES 64
#define TARRY__SLEEF_F32(name, bound) Sleef_finz_##name##f16_##bound##avx512f
#define TARRY__SLEEF_F64(name, bound) Sleef_finz_##name##d8_##bound##avx512f
#elif defined(__AVX2__)
#define TARRY__VECTOR_BYTES 32
#define TARRY__SLEEF_F32(name, bound) Sleef_finz_##name##f8_##bound##avx2
#define TARRY__SLEEF_F64(name, bound) Sleef_finz_##name##d4_##bound##avx2
#elif defined(__SSE2__)
#define TARRY__VECTOR_BYTES 16
#define TARRY__SLEEF_F32(name, bound) Sleef_cinz_##name##f4_##bound##sse2
#define TARRY__SLEEF_F64(name, bound) Sleef_cinz_##name##d2_##bound##sse2
#elif defined(__aarch64__)
#define TARRY__VECTOR_BYTES 16
#define TARRY__SLEEF_F32(name, bound) Sleef_finz_##name##f4_##bound##advsimd
#define TARRY__SLEEF_F64(name, bound) Sleef_finz_##name##d2_##bound##advsimd
#else
#error "Tarry's kernels need x86-64 or AArch64"
#endif

#define TARRY__F32_LANES (TARRY__VECTOR_BYTES / 4)
#define TARRY__F64_LANES (TARRY__VECTOR_BYTES / 8)

typedef float tarry__vf32 __attribute__((vector_size(TARRY__VECTOR_BYTES)));
typedef double tarry__vf64 __attribute__((vector_size(TARRY__VECTOR_BYTES)));
typedef int32_t tarry__vi32 __attribute__((vector_size(TARRY__VECTOR_BYTES)));
typedef int64_t tarry__vi64 __attribute__((vector_size(TARRY__VECTOR_BYTES)));

#ifdef __OPTIMIZE__
#define TARRY__INLINE static inline __attribute__((always_inline))
#else
#define TARRY__INLINE static inline
#endif

/* Loads and stores need no alignment. */
TARRY__INLINE tarry__vf32 tarry__load_f32(const float *from) {
    tarry__vf32 vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

TARRY__INLINE tarry__vf64 tarry__load_f64(const double *from) {
    tarry__vf64 vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

TARRY__INLINE void tarry__store_f32(float *to, tarry__vf32 vector) {
    memcpy(to, &vector, sizeof vector);
}

TARRY__INLINE void tarry__store_f64(double *to, tarry__vf64 vector) {
    memcpy(to, &vector, sizeof vector);
}

/* Subtracting zero, unlike adding it, keeps -0. */
TARRY__INLINE tarry__vf32 tarry__splat_f32(float value) {
    return value - (tarry__vf32){0};
}

TARRY__INLINE tarry__vf64 tarry__splat_f64(double value) {
    return value - (tarry__vf64){0};
}

TARRY__INLINE tarry__vf32 tarry__select_f32(tarry__vi32 mask, tarry__vf32 yes, tarry__vf32 no) {
    return (tarry__vf32)((mask & (tarry__vi32)yes) | (~mask & (tarry__vi32)no));
}

TARRY__INLINE tarry__vf64 tarry__select_f64(tarry__vi64 mask, tarry__vf64 yes, tarry__vf64 no) {
    return (tarry__vf64)((mask & (tarry__vi64)yes) | (~mask & (tarry__vi64)no));
}

/* Whether the two functions below, which give a b + c, round once. Otherwise they round twice. */
#if defined(__AVX2__) || defined(__aarch64__)
#define TARRY__HAS_FMA true
#else
#define TARRY__HAS_FMA false
#endif

TARRY__INLINE tarry__vf32 tarry__multiply_add_f32(tarry__vf32 a, tarry__vf32 b, tarry__vf32 c) {
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

TARRY__INLINE tarry__vf64 tarry__multiply_add_f64(tarry__vf64 a, tarry__vf64 b, tarry__vf64 c) {
#if defined(__AVX512F__)
    return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

#endif
