/* Gathering slices along one axis. */
#ifndef TARRY_KERNELS_TAKE_H
#define TARRY_KERNELS_TAKE_H

#include "ndarray/kernels/view.h"

/* The position of the first index outside [lowest, size), or `count` if there is none. */
int64_t tarry__find_bad_index(const int64_t *indices, int64_t count, int64_t lowest, int64_t size);

/* Fills the dense `out` with the slices of `from` at `count` valid indices, of which negative ones
 * count from the end. The result is not empty. */
void tarry__take(const tarry__team *team, void *out, const tarry__view *from, size_t axis,
                 const int64_t *indices, int64_t count);

#endif
