/* The microkernels of affine weights, which are read as ONNX Runtime's MatMulNBits stores them. */
#ifndef TARRY_KERNELS_MICRO_QUANTIZED_AFFINE_LOOPS_H
#define TARRY_KERNELS_MICRO_QUANTIZED_AFFINE_LOOPS_H

#include "ndarray/kernels/micro/quantized/quantized_loops.h"

/* As tarry__unpack, for the first line. Its blocks are whole spans, and its values are those of
 * tarry__affine_stand_in. */
void TARRY__ISA_NAME(tarry__unpack_affine)(tarry__unpacked *to, const tarry__affine *from,
                                           int64_t first, int64_t count);

typedef struct {
    /* Of the first line. `first` is a multiple of a run, and `count` at most one. */
    void (*expand)(float *to, const tarry__affine *from, int64_t first, int64_t count);

    /* A few rows are first dealt out as the weights lie in their words, and maybe rounded. */
    int64_t (*dealt_bytes)(const tarry__affine *weights);
    void (*deal)(char *to, const float *row, const tarry__affine *weights, bool rounds);
    void (*stream)(float *sums, const char *dealt, const tarry__affine *weights, int64_t columns,
                   bool rounds);
} tarry__affine_loops;

extern const tarry__affine_loops TARRY__ISA_NAME(tarry__affine_products);

#endif
