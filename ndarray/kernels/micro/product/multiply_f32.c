/* Products that are summed in float32. float16 and bfloat16 are widened as they are read. */
#include "ndarray/kernels/micro/product/words.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

typedef float word;
typedef tarry__vf32 vector;
#define SPLAT tarry__splat_f32
#define MULTIPLY_ADD tarry__multiply_add_f32
#include "ndarray/kernels/micro/product/plain_template.h"

TARRY__INLINE vector read_across_bf16(const char *from, int64_t stride, int64_t count,
                                      int64_t steps) {
    (void)stride, (void)steps;
    return (vector)(load_halves(from, count) << 16);
}

TARRY__INLINE vector word_of_bf16(bits cells, int64_t which) {
    return (vector)(which ? (vector_u32)cells & 0xffff0000 : (vector_u32)cells << 16);
}

#define NAME(name) name##_bf16
#define STEP_BYTES 2
#define WORD_STEPS 1
#include "ndarray/kernels/micro/product/reader_template.h"

#if defined(__AVX512F__)

TARRY__INLINE vector read_across_f16(const char *from, int64_t stride, int64_t count,
                                     int64_t steps) {
    (void)stride, (void)steps;
    return _mm512_cvtph_ps((__m256i)load_narrow(from, count));
}

TARRY__INLINE vector word_of_f16(bits cells, int64_t which) {
    static const uint16_t order[] = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30,
                                     1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31};
    const __m512i sorted = _mm512_permutexvar_epi16((__m512i)load_bits(order), (__m512i)cells);
    return _mm512_cvtph_ps(which ? _mm512_extracti64x4_epi64(sorted, 1)
                                 : _mm512_castsi512_si256(sorted));
}

#elif defined(__AVX2__)

TARRY__INLINE vector read_across_f16(const char *from, int64_t stride, int64_t count,
                                     int64_t steps) {
    (void)stride, (void)steps;
    return _mm256_cvtph_ps((__m128i)load_narrow(from, count));
}

TARRY__INLINE vector word_of_f16(bits cells, int64_t which) {
    const __m256i order = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    const __m256i sorted =
        _mm256_permute4x64_epi64(_mm256_shuffle_epi8((__m256i)cells, order), 0xd8);
    return _mm256_cvtph_ps(which ? _mm256_extracti128_si256(sorted, 1)
                                 : _mm256_castsi256_si128(sorted));
}

#else

/* Of the low half of each lane. */
TARRY__INLINE vector widen_f16(vector_u32 lanes) {
#ifdef __aarch64__
    return vcvt_f32_f16(vreinterpret_f16_u16(vmovn_u32(lanes)));
#else
    /* The product moves the exponent, also of a subnormal. */
    const vector_u32 magnitude = lanes & 0x7fff;
    const vector_u32 special = (vector_u32)((tarry__vi32)magnitude >= 0x7c00) & 0x7f800000;
    return (vector)((vector_u32)((vector)(magnitude << 13) * 0x1p112F) | special |
                    (lanes & 0x8000) << 16);
#endif
}

TARRY__INLINE vector read_across_f16(const char *from, int64_t stride, int64_t count,
                                     int64_t steps) {
    (void)stride, (void)steps;
    return widen_f16(load_halves(from, count));
}

TARRY__INLINE vector word_of_f16(bits cells, int64_t which) {
    return widen_f16(which ? (vector_u32)cells >> 16 : (vector_u32)cells);
}

#endif

#define NAME(name) name##_f16
#define STEP_BYTES 2
#define WORD_STEPS 1
#include "ndarray/kernels/micro/product/reader_template.h"

const tarry__multiplier TARRY__ISA_NAME(tarry__multiplier_f32) = {
    PLAIN_MULTIPLIER(TARRY_F32), .readers[TARRY_BF16] = &reader_bf16,
    .readers[TARRY_F16] = &reader_f16};
