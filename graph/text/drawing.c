/* Writing the shapes and edges of a drawing.
 *
 * Users' text is only ever in labels. A shape's id is made of its graph's number, a letter for its
 * kind, and its index. */
#include "graph/text/drawing.h"

#include <stdlib.h>

#include "graph/text/printable.h"

/* Graphviz refuses a label of more than 16 KiB. */
enum {
    MAX_CHARACTERS = 200,
    MAX_LINES = 8
};

typedef struct {
    FILE *stream;
    const tarry_graph *graph;
    size_t number;
    size_t *shapes; /* for each value: 0, or 1 more than the index of the shape that gives it */
} drawing;

/* Graphviz reads both backslash escapes and HTML's entities in a label. */
static void write_label(FILE *stream, const char *text) {
    for (size_t count = 0; *text && count < MAX_CHARACTERS; count++) {
        size_t length = tarry__printable_length(text);
        if (length == 0)
            fprintf(stream, "\\\\x%02x", (unsigned char)*text);
        else if (*text == '&')
            fputs("&amp;", stream);
        else
            fprintf(stream, "%s%.*s", *text == '"' || *text == '\\' ? "\\" : "", (int)length, text);
        text += length > 0 ? length : 1;
    }
    fputs(*text ? "..." : "", stream);
}

static void draw_value(const drawing *self, char letter, size_t index,
                       const tarry__graph_value *value, const char *look) {
    tarry__type type = tarry__graph_value_type(value);
    fprintf(self->stream, "  g%zu%c%zu [%s, label=\"", self->number, letter, index, look);
    write_label(self->stream, value->name);
    if (type.dtype != TARRY_NO_DTYPE || type.ndim != TARRY_ANY_NDIM) {
        fputs("\\n", self->stream);
        write_label(self->stream, tarry__format_type(&type).text);
    }
    fputs("\"];\n", self->stream);
}

/* An input, a weight or a capture gets its shape when it is first needed. */
static void draw_source(const drawing *self, const tarry__graph_value *value) {
    if (self->shapes[value->id])
        return;
    self->shapes[value->id] = (size_t)value->id + 1;
    draw_value(self, 'v', value->id, value,
               value->weight     ? "shape=plain, fontcolor=gray40"
               : value->is_input ? "shape=ellipse"
                                 : "shape=ellipse, style=dashed");
}

static void draw_edge(const drawing *self, const tarry__graph_value *value, char letter,
                      size_t index) {
    draw_source(self, value);
    fprintf(self->stream, "  g%zu%c%zu -> g%zu%c%zu;\n", self->number, value->producer ? 'n' : 'v',
            self->shapes[value->id] - 1, self->number, letter, index);
}

/* The index past the last node of the op that starts at this one. */
static size_t end_of_op(const tarry_graph *graph, size_t start) {
    size_t end = start + 1;
    while (end < graph->nodes.count && tarry__graph_node_at(graph, end)->is_sequel)
        end++;
    return end;
}

static void draw_op(const drawing *self, size_t start, size_t end) {
    fprintf(self->stream, "  g%zun%zu [label=\"", self->number, start);
    write_label(self->stream, tarry__graph_node_at(self->graph, start)->kind);
    size_t lines = 0;
    for (size_t i = start; i < end; i++) {
        const tarry__graph_node *node = tarry__graph_node_at(self->graph, i);
        for (size_t j = 0; j < node->output_count; j++) {
            const tarry__graph_value *value = node->outputs[j];
            if (value)
                self->shapes[value->id] = start + 1;
            if (value && !value->is_hidden && lines++ <= MAX_LINES) {
                fputs("\\n", self->stream);
                write_label(self->stream, lines > MAX_LINES ? "..." : value->name);
            }
        }
    }
    fputs("\"];\n", self->stream);
}

static void draw_operands(const drawing *self, const tarry__graph_node *node, size_t op) {
    for (size_t i = 0; i < node->input_count; i++) {
        const tarry__graph_value *value = node->inputs[i];
        if (value && (!value->is_hidden || value->is_input))
            draw_edge(self, value, 'n', op);
    }
}

static void draw_contents(const drawing *self) {
    const tarry_graph *graph = self->graph;
    const tarry__growable *inputs = &graph->roles[TARRY_GRAPH_INPUTS];
    const tarry__growable *outputs = &graph->roles[TARRY_GRAPH_OUTPUTS];
    for (size_t i = 0; i < inputs->count; i++)
        draw_source(self, tarry__graph_values(inputs)[i]);
    for (size_t start = 0, end = 0; start < graph->nodes.count; start = end) {
        end = end_of_op(graph, start);
        draw_op(self, start, end);
    }
    for (size_t i = 0, op = 0; i < graph->nodes.count; i++) {
        op = tarry__graph_node_at(graph, i)->is_sequel ? op : i;
        draw_operands(self, tarry__graph_node_at(graph, i), op);
    }
    for (size_t i = 0; i < outputs->count; i++) {
        draw_value(self, 'o', i, tarry__graph_values(outputs)[i], "shape=ellipse, style=bold");
        draw_edge(self, tarry__graph_values(outputs)[i], 'o', i);
    }
}

/* These edges come outside all clusters, since a cluster claims each shape that it mentions. */
static void point_to_bodies(FILE *stream, const tarry__graph_family *family, size_t number) {
    const tarry_graph *graph = tarry__graph_family_member(family, number);
    for (size_t i = 0, op = 0; i < graph->nodes.count; i++) {
        const tarry__graph_node *node = tarry__graph_node_at(graph, i);
        op = node->is_sequel ? op : i;
        for (size_t j = 0; j < 2 && node->bodies[j]; j++) {
            size_t body = tarry__graph_family_number(family, node->bodies[j]);
            const char *branch = j == 0 ? "then" : "else";
            fprintf(stream, "  g%zun%zu -> g%zu [style=dashed, lhead=cluster%zu, label=%s];\n",
                    number, op, body, body, node->bodies[1] ? branch : "body");
        }
    }
}

bool tarry__graph_draw(FILE *stream, const tarry__graph_family *family) {
    fputs("digraph {\n  compound=true;\n  node [shape=box];\n", stream);
    for (size_t number = 0; number < family->graphs.count; number++) {
        const tarry_graph *graph = tarry__graph_family_member(family, number);
        drawing self = {stream, graph, number, calloc(graph->values.count + 1, sizeof(size_t))};
        if (!self.shapes)
            return false;
        if (number > 0)
            fprintf(stream, "subgraph cluster%zu {\n  g%zu [shape=point, style=invis];\n", number,
                    number);
        draw_contents(&self);
        fputs(number > 0 ? "}\n" : "", stream);
        free(self.shapes);
    }
    for (size_t number = 0; number < family->graphs.count; number++)
        point_to_bodies(stream, family, number);
    fputs("}\n", stream);
    return true;
}
