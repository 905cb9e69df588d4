/* Softmax and its logarithm. */
#ifndef TARRY_KERNELS_REDUCE_SOFTMAX_H
#define TARRY_KERNELS_REDUCE_SOFTMAX_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* Holds for dense float32 and float64, and for most dense 16-bit floats. */
bool tarry__softmax_reads(const tarry__view *from, size_t axis);

/* For such a view. `to` has its dtype and layout, and is either the same memory or apart from it.
 * Gives false when out of memory. */
bool tarry__softmax(const tarry__team *team, void *to, const tarry__view *from, size_t axis,
                    bool logarithm);

/* Whether its lines are so long that it may be refused scratch after it has begun to write. */
bool tarry__softmax_may_fail_late(const tarry__view *from, size_t axis);

#endif
