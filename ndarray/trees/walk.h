/* The one walk over a tree: depth first, parents before children, with its stack on the heap. */
#ifndef TARRY_NDARRAY_TREES_WALK_H
#define TARRY_NDARRAY_TREES_WALK_H

#include "ndarray/trees/tree.h"

/* The limits of TARRY__WALK_PATHS. Sharing can make exponentially many paths. */
enum {
    TARRY__MAX_PATHS = 1000000,
    TARRY__MAX_PATH_BYTES = 65000,
    TARRY__MAX_BYTES_OF_PATHS = 64 << 20,
};

typedef enum {
    TARRY__WALK_NODES, /* each node once, and last those that the root does not lead to */
    TARRY__WALK_PATHS  /* each path from the root; a cycle is an error */
} tarry__walk_mode;

typedef struct {
    tarry_node_id id;
    tarry__tree_node *node;
    const char *path; /* dotted, and borrowed for this visit; empty where the walk starts */
    bool is_first;    /* no earlier path led to this node */
} tarry__tree_visit;

/* May change a leaf, but must add no node and no edge. */
typedef tarry_error *(*tarry__tree_visitor)(void *data, const tarry__tree_visit *visit);

/* Stops at the first error, which it gives with the path at which it arose. */
tarry_error *tarry__tree_walk(tarry_tree *tree, tarry__walk_mode mode, tarry__tree_visitor visitor,
                              void *data);

#endif
