/* Checking a node against its op, and keeping a copy of it. */
#include "graph/node/node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/floats.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/rows.h"

enum {
    LONGEST_NAME = 200, /* in an origin */
    ORIGIN_ROOM = 3 * LONGEST_NAME + 64
};

static tarry_error *check_links(const tarry__graph_node *node) {
    const tarry_op *op = node->op;
    bool is_variadic = op->input_count == 1 && op->inputs->type == TARRY_PARAM_ARRAYS;
    if (!is_variadic && node->input_count > op->input_count)
        return tarry__invalid("takes %zu inputs, but got %zu", op->input_count, node->input_count);
    for (size_t i = 0; i < (is_variadic ? node->input_count : op->input_count); i++) {
        const tarry_param *param = &op->inputs[is_variadic ? 0 : i];
        if ((i >= node->input_count || !node->inputs[i]) && !(param->flags & TARRY_PARAM_OPTIONAL))
            return tarry__invalid("the input %s is missing", param->name);
    }
    if (!(op->flags & TARRY_OP_LIST) && node->output_count > op->output_count)
        return tarry__invalid("gives %zu outputs, but got %zu names for them", op->output_count,
                              node->output_count);
    return NULL;
}

static tarry__graph_value *source_of(const tarry__graph_node *node, size_t attr) {
    return node->sources && attr < node->attr_count ? node->sources[attr] : NULL;
}

/* An attribute that has a source is checked in each run, and stays none here. `given` holds what
 * the lists in `attrs` may point to. */
static tarry_error *resolve_attrs(const tarry__graph_node *node, tarry_value *given,
                                  tarry_value *attrs) {
    TARRY__DEFAULT_FLOATS;
    const tarry_op *op = node->op;
    if (node->attr_count > op->attr_count)
        return tarry__invalid("takes %zu attributes, but got %zu", op->attr_count,
                              node->attr_count);
    for (size_t i = 0; i < node->attr_count; i++) {
        if (source_of(node, i))
            given[i] = tarry__int_value(op->attrs[i].type == TARRY_PARAM_DTYPE ? TARRY_BOOL : 0);
        else
            given[i] = node->attrs ? node->attrs[i] : (tarry_value){0};
    }
    tarry_error *error = tarry__attrs_resolve(attrs, op, given, node->attr_count);
    for (size_t i = 0; !error && i < node->attr_count; i++)
        attrs[i] = tarry__unless(source_of(node, i), attrs[i]);
    return error;
}

/* Copies `size` bytes to the free end of a block, and gives where they went. */
static void *append(char **end, const void *bytes, size_t size) {
    void *start = *end;
    if (size > 0)
        *end = mempcpy(start, bytes, size);
    return start;
}

/* How much of a name an origin has. A cut falls between two characters of UTF-8. */
static int shown_length(const char *name) {
    size_t length = strnlen(name, LONGEST_NAME);
    while (length > LONGEST_NAME - 3 && (name[length] & 0xc0) == 0x80)
        length--;
    return (int)length;
}

/* The error of a plain op has that op's name already. Gives the size of the text. */
static size_t write_origin(const tarry__graph_node *node, char text[ORIGIN_ROOM]) {
    const char *value = "";
    for (size_t i = node->output_count; i-- > 0;)
        value = node->outputs[i] ? node->outputs[i]->name : value;
    int length = 0;
    if (node->name && *node->name)
        length = snprintf(text, ORIGIN_ROOM, "node '%.*s', ", shown_length(node->name), node->name);
    length += snprintf(text + length, (size_t)(ORIGIN_ROOM - length), "computing '%.*s'%s%.*s",
                       shown_length(value), value, node->kind ? " by " : "", LONGEST_NAME,
                       node->kind ? node->kind : "");
    return (size_t)length + 1;
}

static tarry__graph_node *copy_node(const tarry__graph_node *node, const tarry__growable *captures,
                                    const tarry_value *attrs, size_t attr_count) {
    const size_t link = sizeof(tarry__graph_value *),
                 capture_count = captures ? captures->count : 0;
    tarry__graph_value *sources[TARRY__MAX_ATTRS];
    char origin[ORIGIN_ROOM];
    const size_t origin_size = write_origin(node, origin);
    size_t source_count = 0, size = sizeof *node + attr_count * sizeof *attrs + origin_size;
    for (size_t i = 0; i < attr_count; i++) {
        sources[i] = source_of(node, i);
        source_count += sources[i] != NULL;
        size += attrs[i].count * sizeof(int64_t);
    }
    const size_t input_count = node->input_count + source_count + capture_count;
    tarry__graph_node *copy = malloc(size + (input_count + node->output_count + attr_count) * link);
    if (!copy)
        return NULL;

    *copy = *node;
    char *end = (char *)(copy + 1);
    tarry_value *kept = append(&end, attrs, attr_count * sizeof *attrs);
    for (size_t i = 0; i < attr_count; i++)
        kept[i].list = append(&end, attrs[i].list, attrs[i].count * sizeof(int64_t));
    copy->attrs = kept;
    copy->attr_count = attr_count;
    copy->sources = source_count > 0 ? append(&end, sources, attr_count * link) : NULL;
    copy->outputs = append(&end, node->outputs, node->output_count * link);
    copy->inputs = append(&end, node->inputs, node->input_count * link);
    for (size_t i = 0; i < attr_count; i++)
        append(&end, &sources[i], sources[i] ? link : 0);
    append(&end, captures ? captures->items : NULL, capture_count * link);
    copy->origin = (tarry__origin){append(&end, origin, origin_size), origin_size};
    copy->name = NULL;
    copy->own_input_count = node->input_count;
    copy->input_count = input_count;
    return copy;
}

tarry_error *tarry__graph_node_create(const tarry__graph_node *node,
                                      const tarry__growable *captures, tarry__graph_node **out) {
    const tarry_op *op = node->op;
    tarry_value given[TARRY__MAX_ATTRS], attrs[TARRY__MAX_ATTRS] = {0};
    tarry_error *error = op && !node->fn ? check_links(node) : NULL;
    if (op && !error)
        error = resolve_attrs(node, given, attrs);
    tarry__graph_node *copy =
        error ? NULL : copy_node(node, captures, attrs, op ? op->attr_count : 0);
    if (!copy) {
        free(node->data);
        return error ? tarry__error_wrap(error, "%s", op->name) : tarry__no_memory();
    }
    if (op && !copy->kind)
        copy->kind = op->name;
    if (op && !tarry__is_builtin(op))
        copy->flags |= TARRY__GRAPH_NODE_VARIES;
    if (op == &tarry__op_shape_of.op)
        copy->flags |= TARRY__GRAPH_NODE_READS_SHAPES;
    for (size_t i = 0; i < copy->attr_count; i++) {
        if (tarry_generator_retain(copy->attrs[i].generator))
            copy->flags |= TARRY__GRAPH_NODE_VARIES;
    }
    *out = copy;
    return NULL;
}

void tarry__graph_node_free(tarry__graph_node *node) {
    for (size_t i = 0; i < node->attr_count; i++)
        tarry_generator_release(node->attrs[i].generator);
    free(node->data);
    free(node);
}
