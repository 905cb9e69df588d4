/* Replaces what a terminal would act on with escapes. */
#include "cli/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The length of the character that starts here, or 0 if it is a control or is not UTF-8. Some
 * terminals obey U+0080 to U+009F too, and the lone bytes with those values. */
static size_t printable_length(const unsigned char *at) {
    static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (*at < 0xc0 || *at >= 0xf8)
        return *at >= ' ' && *at < 0x7f;
    size_t length = 2 + (*at >= 0xe0) + (*at >= 0xf0);
    uint32_t point = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3fU);
    }
    bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= smallest[length] && point <= 0x10ffff && !is_surrogate ? length : 0;
}

size_t write_escaped_part(FILE *stream, const char *text, size_t size) {
    size_t width = 0;
    for (const char *end = text + size; text < end;) {
        size_t length = printable_length((const unsigned char *)text);
        if (stream && length == 0)
            fprintf(stream, "\\x%02x", (unsigned char)*text);
        else if (stream)
            fprintf(stream, "%s%.*s", *text == '\\' ? "\\" : "", (int)length, text);
        width += length == 0 ? strlen("\\xNN") : 1 + (*text == '\\');
        text += length > 0 ? length : 1;
    }
    return width;
}

size_t write_escaped(FILE *stream, const char *text) {
    return write_escaped_part(stream, text, strlen(text));
}
