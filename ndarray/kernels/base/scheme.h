/* Facts about the schemes of quantised weights.
 *
 * In all of them a weight is an 8-bit value times a scale, plus maybe an offset. A span is a run of
 * weights that share those two, and a group is a run of spans that is stored together. */
#ifndef TARRY_KERNELS_BASE_SCHEME_H
#define TARRY_KERNELS_BASE_SCHEME_H

#include <tarry/quantized.h>

enum {
    TARRY__SCHEME_COUNT = TARRY_SCHEME_MXFP4 + 1,
    TARRY__LONGEST_SPAN = 32,
    TARRY__LARGEST_GROUP = 1 << 16,
    TARRY__SCALE_BYTES = 2 /* that begin a group of int8, int4, q8_0 and q4_0 */
};

typedef struct {
    const char *name;
    int64_t group_size, group_bytes; /* 0 where the user chooses them */
    int64_t span;
    bool has_offsets;
    bool is_narrow; /* its values lie from 0 to 15, once `bias` is added */
    int8_t bias;
} tarry__scheme_facts;

extern const tarry__scheme_facts tarry__schemes[TARRY__SCHEME_COUNT];

/* Groups that follow one another in memory. */
typedef struct {
    const uint8_t *data;
    tarry_scheme scheme;
    int64_t group_size, group_bytes;
} tarry__groups;

/* Lines of weights whose numbers lie apart. A weight is its unsigned value less its block's zero,
 * times its block's scale. The values are packed from the low bits up. */
typedef struct {
    const uint8_t *values;
    const float *scales, *zeros; /* without the latter, a zero is the middle of the range */
    int64_t lines, blocks;       /* the second in each line */
    int64_t block_size, bits;    /* a power of two from 16; 2, 4 or 8 */
} tarry__affine;

static inline tarry__affine tarry__affine_from(tarry__affine weights, int64_t line) {
    const int64_t block = line * weights.blocks;
    weights.values += block * (weights.block_size / 8 * weights.bits);
    weights.scales += block;
    weights.zeros = weights.zeros ? weights.zeros + block : NULL;
    weights.lines -= line;
    return weights;
}

/* A scheme whose facts hold for them, once they are unpacked. */
static inline tarry_scheme tarry__affine_stand_in(const tarry__affine *weights) {
    if (weights->bits == 8)
        return weights->zeros ? TARRY_SCHEME_Q5_1 : TARRY_SCHEME_Q8_0;
    return weights->zeros ? TARRY_SCHEME_Q4_1 : TARRY_SCHEME_Q4_0;
}

/* Of the user's choice, for int8 or int4. */
static inline int64_t tarry__group_bytes(tarry_scheme scheme, int64_t group_size) {
    return TARRY__SCALE_BYTES + (scheme == TARRY_SCHEME_INT4 ? group_size / 2 : group_size);
}

#endif
