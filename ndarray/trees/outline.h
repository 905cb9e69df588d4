/* An outline is a tree without its arrays' data, as JSON. It is one flat list of nodes, the root
 * first, so sharing needs no special form and a deep tree no deep parser. See docs/trees.md. */
#ifndef TARRY_NDARRAY_TREES_OUTLINE_H
#define TARRY_NDARRAY_TREES_OUTLINE_H

#include <jansson.h>
#include <string.h>

#include "ndarray/trees/tree.h"

/* The name under which a root that is an array is saved. */
#define TARRY__ROOT_ARRAY_NAME "arr_0"

/* Whether this is TARRY_TREE_KEY, of any version. */
static inline bool tarry__is_outline_key(const char *key) {
    static const char start[] = "__tarry_tree_v";
    return strncmp(key, start, sizeof start - 1) == 0;
}

/* Writes the nodes in `order`, in which `positions` has the place of each id. Their text is UTF-8
 * and none is a pointer. The caller frees the result, even after a failure. */
tarry_error *tarry__outline_write(const tarry_tree *tree, const tarry_node_id *order, size_t count,
                                  const size_t *positions, const json_t *ties, char **out);

/* Adds the nodes to an empty tree. Those of arrays are left without one. The caller releases
 * `ties`, even after a failure. */
tarry_error *tarry__outline_read(tarry_tree *tree, const char *text, size_t length, json_t **ties);

#endif
