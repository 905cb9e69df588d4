/* The ONNX ops that Tarry has, each in all its forms. */
#ifndef TARRY_GRAPH_ONNX_OPS_TABLE_H
#define TARRY_GRAPH_ONNX_OPS_TABLE_H

#include "graph/onnx/ops/lowering.h"

/* The first form of each op, in the order of their names. */
const tarry__onnx_op *const *tarry__onnx_ops(size_t *count);

/* The first form, or NULL if the op is not supported. The default domain is "". */
const tarry__onnx_op *tarry__onnx_op_find(const char *domain, const char *type);

int64_t tarry__onnx_newest_opset(const char *domain);

/* For a node whose op is supported: sets `op` to the form of its opset, and checks its inputs,
 * outputs and attributes against that. */
tarry_error *tarry__onnx_match(tarry__onnx_node *node);

/* Adds what computes a node that has been matched, and has its bodies. */
tarry_error *tarry__onnx_lower(const tarry__onnx_node *node);

#endif
