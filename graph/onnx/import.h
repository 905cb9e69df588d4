/* Importing a model that has been unpacked and surveyed: its weights, inputs, outputs and nodes. */
#ifndef TARRY_GRAPH_ONNX_IMPORT_H
#define TARRY_GRAPH_ONNX_IMPORT_H

#include "graph/core/graph.h"
#include "graph/onnx/proto/tensor.h"

typedef struct {
    tarry__onnx_tensors tensors;
    int64_t opset;
} tarry__onnx_import;

/* Fills a new graph with the main graph of the model. */
tarry_error *tarry__onnx_main_graph(tarry__onnx_import *import, const Onnx__GraphProto *proto,
                                    tarry_graph *graph);

#endif
