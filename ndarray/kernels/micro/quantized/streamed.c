/* A vector source: quantised products of a few rows, which wait for memory. So on x86-64 they use
 * 256 bits and no dot instruction, whatever the processor has. */
#include "ndarray/kernels/micro/product/words.h"
#include "ndarray/kernels/micro/quantized/quantized_loops.h"

enum {
    LINES = 4, /* that share the work on the left side */
    LEAD = 512 /* of the prefetches, in bytes */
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

TARRY__INLINE __m256i load_bytes(const void *from) {
    return _mm256_loadu_si256(from);
}

TARRY__INLINE __m256i load_two(const void *low, const void *high) {
    return _mm256_loadu2_m128i(high, low);
}

TARRY__INLINE __m256i add_pairs(__m256i pairs) {
    return _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

TARRY__INLINE __m256i dot_bytes(__m256i weights, __m256i x) {
    return add_pairs(_mm256_maddubs_epi16(_mm256_abs_epi8(weights), _mm256_sign_epi8(x, weights)));
}

/* Each in one half of the lanes. */
TARRY__INLINE __m256 spread_two(const void *from) {
    double both;
    memcpy(&both, from, sizeof both);
    return _mm256_permutevar_ps((__m256)_mm256_set1_pd(both),
                                _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1));
}

/* Adds up each half of each vector. Sums of nibbles fit in 16 bits until the last step. */
TARRY__INLINE __m256i add_spans(const __m256i *dots, bool are_short) {
    __m256i two[2];
    UNROLLED(i, 2) {
        const __m256i low = _mm256_unpacklo_epi32(dots[2 * i], dots[2 * i + 1]),
                      high = _mm256_unpackhi_epi32(dots[2 * i], dots[2 * i + 1]);
        two[i] = are_short ? _mm256_add_epi16(low, high) : _mm256_add_epi32(low, high);
    }
    const __m256i low = _mm256_unpacklo_epi64(two[0], two[1]),
                  high = _mm256_unpackhi_epi64(two[0], two[1]);
    return are_short ? add_pairs(_mm256_add_epi16(low, high)) : _mm256_add_epi32(low, high);
}

/* Up to 128 weights, as a sum for each 16. Those at even places are in the lower lanes. */
TARRY__INLINE __m256i dot_sixteens(const int8_t *values, const int8_t *x, int64_t count,
                                   bool are_small) {
    __m256i dots[4] = {0};
    UNROLLED(i, 4) {
        if (32 * i < count)
            dots[i] = are_small ? _mm256_maddubs_epi16(load_bytes(values + 32 * i),
                                                       load_bytes(x + 32 * i))
                                : dot_bytes(load_bytes(values + 32 * i), load_bytes(x + 32 * i));
    }
    return add_spans(dots, are_small);
}

TARRY__INLINE __m256 add_sixteens(__m256 sums, __m256i dots, const float *a, const float *b,
                                  int64_t count, int64_t span) {
    const __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32((int)(count / span)),
                                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    __m256 scales;
    if (count < 128)
        scales = _mm256_maskload_ps(a, mask) * _mm256_maskload_ps(b, mask);
    else if (span == 16)
        scales = _mm256_loadu_ps(a) * _mm256_loadu_ps(b);
    else
        return _mm256_fmadd_ps(_mm256_cvtepi32_ps(dots),
                               (__m256)load_two(a, a) * (__m256)load_two(b, b), sums);
    const __m256i order = span == 16 ? _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7)
                                     : _mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3);
    return _mm256_fmadd_ps(_mm256_cvtepi32_ps(dots), _mm256_permutevar8x32_ps(scales, order), sums);
}

/* Of an unpacked run with the same stretch of a rounded row. Small values are from 0 to 15. */
TARRY__INLINE float dot_run(const tarry__unpacked *run, const int8_t *x, const float *scales,
                            int64_t count, int64_t span, bool are_small) {
    __m256 sums = {0};
    int64_t at = 0, index = 0;
    for (; at + 128 <= count; at += 128, index += 128 / span)
        sums = add_sixteens(sums, dot_sixteens(run->values + at, x + at, 128, are_small),
                            run->scales + index, scales + index, 128, span);
    if (at < count)
        sums = add_sixteens(sums, dot_sixteens(run->values + at, x + at, count - at, are_small),
                            run->scales + index, scales + index, count - at, span);
    __m128 four = _mm256_castps256_ps128(sums) + _mm256_extractf128_ps(sums, 1);
    four += _mm_movehl_ps(four, four);
    return four[0] + four[1];
}

/* The schemes whose groups are a scale and then plain values are read in place. This is constant.
 */
typedef struct {
    int64_t span_bytes;
    int64_t group_bytes; /* 0 if the groups have several spans */
    bool has_f16_scales;
} plain_form;

/* Where a span lies in a line. */
typedef struct {
    int64_t scale, values;
} span_place;

TARRY__INLINE span_place next_span(span_place span, plain_form form, int64_t group_bytes) {
    span.values += form.span_bytes;
    if (form.group_bytes || span.values - span.scale == group_bytes)
        return (span_place){span.values, span.values + TARRY__SCALE_BYTES};
    return span;
}

/* Two spans of four lines go at once. In the end each has a lane, with `a` in the lower half. Where
 * `b` is 18 bytes after `a`, one load has both scales. */
TARRY__INLINE __m256 read_scales(const uint8_t *const *lines, span_place a, span_place b,
                                 bool are_near, bool are_f16) {
    __m256i words[LINES];
    UNROLLED(i, LINES) {
        words[i] = are_near ? load_bytes(lines[i] + a.scale)
                            : load_two(lines[i] + a.scale, lines[i] + b.scale);
    }
    const __m256i all = _mm256_unpacklo_epi64(_mm256_unpacklo_epi32(words[0], words[1]),
                                              _mm256_unpacklo_epi32(words[2], words[3]));
    const int64_t later = are_near ? 0x0202020202020202 : 0;
    if (are_f16) {
        const int64_t firsts = 0x0d0c090805040100;
        const __m256i sorted = _mm256_shuffle_epi8(all, (__m256i){firsts, 0, 0, firsts + later});
        return _mm256_cvtph_ps(_mm_blend_epi32(_mm256_castsi256_si128(sorted),
                                               _mm256_extracti128_si256(sorted, 1), 0xc));
    }
    const int64_t low = 0x0504808001008080, high = 0x0d0c808009088080;
    return (__m256)_mm256_shuffle_epi8(all, (__m256i){low, high, low + later, high + later});
}

/* `numbers` is the row's start, moved on by one number for each earlier span. */
TARRY__INLINE __m256 add_two_spans(__m256 sums, const tarry__rounded_rows *layout, const char *x,
                                   const char *numbers, const uint8_t *const *lines, span_place a,
                                   span_place b, plain_form form) {
    const bool has_nibbles = form.span_bytes == 16;
    const __m256i first = load_two(x, x + 32), second = load_two(x + 16, x + 48),
                  nibble = _mm256_set1_epi8(15);
    __m256i dots[LINES];
    UNROLLED(i, LINES) {
        const __m256i packed = load_two(lines[i] + a.values, lines[i] + b.values);
        if (has_nibbles)
            dots[i] = _mm256_add_epi16(
                _mm256_maddubs_epi16(packed & nibble, first),
                _mm256_maddubs_epi16(_mm256_srli_epi16(packed, 4) & nibble, second));
        else
            dots[i] = _mm256_add_epi32(
                dot_bytes(packed, first),
                dot_bytes(load_two(lines[i] + a.values + 16, lines[i] + b.values + 16), second));
    }
    __m256i totals = add_spans(dots, has_nibbles);
    if (has_nibbles)
        totals = _mm256_add_epi32(totals, (__m256i)spread_two(numbers + layout->corrections));
    const __m256 scales = read_scales(lines, a, b, form.group_bytes == 18, form.has_f16_scales);
    return _mm256_fmadd_ps(_mm256_cvtepi32_ps(totals),
                           scales * spread_two(numbers + layout->scales), sums);
}

/* A last span that is alone is repeated, and meets the row's padding. */
TARRY__INLINE __m128 stream_lines(const tarry__quantized_product *product, const char *x,
                                  const uint8_t *const *lines, plain_form form) {
    const tarry__rounded_rows layout = product->x;
    const int64_t group_bytes = product->weights.group_bytes;
    const char *numbers = x, *end = x + layout.depth / 64 * 64;
    __m256 sums = {0};
    span_place a = {0, TARRY__SCALE_BYTES};
    for (; x < end; x += 64, numbers += 8) {
        const span_place b = next_span(a, form, group_bytes);
        UNROLLED(i, LINES)
        __builtin_prefetch((const void *)((uintptr_t)lines[i] + (uintptr_t)(a.values + LEAD)));
        sums = add_two_spans(sums, &layout, x, numbers, lines, a, b, form);
        a = next_span(b, form, group_bytes);
    }
    form.group_bytes = 0;
    if (layout.depth % 64 != 0)
        sums = add_two_spans(sums, &layout, x, numbers, lines, a, a, form);
    return _mm256_castps256_ps128(sums) + _mm256_extractf128_ps(sums, 1);
}

/* Memory delivers a few runs that lie far apart faster than one, so each of the four lines comes
 * from its own quarter of the columns. */
TARRY__INLINE void stream_all(const tarry__quantized_product *given, plain_form form) {
    const tarry__quantized_product product = *given;
    const int64_t quarter = tarry__divide_up(product.columns, LINES);
    for (int64_t column = 0; column < quarter; column++) {
        const uint8_t *lines[LINES];
        UNROLLED(i, LINES) {
            lines[i] =
                product.weights.data +
                tarry__smaller(column + i * quarter, product.columns - 1) * product.line_bytes;
        }
        for (int64_t row = 0; row < product.rows; row++) {
            const __m128 sums =
                stream_lines(&product, product.x.data + row * product.x.pitch, lines, form);
            UNROLLED(i, LINES)
            product.sums[row * product.sums_pitch + column + i * quarter] = sums[i];
        }
    }
}

static bool stream_in_place(const tarry__quantized_product *product) {
    const tarry_scheme scheme = product->weights.scheme;
    if (scheme == TARRY_SCHEME_INT4 && product->weights.group_size == 32)
        stream_all(product, (plain_form){16, 18, false});
    else if (scheme == TARRY_SCHEME_INT4)
        stream_all(product, (plain_form){16, 0, false});
    else if (scheme == TARRY_SCHEME_INT8)
        stream_all(product, (plain_form){32, 0, false});
    else if (scheme == TARRY_SCHEME_Q4_0)
        stream_all(product, (plain_form){16, 18, true});
    else if (scheme == TARRY_SCHEME_Q8_0)
        stream_all(product, (plain_form){32, 34, true});
    else
        return false;
    return true;
}

#else

TARRY__INLINE float dot_run(const tarry__unpacked *run, const int8_t *x, const float *scales,
                            int64_t count, int64_t span, bool are_small) {
    (void)are_small;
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
        const int8_t *values = (const int8_t *)x + first;
        float sum = 0;
        if (facts->span == 16)
            sum = dot_run(run, values, scales, count, 16, false);
        else if (facts->is_narrow && facts->bias == 0)
            sum = dot_run(run, values, scales, count, 32, true);
        else
            sum = dot_run(run, values, scales, count, 32, false);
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
        uintptr_t ahead = (uintptr_t)line.data + 4 * LEAD;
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
