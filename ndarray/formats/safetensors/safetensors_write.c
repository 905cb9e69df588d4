/* Lays the tensors out, and writes the header and then their data. */
#include "ndarray/formats/safetensors/safetensors_write.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/formats/base/file_stream.h"
#include "ndarray/formats/base/json.h"
#include "ndarray/formats/safetensors/safetensors.h"

enum {
    WIDEST_ELEMENT = 8,
    DATA_ALIGNMENT = 64
};

/* Gives NULL when out of memory. */
static json_t *describe_tensor(const tarry_array *array, json_int_t begin, json_int_t end) {
    json_t *shape = json_array();
    for (size_t axis = 0; axis < array->ndim; axis++) {
        if (json_array_append_new(shape, json_integer(array->shape[axis])) != 0) {
            json_decref(shape);
            return NULL;
        }
    }
    return json_pack("{ss so s[II]}", "dtype", tarry__safetensors_dtype_code(array->dtype), "shape",
                     shape, "data_offsets", begin, end);
}

/* The header keeps the caller's order. The data lies with the widest elements first, which aligns
 * every tensor although the format allows no padding. */
static bool describe_tensors(json_t *header, const tarry__payload *payload) {
    json_int_t next[WIDEST_ELEMENT + 1] = {0};
    for (size_t i = 0; i < payload->count; i++) {
        const tarry_array *array = payload->items[i].array;
        for (size_t width = 1; width < tarry__dtype_size(array->dtype); width *= 2)
            next[width] += (json_int_t)tarry__array_bytes(array);
    }
    if (json_object_size(payload->metadata) > 0 &&
        json_object_set(header, TARRY__METADATA_KEY, payload->metadata) != 0)
        return false;
    for (size_t i = 0; i < payload->count; i++) {
        const tarry__named_array *item = &payload->items[i];
        json_int_t *end = &next[tarry__dtype_size(item->array->dtype)], begin = *end;
        *end += (json_int_t)tarry__array_bytes(item->array);
        if (json_object_set_new(header, item->name, describe_tensor(item->array, begin, *end)) != 0)
            return false;
    }
    return true;
}

static tarry_error *write_header(tarry__draft *draft, const char *text) {
    char spaces[DATA_ALIGNMENT];
    memset(spaces, ' ', sizeof spaces);
    size_t text_size = strlen(text), padding = -(sizeof(uint64_t) + text_size) % DATA_ALIGNMENT;
    uint64_t size = text_size + padding;
    tarry_error *error = tarry__draft_write(draft, &size, sizeof size);
    if (!error)
        error = tarry__draft_write(draft, text, text_size);
    return error ? error : tarry__draft_write(draft, spaces, padding);
}

tarry_error *tarry__safetensors_write(tarry__draft *draft, const tarry__payload *payload) {
    json_t *header = json_object();
    char *text = NULL;
    tarry_error *error = header && describe_tensors(header, payload)
                             ? tarry__json_format(header, JSON_COMPACT, &text)
                             : tarry__no_memory();
    json_decref(header);
    if (!error)
        error = write_header(draft, text);
    free(text);
    for (size_t width = WIDEST_ELEMENT; width > 0; width /= 2) {
        for (size_t i = 0; !error && i < payload->count; i++) {
            const tarry_array *array = payload->items[i].array;
            if (tarry__dtype_size(array->dtype) == width)
                error = tarry__write_array(draft, payload->task, array);
        }
    }
    return error;
}
