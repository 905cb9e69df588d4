/* Sums at most one section of a product's part, on one thread, in the way that its plan says. */
#ifndef TARRY_KERNELS_PRODUCT_SECTION_H
#define TARRY_KERNELS_PRODUCT_SECTION_H

#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/product/product.h"

/* Chooses how to pack the operands of parts like this one, which is the largest, in a plan that has
 * its kernels and its way. */
void tarry__section_plan(tarry__product_plan *plan, const tarry__product *whole,
                         const tarry__product_part *part);

/* Tells whether the processor reported an overflow. */
bool tarry__section_sum(const tarry__section *section);

/* As tarry__team_for_with_scratch, but from each thread's own reserve, which is in its cache,
 * unless the product updates its output. */
bool tarry__product_for(const tarry__team *team, const tarry__product_plan *plan,
                        tarry__scratch_range_fn fn, void *data, int64_t count, int64_t grain,
                        size_t size);

#endif
