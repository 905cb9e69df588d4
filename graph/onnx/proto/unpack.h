/* A model's skeleton as the structs of ONNX's schema. */
#ifndef TARRY_GRAPH_ONNX_PROTO_UNPACK_H
#define TARRY_GRAPH_ONNX_PROTO_UNPACK_H

#include "graph/onnx/proto/skeleton.h"

/* protobuf-c gives NULL for a string that is not there. */
static inline const char *tarry__onnx_text(const char *text) {
    return text ? text : "";
}

/* Gives a model that has a graph. */
tarry_error *tarry__onnx_unpack(const tarry__onnx_origin *origin, Onnx__ModelProto **out);

/* For a message that lies in one of the skeleton's own fields. */
tarry_error *tarry__onnx_unpack_part(const ProtobufCMessageDescriptor *schema,
                                     ProtobufCBinaryData bytes, ProtobufCMessage **out);

void tarry__onnx_free(ProtobufCMessage *message);

#endif
