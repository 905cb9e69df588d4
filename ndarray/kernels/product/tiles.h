/* The loops around the register tiles, for section.h. */
#ifndef TARRY_KERNELS_PRODUCT_TILES_H
#define TARRY_KERNELS_PRODUCT_TILES_H

#include "ndarray/kernels/product/product.h"

void tarry__tiles_plan(tarry__product_plan *plan, const tarry__product *whole,
                       const tarry__product_part *part);
bool tarry__tiles_sum(const tarry__section *self);

#endif
