/* For vector sources: the ways to add four products of bytes to each 32-bit lane. The left side's
 * bytes are never -128. */
#ifndef TARRY_KERNELS_MICRO_QUANTIZED_BYTE_DOTS_H
#define TARRY_KERNELS_MICRO_QUANTIZED_BYTE_DOTS_H

#include "engine/system/processor.h"
#include "ndarray/kernels/base/scheme.h"
#include "ndarray/kernels/micro/product/words.h"

typedef int8_t vector_i8 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vector_u8 __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vector_i16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vector_u16 __attribute__((vector_size(VECTOR_BYTES)));

typedef enum {
    IN_PAIRS,  /* any weights, in a few instructions */
    IN_HALVES, /* weights from 0 to 15, whose sums over a span fit in two halves of a lane */
    AT_ONCE    /* the processor's dot instruction */
} dot_way;

#if defined(__AVX512F__)
#define X86(name) _mm512_##name
typedef __m512i x86_vector;
#elif defined(__AVX2__)
#define X86(name) _mm256_##name
typedef __m256i x86_vector;
#endif

/* The compiler would add integers up as a tree, and run out of registers. */
#ifdef __x86_64__
#define KEEP_IN_ORDER(sum) __asm__("" : "+v"(sum))
#else
#define KEEP_IN_ORDER(sum) __asm__("" : "+w"(sum))
#endif

static inline dot_way way_for(tarry_scheme scheme) {
#if defined(__AVX512F__)
    if (__builtin_cpu_supports("avx512vnni"))
        return AT_ONCE;
#elif defined(__AVX2__) || defined(__aarch64__)
    if (tarry__has_byte_dots())
        return AT_ONCE;
#endif
#ifdef X86
    return tarry__schemes[scheme].is_narrow ? IN_HALVES : IN_PAIRS;
#else
    (void)scheme;
    return IN_PAIRS;
#endif
}

/* What the way wants added to each weight, since x86-64 takes those as unsigned. */
static inline uint8_t bias_for(dot_way way, tarry_scheme scheme) {
#ifdef X86
    if (way == AT_ONCE)
        return 128;
#endif
    return way == IN_HALVES ? (uint8_t)tarry__schemes[scheme].bias : 0;
}

/* The bits that a span's sum starts from, to take that out again. */
static inline uint32_t correction_for(dot_way way, uint8_t bias, int32_t total) {
    return (uint32_t)(-bias * total) & (way == IN_HALVES ? UINT16_MAX : UINT32_MAX);
}

TARRY__INLINE vector_u32 splat_word(const char *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word + (vector_u32){0};
}

/* An unsigned byte for each lane. */
TARRY__INLINE vector_u32 load_widened(const void *from) {
#if defined(__AVX512F__)
    return (vector_u32)_mm512_cvtepu8_epi32(_mm_loadu_si128(from));
#elif defined(__AVX2__)
    return (vector_u32)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
#else
    const uint8_t *bytes = from;
    return (vector_u32){bytes[0], bytes[1], bytes[2], bytes[3]};
#endif
}

/* Adds the two signed halves of each lane. */
TARRY__INLINE tarry__vi32 add_halves(tarry__vi32 halves) {
#ifdef X86
    return (tarry__vi32)X86(madd_epi16)((x86_vector)halves, X86(set1_epi16)(1));
#else
    return ((tarry__vi32)((vector_u32)halves << 16) >> 16) + (halves >> 16);
#endif
}

/* Each half of a lane gets the sum of two products. */
TARRY__INLINE tarry__vi32 multiply_pairs(bits weights, bits x) {
#if defined(__AVX512F__)
    const __m512i w = (__m512i)weights, zero = {0};
    return (tarry__vi32)_mm512_maddubs_epi16(
        _mm512_abs_epi8(w),
        _mm512_mask_sub_epi8((__m512i)x, _mm512_movepi8_mask(w), zero, (__m512i)x));
#elif defined(__AVX2__)
    const __m256i w = (__m256i)weights;
    return (tarry__vi32)_mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8((__m256i)x, w));
#else
    const vector_i16 a = (vector_i16)((vector_u16)weights << 8),
                     b = (vector_i16)((vector_u16)x << 8);
    return (tarry__vi32)((a >> 8) * (b >> 8) + ((vector_i16)weights >> 8) * ((vector_i16)x >> 8));
#endif
}

/* Intrinsics for the dot instructions would let the compiler use their extensions anywhere. */
TARRY__INLINE tarry__vi32 add_dots(dot_way way, tarry__vi32 sums, bits weights, bits x) {
    if (way == IN_PAIRS)
        return sums + add_halves(multiply_pairs(weights, x));
#ifdef X86
    if (way == IN_HALVES)
        return (tarry__vi32)X86(add_epi16)((x86_vector)sums,
                                           X86(maddubs_epi16)((x86_vector)weights, (x86_vector)x));
#endif
#if defined(__AVX512F__)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(x));
#elif defined(__AVX2__)
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(weights), "x"(x));
#elif defined(__aarch64__)
    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
            : "+w"(sums)
            : "w"(weights), "w"(x));
#endif
    return sums;
}

#endif
