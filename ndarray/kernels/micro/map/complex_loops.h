/* The vector loops of complex64 and complex128. */
#ifndef TARRY_KERNELS_MICRO_MAP_COMPLEX_LOOPS_H
#define TARRY_KERNELS_MICRO_MAP_COMPLEX_LOOPS_H

#include "ndarray/kernels/micro/map/functions.h"
#include "ndarray/kernels/simd/isa_name.h"

extern const tarry__loop_table TARRY__ISA_NAME(tarry__complex_loops);

#endif
