/* JSON headers, within limits that bound jansson's recursion and memory. */
#ifndef TARRY_FORMATS_BASE_JSON_H
#define TARRY_FORMATS_BASE_JSON_H

#include <jansson.h>

#include "engine/system/files/source.h"

/* The size of the UTF-8 byte order mark that the text starts with, or 0. */
size_t tarry__bom_size(const char *text);

/* Fails if the text is past the limits. */
tarry_error *tarry__json_check(const char *text, size_t size);

/* Parses the object that fills `size` bytes of text. A key that comes twice is refused. */
tarry_error *tarry__json_parse(const char *text, size_t size, json_t **out);

/* The same for part of a file, which it reads as other programs do: of equal keys the last counts,
 * a number out of range is some float, and text may have NULs, for which all keys and strings are
 * escaped. */
tarry_error *tarry__json_read(const tarry__source *source, uint64_t offset, uint64_t size,
                              json_t **out);

/* The text of such a key or string, with C0 80 for each NUL, to free. NULL when out of memory. */
char *tarry__json_unescape(const char *escaped);

/* Gives text to free, unless it would be past the limits for reading it back. */
tarry_error *tarry__json_format(const json_t *value, size_t flags, char **out);

#endif
