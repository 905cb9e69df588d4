/* A term of einsum: an array whose axes have distinct labels, and none of which has length 1. The
 * functions give terms without an array once the scope has an error. */
#ifndef TARRY_OPS_PRODUCT_TERM_H
#define TARRY_OPS_PRODUCT_TERM_H

#include "ndarray/ops/compose.h"
#include "ndarray/ops/product/pair_order.h"

typedef struct {
    tarry_array *array; /* a handle of its own in the scope */
    uint64_t labels;    /* of its axes, from the lowest */
} tarry__einsum_term;

/* A view of an array whose axes have these labels. Where one repeats, it takes the diagonal. */
tarry__einsum_term tarry__term_of(tarry_scope *scope, tarry_array *array, const uint8_t *labels);

/* A view of a term with an axis for each label of a set that has its own. The others have length 1.
 */
tarry_array *tarry__term_spread(tarry_scope *scope, tarry__einsum_term term, uint64_t labels);

/* Sums over the labels that are not kept, in that dtype. */
tarry__einsum_term tarry__term_sum(tarry_scope *scope, tarry__einsum_term term, uint64_t kept,
                                   tarry_dtype dtype);

/* The product of two, summed over the labels that are not kept, which both have. */
tarry__einsum_term tarry__term_contract(tarry_scope *scope, tarry__einsum_term a,
                                        tarry__einsum_term b, uint64_t kept);

#endif
