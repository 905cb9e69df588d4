/* The vector loops of layer normalisation. */
#ifndef TARRY_KERNELS_MICRO_REDUCE_NORM_LOOPS_H
#define TARRY_KERNELS_MICRO_REDUCE_NORM_LOOPS_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/simd/isa_name.h"

/* Dense rows, which are not empty. `to` is either `from` or apart from it. `weight` and `bias` are
 * one row each, or NULL. */
typedef struct {
    void *to;
    const void *from, *weight, *bias;
    int64_t length;
    double epsilon;
    bool keeps_mean; /* deviations are from 0 */
} tarry__norm_rows;

/* Normalises the rows from `begin` up to `end`. */
typedef void (*tarry__norm_fn)(const tarry__norm_rows *rows, int64_t begin, int64_t end);

/* For float32 and float64. */
extern const tarry__norm_fn TARRY__ISA_NAME(tarry__norms)[TARRY__DTYPE_COUNT];

#endif
