/* Making a graph the body of a node. A body is sealed first, and what it captures becomes further
 * inputs of the node.
 *
 * The functions that add control flow take `links`, of which they read the inputs and outputs, and
 * `kind` and `name` if set. They lock each body for a moment, so the caller holds no graph's mutex,
 * and they take that of the node's graph themselves. */
#ifndef TARRY_GRAPH_CONTROL_ATTACH_H
#define TARRY_GRAPH_CONTROL_ATTACH_H

#include "graph/core/graph.h"

/* A node with the inputs and outputs of `links`, and its kind if it has one. */
static inline tarry__graph_node tarry__control_node(const tarry__graph_node *links,
                                                    const char *kind, tarry__eval_fn fn) {
    return (tarry__graph_node){.kind = links->kind ? links->kind : kind,
                               .name = links->name,
                               .inputs = links->inputs,
                               .input_count = links->input_count,
                               .outputs = links->outputs,
                               .output_count = links->output_count,
                               .fn = fn,
                               .flags = TARRY__GRAPH_NODE_TAKES_HANDLES};
}

/* Those of its feeds that are not captures. */
static inline size_t tarry__body_input_count(const tarry_graph *body) {
    return body->roles[TARRY_GRAPH_INPUTS].count;
}

/* Seals the node's bodies, each of which must have that many inputs and outputs. Then it adds the
 * node, with what they capture as further inputs. The caller holds no mutex. */
tarry_error *tarry__graph_add_control(tarry_graph *graph, const tarry__graph_node *node,
                                      size_t body_count, size_t input_count, size_t output_count);

#endif
