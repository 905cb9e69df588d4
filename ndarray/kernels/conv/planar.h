/* Convolution and its transpose on channels-first memory, in float32 and float64.
 *
 * A vector holds neighbouring outputs of one filter, so neither the input nor the output changes
 * its layout, and the weights are read where they lie. */
#ifndef TARRY_KERNELS_CONV_PLANAR_H
#define TARRY_KERNELS_CONV_PLANAR_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/conv/filtering.h"

/* The most terms of one slice. */
#define TARRY__PLANAR_MOST_TERMS 1024

/* There is at least one channel. It writes only the outputs that are in a phase (phases.h), and
 * gives false when out of memory.
 *
 * `direct_slice` is 0, or the length of the slices that direct.h sums, whose bits it then gives.
 * Those slices must hold whole channels. */
bool tarry__planar_run(const tarry__team *team, const tarry__filtering *conv, int64_t direct_slice);

/* Computes the outputs that are not finite again, after another way's sums have overflowed. */
void tarry__planar_mend(const tarry__team *team, const tarry__filtering *conv);

#endif
