/* The vector loops that move elements without changing them. */
#ifndef TARRY_KERNELS_MICRO_MAP_MOVE_LOOPS_H
#define TARRY_KERNELS_MICRO_MAP_MOVE_LOOPS_H

#include <stdint.h>

#include "ndarray/kernels/simd/isa_name.h"

/* Moves elements of one size. Strides count elements. */
typedef struct {
    void (*strided)(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                    int64_t count);
    /* to[row * to_stride + column] = from[column * from_stride + row] */
    void (*transpose)(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                      int64_t rows, int64_t columns);
} tarry__mover;

/* Indexed by the logarithm of the size. */
extern const tarry__mover TARRY__ISA_NAME(tarry__movers)[5];

#endif
