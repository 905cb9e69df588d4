/* One matrix product on the calling thread, by oneDNN or BLIS. */
#ifndef TARRY_KERNELS_PRODUCT_GEMM_H
#define TARRY_KERNELS_PRODUCT_GEMM_H

#include "ndarray/kernels/micro/product/product.h"

/* Whether the libraries can read such a matrix: one stride is 1 and the other clears it. */
bool tarry__gemm_takes(const tarry__matrix *matrix, int64_t rows, int64_t columns);

/* Call this before handing float32 products to other threads: it makes exit() safe while they run.
 * The first call takes some tens of milliseconds. Tells whether oneDNN takes them. */
bool tarry__gemm_prepare(void);

/* A fork has to come between these. The first waits until no thread is inside a library. */
void tarry__gemm_pause(void);
void tarry__gemm_resume(void);
void tarry__gemm_resume_in_child(void);

/* What exit() runs last while oneDNN still takes products, or NULL. It is set at load time. */
extern void (*tarry__gemm_at_exit)(void);

/* For float32 and float64. Gives false when out of memory. */
bool tarry__gemm(const tarry__product *product);

/* The same by BLIS's way for large matrices, in which the order of a sum depends on the depth
 * alone. */
bool tarry__gemm_packed(const tarry__product *product);

#endif
