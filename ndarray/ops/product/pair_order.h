/* The order in which einsum contracts its operands, two at a time. */
#ifndef TARRY_OPS_PRODUCT_PAIR_ORDER_H
#define TARRY_OPS_PRODUCT_PAIR_ORDER_H

#include "ndarray/ops/product/subscripts.h"

/* An operand, or what several have been contracted to. */
typedef struct {
    size_t place;
    uint64_t labels;
} tarry__labelled;

/* The result takes the place of the first of the two. */
typedef struct {
    tarry__labelled result;
    size_t second;
} tarry__pairing;

/* Gives `count - 1` pairings, and uses up `terms`. Each label that is not in `output` is in two of
 * them or more. For a few terms the order has the least cost, and the time is linear in their
 * count.
 */
void tarry__order_pairs(tarry__pairing *order, tarry__labelled *terms, size_t count,
                        uint64_t output, const int64_t *lengths);

/* For each label of a set, from the lowest. */
#define TARRY__EACH_LABEL(label, set)                                                              \
    for (uint64_t left_##label = (set), (label) = 0;                                               \
         left_##label && ((label) = (uint64_t)__builtin_ctzll(left_##label), true);                \
         left_##label &= left_##label - 1)

#endif
