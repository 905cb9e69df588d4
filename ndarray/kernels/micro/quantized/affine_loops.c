/* A vector source: unpacking affine weights, and their product with one row. */
#include "ndarray/kernels/micro/quantized/affine_loops.h"

#include "ndarray/kernels/micro/quantized/byte_dots.h"

enum {
    LANES = TARRY__F32_LANES,
    LINES = 4, /* that share the work on the left side */
    LEAD = 512 /* of the prefetches, in bytes */
};

TARRY__INLINE void spread_fields(uint8_t *restrict to, const uint8_t *restrict from, int64_t count,
                                 int width, uint8_t bias) {
    const int fields = 8 / width;
    for (int64_t i = 0; i < count / fields; i++) {
        UNROLLED(field, fields) {
            to[i * fields + field] =
                (uint8_t)((from[i] >> field * width & ((1 << width) - 1)) - bias);
        }
    }
}

/* Gives each value a byte. */
static void spread(uint8_t *to, const tarry__affine *from, int64_t first, int64_t count,
                   uint8_t bias) {
    if (from->bits == 2)
        spread_fields(to, from->values + first / 4, count, 2, bias);
    else if (from->bits == 4)
        spread_fields(to, from->values + first / 2, count, 4, bias);
    else
        spread_fields(to, from->values + first, count, 8, bias);
}

static float middle_of(int64_t width) {
    return (float)(1 << (width - 1));
}

void TARRY__ISA_NAME(tarry__unpack_affine)(tarry__unpacked *to, const tarry__affine *from,
                                           int64_t first, int64_t count) {
    const float middle = middle_of(from->bits), bias = from->zeros && from->bits < 8 ? 0 : middle;
    const int shift = __builtin_ctzll((uint64_t)from->block_size);
    spread((uint8_t *)to->values, from, first, count, (uint8_t)bias);
    for (int64_t span = 0; span < count / TARRY__LONGEST_SPAN; span++) {
        const int64_t block = (first + span * TARRY__LONGEST_SPAN) >> shift;
        to->scales[span] = from->scales[block];
        if (from->zeros)
            to->offsets[span] = (bias - from->zeros[block]) * from->scales[block];
    }
}

static void expand(float *to, const tarry__affine *from, int64_t first, int64_t count) {
    const int shift = __builtin_ctzll((uint64_t)from->block_size);
    const float middle = middle_of(from->bits);
    uint8_t values[TARRY__RUN_WEIGHTS];
    spread(values, from, first, count, 0);
    for (int64_t at = 0; at < count; at += LANES) {
        const int64_t block = (first + at) >> shift;
        const tarry__vf32 numbers =
            __builtin_convertvector((tarry__vi32)load_widened(values + at), tarry__vf32);
        tarry__store_f32(to + at, (numbers - (from->zeros ? from->zeros[block] : middle)) *
                                      from->scales[block]);
    }
}

static int64_t words_in(const tarry__affine *weights) {
    return weights->blocks * weights->block_size * weights->bits / 32;
}

/* For a vector of words, a dealt row has a vector of floats for each place in a word. A rounded one
 * has a vector of bytes for each place in a byte, and then each word's scale and total. */
static int64_t dealt_bytes(const tarry__affine *weights) {
    return tarry__divide_up(words_in(weights), LANES) * (32 / weights->bits) * VECTOR_BYTES;
}

/* Terms that are not finite make their scale or their total NaN. */
TARRY__INLINE char *round_words(char *to, const tarry__vf32 *terms, int width) {
    const int fields = 8 / width;
    tarry__vi32 peaks = {0};
    UNROLLED(place, 4 * fields) {
        const tarry__vi32 size = (tarry__vi32)terms[place] & INT32_MAX, is_larger = size > peaks;
        peaks = (size & is_larger) | (peaks & ~is_larger);
    }
    const tarry__vf32 divisors =
        tarry__select_f32(peaks > 0, (tarry__vf32)peaks, tarry__splat_f32(1));
    tarry__vf32 totals = {0};
    UNROLLED(field, fields) {
        vector_u32 bytes = {0};
        UNROLLED(byte, 4) {
            const tarry__vf32 shifted = terms[byte * fields + field] / divisors * 127 + 0x1.8p23F;
            bytes |= ((vector_u32)shifted & UINT8_MAX) << 8 * byte;
            totals += shifted - 0x1.8p23F;
        }
        memcpy(to + field * VECTOR_BYTES, &bytes, VECTOR_BYTES);
    }
    float *numbers = (float *)to + (int64_t)fields * LANES;
    tarry__store_f32(numbers, (tarry__vf32)peaks / 127);
    tarry__store_f32(numbers + LANES, totals);
    return (char *)(numbers + (int64_t)2 * LANES);
}

TARRY__INLINE void deal_words(char *to, const float *row, int64_t words, int width, bool rounds) {
    const int places = 32 / width;
    for (int64_t word = 0; word < words; word += LANES) {
        union {
            float each[16][LANES];
            tarry__vf32 vectors[16];
        } terms;
        for (int64_t lane = 0; lane < LANES; lane++) {
            UNROLLED(place, places) {
                terms.each[place][lane] =
                    word + lane < words ? row[(word + lane) * places + place] : 0;
            }
        }
        if (rounds)
            to = round_words(to, terms.vectors, width);
        else
            to = (char *)mempcpy(to, terms.each, (size_t)places * VECTOR_BYTES);
    }
}

static void deal(char *to, const float *row, const tarry__affine *weights, bool rounds) {
    if (weights->bits == 2)
        deal_words(to, row, words_in(weights), 2, rounds);
    else if (weights->bits == 4)
        deal_words(to, row, words_in(weights), 4, rounds);
    else
        deal_words(to, row, words_in(weights), 8, rounds);
}

/* Gives each lane the number of its block, and reads at most `count` of them. */
TARRY__INLINE tarry__vf32 spread_by_block(const float *numbers, int64_t count, tarry__vi32 blocks) {
    const tarry__vf32 some = (tarry__vf32)load_up_to(numbers, 4 * count);
#if defined(__AVX512F__)
    return _mm512_permutexvar_ps((__m512i)blocks, some);
#elif defined(__AVX2__)
    return _mm256_permutevar8x32_ps(some, (__m256i)blocks);
#else
    return (tarry__vf32){some[0], some[blocks[1]], some[blocks[2]], some[blocks[3]]};
#endif
}

TARRY__INLINE tarry__vf32 dot_floats(vector_u32 words, tarry__vf32 zeros, const char *x,
                                     int width) {
    tarry__vf32 sums[2] = {0};
    UNROLLED(place, 32 / width) {
        const tarry__vi32 values = (tarry__vi32)(words >> place * width & ((1U << width) - 1));
        sums[place % 2] = tarry__multiply_add_f32(
            __builtin_convertvector(values, tarry__vf32) - zeros,
            (tarry__vf32)load_bits(x + place * VECTOR_BYTES), sums[place % 2]);
    }
    return sums[0] + sums[1];
}

TARRY__INLINE tarry__vf32 dot_rounded(vector_u32 words, tarry__vf32 zeros, const char *x,
                                      int width) {
#ifdef X86
    const dot_way way = width < 8 ? IN_HALVES : IN_PAIRS;
#else
    const dot_way way = IN_PAIRS;
#endif
    if (width == 8) {
        words ^= 0x80808080;
        zeros -= 128;
    }
    tarry__vi32 dots = {0};
    UNROLLED(field, 8 / width) {
        const vector_u8 values = (vector_u8)(words >> field * width) & (uint8_t)((1 << width) - 1);
        dots = add_dots(way, dots, (bits)values, load_bits(x));
        x += VECTOR_BYTES;
    }
    const tarry__vf32 sums =
        __builtin_convertvector(way == IN_HALVES ? add_halves(dots) : dots, tarry__vf32);
    return tarry__multiply_add_f32(-zeros, (tarry__vf32)load_bits(x + VECTOR_BYTES), sums) *
           (tarry__vf32)load_bits(x);
}

/* Four lines, and how far they have come. */
typedef struct {
    int64_t firsts[LINES]; /* their first blocks */
    const uint8_t *values[LINES];
    tarry__vf32 sums[LINES];
    tarry__vi32 lane_blocks;
    int shift; /* from words to blocks */
} line_group;

/* The lines' numbers can be read as far as the block `end`. */
TARRY__INLINE void add_words(line_group *self, const tarry__affine *weights, const char *x,
                             int64_t word, int64_t count, int64_t end, int width, bool rounds) {
    const int64_t block = word >> self->shift, left = tarry__smaller(LANES, end - block);
    UNROLLED(i, LINES) {
        const uint8_t *values = self->values[i] + 4 * word;
        const int64_t at = self->firsts[i] + block;
        __builtin_prefetch((const void *)((uintptr_t)values + LEAD));
        const vector_u32 words = (vector_u32)load_up_to(values, 4 * count);
        const tarry__vf32 zeros =
            weights->zeros ? spread_by_block(weights->zeros + at, left, self->lane_blocks)
                           : tarry__splat_f32(middle_of(width));
        self->sums[i] = tarry__multiply_add_f32(
            rounds ? dot_rounded(words, zeros, x, width) : dot_floats(words, zeros, x, width),
            spread_by_block(weights->scales + at, left, self->lane_blocks), self->sums[i]);
    }
}

TARRY__INLINE float total_of_lanes(tarry__vf32 sums) {
#pragma GCC unroll 4
    for (unsigned bytes = VECTOR_BYTES / 2; bytes >= 4; bytes /= 2)
        sums += (tarry__vf32)second_bytes((bits)sums, bytes);
    return sums[0];
}

/* Each of the four lines comes from its own quarter of the columns, as memory likes it. */
TARRY__INLINE void stream_all(float *sums, const char *dealt, tarry__affine weights,
                              int64_t columns, int width, bool rounds) {
    const int64_t quarter = tarry__divide_up(columns, LINES), words = words_in(&weights);
    const int64_t stride = (int64_t)(rounds ? 8 / width + 2 : 32 / width) * VECTOR_BYTES;
    line_group group = {.shift = __builtin_ctzll((uint64_t)(weights.block_size * width / 32))};
    UNROLLED(lane, LANES) group.lane_blocks[lane] = (int32_t)(lane >> group.shift);
    for (int64_t column = 0; column < quarter; column++) {
        int64_t lines[LINES];
        UNROLLED(i, LINES) {
            lines[i] = tarry__smaller(column + i * quarter, columns - 1);
            group.firsts[i] = lines[i] * weights.blocks;
            group.values[i] = weights.values + lines[i] * 4 * words;
            group.sums[i] = (tarry__vf32){0};
        }
        const int64_t reach = (weights.lines - lines[LINES - 1]) * weights.blocks;
        const char *x = dealt;
        int64_t word = 0;
        for (; word + LANES <= words && reach >= weights.blocks + LANES; word += LANES, x += stride)
            add_words(&group, &weights, x, word, LANES, (word >> group.shift) + LANES, width,
                      rounds);
        for (; word < words; word += LANES, x += stride)
            add_words(&group, &weights, x, word, words - word, weights.blocks, width, rounds);
        UNROLLED(i, LINES) sums[lines[i]] = total_of_lanes(group.sums[i]);
    }
}

TARRY__INLINE void stream_with(float *sums, const char *dealt, const tarry__affine *weights,
                               int64_t columns, bool rounds) {
    if (weights->bits == 2)
        stream_all(sums, dealt, *weights, columns, 2, rounds);
    else if (weights->bits == 4)
        stream_all(sums, dealt, *weights, columns, 4, rounds);
    else
        stream_all(sums, dealt, *weights, columns, 8, rounds);
}

static void stream(float *sums, const char *dealt, const tarry__affine *weights, int64_t columns,
                   bool rounds) {
    if (rounds)
        stream_with(sums, dealt, weights, columns, true);
    else
        stream_with(sums, dealt, weights, columns, false);
}

const tarry__affine_loops TARRY__ISA_NAME(tarry__affine_products) = {expand, dealt_bytes, deal,
                                                                     stream};
