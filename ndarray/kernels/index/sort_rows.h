/* Sorts dense rows. */
#ifndef TARRY_KERNELS_INDEX_SORT_ROWS_H
#define TARRY_KERNELS_INDEX_SORT_ROWS_H

#include "ndarray/kernels/index/rows.h"

/* The memory that these rows need, or any fewer. Their data is not looked at. */
size_t tarry__sort_rows_bytes(const tarry__keyed_rows *rows);

/* Several rows together have at most TARRY__LEG_LENGTH elements. */
void tarry__sort_rows(const tarry__keyed_rows *rows, void *scratch);

#endif
