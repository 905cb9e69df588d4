/* The gradients of pooling, in float32 and float64. One thread takes all the windows of a
 * plane, so what overlapping ones give an element is added in one order. */
#ifndef TARRY_KERNELS_CONV_UNPOOL_H
#define TARRY_KERNELS_CONV_UNPOOL_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/conv/filtering.h"

/* For a mean, the pool is transposed, and so shares out `from` among the elements of `to`.
 *
 * For the maximum, each window has a winner, which is its first maximum or NaN in `from`, unless it
 * sees only padding. If the pool is transposed, `weights` has a value for each window, and each
 * element of `to` is the sum for the windows that it wins. Otherwise `weights` has the shape of
 * `from`, and each window takes the one at its winner, or 0.
 *
 * Gives false when out of memory. */
bool tarry__unpool(const tarry__team *team, const tarry__filtering *pool, tarry__slide_kind kind);

#endif
