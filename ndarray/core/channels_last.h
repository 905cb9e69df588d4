/* Images with their channels innermost, which is how the direct way of convolution reads them. */
#ifndef TARRY_CORE_CHANNELS_LAST_H
#define TARRY_CORE_CHANNELS_LAST_H

#include "ndarray/core/shape.h"

/* The view with axis 1 moved to the end. It borrows its shape and strides from `room`. */
tarry__view tarry__put_channels_last(const tarry__view *view, tarry__layout *room);

/* Whether the view is dense with axis 1 innermost, and is not so in the usual order. */
bool tarry__lies_channels_last(const tarry__view *view);

/* Gives the strides that make it so. */
void tarry__channels_last_strides(int64_t *strides, const int64_t *shape, size_t ndim);

#endif
