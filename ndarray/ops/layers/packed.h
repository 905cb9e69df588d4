/* Ops that are not in the table, with which a graph does the work of several that are. They give
 * the very bits of those ops, take only float32, and have no gradients.
 *
 * Each function gives an array that the scope owns. It gives NULL, and leaves no error, if it does
 * not take its arguments, which includes all that the table's ops would refuse. */
#ifndef TARRY_OPS_LAYERS_PACKED_H
#define TARRY_OPS_LAYERS_PACKED_H

#include <tarry/scope.h>

#include "ndarray/ops/op.h"

/* What follows the sums, in this order. Any array may be NULL. */
typedef struct {
    tarry_array *bias;                   /* one for each filter */
    tarry_array *center, *scale, *shift; /* likewise, as in batch_norm: all three or none */
    tarry_array *residual;               /* to add, with the shape of the result */
    tarry_array *low, *high;             /* as in clip, with one element each */
    bool is_rectified;                   /* relu instead of those */
    bool is_channels_last;               /* the result is a view of memory with axis 1 innermost */
} tarry__epilogue_arrays;

tarry_array *tarry__pack_filters(tarry_scope *scope, tarry_array *weight, int64_t groups);

/* conv with these attributes, where `packed` was made from `weight`. */
tarry_array *tarry__packed_conv(tarry_scope *scope, tarry_array *x, tarry_array *weight,
                                tarry_array *packed, const tarry_value *attrs,
                                const tarry__epilogue_arrays *epilogue);

tarry_array *tarry__pack_matrix(tarry_scope *scope, tarry_array *weight);

/* Whether tarry__packed_matmul would give the bits of matmul, and no later than it. */
bool tarry__packed_matmul_is_exact(const tarry_array *x, const tarry_array *weight);

/* Whether it would for some x. */
bool tarry__packed_matmul_can_be_exact(const tarry_array *weight);

/* matmul, where `packed` was made from the matrix `weight`. The result is dense. */
tarry_array *tarry__packed_matmul(tarry_scope *scope, tarry_array *x, tarry_array *weight,
                                  tarry_array *packed, const tarry__epilogue_arrays *epilogue);

/* max_pool or avg_pool, of an array that lies channels last. */
tarry_array *tarry__pool_channels_last(tarry_scope *scope, const tarry_op *op, tarry_array *x,
                                       const tarry_value *attrs,
                                       const tarry__epilogue_arrays *epilogue);

#endif
