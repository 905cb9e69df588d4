/* Reading dense and sparse tensors. Nothing is allocated for a shape before the data is seen to
 * fill it. */
#include "graph/onnx/proto/tensor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/onnx/proto/expansion.h"
#include "graph/onnx/proto/type.h"
#include "ndarray/core/array.h"

/* The field of a tensor that has its elements. An element may lie in a wider number. */
typedef struct {
    const char *name;
    const void *numbers;
    size_t size; /* in bytes */
    size_t width;
} field;

static field field_of(const Onnx__TensorProto *tensor, tarry_dtype dtype) {
    const size_t width = tarry__dtype_size(dtype);
    if (tensor->raw_data.len > 0)
        return (field){"raw_data", tensor->raw_data.data, tensor->raw_data.len, width};
    switch (dtype) {
    case TARRY_F32:
    case TARRY_C64:
        return (field){"float_data", tensor->float_data, tensor->n_float_data * 4, width};
    case TARRY_F64:
    case TARRY_C128:
        return (field){"double_data", tensor->double_data, tensor->n_double_data * 8, width};
    case TARRY_I64:
        return (field){"int64_data", tensor->int64_data, tensor->n_int64_data * 8, 8};
    case TARRY_U32:
    case TARRY_U64:
        return (field){"uint64_data", tensor->uint64_data, tensor->n_uint64_data * 8, 8};
    default:
        return (field){"int32_data", tensor->int32_data, tensor->n_int32_data * 4, 4};
    }
}

/* An element is the low bytes of its number, and a bool is whether any bit is set. */
static tarry_error *write_elements(tarry_array *array, field from) {
    size_t width = tarry__dtype_size(array->dtype), size = tarry__array_bytes(array);
    if (from.width == width && array->dtype != TARRY_BOOL)
        return tarry_array_write(array, from.numbers, size);
    char *elements = malloc(size);
    if (!elements)
        return tarry__no_memory();
    for (size_t i = 0; i < (size_t)array->size; i++) {
        uint64_t number = 0;
        memcpy(&number, (const char *)from.numbers + i * from.width, from.width);
        if (array->dtype == TARRY_BOOL)
            number = number != 0;
        memcpy(elements + i * width, &number, width);
    }
    tarry_error *error = tarry_array_write(array, elements, size);
    free(elements);
    return error;
}

static tarry_error *hand_over(tarry_array *array, tarry_error *error, tarry_array **out) {
    if (error)
        tarry_array_release(array);
    else
        *out = array;
    return error;
}

tarry_error *tarry__onnx_tensor(tarry__onnx_tensors *tensors, const Onnx__TensorProto *tensor,
                                tarry_array **out) {
    if (tensor->segment)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "tensors in segments are not supported");
    tarry_dtype dtype = TARRY_NO_DTYPE;
    size_t size = 0;
    tarry_error *error = tarry__onnx_dtype(tensor->data_type, &dtype);
    if (error || (error = tarry__check_shape(dtype, tensor->dims, tensor->n_dims, &size)))
        return error;
    if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return tarry__onnx_external_tensor(&tensors->external, tensors->engine, tensor, dtype, size,
                                           &tensors->expansion, out);

    field from = field_of(tensor, dtype);
    size_t count = size / tarry__dtype_size(dtype);
    if (from.size % from.width != 0 || from.size / from.width != count)
        return tarry__malformed(
            "%s %s has %zu elements, but its %s has %zu%s", tarry_dtype_name(dtype),
            tarry__format_shape(tensor->dims, tensor->n_dims).text, count, from.name,
            from.size / from.width, from.size % from.width ? " and part of another" : "");
    tarry_array *array = NULL;
    error = tarry__array_create(tensors->engine, dtype, tensor->dims, tensor->n_dims, &array);
    if (!error && count > 0)
        error = write_elements(array, from);
    return hand_over(array, error, out);
}

/* Each value has either one index into the flattened tensor, or one for each dimension. */
static tarry_error *check_parts(const tarry_array *dense, const tarry_array *values,
                                const tarry_array *indices) {
    if (values->ndim == 1 && indices->dtype == TARRY_I64 && indices->ndim > 0 &&
        indices->shape[0] == values->size &&
        (indices->ndim == 1 || (indices->ndim == 2 && indices->shape[1] == dense->ndim)))
        return NULL;
    return tarry__malformed("values %s and %s indices %s do not make a sparse tensor %s",
                            TARRY__SHAPE(values), tarry_dtype_name(indices->dtype),
                            TARRY__SHAPE(indices), TARRY__SHAPE(dense));
}

static tarry_error *place(const tarry_array *dense, const tarry_array *values,
                          const tarry_array *indices) {
    const int64_t *index = tarry__array_data(indices);
    const int64_t *lengths = indices->ndim == 1 ? &dense->size : dense->shape;
    size_t ndim = indices->ndim == 1 ? 1 : dense->ndim, width = tarry__dtype_size(dense->dtype);
    for (size_t i = 0; i < (size_t)values->size; i++) {
        size_t at = 0;
        for (size_t axis = 0; axis < ndim; axis++, index++) {
            if (*index < 0 || *index >= lengths[axis])
                return tarry__malformed("index %" PRId64 " lies outside the sparse tensor %s",
                                        *index, TARRY__SHAPE(dense));
            at = at * (size_t)lengths[axis] + (size_t)*index;
        }
        memcpy((char *)tarry__array_data(dense) + at * width,
               (const char *)tarry__array_data(values) + i * width, width);
    }
    return NULL;
}

static tarry_error *scatter(tarry_array *dense, tarry_array *values, tarry_array *indices) {
    tarry_array *arrays[] = {dense, values, indices};
    tarry_mapping *mappings[3] = {0};
    tarry_error *error = check_parts(dense, values, indices);
    for (size_t i = 0; !error && i < 3; i++)
        error = tarry_array_map(arrays[i], i == 0 ? TARRY_WRITE : TARRY_READ, TARRY_FOREVER,
                                &mappings[i]);
    if (!error)
        error = place(dense, values, indices);
    for (size_t i = 0; i < 3; i++)
        tarry_mapping_release(mappings[i]);
    return error;
}

tarry_error *tarry__onnx_sparse_tensor(tarry__onnx_tensors *tensors,
                                       const Onnx__SparseTensorProto *tensor, tarry_array **out) {
    if (!tensor->values)
        return tarry__malformed("a sparse tensor has no values");
    tarry_array *dense = NULL, *values = NULL, *indices = NULL;
    tarry_error *error = tarry__onnx_tensor(tensors, tensor->values, &values);
    if (!values)
        return error;
    error =
        tarry__array_create(tensors->engine, values->dtype, tensor->dims, tensor->n_dims, &dense);
    if (!error)
        error = tarry__onnx_expand(&tensors->expansion, tarry__array_bytes(dense));
    if (!error && values->size > 0) {
        error = tensor->indices ? tarry__onnx_tensor(tensors, tensor->indices, &indices)
                                : tarry__malformed("a sparse tensor has no indices");
        if (indices)
            error = scatter(dense, values, indices);
    }
    tarry_array_release(values);
    tarry_array_release(indices);
    return hand_over(dense, error, out);
}
