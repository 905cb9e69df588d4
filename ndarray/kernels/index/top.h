/* Finding the largest or smallest few elements of each row. */
#ifndef TARRY_KERNELS_INDEX_TOP_H
#define TARRY_KERNELS_INDEX_TOP_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* Gives `count` indices for each row of the dense `from`, from the most extreme on. That is above 0
 * and at most a row's length. NaN is the largest, and of equals the earlier comes first. Gives
 * false when out of memory. */
bool tarry__find_top(const tarry__team *team, int64_t *indices, const tarry__view *from,
                     int64_t count, bool largest);

#endif
