/* Direct convolution in float32, on channels-last memory. It also serves pooling.
 *
 * The output is a matrix with a row for each position of each item, and a column for each filter.
 * Its blocks read the input where it lies, so nothing is unfolded. Weights are packed beforehand.
 */
#ifndef TARRY_KERNELS_CONV_DIRECT_H
#define TARRY_KERNELS_CONV_DIRECT_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/conv/direct_pack.h"

/* The terms in each slice of a TARRY__DIRECT_CONV's sums, for that many channels in a group. */
int64_t tarry__direct_slice(int64_t depth, int64_t channels);

/* It needs no heap, and cannot fail. */
void tarry__direct_run(const tarry__team *team, const tarry__direct *direct);

/* Whether the weights outweigh the input, so that a panel is best packed just before its one use.
 */
bool tarry__direct_streams_weights(const tarry__direct *direct);

/* Does that, for a TARRY__DIRECT_CONV with weights as given to tarry__direct_pack. Gives false when
 * out of memory. */
bool tarry__direct_run_unpacked(const tarry__team *team, const tarry__direct *direct);

#endif
