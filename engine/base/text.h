/* Writing text that holds users' names. */
#ifndef TARRY_ENGINE_BASE_TEXT_H
#define TARRY_ENGINE_BASE_TEXT_H

#include <stdio.h>
#include <string.h>
#include <tarry/error.h>

/* The length of the UTF-8 character that starts here, or 0 if none does. */
size_t tarry__character_length(const unsigned char *at);

bool tarry__is_utf8(const char *text);

/* Writes a JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD. A NUL follows the
 * text, which may have others. */
void tarry__write_quoted_bytes(FILE *file, const char *text, size_t size);

static inline void tarry__write_quoted(FILE *file, const char *text) {
    tarry__write_quoted_bytes(file, text, strlen(text));
}

/* Closes a stream from open_memstream, and frees its text if any write to it failed. */
tarry_error *tarry__text_close(FILE *stream, char **text);

#endif
