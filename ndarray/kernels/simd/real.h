/* For vector sources: the small operations, mostly on floats, that C's operators lack. */
#ifndef TARRY_KERNELS_SIMD_REAL_H
#define TARRY_KERNELS_SIMD_REAL_H

#include <math.h>

#include "ndarray/kernels/simd/vector.h"

typedef uint32_t tarry__vu32 __attribute__((vector_size(TARRY__VECTOR_BYTES)));
typedef uint64_t tarry__vu64 __attribute__((vector_size(TARRY__VECTOR_BYTES)));

/* Whether any bit is set. */
TARRY__INLINE bool tarry__any_lane(tarry__vi64 mask) {
#if defined(__AVX512F__)
    return _mm512_test_epi64_mask((__m512i)mask, (__m512i)mask) != 0;
#elif defined(__AVX2__)
    return !_mm256_testz_si256((__m256i)mask, (__m256i)mask);
#else
    return (mask[0] | mask[1]) != 0;
#endif
}

/* The whole products of the low halves of the lanes. */
TARRY__INLINE tarry__vu64 tarry__multiply_halves(tarry__vu64 a, tarry__vu64 b) {
#if defined(__AVX512F__)
    return (tarry__vu64)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (tarry__vu64)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#else
    return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

/* Every other number from `n` on, for each lane. */
#define TARRY__EVERY_OTHER_2(n) (n), (n) + 2
#define TARRY__EVERY_OTHER_4(n) TARRY__EVERY_OTHER_2(n), TARRY__EVERY_OTHER_2((n) + 4)
#define TARRY__EVERY_OTHER_8(n) TARRY__EVERY_OTHER_4(n), TARRY__EVERY_OTHER_4((n) + 8)
#if TARRY__VECTOR_BYTES == 64
#define TARRY__EVERY_OTHER_F32(n) TARRY__EVERY_OTHER_8(n), TARRY__EVERY_OTHER_8((n) + 16)
#define TARRY__EVERY_OTHER_F64 TARRY__EVERY_OTHER_8
#elif TARRY__VECTOR_BYTES == 32
#define TARRY__EVERY_OTHER_F32 TARRY__EVERY_OTHER_8
#define TARRY__EVERY_OTHER_F64 TARRY__EVERY_OTHER_4
#else
#define TARRY__EVERY_OTHER_F32 TARRY__EVERY_OTHER_4
#define TARRY__EVERY_OTHER_F64 TARRY__EVERY_OTHER_2
#endif

#define TEMPLATE "ndarray/kernels/simd/real_template.h"
#include "ndarray/kernels/simd/each_real.h"

/* As tarry__alternate_f32, for lanes of one byte. */
TARRY__INLINE tarry__vu64 tarry__alternate_bytes(tarry__vu64 a, tarry__vu64 b, int first) {
    a = a >> 8 * first & 0x00ff00ff00ff00ff;
    b = b >> 8 * first & 0x00ff00ff00ff00ff;
    /* The instructions that pack take eight bytes from each in turn. */
#if defined(__AVX512F__)
    return (tarry__vu64)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                                 _mm512_packus_epi16((__m512i)a, (__m512i)b));
#elif defined(__AVX2__)
    return (tarry__vu64)_mm256_permute4x64_epi64(_mm256_packus_epi16((__m256i)a, (__m256i)b),
                                                 _MM_SHUFFLE(3, 1, 2, 0));
#else
    a = (a | a >> 8) & 0x0000ffff0000ffff;
    b = (b | b >> 8) & 0x0000ffff0000ffff;
    return (tarry__vu64)tarry__alternate_f32((tarry__vf32)(a | a >> 16), (tarry__vf32)(b | b >> 16),
                                             0);
#endif
}

#endif
