/* Matrix products by plain loops: for the dtypes that the libraries lack, and for matrices too
 * small to repay a library call. They take any strides. */
#ifndef TARRY_KERNELS_PRODUCT_MATMUL_VECTOR_H
#define TARRY_KERNELS_PRODUCT_MATMUL_VECTOR_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/product/gemm.h"
#include "ndarray/kernels/simd/isa.h"

/* Gives false when out of memory. */
typedef bool (*tarry__product_fn)(const tarry__product *product);

typedef struct {
    tarry__product_fn by_dtype[TARRY__DTYPE_COUNT];
} tarry__product_table;

TARRY__ISA_DECLARE(tarry__product_table, tarry__product_loops);

#endif
