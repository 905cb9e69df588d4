/* A graph's life, and the lists that define it. */
#include "graph/core/graph.h"

#include <stdlib.h>

#include "engine/base/sized.h"
#include "engine/engine.h"
#include "ndarray/core/array.h"

enum {
    DEFAULT_PLANS = 8,
    KNOWN_FLAGS = TARRY_GRAPH_FAST_MATH | TARRY_GRAPH_MAP_WEIGHTS
};

tarry_error *tarry_graph_create(tarry_engine *engine, const tarry_graph_options *options,
                                tarry_graph **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry_graph_options ours;
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (!error)
        error = tarry__sized_read(&ours, sizeof ours, options, "tarry_graph_options");
    if (error)
        return error;
    if (ours.flags & ~(uint32_t)KNOWN_FLAGS)
        return tarry__invalid("%s: the flags %#x are not known", __func__,
                              ours.flags & ~(uint32_t)KNOWN_FLAGS);
    ours.max_plans = ours.max_plans ? ours.max_plans : DEFAULT_PLANS;

    tarry_graph *graph = malloc(sizeof *graph);
    json_t *ids = graph ? json_object() : NULL;
    if (!ids) {
        free(graph);
        return tarry__no_memory();
    }
    *graph = (tarry_graph){.references = 1,
                           .engine = tarry_engine_retain(engine),
                           .options = ours,
                           .ids = ids,
                           .plans = {.limit = ours.max_plans}};
    *out = graph;
    return NULL;
}

tarry_graph *tarry_graph_retain(tarry_graph *graph) {
    if (graph)
        atomic_fetch_add_explicit(&graph->references, 1, memory_order_relaxed);
    return graph;
}

/* It recurs into bodies, to at most TARRY_MAX_GRAPH_DEPTH. */
void tarry_graph_release(tarry_graph *graph) {
    /* In a forked child the lists may be halfway through another thread's change. */
    if (!graph || tarry__engine_is_forked(graph->engine) ||
        atomic_fetch_sub_explicit(&graph->references, 1, memory_order_acq_rel) > 1)
        return;
    tarry__graph_cache_free(&graph->plans);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        tarry__graph_node *node = tarry__graph_node_at(graph, i);
        tarry_graph_release(node->bodies[0]);
        tarry_graph_release(node->bodies[1]);
        tarry__graph_node_free(node);
    }
    for (size_t i = 0; i < graph->values.count; i++)
        tarry__graph_value_free(tarry__graph_values(&graph->values)[i]);
    for (int role = TARRY_GRAPH_INPUTS; role <= TARRY_GRAPH_COMPUTED; role++)
        free(graph->roles[role].items);
    free(graph->nodes.items);
    free(graph->values.items);
    free(graph->body_feeds.items);
    json_decref(graph->ids);
    tarry_engine_release(graph->engine);
    free(graph);
}

tarry_error *tarry__graph_lock(tarry_graph *graph, bool to_add, const char *function) {
    if (!graph)
        return tarry__invalid("%s: graph is NULL", function);
    tarry_error *error = to_add ? tarry__engine_check(graph->engine, function)
                                : tarry__engine_check_readable(graph->engine, function);
    if (error)
        return error;
    tarry__mutex_lock(&graph->mutex);
    if (!to_add || !graph->is_body)
        return NULL;
    tarry__mutex_unlock(&graph->mutex);
    return tarry__invalid("%s: the graph is the body of a node, and takes no more additions",
                          function);
}

static tarry_error *defined_twice(const tarry__graph_value *value) {
    return tarry__invalid("'%s' is defined already, as %s", value->name,
                          value->is_input ? "an input"
                          : value->weight ? "a weight"
                                          : "the output of a node");
}

tarry_error *tarry__graph_add_input(tarry_graph *graph, tarry__graph_value *value) {
    if (tarry__is_defined(value))
        return defined_twice(value);
    if (!tarry__graph_values_add(&graph->roles[TARRY_GRAPH_INPUTS], value))
        return tarry__no_memory();
    value->is_input = true;
    return NULL;
}

tarry_error *tarry__graph_add_weight(tarry_graph *graph, tarry__graph_value *value,
                                     tarry_array *array) {
    if (tarry__is_defined(value))
        return defined_twice(value);
    if (tarry__array_engine(array) != graph->engine)
        return tarry__engine_mismatch(tarry__array_engine(array), value->name, "the array");
    if (!value->is_hidden && !tarry__graph_values_add(&graph->roles[TARRY_GRAPH_WEIGHTS], value))
        return tarry__no_memory();
    value->weight = tarry_array_retain(array);
    return NULL;
}

tarry_error *tarry__graph_add_output(tarry_graph *graph, tarry__graph_value *value) {
    if (!tarry__graph_values_add(&graph->roles[TARRY_GRAPH_OUTPUTS], value))
        return tarry__no_memory();
    value->is_used = true;
    return NULL;
}

/* Makes the node the producer of all its outputs, or of none. */
static tarry_error *define_outputs(tarry_graph *graph, tarry__graph_node *node) {
    tarry__growable *computed = &graph->roles[TARRY_GRAPH_COMPUTED];
    const size_t count_before = computed->count;
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < node->output_count; i++) {
        tarry__graph_value *value = node->outputs[i];
        if (!value)
            continue;
        if (tarry__is_defined(value))
            error = defined_twice(value);
        else if (!value->is_hidden && !tarry__graph_values_add(computed, value))
            error = tarry__no_memory();
        else
            value->producer = node;
    }
    if (!error)
        return NULL;
    computed->count = count_before;
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i] && node->outputs[i]->producer == node)
            node->outputs[i]->producer = NULL;
    }
    return error;
}

tarry_error *tarry__graph_add_capturing(tarry_graph *graph, const tarry__graph_node *node,
                                        const tarry__growable *captures) {
    tarry__graph_node *copy = NULL;
    tarry_error *error = tarry__graph_node_create(node, captures, &copy);
    if (error)
        return error;
    tarry__graph_node **place =
        tarry__growable_extend(&graph->nodes, sizeof(tarry__graph_node *), 1);
    error = place ? define_outputs(graph, copy) : tarry__no_memory();
    if (!place || error) {
        graph->nodes.count -= place != NULL;
        tarry__graph_node_free(copy);
        return error;
    }
    *place = copy;
    tarry_graph_retain(copy->bodies[0]);
    tarry_graph_retain(copy->bodies[1]);
    for (size_t i = 0; i < copy->input_count; i++) {
        if (copy->inputs[i])
            copy->inputs[i]->is_used = true;
    }
    return NULL;
}

tarry_error *tarry__graph_add_node(tarry_graph *graph, const tarry__graph_node *node) {
    return tarry__graph_add_capturing(graph, node, NULL);
}

static bool is_role(tarry_graph_role role) {
    return role >= TARRY_GRAPH_INPUTS && role <= TARRY_GRAPH_COMPUTED;
}

size_t tarry_graph_count(tarry_graph *graph, tarry_graph_role role) {
    if (!graph || !is_role(role) || tarry__engine_is_forked(graph->engine))
        return 0;
    tarry__mutex_lock(&graph->mutex);
    size_t count = graph->roles[role].count;
    tarry__mutex_unlock(&graph->mutex);
    return count;
}

tarry_error *tarry_graph_describe(tarry_graph *graph, tarry_graph_role role, size_t index,
                                  tarry_graph_value *value) {
    if (!is_role(role))
        return tarry__invalid("%s: %d is not a role", __func__, (int)role);
    if (!value)
        return tarry__null_argument("value");
    tarry_error *error = tarry__graph_lock(graph, false, __func__);
    if (error)
        return error;
    if (index < graph->roles[role].count) {
        const tarry__graph_value *found = tarry__graph_values(&graph->roles[role])[index];
        tarry__type type = tarry__graph_value_type(found);
        tarry_graph_value ours = {.size = sizeof ours,
                                  .name = found->name,
                                  .weight = found->weight,
                                  .labels = type.labels,
                                  .shape = type.shape,
                                  .ndim = type.ndim,
                                  .dtype = type.dtype,
                                  .kind = found->kind,
                                  .is_constant = found->is_constant,
                                  .narrow = found->narrow};
        error = tarry__sized_write(value, &ours, sizeof ours, "tarry_graph_value");
    } else {
        error = tarry__bad_index("%s: index %zu is out of range for %zu values", __func__, index,
                                 graph->roles[role].count);
    }
    tarry__mutex_unlock(&graph->mutex);
    return error;
}
