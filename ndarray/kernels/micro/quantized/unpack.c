/* A vector source: what the bytes of each scheme mean. */
#include "ndarray/kernels/base/half.h"
#include "ndarray/kernels/micro/product/words.h"
#include "ndarray/kernels/micro/quantized/quantized_loops.h"

#ifdef __AVX2__
#define WIDTH 32
#else
#define WIDTH 16
#endif

typedef uint8_t bytes __attribute__((vector_size(WIDTH)));

/* The places of the vectors in that many values. */
#define EACH_VECTOR(at, count)                                                                     \
    _Pragma("GCC unroll 16") for (int(at) = 0; (at) < (count); (at) += WIDTH)

/* Where a group goes. */
typedef struct {
    int8_t *values;
    float *scales, *offsets;
} place;

static const int8_t nonlinear_values[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                            1,    13,   25,  38,  53,  69,  89,  113};
/* Twice the values of a float with 2 bits of exponent and 1 of fraction. */
static const int8_t fp4_values[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

TARRY__INLINE bytes get(const void *from) {
    bytes vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

#ifdef __AVX2__
/* 16 bytes, twice. */
TARRY__INLINE bytes get_repeated(const void *from) {
    return (bytes)_mm256_broadcastsi128_si256(_mm_loadu_si128(from));
}
#endif

TARRY__INLINE void put(int8_t *to, bytes values) {
    memcpy(to, &values, sizeof values);
}

/* In a table of 16. */
TARRY__INLINE bytes look_up(const void *table, bytes indices) {
#if defined(__AVX2__)
    return (bytes)_mm256_shuffle_epi8((__m256i)get_repeated(table), (__m256i)indices);
#elif defined(__aarch64__)
    return vqtbl1q_u8(get(table), indices);
#else
    for (int i = 0; i < WIDTH; i++)
        indices[i] = ((const uint8_t *)table)[indices[i]];
    return indices;
#endif
}

/* The `count` bits from bit `first` on, moved to bit `place`. Whole words shift faster than bytes.
 */
TARRY__INLINE bytes bit_field(bytes from, int first, int count, int place) {
    typedef uint16_t words __attribute__((vector_size(WIDTH)));
    const words moved =
        first >= place ? (words)from >> (first - place) : (words)from << (place - first);
    return (bytes)moved & (uint8_t)(((1 << count) - 1) << place);
}

/* Of 32 values in 16 bytes, whose low halves come first. */
TARRY__INLINE bytes nibbles(const uint8_t *from, int at) {
#ifdef __AVX2__
    (void)at;
    return (bytes)_mm256_srlv_epi64((__m256i)get_repeated(from), (__m256i){0, 0, 4, 4}) & 15;
#else
    return bit_field(get(from), at / 4, 4, 0);
#endif
}

TARRY__INLINE uint16_t word_at(const uint8_t *from) {
    return (uint16_t)(from[0] | from[1] << 8);
}

TARRY__INLINE float half_at(const uint8_t *from) {
#ifdef __AVX2__
    return _mm_cvtss_f32(_mm_cvtph_ps(_mm_cvtsi32_si128(word_at(from))));
#else
    return tarry__f16_to_f32(word_at(from));
#endif
}

/* Of 8 or 16 signed bytes. */
TARRY__INLINE void scale_each(float *restrict to, const void *from, int count, float factor) {
    const int8_t *numbers = from;
#ifdef __AVX2__
    UNROLLED(i, count / 8) {
        const __m128i eight = _mm_loadl_epi64((const void *)&numbers[8 * i]);
        _mm256_storeu_ps(to + 8 * i, _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(eight)) * factor);
    }
#else
    for (int i = 0; i < count; i++)
        to[i] = (float)numbers[i] * factor;
#endif
}

TARRY__INLINE void put_nibbles(int8_t *to, const uint8_t *from, uint8_t bias) {
    EACH_VECTOR(at, 32) put(to + at, nibbles(from, at) - bias);
}

TARRY__INLINE void put_looked_up(int8_t *to, const uint8_t *from, const int8_t *table) {
    EACH_VECTOR(at, 32) put(to + at, look_up(table, nibbles(from, at)));
}

TARRY__INLINE void put_bytes(int8_t *to, const uint8_t *from) {
    EACH_VECTOR(at, 32) put(to + at, get(from + at));
}

/* Four bytes with a bit for each value come before the nibbles. */
TARRY__INLINE void put_fives(int8_t *to, const uint8_t *from, uint8_t bias) {
    static const uint64_t each_bit[4] = {0x8040201008040201, 0x8040201008040201, 0x8040201008040201,
                                         0x8040201008040201};
    static const uint64_t its_byte[4] = {0, 0x0101010101010101, 0x0202020202020202,
                                         0x0303030303030303};
    EACH_VECTOR(at, 32) {
        const bytes is_low = (bytes)((look_up(from, get(its_byte + at / 8)) & get(each_bit)) == 0);
        put(to + at, (nibbles(from + 4, at) | (is_low & 0xf0)) + (uint8_t)(16 - bias));
    }
}

TARRY__INLINE void q8_0(place to, const uint8_t *from) {
    *to.scales = half_at(from);
    put_bytes(to.values, from + 2);
}

TARRY__INLINE void q4_0(place to, const uint8_t *from) {
    *to.scales = half_at(from);
    put_nibbles(to.values, from + 2, 8);
}

TARRY__INLINE void q4_1(place to, const uint8_t *from) {
    *to.scales = half_at(from);
    *to.offsets = half_at(from + 2);
    put_nibbles(to.values, from + 4, 0);
}

TARRY__INLINE void q5_0(place to, const uint8_t *from) {
    *to.scales = half_at(from);
    put_fives(to.values, from + 2, 16);
}

TARRY__INLINE void q5_1(place to, const uint8_t *from) {
    *to.scales = half_at(from);
    *to.offsets = half_at(from + 2);
    put_fives(to.values, from + 4, 0);
}

TARRY__INLINE void iq4_nl(place to, const uint8_t *from) {
    *to.scales = half_at(from);
    put_looked_up(to.values, from + 2, nonlinear_values);
}

/* The scale is 2 to the power of the first byte less 128. */
TARRY__INLINE void mxfp4(place to, const uint8_t *from) {
    *to.scales = tarry__f32_from_bits(*from < 2 ? 0x200000U << *from : (*from - 1U) << 23);
    put_looked_up(to.values, from + 1, fp4_values);
}

/* Of 256 values, 2 bits each in 64 bytes. */
TARRY__INLINE bytes two_bits(const uint8_t *from, int at, int place) {
    return bit_field(get(from + at / 128 * 32 + at % 32), at / 32 % 4 * 2, 2, place);
}

/* And 1 bit each in 32. */
TARRY__INLINE bytes one_bit(const uint8_t *from, int at, int place) {
    return bit_field(get(from + at % 32), at / 32, 1, place);
}

TARRY__INLINE void q2_k(place to, const uint8_t *from) {
    int8_t numbers[32];
    put_nibbles(numbers, from, 0);
    scale_each(to.scales, numbers, 16, half_at(from + 80));
    scale_each(to.offsets, numbers + 16, 16, -half_at(from + 82));
    EACH_VECTOR(at, 256) put(to.values + at, two_bits(from + 16, at, 0));
}

TARRY__INLINE void q3_k(place to, const uint8_t *from) {
    uint32_t packed[3], scales[4];
    memcpy(packed, from + 96, sizeof packed);
    UNROLLED(i, 4) {
        scales[i] = (packed[i % 2] >> i / 2 * 4 & 0x0f0f0f0f) | (packed[2] >> 2 * i & 0x03030303)
                                                                    << 4;
        scales[i] = (scales[i] + 0x60606060) ^ 0x80808080; /* takes 32 from each byte */
    }
    scale_each(to.scales, scales, 16, half_at(from + 108));
    EACH_VECTOR(at, 256)
    put(to.values + at, (two_bits(from + 32, at, 0) | one_bit(from, at, 2)) - 4);
}

/* Two factors, and then 6 bits for each of 8 scales and 8 offsets. */
TARRY__INLINE void put_six_bit_scales(place to, const uint8_t *from) {
    uint32_t packed[3], numbers[4];
    memcpy(packed, from + 4, sizeof packed);
    UNROLLED(i, 2) {
        numbers[2 * i] = packed[i] & 0x3f3f3f3f;
        numbers[2 * i + 1] = (packed[2] >> 4 * i & 0x0f0f0f0f) | (packed[i] >> 2 & 0x30303030);
    }
    scale_each(to.scales, numbers, 8, half_at(from));
    scale_each(to.offsets, numbers + 2, 8, -half_at(from + 2));
}

/* Of 256 values in 128 bytes, where each `run` bytes have first low halves and then high ones. */
TARRY__INLINE bytes four_bits(const uint8_t *from, int at, int run) {
    return bit_field(get(from + at / (2 * run) * run + at % run), at / run % 2 * 4, 4, 0);
}

TARRY__INLINE void q4_k(place to, const uint8_t *from) {
    put_six_bit_scales(to, from);
    EACH_VECTOR(at, 256) put(to.values + at, four_bits(from + 16, at, 32));
}

TARRY__INLINE void q5_k(place to, const uint8_t *from) {
    put_six_bit_scales(to, from);
    EACH_VECTOR(at, 256)
    put(to.values + at, four_bits(from + 48, at, 32) | one_bit(from + 16, at, 4));
}

TARRY__INLINE void q6_k(place to, const uint8_t *from) {
    scale_each(to.scales, from + 192, 16, half_at(from + 208));
    EACH_VECTOR(at, 256)
    put(to.values + at, (four_bits(from, at, 64) | two_bits(from + 128, at, 4)) - 32);
}

TARRY__INLINE void iq4_xs(place to, const uint8_t *from) {
    UNROLLED(span, 8) {
        const int low = from[4 + span / 2] >> span % 2 * 4 & 15;
        const int high = word_at(from + 2) >> 2 * span & 3;
        to.scales[span] = half_at(from) * (float)((low | high << 4) - 32);
        put_looked_up(to.values + 32 * span, from + 8 + 16 * span, nonlinear_values);
    }
}

/* A bfloat16, and then the spans that it scales. */
static void unpack_own(tarry__unpacked *to, tarry__groups from, int64_t first, int64_t count) {
    const int64_t step = from.scheme == TARRY_SCHEME_INT4 ? 16 : 32;
    const uint8_t *group = from.data + first / from.group_size * from.group_bytes;
    int64_t at = TARRY__SCALE_BYTES + first % from.group_size / 32 * step;
    for (int64_t span = 0; span < count / 32; span++, at += step) {
        if (at == from.group_bytes) {
            group += at;
            at = TARRY__SCALE_BYTES;
        }
        to->scales[span] = tarry__bf16_to_f32(word_at(group));
        if (step == 16)
            put_nibbles(to->values + 32 * span, group + at, 8);
        else
            put_bytes(to->values + 32 * span, group + at);
    }
}

#define EACH_GROUP(name, fn)                                                                       \
    case TARRY_SCHEME_##name:                                                                      \
        for (int64_t at = 0, span = 0; at < count;                                                 \
             at += size, span += spans, group += group_bytes)                                      \
            fn((place){to->values + at, to->scales + span, to->offsets + span}, group);            \
        break;

void TARRY__ISA_NAME(tarry__unpack)(tarry__unpacked *to, const tarry__groups *from, int64_t first,
                                    int64_t count) {
    const int64_t size = from->group_size, group_bytes = from->group_bytes;
    const int64_t spans = tarry__schemes[from->scheme].span == 16 ? size >> 4 : size >> 5;
    const uint8_t *group = from->data + (first ? first / size * group_bytes : 0);
    switch (from->scheme) {
        EACH_GROUP(Q8_0, q8_0)
        EACH_GROUP(Q4_0, q4_0)
        EACH_GROUP(Q4_1, q4_1)
        EACH_GROUP(Q5_0, q5_0)
        EACH_GROUP(Q5_1, q5_1)
        EACH_GROUP(Q2_K, q2_k)
        EACH_GROUP(Q3_K, q3_k)
        EACH_GROUP(Q4_K, q4_k)
        EACH_GROUP(Q5_K, q5_k)
        EACH_GROUP(Q6_K, q6_k)
        EACH_GROUP(IQ4_NL, iq4_nl)
        EACH_GROUP(IQ4_XS, iq4_xs)
        EACH_GROUP(MXFP4, mxfp4)
    default:
        unpack_own(to, *from, first, count);
    }
}

/* Adding -0 changes no value. */
void TARRY__ISA_NAME(tarry__expand)(float *to, const tarry__groups *from, int64_t first,
                                    int64_t count) {
    const tarry__scheme_facts *facts = &tarry__schemes[from->scheme];
    tarry__unpacked run;
    TARRY__ISA_NAME(tarry__unpack)(&run, from, first, count);
    /* NOLINTBEGIN(clang-analyzer-core.*): that has filled in `count` values and their spans */
    for (int64_t at = 0; at < count; at += 16) {
        const int64_t span = facts->span == 16 ? at / 16 : at / 32;
        const float offset = facts->has_offsets ? run.offsets[span] : -0.0F;
        float scaled[16];
        scale_each(scaled, run.values + at, 16, run.scales[span]);
        for (int64_t i = 0; i < 16; i++)
            to[at + i] = scaled[i] + offset;
    }
    /* NOLINTEND(clang-analyzer-core.*) */
}
