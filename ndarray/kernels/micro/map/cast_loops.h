/* The vector loops that cast dense elements. */
#ifndef TARRY_KERNELS_MICRO_MAP_CAST_LOOPS_H
#define TARRY_KERNELS_MICRO_MAP_CAST_LOOPS_H

#include "ndarray/kernels/micro/map/functions.h"
#include "ndarray/kernels/simd/isa_name.h"

/* Indexed by `from` and `to`. A pair with no loop goes by way of another dtype. */
typedef tarry__loop_fn tarry__cast_table[TARRY__DTYPE_COUNT][TARRY__DTYPE_COUNT];

extern const tarry__cast_table TARRY__ISA_NAME(tarry__casts);

#endif
