/* Elementwise activation functions of neural networks. */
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

TARRY__OP(silu, MAP, "x, /", "Gives x * sigmoid(x).") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_SILU | TARRY__AS_FLOAT};
