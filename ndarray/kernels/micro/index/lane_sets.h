/* For vector sources: choosing the integer lanes of a vector, and moving the chosen ones together.
 * A set has a bit for each lane. `width` is the bytes of a lane, and a constant 4 or 8. */
#ifndef TARRY_KERNELS_MICRO_INDEX_LANE_SETS_H
#define TARRY_KERNELS_MICRO_INDEX_LANE_SETS_H

#include "ndarray/kernels/micro/index/lane_orders.h"
#include "ndarray/kernels/simd/lanes.h"

/* Without these instructions, plain loops take one element at a time. */
#ifdef __AVX2__
#define TARRY__HAS_LANE_SETS

TARRY__INLINE unsigned lanes_less(bits a, bits b, size_t width) {
#ifdef __AVX512F__
    return width == 4 ? _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b)
                      : _mm512_cmplt_epi64_mask((__m512i)a, (__m512i)b);
#else
    return (unsigned)(width == 4 ? _mm256_movemask_ps((__m256)((tarry__vi32)a < (tarry__vi32)b))
                                 : _mm256_movemask_pd((__m256d)((tarry__vi64)a < (tarry__vi64)b)));
#endif
}

/* Brings the chosen lanes to the front, and the others to the back. Not for sixteen lanes. */
TARRY__INLINE bits chosen_first(bits vector, unsigned set, size_t width) {
#ifdef __AVX512F__
    (void)width;
    const __m512i order = _mm512_srlv_epi64(_mm512_set1_epi32((int)tarry__lane_orders[set]),
                                            _mm512_setr_epi64(0, 4, 8, 12, 16, 20, 24, 28));
    return (bits)_mm512_permutexvar_epi64(order, (__m512i)vector);
#else
    static const uint8_t doubled[16] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
                                        0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};
    const __m256i order = _mm256_srlv_epi32(
        _mm256_set1_epi32((int)tarry__lane_orders[width == 4 ? set : doubled[set]]),
        _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    return (bits)_mm256_permutevar8x32_epi32((__m256i)vector, order);
#endif
}

/* Stores the chosen lanes from `front` on, and the others up to `back`. It may overwrite a whole
 * vector at either place, and those two are the same or apart. */
TARRY__INLINE void store_apart(void *front, void *back, bits vector, unsigned set, size_t width) {
#ifdef __AVX512F__
    if (width == 4) {
        const int chosen = __builtin_popcount(set);
        _mm512_storeu_si512(front, _mm512_maskz_compress_epi32((__mmask16)set, (__m512i)vector));
        _mm512_mask_storeu_epi32((int32_t *)back - 16 + chosen, (__mmask16)(0xffff >> chosen),
                                 _mm512_maskz_compress_epi32((__mmask16)~set, (__m512i)vector));
        return;
    }
#endif
    vector = chosen_first(vector, set, width);
    memcpy(front, &vector, sizeof vector);
    memcpy((char *)back - sizeof vector, &vector, sizeof vector);
}

#endif
#endif
