/* Elementwise activation functions of neural networks. */
#include "ndarray/ops/map/elementwise.h"

TARRY__OP(relu, "x, /",
          "Replaces negative values with 0.") = {.infer = tarry__elementwise_infer,
                                                 .run = tarry__elementwise_run,
                                                 .flags = TARRY__ELEMENTWISE,
                                                 .variant = TARRY__FN_RELU | TARRY__AS_NUMBER};

TARRY__OP(sigmoid, "x, /",
          "Gives 1 / (1 + exp(-x)).") = {.infer = tarry__elementwise_infer,
                                         .run = tarry__elementwise_run,
                                         .flags = TARRY__ELEMENTWISE,
                                         .variant = TARRY__FN_SIGMOID | TARRY__AS_FLOAT};

TARRY__OP(gelu, "x, /", "Multiplies x by the standard normal distribution function of x.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_GELU | TARRY__AS_FLOAT};

TARRY__OP(gelu_tanh, "x, /", "Gives the usual approximation of gelu that is built on tanh.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_GELU_TANH | TARRY__AS_FLOAT};
