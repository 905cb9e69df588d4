/* A model's skeleton is a checked copy of its bytes, without what the reader ignores and without
 * the data of large tensors. That stays where it is, to be read straight into its array. */
#ifndef TARRY_GRAPH_ONNX_PROTO_SKELETON_H
#define TARRY_GRAPH_ONNX_PROTO_SKELETON_H

#include "engine/base/growable.h"
#include "engine/system/files/source.h"
#include "graph/onnx/proto/onnx.pb-c.h"

/* Where a model's bytes are. They may come from anybody. */
typedef struct {
    tarry__source *file; /* or NULL */
    const uint8_t *bytes;
    uint64_t size;
} tarry__onnx_origin;

tarry_error *tarry__onnx_origin_read(const tarry__onnx_origin *origin, uint64_t offset, void *bytes,
                                     size_t size);

/* A skeleton has fields of our own, which no schema knows. The first two hold fields that only
 * some versions of the schema have. */
enum {
    TARRY__ONNX_OVERLOAD = (1 << 29) - 3, /* of a node or a function */
    TARRY__ONNX_DEFAULT,                  /* of one of a function's attributes */
    TARRY__ONNX_EXTENT                    /* of a tensor: a tarry__onnx_extent */
};

/* The start of a tensor's data. Any more of that field is in the tensor itself. */
typedef struct {
    uint64_t field; /* its number in the schema */
    uint64_t offset, size;
} tarry__onnx_extent;

/* Sets `out` if the message's unknown field of that index is the given one of ours. */
bool tarry__onnx_own_field(const ProtobufCMessage *message, size_t index, uint32_t number,
                           ProtobufCBinaryData *out);

/* Adds to a list of bytes. Its nesting is within the limits, so a walk may recurse. */
tarry_error *tarry__onnx_skeleton(const tarry__onnx_origin *origin, tarry__growable *out);

#endif
