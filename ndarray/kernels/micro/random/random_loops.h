/* Random bits, a batch at a time, and the loops that turn a batch into floats. */
#ifndef TARRY_KERNELS_MICRO_RANDOM_RANDOM_LOOPS_H
#define TARRY_KERNELS_MICRO_RANDOM_RANDOM_LOOPS_H

#define R123_USE_SSE 0
#include <Random123/philox.h>
#include <stdint.h>

#include "ndarray/kernels/simd/isa_name.h"

/* One call's share of a generator. */
typedef struct {
    uint64_t seed, count;
} tarry__random_stream;

/* A stream is 2^64 blocks of 128 bits: Philox with the seed as its key, and the block's number and
 * the count as its counter. */
__attribute__((always_inline)) static inline philox4x32_ctr_t
tarry__philox(tarry__random_stream stream, uint64_t block) {
    philox4x32_key_t key = {{(uint32_t)stream.seed, (uint32_t)(stream.seed >> 32)}};
    philox4x32_ctr_t counter = {{(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)stream.count,
                                 (uint32_t)(stream.count >> 32)}};
    return philox4x32(counter, key);
}

/* Changing the size changes the normal numbers, which pair up a batch's two halves. */
#define TARRY__BATCH_BYTES 1024

/* Each element starts as bits, and is turned into a number where it lies. */
typedef union {
    uint32_t u32[TARRY__BATCH_BYTES / 4];
    uint64_t u64[TARRY__BATCH_BYTES / 8];
    float f32[TARRY__BATCH_BYTES / 4];
    double f64[TARRY__BATCH_BYTES / 8];
} tarry__batch;

typedef struct {
    /* The stream's batch with that number. */
    void (*draw)(tarry__batch *batch, tarry__random_stream stream, uint64_t number);
    /* `greatest` is the last value below `high`. */
    void (*uniform_f32)(tarry__batch *batch, float low, float high, float greatest);
    void (*uniform_f64)(tarry__batch *batch, double low, double high, double greatest);
    void (*normal_f32)(tarry__batch *batch, float mean, float std);
    void (*normal_f64)(tarry__batch *batch, double mean, double std);
} tarry__random_loops;

extern const tarry__random_loops TARRY__ISA_NAME(tarry__random);

#endif
