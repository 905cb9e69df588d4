/* Sorting. NaN comes after every number. */
#ifndef TARRY_KERNELS_INDEX_SORT_H
#define TARRY_KERNELS_INDEX_SORT_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

typedef struct {
    size_t axis;
    bool descending;
    bool gives_indices; /* as int64, instead of the elements */
} tarry__sorting;

/* Sorts `from`, which is not empty, stably into the dense `out`. False when out of memory. */
bool tarry__sort(const tarry__team *team, void *out, const tarry__view *from,
                 tarry__sorting sorting);

#endif
