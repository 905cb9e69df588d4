/* A graph's values and nodes, and how importers add to them.
 *
 * A graph only grows, and nothing in it moves or changes once it is defined. So a plan stays valid,
 * and a run reads its nodes and values freely. The mutex guards the lists and the cache of plans;
 * nothing blocks or queues work under it. The functions here take no lock: they are for whoever
 * holds the mutex, or has a graph that nobody else has seen. */
#ifndef TARRY_GRAPH_GRAPH_H
#define TARRY_GRAPH_GRAPH_H

#include <jansson.h>
#include <pthread.h>
#include <tarry/graph.h>

#include "engine/base/growable.h"
#include "graph/node.h"

/* What a feed has to be. */
typedef struct {
    tarry_dtype dtype; /* or TARRY_NO_DTYPE */
    size_t ndim;       /* or TARRY_ANY_NDIM */
    const int64_t *shape;
    const char *const *labels; /* NULL, or for each dimension NULL or a name such as "batch" */
} tarry__type;

struct tarry__value {
    uint32_t id; /* its index among the graph's values */
    bool is_input;
    bool is_hidden;              /* made by an importer; no name finds it */
    bool is_constant;            /* a weight that stands for an imported op */
    bool takes_any_shape;        /* whatever its type says */
    bool is_used;                /* by a node or as an output, unlike what a failed addition left */
    tarry_array *weight;         /* retained, or NULL */
    tarry__graph_node *producer; /* or NULL */
    const tarry__type *type;     /* owned, or NULL */
    char name[];
};

struct tarry_graph {
    atomic_size_t references;
    tarry_engine *engine; /* retained */
    tarry_graph_options options;
    pthread_mutex_t mutex;
    json_t *ids;            /* of the values that are not hidden, by name */
    tarry__growable values; /* of tarry__value *, owned; some may be mentioned but not defined */
    tarry__growable nodes;  /* of tarry__graph_node *, owned */
    tarry__growable roles[TARRY_GRAPH_COMPUTED + 1]; /* of tarry__value * */
    tarry__growable plans;                           /* of tarry__plan *, the last used first */
    unsigned depth;                                  /* 0 if it has no bodies */

    /* A body takes no additions. It is fed its inputs, and then its captures. */
    bool is_body;
    tarry__growable body_feeds; /* of tarry__value * */
};

static inline tarry__value *const *tarry__values(const tarry__growable *list) {
    return list->items;
}

/* Gives false when out of memory. */
static inline bool tarry__values_add(tarry__growable *list, tarry__value *value) {
    tarry__value **place = tarry__growable_extend(list, sizeof(tarry__value *), 1);
    if (place)
        *place = value;
    return place;
}

static inline bool tarry__is_defined(const tarry__value *value) {
    return value->is_input || value->weight || value->producer;
}

/* Begins a public call: checks the graph and its engine, and takes the mutex. To add, the graph
 * must not be a body. */
tarry_error *tarry__graph_lock(tarry_graph *graph, bool to_add, const char *function);

/* Gives NULL if the graph has never heard the name. */
tarry__value *tarry__graph_find(const tarry_graph *graph, const char *name);

/* Finds the value, or makes one that is not defined yet. */
tarry_error *tarry__graph_mention(tarry_graph *graph, const char *name, tarry__value **out);

/* Makes a value between the nodes that one foreign op becomes. Messages call it `name`. */
tarry_error *tarry__graph_hide(tarry_graph *graph, const char *name, tarry__value **out);

/* Copies the type, unless the value has one already. */
tarry_error *tarry__value_declare(tarry__value *value, const tarry__type *type);

/* These borrow from their argument. A value that was not declared has its weight's type, or else
 * any. */
tarry__type tarry__type_of(const tarry_array *array);
tarry__type tarry__value_type(const tarry__value *value);

/* Fails unless the array suits the type. `name` is that of the value. */
tarry_error *tarry__type_check(const tarry__type *type, const tarry_array *array, const char *name);

/* A type for messages, such as "float32 (batch, 3, ?)". A very long one is cut short. */
typedef struct {
    char text[200];
} tarry__type_text;
tarry__type_text tarry__format_type(const tarry__type *type);

/* An input or a weight must not be defined already. */
tarry_error *tarry__graph_add_input(tarry_graph *graph, tarry__value *value);
tarry_error *tarry__graph_add_weight(tarry_graph *graph, tarry__value *value, tarry_array *array);
tarry_error *tarry__graph_add_output(tarry_graph *graph, tarry__value *value);

/* Copies the node; see tarry__graph_node for what may be left out. Whether it fails or not, it
 * takes the node's `data`. */
tarry_error *tarry__graph_add_node(tarry_graph *graph, const tarry__graph_node *node);

/* The same, and the values in `captures`, which may be NULL, become the node's last inputs. */
tarry_error *tarry__graph_add_capturing(tarry_graph *graph, const tarry__graph_node *node,
                                        const tarry__growable *captures);

/* Control flow, as in the public header. Of `links`, they read the inputs and outputs, and `kind`
 * if it is set. They lock each body for a moment, so the caller holds no graph's mutex, and they
 * take that of `graph` themselves. With `starts_true`, a loop's condition that is left out counts
 * as true, so the body can end the loop. */
tarry_error *tarry__graph_add_if(tarry_graph *graph, const tarry__graph_node *links,
                                 tarry_graph *then_body, tarry_graph *else_body);
tarry_error *tarry__graph_add_loop(tarry_graph *graph, const tarry__graph_node *links,
                                   tarry_graph *body, bool starts_true);
tarry_error *tarry__graph_add_scan(tarry_graph *graph, const tarry__graph_node *links,
                                   tarry_graph *body, size_t sequence_count);

#endif
