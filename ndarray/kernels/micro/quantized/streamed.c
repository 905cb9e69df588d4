/* A vector source: quantised products of a few rows, which wait for memory. So on x86-64 they use
 * 256 bits and no dot instruction, whatever the processor has. */
#include "ndarray/kernels/micro/product/words.h"
#include "ndarray/kernels/micro/quantized/quantized_loops.h"

enum {
    LINES = 4,  /* that share the work on the left side */
    LEAD = 2048 /* of the prefetches, in bytes */
};

static float dot_of_floats(const float *a, const float *b, int64_t count) {
    tarry__vf32 sums = {0};
    for (int64_t at = 0; at < count; at += TARRY__F32_LANES)
        sums += (tarry__vf32)load_up_to(a + at, 4 * (count - at)) *
                (tarry__vf32)load_up_to(b + at, 4 * (count - at));
#pragma GCC unroll 4
    for (unsigned bytes = VECTOR_BYTES / 2; bytes >= 4; bytes /= 2)
        sums += (tarry__vf32)second_bytes((bits)sums, bytes);
    return sums[0];
}

#ifdef __AVX2__

TARRY__INLINE __m256i load(const void *from) {
    return _mm256_loadu_si256(from);
}

TARRY__INLINE __m256i load_two(const uint8_t *low, const uint8_t *high) {
    return _mm256_loadu2_m128i((const void *)high, (const void *)low);
}

TARRY__INLINE __m256i add_pairs(__m256i pairs) {
    return _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

TARRY__INLINE __m256i dot_bytes(__m256i weights, __m256i x) {
    return add_pairs(_mm256_maddubs_epi16(_mm256_abs_epi8(weights), _mm256_sign_epi8(x, weights)));
}

/* Each in one half of the lanes. */
TARRY__INLINE __m256 spread_two(const float *from) {
    return _mm256_blend_ps(_mm256_broadcast_ss(from), _mm256_broadcast_ss(from + 1), 0xf0);
}

TARRY__INLINE __m128 add_lanes(const __m256 *sums) {
    const __m256 halves =
        _mm256_hadd_ps(_mm256_hadd_ps(sums[0], sums[1]), _mm256_hadd_ps(sums[2], sums[3]));
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
}

/* Of an unpacked run with the same stretch of a rounded row. */
TARRY__INLINE float dot_run(const tarry__unpacked *run, const int8_t *x, const float *scales,
                            int64_t count, int64_t span) {
    __m256 sums[4] = {0};
    for (int64_t at = 0; at < count; at += 4 * 32) {
        UNROLLED(i, 4) {
            const int64_t first = at + 32 * i;
            if (first < count) {
                __m256 scale = _mm256_set1_ps(scales[first / span] * run->scales[first / span]);
                if (span == 16)
                    scale = spread_two(scales + first / 16) * spread_two(run->scales + first / 16);
                sums[i] = _mm256_fmadd_ps(
                    _mm256_cvtepi32_ps(dot_bytes(load(run->values + first), load(x + first))),
                    scale, sums[i]);
            }
        }
    }
    const __m128 four = add_lanes(sums);
    return four[0] + four[1] + (four[2] + four[3]);
}

/* Where a span lies in a line. */
typedef struct {
    int64_t scale, values;
} span_place;

TARRY__INLINE span_place next_span(span_place span, int64_t span_bytes, int64_t group_bytes) {
    span.values += span_bytes;
    return span.values - span.scale < group_bytes
               ? span
               : (span_place){span.values, span.values + TARRY__SCALE_BYTES};
}

TARRY__INLINE __m256 read_scales(const uint8_t *a, const uint8_t *b, bool are_f16) {
    if (!are_f16)
        return (__m256)_mm256_shuffle_epi8(load_two(a, b), _mm256_set1_epi32(0x0100ffff));
    const __m128i both =
        _mm_unpacklo_epi16(_mm_loadu_si128((const void *)a), _mm_loadu_si128((const void *)b));
    return _mm256_cvtph_ps(_mm_shuffle_epi8(
        both, _mm_setr_epi16(0x100, 0x100, 0x100, 0x100, 0x302, 0x302, 0x302, 0x302)));
}

/* For the schemes whose groups are a scale and then plain values. Two spans go at once, each in
 * one half of the lanes; a last one is repeated, and meets the row's padding. */
TARRY__INLINE void stream_lines(const tarry__quantized_product *product, int64_t row,
                                int64_t column, int64_t span_bytes, bool are_f16) {
    const int64_t spans = product->x.depth / 32, group_bytes = are_f16
                                                                   ? span_bytes + TARRY__SCALE_BYTES
                                                                   : product->weights.group_bytes;
    const char *x = product->x.data + row * product->x.pitch;
    const float *x_scales = (const float *)(x + product->x.scales);
    const uint8_t *lines[LINES];
    UNROLLED(i, LINES) {
        lines[i] = product->weights.data +
                   tarry__smaller(column + i, product->columns - 1) * product->line_bytes;
    }
    const int64_t turn_bytes = 2 * LINES * product->line_bytes / (spans + spans % 2);
    uintptr_t ahead = (uintptr_t)lines[0] + (uintptr_t)(LINES * product->line_bytes + LEAD);
    const __m256i nibble = _mm256_set1_epi8(15), eight = _mm256_set1_epi8(8);
    __m256 sums[LINES] = {0};
    span_place a = {0, TARRY__SCALE_BYTES};
    for (int64_t span = 0; span < spans; span += 2, x += 64, ahead += (uintptr_t)turn_bytes) {
        const span_place b = span + 1 < spans ? next_span(a, span_bytes, group_bytes) : a;
        const __m256i first = _mm256_permute2x128_si256(load(x), load(x + 32), 0x20),
                      second = _mm256_permute2x128_si256(load(x), load(x + 32), 0x31);
        const __m256i bias = _mm256_add_epi16(_mm256_maddubs_epi16(eight, first),
                                              _mm256_maddubs_epi16(eight, second));
        const __m256 x_scale = spread_two(x_scales + span);
        UNROLLED(i, span_bytes / 8 + 1)
        __builtin_prefetch((const void *)(ahead + (uintptr_t)i * LINE_BYTES));
        UNROLLED(i, LINES) {
            const __m256i packed = load_two(lines[i] + a.values, lines[i] + b.values);
            __m256i dots;
            if (span_bytes == 16) {
                const __m256i low = _mm256_maddubs_epi16(packed & nibble, first),
                              high = _mm256_maddubs_epi16(_mm256_srli_epi16(packed, 4) & nibble,
                                                          second);
                dots = add_pairs(_mm256_sub_epi16(_mm256_add_epi16(low, high), bias));
            } else {
                dots = _mm256_add_epi32(
                    dot_bytes(packed, first),
                    dot_bytes(load_two(lines[i] + a.values + 16, lines[i] + b.values + 16),
                              second));
            }
            const __m256 scale = read_scales(lines[i] + a.scale, lines[i] + b.scale, are_f16);
            sums[i] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(dots), scale * x_scale, sums[i]);
        }
        a = next_span(b, span_bytes, group_bytes);
    }
    _mm_storeu_ps(product->sums + row * product->sums_pitch + column, add_lanes(sums));
}

TARRY__INLINE void stream_all(const tarry__quantized_product *product, int64_t span_bytes,
                              bool are_f16) {
    for (int64_t column = 0; column < product->columns; column += LINES) {
        for (int64_t row = 0; row < product->rows; row++)
            stream_lines(product, row, column, span_bytes, are_f16);
    }
}

static bool stream_in_place(const tarry__quantized_product *product) {
    const tarry_scheme scheme = product->weights.scheme;
    if (scheme == TARRY_SCHEME_INT4)
        stream_all(product, 16, false);
    else if (scheme == TARRY_SCHEME_INT8)
        stream_all(product, 32, false);
    else if (scheme == TARRY_SCHEME_Q4_0)
        stream_all(product, 16, true);
    else if (scheme == TARRY_SCHEME_Q8_0)
        stream_all(product, 32, true);
    else
        return false;
    return true;
}

#else

TARRY__INLINE float dot_run(const tarry__unpacked *run, const int8_t *x, const float *scales,
                            int64_t count, int64_t span) {
    float terms[TARRY__RUN_SPANS];
    for (int64_t index = 0; index < count / span; index++) {
        int32_t dot = 0;
#pragma GCC unroll 1
        for (int64_t i = 0; i < span; i++)
            dot += run->values[index * span + i] * x[index * span + i];
        terms[index] = (float)dot * (run->scales[index] * scales[index]);
    }
    float sum = 0;
    for (int64_t index = 0; index < count / span; index++)
        sum += terms[index];
    return sum;
}

static bool stream_in_place(const tarry__quantized_product *product) {
    (void)product;
    return false;
}

#endif

static void add_run(const tarry__quantized_product *product, int64_t column,
                    const tarry__unpacked *run, int64_t first, int64_t count) {
    const tarry__scheme_facts *facts = &tarry__schemes[product->weights.scheme];
    const int shift = facts->span == 16 ? 4 : 5;
    for (int64_t row = 0; row < product->rows; row++) {
        const char *x = product->x.data + row * product->x.pitch;
        const float *scales = (const float *)(x + product->x.scales) + (first >> shift);
        const float *totals = (const float *)(x + product->x.totals) + (first >> shift);
        float sum = facts->span == 16 ? dot_run(run, (const int8_t *)x + first, scales, count, 16)
                                      : dot_run(run, (const int8_t *)x + first, scales, count, 32);
        if (facts->has_offsets)
            sum += dot_of_floats(run->offsets, totals, count >> shift);
        float *total = product->sums + row * product->sums_pitch + column;
        *total = first > 0 ? *total + sum : sum;
    }
}

void TARRY__ISA_NAME(tarry__multiply_streamed)(const tarry__quantized_product *product) {
    if (stream_in_place(product))
        return;
    tarry__groups line = product->weights;
    tarry__unpacked run;
    const int64_t run_bytes = tarry__smaller(
        product->line_bytes, TARRY__RUN_WEIGHTS * line.group_bytes / line.group_size);
    for (int64_t column = 0; column < product->columns;
         column++, line.data += product->line_bytes) {
        uintptr_t ahead = (uintptr_t)line.data + 2 * LEAD;
        for (int64_t first = 0; first < product->x.depth;
             first += TARRY__RUN_WEIGHTS, ahead += (uintptr_t)run_bytes) {
            const int64_t count = tarry__smaller(TARRY__RUN_WEIGHTS, product->x.depth - first);
            for (int64_t at = 0; at < run_bytes; at += LINE_BYTES)
                __builtin_prefetch((const void *)(ahead + (uintptr_t)at));
            TARRY__ISA_NAME(tarry__unpack)(&run, &line, first, count);
            add_run(product, column, &run, first, count);
        }
    }
}
