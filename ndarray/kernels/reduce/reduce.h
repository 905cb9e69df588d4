/* Reductions along any axes of a strided view. */
#ifndef TARRY_KERNELS_REDUCE_REDUCE_H
#define TARRY_KERNELS_REDUCE_REDUCE_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"
#include "ndarray/kernels/reduce/reduction.h"

/* The number of elements that go into each result. */
int64_t tarry__reduced_count(const tarry__view *input, uint32_t axes);

/* Writes the results densely, in the row-major order of the other axes, cast to `dtype`. Sums are
 * pairwise, and reduce_again.h mends what overflowed. Gives false when there is no memory for
 * partial results. */
bool tarry__reduce(const tarry__team *team, void *results, tarry_dtype dtype,
                   const tarry__view *input, const tarry__reduction *reduction);

#endif
