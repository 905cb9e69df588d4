/* A model's expansion is the bytes of its weights that no byte of a file accounts for. It is
 * limited, so that a small model cannot take all the memory. */
#ifndef TARRY_GRAPH_ONNX_PROTO_EXPANSION_H
#define TARRY_GRAPH_ONNX_PROTO_EXPANSION_H

#include <tarry/error.h>

/* Adds to the count, or fails if that would pass the limit. */
tarry_error *tarry__onnx_expand(uint64_t *expansion, uint64_t bytes);

#endif
