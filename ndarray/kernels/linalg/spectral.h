/* The drivers that iterate. They refuse a matrix that is not finite, on which some builds of LAPACK
 * hang or print. */
#ifndef TARRY_KERNELS_LINALG_SPECTRAL_H
#define TARRY_KERNELS_LINALG_SPECTRAL_H

#include "ndarray/kernels/linalg/batch.h"

extern const tarry__matrix_driver tarry__eig_driver, tarry__eigh_driver, tarry__lstsq_driver,
    tarry__svd_driver;

#endif
