/* ONNX's types of elements and of values, as Tarry's. */
#ifndef TARRY_GRAPH_ONNX_PROTO_TYPE_H
#define TARRY_GRAPH_ONNX_PROTO_TYPE_H

#include "graph/node/value.h"
#include "graph/onnx/proto/onnx.pb-c.h"

/* Fails for an element type that Tarry lacks. */
tarry_error *tarry__onnx_dtype(int64_t element_type, tarry_dtype *out);

/* Gives the value its type, which may be NULL. Fails for one that Tarry lacks. */
tarry_error *tarry__onnx_declare(const Onnx__TypeProto *type, tarry__graph_value *value);

#endif
