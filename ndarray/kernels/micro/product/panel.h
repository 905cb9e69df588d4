/* Float32 products by a kernel of our own, which needs no start-up and no heap.
 *
 * It goes through the output block by block; block.h explains blocks. An element's terms are added
 * in order, so its bits do not depend on the strides, or on how the output was cut. */
#ifndef TARRY_KERNELS_MICRO_PRODUCT_PANEL_H
#define TARRY_KERNELS_MICRO_PRODUCT_PANEL_H

#include "ndarray/kernels/micro/product/block.h"
#include "ndarray/kernels/micro/product/product.h"
#include "ndarray/kernels/simd/isa_name.h"

/* Where the registers cannot hold all of the columns, it takes them in several passes. */
void TARRY__ISA_NAME(tarry__multiply_block)(const tarry__panel_block *block);

/* `a` may have any strides, and one of those of `b` is 1. It never fails, and takes up to 64 KiB of
 * stack. */
bool TARRY__ISA_NAME(tarry__multiply_panels)(const tarry__product *product);

#endif
