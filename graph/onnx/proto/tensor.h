/* A model's tensors as arrays, wherever their data lies. */
#ifndef TARRY_GRAPH_ONNX_PROTO_TENSOR_H
#define TARRY_GRAPH_ONNX_PROTO_TENSOR_H

#include "graph/onnx/proto/external.h"
#include "graph/onnx/proto/skeleton.h"
#include "graph/onnx/proto/type.h"

/* What the tensors of one model share. */
typedef struct {
    tarry_engine *engine;
    uint64_t expansion; /* so far; see expansion.h */
    uint64_t accounted; /* the fewest bytes of the model that could hold its tensors so far */
    tarry__onnx_origin origin; /* may be zero, for tensors that are whole */
    tarry__onnx_external external;
} tarry__onnx_tensors;

/* The caller releases the array. */
tarry_error *tarry__onnx_tensor(tarry__onnx_tensors *tensors, const Onnx__TensorProto *tensor,
                                tarry_array **out);
tarry_error *tarry__onnx_sparse_tensor(tarry__onnx_tensors *tensors,
                                       const Onnx__SparseTensorProto *tensor, tarry_array **out);

#endif
