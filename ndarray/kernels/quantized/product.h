/* The product of floats with the transpose of a quantised matrix. */
#ifndef TARRY_KERNELS_QUANTIZED_PRODUCT_H
#define TARRY_KERNELS_QUANTIZED_PRODUCT_H

#include "ndarray/kernels/base/epilogue.h"
#include "ndarray/kernels/base/scheme.h"
#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* `out` and `x` are dense and not empty, and `x` is float32. The weights have a line for each of
 * the output's columns. They may stand in for `affine` ones, if `x` has more than three rows. Gives
 * false when out of memory. */
bool tarry__multiply_quantized(const tarry__team *team, const tarry__view *out,
                               const tarry__view *x, const tarry__groups *weights,
                               const tarry__affine *affine, tarry__epilogue epilogue);

#endif
