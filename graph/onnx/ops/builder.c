/* Adding the hidden values, weights and nodes that an ONNX node becomes. */
#include "graph/onnx/ops/builder.h"

#include <stdlib.h>
#include <string.h>

#include "graph/core/names.h"
#include "ndarray/core/write.h"

tarry__graph_value *tarry__lowering_value(tarry__lowering *self) {
    const tarry__onnx_node *node = &self->node;
    const char *name = node->outputs[0] ? node->outputs[0]->name : node->op->type;
    tarry__graph_value *value = NULL;
    if (!self->error)
        self->error = tarry__graph_hide(node->graph, name, &value);
    return self->error ? NULL : value;
}

tarry__graph_value *tarry__lowering_weight(tarry__lowering *self, tarry__graph_value *value,
                                           tarry_array *array) {
    if (!self->error && value)
        self->error = tarry__graph_add_weight(self->node.graph, value, array);
    tarry_array_release(array);
    return self->error ? NULL : value;
}

tarry_array *tarry__lowering_array(tarry__lowering *self, tarry_dtype dtype, const void *elements,
                                   const size_t *length) {
    int64_t count = length ? (int64_t)*length : 1;
    tarry_array *array = NULL;
    if (!self->error)
        self->error = tarry_array_create(self->node.graph->engine, dtype, &count, length ? 1 : 0,
                                         TARRY_DELAY_ALLOC, &array);
    if (!self->error && count > 0)
        self->error = tarry__array_initialise(array, elements);
    if (!self->error)
        return array;
    tarry_array_release(array);
    return NULL;
}

tarry__graph_value *tarry__lowering_ints_or(tarry__lowering *self, const char *name,
                                            tarry__graph_value *input) {
    const Onnx__AttributeProto *given = tarry__onnx_attribute(self, name);
    if (!given)
        return input;
    tarry_array *array = tarry__lowering_array(self, TARRY_I64, given->ints, &given->n_ints);
    return tarry__lowering_weight(self, tarry__lowering_value(self), array);
}

tarry__graph_value *tarry__lowering_float_or(tarry__lowering *self, const char *name,
                                             tarry__graph_value *input) {
    const Onnx__AttributeProto *given = tarry__onnx_attribute(self, name);
    if (!given)
        return input;
    tarry_array *array = tarry__lowering_array(self, TARRY_F32, &given->f, NULL);
    return tarry__lowering_weight(self, tarry__lowering_value(self), array);
}

void *tarry__lowering_keep(tarry__lowering *self, const void *data, size_t size) {
    void *copy = malloc(size);
    if (copy)
        return memcpy(copy, data, size);
    tarry__lowering_check(self, tarry__no_memory());
    return NULL;
}

void tarry__lowering_add(tarry__lowering *self, tarry__graph_node node) {
    const tarry__onnx_node *from = &self->node;
    if (self->error) {
        free(node.data);
        return;
    }
    node.kind = from->op->type;
    node.name = from->proto->name;
    node.flags |= from->takes_complex ? 0 : TARRY__GRAPH_NODE_IS_REAL;
    if (!node.inputs) {
        node.inputs = from->inputs;
        node.input_count = from->input_count;
    }
    if (!node.outputs) {
        node.outputs = from->outputs;
        node.output_count = from->output_count;
    }
    if (!node.op && !node.fn) {
        node.op = from->op->table_op ? tarry_table_find(from->op->table_op) : NULL;
        node.fn = from->op->fn;
        node.flags |= from->op->reads_settings ? TARRY__GRAPH_NODE_READS_SETTINGS : 0;
    }
    self->error = tarry__graph_add_node(from->graph, &node);
}

tarry__graph_value *tarry__lowering_compute(tarry__lowering *self, tarry__graph_node node) {
    tarry__graph_value *output = tarry__lowering_value(self);
    node.outputs = &output;
    node.output_count = 1;
    tarry__lowering_add(self, node);
    return self->error ? NULL : output;
}

void tarry__lowering_add_with(tarry__lowering *self, int64_t setting) {
    tarry__lowering_add(
        self, (tarry__graph_node){.data = tarry__lowering_keep(self, &setting, sizeof setting)});
}
