/* Matrix products of complex numbers, as real products of their parts. */
#ifndef TARRY_KERNELS_PRODUCT_COMPLEX_MATMUL_H
#define TARRY_KERNELS_PRODUCT_COMPLEX_MATMUL_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* As tarry__matmul, for a complex output. One operand may be real. The order of the sums follows
 * all the shapes and strides, so a tile by itself may have other bits than in the whole.
 *
 * When it gives false, for lack of memory, it may already have written some of the output. */
bool tarry__complex_matmul(const tarry__team *team, const tarry__view *out, const tarry__view *a,
                           const tarry__view *b);

#endif
