/* ONNX's types of values, as Tarry's. */
#ifndef TARRY_GRAPH_ONNX_PROTO_TYPE_H
#define TARRY_GRAPH_ONNX_PROTO_TYPE_H

#include "graph/node/value.h"
#include "graph/onnx/proto/element.h"
#include "graph/onnx/proto/onnx.pb-c.h"

/* A type without its shape. All zero is that of a value of which the model says nothing. */
typedef struct {
    uint8_t element; /* of the tensor, or of the tensors in the sequence; it may be unknown */
    bool is_sequence, is_optional;
} tarry__onnx_type;

static inline bool tarry__onnx_type_is_open(tarry__onnx_type type) {
    return !type.element && !type.is_sequence && !type.is_optional;
}

/* `proto` may be NULL. Fails for a type that Tarry lacks. */
tarry_error *tarry__onnx_type_read(const Onnx__TypeProto *proto, tarry__onnx_type *out);

/* The same, and gives the value that type with its shape. */
tarry_error *tarry__onnx_declare(const Onnx__TypeProto *proto, tarry__graph_value *value,
                                 tarry__onnx_type *out);

/* Has feeds of the value held to the type that it turned out to have, whatever was declared. */
tarry_error *tarry__onnx_settle(tarry__graph_value *value, tarry__onnx_type type);

/* For messages, such as "an optional sequence of float32". */
tarry__type_text tarry__onnx_format_type(tarry__onnx_type type);

#endif
