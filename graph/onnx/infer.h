/* Checking the types of a node's inputs, and finding those of its outputs. A value whose type is
 * open, since the model declares none for an input, passes every check. */
#ifndef TARRY_GRAPH_ONNX_INFER_H
#define TARRY_GRAPH_ONNX_INFER_H

#include "graph/onnx/ops/lowering.h"

/* The types of a body's inputs and outputs, as tarry__onnx_type. */
typedef struct {
    tarry__growable inputs, outputs;
} tarry__onnx_body_types;

/* What the node gives to an input of its body. `type` comes as the body declares it. */
tarry_error *tarry__onnx_infer_body_input(const tarry__onnx_node *node, size_t index,
                                          tarry__onnx_type *type);

/* Sets `output_types` and `takes_complex`, for a node that has been matched. */
tarry_error *tarry__onnx_infer(tarry__onnx_node *node, const tarry__onnx_body_types bodies[2]);

/* Adds what another says of the same type, or gives false if they disagree. An optional agrees with
 * what it holds. */
bool tarry__onnx_type_merge(tarry__onnx_type *type, tarry__onnx_type other);

#endif
