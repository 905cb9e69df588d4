/* For vector sources: the small operations on floats that C's operators lack. */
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

#define TEMPLATE "ndarray/kernels/simd/real_template.h"
#include "ndarray/kernels/simd/each_real.h"

#endif
