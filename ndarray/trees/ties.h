/* Ties between different arrays: views that have the same elements in another order or shape, as a
 * matrix and its transpose do. A file holds each by value, and its outline lists them as `views`.
 */
#ifndef TARRY_NDARRAY_TREES_TIES_H
#define TARRY_NDARRAY_TREES_TIES_H

#include <jansson.h>

#include "ndarray/trees/tree.h"

/* Lists the ties among the nodes in `order`, by their places in it. The caller releases the list,
 * even after a failure. */
tarry_error *tarry__ties_find(const tarry_tree *tree, const tarry_node_id *order, size_t count,
                              json_t **out);

/* Ties the arrays of a tree that has just been loaded. If it may read, it checks that each view has
 * the values of the array that it replaces. `ties` may be NULL. */
tarry_error *tarry__ties_restore(tarry_tree *tree, const json_t *ties, bool may_read);

#endif
