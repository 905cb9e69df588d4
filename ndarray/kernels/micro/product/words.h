/* For vector sources only: moves of vectors of words, whatever those hold, and prefetches. */
#ifndef TARRY_KERNELS_MICRO_PRODUCT_WORDS_H
#define TARRY_KERNELS_MICRO_PRODUCT_WORDS_H

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/micro/product/multiplier.h"
#include "ndarray/kernels/simd/lanes.h"

#if defined(__AVX512F__) || defined(__aarch64__)
#define REGISTERS 32
#else
#define REGISTERS 16
#endif

enum {
    VECTOR_BYTES = TARRY__VECTOR_BYTES,
    LINE_BYTES = 64,
    LONG_STREAM_BYTES = 32 << 10,
    FAR_STREAM_BYTES = 512 << 10,
    LAG_BYTES = 8 * LINE_BYTES,
    LEAD_BYTES = 6 * LINE_BYTES, /* of the prefetches along lines that are read side by side */
    /* A tile's sums, one row of its panel and one word of A must all fit in the registers. */
    TILE_VECTORS = REGISTERS / 8,
};

typedef uint16_t half_vector_u16 __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef uint32_t vector_u32 __attribute__((vector_size(VECTOR_BYTES)));

/* The count is a constant, so the loop unrolls and its arrays become registers. Given a number,
 * clang would unroll before it has inlined. A sanitizer's checks in each copy would take minutes to
 * compile, so there the kernels stay loops and calls. */
#if defined(TARRY_SANITIZE)
#undef TARRY__INLINE
#define TARRY__INLINE static inline
#define UNROLLED(i, count) _Pragma("GCC unroll 1") for (int64_t i = 0; (i) < (count); (i)++)
#elif defined(__clang__)
#define UNROLLED(i, count) _Pragma("unroll") for (int64_t i = 0; (i) < (count); (i)++)
#else
#define UNROLLED(i, count) _Pragma("GCC unroll 32") for (int64_t i = 0; (i) < (count); (i)++)
#endif

#ifdef __AVX512BW__
/* A mask costs less than a test. */
TARRY__INLINE __mmask64 mask_up_to(int64_t bytes) {
    return bytes >= VECTOR_BYTES ? UINT64_MAX : (UINT64_C(1) << bytes) - 1;
}
#endif

/* These touch only the first `bytes`, or a whole vector if that is less. */
TARRY__INLINE bits load_up_to(const void *from, int64_t bytes) {
#ifdef __AVX512BW__
    if (!__builtin_constant_p(bytes))
        return (bits)_mm512_maskz_loadu_epi8(mask_up_to(bytes), from);
#endif
    return bytes >= VECTOR_BYTES ? load_bits(from) : load_first_bytes(from, bytes);
}

TARRY__INLINE void store_up_to(void *to, bits vector, int64_t bytes) {
#ifdef __AVX512BW__
    if (!__builtin_constant_p(bytes)) {
        _mm512_mask_storeu_epi8(to, mask_up_to(bytes), (__m512i)vector);
        return;
    }
#endif
    if (bytes >= VECTOR_BYTES)
        memcpy(to, &vector, sizeof vector);
    else
        store_first_bytes(to, vector, bytes);
}

/* The first `count` elements of 16 bits, or as many as a vector has lanes of 32. */
TARRY__INLINE half_vector_u16 load_narrow(const void *from, int64_t count) {
    half_vector_u16 narrow;
    if (count >= TARRY__F32_LANES) {
        memcpy(&narrow, from, sizeof narrow);
    } else {
        const bits some = load_first_bytes(from, 2 * count);
        memcpy(&narrow, &some, sizeof narrow);
    }
    return narrow;
}

/* The same, each in the low half of its lane. */
TARRY__INLINE vector_u32 load_halves(const void *from, int64_t count) {
    const half_vector_u16 narrow = load_narrow(from, count);
#if defined(__AVX512F__)
    return (vector_u32)_mm512_cvtepu16_epi32((__m256i)narrow);
#elif defined(__AVX2__)
    return (vector_u32)_mm256_cvtepu16_epi32((__m128i)narrow);
#else
    return __builtin_convertvector(narrow, vector_u32);
#endif
}

/* Interleaves the low halves of two vectors' 128-bit lanes into the first, and the high halves into
 * the second, in units of 4 or 8 bytes. With 16, it takes the even lanes and the odd ones. */
TARRY__INLINE void interleave(bits *first, bits *second, int unit) {
#if defined(__AVX512F__)
    const __m512i a = (__m512i)*first, b = (__m512i)*second;
    *first = (bits)(unit == 4   ? _mm512_unpacklo_epi32(a, b)
                    : unit == 8 ? _mm512_unpacklo_epi64(a, b)
                                : _mm512_shuffle_i32x4(a, b, 0x88));
    *second = (bits)(unit == 4   ? _mm512_unpackhi_epi32(a, b)
                     : unit == 8 ? _mm512_unpackhi_epi64(a, b)
                                 : _mm512_shuffle_i32x4(a, b, 0xdd));
#elif defined(__AVX2__)
    const __m256i a = (__m256i)*first, b = (__m256i)*second;
    *first = (bits)(unit == 4   ? _mm256_unpacklo_epi32(a, b)
                    : unit == 8 ? _mm256_unpacklo_epi64(a, b)
                                : _mm256_permute2x128_si256(a, b, 0x20));
    *second = (bits)(unit == 4   ? _mm256_unpackhi_epi32(a, b)
                     : unit == 8 ? _mm256_unpackhi_epi64(a, b)
                                 : _mm256_permute2x128_si256(a, b, 0x31));
#else
    const bits a = *first, b = *second;
    const vector_u32 x = (vector_u32)a, y = (vector_u32)b;
    *first = unit == 4 ? (bits)(vector_u32){x[0], y[0], x[1], y[1]} : (bits){a[0], b[0]};
    *second = unit == 4 ? (bits)(vector_u32){x[2], y[2], x[3], y[3]} : (bits){a[1], b[1]};
#endif
}

/* Transposes as many vectors as one has words of this size. */
TARRY__INLINE void transpose_words(bits *square, int size) {
    const int side = VECTOR_BYTES / size;
    if (size == 4) {
        UNROLLED(group, side / 4) {
            bits *four = square + 4 * group;
            interleave(&four[0], &four[2], 4);
            interleave(&four[1], &four[3], 4);
            interleave(&four[0], &four[1], 4);
            interleave(&four[2], &four[3], 4);
        }
    } else {
        UNROLLED(pair, side / 2) interleave(&square[2 * pair], &square[2 * pair + 1], 8);
    }
    UNROLLED(round, __builtin_ctz(VECTOR_BYTES / 16)) {
        const int64_t distance = 16 / size << round;
        UNROLLED(i, side) {
            if (!(i & distance))
                interleave(&square[i], &square[i + distance], 16);
        }
    }
}

/* The addresses of lines that lie a stride apart, asked for in turn. The compiler would rather keep
 * an offset for each, and run out of registers. */
TARRY__INLINE uintptr_t line_at(uintptr_t *base, int64_t stride, int64_t line) {
    if (line % 4 == 0) {
        *base += line ? (uintptr_t)(4 * stride) : 0;
        __asm__("" : "+r"(*base));
    }
    return *base + (uintptr_t)(line % 4 * stride);
}

/* Into the second-level cache. */
TARRY__INLINE void prefetch_far(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2);
}

TARRY__INLINE void take_turn(tarry__lookahead *ahead) {
    if (ahead->runs <= 0)
        return;
    uintptr_t at = ahead->at;
    for (int64_t left = ahead->rate; left > 0 && at < ahead->end; left--, at += LINE_BYTES)
        prefetch_far(at);
    if (at >= ahead->end) {
        ahead->end += (uintptr_t)ahead->pitch;
        at = (ahead->end - (uintptr_t)ahead->length) & -(uintptr_t)LINE_BYTES;
        ahead->runs--;
    }
    ahead->at = at;
}

#endif
