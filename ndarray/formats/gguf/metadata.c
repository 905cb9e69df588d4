/* Prints each value as it is read. */
#include "ndarray/formats/gguf/metadata.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/text.h"
#include "ndarray/kernels/base/half.h"
#include "ndarray/print/decimal.h"

enum {
    MAX_PAIRS = 65536,
    MAX_VALUES = 4000000,
    MAX_DEPTH = 8,
    USUAL_ALIGNMENT = 32
};

/* The types of values. */
enum {
    UINT8,
    INT8,
    UINT16,
    INT16,
    UINT32,
    INT32,
    FLOAT32,
    BOOL,
    STRING,
    ARRAY,
    UINT64,
    INT64,
    FLOAT64,
    TYPE_COUNT
};

typedef struct {
    tarry__gguf_cursor *cursor;
    uint64_t values_left, alignment;
    json_t *keys; /* so far */
} reading;

/* Python's json module reads these spellings of what is not finite. */
static void print_float(FILE *stream, double value, tarry_dtype dtype) {
    if (isfinite(value))
        fputs(tarry__format_float(value, dtype).text, stream);
    else
        fputs(isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity", stream);
}

static void print_number(FILE *stream, tarry__gguf_cursor *cursor, uint64_t type) {
    static const uint8_t sizes[TYPE_COUNT] = {1, 1, 2, 2, 4, 4, 4, 1, [UINT64] = 8, 8, 8};
    const uint64_t bits = tarry__gguf_number(cursor, sizes[type]);
    const uint64_t sign = UINT64_C(1) << ((8 * sizes[type] - 1) & 63);
    double wide;
    memcpy(&wide, &bits, sizeof wide);
    if (type == FLOAT32)
        print_float(stream, tarry__f32_from_bits((uint32_t)bits), TARRY_F32);
    else if (type == FLOAT64)
        print_float(stream, wide, TARRY_F64);
    else if (type == BOOL)
        fputs(bits ? "true" : "false", stream);
    else if (type == INT8 || type == INT16 || type == INT32 || type == INT64)
        fprintf(stream, "%" PRId64, (int64_t)((bits ^ sign) - sign));
    else
        fprintf(stream, "%" PRIu64, bits);
}

static uint64_t read_type(tarry__gguf_cursor *cursor) {
    const uint64_t type = tarry__gguf_number(cursor, 4);
    if (type >= TYPE_COUNT)
        tarry__gguf_check(cursor, tarry__malformed("%" PRIu64 " is no type of value", type));
    return type;
}

typedef struct {
    uint64_t type, count, done;
} open_array;

static open_array begin_array(reading *self) {
    open_array array = {read_type(self->cursor), 0, 0};
    array.count = tarry__gguf_number(self->cursor, 8);
    if (__builtin_sub_overflow(self->values_left, array.count, &self->values_left))
        tarry__gguf_check(self->cursor,
                          tarry__errorf(TARRY_ERR_LIMIT,
                                        "the arrays have more than the limit of %d values",
                                        MAX_VALUES));
    return array;
}

static void print_json(FILE *stream, reading *self, uint64_t type) {
    tarry__gguf_cursor *cursor = self->cursor;
    open_array arrays[MAX_DEPTH + 1] = {{type, 1, 0}};
    for (size_t depth = 0; !cursor->error && (depth > 0 || arrays->done == 0);) {
        open_array *inner = &arrays[depth];
        if (inner->done == inner->count) {
            fputc(']', stream);
            depth--;
            continue;
        }
        fputs(inner->done++ > 0 ? ", " : "", stream);
        if (inner->type == ARRAY && depth == MAX_DEPTH) {
            cursor->error = tarry__errorf(TARRY_ERR_LIMIT,
                                          "arrays nest past the limit of %d levels", MAX_DEPTH);
        } else if (inner->type == ARRAY) {
            fputc('[', stream);
            arrays[++depth] = begin_array(self);
        } else if (inner->type != STRING) {
            print_number(stream, cursor, inner->type);
        } else if (tarry__gguf_string(cursor)) {
            tarry__write_quoted_bytes(stream, cursor->text.items, cursor->text.count - 1);
        }
    }
}

/* Gives text to free, which means nothing after an error. */
static char *read_value(reading *self, uint64_t type) {
    if (type == STRING)
        return tarry__gguf_text(self->cursor);
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (stream)
        print_json(stream, self, type);
    tarry__gguf_check(self->cursor, stream ? tarry__text_close(stream, &text) : tarry__no_memory());
    return text;
}

static tarry_error *keep(reading *self, tarry__contents *contents, const char *key, uint64_t type,
                         const char *value) {
    if (json_object_get(self->keys, key))
        return tarry__malformed("it comes twice");
    if (strcmp(key, "general.alignment") == 0) {
        self->alignment = type == UINT32 ? strtoull(value, NULL, 10) : 0;
        if (self->alignment == 0 || self->alignment & (self->alignment - 1))
            return tarry__malformed("it is not a uint32 that is a power of two");
    }
    if (json_object_set_new_nocheck(self->keys, key, json_true()) != 0)
        return tarry__no_memory();
    return tarry__contents_add_metadata(contents, key, value);
}

uint64_t tarry__gguf_read_metadata(tarry__contents *contents, tarry__gguf_cursor *cursor,
                                   uint64_t count) {
    reading self = {cursor, MAX_VALUES, USUAL_ALIGNMENT, json_object()};
    tarry__gguf_check(cursor, self.keys ? NULL : tarry__no_memory());
    if (count > MAX_PAIRS)
        tarry__gguf_check(cursor, tarry__errorf(TARRY_ERR_LIMIT,
                                                "%" PRIu64
                                                " keys of metadata are more than the limit of %d",
                                                count, MAX_PAIRS));
    for (char *key; count-- > 0 && (key = tarry__gguf_text(cursor)); free(key)) {
        const uint64_t type = read_type(cursor);
        char *value = read_value(&self, type);
        if (!cursor->error)
            cursor->error = keep(&self, contents, key, type, value);
        if (cursor->error)
            cursor->error = tarry__error_wrap(cursor->error, "metadata '%.200s'", key);
        free(value);
    }
    json_decref(self.keys);
    return self.alignment;
}
