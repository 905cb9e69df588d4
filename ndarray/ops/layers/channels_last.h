/* Images with their channels innermost, which is how the layer kernels read them. */
#ifndef TARRY_OPS_LAYERS_CHANNELS_LAST_H
#define TARRY_OPS_LAYERS_CHANNELS_LAST_H

#include "ndarray/ops/op.h"

/* Copies a shape or strides, with the number of axis 1 moved to the end. */
void tarry__move_channels_last(int64_t *to, const int64_t *from, size_t count);

/* The view with axis 1 moved to the end. It borrows its shape and strides from `room`. */
tarry__view tarry__put_channels_last(const tarry__view *view, tarry__layout *room);

/* For `run`: the input as dense float32 with axis 1 innermost, copied only if need be. */
tarry_error *tarry__call_channels_last(tarry__call *call, const tarry__view *input,
                                       const void **data);

#endif
