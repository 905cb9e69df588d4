/* A tree crosses over as a list of nodes, where the first is the root: an array, None, a number or
 * a str is itself, and a dict or a list holds the numbers of its children. */
#ifndef TARRY_PYTHON_TREES_H
#define TARRY_PYTHON_TREES_H

#include "base/stable_abi.h"

/* From a list of nodes to a tree, and back. The latter consumes both its arguments. */
tarry_tree *read_tree(PyObject *nodes);
PyObject *tree_or_raise(tarry_error *error, tarry_tree *tree);

extern PyMethodDef tree_functions[];

#endif
