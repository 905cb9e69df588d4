/* Convolution, in the sense of neural networks: the weights are not flipped. */
#ifndef TARRY_KERNELS_CONV_CONV_H
#define TARRY_KERNELS_CONV_CONV_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/conv/direct.h"
#include "ndarray/kernels/conv/slide.h"

/* Whether the conv op gives the bits of direct.h, and of which kind. It looks only at the dtype and
 * at the numbers of channels, filters, groups and taps. */
bool tarry__conv_sums_as_direct(const tarry__filtering *conv, tarry__direct_kind *kind);

/* Whether its sums would drift in float32. It looks only at the sizes. */
bool tarry__conv_needs_float64(const tarry__filtering *conv);

/* Whether the conv op runs by direct.h, and not by tarry__conv. */
bool tarry__conv_runs_direct(const tarry__filtering *conv);

/* For float32 and float64, transposed or not. Gives false when out of memory. */
bool tarry__conv(const tarry__team *team, const tarry__filtering *conv);

/* Whether tarry__conv takes `gives_channels_last`. It looks only at the sizes. */
bool tarry__conv_transpose_may_give_channels_last(const tarry__filtering *conv);

#endif
