/* Takes the sums of a product's part to the output. */
#ifndef TARRY_KERNELS_PRODUCT_FINISH_H
#define TARRY_KERNELS_PRODUCT_FINISH_H

#include "ndarray/kernels/product/product.h"

/* Finishes a part whose sums are complete, and may be the output itself. After an overflow, each
 * sum that is not finite is first computed again, in a way that cannot overflow and is many times
 * slower. */
void tarry__product_finish(const tarry__team *team, const tarry__product_plan *plan,
                           const tarry__product_part *part, tarry__part_sums sums,
                           bool has_overflowed);

#endif
