/* Checking, parsing and formatting the JSON of headers. */
#include "ndarray/formats/base/json.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/floats.h"

enum {
    MAX_SIZE = 100000000, /* as in the safetensors library */
    MAX_DEPTH = 64,
    MAX_VALUES = 4000000
};

size_t tarry__bom_size(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static tarry_error *check_size(uint64_t size) {
    if (size <= MAX_SIZE)
        return NULL;
    return tarry__errorf(TARRY_ERR_LIMIT, "a header of %" PRIu64 " bytes is past the limit of %d",
                         size, MAX_SIZE);
}

/* Counts brackets and commas outside strings. Whether they make sense is for jansson to say. */
static tarry_error *check_structure(const char *text, size_t size) {
    size_t depth = 0, values = 0;
    bool in_string = false;
    for (size_t i = 0; i < size; i++) {
        char next = text[i];
        in_string ^= next == '"';
        if (in_string) {
            i += next == '\\';
            continue;
        }
        bool opens = next == '{' || next == '[';
        depth += opens;
        depth -= depth > 0 && (next == '}' || next == ']');
        values += opens || next == ',';
        if (depth > MAX_DEPTH)
            return tarry__errorf(TARRY_ERR_LIMIT, "the JSON nests deeper than the limit of %d",
                                 MAX_DEPTH);
        if (values > MAX_VALUES)
            return tarry__errorf(TARRY_ERR_LIMIT, "the JSON has more than the limit of %d values",
                                 MAX_VALUES);
    }
    return NULL;
}

tarry_error *tarry__json_check(const char *text, size_t size) {
    tarry_error *error = check_size(size);
    return error ? error : check_structure(text, size);
}

static tarry_error *parse(const char *text, size_t size, size_t flags, json_t **out) {
    TARRY__DEFAULT_FLOATS;
    json_error_t failure;
    json_t *value = json_loadb(text, size, flags, &failure);
    if (json_is_object(value)) {
        *out = value;
        return NULL;
    }
    if (value) {
        json_decref(value);
        return tarry__malformed("the JSON is not an object");
    }
    if (!failure.text[0] || json_error_code(&failure) == json_error_out_of_memory)
        return tarry__no_memory();
    return tarry__malformed("bad JSON at line %d, column %d: %s", failure.line, failure.column,
                            failure.text);
}

tarry_error *tarry__json_parse(const char *text, size_t size, json_t **out) {
    tarry_error *error = tarry__json_check(text, size);
    return error ? error : parse(text, size, JSON_REJECT_DUPLICATES, out);
}

static bool spells_character_0_or_1(const char *text) {
    return strncmp(text, "\\u000", 5) == 0 && (text[5] == '0' || text[5] == '1');
}

/* jansson takes no NUL in a key, so the characters 0 and 1 become a 1 and their digit. JSON can
 * only spell them as escapes. Gives the new size, and with NULL for `to` does nothing else. */
static size_t escape(char *to, const char *text, size_t size) {
    size_t length = 0;
    for (size_t i = 0, step; i < size; i += step) {
        bool is_special = text[i] == '\\' && spells_character_0_or_1(text + i);
        step = is_special ? 6 : text[i] == '\\' && i + 1 < size ? 2 : 1;
        if (to && is_special)
            *(char *)mempcpy(to + length, "\\u0001", 6) = text[i + 5];
        else if (to)
            memcpy(to + length, text + i, step);
        length += step + is_special;
    }
    return length;
}

char *tarry__json_unescape(const char *escaped) {
    char *text = strdup(escaped), *to = text;
    if (!text)
        return NULL;
    while (*escaped) {
        char next = *escaped++;
        if (next == '\1' && *escaped++ == '0')
            to = mempcpy(to, "\xc0\x80", 2);
        else
            *to++ = next;
    }
    *to = '\0';
    return text;
}

/* The size of the token, if it is a number that Python writes and jansson refuses, or else 0. */
static size_t measure_odd_number(const char *token) {
    size_t size = strspn(token, "-0123456789"), sign = *token == '-';
    if (strncmp(token, "NaN", 3) == 0)
        return 3;
    if (strncmp(token + sign, "Infinity", 8) == 0)
        return sign + 8;
    if (size < 19 || (token[size] && strchr(".eE", token[size])))
        return 0;
    errno = 0;
    (void)strtoll(token, NULL, 10);
    return errno == ERANGE ? size : 0;
}

/* They become 0.0, as no reader takes a float: it is either ignored or refused. */
static void blank_odd_numbers(char *text, size_t size) {
    bool in_string = false;
    for (size_t i = 0; i + 1 < size; i++) {
        in_string ^= text[i] == '"';
        if (in_string) {
            i += text[i] == '\\';
        } else if (text[i] && strchr(":,[", text[i])) {
            char *token = text + i + 1 + strspn(text + i + 1, " \t\r\n");
            size_t length = measure_odd_number(token);
            if (length > 0)
                memset(mempcpy(token, "0.0", 3), ' ', length - 3);
        }
    }
}

/* The text has a zero after its `size` bytes. */
static tarry_error *parse_escaped(char *text, size_t size, json_t **out) {
    tarry_error *error = check_structure(text, size);
    if (error)
        return error;
    blank_odd_numbers(text, size);
    size_t escaped_size = escape(NULL, text, size);
    if (escaped_size == size)
        return parse(text, size, 0, out);
    char *escaped = malloc(escaped_size);
    if (!escaped)
        return tarry__no_memory();
    error = parse(escaped, escape(escaped, text, size), 0, out);
    free(escaped);
    return error;
}

tarry_error *tarry__json_read(const tarry__source *source, uint64_t offset, uint64_t size,
                              json_t **out) {
    tarry_error *error = check_size(size);
    if (error)
        return error;
    if (offset + size > source->size)
        return tarry__malformed("truncated: the header ends at byte %" PRIu64
                                ", but the file has %" PRIu64,
                                offset + size, source->size);
    char *text = calloc((size_t)size + 1, 1);
    if (!text)
        return tarry__no_memory();
    error = tarry__source_read(source, offset, text, (size_t)size);
    if (!error)
        error =
            parse_escaped(text + tarry__bom_size(text), (size_t)size - tarry__bom_size(text), out);
    free(text);
    return error;
}

/* json_dumps would use whatever allocator the host has given jansson. */
tarry_error *tarry__json_format(const json_t *value, size_t flags, char **out) {
    size_t size = json_dumpb(value, NULL, 0, flags);
    tarry_error *error = check_size(size);
    if (error)
        return error;
    char *text = size > 0 ? calloc(size + 1, 1) : NULL;
    if (!text || json_dumpb(value, text, size, flags) != size)
        error = tarry__no_memory();
    else
        error = check_structure(text, size);
    if (error)
        free(text);
    else
        *out = text;
    return error;
}
