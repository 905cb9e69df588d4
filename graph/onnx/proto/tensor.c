/* Reading dense and sparse tensors. Nothing is allocated for a shape before the data is seen to
 * fill it. */
#include "graph/onnx/proto/tensor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/onnx/proto/expansion.h"
#include "graph/onnx/proto/unpack.h"
#include "ndarray/core/write.h"
#include "ndarray/formats/load.h"

/* The field of a tensor that has its data. Each number in it holds one unit: an element, or a byte
 * of elements that are packed. */
typedef struct {
    const char *name;
    const void *numbers;
    size_t size; /* in bytes */
    size_t width;
    tarry__onnx_extent start; /* what comes before `numbers`, and is still in the model */
} field;

static tarry__onnx_extent extent_of(const Onnx__TensorProto *tensor, const char *name) {
    for (size_t i = 0; i < tensor->base.n_unknown_fields; i++) {
        ProtobufCBinaryData bytes = {0};
        tarry__onnx_extent extent;
        if (!tarry__onnx_own_field(&tensor->base, i, TARRY__ONNX_EXTENT, &bytes) ||
            bytes.len != sizeof extent)
            continue;
        memcpy(&extent, bytes.data, sizeof extent);
        if (extent.field ==
            protobuf_c_message_descriptor_get_field_by_name(tensor->base.descriptor, name)->id)
            return extent;
    }
    return (tarry__onnx_extent){0};
}

/* Of several `raw_data`, the last counts. */
static field field_of(const Onnx__TensorProto *tensor, tarry_dtype dtype) {
    const size_t width = tarry__dtype_size(dtype);
    field raw = {"raw_data", tensor->raw_data.data, tensor->raw_data.len, .width = width};
    if (!tensor->has_raw_data)
        raw.start = extent_of(tensor, raw.name);
    if (raw.size > 0 || raw.start.size > 0)
        return raw;
    switch (dtype) {
    case TARRY_F32:
    case TARRY_C64:
        return (field){"float_data", tensor->float_data, tensor->n_float_data * 4, width,
                       extent_of(tensor, "float_data")};
    case TARRY_F64:
    case TARRY_C128:
        return (field){"double_data", tensor->double_data, tensor->n_double_data * 8, width,
                       extent_of(tensor, "double_data")};
    case TARRY_I64:
        return (field){"int64_data", tensor->int64_data, tensor->n_int64_data * 8, .width = 8};
    case TARRY_U32:
    case TARRY_U64:
        return (field){"uint64_data", tensor->uint64_data, tensor->n_uint64_data * 8, .width = 8};
    default:
        return (field){"int32_data", tensor->int32_data, tensor->n_int32_data * 4, .width = 4};
    }
}

/* A unit is the low bytes of its number, and a bool is whether any bit is set. */
static tarry_error *gather(const tarry__onnx_origin *origin, field from, tarry_array *array) {
    const size_t width = tarry__dtype_size(array->dtype);
    uint8_t *units = calloc((size_t)array->size, width);
    if (!units)
        return tarry__no_memory();
    tarry_error *error = NULL;
    if (from.start.size > 0)
        error = tarry__onnx_origin_read(origin, from.start.offset, units, from.start.size);
    if (from.width == width && from.size > 0)
        memcpy(units + from.start.size, from.numbers, from.size);
    for (size_t i = 0; from.width != width && i < (size_t)array->size; i++) {
        uint64_t number = 0;
        memcpy(&number, (const char *)from.numbers + i * from.width, from.width);
        number = array->dtype == TARRY_BOOL ? number != 0 : number;
        memcpy(units + i * width, &number, width);
    }
    for (int64_t i = 0; !error && array->dtype == TARRY_BOOL && i < array->size; i++)
        units[i] = units[i] != 0;
    if (!error)
        error = tarry__array_initialise(array, units);
    free(units);
    return error;
}

static tarry_error *hand_over(tarry_array *array, tarry_error *error, tarry_array **out) {
    if (error)
        tarry_array_release(array);
    else
        *out = array;
    return error;
}

/* The field fills the shape. */
static tarry_error *read_field(const tarry__onnx_tensors *tensors, field from,
                               const tarry_file_entry *about, tarry_array **out) {
    const tarry__onnx_origin *origin = &tensors->origin;
    if (from.start.size > 0 && from.size == 0 && origin->file) {
        const tarry__file_entry entry = {
            .about = *about,
            .extent = tarry__plain_extent(origin->file, from.start.offset, from.start.size)};
        return tarry__file_entries_load(tensors->engine, &(const tarry__file_entry *){&entry}, 1,
                                        false, TARRY_CPU, out);
    }
    if (from.start.size > 0 && from.size == 0)
        from = (field){from.name, origin->bytes + from.start.offset, from.start.size,
                       .width = from.width};
    tarry_array *array = NULL;
    tarry_error *error =
        tarry__array_create(tensors->engine, about->dtype, about->shape, about->ndim, &array);
    if (error || array->size == 0)
        return hand_over(array, error, out);
    const bool is_ready = from.width == tarry__dtype_size(about->dtype) &&
                          about->dtype != TARRY_BOOL && from.start.size == 0;
    error = is_ready ? tarry__array_initialise(array, from.numbers) : gather(origin, from, array);
    return hand_over(array, error, out);
}

/* The units of a tensor, as an array that `about` describes and that takes `size` bytes. Calls of a
 * function read its tensors again, and so may read more than the model has. */
static tarry_error *read_units(tarry__onnx_tensors *tensors, const Onnx__TensorProto *tensor,
                               const tarry_file_entry *about, size_t size, tarry_array **out) {
    if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return tarry__onnx_external_tensor(&tensors->external, tensors->engine, tensor, about, size,
                                           &tensors->expansion, out);
    const field from = field_of(tensor, about->dtype);
    const size_t count = size / tarry__dtype_size(about->dtype),
                 given = from.start.size + from.size;
    if (given % from.width != 0 || given / from.width != count)
        return tarry__malformed(
            "%s %s has %zu %s, but its %s has %zu%s", tarry__onnx_element_name(tensor->data_type),
            tarry__format_shape(tensor->dims, tensor->n_dims).text, count,
            about->shape == tensor->dims ? "elements" : "bytes", from.name, given / from.width,
            given % from.width ? " and part of another" : "");
    tensors->accounted += strstr(from.name, "int") ? count : size;
    tarry_error *error = tensors->accounted > tensors->origin.size
                             ? tarry__onnx_expand(&tensors->expansion, size)
                             : NULL;
    return error ? error : read_field(tensors, from, about, out);
}

/* Each element takes `step` bits, from the lowest on. */
static void spread(const tarry_array *packed, unsigned step, unsigned bits, tarry_array *array) {
    const uint8_t *restrict bytes = tarry__array_data(packed);
    uint8_t *restrict elements = tarry__array_data(array);
    const size_t count = (size_t)array->size;
    const unsigned mask = (1u << bits) - 1, sign = array->dtype == TARRY_I8 ? 1u << (bits - 1) : 0;
    size_t i = 0;
    for (; step == 4 && i + 1 < count; i += 2) {
        elements[i] = (uint8_t)(((bytes[i / 2] & 15u) ^ sign) - sign);
        elements[i + 1] = (uint8_t)(((unsigned)(bytes[i / 2] >> 4) ^ sign) - sign);
    }
    for (; i < count; i++) {
        const size_t byte = i * step / 8, shift = i * step % 8;
        const unsigned pair = bytes[byte] | (shift + bits > 8 ? (unsigned)bytes[byte + 1] << 8 : 0);
        elements[i] = (uint8_t)(((pair >> shift & mask) ^ sign) - sign);
    }
}

/* Outside `raw_data`, a float of 6 bits has a number to itself. */
static tarry_error *read_packed(tarry__onnx_tensors *tensors, const Onnx__TensorProto *tensor,
                                const tarry_file_entry *about, size_t count, tarry_array **out) {
    const unsigned bits = tarry__onnx_element_bits(tensor->data_type);
    const bool is_apart = bits == 6 && field_of(tensor, TARRY_U8).width > 1 &&
                          tensor->data_location != ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    const unsigned step = is_apart ? 8 : bits;
    const int64_t size = (int64_t)(count / 8 * step + (count % 8 * step + 7) / 8);
    tarry_array *packed = NULL, *array = NULL;
    tarry_mapping *from = NULL, *to = NULL;
    tarry_error *error = read_units(
        tensors, tensor,
        &(tarry_file_entry){.name = about->name, .shape = &size, .ndim = 1, .dtype = TARRY_U8},
        (size_t)size, &packed);
    if (!packed)
        return error;
    error = tarry__array_create(tensors->engine, about->dtype, about->shape, about->ndim, &array);
    if (!error && !(error = tarry_array_map(packed, TARRY_READ, TARRY_FOREVER, &from)) &&
        !(error = tarry_array_map(array, TARRY_WRITE, TARRY_FOREVER, &to)) && count > 0)
        spread(packed, step, bits, array);
    tarry_mapping_release(from);
    tarry_mapping_release(to);
    tarry_array_release(packed);
    return hand_over(array, error, out);
}

tarry_error *tarry__onnx_tensor(tarry__onnx_tensors *tensors, const Onnx__TensorProto *tensor,
                                tarry_array **out) {
    if (tensor->segment)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "tensors in segments are not supported");
    tarry_file_entry about = {
        .name = tarry__onnx_text(tensor->name), .shape = tensor->dims, .ndim = tensor->n_dims};
    size_t size = 0;
    tarry_error *error = tarry__onnx_dtype(tensor->data_type, &about.dtype);
    if (error || (error = tarry__check_shape(about.dtype, about.shape, about.ndim, &size)))
        return error;
    return tarry__onnx_element_bits(tensor->data_type) < 8
               ? read_packed(tensors, tensor, &about, size, out)
               : read_units(tensors, tensor, &about, size, out);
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
