/* How a lowering adds values and nodes to the graph. After an error these add nothing, and give
 * NULL for values.
 *
 * An op with a fixed number of inputs or outputs has them all, with NULL for the absent. */
#ifndef TARRY_ONNX_OPS_BUILDER_H
#define TARRY_ONNX_OPS_BUILDER_H

#include "graph/onnx/ops/attributes.h"
#include "ndarray/ops/attrs.h"

/* A new value that no name finds. */
tarry__graph_value *tarry__lowering_value(tarry__lowering *self);

/* Defines `value` as a weight. It takes the array, which is NULL after an error. */
tarry__graph_value *tarry__lowering_weight(tarry__lowering *self, tarry__graph_value *value,
                                           tarry_array *array);

/* A new array, which the caller releases: a vector, or with a NULL `length` one element. */
tarry_array *tarry__lowering_array(tarry__lowering *self, tarry_dtype dtype, const void *elements,
                                   const size_t *length);

/* What later opsets take as an input, earlier ones have as an attribute. These give it as a weight,
 * or else `input`. */
tarry__graph_value *tarry__lowering_ints_or(tarry__lowering *self, const char *name,
                                            tarry__graph_value *input);
tarry__graph_value *tarry__lowering_float_or(tarry__lowering *self, const char *name,
                                             tarry__graph_value *input);

/* A copy for a node's `data`. */
void *tarry__lowering_keep(tarry__lowering *self, const void *data, size_t size);

/* Adds a node. Where it has no inputs or no outputs, it gets those of the ONNX node, and with
 * neither `op` nor `fn`, those of the form. */
void tarry__lowering_add(tarry__lowering *self, tarry__graph_node node);

/* The same for a node whose one output is a new value. */
tarry__graph_value *tarry__lowering_compute(tarry__lowering *self, tarry__graph_node node);

/* Adds the form's own node, with one integer for its `data`. */
void tarry__lowering_add_with(tarry__lowering *self, int64_t setting);

/* Fields of a tarry__graph_node. */
#define TARRY__INPUTS(...)                                                                         \
    .inputs = (tarry__graph_value *const[]){__VA_ARGS__},                                          \
    .input_count =                                                                                 \
        sizeof((tarry__graph_value *const[]){__VA_ARGS__}) / sizeof(tarry__graph_value *)
#define TARRY__ATTRS(...)                                                                          \
    .attrs = (const tarry_value[]){__VA_ARGS__},                                                   \
    .attr_count = sizeof((const tarry_value[]){__VA_ARGS__}) / sizeof(tarry_value)

#endif
