/* Moves rows that are too short to be worth a call each. */
#ifndef TARRY_KERNELS_MAP_SHORT_ROWS_H
#define TARRY_KERNELS_MAP_SHORT_ROWS_H

#include "ndarray/kernels/map/tiling.h"

/* For patches of one element size that are apart. Gives false, with nothing done, unless the rows
 * are short, dense in `to`, and dense or one element each in `from`. */
bool tarry__short_rows_move(const tarry__patch *to, const tarry__patch *from, int64_t rows,
                            int64_t columns);

#endif
