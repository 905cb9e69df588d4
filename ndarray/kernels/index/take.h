/* Gathering slices along one axis. */
#ifndef TARRY_KERNELS_INDEX_TAKE_H
#define TARRY_KERNELS_INDEX_TAKE_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* Finds the first of some integers that is no index for an axis of that size. Negative ones count
 * from the end. */
bool tarry__find_bad_index(const tarry__view *indices, int64_t size, int64_t *bad);

/* Whether dense indices have such a one. */
bool tarry__has_bad_index(const tarry__team *team, const tarry__view *indices, int64_t size);

/* Fills the dense `out` with the slices of `from` at `count` valid indices, of which negative ones
 * count from the end. The result is not empty. */
void tarry__take(const tarry__team *team, void *out, const tarry__view *from, size_t axis,
                 const int64_t *indices, int64_t count);

#endif
