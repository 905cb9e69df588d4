/* The drivers that take a fixed number of steps, and so are safe with any numbers. */
#ifndef TARRY_KERNELS_LINALG_DIRECT_H
#define TARRY_KERNELS_LINALG_DIRECT_H

#include "ndarray/kernels/linalg/batch.h"

extern const tarry__matrix_driver tarry__cholesky_driver, tarry__det_driver, tarry__inv_driver,
    tarry__qr_driver, tarry__slogdet_driver, tarry__solve_driver, tarry__triangular_driver;

#endif
