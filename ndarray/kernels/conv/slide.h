/* Windows that slide over each plane on its own: pooling and depthwise convolution. The taps
 * of each layer of a window are taken down each column in turn. */
#ifndef TARRY_KERNELS_CONV_SLIDE_H
#define TARRY_KERNELS_CONV_SLIDE_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/conv/filtering.h"

/* Each group has one channel. The dtype is float32 or float64, or for the maximum also a 64-bit
 * integer. Gives false when out of memory. */
bool tarry__slide(const tarry__team *team, const tarry__filtering *filtering,
                  tarry__slide_kind kind);

#endif
