/* The loops that go one element at a time, which all instruction sets share. */
#ifndef TARRY_KERNELS_MICRO_MAP_SCALAR_LOOPS_H
#define TARRY_KERNELS_MICRO_MAP_SCALAR_LOOPS_H

#include "ndarray/kernels/micro/map/functions.h"

extern const tarry__loop_table tarry__scalar_loops;

#endif
