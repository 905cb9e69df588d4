/* The functions of complex numbers, one element at a time and for any operands. complex64 is
 * computed in complex128. */
#ifndef TARRY_KERNELS_MICRO_MAP_COMPLEX_SCALAR_H
#define TARRY_KERNELS_MICRO_MAP_COMPLEX_SCALAR_H

#include "ndarray/kernels/micro/map/functions.h"

/* Whole exponents below this multiply, which keeps exact results exact. */
#define TARRY__MULTIPLIED_POWERS 100

/* As CMPLX, which the C library hides from clang. */
static inline double _Complex tarry__complex_of(double real, double imag) {
    return __builtin_complex(real, imag);
}

/* For a function that is more than sums, products and comparisons of the parts. One of a single
 * operand ignores `b`. */
double _Complex tarry__complex_apply(tarry__function function, double _Complex a,
                                     double _Complex b);

#endif
