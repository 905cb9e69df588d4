/* Reductions along any axes of a strided view. */
#ifndef TARRY_KERNELS_REDUCE_REDUCE_H
#define TARRY_KERNELS_REDUCE_REDUCE_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"
#include "ndarray/kernels/reduce/reduction.h"

/* The number of elements that go into each result. */
int64_t tarry__reduced_count(const tarry__view *input, uint32_t axes);

/* Writes the results densely, in the row-major order of the other axes, cast to `dtype`. Sums are
 * pairwise, and reduce_again.h mends what overflowed. Gives false when there is no memory for
 * partial results.
 *
 * A complex `element` needs a complex input and results, and reduces each part by itself. Unless
 * the input is empty, it has an axis of length 1 or room for another, and the kind is no product.
 */
bool tarry__reduce(const tarry__team *team, void *results, tarry_dtype dtype,
                   const tarry__view *input, const tarry__reduction *reduction);

/* The same bits from an input that comes in bands: runs of its elements, in any order and on any
 * threads. It is dense and not empty, and its outermost axis is reduced. The kind is no
 * product, and has no centers. */
typedef struct tarry__reduce_bands tarry__reduce_bands;

/* The elements that the length of a band is a multiple of. The last may be shorter. */
int64_t tarry__reduce_bands_unit(const tarry__view *input, const tarry__reduction *reduction);

/* It borrows the team, and the shape and strides of the input. NULL when out of memory. */
tarry__reduce_bands *tarry__reduce_bands_open(const tarry__team *team, const tarry__view *input,
                                              const tarry__reduction *reduction, int64_t length);

/* `data` holds the elements from `first` on. */
void tarry__reduce_bands_add(const tarry__reduce_bands *self, const void *data, int64_t first,
                             int64_t count);

/* Writes the results. If `input` is NULL, it gives false where one would need mending. */
bool tarry__reduce_bands_finish(tarry__reduce_bands *self, void *results, tarry_dtype dtype,
                                const void *input);

/* Accepts NULL. */
void tarry__reduce_bands_close(tarry__reduce_bands *self);

#endif
