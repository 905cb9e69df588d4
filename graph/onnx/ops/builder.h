/* How an ONNX node is read, and how what computes it is added to the graph. Like a scope, a
 * lowering keeps its first error, and then adds nothing and gives NULL for values.
 *
 * The node has been checked against its op's form, so an attribute that is there has the right
 * type. An op with a fixed number of inputs or outputs has them all, with NULL for the absent. */
#ifndef TARRY_ONNX_OPS_BUILDER_H
#define TARRY_ONNX_OPS_BUILDER_H

#include "graph/onnx/lowering.h"
#include "ndarray/ops/attrs.h"

typedef struct tarry__lowering {
    tarry__onnx_node node;
    tarry_error *error;
} tarry__lowering;

/* The forms of each family of ops. Those of one op are neighbours, the oldest first, and one with
 * no type ends the list. */
extern const tarry__onnx_op tarry__onnx_constant_ops[], tarry__onnx_control_ops[],
    tarry__onnx_dropout_ops[], tarry__onnx_elementwise_ops[], tarry__onnx_indexing_ops[],
    tarry__onnx_layer_ops[], tarry__onnx_product_ops[], tarry__onnx_reduction_ops[],
    tarry__onnx_shape_ops[], tarry__onnx_slicing_ops[], tarry__onnx_window_ops[];

#define TARRY__ANY_COUNT SIZE_MAX

/* Takes an error, which may be NULL, and tells whether the lowering is still without one. */
bool tarry__lowering_check(tarry__lowering *self, tarry_error *error);

/* Fails for an attribute that the form lacks, of a wrong type, given twice or missing. */
tarry_error *tarry__attributes_check(const Onnx__NodeProto *proto, const char *form);

/* NULL if the node has none of that name. */
const Onnx__AttributeProto *tarry__attribute(const tarry__lowering *self, const char *name);

int64_t tarry__attribute_int(const tarry__lowering *self, const char *name, int64_t fallback);
double tarry__attribute_float(const tarry__lowering *self, const char *name, float fallback);

/* A list, or none. */
tarry_value tarry__attribute_ints(const tarry__lowering *self, const char *name);

/* The attribute "axis", which fails if no array could have it. */
int64_t tarry__attribute_axis(tarry__lowering *self, int64_t fallback);

/* The index of a string among `choices`, which are apart by '|'. The default is the first. */
int tarry__attribute_choice(tarry__lowering *self, const char *name, const char *choices);

/* A new value that no name finds. */
tarry__value *tarry__lowering_value(tarry__lowering *self);

/* Defines `value` as a weight. It takes the array, which is NULL after an error. */
tarry__value *tarry__lowering_weight(tarry__lowering *self, tarry__value *value,
                                     tarry_array *array);

/* A new array, which the caller releases: a vector, or with a NULL `length` one element. */
tarry_array *tarry__lowering_array(tarry__lowering *self, tarry_dtype dtype, const void *elements,
                                   const size_t *length);

/* What later opsets take as an input, earlier ones have as an attribute. These give it as a weight,
 * or else `input`. */
tarry__value *tarry__lowering_ints_or(tarry__lowering *self, const char *name, tarry__value *input);
tarry__value *tarry__lowering_float_or(tarry__lowering *self, const char *name,
                                       tarry__value *input);

/* A copy for a node's `data`. */
void *tarry__lowering_keep(tarry__lowering *self, const void *data, size_t size);

/* Adds a node. Where it has no inputs or no outputs, it gets those of the ONNX node, and with
 * neither `op` nor `fn`, those of the form. */
void tarry__lowering_add(tarry__lowering *self, tarry__graph_node node);

/* The same for a node whose one output is a new value. */
tarry__value *tarry__lowering_step(tarry__lowering *self, tarry__graph_node node);

/* Adds the form's own node, with one integer for its `data`. */
void tarry__lowering_add_with(tarry__lowering *self, int64_t setting);

/* Fields of a tarry__graph_node. */
#define TARRY__INPUTS(...)                                                                         \
    .inputs = (tarry__value *const[]){__VA_ARGS__},                                                \
    .input_count = sizeof((tarry__value *const[]){__VA_ARGS__}) / sizeof(tarry__value *)
#define TARRY__ATTRS(...)                                                                          \
    .attrs = (const tarry_value[]){__VA_ARGS__},                                                   \
    .attr_count = sizeof((const tarry_value[]){__VA_ARGS__}) / sizeof(tarry_value)

#endif
