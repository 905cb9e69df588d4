/* The op that copies an array to another device. */
#include "ndarray/ops/compose.h"

/* Only a dense array is moved, and between two GPUs it passes through the CPU. */
static tarry_error *compose(const tarry__call *call, tarry_scope *scope, tarry_array *const *inputs,
                            tarry_array **result) {
    const int64_t device = call->attrs[0].integer, home = tarry_array_device(inputs[0]);
    if (device == home) {
        *result = tarry__compose_clone(scope, inputs[0]);
        return NULL;
    }
    tarry_scope_set_device(scope, (tarry_device)home);
    tarry_array *dense = inputs[0]->is_dense ? inputs[0] : tarry_op_copy(scope, inputs[0]);
    if (device != TARRY_CPU && home != TARRY_CPU)
        dense = tarry__compose_transfer(scope, dense, TARRY_CPU);
    *result = tarry__compose_transfer(scope, dense, device);
    return NULL;
}

TARRY__OP(to_device, OTHER, "x: any, device: int, /",
          "Gives a copy of x on the device, which is a tarry_device.") = {.compose = compose};
