/* Turns the attributes of convolution and pooling into a checked geometry. */
#ifndef TARRY_OPS_LAYERS_WINDOW_H
#define TARRY_OPS_LAYERS_WINDOW_H

#include "ndarray/kernels/conv/slide.h"
#include "ndarray/ops/op.h"

/* Each is none, or a list of one number or of one for each spatial axis. Padding may also list all
 * the beginnings and then all the ends. Without a stride or a dilation it is 1. */
typedef struct {
    tarry_value size, stride, padding, dilation;
    bool ceil_mode; /* keeps a last window that overhangs, unless it starts past the input */
} tarry__window_attrs;

/* From the attributes of conv, and from those of either pool. */
tarry__window_attrs tarry__conv_attrs(const tarry__view *weight, const tarry_value *given);
tarry__window_attrs tarry__pool_attrs(const tarry_value *given);

tarry__slide_kind tarry__pool_kind(const tarry__op_rules *rules, const tarry_value *given);

/* Checks that `x` has a batch, channels and 1 to 3 spatial axes, and that the window fits them. */
tarry_error *tarry__window_resolve(const tarry__view *x, const tarry__window_attrs *attrs,
                                   tarry__window *window);

/* Sets the layout of what comes of sliding the window over `x`. */
void tarry__window_result(tarry__layout *result, tarry_dtype dtype, const tarry__view *x,
                          int64_t channels, const tarry__window *window);

#endif
