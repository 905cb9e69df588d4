/* The window of a node that convolves or pools. */
#ifndef TARRY_GRAPH_ONNX_OPS_WINDOW_H
#define TARRY_GRAPH_ONNX_OPS_WINDOW_H

#include "graph/onnx/ops/evaluate.h"
#include "ndarray/kernels/base/window.h"

/* Each list is full, with its defaults filled in. */
typedef struct {
    size_t axes; /* spatial ones; 0 if no attribute tells */
    int64_t size[TARRY__WINDOW_AXES], stride[TARRY__WINDOW_AXES], dilation[TARRY__WINDOW_AXES];
    int64_t padding[2 * TARRY__WINDOW_AXES];
    int auto_pad;
    bool has_size, ceil_mode;
    bool is_column_major; /* how the indices of maxima count */
} tarry__onnx_window;

tarry__onnx_window tarry__onnx_window_read(tarry__lowering *self);

/* For a node whose data starts with its window: gives that, checked against the first input and any
 * weight, with the padding that they call for. */
tarry_error *tarry__onnx_window_fit(const tarry__eval *eval, const tarry_array *weight,
                                    tarry__onnx_window *shape);

#endif
