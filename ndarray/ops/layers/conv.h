/* The op that completes the gradients of conv and conv_transpose, and is not in the table. All
 * three are linear in each of two inputs, and the other two give the gradients of each. */
#ifndef TARRY_OPS_LAYERS_CONV_H
#define TARRY_OPS_LAYERS_CONV_H

#include "ndarray/ops/table.h"

/* The attributes. The last is output_padding for conv_transpose, and the weights' shape for their
 * gradient. conv lacks it. */
enum {
    TARRY__CONV_STRIDE,
    TARRY__CONV_PADDING,
    TARRY__CONV_DILATION,
    TARRY__CONV_GROUPS,
    TARRY__CONV_OWN,
    TARRY__CONV_ATTR_COUNT
};

/* Takes conv's input and the gradient of its output, of which it checks nothing. Neither is empty.
 * The second may lack the last windows along an axis. */
extern const tarry__op_row tarry__op_conv_weight_gradient;

#endif
