/* A copy of a model's graph in which the nodes of its functions stand in place of their calls. It
 * shares all that is unchanged with the model. */
#ifndef TARRY_GRAPH_ONNX_INLINE_H
#define TARRY_GRAPH_ONNX_INLINE_H

#include <tarry/error.h>

#include "engine/base/growable.h"
#include "graph/onnx/proto/function.h"

/* Every node of the copy is one of these. Its domain is never NULL, and "" is the default one. */
typedef struct tarry__onnx_placed {
    Onnx__NodeProto proto;
    int64_t opset; /* of its domain, or 0 if none is imported */
    size_t index;  /* among the nodes of its graph or function in the model */
    const struct tarry__onnx_placed *call; /* that it came in for, or NULL */
} tarry__onnx_placed;

static inline const tarry__onnx_placed *tarry__onnx_place_of(const Onnx__NodeProto *node) {
    return (const tarry__onnx_placed *)node;
}

typedef struct {
    Onnx__GraphProto *graph; /* its bodies lie no deeper than a graph's may */
    tarry__onnx_functions functions;
    tarry__growable blocks;
} tarry__onnx_inlined;

/* `out` starts as zero, and is freed even after a failure. */
tarry_error *tarry__onnx_inline(const Onnx__ModelProto *model, tarry__onnx_inlined *out);
void tarry__onnx_inlined_free(tarry__onnx_inlined *inlined);

/* Puts a node of the copy in front of an error, and the calls that led to it. */
tarry_error *tarry__onnx_blame(tarry_error *error, const Onnx__NodeProto *node);

#endif
