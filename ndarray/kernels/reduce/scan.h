/* Running sums and products. */
#ifndef TARRY_KERNELS_REDUCE_SCAN_H
#define TARRY_KERNELS_REDUCE_SCAN_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* Holds for dense views, except those of bools and some of 16-bit floats. */
bool tarry__scan_reads(const tarry__view *from, size_t axis);

/* Gives each element the sum or product of those up to it on the axis. Floats are
 * kept in wide totals. `from` is such a view or has dense bools of 0 and 1, and is not empty. `to`
 * has its dtype and layout, and is either the same memory or apart from it. Gives false when out of
 * memory, which only 16-bit floats need. */
bool tarry__scan(const tarry__team *team, void *to, const tarry__view *from, size_t axis,
                 bool multiply);

#endif
