/* Evaluating a node: calling its op or its function, which queues the work and does not wait for
 * it. A function reads data only where it has to decide what to queue. */
#ifndef TARRY_GRAPH_NODE_EVAL_H
#define TARRY_GRAPH_NODE_EVAL_H

#include "graph/node/node.h"

/* `arrays` has room for the inputs and then the outputs. It takes references to the inputs, and
 * leaves references to the wanted outputs, or NULL for all if it fails. */
tarry_error *tarry__eval_node(tarry__graph_run *run, const tarry__graph_node *node,
                              bool runs_inline, tarry_array **arrays, const bool *wanted);

/* The rest is for a node's function. */

/* All the elements of an array of integers or bools, in row-major order. They last until
 * the evaluation ends. This waits if they are not there yet. `what` names the array in errors. */
tarry_error *tarry__eval_integers(tarry__eval *eval, tarry_array *array, const char *what,
                                  const int64_t **integers, size_t *count);

/* The same for an array of any real dtype that has one element, where no slope can be lost: the
 * result is flat in it, as in a condition, or the caller puts the slope back. */
tarry_error *tarry__eval_constant(tarry__eval *eval, tarry_array *array, const char *what,
                                  tarry_value *number);

/* The same for any other use. It also takes a complex number, and refuses what is being
 * differentiated. */
tarry_error *tarry__eval_number(tarry__eval *eval, tarry_array *array, const char *what,
                                tarry_value *number);

/* The elements of an array of floats, into room for them all. It too refuses what is being
 * differentiated. */
tarry_error *tarry__eval_reals(tarry__eval *eval, tarry_array *array, const char *what,
                               double *reals);

/* Whether the array is of floats or complex numbers that a tape or forward mode follows in the
 * evaluation's scope. */
bool tarry__eval_differentiates(const tarry__eval *eval, tarry_array *array);

/* Memory that lasts until the evaluation ends. NULL when out of memory. */
void *tarry__eval_scratch(tarry__eval *eval, size_t size);

#endif
