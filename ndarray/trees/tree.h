/* The inside of a tree: a table of nodes that point at each other by id.
 *
 * The mutex guards the table and the edges. Nobody waits for the engine while holding it. The
 * functions here take no lock: their caller holds it, or is the tree's only user. */
#ifndef TARRY_NDARRAY_TREES_TREE_H
#define TARRY_NDARRAY_TREES_TREE_H

#include <tarry/tree.h>

#include "engine/base/growable.h"
#include "engine/system/mutex.h"
#include "ndarray/core/array.h"

/* A dict's edge is allocated together with its name. A list's has no name. */
typedef struct {
    tarry_node_id child;
    const char *name;
    size_t length;
} tarry__tree_edge;

typedef struct {
    tarry_node_kind kind;
    union {
        struct {
            tarry__growable edges; /* of tarry__tree_edge *, owned */
            void *index;           /* a dict's edges by name, for tsearch */
            size_t longest_name;
        };
        tarry_array *array; /* owned */
        tarry_value value;
        char *text; /* owned */
        void *pointer;
    };
} tarry__tree_node;

struct tarry_tree {
    atomic_size_t references;
    tarry_engine *engine; /* owned */
    tarry__mutex mutex;
    tarry__growable nodes; /* of tarry__tree_node */
};

/* Fails unless the tree is there and was not inherited across a fork. */
tarry_error *tarry__tree_check(const tarry_tree *tree, const char *function);

/* As the public calls, for arguments that have been checked. An array may be NULL for now. */
tarry_error *tarry__tree_add(tarry_tree *tree, const tarry_node *given, tarry_node_id *out);
tarry_error *tarry__tree_add_edge(tarry_tree *tree, tarry_node_id parent, const char *name,
                                  size_t length, tarry_node_id child);
tarry_node tarry__tree_node_describe(const tarry__tree_node *node);

/* A dict's edge with exactly this name, or NULL. */
tarry__tree_edge *tarry__tree_node_find(const tarry__tree_node *dict, const char *name,
                                        size_t length);

/* The pointer lasts until the next node is added. */
static inline tarry__tree_node *tarry__tree_node_at(const tarry_tree *tree, tarry_node_id id) {
    return (tarry__tree_node *)tree->nodes.items + id;
}

static inline bool tarry__tree_node_is_leaf(const tarry__tree_node *node) {
    return node->kind != TARRY_NODE_DICT && node->kind != TARRY_NODE_LIST;
}

static inline size_t tarry__tree_node_child_count(const tarry__tree_node *node) {
    return tarry__tree_node_is_leaf(node) ? 0 : node->edges.count;
}

static inline tarry__tree_edge *tarry__tree_node_edge(const tarry__tree_node *node, size_t index) {
    return ((tarry__tree_edge **)node->edges.items)[index];
}

#endif
