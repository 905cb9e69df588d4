/* Finds an elementwise loop, and runs it on any number of elements. */
#ifndef TARRY_KERNELS_MAP_LOOP_H
#define TARRY_KERNELS_MAP_LOOP_H

#include "ndarray/kernels/micro/map/functions.h"

#define TARRY__MAX_OPERANDS 3

typedef struct {
    tarry__loop_fn fn;
    size_t operand_count;
    tarry_dtype operands[TARRY__MAX_OPERANDS];
    tarry_dtype result;
} tarry__loop;

/* NULL where there is none, as for most functions of 16-bit floats. */
tarry__loop_fn tarry__find_loop(tarry__function function, tarry_dtype dtype);

/* The last strip is padded. */
void tarry__loop_run(const tarry__loop *loop, void *result, const void *const *operands,
                     int64_t count);

#endif
