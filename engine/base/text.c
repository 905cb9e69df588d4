/* Checking UTF-8, quoting it, and handing text to the user. */
#include "engine/base/text.h"

#include <stdlib.h>

#include "engine/base/error.h"

size_t tarry__character_length(const unsigned char *at) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xc0 || at[0] >= 0xf8)
        return 0;
    size_t length = 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    uint32_t point = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= smallest[length] && point <= 0x10ffff && !surrogate ? length : 0;
}

bool tarry__is_utf8(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    for (size_t length = 1; *at && length > 0; at += length)
        length = tarry__character_length(at);
    return !*at;
}

void tarry__write_quoted_bytes(FILE *file, const char *text, size_t size) {
    fputc('"', file);
    for (const unsigned char *at = (const unsigned char *)text, *end = at + size; at < end;) {
        size_t length = tarry__character_length(at);
        if (length == 0)
            fputs("\\ufffd", file);
        else if (*at == '"' || *at == '\\')
            fprintf(file, "\\%c", *at);
        else if (*at < ' ' || *at == 0x7f)
            fprintf(file, "\\u%04x", *at);
        else
            fwrite(at, 1, length, file);
        at += length > 0 ? length : 1;
    }
    fputc('"', file);
}

tarry_error *tarry__text_close(FILE *stream, char **text) {
    bool failed = ferror(stream);
    if (fclose(stream) == 0 && !failed && *text)
        return NULL;
    free(*text);
    *text = NULL;
    return tarry__no_memory();
}

void tarry_text_release(char *text) {
    free(text);
}
