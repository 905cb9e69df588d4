/* For vector sources: sums and products whose operands a compiler cannot swap. Of two NaNs, x86-64
 * gives the first. Emitted loops keep that order, so the elementwise loops have to as well. */
#ifndef TARRY_KERNELS_SIMD_ORDERED_H
#define TARRY_KERNELS_SIMD_ORDERED_H

#include "ndarray/kernels/simd/vector.h"

#ifdef __AVX2__
#define TARRY__IN_ORDER(instruction, sign, a, b)                                                   \
    __asm__(instruction " %2, %1, %0" : "=v"(a) : "v"(a), "v"(b))
#else
#define TARRY__IN_ORDER(instruction, sign, a, b) ((a) = (a)sign(b))
#endif

TARRY__INLINE tarry__vf32 tarry__ordered_sum_f32(tarry__vf32 a, tarry__vf32 b) {
    TARRY__IN_ORDER("vaddps", +, a, b);
    return a;
}

TARRY__INLINE tarry__vf64 tarry__ordered_sum_f64(tarry__vf64 a, tarry__vf64 b) {
    TARRY__IN_ORDER("vaddpd", +, a, b);
    return a;
}

TARRY__INLINE tarry__vf32 tarry__ordered_product_f32(tarry__vf32 a, tarry__vf32 b) {
    TARRY__IN_ORDER("vmulps", *, a, b);
    return a;
}

TARRY__INLINE tarry__vf64 tarry__ordered_product_f64(tarry__vf64 a, tarry__vf64 b) {
    TARRY__IN_ORDER("vmulpd", *, a, b);
    return a;
}

#endif
