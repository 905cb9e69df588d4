/* Counting what a graph has, and writing that in columns. */
#include "graph/text/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/text/printable.h"

enum {
    MAX_NAME_COLUMN = 60
};

/* Gives the number of characters. With a NULL stream it only counts. */
static size_t write_text(FILE *stream, const char *text) {
    size_t width = 0;
    while (*text) {
        size_t length = tarry__printable_length(text);
        if (stream && length == 0)
            fprintf(stream, "\\x%02x", (unsigned char)*text);
        else if (stream)
            fprintf(stream, "%s%.*s", *text == '\\' ? "\\" : "", (int)length, text);
        width += length == 0 ? strlen("\\xNN") : 1 + (*text == '\\');
        text += length > 0 ? length : 1;
    }
    return width;
}

static size_t widen(size_t column, const char *name) {
    size_t width = write_text(NULL, name);
    return width > column && width <= MAX_NAME_COLUMN ? width : column;
}

static void begin_row(FILE *stream, const char *name, size_t column) {
    fputs("  ", stream);
    size_t width = write_text(stream, name);
    fprintf(stream, "%*s  ", width < column ? (int)(column - width) : 0, "");
}

static void list_values(FILE *stream, const char *title, const tarry__growable *list) {
    tarry__graph_value *const *values = tarry__graph_values(list);
    size_t column = 0;
    for (size_t i = 0; i < list->count; i++)
        column = widen(column, values[i]->name);
    fprintf(stream, "%s: %zu\n", title, list->count);
    for (size_t i = 0; i < list->count; i++) {
        tarry__type type = tarry__graph_value_type(values[i]);
        begin_row(stream, values[i]->name, column);
        fputs(values[i]->kind & TARRY_GRAPH_OPTIONAL ? "optional " : "", stream);
        fputs(values[i]->kind & TARRY_GRAPH_SEQUENCE ? "sequence of " : "", stream);
        if (values[i]->narrow)
            fprintf(stream, "%s in ", values[i]->narrow);
        write_text(stream, tarry__format_type(&type).text);
        fputc('\n', stream);
    }
}

typedef struct {
    size_t weight_count;
    uint64_t weight_bytes; /* which stops at its largest value */
    tarry__growable kinds; /* of const char *, one for each op */
} tally;

static bool count_op(tally *self, const char *kind) {
    const char **place = tarry__growable_extend(&self->kinds, sizeof kind, 1);
    if (place)
        *place = kind;
    return place;
}

static void count_weight(tally *self, const tarry_array *array) {
    uint64_t bytes = (uint64_t)tarry_array_size(array) * tarry_dtype_size(tarry_array_dtype(array));
    self->weight_count++;
    if (__builtin_add_overflow(self->weight_bytes, bytes, &self->weight_bytes))
        self->weight_bytes = UINT64_MAX;
}

static bool count_graph(tally *self, const tarry_graph *graph) {
    const tarry__growable *weights = &graph->roles[TARRY_GRAPH_WEIGHTS];
    bool done = true;
    for (size_t i = 0; done && i < weights->count; i++) {
        const tarry__graph_value *value = tarry__graph_values(weights)[i];
        if (value->is_constant)
            done = count_op(self, "Constant");
        else
            count_weight(self, value->weight);
    }
    for (size_t i = 0; done && i < graph->nodes.count; i++) {
        const tarry__graph_node *node = tarry__graph_node_at(graph, i);
        done = node->is_sequel || count_op(self, node->kind);
    }
    return done;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void list_ops(FILE *stream, const char **kinds, size_t count) {
    fprintf(stream, "ops: %zu\n", count);
    if (count == 0)
        return;
    qsort((void *)kinds, count, sizeof *kinds, by_text);
    size_t column = 0;
    for (size_t i = 0; i < count; i++)
        column = widen(column, kinds[i]);
    for (size_t start = 0, end = 1; start < count; end++) {
        if (end < count && strcmp(kinds[start], kinds[end]) == 0)
            continue;
        begin_row(stream, kinds[start], column);
        fprintf(stream, "%zu\n", end - start);
        start = end;
    }
}

bool tarry__graph_summarise(FILE *stream, const tarry__graph_family *family) {
    const tarry_graph *root = tarry__graph_family_member(family, 0);
    tally found = {0};
    bool done = true;
    for (size_t number = 0; done && number < family->graphs.count; number++)
        done = count_graph(&found, tarry__graph_family_member(family, number));
    if (done) {
        list_values(stream, "inputs", &root->roles[TARRY_GRAPH_INPUTS]);
        list_values(stream, "outputs", &root->roles[TARRY_GRAPH_OUTPUTS]);
        fprintf(stream, "weights: %zu (%" PRIu64 " bytes)\n", found.weight_count,
                found.weight_bytes);
        list_ops(stream, found.kinds.items, found.kinds.count);
    }
    free(found.kinds.items);
    return done;
}
