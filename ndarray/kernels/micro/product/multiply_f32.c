/* Products that are summed in float32. float16 and bfloat16 are widened as they are read. */
#include "ndarray/kernels/micro/product/words.h"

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

/* Transposing two steps as one cell halves the shuffles. */
TARRY__INLINE bits read_along_bf16(const char *from, int64_t steps) {
    return load_up_to(from, 2 * steps);
}

TARRY__INLINE vector word_of_bf16(bits cells, int64_t which) {
    return (vector)(which ? (vector_u32)cells & 0xffff0000 : (vector_u32)cells << 16);
}

#define NAME(name) name##_bf16
#define STEP_BYTES 2
#define WORD_STEPS 1
#define CELL_STEPS 2
#include "ndarray/kernels/micro/product/reader_template.h"

TARRY__INLINE bits read_along_f16(const char *from, int64_t steps) {
    bits halves = {0};
    if (steps >= LANES)
        memcpy(&halves, from, VECTOR_BYTES / 2);
    else
        halves = load_first_bytes(from, 2 * steps);
#if defined(__AVX512F__)
    return (bits)_mm512_cvtph_ps(steps >= LANES ? _mm256_loadu_si256((const void *)from)
                                                : _mm512_castsi512_si256((__m512i)halves));
#elif defined(__AVX2__)
    return (bits)_mm256_cvtph_ps(steps >= LANES ? _mm_loadu_si128((const void *)from)
                                                : _mm256_castsi256_si128((__m256i)halves));
#elif defined(__aarch64__)
    typedef __fp16 narrow __attribute__((vector_size(VECTOR_BYTES / 2)));
    narrow values;
    memcpy(&values, &halves, sizeof values);
    return (bits) __builtin_convertvector(values, vector);
#else
    /* The product moves the exponent, also of a subnormal. */
    const vector_u32 wide = load_halves(&halves, LANES), magnitude = wide & 0x7fff;
    const vector_u32 special = (vector_u32)((tarry__vi32)magnitude >= 0x7c00) & 0x7f800000;
    return (bits)((vector_u32)((vector)(magnitude << 13) * 0x1p112F) | special |
                  (wide & 0x8000) << 16);
#endif
}

TARRY__INLINE vector read_across_f16(const char *from, int64_t stride, int64_t count,
                                     int64_t steps) {
    (void)stride, (void)steps;
    return (vector)read_along_f16(from, count);
}

#define word_of_f16 word_of_plain
#define NAME(name) name##_f16
#define STEP_BYTES 2
#define WORD_STEPS 1
#define CELL_STEPS 1
#include "ndarray/kernels/micro/product/reader_template.h"

const tarry__multiplier TARRY__ISA_NAME(tarry__multiplier_f32) = {
    PLAIN_MULTIPLIER(TARRY_F32), .readers[TARRY_BF16] = &reader_bf16,
    .readers[TARRY_F16] = &reader_f16};
