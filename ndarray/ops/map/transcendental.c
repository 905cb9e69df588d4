/* Roots, exponentials, logarithms, and circular and hyperbolic functions. */
#include "ndarray/ops/compose.h"
#include "ndarray/ops/map/elementwise.h"

TARRY__OP(sqrt, MAP, "x: any, /", "Gives the square root.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_SQRT | TARRY__AS_FLOAT};

static tarry_error *compose_rsqrt(const tarry__call *call, tarry_scope *scope,
                                  tarry_array *const *inputs, tarry_array **result) {
    tarry_array *root = tarry_op_sqrt(scope, tarry__widened(scope, inputs[0]));
    *result = tarry__compose_cast(scope, tarry_op_reciprocal(scope, root), call->inputs->dtype);
    return NULL;
}

TARRY__OP(rsqrt, OTHER, "x: floats, /", "Gives 1 / sqrt(x).") = {.compose = compose_rsqrt};

TARRY__OP(hypot, MAP, "x1, x2, /",
          "Gives the square root of x1 * x1 + x2 * x2, with no overflow on the way.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_HYPOT | TARRY__AS_FLOAT};

TARRY__OP(exp, MAP, "x: any, /", "Raises e to the power x.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_EXP | TARRY__AS_FLOAT};

TARRY__OP(expm1, MAP, "x: any, /", "Gives exp(x) - 1, accurately for small x.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_EXPM1 | TARRY__AS_FLOAT};

TARRY__OP(log, MAP, "x: any, /", "Gives the natural logarithm.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_LOG | TARRY__AS_FLOAT};

TARRY__OP(log1p, MAP, "x: any, /", "Gives log(1 + x), accurately for small x.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_LOG1P | TARRY__AS_FLOAT};

TARRY__OP(log2, MAP, "x: any, /", "Gives the logarithm to base 2.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_LOG2 | TARRY__AS_FLOAT};

TARRY__OP(log10, MAP, "x: any, /", "Gives the logarithm to base 10.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_LOG10 | TARRY__AS_FLOAT};

TARRY__OP(logaddexp, MAP, "x1, x2, /",
          "Gives log(exp(x1) + exp(x2)), with no overflow on the way.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_LOGADDEXP | TARRY__AS_FLOAT};

TARRY__OP(sin, MAP, "x: any, /", "Gives the sine of an angle in radians.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_SIN | TARRY__AS_FLOAT};

TARRY__OP(cos, MAP, "x: any, /", "Gives the cosine of an angle in radians.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_COS | TARRY__AS_FLOAT};

TARRY__OP(tan, MAP, "x: any, /", "Gives the tangent of an angle in radians.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_TAN | TARRY__AS_FLOAT};

TARRY__OP(asin, MAP, "x: any, /", "Gives the inverse sine, in radians.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ASIN | TARRY__AS_FLOAT};

TARRY__OP(acos, MAP, "x: any, /", "Gives the inverse cosine, in radians.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ACOS | TARRY__AS_FLOAT};

TARRY__OP(atan, MAP, "x: any, /", "Gives the inverse tangent, in radians.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ATAN | TARRY__AS_FLOAT};

TARRY__OP(atan2, MAP, "x1, x2, /", "Gives the angle of the point (x2, x1), from -pi to pi.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ATAN2 | TARRY__AS_FLOAT};

TARRY__OP(sinh, MAP, "x: any, /", "Gives the hyperbolic sine.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_SINH | TARRY__AS_FLOAT};

TARRY__OP(cosh, MAP, "x: any, /", "Gives the hyperbolic cosine.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_COSH | TARRY__AS_FLOAT};

TARRY__OP(tanh, MAP, "x: any, /", "Gives the hyperbolic tangent.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_TANH | TARRY__AS_FLOAT};

TARRY__OP(asinh, MAP, "x: any, /", "Gives the inverse hyperbolic sine.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ASINH | TARRY__AS_FLOAT};

TARRY__OP(acosh, MAP, "x: any, /", "Gives the inverse hyperbolic cosine.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ACOSH | TARRY__AS_FLOAT};

TARRY__OP(atanh, MAP, "x: any, /", "Gives the inverse hyperbolic tangent.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ATANH | TARRY__AS_FLOAT};

TARRY__OP(erf, MAP, "x, /", "Gives the error function.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ERF | TARRY__AS_FLOAT};
