/* Turning a model's graphs into ours.
 *
 * Each body becomes a graph of its own, so a name that it defines hides the same name outside. The
 * model's `value_info` is never read: nothing needs it, and exporters often get it wrong. */
#include "graph/onnx/import.h"

#include <stdlib.h>
#include <string.h>

#include "graph/core/names.h"
#include "graph/onnx/ops/attributes.h"
#include "graph/onnx/ops/table.h"
#include "graph/onnx/proto/type.h"
#include "graph/onnx/proto/unpack.h"

static tarry_error *mention(tarry_graph *graph, const char *name, tarry__graph_value **out) {
    return name && *name ? tarry__graph_mention(graph, name, out)
                         : tarry__malformed("it has no name");
}

/* Takes the array, or the error of reading it. */
static tarry_error *add_weight(tarry_graph *graph, const Onnx__TensorProto *named,
                               tarry_array *array, tarry_error *error) {
    const char *name = named ? tarry__onnx_text(named->name) : "";
    tarry__graph_value *value = NULL;
    if (!error && !(error = mention(graph, name, &value)))
        error = tarry__graph_add_weight(graph, value, array);
    tarry_array_release(array);
    return error ? tarry__error_wrap(error, "initializer '%s'", name) : NULL;
}

static tarry_error *add_weights(tarry__onnx_import *import, const Onnx__GraphProto *proto,
                                tarry_graph *graph) {
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < proto->n_initializer; i++) {
        tarry_array *array = NULL;
        error = tarry__onnx_tensor(&import->tensors, proto->initializer[i], &array);
        error = add_weight(graph, proto->initializer[i], array, error);
    }
    for (size_t i = 0; !error && i < proto->n_sparse_initializer; i++) {
        tarry_array *array = NULL;
        error = tarry__onnx_sparse_tensor(&import->tensors, proto->sparse_initializer[i], &array);
        error = add_weight(graph, proto->sparse_initializer[i]->values, array, error);
    }
    return error;
}

/* An initializer makes an input optional, and in a body leaves it out of those that count. */
static tarry_error *add_input(tarry_graph *graph, const Onnx__ValueInfoProto *info, bool is_body) {
    tarry__graph_value *value = NULL;
    tarry_error *error = mention(graph, info->name, &value);
    if (!value || (error = tarry__onnx_declare(info->type, value)))
        return error;
    if (!value->weight || value->is_input)
        return tarry__graph_add_input(graph, value);
    value->is_input = !is_body;
    return NULL;
}

static tarry_error *add_output(tarry_graph *graph, const Onnx__ValueInfoProto *info) {
    tarry__graph_value *value = NULL;
    tarry_error *error = mention(graph, info->name, &value);
    if (!error)
        error = tarry__onnx_declare(info->type, value);
    return error ? error : tarry__graph_add_output(graph, value);
}

static tarry_error *add_ends(const Onnx__GraphProto *proto, tarry_graph *graph, bool is_body) {
    for (size_t i = 0; i < proto->n_input; i++) {
        tarry_error *error = add_input(graph, proto->input[i], is_body);
        if (error)
            return tarry__error_wrap(error, "input '%s'", tarry__onnx_text(proto->input[i]->name));
    }
    for (size_t i = 0; i < proto->n_output; i++) {
        tarry_error *error = add_output(graph, proto->output[i]);
        if (error)
            return tarry__error_wrap(error, "output '%s'",
                                     tarry__onnx_text(proto->output[i]->name));
    }
    return NULL;
}

/* Notes what an op became: the nodes from `first` on, or else a weight. */
static void note_op(tarry_graph *graph, size_t first, tarry__graph_value *output) {
    for (size_t i = first + 1; i < graph->nodes.count; i++)
        tarry__graph_node_at(graph, i)->is_sequel = true;
    if (output && output->weight)
        output->is_constant = true;
}

static tarry_error *fill(tarry__onnx_import *import, const Onnx__GraphProto *proto,
                         tarry_graph *graph, bool is_body);

/* Imports the node's bodies, which recurs as deep as they nest, and then has its op added. */
static tarry_error *lower(tarry__onnx_import *import, tarry__onnx_node *node) {
    tarry_error *error = tarry__onnx_match(node);
    const Onnx__GraphProto *bodies[2];
    const size_t count =
        error ? 0 : tarry__onnx_attributes_graphs(node->proto, node->op->attributes, bodies);
    for (size_t i = 0; !error && i < count; i++) {
        if (!(error = tarry_graph_create(node->graph->engine, NULL, &node->bodies[i])))
            error = fill(import, bodies[i], node->bodies[i], true);
    }
    if (!error)
        error = tarry__onnx_lower(node);
    for (size_t i = 0; i < count; i++)
        tarry_graph_release(node->bodies[i]);
    return error;
}

static tarry_error *add_node(tarry__onnx_import *import, const Onnx__NodeProto *proto,
                             tarry_graph *graph) {
    const size_t count = proto->n_input + proto->n_output, first = graph->nodes.count;
    tarry__graph_value **values = calloc(count + 1, sizeof *values);
    if (!values)
        return tarry__no_memory();
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < count; i++) {
        const char *name = i < proto->n_input ? proto->input[i] : proto->output[i - proto->n_input];
        if (*name)
            error = tarry__graph_mention(graph, name, &values[i]);
    }
    if (!error)
        error = lower(import, &(tarry__onnx_node){.tensors = &import->tensors,
                                                  .graph = graph,
                                                  .proto = proto,
                                                  .opset = import->opset,
                                                  .inputs = values,
                                                  .input_count = proto->n_input,
                                                  .outputs = values + proto->n_input,
                                                  .output_count = proto->n_output});
    if (!error)
        note_op(graph, first, values[proto->n_input]);
    free(values);
    return error;
}

static tarry_error *blame_node(tarry_error *error, const Onnx__GraphProto *proto, size_t index) {
    const Onnx__NodeProto *node = proto->node[index];
    return node->name && *node->name
               ? tarry__error_wrap(error, "node '%s' (%s)", node->name, node->op_type)
               : tarry__error_wrap(error, "node %zu (%s)", index, node->op_type);
}

static tarry_error *fill(tarry__onnx_import *import, const Onnx__GraphProto *proto,
                         tarry_graph *graph, bool is_body) {
    tarry_error *error = add_weights(import, proto, graph);
    if (!error)
        error = add_ends(proto, graph, is_body);
    for (size_t i = 0; !error && i < proto->n_node; i++) {
        if ((error = add_node(import, proto->node[i], graph)))
            error = blame_node(error, proto, i);
    }
    return error;
}

static tarry_error *undefined(const Onnx__GraphProto *proto, const tarry_graph *graph,
                              const tarry__graph_value *value) {
    tarry_error *error = tarry__malformed("nothing defines the value '%s'", value->name);
    for (size_t i = 0; i < proto->n_node; i++) {
        for (size_t j = 0; j < proto->node[i]->n_input; j++) {
            if (tarry__graph_find(graph, proto->node[i]->input[j]) == value)
                return blame_node(error, proto, i);
        }
    }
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

/* What a body captures has been mentioned in each graph around it, so this finds those too. */
tarry_error *tarry__onnx_main_graph(tarry__onnx_import *import, const Onnx__GraphProto *proto,
                                    tarry_graph *graph) {
    tarry_error *error = fill(import, proto, graph, false);
    for (size_t i = 0; !error && i < graph->values.count; i++) {
        const tarry__graph_value *value = tarry__graph_values(&graph->values)[i];
        if (!value->is_hidden && !tarry__is_defined(value))
            error = undefined(proto, graph, value);
    }
    find_dtype_inputs(graph);
    return error;
}
