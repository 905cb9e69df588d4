/* The random loops of one instruction set. The compiler vectorises the plain ones. */
#include "ndarray/kernels/micro/random/random_loops.h"

#include <math.h>

#include "ndarray/kernels/simd/vector.h"

enum {
    BLOCKS = TARRY__BATCH_BYTES / 16,
    FLOATS = TARRY__BATCH_BYTES / 4,
    DOUBLES = TARRY__BATCH_BYTES / 8,
};

static void draw(tarry__batch *batch, tarry__random_stream stream, uint64_t number) {
    for (uint32_t i = 0; i < BLOCKS; i++) {
        philox4x32_ctr_t block = tarry__philox(stream, number * BLOCKS | i);
        for (uint32_t word = 0; word < 4; word++)
            batch->u32[4 * i + word] = block.v[word];
    }
}

/* Each gives a number in [0, 1), on an even grid. */
static inline float fraction_f32(uint32_t bits) {
    return (float)(int32_t)(bits >> 8) * 0x1p-24F;
}

static inline double fraction_f64(uint64_t bits) {
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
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
