/* The inside of a graph: its values, nodes and plans, and how builders and importers add to it.
 *
 * A graph only grows, and nothing in it moves or changes once it is defined. So a plan stays valid,
 * and a run reads its nodes and values freely. The mutex guards the lists and the cache of plans;
 * nothing blocks or queues work under it. The functions here take no lock: they are for whoever
 * holds the mutex, or has a graph that nobody else has seen. */
#ifndef TARRY_GRAPH_CORE_GRAPH_H
#define TARRY_GRAPH_CORE_GRAPH_H

#include <jansson.h>
#include <tarry/graph.h>

#include "engine/base/growable.h"
#include "engine/system/mutex.h"
#include "graph/plan/cache.h"

struct tarry_graph {
    atomic_size_t references;
    tarry_engine *engine; /* retained */
    tarry_graph_options options;
    tarry__mutex mutex;
    json_t *ids; /* of the values that are not hidden, by name */
    tarry__growable
        values; /* of tarry__graph_value *, owned; some may be mentioned but not defined */
    tarry__growable nodes;                           /* of tarry__graph_node *, owned */
    tarry__growable roles[TARRY_GRAPH_COMPUTED + 1]; /* of tarry__graph_value * */
    tarry__graph_cache plans;
    unsigned depth; /* 0 if it has no bodies */

    /* A body takes no additions. It is fed its inputs, and then its captures. */
    bool is_body;
    tarry__growable body_feeds; /* of tarry__graph_value * */
};

static inline tarry__graph_node *tarry__graph_node_at(const tarry_graph *graph, size_t index) {
    return ((tarry__graph_node **)graph->nodes.items)[index];
}

/* Begins a public call: checks the graph and its engine, and takes the mutex. To add, the graph
 * must not be a body. */
tarry_error *tarry__graph_lock(tarry_graph *graph, bool to_add, const char *function);

/* An input or a weight must not be defined already. */
tarry_error *tarry__graph_add_input(tarry_graph *graph, tarry__graph_value *value);
tarry_error *tarry__graph_add_weight(tarry_graph *graph, tarry__graph_value *value,
                                     tarry_array *array);
tarry_error *tarry__graph_add_output(tarry_graph *graph, tarry__graph_value *value);

/* Copies the node; see tarry__graph_node for what may be left out. Whether it fails or not, it
 * takes the node's `data`. */
tarry_error *tarry__graph_add_node(tarry_graph *graph, const tarry__graph_node *node);

/* The same, and the values in `captures`, which may be NULL, become the node's last inputs. */
tarry_error *tarry__graph_add_capturing(tarry_graph *graph, const tarry__graph_node *node,
                                        const tarry__growable *captures);

#endif
