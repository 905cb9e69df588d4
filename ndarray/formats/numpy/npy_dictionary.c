/* Parses the dictionary of a .npy header, as Python 2, Python 3 and other languages write it:
 *
 *     {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
 *
 * The text ends in a zero, which no rule accepts, so no step needs to know the length. */
#include "ndarray/formats/numpy/npy_dictionary.h"

#include <string.h>

#include "engine/base/bounds.h"
#include "engine/base/error.h"

typedef struct {
    const char *start, *at;
} cursor;

typedef struct {
    const char *text;
    size_t size;
} span;

static tarry_error *expected(const cursor *input, const char *what) {
    return tarry__malformed("the header lacks %s at character %td", what,
                            input->at - input->start + 1);
}

static void skip_space(cursor *input) {
    input->at += strspn(input->at, " \t\r\n");
}

static bool take(cursor *input, const char *token) {
    skip_space(input);
    size_t size = strlen(token);
    if (strncmp(input->at, token, size) != 0)
        return false;
    input->at += size;
    return true;
}

static bool is_quote(char character) {
    return character == '\'' || character == '"';
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

/* Gives what lies between the quotes, with any escapes left in. */
static bool take_string(cursor *input, span *string) {
    skip_space(input);
    const char *quote = input->at + (*input->at == 'u');
    if (!is_quote(*quote))
        return false;
    const char *end = quote + 1;
    for (; *end != *quote; end++) {
        end += *end == '\\';
        if (!*end)
            return false;
    }
    *string = (span){quote + 1, (size_t)(end - quote - 1)};
    input->at = end + 1;
    return true;
}

/* Passes over a list or tuple. Only its depth is counted, so any nesting costs no stack. */
static bool take_nested(cursor *input, span *whole) {
    skip_space(input);
    const char *start = input->at;
    if (*start != '[' && *start != '(')
        return false;
    size_t depth = 0;
    do {
        char next = *input->at;
        if (!next || (is_quote(next) && !take_string(input, whole)))
            return false;
        depth += next == '[' || next == '(';
        depth -= next == ']' || next == ')';
        input->at += !is_quote(next);
    } while (depth > 0);
    *whole = (span){start, (size_t)(input->at - start)};
    return true;
}

static tarry_error *parse_descr(tarry__npy_dictionary *dictionary, cursor *input) {
    span descr;
    if (!take_string(input, &descr) && !take_nested(input, &descr))
        return expected(input, "a dtype");
    /* It goes into messages, and its encoding depends on the version: keep printable ASCII. */
    size_t size = TARRY__MIN(descr.size, sizeof dictionary->descr - 1);
    for (size_t i = 0; i < size; i++)
        dictionary->descr[i] = descr.text[i] >= ' ' && descr.text[i] <= '~' ? descr.text[i] : '?';
    dictionary->descr[size] = '\0';
    return NULL;
}

static tarry_error *parse_order(tarry__npy_dictionary *dictionary, cursor *input) {
    dictionary->fortran_order = take(input, "True");
    if (dictionary->fortran_order || take(input, "False"))
        return NULL;
    return expected(input, "True or False");
}

static tarry_error *parse_dimension(int64_t *dimension, cursor *input) {
    skip_space(input);
    if (!is_digit(*input->at))
        return expected(input, "a dimension of 0 or more");
    for (*dimension = 0; is_digit(*input->at); input->at++) {
        if (__builtin_mul_overflow(*dimension, 10, dimension) ||
            __builtin_add_overflow(*dimension, *input->at - '0', dimension))
            return tarry__errorf(TARRY_ERR_LIMIT, "a dimension overflows 64 bits");
    }
    input->at += *input->at == 'L'; /* a long of Python 2 */
    return NULL;
}

/* What follows an item: a comma, which may also end the list, or the closing bracket. */
static bool take_separator(cursor *input, char closing) {
    return take(input, ",") || *input->at == closing;
}

static tarry_error *parse_shape(tarry__npy_dictionary *dictionary, cursor *input) {
    if (!take(input, "("))
        return expected(input, "a tuple for the shape");
    for (dictionary->ndim = 0; !take(input, ")");) {
        int64_t dimension = 0;
        tarry_error *error = parse_dimension(&dimension, input);
        if (error)
            return error;
        if (dictionary->ndim == TARRY_MAX_NDIM)
            return tarry__errorf(TARRY_ERR_LIMIT,
                                 "the shape has more than the limit of %d dimensions",
                                 TARRY_MAX_NDIM);
        dictionary->shape[dictionary->ndim++] = dimension;
        if (!take_separator(input, ')'))
            return expected(input, "',' or ')'");
    }
    return NULL;
}

static const struct {
    const char *key;
    tarry_error *(*parse)(tarry__npy_dictionary *dictionary, cursor *input);
} fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

enum {
    FIELD_COUNT = sizeof fields / sizeof *fields
};

static tarry_error *parse_field(tarry__npy_dictionary *dictionary, cursor *input, bool *seen) {
    cursor before = *input;
    span key;
    if (!take_string(input, &key))
        return expected(input, "a key or '}'");
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (strlen(fields[i].key) != key.size || memcmp(fields[i].key, key.text, key.size) != 0)
            continue;
        if (seen[i])
            return tarry__malformed("the header has '%s' twice", fields[i].key);
        seen[i] = true;
        return take(input, ":") ? fields[i].parse(dictionary, input) : expected(input, "':'");
    }
    return expected(&before, "'descr', 'fortran_order' or 'shape'");
}

tarry_error *tarry__npy_parse(tarry__npy_dictionary *dictionary, const char *text, size_t size) {
    cursor input = {text, text};
    bool seen[FIELD_COUNT] = {false};
    if (!take(&input, "{"))
        return expected(&input, "'{'");
    while (!take(&input, "}")) {
        tarry_error *error = parse_field(dictionary, &input, seen);
        if (error)
            return error;
        if (!take_separator(&input, '}'))
            return expected(&input, "',' or '}'");
    }
    skip_space(&input);
    if (input.at != text + size)
        return tarry__malformed("the header goes on after its dictionary, at character %td",
                                input.at - text + 1);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!seen[i])
            return tarry__malformed("the header lacks '%s'", fields[i].key);
    }
    return NULL;
}
