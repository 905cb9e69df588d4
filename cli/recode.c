/* Chooses the weights to change, and their bits. */
#include "cli/recode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *value_of(const arguments *given, int option, const char *fallback) {
    return given->values[option].count > 0 ? given->values[option].items[0] : fallback;
}

static uint64_t bytes_of(tarry_dtype dtype, const int64_t *shape, size_t ndim) {
    uint64_t bytes = tarry_dtype_size(dtype);
    for (size_t axis = 0; axis < ndim; axis++)
        bytes *= (uint64_t)shape[axis];
    return bytes;
}

static uint64_t bytes_in(const tarry_array *array) {
    return bytes_of(tarry_array_dtype(array), tarry_array_shape(array), tarry_array_ndim(array));
}

size_t stem_length(const tarry_file_entry *entry) {
    const size_t length = strlen(entry->name), rest = strlen(suffix_of(entry->scheme).text);
    return length > rest ? length - rest : 0;
}

suffix suffix_of(tarry_scheme scheme) {
    suffix made = {""};
    if (scheme != TARRY_NO_SCHEME)
        snprintf(made.text, sizeof made.text, TARRY_SCHEME_SUFFIX, tarry_scheme_name(scheme));
    return made;
}

tarry_dtype float_named(const char *name) {
    for (tarry_dtype dtype = TARRY_F16; dtype <= TARRY_F64; dtype++) {
        if (strcmp(tarry_dtype_name(dtype), name) == 0)
            return dtype;
    }
    return TARRY_NO_DTYPE;
}

void recoder_start(recoder *self, const arguments *given, const tarry_file *from) {
    *self = (recoder){.bits = strtol(value_of(given, QUANTIZE, "0"), NULL, 10),
                      .group_size = strtol(value_of(given, GROUP_SIZE, "32"), NULL, 10),
                      .dtype = float_named(value_of(given, DEQUANTIZE, ""))};
    self->bar.label = self->bits ? "quantising" : "dequantising";
    for (size_t i = 0; i < tarry_file_count(from); i++) {
        const tarry_file_entry *entry = tarry_file_at(from, i);
        self->bar.total += bytes_of(entry->dtype, entry->shape, entry->ndim);
    }
}

/* A language model suffers most from rounding its first and last matrices. */
static bool is_sensitive(const char *name) {
    static const char *const parts[] = {"embed", "embd", "wte", "lm_head"};
    bool found = strcmp(name, "output.weight") == 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        found |= strstr(name, parts[i]) != NULL;
    return found;
}

static bool is_quantisable(const recoder *self, const tarry_array *array) {
    return TARRY_PARAM_TAKES(tarry_array_dtype(array)) & TARRY_PARAM_FLOATS &&
           tarry_array_ndim(array) == 2 && tarry_array_shape(array)[1] % self->group_size == 0;
}

static tarry_error *blame(const char *name, tarry_error *error) {
    char *message = NULL;
    const bool has_text =
        asprintf(&message, "entry '%s': %s", name, tarry_error_message(error)) >= 0;
    tarry_error *blamed =
        has_text ? tarry_error_create(tarry_error_code(error), message) : out_of_memory();
    free(has_text ? message : NULL);
    tarry_error_release(error);
    return blamed;
}

static tarry_error *change(const recoder *self, weight *item) {
    const int64_t bits = is_sensitive(item->name) ? 8 : self->bits;
    tarry_scope *scope = tarry_scope_open(tarry_array_engine(item->array));
    tarry_array *result = tarry_array_retain(
        self->bits ? tarry_op_quantize(scope, item->array, bits, self->group_size)
                   : tarry_op_dequantize(scope, item->array, item->scheme, self->dtype));
    tarry_error *error = tarry_scope_close(scope);
    tarry_array_release(item->array);
    item->array = result;
    if (error || (error = tarry_array_wait_to_read(result, TARRY_FOREVER)))
        return blame(item->name, error);
    item->scheme = !self->bits ? TARRY_NO_SCHEME
                   : bits == 4 ? TARRY_SCHEME_INT4
                               : TARRY_SCHEME_INT8;
    return NULL;
}

tarry_error *recode(recoder *self, weight *item) {
    if (!recoder_has_work(self))
        return NULL;
    const uint64_t bytes = bytes_in(item->array);
    const bool changes =
        self->bits ? is_quantisable(self, item->array) : item->scheme != TARRY_NO_SCHEME;
    tarry_error *error = changes ? change(self, item) : NULL;
    self->seen++;
    self->changed += changes;
    self->new_bytes += bytes_in(item->array);
    progress_add(&self->bar, bytes);
    return error;
}

void recoder_end(const recoder *self, bool succeeded) {
    if (!recoder_has_work(self))
        return;
    progress_end();
    if (succeeded)
        printf("%squantised %zu of %zu arrays: %.1f MB became %.1f MB\n", self->bits ? "" : "de",
               self->changed, self->seen, (double)self->bar.done / 1e6,
               (double)self->new_bytes / 1e6);
}
