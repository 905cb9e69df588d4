/* A search in depth from each node in turn. It recurs only into bodies. */
#include "graph/onnx/order.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "engine/system/files/source.h"
#include "graph/onnx/proto/unpack.h"

enum {
    NO_NODE = -1
};

typedef struct {
    size_t next, end; /* its uses that have yet to be followed */
    size_t user;      /* the node that the search came from */
    bool is_started, is_placed;
} visit;

typedef struct {
    Onnx__GraphProto *graph;
    json_t *producers;         /* for each name that the graph defines, a node or NO_NODE */
    tarry__growable uses;      /* of size_t: the nodes that each node needs */
    tarry__growable *captures; /* of const char *: the names that it uses but does not define */
    visit *visits;
} ordering;

static bool define(ordering *self, const char *name, json_int_t node) {
    return !name || !*name ||
           json_object_set_new_nocheck(self->producers, name, json_integer(node)) == 0;
}

static bool define_all(ordering *self) {
    const Onnx__GraphProto *graph = self->graph;
    bool fits = true;
    for (size_t i = 0; i < graph->n_node; i++) {
        for (size_t j = 0; j < graph->node[i]->n_output; j++)
            fits = fits && define(self, graph->node[i]->output[j], (json_int_t)i);
    }
    for (size_t i = 0; i < graph->n_input; i++)
        fits = fits && define(self, graph->input[i]->name, NO_NODE);
    for (size_t i = 0; i < graph->n_initializer; i++)
        fits = fits && define(self, graph->initializer[i]->name, NO_NODE);
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const Onnx__TensorProto *values = graph->sparse_initializer[i]->values;
        fits = fits && define(self, values ? values->name : NULL, NO_NODE);
    }
    return fits;
}

static tarry_error *use(ordering *self, const char *name) {
    const json_t *producer = json_object_get(self->producers, name);
    if (!producer) {
        const char **capture = tarry__growable_extend(self->captures, sizeof name, 1);
        if (!capture)
            return tarry__no_memory();
        *capture = name;
    } else if (json_integer_value(producer) != NO_NODE) {
        size_t *node = tarry__growable_extend(&self->uses, sizeof *node, 1);
        if (!node)
            return tarry__no_memory();
        *node = (size_t)json_integer_value(producer);
    }
    return NULL;
}

static tarry_error *order(Onnx__GraphProto *graph, tarry__growable *captures);

static tarry_error *find_uses(ordering *self, const Onnx__NodeProto *node) {
    tarry__growable captures = {0};
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < node->n_attribute; i++)
        error = node->attribute[i]->g ? order(node->attribute[i]->g, &captures) : NULL;
    for (size_t i = 0; !error && i < captures.count; i++)
        error = use(self, ((const char **)captures.items)[i]);
    for (size_t i = 0; !error && i < node->n_input; i++)
        error = use(self, node->input[i]);
    free(captures.items);
    return error ? tarry__onnx_blame(error, node) : NULL;
}

/* Adds a node to `sorted`, after all that it needs. */
static tarry_error *place(ordering *self, size_t first, Onnx__NodeProto ***sorted) {
    const size_t *uses = self->uses.items;
    for (size_t at = first; !self->visits[first].is_placed;) {
        visit *current = &self->visits[at];
        current->is_started = true;
        if (current->next == current->end) {
            *(*sorted)++ = self->graph->node[at];
            current->is_placed = true;
            at = current->user;
            continue;
        }
        const size_t needed = uses[current->next++];
        if (self->visits[needed].is_placed)
            continue;
        if (self->visits[needed].is_started)
            return tarry__onnx_blame(tarry__malformed("it lies on a cycle"), self->graph->node[at]);
        self->visits[needed].user = at;
        at = needed;
    }
    return NULL;
}

static tarry_error *sort(ordering *self, Onnx__NodeProto **sorted) {
    const Onnx__GraphProto *graph = self->graph;
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < graph->n_node; i++) {
        self->visits[i].next = self->uses.count;
        error = find_uses(self, graph->node[i]);
        self->visits[i].end = self->uses.count;
    }
    for (size_t i = 0; !error && i < graph->n_output; i++)
        error = use(self, tarry__onnx_text(graph->output[i]->name));
    Onnx__NodeProto **end = sorted;
    for (size_t i = 0; !error && i < graph->n_node; i++)
        error = place(self, i, &end);
    if (!error && graph->n_node > 0)
        memcpy(graph->node, sorted, graph->n_node * sizeof(Onnx__NodeProto *));
    return error;
}

static tarry_error *order(Onnx__GraphProto *graph, tarry__growable *captures) {
    ordering self = {graph, json_object(), .captures = captures,
                     .visits = calloc(graph->n_node + 1, sizeof(visit))};
    Onnx__NodeProto **sorted = calloc(graph->n_node + 1, sizeof(Onnx__NodeProto *));
    tarry_error *error = self.producers && self.visits && sorted && define_all(&self)
                             ? sort(&self, sorted)
                             : tarry__no_memory();
    json_decref(self.producers);
    free(self.uses.items);
    free(self.visits);
    free(sorted);
    return error;
}

tarry_error *tarry__onnx_order(Onnx__GraphProto *graph) {
    tarry__growable undefined = {0};
    tarry_error *error = order(graph, &undefined);
    free(undefined.items);
    return error;
}
