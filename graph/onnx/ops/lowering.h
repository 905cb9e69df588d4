/* A lowering turns one node of a model into nodes of a graph, by the form of its op. Like a scope,
 * it keeps its first error. The importer puts the node's name in front of that. */
#ifndef TARRY_GRAPH_ONNX_OPS_LOWERING_H
#define TARRY_GRAPH_ONNX_OPS_LOWERING_H

#include "graph/core/graph.h"
#include "graph/onnx/proto/tensor.h"

typedef struct tarry__onnx_op tarry__onnx_op;

/* One node of the model. Nobody else has seen the graph. `proto` lasts only for the lowering. */
typedef struct {
    tarry__onnx_tensors *tensors;
    tarry_graph *graph;
    const tarry__onnx_op *op;
    const Onnx__NodeProto *proto;
    int64_t opset;
    tarry__graph_value *const *inputs;   /* NULL for one with an empty name, as are the outputs */
    const tarry__onnx_type *input_types; /* one for each input of `proto`; likewise the outputs */
    size_t input_count;
    tarry__graph_value *const *outputs;
    tarry__onnx_type *output_types;
    size_t output_count;
    bool takes_complex;
    tarry_graph *bodies[2]; /* borrowed: the attributes that are graphs, in the order of the form */
} tarry__onnx_node;

typedef struct {
    tarry__onnx_node node;
    tarry_error *error;
} tarry__lowering;

/* One form of an op. It holds from the opset `since` until the next form's. */
struct tarry__onnx_op {
    const char *type;
    int64_t since;
    const char *inputs; /* 'x' for a required one, '?' for an optional one, '*' for any more */
    size_t outputs;     /* at most */
    /* Each as "name:type", apart by spaces. A '!' after the type marks a required one. */
    const char *attributes;

    /* Without `lower`, the op becomes one node that has this op of the table, this `fn` or both. */
    void (*lower)(tarry__lowering *self);
    const char *table_op;
    tarry__eval_fn fn;
    bool reads_settings; /* as TARRY__GRAPH_NODE_READS_SETTINGS, of a node with that `fn` */
    bool decodes;        /* a narrow float in its first input reaches it as float32 */
    const char *domain;  /* NULL for the default one. No two domains have an op of one name. */
};

#define TARRY__ANY_COUNT SIZE_MAX

/* The element type of an input, or of the tensors in it, which the importer has checked. It is
 * TARRY__ONNX_UNKNOWN for one that is left out, or that descends from an input without a type. */
static inline int tarry__lowering_type(const tarry__lowering *self, size_t input) {
    return input < self->node.proto->n_input ? self->node.input_types[input].element : 0;
}

/* The element type that an output has to get. */
static inline int tarry__lowering_output_type(const tarry__lowering *self, size_t output) {
    return output < self->node.proto->n_output ? self->node.output_types[output].element : 0;
}

/* Takes an error, which may be NULL, and tells whether the lowering is still without one. */
static inline bool tarry__lowering_check(tarry__lowering *self, tarry_error *error) {
    if (self->error)
        tarry_error_release(error);
    else
        self->error = error;
    return !self->error;
}

#endif
