/* Sealing bodies, and adding the node that has them. */
#include "graph/control/attach.h"

#include <stdlib.h>

#include "engine/engine.h"
#include "graph/core/names.h"
#include "graph/plan/order.h"

/* Under the body's mutex. From here on, its lists are read without that. */
static tarry_error *seal(tarry_graph *body, size_t input_count, size_t output_count) {
    const tarry__growable *inputs = &body->roles[TARRY_GRAPH_INPUTS];
    const tarry__growable *outputs = &body->roles[TARRY_GRAPH_OUTPUTS];
    if (inputs->count != input_count || outputs->count != output_count)
        return tarry__invalid("the body needs %zu inputs and %zu outputs, but has %zu and %zu",
                              input_count, output_count, inputs->count, outputs->count);
    if (body->depth >= TARRY_MAX_GRAPH_DEPTH)
        return tarry__errorf(TARRY_ERR_LIMIT, "bodies lie within bodies more than %d deep",
                             TARRY_MAX_GRAPH_DEPTH);
    if (body->is_body)
        return NULL;
    body->body_feeds.count = 0;
    for (size_t i = 0; i < input_count; i++) {
        if (!tarry__graph_values_add(&body->body_feeds, tarry__graph_values(inputs)[i]))
            return tarry__no_memory();
    }
    tarry__graph_plan_key key = {.feeds = inputs->items,
                                 .feed_count = input_count,
                                 .outputs = outputs->items,
                                 .output_count = output_count};
    tarry__graph_plan *plan = NULL;
    tarry_error *error =
        tarry__graph_plan_order(&key, body->values.count, &body->body_feeds, &plan);
    tarry__graph_plan_release(plan);
    body->is_body = !error;
    return error;
}

/* Under the graph's mutex. */
static tarry_error *add_node(tarry_graph *graph, const tarry__graph_node *node, size_t body_count) {
    if (graph->is_body)
        return tarry__invalid("the graph is the body of a node, and takes no more additions");
    tarry__growable captures = {0};
    tarry_error *error = NULL;
    for (size_t i = 0; i < body_count; i++) {
        const tarry__growable *feeds = &node->bodies[i]->body_feeds;
        for (size_t j = tarry__body_input_count(node->bodies[i]); !error && j < feeds->count; j++) {
            tarry__graph_value *outer = NULL;
            error = tarry__graph_mention(graph, tarry__graph_values(feeds)[j]->name, &outer);
            if (!error && !tarry__graph_values_add(&captures, outer))
                error = tarry__no_memory();
        }
    }
    if (!error)
        error = tarry__graph_add_capturing(graph, node, &captures);
    for (size_t i = 0; !error && i < body_count; i++) {
        if (graph->depth <= node->bodies[i]->depth)
            graph->depth = node->bodies[i]->depth + 1;
    }
    free(captures.items);
    return error;
}

/* A body is sealed before it is attached, so no graph can come to contain itself. */
tarry_error *tarry__graph_add_control(tarry_graph *graph, const tarry__graph_node *node,
                                      size_t body_count, size_t input_count, size_t output_count) {
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < body_count; i++) {
        tarry_graph *body = node->bodies[i];
        if (!body || body == graph)
            return tarry__invalid(body ? "a graph cannot be its own body" : "a body is NULL");
        if (body->engine != graph->engine)
            return tarry__engine_mismatch(body->engine, node->kind, "the body");
        tarry__mutex_lock(&body->mutex);
        error = seal(body, input_count, output_count);
        tarry__mutex_unlock(&body->mutex);
    }
    if (error)
        return error;
    tarry__mutex_lock(&graph->mutex);
    error = add_node(graph, node, body_count);
    tarry__mutex_unlock(&graph->mutex);
    return error;
}
