/* Matrix products whose sums may be too long, or too large, to leave to a kernel alone. */
#ifndef TARRY_KERNELS_PRODUCT_DEEP_PRODUCT_H
#define TARRY_KERNELS_PRODUCT_DEEP_PRODUCT_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/micro/product/product.h"

/* The most terms of a product or a convolution that are added one after another. */
#define TARRY__LONGEST_SUM 4096

/* The least work that is worth another thread, in multiply-adds at a library's speed: about 3
 * microseconds. */
#define TARRY__PRODUCT_PIECE_WORK (1 << 17)

/* Computes a product with that kernel, and gives false when out of memory.
 *
 * The team shares out slices of TARRY__LONGEST_SUM terms, whose sums are added in order, in wide
 * totals. The panel kernel has slices of its own instead. After an overflow, each float that is not
 * finite is computed again, with a sum that cannot overflow and is many times slower. */
bool tarry__multiply(const tarry__team *team, tarry__product_fn kernel,
                     const tarry__product *product);

#endif
