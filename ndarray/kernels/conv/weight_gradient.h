/* The gradient of a convolution's weights: for each weight, the sum over all items and positions of
 * an output's gradient times what that tap of it sees. */
#ifndef TARRY_KERNELS_CONV_WEIGHT_GRADIENT_H
#define TARRY_KERNELS_CONV_WEIGHT_GRADIENT_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/conv/filtering.h"

/* Here `to` has the shape of the weights, and `weights` that of the output, which is not empty. The
 * dtype is float32 or float64. Gives false when out of memory. */
bool tarry__weight_gradient(const tarry__team *team, const tarry__filtering *conv);

#endif
