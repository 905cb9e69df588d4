/* Converts float16 and bfloat16, held as their bits, to and from float32. Narrowing rounds to
 * nearest even, and a NaN stays one. The functions have no branches, so that they vectorise. */
#ifndef TARRY_KERNELS_BASE_HALF_H
#define TARRY_KERNELS_BASE_HALF_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t tarry__f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float tarry__f32_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t tarry__pick_bits(bool condition, uint32_t yes, uint32_t no) {
    return no ^ ((yes ^ no) & -(uint32_t)condition);
}

static inline float tarry__bf16_to_f32(uint16_t half) {
    return tarry__f32_from_bits((uint32_t)half << 16);
}

static inline uint16_t tarry__f32_to_bf16(float value) {
    uint32_t bits = tarry__f32_bits(value);
    uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
    bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return (uint16_t)(tarry__pick_bits(is_nan, bits | 0x400000, rounded) >> 16);
}

static inline float tarry__f16_to_f32(uint16_t half) {
    uint32_t magnitude = half & 0x7fffU;
    uint32_t bits = (magnitude << 13) + ((127U - 15) << 23);
    bits = tarry__pick_bits(magnitude >= 0x7c00, bits | 0x7f800000, bits);
    uint32_t subnormal = tarry__f32_bits((float)(int32_t)magnitude * 0x1p-24F);
    bits = tarry__pick_bits(magnitude < 0x400, subnormal, bits);
    return tarry__f32_from_bits(bits | (half & 0x8000U) << 16);
}

static inline uint16_t tarry__f32_to_f16(float value) {
    uint32_t bits = tarry__f32_bits(value);
    uint32_t magnitude = bits & 0x7fffffff;
    uint32_t half = (magnitude - ((127U - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* The last place of 0.5 is that of a subnormal float16, so the addition does the rounding. */
    uint32_t subnormal = tarry__f32_bits(tarry__f32_from_bits(magnitude) + 0.5F) & 0x7ff;
    half = tarry__pick_bits(magnitude < (127U - 14) << 23, subnormal, half);
    half = tarry__pick_bits(magnitude >= (127U + 16) << 23, 0x7c00, half);
    half = tarry__pick_bits(magnitude > 0x7f800000, 0x7e00 | (magnitude >> 13 & 0x1ff), half);
    return (uint16_t)(half | (bits >> 16 & 0x8000));
}

#endif
