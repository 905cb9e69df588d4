/* Reading the declared type of a value, and handing types on to the graph. */
#include "graph/onnx/proto/type.h"

#include <stdio.h>

#include "engine/base/error.h"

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
    case ONNX__TYPE_PROTO__VALUE__NOT_SET:
        if (type->base.n_unknown_fields == 0)
            return NULL;
        /* fall through */
    default:
        return "of an unknown kind";
    }
}

/* `tensor` is left alone if the type says nothing of it. */
static tarry_error *unwrap(const Onnx__TypeProto *proto, tarry__onnx_type *out,
                           const Onnx__TypeProto__Tensor **tensor) {
    *out = (tarry__onnx_type){0};
    if (proto && (out->is_optional = proto->value_case == ONNX__TYPE_PROTO__VALUE_OPTIONAL_TYPE))
        proto = proto->optional_type->elem_type;
    if (proto && (out->is_sequence = proto->value_case == ONNX__TYPE_PROTO__VALUE_SEQUENCE_TYPE))
        proto = proto->sequence_type->elem_type;
    const char *kind = proto ? other_kind(proto) : NULL;
    if (kind)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "%s is %s, which is not supported",
                             tarry__onnx_type_is_open(*out) ? "it" : "what it holds", kind);
    if (!proto || proto->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
        return NULL;
    *tensor = proto->tensor_type;
    tarry_dtype dtype = TARRY_NO_DTYPE;
    tarry_error *error =
        (*tensor)->elem_type ? tarry__onnx_dtype((*tensor)->elem_type, &dtype) : NULL;
    out->element = error ? 0 : (uint8_t)(*tensor)->elem_type;
    return error;
}

tarry_error *tarry__onnx_type_read(const Onnx__TypeProto *proto, tarry__onnx_type *out) {
    const Onnx__TypeProto__Tensor *tensor = NULL;
    return unwrap(proto, out, &tensor);
}

static uint8_t kind_of(tarry__onnx_type type) {
    return (type.is_sequence ? TARRY_GRAPH_SEQUENCE : 0) |
           (type.is_optional ? TARRY_GRAPH_OPTIONAL : 0);
}

static tarry_error *declare(tarry__graph_value *value, tarry__onnx_type type, tarry__type shaped) {
    shaped.dtype = tarry__onnx_element_dtype(type.element);
    value->kind = value->type ? value->kind : kind_of(type);
    return tarry__graph_value_declare(value, &shaped);
}

static tarry_error *declare_shaped(const Onnx__TensorShapeProto *proto, tarry__onnx_type type,
                                   tarry__graph_value *value) {
    int64_t shape[TARRY_MAX_NDIM];
    const char *labels[TARRY_MAX_NDIM];
    if (proto->n_dim > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "%zu dimensions are more than the limit of %d",
                             proto->n_dim, TARRY_MAX_NDIM);
    for (size_t i = 0; i < proto->n_dim; i++) {
        const Onnx__TensorShapeProto__Dimension *dim = proto->dim[i];
        bool has_length = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        bool has_label = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
        shape[i] = has_length && dim->dim_value >= 0 ? dim->dim_value : -1;
        labels[i] = has_label && *dim->dim_param ? dim->dim_param : NULL;
    }
    return declare(value, type,
                   (tarry__type){.ndim = proto->n_dim, .shape = shape, .labels = labels});
}

static tarry_error *declare_shapeless(tarry__onnx_type type, tarry__graph_value *value) {
    return declare(value, type, (tarry__type){.ndim = TARRY_ANY_NDIM});
}

tarry_error *tarry__onnx_declare(const Onnx__TypeProto *proto, tarry__graph_value *value,
                                 tarry__onnx_type *out) {
    const Onnx__TypeProto__Tensor *tensor = NULL;
    tarry_error *error = unwrap(proto, out, &tensor);
    if (error || (!tensor && tarry__onnx_type_is_open(*out)))
        return error;
    return tensor && tensor->shape ? declare_shaped(tensor->shape, *out, value)
                                   : declare_shapeless(*out, value);
}

tarry_error *tarry__onnx_settle(tarry__graph_value *value, tarry__onnx_type type) {
    if (tarry__onnx_is_narrow(type.element))
        value->narrow = tarry__onnx_element_name(type.element);
    if (tarry__onnx_type_is_open(type) || (!value->type && value->weight))
        return NULL;
    if (!value->type)
        return declare_shapeless(type, value);
    ((tarry__type *)value->type)->dtype = tarry__onnx_element_dtype(type.element);
    value->kind = kind_of(type);
    return NULL;
}

tarry__type_text tarry__onnx_format_type(tarry__onnx_type type) {
    static const char *const wrappers[2][2] = {{"", "a sequence of "},
                                               {"an optional ", "an optional sequence of "}};
    tarry__type_text result;
    (void)snprintf(result.text, sizeof result.text, "%s%s",
                   wrappers[type.is_optional][type.is_sequence],
                   tarry__onnx_element_name(type.element));
    return result;
}
