/* The vector loops of the functions of float32 and float64 that take more than a few instructions.
 */
#ifndef TARRY_KERNELS_MICRO_MAP_FUNCTION_LOOPS_H
#define TARRY_KERNELS_MICRO_MAP_FUNCTION_LOOPS_H

#include "ndarray/kernels/micro/map/functions.h"
#include "ndarray/kernels/simd/isa_name.h"

extern const tarry__loop_table TARRY__ISA_NAME(tarry__function_loops);

#endif
