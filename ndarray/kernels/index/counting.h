/* Sorts a long row whose keys lie close together, by counting each. */
#ifndef TARRY_KERNELS_INDEX_COUNTING_H
#define TARRY_KERNELS_INDEX_COUNTING_H

#include "ndarray/kernels/index/rows.h"

/* The most keys, from the least to the greatest, with which counting pays for a row. It may be 0.
 */
int64_t tarry__countable_span(int64_t length);

/* The bytes of counts that such a row needs. */
size_t tarry__counting_bytes(const tarry__team *team, int64_t length);

/* Sorts one row, whose keys lie in [least, least + span). Gives the TARRY__LOST_ flags. */
unsigned tarry__sort_by_counting(const tarry__keyed_rows *row, int64_t least, int64_t span,
                                 void *counts);

#endif
