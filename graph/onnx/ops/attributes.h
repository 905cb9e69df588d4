/* The attributes of an ONNX node. They are checked against its op's form before it is lowered, so
 * one that is there has the right type. */
#ifndef TARRY_GRAPH_ONNX_OPS_ATTRIBUTES_H
#define TARRY_GRAPH_ONNX_OPS_ATTRIBUTES_H

#include "graph/onnx/ops/lowering.h"

/* Fails for an attribute that the form lacks, of a wrong type, given twice or missing. */
tarry_error *tarry__onnx_attributes_check(const Onnx__NodeProto *proto, const char *form);

/* For a node that has passed that check: the attributes that are graphs, in the order of the form.
 * Gives their count. */
size_t tarry__onnx_attributes_graphs(const Onnx__NodeProto *proto, const char *form,
                                     const Onnx__GraphProto *graphs[2]);

/* NULL if the node has none of that name. */
const Onnx__AttributeProto *tarry__onnx_attribute(const tarry__lowering *self, const char *name);

int64_t tarry__onnx_attribute_int(const tarry__lowering *self, const char *name, int64_t fallback);
double tarry__onnx_attribute_float(const tarry__lowering *self, const char *name, float fallback);

/* A list, or none. */
tarry_value tarry__onnx_attribute_ints(const tarry__lowering *self, const char *name);

/* The attribute "axis", which fails if no array could have it. */
int64_t tarry__onnx_attribute_axis(tarry__lowering *self, int64_t fallback);

/* The index of a string among `choices`, which are apart by '|'. The default is the first. */
int tarry__onnx_attribute_choice(tarry__lowering *self, const char *name, const char *choices);

#endif
