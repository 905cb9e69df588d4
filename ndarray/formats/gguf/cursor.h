/* Reading a GGUF header's fields in turn. After its first error a cursor reads only zeros, so
 * callers need look at the error only where they would loop or keep something. */
#ifndef TARRY_FORMATS_GGUF_CURSOR_H
#define TARRY_FORMATS_GGUF_CURSOR_H

#include "engine/base/growable.h"
#include "engine/system/files/source.h"

/* Start one as {.source = ...}, and free `text.items` at the end. */
typedef struct {
    const tarry__source *source;
    uint64_t position;
    tarry_error *error;
    tarry__growable text; /* the last string, and a NUL that is counted too */
    size_t used, filled;  /* of the buffer */
    char buffer[8192];
} tarry__gguf_cursor;

/* Keeps an error, which may be NULL, if it is the first. */
void tarry__gguf_check(tarry__gguf_cursor *self, tarry_error *error);

/* An unsigned integer of up to 8 bytes. */
uint64_t tarry__gguf_number(tarry__gguf_cursor *self, size_t size);

/* Reads a string into `text`, and gives whether all is well. */
bool tarry__gguf_string(tarry__gguf_cursor *self);

/* Reads a string, and gives it as UTF-8 to free, or NULL. A NUL becomes C0 80, and a byte that is
 * not UTF-8 becomes U+FFFD. */
char *tarry__gguf_text(tarry__gguf_cursor *self);

#endif
