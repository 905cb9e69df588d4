/* Buffers the file, and holds each field to its end and to the limit of a header. */
#include "ndarray/formats/gguf/cursor.h"

#include <inttypes.h>
#include <string.h>

#include "engine/base/bounds.h"
#include "engine/base/text.h"

enum {
    MAX_HEADER_BYTES = 100000000
};

void tarry__gguf_check(tarry__gguf_cursor *self, tarry_error *error) {
    if (self->error)
        tarry_error_release(error);
    else
        self->error = error;
}

static bool has_room(tarry__gguf_cursor *self, uint64_t size) {
    if (!self->error && size > self->source->size - self->position)
        self->error = tarry__malformed("truncated: the header needs %" PRIu64
                                       " bytes from byte %" PRIu64 ", but the file has %" PRIu64,
                                       size, self->position, self->source->size);
    if (!self->error && size > MAX_HEADER_BYTES - self->position)
        self->error = tarry__errorf(
            TARRY_ERR_LIMIT, "the header is longer than the limit of %d bytes", MAX_HEADER_BYTES);
    return !self->error;
}

static void read_bytes(tarry__gguf_cursor *self, char *to, size_t size) {
    while (size > 0 && has_room(self, size)) {
        if (self->used == self->filled) {
            self->used = 0;
            self->filled =
                (size_t)TARRY__MIN(sizeof self->buffer, self->source->size - self->position);
            self->error =
                tarry__source_read(self->source, self->position, self->buffer, self->filled);
        }
        const size_t step = self->error ? 0 : TARRY__MIN(size, self->filled - self->used);
        memcpy(to, self->buffer + self->used, step);
        to += step;
        size -= step;
        self->used += step;
        self->position += step;
    }
}

uint64_t tarry__gguf_number(tarry__gguf_cursor *self, size_t size) {
    uint64_t number = 0;
    read_bytes(self, (char *)&number, size);
    return self->error ? 0 : number;
}

bool tarry__gguf_string(tarry__gguf_cursor *self) {
    const uint64_t size = tarry__gguf_number(self, sizeof size);
    if (!has_room(self, size))
        return false;
    self->text.count = 0;
    char *text = tarry__growable_extend(&self->text, 1, (size_t)size + 1);
    if (!text) {
        self->error = tarry__no_memory();
        return false;
    }
    read_bytes(self, text, (size_t)size);
    text[size] = '\0';
    return !self->error;
}

char *tarry__gguf_text(tarry__gguf_cursor *self) {
    if (!tarry__gguf_string(self))
        return NULL;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    const unsigned char *at = self->text.items, *end = at + self->text.count - 1;
    for (size_t length; stream && at < end; at += TARRY__MAX(length, 1)) {
        length = tarry__character_length(at);
        if (*at && length > 0)
            fwrite(at, 1, length, stream);
        else
            fputs(*at ? "\xef\xbf\xbd" : "\xc0\x80", stream);
    }
    self->error = stream ? tarry__text_close(stream, &text) : tarry__no_memory();
    return text;
}
