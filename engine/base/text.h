/* Writing text that holds users' names. */
#ifndef TARRY_ENGINE_BASE_TEXT_H
#define TARRY_ENGINE_BASE_TEXT_H

#include <stdio.h>
#include <tarry/error.h>

/* The length of the UTF-8 character that starts here, or 0 if none does. */
size_t tarry__character_length(const unsigned char *at);

bool tarry__is_utf8(const char *text);

/* Writes a JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD. */
void tarry__write_quoted(FILE *file, const char *text);

/* Closes a stream from open_memstream, and frees its text if any write to it failed. */
tarry_error *tarry__text_close(FILE *stream, char **text);

#endif
