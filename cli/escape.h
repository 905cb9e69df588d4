/* Text from files and arguments, made safe for a terminal. */
#ifndef TARRY_CLI_ESCAPE_H
#define TARRY_CLI_ESCAPE_H

#include <stdio.h>

/* Writes a backslash as \\, and as \xNN each byte that is not UTF-8 or is part of a control
 * character. Gives the number of characters that this makes. With a NULL stream it only counts. */
size_t write_escaped(FILE *stream, const char *text);

/* The same for the characters that begin in the first `size` bytes. */
size_t write_escaped_part(FILE *stream, const char *text, size_t size);

#endif
