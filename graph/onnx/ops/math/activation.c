/* Activations that take several steps. Those are all maps, so they fuse into one pass. */
#include "graph/onnx/ops/evaluate.h"

typedef struct activation activation;

struct activation {
    tarry_array *(*apply)(tarry__eval *eval, tarry_array *x, const activation *how);
    double alpha, beta;
};

/* A second input is the value that the first one gates. */
static tarry_error *activate(tarry__eval *eval) {
    const activation *how = eval->node->data;
    tarry_array *x = eval->inputs[0], *gated = eval->node->input_count > 1 ? eval->inputs[1] : NULL;
    if (gated && !TARRY__SAME_SHAPE(x, gated))
        return tarry__invalid("shapes %s and %s differ", TARRY__SHAPE(x), TARRY__SHAPE(gated));
    tarry_array *y = how->apply(eval, tarry__eval_widen(eval, x), how);
    return tarry__eval_give_alike(eval, gated ? tarry_op_multiply(eval->scope, y, gated) : y);
}

static void lower(tarry__lowering *self, activation how) {
    tarry__lowering_add(
        self,
        (tarry__graph_node){.fn = activate, .data = tarry__lowering_keep(self, &how, sizeof how)});
}

static double alpha_or(const tarry__lowering *self, float fallback) {
    return tarry__onnx_attribute_float(self, "alpha", fallback);
}

static tarry_array *plus(tarry__eval *eval, tarry_array *x, double number) {
    return tarry_op_add(eval->scope, x, tarry__eval_real(eval, number, x));
}

static tarry_array *times(tarry__eval *eval, tarry_array *x, double factor) {
    return factor == 1 ? x : tarry__eval_scale(eval, x, factor);
}

/* `other` where x is negative, and x elsewhere. */
static tarry_array *below_zero(tarry__eval *eval, tarry_array *x, tarry_array *other) {
    tarry_array *zero = x ? tarry_scope_scalar(eval->scope, 0, x->dtype) : NULL;
    return tarry_op_where(eval->scope, tarry_op_less(eval->scope, x, zero), other, x);
}

static tarry_array *leaky_relu(tarry__eval *eval, tarry_array *x, const activation *how) {
    return below_zero(eval, x, times(eval, x, how->alpha));
}

static void lower_leaky_relu(tarry__lowering *self) {
    lower(self, (activation){leaky_relu, .alpha = alpha_or(self, 0.01F)});
}

/* The setting tells whether a vector of slopes runs along the channels, as before opset 7. */
static tarry_error *parametric_relu(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0], *slope = eval->inputs[1];
    if (tarry__eval_setting(eval) && slope->ndim == 1) {
        for (size_t axis = 2; axis < x->ndim; axis++)
            slope = tarry_op_expand_dims(eval->scope, slope, -1);
    }
    if (slope && !tarry__broadcasts_to(x->shape, x->ndim, slope->shape, slope->ndim))
        return tarry__invalid("the slope %s does not broadcast to shape %s", TARRY__SHAPE(slope),
                              TARRY__SHAPE(x));
    return tarry__eval_give_alike(eval,
                                  below_zero(eval, x, tarry_op_multiply(eval->scope, x, slope)));
}

static void lower_parametric_relu(tarry__lowering *self) {
    tarry__lowering_add_with(self, self->node.opset < 7);
}

/* The branch that is not taken stays finite, or its slope would be NaN. */
static tarry_array *exponential_unit(tarry__eval *eval, tarry_array *x, double depth, double rate) {
    tarry_array *negative = tarry_op_minimum(eval->scope, x, tarry__eval_real(eval, 0, x));
    tarry_array *curve = tarry_op_expm1(eval->scope, times(eval, negative, rate));
    return below_zero(eval, x, times(eval, curve, depth));
}

static tarry_array *selu(tarry__eval *eval, tarry_array *x, const activation *how) {
    return times(eval, exponential_unit(eval, x, how->alpha, 1), how->beta);
}

static void lower_elu(tarry__lowering *self) {
    lower(self, (activation){selu, alpha_or(self, 1), 1});
}

static void lower_selu(tarry__lowering *self) {
    bool is_first = self->node.opset < 6;
    lower(self, (activation){
                    selu, alpha_or(self, is_first ? 1.6732F : 1.67326324F),
                    tarry__onnx_attribute_float(self, "gamma", is_first ? 1.0507F : 1.05070099F)});
}

static tarry_array *celu(tarry__eval *eval, tarry_array *x, const activation *how) {
    return exponential_unit(eval, x, how->alpha, 1 / how->alpha);
}

static void lower_celu(tarry__lowering *self) {
    if (alpha_or(self, 1) == 0)
        tarry__lowering_check(self, tarry__invalid("alpha must not be 0"));
    lower(self, (activation){celu, .alpha = alpha_or(self, 1)});
}

static tarry_error *softplus(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    return tarry__eval_give(eval, tarry_op_logaddexp(eval->scope, x, tarry__eval_real(eval, 0, x)));
}

static tarry_error *softsign(tarry__eval *eval) {
    tarry_array *x = tarry__eval_widen(eval, eval->inputs[0]);
    return tarry__eval_give_alike(
        eval, tarry_op_divide(eval->scope, x, plus(eval, tarry_op_abs(eval->scope, x), 1)));
}

/* tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2), and rounds to 1 from x = 20 on. */
static tarry_error *mish(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *x = tarry__eval_widen(eval, eval->inputs[0]);
    tarry_array *e = tarry_op_exp(scope, tarry_op_minimum(scope, x, tarry__eval_real(eval, 20, x)));
    tarry_array *n = tarry_op_multiply(scope, e, plus(eval, e, 2));
    return tarry__eval_give_alike(
        eval, tarry_op_multiply(scope, x, tarry_op_divide(scope, n, plus(eval, n, 2))));
}

static tarry_array *swish(tarry__eval *eval, tarry_array *x, const activation *how) {
    tarry_scope *scope = eval->scope;
    if (how->alpha == 1)
        return tarry_op_silu(scope, x);
    return tarry_op_multiply(scope, x, tarry_op_sigmoid(scope, times(eval, x, how->alpha)));
}

static void lower_swish(tarry__lowering *self) {
    lower(self, (activation){swish, .alpha = alpha_or(self, 1)});
}

static bool is_approximate(tarry__lowering *self) {
    return tarry__onnx_attribute_choice(self, "approximate", "none|tanh");
}

static void lower_gelu(tarry__lowering *self) {
    const char *op = is_approximate(self) ? "gelu_tanh" : "gelu";
    tarry__lowering_add(self, (tarry__graph_node){.op = tarry_table_find(op)});
}

static tarry_array *gelu(tarry__eval *eval, tarry_array *x, const activation *how) {
    return (how->alpha != 0 ? tarry_op_gelu_tanh : tarry_op_gelu)(eval->scope, x);
}

static void lower_gated_gelu(tarry__lowering *self) {
    lower(self, (activation){gelu, .alpha = is_approximate(self)});
}

static tarry_array *hard_sigmoid(tarry__eval *eval, tarry_array *x, const activation *how) {
    return tarry_op_clip(eval->scope, plus(eval, times(eval, x, how->alpha), how->beta),
                         tarry__eval_real(eval, 0, x), tarry__eval_real(eval, 1, x));
}

static void lower_hard_sigmoid(tarry__lowering *self) {
    lower(self, (activation){hard_sigmoid, alpha_or(self, 0.2F),
                             tarry__onnx_attribute_float(self, "beta", 0.5F)});
}

static tarry_array *hard_swish(tarry__eval *eval, tarry_array *x, const activation *how) {
    return tarry_op_multiply(eval->scope, x, hard_sigmoid(eval, x, how));
}

static void lower_hard_swish(tarry__lowering *self) {
    lower(self, (activation){hard_swish, 1.0 / 6, 0.5});
}

static tarry_array *above(tarry__eval *eval, tarry_array *x, double threshold) {
    return tarry_op_greater(eval->scope, x, tarry__eval_real(eval, threshold, x));
}

static tarry_array *thresholded_relu(tarry__eval *eval, tarry_array *x, const activation *how) {
    return tarry_op_where(eval->scope, above(eval, x, how->alpha), x, tarry__eval_real(eval, 0, x));
}

static void lower_thresholded_relu(tarry__lowering *self) {
    lower(self, (activation){thresholded_relu, .alpha = alpha_or(self, 1)});
}

static tarry_array *shrink(tarry__eval *eval, tarry_array *x, const activation *how) {
    tarry_scope *scope = eval->scope;
    tarry_array *rest = tarry_op_where(scope, above(eval, x, how->alpha), plus(eval, x, -how->beta),
                                       tarry__eval_real(eval, 0, x));
    return tarry_op_where(scope, tarry_op_less(scope, x, tarry__eval_real(eval, -how->alpha, x)),
                          plus(eval, x, how->beta), rest);
}

static void lower_shrink(tarry__lowering *self) {
    lower(self, (activation){shrink, tarry__onnx_attribute_float(self, "lambd", 0.5F),
                             tarry__onnx_attribute_float(self, "bias", 0)});
}

const tarry__onnx_op tarry__onnx_activation_ops[] = {
    {"Celu", 12, "x", 1, "alpha:float", .lower = lower_celu},
    {"Elu", 1, "x", 1, "alpha:float", .lower = lower_elu},
    {"GeGLU", 29, "xx", 1, "approximate:string", .lower = lower_gated_gelu},
    {"Gelu", 20, "x", 1, "approximate:string", .lower = lower_gelu},
    {"HardSigmoid", 1, "x", 1, "alpha:float beta:float", .lower = lower_hard_sigmoid},
    {"HardSwish", 14, "x", 1, "", .lower = lower_hard_swish},
    {"LeakyRelu", 1, "x", 1, "alpha:float", .lower = lower_leaky_relu},
    {"Mish", 18, "x", 1, "", .fn = mish},
    {"PRelu", 1, "xx", 1, "", lower_parametric_relu, .fn = parametric_relu},
    {"Selu", 1, "x", 1, "alpha:float gamma:float", .lower = lower_selu},
    {"Shrink", 9, "x", 1, "bias:float lambd:float", .lower = lower_shrink},
    {"Softplus", 1, "x", 1, "", .fn = softplus},
    {"Softsign", 1, "x", 1, "", .fn = softsign},
    {"SwiGLU", 28, "xx", 1, "alpha:float", .lower = lower_swish},
    {"Swish", 24, "x", 1, "alpha:float", .lower = lower_swish},
    {"ThresholdedRelu", 10, "x", 1, "alpha:float", .lower = lower_thresholded_relu},
    {0}};
