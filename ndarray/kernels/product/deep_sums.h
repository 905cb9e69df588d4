/* Parts of products that are deeper than one section. The sections' sums are added in order, in
 * totals that are wider than they are. */
#ifndef TARRY_KERNELS_PRODUCT_DEEP_SUMS_H
#define TARRY_KERNELS_PRODUCT_DEEP_SUMS_H

#include "ndarray/kernels/product/product.h"

/* The scratch for parts of up to so many elements, if `round` sections are summed at once. */
size_t tarry__deep_scratch(const tarry__product_plan *plan, int64_t elements, int64_t round);

/* Sums and finishes a part of one item. The team takes `grain` sections at a time. With no packing
 * memory given, each piece borrows its own, and false means that one could not. */
bool tarry__deep_sum(const tarry__team *team, const tarry__product_plan *plan,
                     const tarry__product_part *part, int64_t round, int64_t grain, char *scratch,
                     char *packing);

#endif
