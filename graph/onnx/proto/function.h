/* A model's own functions, by what a node calls them. */
#ifndef TARRY_GRAPH_ONNX_PROTO_FUNCTION_H
#define TARRY_GRAPH_ONNX_PROTO_FUNCTION_H

#include "graph/onnx/proto/unpack.h"

typedef struct {
    const char *domain, *name;
    ProtobufCBinaryData overload;
    const Onnx__FunctionProto *proto; /* NULL if the model has several of that name */
    Onnx__AttributeProto **defaults;
    size_t default_count;
} tarry__onnx_function;

typedef struct {
    tarry__onnx_function *items;
    size_t count;
} tarry__onnx_functions;

/* `out` starts as zero, and is freed even after a failure. */
tarry_error *tarry__onnx_functions_read(const Onnx__ModelProto *model, tarry__onnx_functions *out);
void tarry__onnx_functions_free(tarry__onnx_functions *functions);

/* NULL if the node calls none. */
const tarry__onnx_function *tarry__onnx_function_find(const tarry__onnx_functions *functions,
                                                      const Onnx__NodeProto *node);

/* Empty if the node has none. */
ProtobufCBinaryData tarry__onnx_overload(const Onnx__NodeProto *node);

/* Gives "" for either name of the default domain. */
const char *tarry__onnx_domain(const char *domain);

#endif
