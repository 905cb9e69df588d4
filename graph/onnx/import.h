/* Importing a graph that has been inlined, surveyed and ordered: its weights, inputs, outputs and
 * nodes. */
#ifndef TARRY_GRAPH_ONNX_IMPORT_H
#define TARRY_GRAPH_ONNX_IMPORT_H

#include "graph/core/graph.h"
#include "graph/onnx/proto/tensor.h"

/* Fills a new graph with the main graph of the model. */
tarry_error *tarry__onnx_main_graph(tarry__onnx_tensors *tensors, const Onnx__GraphProto *proto,
                                    tarry_graph *graph);

#endif
