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

/* The window that would slide over the result of a transposed convolution, to give `x`. */
tarry_error *tarry__window_resolve_transposed(const tarry__view *x,
                                              const tarry__window_attrs *attrs,
                                              const tarry_value *output_padding,
                                              tarry__window *window);

/* The size of the input that the windows just cover, with their padding. */
static inline int64_t tarry__window_cover(const tarry__window_axis *axis) {
    return tarry__window_source(axis, axis->output - 1, axis->taps - 1) + 1 - axis->after;
}

/* Sets the layout of what a filtering makes of `x`. */
void tarry__window_result(tarry__layout *result, tarry_dtype dtype, const tarry__view *x,
                          const tarry__filtering *filtering);

/* Parameters, for the rows of ops that are not in the table. */
#define TARRY__FLOATS_PARAM(label)                                                                 \
    { .name = (label), .type = TARRY_PARAM_ARRAY, .flags = TARRY_PARAM_FLOATS }
#define TARRY__LIST_PARAM(label)                                                                   \
    { .name = (label), .type = TARRY_PARAM_INTS, .flags = TARRY_PARAM_OPTIONAL }
#define TARRY__WINDOW_PARAMS                                                                       \
    TARRY__LIST_PARAM("stride"), TARRY__LIST_PARAM("padding"), TARRY__LIST_PARAM("dilation")

#endif
