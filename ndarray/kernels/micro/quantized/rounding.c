/* A vector source: rounding floats to a few bits and a scale, for weights and for the left side. */
#include <math.h>

#include "ndarray/kernels/base/half.h"
#include "ndarray/kernels/micro/quantized/byte_dots.h"
#include "ndarray/kernels/micro/quantized/quantized_loops.h"

#define LARGEST_WEIGHT 1e38F
#define AS_A_LOOP _Pragma("GCC unroll 1") /* which the compiler turns into vectors */

enum {
    PARTIAL_SUMS = 8,
    TRIALS = 9
};

/* NaN counts as the largest. */
TARRY__INLINE float largest_magnitude(const float *from, int64_t count) {
    int32_t largest = 0;
    AS_A_LOOP for (int64_t i = 0; i < count; i++) {
        const int32_t magnitude = (int32_t)(tarry__f32_bits(from[i]) & INT32_MAX);
        largest = magnitude > largest ? magnitude : largest;
    }
    return tarry__f32_from_bits((uint32_t)largest);
}

/* The sum has no fraction, and a small value's integer in its low bits. */
TARRY__INLINE int32_t nearest_integer(float value) {
    return (int32_t)(tarry__f32_bits(value + 0x1.8p23F) - tarry__f32_bits(0x1.8p23F));
}

TARRY__INLINE int32_t nearest_nibble(float value) {
    const int32_t rounded = nearest_integer(value), at_most = rounded < 7 ? rounded : 7;
    return at_most > -8 ? at_most : -8;
}

/* Rounds away from zero, and never gives that. */
static uint16_t scale_for(float step) {
    const uint32_t bits = tarry__f32_bits(step);
    return (uint16_t)((bits + (bits << 1 ? 0xffff : 0x10000)) >> 16);
}

/* The squared error as a share of the peak's square, or infinity if one weight's is too large. */
static float error_with(float scale, float peak, const float *from, int64_t size) {
    float squares[PARTIAL_SUMS] = {0}, worst[PARTIAL_SUMS] = {0};
    for (int64_t at = 0; at < size; at += PARTIAL_SUMS) {
        AS_A_LOOP for (int64_t i = 0; i < PARTIAL_SUMS; i++) {
            const float exact = from[at + i] / scale, error = exact - (float)nearest_nibble(exact);
            squares[i] += error * error;
            worst[i] = error * error > worst[i] ? error * error : worst[i];
        }
    }
    const float unit = scale / peak * (scale / peak);
    float total = 0;
    for (int64_t i = 0; i < PARTIAL_SUMS; i++)
        total += worst[i] * unit <= 1.0F / 64 ? squares[i] : INFINITY;
    return total * unit;
}

/* The peak goes to the negative side, which is longer. Steps from a seventh of it to a ninth are
 * tried; the first always keeps each weight within an eighth. */
static uint16_t best_nibble_scale(float peak, const float *from, int64_t size) {
    int64_t at = 0;
    while (fabsf(from[at]) != peak)
        at++;
    uint16_t best = scale_for(from[at] / -7);
    float least = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        const uint16_t scale = scale_for(from[at] / (-7 - 2.0F * (float)trial / (TRIALS - 1)));
        const float error = error_with(tarry__bf16_to_f32(scale), peak, from, size);
        best = error < least ? scale : best;
        least = error < least ? error : least;
    }
    return best;
}

bool TARRY__ISA_NAME(tarry__round_group)(uint8_t *restrict to, tarry_scheme scheme,
                                         const float *from, int64_t size) {
    const float peak = largest_magnitude(from, size);
    if (!(peak <= LARGEST_WEIGHT))
        return false;
    uint16_t scale = 0;
    if (peak > 0)
        scale = scheme == TARRY_SCHEME_INT4 ? best_nibble_scale(peak, from, size)
                                            : scale_for(peak / 127);
    memcpy(to, &scale, sizeof scale);
    to += sizeof scale;
    const float step = peak > 0 ? tarry__bf16_to_f32(scale) : 1;
    if (scheme == TARRY_SCHEME_INT8) {
        for (int64_t i = 0; i < size; i++)
            to[i] = (uint8_t)nearest_integer(from[i] / step);
        return true;
    }
    for (const float *end = from + size; from < end; from += 32, to += 16) {
        AS_A_LOOP for (int64_t i = 0; i < 16; i++) to[i] =
            (uint8_t)((nearest_nibble(from[i] / step) + 8) |
                      (nearest_nibble(from[i + 16] / step) + 8) << 4);
    }
    return true;
}

/* A span that is not finite gets NaN for a scale, and so makes all of its row's results NaN. */
TARRY__INLINE void round_spans(const tarry__rounded_rows *to, char *row, tarry_scheme scheme,
                               const float *from, int64_t span) {
    const dot_way way = to->is_streamed ? IN_PAIRS : way_for(scheme);
    const uint8_t bias =
        to->is_streamed ? (uint8_t)tarry__schemes[scheme].bias : bias_for(way, scheme);
    int8_t *restrict values = (int8_t *)row;
    float *scales = (float *)(row + to->scales), *totals = (float *)(row + to->totals);
    uint32_t *corrections = (uint32_t *)(row + to->corrections);
    for (int64_t index = 0; index < to->depth / span; index++, from += span, values += span) {
        const float peak = largest_magnitude(from, span), divisor = peak > 0 ? peak : 1;
        int32_t total = 0;
        AS_A_LOOP for (int64_t i = 0; i < span; i++) {
            values[i] = (int8_t)nearest_integer(from[i] / divisor * 127);
            total += values[i];
        }
        scales[index] = peak < INFINITY ? peak / 127 : NAN;
        totals[index] = scales[index] * (float)total;
        corrections[index] = correction_for(way, bias, total);
    }
    if (to->depth % TARRY__ROUNDED_UNIT != 0) {
        memset(values, 0, TARRY__LONGEST_SPAN);
        scales[to->depth / span] = 0;
        corrections[to->depth / span] = 0;
    }
}

void TARRY__ISA_NAME(tarry__round_row)(const tarry__rounded_rows *to, int64_t row,
                                       tarry_scheme scheme, const float *from) {
    if (tarry__schemes[scheme].span == 16)
        round_spans(to, to->data + row * to->pitch, scheme, from, 16);
    else
        round_spans(to, to->data + row * to->pitch, scheme, from, 32);
}

tarry__extremes TARRY__ISA_NAME(tarry__find_extremes)(const float *from, int64_t count) {
    int32_t high = 0;
    uint32_t low = tarry__f32_bits(-0.0F);
    for (int64_t i = 0; i < count; i++) {
        const uint32_t word = tarry__f32_bits(from[i]);
        high = (int32_t)word > high ? (int32_t)word : high;
        low = word > low ? word : low;
    }
    return (tarry__extremes){high, low};
}

void TARRY__ISA_NAME(tarry__round_to_bytes)(uint8_t *restrict to, const float *from, int64_t count,
                                            float scale, uint8_t zero) {
    for (int64_t i = 0; i < count; i++) {
        const int32_t step = (int32_t)((uint32_t)nearest_integer(from[i] / scale) + zero);
        const int32_t at_least = step > 0 ? step : 0;
        to[i] = (uint8_t)(at_least < UINT8_MAX ? at_least : UINT8_MAX);
    }
}
