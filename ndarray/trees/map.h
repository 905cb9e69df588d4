/* Mapping a function over the arrays of a tree. */
#ifndef TARRY_TREES_MAP_H
#define TARRY_TREES_MAP_H

#include <tarry/tree.h>

/* Gives a new array for an old one. */
typedef tarry_error *(*tarry__leaf_fn)(void *data, tarry_array *array, tarry_array **out);

/* Makes a tree with the same ids, edges and settings, and calls `fn` once for each distinct array.
 * It takes the tree's mutex, but does not hold it while `fn` runs. */
tarry_error *tarry__tree_map(tarry_tree *tree, tarry__leaf_fn fn, void *data, tarry_tree **out);

#endif
