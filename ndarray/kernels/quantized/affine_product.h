/* The product of floats with the transpose of a matrix of affine weights. */
#ifndef TARRY_KERNELS_QUANTIZED_AFFINE_PRODUCT_H
#define TARRY_KERNELS_QUANTIZED_AFFINE_PRODUCT_H

#include "ndarray/kernels/quantized/product.h"

/* `out` and `x` are dense float32, and not empty. With `rounds`, `x` may first be rounded to 8 bits
 * and a scale for at most 32 elements. Gives false when out of memory. */
bool tarry__multiply_affine(const tarry__team *team, const tarry__view *out, const tarry__view *x,
                            const tarry__affine *weights, bool rounds, tarry__epilogue epilogue);

#endif
