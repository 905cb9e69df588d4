/* The loops that turn pairs of elements by angles. */
#ifndef TARRY_KERNELS_MICRO_MAP_ROTATE_LOOPS_H
#define TARRY_KERNELS_MICRO_MAP_ROTATE_LOOPS_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/simd/isa_name.h"

/* `turns` has the cosines of `pairs` angles, and then their sines. A pair is two neighbours if they
 * are interleaved, or else one element from each half of the row. Nothing overlaps. */
typedef void (*tarry__rotate_fn)(void *to, const void *from, const void *turns, int64_t pairs,
                                 bool interleaved);

/* For float32 and float64. */
extern const tarry__rotate_fn TARRY__ISA_NAME(tarry__rotations)[TARRY__DTYPE_COUNT];

#endif
