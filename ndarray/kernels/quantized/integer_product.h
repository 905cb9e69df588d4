/* The product of two matrices of 8-bit integers, less their zero points. */
#ifndef TARRY_KERNELS_QUANTIZED_INTEGER_PRODUCT_H
#define TARRY_KERNELS_QUANTIZED_INTEGER_PRODUCT_H

#include "ndarray/kernels/base/epilogue.h"
#include "ndarray/kernels/base/keeper.h"
#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/micro/quantized/integer_tiles.h"

/* The output is not empty, and the product has no panels yet. The keeper is for `b`, and may be
 * NULL. Gives false when out of memory. */
bool tarry__multiply_integers(const tarry__team *team, const tarry__integer_product *product,
                              const tarry__keeper *keeper, tarry__epilogue epilogue);

#endif
