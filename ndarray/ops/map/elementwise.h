/* What the elementwise ops share. An op's variant is its function, plus any of the traits below.
 * Its inputs are promoted to one dtype, and the function has a loop for each that the op declares.
 */
#ifndef TARRY_OPS_MAP_ELEMENTWISE_H
#define TARRY_OPS_MAP_ELEMENTWISE_H

#include "ndarray/kernels/map/loop.h"
#include "ndarray/ops/op.h"

enum {
    TARRY__FUNCTION_MASK = 0xff,
    /* Bools become int8. */
    TARRY__AS_NUMBER = 1 << 8,
    /* Bools and integers become the narrowest float that holds them, or float64. */
    TARRY__AS_FLOAT = 1 << 9,
    /* Bools and integers become float64. */
    TARRY__AS_FLOAT64 = 1 << 10,
    /* Everything becomes bool. */
    TARRY__AS_BOOL = 1 << 11,
    TARRY__GIVES_BOOL = 1 << 12,
    /* The function takes the two inputs the other way round. */
    TARRY__SWAPPED = 1 << 13,
    /* Complex numbers give the dtype of their parts. */
    TARRY__GIVES_PART = 1 << 14,
};

/* The `step` of each. */
void tarry__elementwise_step(const tarry__call *call, tarry__step *step);

/* The same, with another variant than the op's own. */
void tarry__elementwise_step_as(const tarry__call *call, tarry__step *step, int variant);

#endif
