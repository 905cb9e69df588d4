/* Choosing a node's device, and bringing its inputs there. */
#include "graph/node/placement.h"

#include <tarry/ops.h>

#include "graph/node/handle.h"
#include "ndarray/core/write.h"
#include "ndarray/ops/compose.h"

tarry_device tarry__graph_gather(tarry_scope *scope, tarry_array **references, size_t count) {
    tarry_device device = TARRY_CPU;
    for (size_t i = 0; !device && i < count; i++)
        device = references[i] ? (tarry_device)references[i]->variable->device : TARRY_CPU;
    for (size_t i = 0; device && i < count; i++) {
        tarry_array *array = references[i];
        if (!array || tarry__is_handle(array) || array->variable->device ||
            tarry__array_is_lone_number(array))
            continue;
        tarry_array *moved = tarry_op_to_device(scope, array, device);
        if (!moved)
            break;
        references[i] = tarry_array_retain(moved);
        tarry_scope_drop(scope, moved);
        tarry_array_release(array);
    }
    return device;
}

/* The nodes of a body are placed one by one. */
tarry_device tarry__eval_place(tarry__eval *eval) {
    const tarry__graph_node *node = eval->node;
    if (node->bodies[0] || node->flags & TARRY__GRAPH_NODE_READS_SHAPES)
        return TARRY_CPU;
    return tarry__graph_gather(
        eval->scope, eval->inputs,
        node->flags & TARRY__GRAPH_NODE_READS_SETTINGS ? 1 : node->own_input_count);
}

/* A few integers are likely to be a shape or some axes, which the host has to read. */
bool tarry__graph_constant_suits_a_gpu(const tarry_array *constant) {
    return !constant->variable->device && !tarry__array_is_lone_number(constant) &&
           (tarry__is_inexact(constant->dtype) || constant->size > 2 * (int64_t)TARRY_MAX_NDIM);
}

tarry_error *tarry__eval_shape(tarry__eval *eval) {
    const tarry_array *x = eval->inputs[0];
    tarry_array *shape = eval->outputs[0] =
        tarry__compose_zeros(eval->scope, TARRY_I64, &(int64_t){x->ndim}, 1);
    return shape ? tarry__array_initialise(shape, x->shape) : NULL;
}
