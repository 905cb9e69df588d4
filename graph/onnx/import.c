/* Turning a model's graphs into ours.
 *
 * Each body becomes a graph of its own, so a name that it defines hides the same name outside. The
 * model's `value_info` is never read: nothing needs it, and exporters often get it wrong. */
#include "graph/onnx/import.h"

#include <stdlib.h>
#include <string.h>

#include "graph/core/names.h"
#include "graph/onnx/infer.h"
#include "graph/onnx/inline.h"
#include "graph/onnx/ops/attributes.h"
#include "graph/onnx/ops/table.h"

/* One graph on its way in. */
typedef struct import {
    tarry__onnx_tensors *tensors;
    tarry_graph *graph;
    const struct import *outer;    /* NULL for the main graph, as is the next */
    const tarry__onnx_node *owner; /* the node that has this body */
    tarry__growable types;         /* of tarry__onnx_type, by the id of each defined value */
    tarry__onnx_body_types *ends;
} import;

static tarry_error *mention(tarry_graph *graph, const char *name, tarry__graph_value **out) {
    return name && *name ? tarry__graph_mention(graph, name, out)
                         : tarry__malformed("it has no name");
}

static tarry_error *add_type(tarry__growable *types, tarry__onnx_type type) {
    tarry__onnx_type *place = tarry__growable_extend(types, sizeof type, 1);
    if (!place)
        return tarry__no_memory();
    *place = type;
    return NULL;
}

static tarry_error *set_type(import *self, tarry__graph_value *value, tarry__onnx_type type) {
    tarry_error *error = NULL;
    while (!error && self->types.count <= value->id)
        error = add_type(&self->types, (tarry__onnx_type){0});
    if (error)
        return error;
    ((tarry__onnx_type *)self->types.items)[value->id] = type;
    return tarry__onnx_settle(value, type);
}

/* The nodes are in order, so a value that is not defined by now is captured. */
static tarry_error *find_type(const import *self, const tarry__graph_value *value,
                              tarry__onnx_type *out) {
    const char *name = value->name;
    while (!value || !tarry__is_defined(value)) {
        if (!(self = self->outer))
            return tarry__malformed("nothing defines the value '%s'", name);
        value = tarry__graph_find(self->graph, name);
    }
    if (value->id < self->types.count)
        *out = ((const tarry__onnx_type *)self->types.items)[value->id];
    return NULL;
}

/* Takes the array, or the error of reading it. */
static tarry_error *add_weight(import *self, const Onnx__TensorProto *proto, tarry_array *array,
                               tarry_error *error) {
    const char *name = proto ? tarry__onnx_text(proto->name) : "";
    tarry__graph_value *value = NULL;
    if (!error)
        error = mention(self->graph, name, &value);
    if (proto && value && !(error = tarry__graph_add_weight(self->graph, value, array)))
        error = set_type(self, value, (tarry__onnx_type){.element = (uint8_t)proto->data_type});
    tarry_array_release(array);
    return error ? tarry__error_wrap(error, "initializer '%s'", name) : NULL;
}

static tarry_error *add_weights(import *self, const Onnx__GraphProto *proto) {
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < proto->n_initializer; i++) {
        tarry_array *array = NULL;
        error = tarry__onnx_tensor(self->tensors, proto->initializer[i], &array);
        error = add_weight(self, proto->initializer[i], array, error);
    }
    for (size_t i = 0; !error && i < proto->n_sparse_initializer; i++) {
        tarry_array *array = NULL;
        error = tarry__onnx_sparse_tensor(self->tensors, proto->sparse_initializer[i], &array);
        error = add_weight(self, proto->sparse_initializer[i]->values, array, error);
    }
    return error;
}

/* An initializer makes an input optional, and in a body leaves it out of those that count. */
static tarry_error *add_default(import *self, tarry__graph_value *value, tarry__onnx_type type) {
    tarry__onnx_type own = {0};
    tarry_error *error = find_type(self, value, &own);
    if (!error && !tarry__onnx_type_merge(&type, own))
        error =
            tarry__malformed("it is declared as %s, but its initializer is %s",
                             tarry__onnx_format_type(type).text, tarry__onnx_format_type(own).text);
    value->is_input = !self->outer;
    return error ? error : set_type(self, value, type);
}

static tarry_error *add_input(import *self, const Onnx__ValueInfoProto *info) {
    tarry__graph_value *value = NULL;
    tarry__onnx_type type = {0};
    tarry_error *error = mention(self->graph, info->name, &value);
    if (!value || (error = tarry__onnx_declare(info->type, value, &type)))
        return error;
    if (value->weight && !value->is_input)
        return add_default(self, value, type);
    error = tarry__graph_add_input(self->graph, value);
    if (!error && self->owner)
        error = tarry__onnx_infer_body_input(self->owner, self->ends->inputs.count, &type);
    if (!error && self->owner)
        error = add_type(&self->ends->inputs, type);
    return error ? error : set_type(self, value, type);
}

static tarry_error *add_output(import *self, const Onnx__ValueInfoProto *info) {
    tarry__graph_value *value = NULL;
    tarry_error *error = mention(self->graph, info->name, &value);
    if (!error)
        error = tarry__onnx_declare(info->type, value, &(tarry__onnx_type){0});
    return error ? error : tarry__graph_add_output(self->graph, value);
}

static tarry_error *add_ends(import *self, const Onnx__GraphProto *proto) {
    for (size_t i = 0; i < proto->n_input; i++) {
        tarry_error *error = add_input(self, proto->input[i]);
        if (error)
            return tarry__error_wrap(error, "input '%s'", tarry__onnx_text(proto->input[i]->name));
    }
    for (size_t i = 0; i < proto->n_output; i++) {
        tarry_error *error = add_output(self, proto->output[i]);
        if (error)
            return tarry__error_wrap(error, "output '%s'",
                                     tarry__onnx_text(proto->output[i]->name));
    }
    return NULL;
}

static tarry_error *settle_outputs(import *self) {
    const tarry__growable *outputs = &self->graph->roles[TARRY_GRAPH_OUTPUTS];
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < outputs->count; i++) {
        tarry__graph_value *value = tarry__graph_values(outputs)[i];
        tarry__onnx_type type = {0};
        if (!(error = find_type(self, value, &type)))
            error = tarry__onnx_settle(value, type);
        if (!error && self->owner)
            error = add_type(&self->ends->outputs, type);
    }
    return error;
}

/* Notes what an op became: the nodes from `first` on, or else a weight. */
static void note_op(tarry_graph *graph, size_t first, tarry__graph_value *output) {
    for (size_t i = first + 1; i < graph->nodes.count; i++)
        tarry__graph_node_at(graph, i)->is_sequel = true;
    if (output && output->weight)
        output->is_constant = true;
}

static tarry_error *fill(import *self, const Onnx__GraphProto *proto);

/* Imports the node's bodies, which recurs as deep as they nest, and then has its op added. */
static tarry_error *lower(import *self, tarry__onnx_node *node) {
    tarry_error *error = tarry__onnx_match(node);
    const Onnx__GraphProto *bodies[2];
    tarry__onnx_body_types ends[2] = {0};
    const size_t count =
        error ? 0 : tarry__onnx_attributes_graphs(node->proto, node->op->attributes, bodies);
    for (size_t i = 0; !error && i < count; i++) {
        if (!(error = tarry_graph_create(node->graph->engine, NULL, &node->bodies[i])))
            error = fill(&(import){self->tensors, node->bodies[i], self, node, .ends = &ends[i]},
                         bodies[i]);
    }
    if (!error && !(error = tarry__onnx_infer(node, ends)))
        error = tarry__onnx_lower(node);
    for (size_t i = 0; i < count; i++) {
        tarry_graph_release(node->bodies[i]);
        free(ends[i].inputs.items);
        free(ends[i].outputs.items);
    }
    return error;
}

/* Both lists have the inputs and then the outputs, and start as zero. */
static tarry_error *add_linked(import *self, const Onnx__NodeProto *proto,
                               tarry__graph_value **values, tarry__onnx_type *types) {
    const size_t inputs = proto->n_input, count = inputs + proto->n_output;
    const size_t first = self->graph->nodes.count;
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < count; i++) {
        const char *name = i < inputs ? proto->input[i] : proto->output[i - inputs];
        if (*name && !(error = tarry__graph_mention(self->graph, name, &values[i])) && i < inputs)
            error = find_type(self, values[i], &types[i]);
    }
    if (!error)
        error = lower(self, &(tarry__onnx_node){.tensors = self->tensors,
                                                .graph = self->graph,
                                                .proto = proto,
                                                .opset = tarry__onnx_place_of(proto)->opset,
                                                .inputs = values,
                                                .input_types = types,
                                                .input_count = inputs,
                                                .outputs = values + inputs,
                                                .output_types = types + inputs,
                                                .output_count = proto->n_output});
    for (size_t i = inputs; !error && i < count; i++)
        error = values[i] ? set_type(self, values[i], types[i]) : NULL;
    if (!error)
        note_op(self->graph, first, values[inputs]);
    return error;
}

static tarry_error *add_node(import *self, const Onnx__NodeProto *proto) {
    const size_t count = proto->n_input + proto->n_output + 1;
    tarry__graph_value **values = calloc(count, sizeof(void *));
    tarry__onnx_type *types = calloc(count, sizeof *types);
    tarry_error *error =
        values && types ? add_linked(self, proto, values, types) : tarry__no_memory();
    free(values);
    free(types);
    return error ? tarry__onnx_blame(error, proto) : NULL;
}

static tarry_error *fill(import *self, const Onnx__GraphProto *proto) {
    tarry_error *error = add_weights(self, proto);
    if (!error)
        error = add_ends(self, proto);
    for (size_t i = 0; !error && i < proto->n_node; i++)
        error = add_node(self, proto->node[i]);
    if (!error)
        error = settle_outputs(self);
    free(self->types.items);
    return error;
}

/* ONNX's own cases feed an input in another shape than they declare, where nothing reads it or
 * CastLike reads only its dtype. */
static void find_dtype_inputs(tarry_graph *graph) {
    const tarry__growable *inputs = &graph->roles[TARRY_GRAPH_INPUTS];
    const tarry__growable *outputs = &graph->roles[TARRY_GRAPH_OUTPUTS];
    for (size_t i = 0; i < inputs->count; i++)
        tarry__graph_values(inputs)[i]->takes_any_shape = true;
    for (size_t i = 0; i < outputs->count; i++)
        tarry__graph_values(outputs)[i]->takes_any_shape = false;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const tarry__graph_node *node = tarry__graph_node_at(graph, i);
        if (node->flags & TARRY__GRAPH_NODE_READS_SHAPES && strcmp(node->kind, "CastLike") == 0)
            continue;
        for (size_t j = 0; j < node->input_count; j++) {
            if (node->inputs[j])
                node->inputs[j]->takes_any_shape = false;
        }
    }
}

tarry_error *tarry__onnx_main_graph(tarry__onnx_tensors *tensors, const Onnx__GraphProto *proto,
                                    tarry_graph *graph) {
    tarry_error *error = fill(&(import){tensors, .graph = graph}, proto);
    find_dtype_inputs(graph);
    return error;
}
