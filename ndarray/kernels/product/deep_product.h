/* Matrix products whose sums are too long, or too large, to leave to a kernel alone. */
#ifndef TARRY_KERNELS_PRODUCT_DEEP_PRODUCT_H
#define TARRY_KERNELS_PRODUCT_DEEP_PRODUCT_H

#include "ndarray/kernels/micro/product/product.h"

/* The most terms of a product or a convolution that are added one after another. */
#define TARRY__LONGEST_SUM 4096

/* Has the kernel sum at most that many floats at a time, and adds those sums up in wide totals.
 * Gives false when out of memory. */
bool tarry__multiply_in_slices(tarry__product_fn multiply, const tarry__product *product);

/* Computes each float of a finished product that is not finite again, with a sum that cannot
 * overflow. That is many times slower than a kernel. A NaN that stays one keeps its bits, so the
 * call changes nothing where nothing overflowed. */
void tarry__multiply_again(const tarry__product *product);

#endif
