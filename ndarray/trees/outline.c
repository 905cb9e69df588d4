/* Writing and reading outlines. */
#include "ndarray/trees/outline.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "engine/base/floats.h"
#include "engine/base/text.h"
#include "ndarray/formats/base/json.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/print/decimal.h"
#include "ndarray/trees/walk.h"

static void write_float(FILE *stream, double real) {
    if (isfinite(real))
        fputs(tarry__format_float(real, TARRY_F64).text, stream);
    else
        fprintf(stream, "[\"float\",\"%s\"]", tarry__format_float(real, TARRY_F64).text);
}

static void write_complex(FILE *stream, const tarry_value *value) {
    double imaginary = 0;
    memcpy(&imaginary, &value->integer, sizeof imaginary);
    fputs("[\"complex\",", stream);
    write_float(stream, value->real);
    fputc(',', stream);
    write_float(stream, imaginary);
    fputc(']', stream);
}

static void write_value(FILE *stream, const tarry_value *value) {
    if (value->kind == TARRY_VALUE_NONE)
        fputs("null", stream);
    else if (value->kind == TARRY_VALUE_BOOL)
        fputs(value->integer ? "true" : "false", stream);
    else if (value->kind == TARRY_VALUE_INT)
        fprintf(stream, "%" PRId64, value->integer);
    else if (value->kind == TARRY_VALUE_UINT)
        fprintf(stream, "[\"uint\",\"%" PRIu64 "\"]", (uint64_t)value->integer);
    else if (value->kind == TARRY_VALUE_COMPLEX)
        write_complex(stream, value);
    else
        write_float(stream, value->real);
}

static void write_children(FILE *stream, const tarry__tree_node *node, const size_t *positions) {
    fputc(node->kind == TARRY_NODE_DICT ? '{' : '[', stream);
    for (size_t i = 0; i < node->edges.count; i++) {
        const tarry__tree_edge *edge = tarry__tree_node_edge(node, i);
        if (i > 0)
            fputc(',', stream);
        if (edge->name) {
            tarry__write_quoted(stream, edge->name);
            fputc(':', stream);
        }
        fprintf(stream, "%zu", positions[edge->child]);
    }
    fputc(node->kind == TARRY_NODE_DICT ? '}' : ']', stream);
}

tarry_error *tarry__outline_write(const tarry_tree *tree, const tarry_node_id *order, size_t count,
                                  const size_t *positions, const json_t *ties, char **out) {
    TARRY__DEFAULT_FLOATS;
    size_t length = 0;
    FILE *stream = open_memstream(out, &length);
    if (!stream)
        return tarry__no_memory();
    for (size_t i = 0; i < count; i++) {
        const tarry__tree_node *node = tarry__tree_node_at(tree, order[i]);
        fputs(i == 0 ? "{\"nodes\":[" : ",", stream);
        if (node->kind == TARRY_NODE_ARRAY)
            fputs("[\"array\"]", stream);
        else if (node->kind == TARRY_NODE_VALUE)
            write_value(stream, &node->value);
        else if (node->kind == TARRY_NODE_TEXT)
            tarry__write_quoted(stream, node->text);
        else
            write_children(stream, node, positions);
    }
    fputc(']', stream);
    bool failed = json_array_size(ties) > 0 &&
                  (fputs(",\"views\":", stream) < 0 || json_dumpf(ties, stream, JSON_COMPACT) != 0);
    fputc('}', stream);
    tarry_error *error = tarry__text_close(stream, out);
    if (!error && failed)
        error = tarry__no_memory();
    return error ? error : tarry__json_check(*out, length);
}

static bool read_unsigned(const char *text, tarry_value *value) {
    char *end = NULL;
    errno = 0;
    *value = (tarry_value){TARRY_VALUE_UINT, .integer = (int64_t)strtoull(text, &end, 10)};
    return *text >= '0' && *text <= '9' && !*end && errno == 0;
}

static bool read_float(const json_t *item, double *real) {
    const char *tag = json_string_value(json_array_get(item, 0));
    const char *text = json_string_value(json_array_get(item, 1));
    *real = json_number_value(item);
    if (!tag || !text || json_array_size(item) != 2 || strcmp(tag, "float") != 0)
        return json_is_number(item);
    bool is_nan = strcmp(text, "nan") == 0, is_negative = *text == '-';
    double infinity = is_negative ? -INFINITY : INFINITY;
    *real = is_nan ? NAN : infinity;
    return is_nan || strcmp(text + is_negative, "inf") == 0;
}

static bool read_complex(const json_t *item, tarry_value *value) {
    double real = 0, imaginary = 0;
    bool is_valid = json_array_size(item) == 3 && read_float(json_array_get(item, 1), &real) &&
                    read_float(json_array_get(item, 2), &imaginary);
    *value = tarry__complex_value(real, imaginary);
    return is_valid;
}

/* A list that starts with a string stands for a leaf that JSON has no form for. */
static bool read_tagged(const json_t *item, const char *tag, tarry_node *node) {
    const char *text = json_string_value(json_array_get(item, 1));
    if (strcmp(tag, "array") == 0) {
        node->kind = TARRY_NODE_ARRAY;
        return json_array_size(item) == 1;
    }
    if (strcmp(tag, "uint") == 0)
        return text && json_array_size(item) == 2 && read_unsigned(text, &node->value);
    if (strcmp(tag, "complex") == 0)
        return read_complex(item, &node->value);
    node->value.kind = TARRY_VALUE_FLOAT;
    return read_float(item, &node->value.real);
}

static bool read_node(const json_t *item, tarry_node *node) {
    *node = (tarry_node){.kind = TARRY_NODE_VALUE};
    const char *tag = json_string_value(json_array_get(item, 0));
    if (tag)
        return read_tagged(item, tag, node);
    if (json_is_object(item) || json_is_array(item))
        node->kind = json_is_object(item) ? TARRY_NODE_DICT : TARRY_NODE_LIST;
    else if (json_is_string(item))
        *node = (tarry_node){.kind = TARRY_NODE_TEXT, .text = json_string_value(item)};
    else if (json_is_boolean(item))
        node->value = (tarry_value){TARRY_VALUE_BOOL, .integer = json_is_true(item)};
    else if (json_is_integer(item))
        node->value = (tarry_value){TARRY_VALUE_INT, .integer = json_integer_value(item)};
    else if (json_is_real(item))
        node->value = (tarry_value){TARRY_VALUE_FLOAT, .real = json_real_value(item)};
    return true;
}

static tarry_error *read_link(tarry_tree *tree, tarry_node_id parent, const char *name,
                              const json_t *child, size_t count) {
    if (!json_is_integer(child) || (uint64_t)json_integer_value(child) >= count)
        return tarry__errorf(TARRY_ERR_FORMAT, "a child of node %zu is none of the %zu nodes",
                             parent, count);
    return tarry__tree_add_edge(tree, parent, name, name ? strlen(name) : 0,
                                (tarry_node_id)json_integer_value(child));
}

static tarry_error *add_item(tarry_tree *tree, json_t *item, size_t count) {
    tarry_node node;
    if (!read_node(item, &node))
        return tarry__errorf(TARRY_ERR_FORMAT, "node %zu is of no known form", tree->nodes.count);
    tarry_node_id id = 0;
    tarry_error *error = tarry__tree_add(tree, &node, &id);
    for (size_t i = 0; !error && node.kind == TARRY_NODE_LIST && i < json_array_size(item); i++)
        error = read_link(tree, id, NULL, json_array_get(item, i), count);
    for (void *at = json_object_iter(item); !error && at; at = json_object_iter_next(item, at))
        error = read_link(tree, id, json_object_iter_key(at), json_object_iter_value(at), count);
    return error;
}

tarry_error *tarry__outline_read(tarry_tree *tree, const char *text, size_t length, json_t **ties) {
    TARRY__DEFAULT_FLOATS;
    json_t *outline = NULL;
    tarry_error *error = tarry__json_parse(text, length, &outline);
    json_t *items = json_object_get(outline, "nodes");
    size_t count = json_array_size(items);
    if (!error && count == 0)
        error = tarry__errorf(TARRY_ERR_FORMAT, "it lists no nodes");
    else if (count > TARRY__MAX_PATHS)
        error = tarry__errorf(TARRY_ERR_LIMIT, "it has more than %d nodes", TARRY__MAX_PATHS);
    for (size_t i = 0; !error && i < count; i++)
        error = add_item(tree, json_array_get(items, i), count);
    *ties = json_incref(json_object_get(outline, "views"));
    json_decref(outline);
    return error ? tarry__error_wrap(error, "%s", TARRY_TREE_KEY) : NULL;
}
