/* Reading safetensors. */
#include "ndarray/formats/safetensors/safetensors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/core/shape.h"
#include "ndarray/formats/base/json.h"

const char *tarry__safetensors_dtype_code(tarry_dtype dtype) {
    static const char *const codes[TARRY__DTYPE_COUNT] = {
        [TARRY_BOOL] = "BOOL", [TARRY_I8] = "I8",   [TARRY_I16] = "I16",   [TARRY_I32] = "I32",
        [TARRY_I64] = "I64",   [TARRY_U8] = "U8",   [TARRY_U16] = "U16",   [TARRY_U32] = "U32",
        [TARRY_U64] = "U64",   [TARRY_F16] = "F16", [TARRY_BF16] = "BF16", [TARRY_F32] = "F32",
        [TARRY_F64] = "F64",   [TARRY_C64] = "C64",
    };
    return codes[dtype];
}

static tarry_dtype find_dtype(const char *code) {
    for (tarry_dtype dtype = TARRY_BOOL; dtype < TARRY__DTYPE_COUNT; dtype++) {
        const char *own = tarry__safetensors_dtype_code(dtype);
        if (own && strcmp(code, own) == 0)
            return dtype;
    }
    return TARRY_NO_DTYPE;
}

/* Tells whether `list` holds exactly `count` integers, none of them negative. */
static bool read_sizes(int64_t *sizes, size_t count, const json_t *list) {
    if (!json_is_array(list) || json_array_size(list) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, i);
        sizes[i] = json_integer_value(item);
        if (!json_is_integer(item) || sizes[i] < 0)
            return false;
    }
    return true;
}

static tarry_error *check_data_size(const tarry_file_entry *about, uint64_t size) {
    size_t needed = 0;
    tarry_error *error = tarry__check_shape(about->dtype, about->shape, about->ndim, &needed);
    if (!error && needed != size)
        error = tarry__malformed("shape %s in %s takes %zu bytes, but its offsets span %" PRIu64,
                                 TARRY__SHAPE(about), tarry_dtype_name(about->dtype), needed, size);
    return error;
}

static tarry_error *add_tensor(tarry__contents *contents, const char *name, const json_t *tensor,
                               tarry__source *source, uint64_t data_start) {
    const char *code = json_string_value(json_object_get(tensor, "dtype"));
    const json_t *dimensions = json_object_get(tensor, "shape");
    size_t ndim = json_array_size(dimensions);
    int64_t shape[TARRY_MAX_NDIM], offsets[2];
    if (!code)
        return tarry__malformed("'dtype' is missing or not a string");
    if (!read_sizes(offsets, 2, json_object_get(tensor, "data_offsets")) || offsets[0] > offsets[1])
        return tarry__malformed("'data_offsets' is missing or not two offsets in rising order");

    tarry__extent extent = tarry__plain_extent(source, data_start + (uint64_t)offsets[0],
                                               (uint64_t)(offsets[1] - offsets[0]));
    if (ndim > TARRY_MAX_NDIM)
        return tarry__contents_add_refused(
            contents, name, extent,
            tarry__errorf(TARRY_ERR_LIMIT, "%zu dimensions are more than the limit of %d", ndim,
                          TARRY_MAX_NDIM));
    if (!read_sizes(shape, ndim, dimensions))
        return tarry__malformed("'shape' is missing or not a list of integers of 0 or more");

    tarry_dtype dtype = find_dtype(code);
    tarry__file_entry entry = {
        .about = {.name = name,
                  .unsupported = dtype ? NULL : code,
                  .shape = shape,
                  .ndim = ndim,
                  .dtype = dtype},
        .extent = extent,
    };
    tarry_error *error = dtype ? check_data_size(&entry.about, entry.extent.size) : NULL;
    if (tarry_error_code(error) == TARRY_ERR_LIMIT)
        return tarry__contents_add_refused(contents, name, extent, error);
    return error ? error : tarry__contents_add(contents, &entry);
}

static tarry_error *add_metadata(tarry__contents *contents, json_t *metadata) {
    if (metadata && !json_is_null(metadata) && !json_is_object(metadata))
        return tarry__malformed("'" TARRY__METADATA_KEY "' is not an object");
    const char *key;
    json_t *value;
    json_object_foreach (metadata, key, value) {
        if (!json_is_string(value))
            return tarry__malformed("the metadata's value for '%s' is not a string", key);
        char *key_text = tarry__json_unescape(key);
        char *text = tarry__json_unescape(json_string_value(value));
        tarry_error *error = key_text && text
                                 ? tarry__contents_add_metadata(contents, key_text, text)
                                 : tarry__no_memory();
        free(key_text);
        free(text);
        if (error)
            return error;
    }
    return NULL;
}

static tarry_error *add_tensors(tarry__contents *contents, json_t *header, tarry__source *source,
                                uint64_t data_start) {
    const char *name;
    json_t *tensor;
    json_object_foreach (header, name, tensor) {
        char *text = tarry__json_unescape(name);
        tarry_error *error =
            text ? add_tensor(contents, text, tensor, source, data_start) : tarry__no_memory();
        free(text);
        if (error)
            return tarry__error_wrap(error, "entry '%s'", name);
    }
    return tarry__contents_check_extents(contents, data_start, source->size, true);
}

tarry_error *tarry__safetensors_read(tarry__contents *contents, tarry__source *source) {
    uint64_t size = 0;
    json_t *header = NULL;
    tarry_error *error = tarry__source_read(source, 0, &size, sizeof size);
    if (!error)
        error = tarry__json_read(source, sizeof size, size, &header);
    if (error)
        return error;
    error = add_metadata(contents, json_object_get(header, TARRY__METADATA_KEY));
    json_object_del(header, TARRY__METADATA_KEY);
    if (!error)
        error = tarry__check_entry_count(json_object_size(header));
    if (!error)
        error = add_tensors(contents, header, source, sizeof size + size);
    json_decref(header);
    return error;
}
