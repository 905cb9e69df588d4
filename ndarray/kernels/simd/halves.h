/* For vector sources: loads and stores of float16 and bfloat16 as a vector of float32. */
#ifndef TARRY_KERNELS_SIMD_HALVES_H
#define TARRY_KERNELS_SIMD_HALVES_H

#include "ndarray/kernels/base/half.h"
#include "ndarray/kernels/simd/vector.h"

TARRY__INLINE tarry__vf32 tarry__load_f16(const uint16_t *from) {
#if defined(__AVX512F__)
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
#elif defined(__AVX2__)
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
#else
    float lanes[TARRY__F32_LANES];
    for (int lane = 0; lane < TARRY__F32_LANES; lane++)
        lanes[lane] = tarry__f16_to_f32(from[lane]);
    return tarry__load_f32(lanes);
#endif
}

TARRY__INLINE void tarry__store_f16(uint16_t *to, tarry__vf32 vector) {
#if defined(__AVX512F__)
    _mm256_storeu_si256((void *)to, _mm512_cvtps_ph(vector, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__AVX2__)
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(vector, _MM_FROUND_TO_NEAREST_INT));
#else
    for (int lane = 0; lane < TARRY__F32_LANES; lane++)
        to[lane] = tarry__f32_to_f16(vector[lane]);
#endif
}

TARRY__INLINE tarry__vf32 tarry__load_bf16(const uint16_t *from) {
#if defined(__AVX512F__)
    return (tarry__vf32)_mm512_slli_epi32(
        _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from)), 16);
#elif defined(__AVX2__)
    return (tarry__vf32)_mm256_slli_epi32(
        _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from)), 16);
#else
    float lanes[TARRY__F32_LANES];
    for (int lane = 0; lane < TARRY__F32_LANES; lane++)
        lanes[lane] = tarry__bf16_to_f32(from[lane]);
    return tarry__load_f32(lanes);
#endif
}

#endif
