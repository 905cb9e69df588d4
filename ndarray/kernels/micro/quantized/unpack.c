/* A vector source: what the bytes of each scheme mean. */
#include "ndarray/kernels/base/half.h"
#include "ndarray/kernels/micro/product/words.h"
#include "ndarray/kernels/micro/quantized/quantized_loops.h"

typedef uint8_t sixteen __attribute__((vector_size(16)));

#define EACH_SIXTEEN(i) _Pragma("GCC unroll 16") for (int i = 0; (i) < 16; (i)++)

/* Where a group goes. */
typedef struct {
    int8_t *restrict values;
    float *restrict scales, *restrict offsets;
} place;

static const int8_t nonlinear_values[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                            1,    13,   25,  38,  53,  69,  89,  113};
/* Twice the values of a float with 2 bits of exponent and 1 of fraction. */
static const int8_t fp4_values[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

TARRY__INLINE sixteen get(const void *from) {
    sixteen bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

TARRY__INLINE void put(int8_t *to, sixteen values) {
    memcpy(to, &values, sizeof values);
}

TARRY__INLINE sixteen look_up(sixteen table, sixteen indices) {
#if defined(__AVX2__)
    return (sixteen)_mm_shuffle_epi8((__m128i)table, (__m128i)indices);
#elif defined(__aarch64__)
    return vqtbl1q_u8(table, indices);
#else
    for (int i = 0; i < 16; i++)
        indices[i] = table[indices[i]];
    return indices;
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

/* The low halves of 16 bytes come first. */
TARRY__INLINE void put_nibbles(int8_t *to, const uint8_t *from, uint8_t bias) {
    put(to, (get(from) & 15) - bias);
    put(to + 16, (get(from) >> 4) - bias);
}

TARRY__INLINE void put_looked_up(int8_t *to, const uint8_t *from, const int8_t *table) {
    put(to, look_up(get(table), get(from) & 15));
    put(to + 16, look_up(get(table), get(from) >> 4));
}

/* Four bytes with a bit for each value come before the nibbles. */
TARRY__INLINE void put_fives(int8_t *to, const uint8_t *from, uint8_t bias) {
    const sixteen bit = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const sixteen byte = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    UNROLLED(half, 2) {
        const sixteen is_high =
            (sixteen)((look_up(get(from), byte + (uint8_t)(2 * half)) & bit) != 0);
        put(to + 16 * half, ((get(from + 4) >> (int)(4 * half) & 15) | (is_high & 16)) - bias);
    }
}

TARRY__INLINE void q8_0(place to, const uint8_t *from) {
    *to.scales = half_at(from);
    memcpy(to.values, from + 2, 32);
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

/* Of 256 values in 64 bytes, the 16 of one span. */
TARRY__INLINE sixteen two_bits(const uint8_t *from, int span) {
    return get(from + span / 8 * 32 + span % 2 * 16) >> span / 2 % 4 * 2 & 3;
}

/* The same in 32 bytes. */
TARRY__INLINE sixteen one_bit(const uint8_t *from, int span) {
    return get(from + span % 2 * 16) >> span / 2 & 1;
}

TARRY__INLINE void q2_k(place to, const uint8_t *from) {
    const sixteen scales = get(from) & 15, offsets = get(from) >> 4;
    scale_each(to.scales, &scales, 16, half_at(from + 80));
    scale_each(to.offsets, &offsets, 16, -half_at(from + 82));
    EACH_SIXTEEN(span) put(to.values + 16 * span, two_bits(from + 16, span));
}

TARRY__INLINE void q3_k(place to, const uint8_t *from) {
    uint32_t packed[3], scales[4];
    memcpy(packed, from + 96, sizeof packed);
    UNROLLED(i, 4) {
        scales[i] = (packed[i % 2] >> i / 2 * 4 & 0x0f0f0f0f) | (packed[2] >> 2 * i & 0x03030303)
                                                                    << 4;
    }
    const sixteen centred = get(scales) - 32;
    scale_each(to.scales, &centred, 16, half_at(from + 108));
    EACH_SIXTEEN(span) {
        put(to.values + 16 * span, (two_bits(from + 32, span) | one_bit(from, span) << 2) - 4);
    }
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

/* Of 256 values in 128 bytes, 16 that begin at a multiple of that. */
TARRY__INLINE sixteen four_bits(const uint8_t *from, int part) {
    return get(from + part / 4 * 32 + part % 2 * 16) >> part / 2 % 2 * 4 & 15;
}

TARRY__INLINE void q4_k(place to, const uint8_t *from) {
    put_six_bit_scales(to, from);
    EACH_SIXTEEN(part) put(to.values + 16 * part, four_bits(from + 16, part));
}

TARRY__INLINE void q5_k(place to, const uint8_t *from) {
    put_six_bit_scales(to, from);
    EACH_SIXTEEN(part) {
        put(to.values + 16 * part, four_bits(from + 48, part) | one_bit(from + 16, part) << 4);
    }
}

TARRY__INLINE void q6_k(place to, const uint8_t *from) {
    scale_each(to.scales, from + 192, 16, half_at(from + 208));
    EACH_SIXTEEN(span) {
        const sixteen low = get(from + span / 8 * 64 + span % 4 * 16) >> span / 4 % 2 * 4 & 15;
        put(to.values + 16 * span, (low | two_bits(from + 128, span) << 4) - 32);
    }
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
            memcpy(to->values + 32 * span, group + at, 32);
    }
}

#define EACH_GROUP(name, fn)                                                                       \
    case TARRY_SCHEME_##name:                                                                      \
        for (int64_t at = 0, span = 0; at < count; at += size, span += spans, group += bytes)      \
            fn((place){to->values + at, to->scales + span, to->offsets + span}, group);            \
        break;

void TARRY__ISA_NAME(tarry__unpack)(tarry__unpacked *to, const tarry__groups *from, int64_t first,
                                    int64_t count) {
    const int64_t size = from->group_size, bytes = from->group_bytes;
    const int64_t spans = size / tarry__schemes[from->scheme].span;
    const uint8_t *group = from->data + first / size * bytes;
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
    for (int64_t at = 0; at < count; at += 16) {
        const int64_t span = facts->span == 16 ? at / 16 : at / 32;
        const float offset = facts->has_offsets ? run.offsets[span] : -0.0F;
        float scaled[16];
        scale_each(scaled, run.values + at, 16, run.scales[span]);
        for (int64_t i = 0; i < 16; i++)
            to[at + i] = scaled[i] + offset;
    }
}
