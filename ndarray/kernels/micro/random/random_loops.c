/* The random loops of one instruction set. The compiler vectorises the plain ones. */
#include "ndarray/kernels/micro/random/random_loops.h"

#include <math.h>

#include "ndarray/kernels/simd/real.h"

enum {
    BLOCKS = TARRY__BATCH_BYTES / 16,
    FLOATS = TARRY__BATCH_BYTES / 4,
    DOUBLES = TARRY__BATCH_BYTES / 8,
};

/* Four words of as many blocks as there are lanes. Each is the low half of its lane. */
typedef struct {
    tarry__vu64 words[4];
} block_lanes;

TARRY__INLINE block_lanes philox_round(block_lanes old, uint32_t first_key, uint32_t second_key) {
    const tarry__vu64 zero = {0};
    tarry__vu64 first = tarry__multiply_halves(old.words[0], zero + PHILOX_M4x32_0);
    tarry__vu64 second = tarry__multiply_halves(old.words[2], zero + PHILOX_M4x32_1);
    return (block_lanes){{second >> 32 ^ old.words[1] ^ first_key, second,
                          first >> 32 ^ old.words[3] ^ second_key, first}};
}

TARRY__INLINE void store_blocks(uint64_t *to, block_lanes blocks) {
    tarry__vu64 front = (blocks.words[0] & UINT32_MAX) | blocks.words[1] << 32;
    tarry__vu64 back = (blocks.words[2] & UINT32_MAX) | blocks.words[3] << 32;
    uint64_t halves[2][TARRY__F64_LANES];
    memcpy(halves[0], &front, sizeof front);
    memcpy(halves[1], &back, sizeof back);
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < TARRY__F64_LANES; lane++) {
        to[2 * lane] = halves[0][lane];
        to[2 * lane + 1] = halves[1][lane];
    }
}

/* As tarry__philox. A round waits for the last, so two vectors of blocks advance together. */
static void draw(tarry__batch *batch, tarry__random_stream stream, uint64_t number) {
    static const uint64_t steps[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    const tarry__vu64 count = (tarry__vu64){0} + stream.count;
    tarry__vu64 index;
    memcpy(&index, steps, sizeof index);
    index += number * BLOCKS;
    for (int64_t block = 0; block < BLOCKS; block += 2 * TARRY__F64_LANES) {
        const tarry__vu64 early = index + (uint64_t)block, late = early + TARRY__F64_LANES;
        block_lanes a = {{early, early >> 32, count, count >> 32}};
        block_lanes b = {{late, late >> 32, count, count >> 32}};
        uint32_t first_key = (uint32_t)stream.seed, second_key = (uint32_t)(stream.seed >> 32);
#pragma GCC unroll 10
        for (int round = 0; round < PHILOX4x32_DEFAULT_ROUNDS; round++) {
            a = philox_round(a, first_key, second_key);
            b = philox_round(b, first_key, second_key);
            first_key += PHILOX_W32_0;
            second_key += PHILOX_W32_1;
        }
        store_blocks(batch->u64 + 2 * block, a);
        store_blocks(batch->u64 + 2 * (block + TARRY__F64_LANES), b);
    }
}

/* Each gives a number in [0, 1), on an even grid. */
static inline float fraction_f32(uint32_t bits) {
    return (float)(int32_t)(bits >> 8) * 0x1p-24F;
}

static inline double fraction_f64(uint64_t bits) {
#ifdef __AVX512DQ__
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
#else /* other vectors convert only 32 bits */
    return (double)(int32_t)(bits >> 33) * 0x1p-31 +
           (double)(int32_t)(bits >> 11 & 0x3fffff) * 0x1p-53;
#endif
}

/* Blending the bounds cannot overflow as high - low can, but its rounding may pass either. */
static void uniform_f32(tarry__batch *batch, float low, float high, float greatest) {
    for (int i = 0; i < FLOATS; i++) {
        float fraction = fraction_f32(batch->u32[i]);
        float value = low * (1 - fraction) + high * fraction;
        value = value > low ? value : low;
        batch->f32[i] = value < greatest ? value : greatest;
    }
}

static void uniform_f64(tarry__batch *batch, double low, double high, double greatest) {
    for (int i = 0; i < DOUBLES; i++) {
        double fraction = fraction_f64(batch->u64[i]);
        double value = low * (1 - fraction) + high * fraction;
        value = value > low ? value : low;
        batch->f64[i] = value < greatest ? value : greatest;
    }
}

/* Box and Muller's method: the first half of the batch gives radii, and the second half angles.
 * A radius starts from 31 bits and never from 0, so the tails reach 6.5 standard deviations. */
static void normal_f32(tarry__batch *batch, float mean, float std) {
    float *radii = batch->f32, *angles = batch->f32 + FLOATS / 2;
    for (int i = 0; i < FLOATS; i++)
        batch->f32[i] = (float)(int32_t)(batch->u32[i] >> 1 | 1) * 0x1p-31F;
    for (int i = 0; i < FLOATS / 2; i += TARRY__F32_LANES) {
        tarry__vf32 squared = -2 * TARRY__SLEEF_F32(log, u35)(tarry__load_f32(radii + i));
        tarry__store_f32(radii + i, squared);
    }
    for (int i = 0; i < FLOATS / 2; i++)
        radii[i] = sqrtf(radii[i]);
    for (int i = 0; i < FLOATS / 2; i += TARRY__F32_LANES) {
        __auto_type point = TARRY__SLEEF_F32(sincospi, u35)(2 * tarry__load_f32(angles + i));
        tarry__vf32 radius = tarry__load_f32(radii + i);
        tarry__store_f32(radii + i, radius * point.x * std + mean);
        tarry__store_f32(angles + i, radius * point.y * std + mean);
    }
}

static void normal_f64(tarry__batch *batch, double mean, double std) {
    double *radii = batch->f64, *angles = batch->f64 + DOUBLES / 2;
    for (int i = 0; i < DOUBLES; i++)
        batch->f64[i] = 1 - fraction_f64(batch->u64[i]);
    for (int i = 0; i < DOUBLES / 2; i += TARRY__F64_LANES) {
        tarry__vf64 squared = -2 * TARRY__SLEEF_F64(log, u35)(tarry__load_f64(radii + i));
        tarry__store_f64(radii + i, squared);
    }
    for (int i = 0; i < DOUBLES / 2; i++)
        radii[i] = sqrt(radii[i]);
    for (int i = 0; i < DOUBLES / 2; i += TARRY__F64_LANES) {
        __auto_type point = TARRY__SLEEF_F64(sincospi, u35)(2 * tarry__load_f64(angles + i));
        tarry__vf64 radius = tarry__load_f64(radii + i);
        tarry__store_f64(radii + i, radius * point.x * std + mean);
        tarry__store_f64(angles + i, radius * point.y * std + mean);
    }
}

const tarry__random_loops TARRY__ISA_NAME(tarry__random) = {draw, uniform_f32, uniform_f64,
                                                            normal_f32, normal_f64};
