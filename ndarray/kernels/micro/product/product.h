/* One matrix product, as every kernel for it takes it. */
#ifndef TARRY_KERNELS_MICRO_PRODUCT_PRODUCT_H
#define TARRY_KERNELS_MICRO_PRODUCT_PRODUCT_H

#include "ndarray/kernels/base/dtype.h"

/* Strides count elements. */
typedef struct {
    void *data;
    int64_t row_stride, column_stride;
} tarry__matrix;

/* out = a b, where `out` is rows x columns with a column stride of 1. No size is 0. */
typedef struct {
    tarry__matrix out, a, b;
    int64_t rows, columns, depth;
    tarry_dtype dtype;
} tarry__product;

/* Gives false when out of memory. */
typedef bool (*tarry__product_fn)(const tarry__product *product);

#endif
