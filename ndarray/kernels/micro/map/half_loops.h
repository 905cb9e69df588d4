/* The vector loops of float16 and bfloat16. */
#ifndef TARRY_KERNELS_MICRO_MAP_HALF_LOOPS_H
#define TARRY_KERNELS_MICRO_MAP_HALF_LOOPS_H

#include "ndarray/kernels/micro/map/functions.h"
#include "ndarray/kernels/simd/isa_name.h"

extern const tarry__loop_table TARRY__ISA_NAME(tarry__half_loops);

#endif
