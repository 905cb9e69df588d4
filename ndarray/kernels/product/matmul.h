/* Stacks of matrix products. Every view has at least two dimensions: the last two are the matrix,
 * and those before them are the batch. */
#ifndef TARRY_KERNELS_PRODUCT_MATMUL_H
#define TARRY_KERNELS_PRODUCT_MATMUL_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* Whether an operand's strides suit tarry__matmul. A dense one always does. */
bool tarry__matmul_takes(const tarry__view *operand);

/* Whether oneDNN or BLIS computes products of these sizes, whatever their batch and strides. */
bool tarry__matmul_uses_library(tarry_dtype dtype, int64_t rows, int64_t columns, int64_t depth);

/* Whether the panel kernel does, which takes no fewer rows than this. */
#define TARRY__PANEL_LEAST_ROWS 16
bool tarry__matmul_uses_panels(tarry_dtype dtype, int64_t rows, int64_t columns, int64_t depth);

/* Call this before handing a product of these sizes to another thread; see tarry__gemm_prepare. */
void tarry__matmul_prepare(tarry_dtype dtype, int64_t rows, int64_t columns, int64_t depth);

/* out = a b. All three have one dtype, which is not a 16-bit float. `out` is dense and not empty,
 * and the operands' batches broadcast to its own. Integers wrap. Gives false when out of memory. */
bool tarry__matmul(const tarry__team *team, const tarry__view *out, const tarry__view *a,
                   const tarry__view *b);

#endif
