/* Products of complex numbers along an axis. */
#ifndef TARRY_KERNELS_REDUCE_COMPLEX_PRODUCT_H
#define TARRY_KERNELS_REDUCE_COMPLEX_PRODUCT_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* A dense stack of matrices that is not empty, whose columns hold the factors. */
typedef struct {
    const void *data;
    tarry_dtype dtype;
    int64_t matrices, rows, columns;
} tarry__complex_factors;

/* Multiplies in order and in float64. The dense `to` has the factors' dtype. It gets each column's
 * product or, with `is_running`, that up to each factor, and may then be their memory. */
void tarry__complex_product(const tarry__team *team, void *to, tarry__complex_factors factors,
                            bool is_running);

#endif
