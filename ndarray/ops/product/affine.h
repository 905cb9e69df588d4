/* quantized_matmul for weights that lie as an ONNX model has them; see kernels/base/scheme.h. */
#ifndef TARRY_OPS_PRODUCT_AFFINE_H
#define TARRY_OPS_PRODUCT_AFFINE_H

#include "ndarray/ops/compose.h"

/* A step, which has no gradient. The operands are `x`, the values as uint8 of shape (lines, blocks,
 * bytes), and the scales and zeros of shape (lines, blocks). The zeros may be NULL. The caller has
 * checked the shapes, none of which is empty. The result is float32. */
tarry_array *tarry__compose_affine_product(tarry_scope *scope, tarry_array *const operands[4],
                                           int64_t bits, bool rounds);

#endif
