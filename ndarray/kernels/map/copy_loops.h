/* The vector code behind copies and casts. */
#ifndef TARRY_KERNELS_MAP_COPY_LOOPS_H
#define TARRY_KERNELS_MAP_COPY_LOOPS_H

#include "ndarray/kernels/map/loop.h"
#include "ndarray/kernels/simd/isa.h"

/* Indexed by `from` and `to`. A pair with no loop goes by way of another dtype. */
typedef struct {
    tarry__loop_fn direct[TARRY__DTYPE_COUNT][TARRY__DTYPE_COUNT];
} tarry__cast_table;

/* Moves elements of one size. Strides count elements. */
typedef struct {
    void (*strided)(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                    int64_t count);
    /* to[row * to_stride + column] = from[column * from_stride + row] */
    void (*transpose)(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                      int64_t rows, int64_t columns);
} tarry__mover;

/* Indexed by the logarithm of the size. */
typedef struct {
    tarry__mover by_size[4];
} tarry__move_table;

TARRY__ISA_DECLARE(tarry__cast_table, tarry__casts);
TARRY__ISA_DECLARE(tarry__move_table, tarry__moves);

static inline const tarry__mover *tarry__mover_for(tarry_dtype dtype) {
    return &TARRY__ISA_PICK(tarry__moves)->by_size[__builtin_ctzl(tarry__dtype_size(dtype))];
}

#endif
