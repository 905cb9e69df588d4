/* Roots, exponentials, logarithms, and circular and hyperbolic functions. */
#include "ndarray/ops/map/elementwise.h"

TARRY__OP(sqrt, "x, /", "Gives the square root.") = {.infer = tarry__elementwise_infer,
                                                     .run = tarry__elementwise_run,
                                                     .flags = TARRY__ELEMENTWISE,
                                                     .variant = TARRY__FN_SQRT | TARRY__AS_FLOAT};

TARRY__OP(hypot, "x1, x2, /",
          "Gives the square root of x1 * x1 + x2 * x2, with no overflow on the way.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_HYPOT | TARRY__AS_FLOAT};

TARRY__OP(exp, "x, /", "Raises e to the power x.") = {.infer = tarry__elementwise_infer,
                                                      .run = tarry__elementwise_run,
                                                      .flags = TARRY__ELEMENTWISE,
                                                      .variant = TARRY__FN_EXP | TARRY__AS_FLOAT};

TARRY__OP(expm1, "x, /", "Gives exp(x) - 1, accurately for small x.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_EXPM1 | TARRY__AS_FLOAT};

TARRY__OP(log, "x, /",
          "Gives the natural logarithm.") = {.infer = tarry__elementwise_infer,
                                             .run = tarry__elementwise_run,
                                             .flags = TARRY__ELEMENTWISE,
                                             .variant = TARRY__FN_LOG | TARRY__AS_FLOAT};

TARRY__OP(log1p, "x, /", "Gives log(1 + x), accurately for small x.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_LOG1P | TARRY__AS_FLOAT};

TARRY__OP(log2, "x, /",
          "Gives the logarithm to base 2.") = {.infer = tarry__elementwise_infer,
                                               .run = tarry__elementwise_run,
                                               .flags = TARRY__ELEMENTWISE,
                                               .variant = TARRY__FN_LOG2 | TARRY__AS_FLOAT};

TARRY__OP(log10, "x, /",
          "Gives the logarithm to base 10.") = {.infer = tarry__elementwise_infer,
                                                .run = tarry__elementwise_run,
                                                .flags = TARRY__ELEMENTWISE,
                                                .variant = TARRY__FN_LOG10 | TARRY__AS_FLOAT};

TARRY__OP(logaddexp, "x1, x2, /", "Gives log(exp(x1) + exp(x2)), with no overflow on the way.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_LOGADDEXP | TARRY__AS_FLOAT};

TARRY__OP(sin, "x, /",
          "Gives the sine of an angle in radians.") = {.infer = tarry__elementwise_infer,
                                                       .run = tarry__elementwise_run,
                                                       .flags = TARRY__ELEMENTWISE,
                                                       .variant = TARRY__FN_SIN | TARRY__AS_FLOAT};

TARRY__OP(cos, "x, /", "Gives the cosine of an angle in radians.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_COS | TARRY__AS_FLOAT};

TARRY__OP(tan, "x, /", "Gives the tangent of an angle in radians.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_TAN | TARRY__AS_FLOAT};

TARRY__OP(asin, "x, /",
          "Gives the inverse sine, in radians.") = {.infer = tarry__elementwise_infer,
                                                    .run = tarry__elementwise_run,
                                                    .flags = TARRY__ELEMENTWISE,
                                                    .variant = TARRY__FN_ASIN | TARRY__AS_FLOAT};

TARRY__OP(acos, "x, /",
          "Gives the inverse cosine, in radians.") = {.infer = tarry__elementwise_infer,
                                                      .run = tarry__elementwise_run,
                                                      .flags = TARRY__ELEMENTWISE,
                                                      .variant = TARRY__FN_ACOS | TARRY__AS_FLOAT};

TARRY__OP(atan, "x, /",
          "Gives the inverse tangent, in radians.") = {.infer = tarry__elementwise_infer,
                                                       .run = tarry__elementwise_run,
                                                       .flags = TARRY__ELEMENTWISE,
                                                       .variant = TARRY__FN_ATAN | TARRY__AS_FLOAT};

TARRY__OP(atan2, "x1, x2, /", "Gives the angle of the point (x2, x1), from -pi to pi.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_ATAN2 | TARRY__AS_FLOAT};

TARRY__OP(sinh, "x, /",
          "Gives the hyperbolic sine.") = {.infer = tarry__elementwise_infer,
                                           .run = tarry__elementwise_run,
                                           .flags = TARRY__ELEMENTWISE,
                                           .variant = TARRY__FN_SINH | TARRY__AS_FLOAT};

TARRY__OP(cosh, "x, /",
          "Gives the hyperbolic cosine.") = {.infer = tarry__elementwise_infer,
                                             .run = tarry__elementwise_run,
                                             .flags = TARRY__ELEMENTWISE,
                                             .variant = TARRY__FN_COSH | TARRY__AS_FLOAT};

TARRY__OP(tanh, "x, /",
          "Gives the hyperbolic tangent.") = {.infer = tarry__elementwise_infer,
                                              .run = tarry__elementwise_run,
                                              .flags = TARRY__ELEMENTWISE,
                                              .variant = TARRY__FN_TANH | TARRY__AS_FLOAT};

TARRY__OP(asinh, "x, /",
          "Gives the inverse hyperbolic sine.") = {.infer = tarry__elementwise_infer,
                                                   .run = tarry__elementwise_run,
                                                   .flags = TARRY__ELEMENTWISE,
                                                   .variant = TARRY__FN_ASINH | TARRY__AS_FLOAT};

TARRY__OP(acosh, "x, /",
          "Gives the inverse hyperbolic cosine.") = {.infer = tarry__elementwise_infer,
                                                     .run = tarry__elementwise_run,
                                                     .flags = TARRY__ELEMENTWISE,
                                                     .variant = TARRY__FN_ACOSH | TARRY__AS_FLOAT};

TARRY__OP(atanh, "x, /",
          "Gives the inverse hyperbolic tangent.") = {.infer = tarry__elementwise_infer,
                                                      .run = tarry__elementwise_run,
                                                      .flags = TARRY__ELEMENTWISE,
                                                      .variant = TARRY__FN_ATANH | TARRY__AS_FLOAT};

TARRY__OP(erf, "x, /", "Gives the error function.") = {.infer = tarry__elementwise_infer,
                                                       .run = tarry__elementwise_run,
                                                       .flags = TARRY__ELEMENTWISE,
                                                       .variant = TARRY__FN_ERF | TARRY__AS_FLOAT};
