/* A convolution or a pooling by the direct way (kernels/conv/direct.h), whose input and output may
 * each lie channels last. */
#ifndef TARRY_OPS_LAYERS_DIRECT_LAYER_H
#define TARRY_OPS_LAYERS_DIRECT_LAYER_H

#include "ndarray/kernels/conv/direct.h"
#include "ndarray/ops/op.h"

/* For a `cut` rule. Such an op stays whole, and has its channels as an epilogue's columns. It can
 * work channels last only in float32, and there it has that taste. */
void tarry__layer_cut(const tarry__call *call, tarry__layout_taste taste, tarry__row_rule *rule);

/* For `run`: whether the input or the output lies channels last, and the layer can take that. */
bool tarry__layer_meets_channels_last(const tarry__call *call);

/* For `run`. The layer has its output, and any weights and bias dense and not yet packed. */
tarry_error *tarry__layer_run_direct(tarry__call *call, tarry__direct layer);

#endif
