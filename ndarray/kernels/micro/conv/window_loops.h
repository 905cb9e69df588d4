/* The vector loops of convolution and pooling. All planes are dense. */
#ifndef TARRY_KERNELS_MICRO_CONV_WINDOW_LOOPS_H
#define TARRY_KERNELS_MICRO_CONV_WINDOW_LOOPS_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/micro/conv/staging.h"
#include "ndarray/kernels/simd/isa_name.h"

/* Planes go through the loops together, to share the work of finding the edges. */
#define TARRY__SLIDE_PLANES 4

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

    /* Makes the copies of staging.h, from the first item's first channel on. */
    void (*stage)(const tarry__staging *staging, void *to, const void *from);

    /* Moves sums that lie in the order of a copy to a tile of this shape, with these strides. */
    void (*unstage)(void *to, const int64_t *strides, const void *from, const int64_t *shape);

    void (*add)(void *to, const void *from, int64_t count);
} tarry__window_loops;

extern const tarry__window_loops TARRY__ISA_NAME(tarry__windows)[TARRY__DTYPE_COUNT];

#endif
