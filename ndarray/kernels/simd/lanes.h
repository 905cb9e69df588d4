/* For vector sources: operations on a vector's bits, whatever its lanes hold. Counts are in bytes.
 */
#ifndef TARRY_KERNELS_SIMD_LANES_H
#define TARRY_KERNELS_SIMD_LANES_H

#include "ndarray/kernels/simd/vector.h"

typedef uint64_t bits __attribute__((vector_size(TARRY__VECTOR_BYTES)));

TARRY__INLINE bits load_bits(const void *from) {
    bits vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

/* A mask of the first `count` bytes. */
TARRY__INLINE bits first_bytes(int64_t count) {
    static const int64_t edge[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return load_bits((const char *)&edge[8] - count);
}

/* These two touch only the first `count` bytes, which are fewer than a vector's. The rest of a load
 * is zero. */
TARRY__INLINE bits load_first_bytes(const void *from, int64_t count) {
#ifdef __AVX512BW__
    return (bits)_mm512_maskz_loadu_epi8((UINT64_C(1) << count) - 1, from);
#else
#ifdef __AVX2__
    if (count % 4 == 0)
        return (bits)_mm256_maskload_epi32(from, (__m256i)first_bytes(count));
#endif
    bits vector = {0};
    memcpy(&vector, from, (size_t)count);
    return vector;
#endif
}

TARRY__INLINE void store_first_bytes(void *to, bits vector, int64_t count) {
#ifdef __AVX512BW__
    _mm512_mask_storeu_epi8(to, (UINT64_C(1) << count) - 1, (__m512i)vector);
#else
#ifdef __AVX2__
    if (count % 4 == 0) {
        _mm256_maskstore_epi32(to, (__m256i)first_bytes(count), (__m256i)vector);
        return;
    }
#endif
    memcpy(to, &vector, (size_t)count);
#endif
}

/* Where a mask's first set byte is, or -1. */
TARRY__INLINE int64_t first_set_byte(bits mask) {
#if defined(__AVX512BW__)
    return __builtin_ffsll((long long)_mm512_movepi8_mask((__m512i)mask)) - 1;
#elif defined(__AVX2__)
    return __builtin_ffs(_mm256_movemask_epi8((__m256i)mask)) - 1;
#else
    if (mask[0])
        return __builtin_ctzll(mask[0]) / 8;
    return mask[1] ? 8 + __builtin_ctzll(mask[1]) / 8 : -1;
#endif
}

/* Brings the second `count` bytes to the front. `count` is a constant power of two. */
TARRY__INLINE bits second_bytes(bits vector, unsigned count) {
    if (count < 8)
        return vector >> count * 8;
#ifdef __clang__
    bits moved = {0};
    for (unsigned lane = 0; lane < sizeof vector / 8; lane++)
        moved[lane] = vector[lane ^ count / 8];
    return moved;
#else
    static const uint64_t lanes[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    return __builtin_shuffle(vector, load_bits(lanes) ^ count / 8);
#endif
}

#endif
