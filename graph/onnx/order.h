/* Putting nodes in an order in which each comes after those whose outputs it or its bodies use. */
#ifndef TARRY_GRAPH_ONNX_ORDER_H
#define TARRY_GRAPH_ONNX_ORDER_H

#include "graph/onnx/inline.h"

/* Reorders the nodes of a graph that has been inlined, and those of its bodies. Nodes that are in
 * order stay so. Fails for a cycle. */
tarry_error *tarry__onnx_order(Onnx__GraphProto *graph);

#endif
