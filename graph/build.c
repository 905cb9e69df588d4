/* The public calls that add to a graph: they turn names into values. */
#include <stdlib.h>

#include "engine/base/sized.h"
#include "graph/control/branch.h"
#include "graph/control/loop.h"
#include "graph/core/names.h"
#include "ndarray/ops/op.h"

enum {
    MAX_LINKS = 1 << 24
};

static tarry_error *in_call(tarry_error *error, const char *function) {
    return error ? tarry__error_wrap(error, "%s", function) : NULL;
}

static tarry_error *unlock(tarry_graph *graph, tarry_error *error, const char *function) {
    tarry__mutex_unlock(&graph->mutex);
    return in_call(error, function);
}

static tarry_error *add_input(tarry_graph *graph, tarry__graph_value *value,
                              const tarry__type *type) {
    const bool is_new = !tarry__is_defined(value) && !value->type;
    tarry_error *error = is_new ? tarry__graph_value_declare(value, type) : NULL;
    if (!error)
        error = tarry__graph_add_input(graph, value);
    if (error && is_new) {
        free((void *)value->type);
        value->type = NULL;
    }
    return error;
}

tarry_error *tarry_graph_add_input(tarry_graph *graph, const char *name, tarry_dtype dtype,
                                   const int64_t *shape, size_t ndim) {
    tarry__graph_value *value = NULL;
    tarry_error *error = tarry__graph_lock(graph, true, __func__);
    if (error)
        return error;
    if (!(error = tarry__graph_mention(graph, name, &value)))
        error = add_input(graph, value, &(tarry__type){dtype, ndim, shape, NULL});
    return unlock(graph, error, __func__);
}

tarry_error *tarry_graph_add_weight(tarry_graph *graph, const char *name, tarry_array *array) {
    tarry__graph_value *value = NULL;
    tarry_error *error =
        array ? tarry__graph_lock(graph, true, __func__) : tarry__null_argument("array");
    if (error)
        return error;
    if (!(error = tarry__graph_mention(graph, name, &value)))
        error = tarry__graph_add_weight(graph, value, array);
    return unlock(graph, error, __func__);
}

tarry_error *tarry_graph_add_output(tarry_graph *graph, const char *name) {
    tarry__graph_value *value = NULL;
    tarry_error *error = tarry__graph_lock(graph, true, __func__);
    if (error)
        return error;
    if (!(error = tarry__graph_mention(graph, name, &value)))
        error = tarry__graph_add_output(graph, value);
    return unlock(graph, error, __func__);
}

static tarry_error *mention_all(tarry_graph *graph, const char *const *names, size_t count,
                                tarry__graph_value **values) {
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < count; i++)
        error = names[i] ? tarry__graph_mention(graph, names[i], &values[i]) : NULL;
    return error;
}

/* Sets the node's inputs and outputs. They share one block, which the caller frees as `inputs`. */
static tarry_error *read_links(tarry_graph *graph, const tarry_graph_links *given,
                               tarry__graph_node *node) {
    if (!given)
        return tarry__invalid("links is NULL");
    tarry_graph_links links;
    tarry_error *error = tarry__sized_read(&links, sizeof links, given, "tarry_graph_links");
    if (error)
        return error;
    if ((links.input_count > 0 && !links.inputs) || (links.output_count > 0 && !links.outputs))
        return tarry__invalid("the list of %s is NULL",
                              links.input_count > 0 && !links.inputs ? "inputs" : "outputs");
    if (links.input_count > MAX_LINKS || links.output_count > MAX_LINKS)
        return tarry__errorf(TARRY_ERR_LIMIT, "a node has at most %d inputs, and as many outputs",
                             MAX_LINKS);
    tarry__graph_value **values =
        calloc(links.input_count + links.output_count + 1, sizeof(tarry__graph_value *));
    if (!values)
        return tarry__no_memory();
    node->inputs = values;
    node->input_count = links.input_count;
    node->outputs = values + links.input_count;
    node->output_count = links.output_count;
    error = mention_all(graph, links.inputs, links.input_count, values);
    return error
               ? error
               : mention_all(graph, links.outputs, links.output_count, values + links.input_count);
}

tarry_error *tarry_graph_add_op(tarry_graph *graph, const tarry_op *op,
                                const tarry_graph_links *links, const tarry_value *attrs,
                                const char *const *sources, size_t attr_count) {
    if (!op)
        return tarry__null_argument("op");
    tarry_error *error = tarry__graph_lock(graph, true, __func__);
    if (error)
        return error;
    tarry__graph_value *found[TARRY__MAX_ATTRS] = {0};
    tarry__graph_node node = {.op = op, .attrs = attrs, .sources = found, .attr_count = attr_count};
    error = read_links(graph, links, &node);
    if (!error && sources && attr_count <= op->attr_count)
        error = mention_all(graph, sources, attr_count, found);
    if (!error)
        error = tarry__graph_add_node(graph, &node);
    free((void *)node.inputs);
    return unlock(graph, error, __func__);
}

/* The first half of adding control flow, after which the graph is unlocked again. */
static tarry_error *link_control(tarry_graph *graph, const tarry_graph_links *links,
                                 tarry__graph_node *node, const char *function) {
    tarry_error *error = tarry__graph_lock(graph, true, function);
    return error ? error : unlock(graph, read_links(graph, links, node), function);
}

tarry_error *tarry_graph_add_if(tarry_graph *graph, const tarry_graph_links *links,
                                tarry_graph *then_body, tarry_graph *else_body) {
    tarry__graph_node node = {0};
    tarry_error *error = link_control(graph, links, &node, __func__);
    if (!error)
        error = in_call(tarry__graph_add_if(graph, &node, then_body, else_body), __func__);
    free((void *)node.inputs);
    return error;
}

tarry_error *tarry_graph_add_loop(tarry_graph *graph, const tarry_graph_links *links,
                                  tarry_graph *body) {
    tarry__graph_node node = {0};
    tarry_error *error = link_control(graph, links, &node, __func__);
    if (!error)
        error = in_call(tarry__graph_add_loop(graph, &node, body, false), __func__);
    free((void *)node.inputs);
    return error;
}

tarry_error *tarry_graph_add_scan(tarry_graph *graph, const tarry_graph_links *links,
                                  tarry_graph *body, size_t sequence_count) {
    tarry__graph_node node = {0};
    tarry_error *error = link_control(graph, links, &node, __func__);
    if (!error)
        error = in_call(tarry__graph_add_scan(graph, &node, body, sequence_count), __func__);
    free((void *)node.inputs);
    return error;
}
