/* Softmax and its logarithm. */
#ifndef TARRY_KERNELS_REDUCE_SOFTMAX_H
#define TARRY_KERNELS_REDUCE_SOFTMAX_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* `from` is dense, and float32 or float64. `to` has room for as much, and is either the same memory
 * or apart from it. Gives false when out of memory. */
bool tarry__softmax(const tarry__team *team, void *to, const tarry__view *from, size_t axis,
                    bool logarithm);

#endif
