/* Matrix products, for any dtypes and strides. Operands are read where they lie, or packed a block
 * at a time.
 *
 * They are summed in the dtype that the output's computes in, or in 32 bits for narrower integers,
 * which wrap. The order of a sum is in micro/product/multiplier.h. Any tile of a product, computed
 * by itself, has the bits that it has in the whole, apart from which NaN it holds. The exception is
 * a tile of one column out of several: if its two vectors are dense, it takes the order of a dot
 * product. Two operands of bfloat16 take the processor's instruction for them, if it has one.
 *
 * A kept copy of the right side changes no bit. The functions give false when out of memory, by the
 * rules of base/scratch.h. */
#ifndef TARRY_KERNELS_PRODUCT_MATMUL_H
#define TARRY_KERNELS_PRODUCT_MATMUL_H

#include "ndarray/kernels/product/product.h"

/* One product, with an output that is not empty. `options` may be NULL. */
bool tarry__multiply(const tarry__team *team, const tarry__product *product,
                     const tarry__product_options *options);

/* A stack of them. The last two dimensions of each view are the matrix, and those before them are
 * the batch. The operands' batches broadcast to the output's. */
bool tarry__matmul(const tarry__team *team, const tarry__view *out, const tarry__view *a,
                   const tarry__view *b, const tarry__product_options *options);

#endif
