/* Sorting and searching complex numbers, by their real and then their imaginary parts.
 *
 * As in NumPy, those with a NaN come last: first where it is the imaginary part, then where it is
 * the real one, and then where it is both. */
#ifndef TARRY_KERNELS_INDEX_COMPLEX_ORDER_H
#define TARRY_KERNELS_INDEX_COMPLEX_ORDER_H

#include "ndarray/kernels/index/search.h"
#include "ndarray/kernels/index/sort.h"

/* As tarry__sort, for a dense view. */
bool tarry__complex_sort(const tarry__team *team, void *out, const tarry__view *from,
                         tarry__sorting sorting);

/* As tarry__search. */
void tarry__complex_search(const tarry__team *team, void *out, const tarry__view *sorted,
                           const tarry__view *wanted, tarry__search_kind kind);

#endif
