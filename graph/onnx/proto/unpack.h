/* A model's bytes as the structs of ONNX's schema. The bytes may come from anybody. */
#ifndef TARRY_GRAPH_ONNX_PROTO_UNPACK_H
#define TARRY_GRAPH_ONNX_PROTO_UNPACK_H

#include <tarry/error.h>

#include "graph/onnx/proto/onnx.pb-c.h"

/* protobuf-c gives NULL for a string that is not there. */
static inline const char *tarry__onnx_text(const char *text) {
    return text ? text : "";
}

tarry_error *tarry__onnx_check_size(uint64_t size);

/* Gives a model that has a graph. Its nesting is within the limits, so a walk may recurse. */
tarry_error *tarry__onnx_unpack(const uint8_t *bytes, size_t size, Onnx__ModelProto **out);
void tarry__onnx_free(Onnx__ModelProto *model);

#endif
