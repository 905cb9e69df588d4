/* A value is a named place for an array in a graph: an input, a weight or the output of a node. */
#ifndef TARRY_GRAPH_NODE_VALUE_H
#define TARRY_GRAPH_NODE_VALUE_H

#include "engine/base/growable.h"
#include "graph/node/type.h"

typedef struct {
    uint32_t id; /* its index among the graph's values */
    bool is_input;
    bool is_hidden;       /* made by an importer; no name finds it */
    bool is_constant;     /* a weight that stands for an imported op */
    bool takes_any_shape; /* whatever its type says */
    bool is_used;         /* by a node or as an output, unlike what a failed addition left */
    uint8_t kind;         /* as declared, in the public flags; `type` is that of its tensors */
    tarry_array *weight;  /* retained, or NULL */
    struct tarry__graph_node *producer; /* or NULL */
    const tarry__type *type;            /* owned, or NULL */
    const char *narrow;                 /* static; as in tarry_graph_value */
    char name[];
} tarry__graph_value;

/* A value that is not defined yet. NULL when out of memory. */
tarry__graph_value *tarry__graph_value_create(const char *name, uint32_t id, bool is_hidden);
void tarry__graph_value_free(tarry__graph_value *value);

/* Copies the type, unless the value has one already. */
tarry_error *tarry__graph_value_declare(tarry__graph_value *value, const tarry__type *type);

/* Borrows from the value. One that was not declared has its weight's type, or else any. */
tarry__type tarry__graph_value_type(const tarry__graph_value *value);

static inline tarry__graph_value *const *tarry__graph_values(const tarry__growable *list) {
    return list->items;
}

/* Gives false when out of memory. */
static inline bool tarry__graph_values_add(tarry__growable *list, tarry__graph_value *value) {
    tarry__graph_value **place = tarry__growable_extend(list, sizeof(tarry__graph_value *), 1);
    if (place)
        *place = value;
    return place;
}

static inline bool tarry__is_defined(const tarry__graph_value *value) {
    return value->is_input || value->weight || value->producer;
}

#endif
