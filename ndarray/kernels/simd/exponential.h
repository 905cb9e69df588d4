/* For vector sources: exp. No lane depends on another, and it needs no fused multiply-add. */
#ifndef TARRY_KERNELS_SIMD_EXPONENTIAL_H
#define TARRY_KERNELS_SIMD_EXPONENTIAL_H

#include "ndarray/kernels/simd/real.h"

#define TEMPLATE "ndarray/kernels/simd/exponential_template.h"
#include "ndarray/kernels/simd/each_real.h"

#endif
