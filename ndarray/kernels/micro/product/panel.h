/* The kernel for a block (block.h), which gathers its terms from segments and finishes its sums in
 * registers. It adds the terms in order, as the kernels of multiplier.h do. */
#ifndef TARRY_KERNELS_MICRO_PRODUCT_PANEL_H
#define TARRY_KERNELS_MICRO_PRODUCT_PANEL_H

#include "ndarray/kernels/micro/product/block.h"
#include "ndarray/kernels/simd/isa_name.h"

/* Where the registers cannot hold all of the columns, it takes them in several passes. */
void TARRY__ISA_NAME(tarry__multiply_block)(const tarry__panel_block *block);

#endif
