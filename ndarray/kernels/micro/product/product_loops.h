/* Matrix products by plain loops: for the dtypes that the libraries lack, and for matrices too
 * small to repay a library call. They take any strides. */
#ifndef TARRY_KERNELS_MICRO_PRODUCT_PRODUCT_LOOPS_H
#define TARRY_KERNELS_MICRO_PRODUCT_PRODUCT_LOOPS_H

#include "ndarray/kernels/micro/product/product.h"
#include "ndarray/kernels/simd/isa_name.h"

extern const tarry__product_fn TARRY__ISA_NAME(tarry__products)[TARRY__DTYPE_COUNT];

#endif
