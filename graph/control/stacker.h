/* Gathers one item from each round of a loop, to stack them along a new first axis.
 *
 * Items are stacked in batches as they come, since each may be a view that keeps a larger chunk. */
#ifndef TARRY_GRAPH_CONTROL_STACKER_H
#define TARRY_GRAPH_CONTROL_STACKER_H

#include "graph/node/value.h"

/* Zero is an empty one. */
typedef struct {
    tarry__growable arrays; /* of references: the batches, and then the items since */
    size_t batch_count;
} tarry__stacker;

/* Takes the reference to the item, which must be like the earlier ones. `value` is what the body
 * calls it. An error may also be left in the scope. */
tarry_error *tarry__stacker_add(tarry__stacker *stacker, tarry_scope *scope, tarry_array *item,
                                const tarry__graph_value *value);

/* Gives an array that the scope owns. With no items it is empty, and follows what is known of the
 * value's type: else it is a vector of float32. */
tarry_array *tarry__stacker_finish(tarry__stacker *stacker, tarry_scope *scope,
                                   const tarry__graph_value *value);

void tarry__stacker_free(tarry__stacker *stacker);

#endif
