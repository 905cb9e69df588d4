/* Inlining.
 *
 * The inputs and outputs of a function take the names that its call gives them. Each other value
 * gets a name such as "#3:Block/sum", with the number of the call. A few functions can stand for
 * any number of nodes, so all that a call adds is counted as it is made. */
#include "graph/onnx/inline.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tarry/graph.h>

#include "engine/base/bounds.h"
#include "engine/system/files/source.h"

enum {
    MAX_CALL_DEPTH = 64,
    MAX_NODES = 250000,
    MAX_BYTES = 1 << 28,
    BLOCK_SIZE = 1 << 16
};

/* The main graph, or one call of a function. */
typedef struct frame {
    const tarry__onnx_function *function; /* NULL for the main graph, as are the rest */
    const struct frame *caller;
    const Onnx__NodeProto *call; /* as the caller has it */
    json_t *names;               /* of the function's inputs and outputs, as the copy has them */
    json_t *opsets;
    const char *prefix; /* for its other values */
} frame;

typedef struct {
    json_t *opsets; /* of the model, by domain */
    tarry__onnx_inlined *out;
    tarry_error *error; /* the first; from then on nothing more is made */
    char *room;
    size_t room_size;
    size_t calls, nodes, bytes; /* the last two count only what calls add */
    unsigned call_depth, body_depth;
    size_t marks;       /* how many '#' a prefix starts with */
    size_t model_marks; /* the most that any of the model's own names does */
} inliner;

static void fail(inliner *self, tarry_error *error) {
    if (self->error)
        tarry_error_release(error);
    else
        self->error = error;
}

static void spend(inliner *self, size_t nodes, size_t bytes) {
    if (self->error || self->call_depth == 0)
        return;
    if ((self->nodes += nodes) > MAX_NODES || (self->bytes += bytes) > MAX_BYTES)
        fail(self, tarry__errorf(TARRY_ERR_LIMIT,
                                 "the calls of functions come to more than the limit of %d nodes "
                                 "or %d MiB",
                                 MAX_NODES, MAX_BYTES >> 20));
}

/* For what is shared with the model, but takes time or memory wherever it is imported. */
static void spend_on(inliner *self, const ProtobufCMessage *message) {
    if (!self->error && self->call_depth > 0)
        spend(self, 0, protobuf_c_message_get_packed_size(message));
}

/* NULL after any error. */
static void *allocate(inliner *self, size_t size) {
    size = (size / sizeof(int64_t) + 1) * sizeof(int64_t);
    spend(self, 0, size);
    if (self->error)
        return NULL;
    if (size > self->room_size) {
        void **block = tarry__growable_extend(&self->out->blocks, sizeof *block, 1);
        self->room_size = TARRY__MAX(size, BLOCK_SIZE);
        if (!block || !(self->room = *block = malloc(self->room_size))) {
            fail(self, tarry__no_memory());
            return NULL;
        }
    }
    self->room_size -= size;
    return self->room + self->room_size;
}

static void *duplicate(inliner *self, const void *original, size_t size) {
    void *copy = allocate(self, size);
    return copy && size > 0 ? memcpy(copy, original, size) : copy;
}

static char *join(inliner *self, const char *first, const char *second) {
    char *text = allocate(self, strlen(first) + strlen(second) + 1);
    if (text)
        stpcpy(stpcpy(text, first), second);
    return text;
}

static char *name_in(inliner *self, const frame *in, char *name) {
    if (!in->function && name)
        self->model_marks = TARRY__MAX(self->model_marks, strspn(name, "#"));
    if (!in->function || !name || !*name)
        return name;
    const json_t *given = json_object_get(in->names, name);
    return given ? join(self, json_string_value(given), "") : join(self, in->prefix, name);
}

static char **names_in(inliner *self, const frame *in, char **names, size_t count) {
    char **copy = allocate(self, count * sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = name_in(self, in, names[i]);
    return copy;
}

/* Of a domain that is imported twice, the later version counts. */
static json_t *read_opsets(inliner *self, Onnx__OperatorSetIdProto *const *sets, size_t count) {
    json_t *opsets = json_object();
    bool fits = opsets;
    for (size_t i = 0; fits && i < count; i++) {
        const char *domain = tarry__onnx_domain(sets[i]->domain);
        spend(self, 0, strlen(domain) + sizeof(json_t));
        if (sets[i]->version > json_integer_value(json_object_get(opsets, domain)))
            fits = json_object_set_new_nocheck(opsets, domain, json_integer(sets[i]->version)) == 0;
    }
    if (!fits)
        fail(self, tarry__no_memory());
    return opsets;
}

static int64_t opset_in(const inliner *self, const frame *in, const char *domain) {
    const json_t *own = json_object_get(in->opsets, domain);
    return json_integer_value(own ? own : json_object_get(self->opsets, domain));
}

static Onnx__AttributeProto *named(inliner *self, Onnx__AttributeProto *const *attributes,
                                   size_t count, const char *name) {
    spend(self, 0, count * sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        if (strcmp(tarry__onnx_text(attributes[i]->name), name) == 0)
            return attributes[i];
    }
    return NULL;
}

/* Follows references to an attribute that has a value, and moves `in` to where that is written.
 * NULL if neither a call nor a default gives one. */
static Onnx__AttributeProto *resolve(inliner *self, const frame **in,
                                     Onnx__AttributeProto *attribute) {
    const frame *own = *in;
    const char *name = attribute ? tarry__onnx_text(attribute->ref_attr_name) : "";
    if (!*name || !own->function)
        return attribute;
    *in = own->caller;
    attribute = resolve(self, in, named(self, own->call->attribute, own->call->n_attribute, name));
    if (attribute)
        return attribute;
    *in = own;
    return named(self, own->function->defaults, own->function->default_count, name);
}

static Onnx__GraphProto *copy_graph(inliner *self, const frame *in, const Onnx__GraphProto *graph);

static void copy_attributes(inliner *self, const frame *in, Onnx__NodeProto *node) {
    Onnx__AttributeProto **originals = node->attribute;
    const size_t count = node->n_attribute;
    node->attribute = allocate(self, count * sizeof(void *));
    node->n_attribute = 0;
    for (size_t i = 0; !self->error && i < count; i++) {
        const frame *origin = in;
        Onnx__AttributeProto *value = resolve(self, &origin, originals[i]);
        if (value && (value != originals[i] || value->g) &&
            (value = duplicate(self, value, sizeof *value))) {
            spend_on(self, &value->base);
            value->name = originals[i]->name;
            value->g = value->g ? copy_graph(self, origin, value->g) : NULL;
        }
        if (value) {
            spend(self, 0, value->n_ints * sizeof(int64_t));
            node->attribute[node->n_attribute++] = value;
        }
    }
}

static void append(inliner *self, tarry__growable *nodes, tarry__onnx_placed *node) {
    Onnx__NodeProto **place = tarry__growable_extend(nodes, sizeof(void *), 1);
    if (place)
        *place = &node->proto;
    else
        fail(self, tarry__no_memory());
}

static void bind_name(inliner *self, const frame *in, const char *formal, const char *actual) {
    spend(self, 0, strlen(formal) + strlen(actual) + sizeof(json_t));
    if (!self->error &&
        json_object_set_new_nocheck(in->names, formal, json_string_nocheck(actual)) != 0)
        fail(self, tarry__no_memory());
}

/* For an output that is also an input, or another output. */
static void pass_on(inliner *self, const frame *in, const tarry__onnx_placed *call, size_t output,
                    tarry__growable *nodes) {
    tarry__onnx_placed *node = allocate(self, sizeof *node);
    if (!node)
        return;
    *node = (tarry__onnx_placed){ONNX__NODE_PROTO__INIT, 1, in->function->proto->n_node, call};
    node->proto.op_type = "Identity";
    node->proto.domain = "";
    node->proto.input = names_in(self, in, &in->function->proto->output[output], 1);
    node->proto.output = &call->proto.output[output];
    node->proto.n_input = node->proto.n_output = 1;
    append(self, nodes, node);
}

static void bind_ends(inliner *self, const frame *in, const tarry__onnx_placed *call,
                      tarry__growable *nodes) {
    const Onnx__FunctionProto *proto = in->function->proto;
    const Onnx__NodeProto *given = &call->proto;
    for (size_t i = 0; !self->error && i < proto->n_input; i++)
        bind_name(self, in, proto->input[i], i < given->n_input ? given->input[i] : "");
    for (size_t i = 0; !self->error && i < given->n_output; i++) {
        if (*given->output[i] && json_object_get(in->names, proto->output[i]))
            pass_on(self, in, call, i, nodes);
        else if (*given->output[i])
            bind_name(self, in, proto->output[i], given->output[i]);
    }
}

static tarry_error *check_call(const inliner *self, const frame *in, const Onnx__NodeProto *call) {
    const Onnx__FunctionProto *proto = in->function->proto;
    if (!proto)
        return tarry__malformed("the model has more than one function of that name");
    if (call->n_input > proto->n_input || call->n_output > proto->n_output)
        return tarry__malformed("has %zu inputs and %zu outputs, but its function %zu and %zu",
                                call->n_input, call->n_output, proto->n_input, proto->n_output);
    for (const frame *caller = in->caller; caller; caller = caller->caller) {
        if (caller->function == in->function)
            return tarry__malformed("the function calls itself");
    }
    if (self->call_depth == MAX_CALL_DEPTH)
        return tarry__errorf(TARRY_ERR_LIMIT, "calls lie deeper than the limit of %d",
                             MAX_CALL_DEPTH);
    return NULL;
}

static const char *make_prefix(inliner *self, const char *function) {
    const size_t size = self->marks + strlen(function) + 24;
    char *prefix = allocate(self, size);
    if (prefix) {
        memset(prefix, '#', self->marks);
        (void)snprintf(prefix + self->marks, size - self->marks, "%zu:%s/", ++self->calls,
                       function);
    }
    return prefix;
}

static void copy_nodes(inliner *self, const frame *in, const tarry__onnx_placed *call,
                       Onnx__NodeProto *const *originals, size_t count, tarry__growable *nodes);

static void expand(inliner *self, frame *in, const tarry__onnx_placed *call,
                   tarry__growable *nodes) {
    tarry_error *error = check_call(self, in, &call->proto);
    if (error) {
        fail(self, tarry__onnx_blame(error, &call->proto));
        return;
    }
    self->call_depth++;
    const Onnx__FunctionProto *proto = in->function->proto;
    in->opsets = read_opsets(self, proto->opset_import, proto->n_opset_import);
    in->prefix = make_prefix(self, in->function->name);
    if (!(in->names = json_object()))
        fail(self, tarry__no_memory());
    bind_ends(self, in, call, nodes);
    copy_nodes(self, in, call, proto->node, proto->n_node, nodes);
    json_decref(in->opsets);
    json_decref(in->names);
    self->call_depth--;
}

static void copy_nodes(inliner *self, const frame *in, const tarry__onnx_placed *call,
                       Onnx__NodeProto *const *originals, size_t count, tarry__growable *nodes) {
    for (size_t i = 0; i < count; i++) {
        const Onnx__NodeProto *original = originals[i];
        spend(self, 1, 0);
        spend_on(self, &original->base);
        tarry__onnx_placed *node = allocate(self, sizeof *node);
        if (!node)
            return;
        const char *domain = tarry__onnx_domain(original->domain);
        *node = (tarry__onnx_placed){*original, opset_in(self, in, domain), i, call};
        node->proto.domain = (char *)domain;
        node->proto.op_type = (char *)tarry__onnx_text(original->op_type);
        node->proto.input = names_in(self, in, original->input, original->n_input);
        node->proto.output = names_in(self, in, original->output, original->n_output);
        frame inner = {tarry__onnx_function_find(&self->out->functions, original), in,
                       .call = original};
        if (inner.function && !self->error) {
            expand(self, &inner, node, nodes);
        } else {
            copy_attributes(self, in, &node->proto);
            append(self, nodes, node);
        }
    }
}

/* What a body defines hides the inputs and outputs of the function around it. */
static void hide_names(json_t *names, const Onnx__GraphProto *body) {
    for (size_t i = 0; i < body->n_input; i++)
        json_object_del(names, tarry__onnx_text(body->input[i]->name));
    for (size_t i = 0; i < body->n_initializer; i++)
        json_object_del(names, tarry__onnx_text(body->initializer[i]->name));
    for (size_t i = 0; i < body->n_sparse_initializer; i++) {
        const Onnx__TensorProto *values = body->sparse_initializer[i]->values;
        json_object_del(names, values ? tarry__onnx_text(values->name) : "");
    }
    for (size_t i = 0; i < body->n_node; i++) {
        for (size_t j = 0; j < body->node[i]->n_output; j++)
            json_object_del(names, body->node[i]->output[j]);
    }
}

static Onnx__ValueInfoProto **copy_ends(inliner *self, const frame *in,
                                        Onnx__ValueInfoProto **originals, size_t count) {
    Onnx__ValueInfoProto **ends = allocate(self, count * sizeof(void *));
    for (size_t i = 0; !self->error && i < count; i++) {
        if ((ends[i] = duplicate(self, originals[i], sizeof **ends)))
            ends[i]->name = name_in(self, in, ends[i]->name);
    }
    return ends;
}

static Onnx__TensorProto *copy_weight(inliner *self, const frame *in,
                                      const Onnx__TensorProto *original) {
    Onnx__TensorProto *weight = original ? duplicate(self, original, sizeof *weight) : NULL;
    if (weight)
        weight->name = name_in(self, in, weight->name);
    return weight;
}

static void copy_weights(inliner *self, const frame *in, Onnx__GraphProto *graph) {
    Onnx__TensorProto **dense = allocate(self, graph->n_initializer * sizeof(void *));
    Onnx__SparseTensorProto **sparse = allocate(self, graph->n_sparse_initializer * sizeof(void *));
    for (size_t i = 0; !self->error && i < graph->n_initializer; i++)
        dense[i] = copy_weight(self, in, graph->initializer[i]);
    for (size_t i = 0; !self->error && i < graph->n_sparse_initializer; i++) {
        if ((sparse[i] = duplicate(self, graph->sparse_initializer[i], sizeof **sparse)))
            sparse[i]->values = copy_weight(self, in, sparse[i]->values);
    }
    graph->initializer = dense;
    graph->sparse_initializer = sparse;
}

static Onnx__GraphProto *copy_graph(inliner *self, const frame *in, const Onnx__GraphProto *graph) {
    if (self->body_depth > TARRY_MAX_GRAPH_DEPTH)
        fail(self, tarry__errorf(TARRY_ERR_LIMIT, "bodies lie deeper than the limit of %d",
                                 TARRY_MAX_GRAPH_DEPTH));
    frame own = *in;
    own.names = NULL;
    spend(self, 0, json_object_size(in->names) * sizeof(json_t));
    Onnx__GraphProto *copy = duplicate(self, graph, sizeof *graph);
    if (copy && in->names &&
        (!(own.names = json_object()) || json_object_update(own.names, in->names) != 0))
        fail(self, tarry__no_memory());
    if (!copy || self->error) {
        json_decref(own.names);
        return NULL;
    }
    if (own.names)
        hide_names(own.names, graph);
    tarry__growable nodes = {0};
    self->body_depth++;
    copy_nodes(self, &own, NULL, graph->node, graph->n_node, &nodes);
    self->body_depth--;
    copy->node = duplicate(self, nodes.items, nodes.count * sizeof(void *));
    copy->n_node = nodes.count;
    copy->input = copy_ends(self, &own, graph->input, graph->n_input);
    copy->output = copy_ends(self, &own, graph->output, graph->n_output);
    copy_weights(self, &own, copy);
    json_decref(own.names);
    free(nodes.items);
    return copy;
}

/* If a name of the model's own could be taken for one of ours, a second try has longer prefixes. */
tarry_error *tarry__onnx_inline(const Onnx__ModelProto *model, tarry__onnx_inlined *out) {
    inliner self = {.out = out};
    self.error = tarry__onnx_functions_read(model, &out->functions);
    self.opsets = read_opsets(&self, model->opset_import, model->n_opset_import);
    do {
        self.marks = self.model_marks + 1;
        self.calls = self.nodes = self.bytes = 0;
        out->graph = copy_graph(&self, &(frame){0}, model->graph);
    } while (!self.error && self.calls > 0 && self.model_marks >= self.marks);
    json_decref(self.opsets);
    return self.error;
}

void tarry__onnx_inlined_free(tarry__onnx_inlined *inlined) {
    for (size_t i = 0; i < inlined->blocks.count; i++)
        free(((void **)inlined->blocks.items)[i]);
    free(inlined->blocks.items);
    tarry__onnx_functions_free(&inlined->functions);
}

tarry_error *tarry__onnx_blame(tarry_error *error, const Onnx__NodeProto *node) {
    for (const tarry__onnx_placed *at = tarry__onnx_place_of(node); at; at = at->call) {
        const char *name = tarry__onnx_text(at->proto.name), *op = at->proto.op_type;
        error = *name ? tarry__error_wrap(error, "node '%s' (%s)", name, op)
                      : tarry__error_wrap(error, "node %zu (%s)", at->index, op);
    }
    return error;
}
