/* One matrix product on the calling thread, by oneDNN or BLIS. */
#ifndef TARRY_KERNELS_PRODUCT_GEMM_H
#define TARRY_KERNELS_PRODUCT_GEMM_H

#include <tarry/dtype.h>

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

/* Whether the libraries can read such a matrix: one stride is 1 and the other clears it. */
bool tarry__gemm_takes(const tarry__matrix *matrix, int64_t rows, int64_t columns);

/* Call this before handing float32 products to other threads: it makes exit() safe while they run.
 * The first call takes some tens of milliseconds. Tells whether oneDNN takes them. */
bool tarry__gemm_prepare(void);

/* What exit() runs last while oneDNN still takes products, or NULL. It is set at load time. */
extern void (*tarry__gemm_at_exit)(void);

/* For float32 and float64. Gives false when out of memory. */
bool tarry__gemm(const tarry__product *product);

#endif
