/* Products of bfloat16 by AVX-512's instruction for pairs of them, which sums in float32. It takes
 * subnormals as zero, gives none, and raises no flag. */
#include "ndarray/kernels/micro/product/words.h"

#ifdef __AVX512F__

typedef float word;
typedef tarry__vf32 vector;

/* An intrinsic would let the compiler use the extension anywhere in this source. */
TARRY__INLINE vector add_pairs(vector a, vector b, vector sum) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(b), "v"(a));
    return sum;
}

#define SPLAT _mm512_set1_ps
#define MULTIPLY_ADD add_pairs
#include "ndarray/kernels/micro/product/tile_template.h"

TARRY__INLINE vector read_across_pairs(const char *from, int64_t stride, int64_t count,
                                       int64_t steps) {
    const vector_u32 first = load_halves(from, count);
    return (vector)(steps > 1 ? first | load_halves(from + stride, count) << 16 : first);
}

TARRY__INLINE vector word_of_pairs(bits cells, int64_t which) {
    (void)which;
    return (vector)cells;
}

#define NAME(name) name##_pairs
#define STEP_BYTES 2
#define WORD_STEPS 2
#include "ndarray/kernels/micro/product/reader_template.h"

static bool are_finite(const void *sums, int64_t count) {
    enum {
        NAN_OR_INFINITY = 0x99
    };
    __mmask16 found = 0;
    for (int64_t at = 0; at < count * WORD_BYTES; at += VECTOR_BYTES)
        found |= _mm512_fpclass_ps_mask(
            (vector)load_up_to((const char *)sums + at, count * WORD_BYTES - at), NAN_OR_INFINITY);
    return !found;
}

static const tarry__multiplier pairs = {.sum_dtype = TARRY_F32,
                                        .word_dtype = TARRY_BF16,
                                        .word_steps = 2,
                                        TILE_KERNELS,
                                        .are_finite = are_finite,
                                        .readers[TARRY_BF16] = &reader_pairs};

#endif

const tarry__multiplier *TARRY__ISA_NAME(tarry__find_pair_multiplier)(void) {
#ifdef __AVX512F__
    if (__builtin_cpu_supports("avx512bf16"))
        return &pairs;
#endif
    return NULL;
}
