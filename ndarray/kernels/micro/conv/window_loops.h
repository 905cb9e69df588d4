/* The vector loops of convolution and pooling. All planes are dense. */
#ifndef TARRY_KERNELS_MICRO_CONV_WINDOW_LOOPS_H
#define TARRY_KERNELS_MICRO_CONV_WINDOW_LOOPS_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/base/window.h"
#include "ndarray/kernels/simd/isa_name.h"

/* Planes go through the loops together, to share the work of finding the edges. */
#define TARRY__SLIDE_PLANES 4

/* What `unfold` may write past the end of a row, in elements. */
#define TARRY__UNFOLD_SLACK 16

/* `weights` and `bias` are for TARRY__SLIDE_WEIGH, and `bias` may be NULL. */
typedef struct {
    void *to;
    const void *from, *weights, *bias;
} tarry__plane;

/* 64-bit integers have only `slide`, and only for the maximum. */
typedef struct {
    /* Computes these positions of TARRY__SLIDE_PLANES planes, which may repeat. It may move
     * both ends on to the start of a line, so ranges that cover a plane still cover it once. */
    void (*slide)(tarry__slide_kind kind, const tarry__window *window, const tarry__plane *planes,
                  tarry__range positions);

    /* Writes what the windows see as a matrix, with a row for each channel and tap, and a column
     * for each position. Its rows are `pitch` elements apart. */
    void (*unfold)(void *to, int64_t pitch, const tarry__window *window, const void *from,
                   int64_t channels, tarry__range positions);

    /* Adds one number to each row of a matrix. */
    void (*add_bias)(void *to, int64_t pitch, const void *bias, int64_t rows, int64_t columns);
} tarry__window_loops;

extern const tarry__window_loops TARRY__ISA_NAME(tarry__windows)[TARRY__DTYPE_COUNT];

#endif
