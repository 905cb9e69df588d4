/* The table of element types, and reading the declared type of a value. */
#include "graph/onnx/proto/type.h"

#include <inttypes.h>

#include "engine/system/files/source.h"

/* By ONNX's numbers, some of which the schema may be too old to name. */
static const struct {
    tarry_dtype dtype;
    const char *unsupported;
} elements[] = {
    [1] = {.dtype = TARRY_F32},
    [2] = {.dtype = TARRY_U8},
    [3] = {.dtype = TARRY_I8},
    [4] = {.dtype = TARRY_U16},
    [5] = {.dtype = TARRY_I16},
    [6] = {.dtype = TARRY_I32},
    [7] = {.dtype = TARRY_I64},
    [8] = {.unsupported = "string"},
    [9] = {.dtype = TARRY_BOOL},
    [10] = {.dtype = TARRY_F16},
    [11] = {.dtype = TARRY_F64},
    [12] = {.dtype = TARRY_U32},
    [13] = {.dtype = TARRY_U64},
    [14] = {.dtype = TARRY_C64},
    [15] = {.dtype = TARRY_C128},
    [16] = {.dtype = TARRY_BF16},
    [17] = {.unsupported = "float8e4m3fn"},
    [18] = {.unsupported = "float8e4m3fnuz"},
    [19] = {.unsupported = "float8e5m2"},
    [20] = {.unsupported = "float8e5m2fnuz"},
    [21] = {.unsupported = "uint4"},
    [22] = {.unsupported = "int4"},
    [23] = {.unsupported = "float4e2m1"},
    [24] = {.unsupported = "float8e8m0"},
    [25] = {.unsupported = "uint2"},
    [26] = {.unsupported = "int2"},
    [27] = {.unsupported = "float6e2m3"},
    [28] = {.unsupported = "float6e3m2"},
};

tarry_error *tarry__onnx_dtype(int64_t element_type, tarry_dtype *out) {
    if (element_type <= 0)
        return tarry__malformed("%" PRId64 " is no element type", element_type);
    if ((uint64_t)element_type >= sizeof elements / sizeof *elements)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "element type %" PRId64 " is not supported",
                             element_type);
    if (elements[element_type].unsupported)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "element type %s is not supported",
                             elements[element_type].unsupported);
    *out = elements[element_type].dtype;
    return NULL;
}

/* NULL for a tensor, and for a type that says nothing. */
static const char *other_kind(const Onnx__TypeProto *type) {
    switch (type->value_case) {
    case ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE:
        return NULL;
    case ONNX__TYPE_PROTO__VALUE_SEQUENCE_TYPE:
        return "a sequence";
    case ONNX__TYPE_PROTO__VALUE_MAP_TYPE:
        return "a map";
    case ONNX__TYPE_PROTO__VALUE_OPTIONAL_TYPE:
        return "an optional";
    case ONNX__TYPE_PROTO__VALUE_SPARSE_TENSOR_TYPE:
        return "a sparse tensor";
    default:
        return type->base.n_unknown_fields > 0 ? "of an unknown kind" : NULL;
    }
}

static tarry_error *declare_tensor(const Onnx__TypeProto__Tensor *tensor,
                                   tarry__graph_value *value) {
    int64_t shape[TARRY_MAX_NDIM];
    const char *labels[TARRY_MAX_NDIM];
    size_t ndim = tensor->shape ? tensor->shape->n_dim : 0;
    if (ndim > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "%zu dimensions are more than the limit of %d", ndim,
                             TARRY_MAX_NDIM);
    for (size_t i = 0; i < ndim; i++) {
        const Onnx__TensorShapeProto__Dimension *dim = tensor->shape->dim[i];
        bool has_length = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        bool has_label = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
        shape[i] = has_length && dim->dim_value >= 0 ? dim->dim_value : -1;
        labels[i] = has_label && *dim->dim_param ? dim->dim_param : NULL;
    }
    tarry__type type = {TARRY_NO_DTYPE, TARRY_ANY_NDIM, NULL, NULL};
    if (tensor->shape)
        type = (tarry__type){TARRY_NO_DTYPE, ndim, shape, labels};
    tarry_error *error =
        tensor->elem_type ? tarry__onnx_dtype(tensor->elem_type, &type.dtype) : NULL;
    return error ? error : tarry__graph_value_declare(value, &type);
}

tarry_error *tarry__onnx_declare(const Onnx__TypeProto *type, tarry__graph_value *value) {
    const char *kind = type ? other_kind(type) : NULL;
    if (kind)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "it is %s, and only tensors are supported",
                             kind);
    return type && type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE
               ? declare_tensor(type->tensor_type, value)
               : NULL;
}
