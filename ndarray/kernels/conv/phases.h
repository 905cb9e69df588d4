/* A convolution, or its transpose, as convolutions that each fill part of the output.
 *
 * A convolution is its own one phase. In a transposed one, the outputs that lie whole strides apart
 * get their terms from the same taps. Those taps, reversed, slide over the input with a stride of
 * 1, so no term is wasted on the gaps between the input's elements. */
#ifndef TARRY_KERNELS_CONV_PHASES_H
#define TARRY_KERNELS_CONV_PHASES_H

#include "ndarray/kernels/conv/boxes.h"
#include "ndarray/kernels/conv/filtering.h"

/* Offsets and strides count elements. Of the strides, the first is that of the weights' channels or
 * of the output's items, and the others are those of the window's axes. */
typedef struct {
    tarry__window window; /* it may have no outputs, and its padding may be negative */
    int64_t weight_offset, filter_stride, weight_strides[TARRY__BOX_AXES];
    int64_t output_offset, output_strides[TARRY__BOX_AXES];
} tarry__phase;

int64_t tarry__phase_count(const tarry__filtering *conv);

/* No phase has more taps than the first. */
tarry__phase tarry__phase_at(const tarry__filtering *conv, int64_t index);

/* A window like the first phase's, with as many outputs as any has. */
tarry__window tarry__largest_phase(const tarry__filtering *conv);

/* Whether each output is in some phase. The others get only their bias. */
bool tarry__phases_cover(const tarry__filtering *conv);

#endif
