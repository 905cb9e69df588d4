/* Elementwise activation functions of neural networks. */
#include "ndarray/ops/compose.h"
#include "ndarray/ops/map/elementwise.h"

TARRY__OP(relu, MAP, "x, /", "Replaces negative values with 0.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_RELU | TARRY__AS_NUMBER};

TARRY__OP(sigmoid, MAP, "x, /", "Gives 1 / (1 + exp(-x)).") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_SIGMOID | TARRY__AS_FLOAT};

TARRY__OP(gelu, MAP, "x, /", "Multiplies x by the standard normal distribution function of x.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_GELU | TARRY__AS_FLOAT};

TARRY__OP(gelu_tanh, MAP, "x, /",
          "Gives the usual approximation of gelu that is built on tanh.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_GELU_TANH | TARRY__AS_FLOAT};

static tarry_error *compose_silu(const tarry__call *call, tarry_scope *scope,
                                 tarry_array *const *inputs, tarry_array **result) {
    tarry_array *x = tarry__widened(scope, inputs[0]);
    *result = tarry__compose_cast(scope, tarry_op_multiply(scope, x, tarry_op_sigmoid(scope, x)),
                                  call->inputs->dtype);
    return NULL;
}

TARRY__OP(silu, OTHER, "x: floats, /", "Gives x * sigmoid(x).") = {.compose = compose_silu};
