/* The vector loops of integers and bools, and those that only move bits. */
#ifndef TARRY_KERNELS_MICRO_MAP_INTEGER_LOOPS_H
#define TARRY_KERNELS_MICRO_MAP_INTEGER_LOOPS_H

#include "ndarray/kernels/micro/map/functions.h"
#include "ndarray/kernels/simd/isa_name.h"

extern const tarry__loop_table TARRY__ISA_NAME(tarry__integer_loops);

#endif
