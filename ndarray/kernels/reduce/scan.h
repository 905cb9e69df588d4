/* Running sums and products. */
#ifndef TARRY_KERNELS_REDUCE_SCAN_H
#define TARRY_KERNELS_REDUCE_SCAN_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* Replaces each element with the sum or product of those up to it on the axis, taken in order. The
 * view is dense, not empty, and not of a 16-bit float. Floats are kept in wide totals. */
void tarry__scan(const tarry__team *team, const tarry__view *view, size_t axis, bool multiply);

#endif
