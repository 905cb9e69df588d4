/* Products and convolutions of 8-bit integers. */
#include <string.h>

#include "graph/onnx/ops/evaluate.h"

enum {
    MOST_FLOAT32_TERMS = (1 << 24) / (UINT8_MAX * UINT8_MAX) /* whose sums are all exact */
};

static tarry_array *as_scalar(tarry__eval *eval, tarry_array *number) {
    return number->ndim ? tarry_op_reshape(eval->scope, number, number->shape, 0, TARRY_NONE)
                        : number;
}

/* Makes a scale or a zero point a scalar, or gives it the shape of its matrices with one term.
 * Those lie along the last axis on the left side, and along the one before it on the right. */
static tarry_error *fit_to_factor(tarry__eval *eval, tarry_array **numbers, const tarry_array *x,
                                  bool is_left) {
    tarry_array *given = *numbers;
    if (!given || given->size == 1) {
        *numbers = given ? as_scalar(eval, given) : NULL;
        return NULL;
    }
    if (x->ndim < 2)
        return tarry__invalid("a vector takes one scale and zero point, not shape %s",
                              TARRY__SHAPE(given));
    int64_t shape[TARRY_MAX_NDIM];
    memcpy(shape, x->shape, x->ndim * sizeof *shape);
    shape[x->ndim - 2 + is_left] = 1;
    if (is_left && given->ndim == 1)
        given = tarry_op_expand_dims(eval->scope, given, 1);
    *numbers = tarry_op_broadcast_to(eval->scope, given, shape, x->ndim);
    return NULL;
}

static tarry_array *centred(tarry__eval *eval, tarry_array *x, tarry_array *zero,
                            tarry_dtype dtype) {
    tarry_scope *scope = eval->scope;
    x = tarry_op_astype(scope, x, dtype);
    return zero ? tarry_op_subtract(scope, x, tarry_op_astype(scope, zero, dtype)) : x;
}

static tarry_array *without_axis(tarry__eval *eval, tarry_array *zero, int64_t axis) {
    return zero && zero->ndim ? tarry_op_squeeze(eval->scope, zero, &axis, 1) : zero;
}

static tarry_error *multiply(tarry__eval *eval) {
    tarry_array *a = eval->inputs[0], *b = eval->inputs[1];
    tarry_array *a_zero = eval->inputs[2], *b_zero = eval->inputs[3];
    tarry_error *error = fit_to_factor(eval, &a_zero, a, true);
    if (error || (error = fit_to_factor(eval, &b_zero, b, false)))
        return error;
    if (b->ndim == 2)
        return tarry__eval_give(eval, tarry_op_integer_matmul(eval->scope, a, b,
                                                              without_axis(eval, a_zero, -1),
                                                              without_axis(eval, b_zero, 0)));
    const tarry_dtype dtype =
        a->ndim && a->shape[a->ndim - 1] <= MOST_FLOAT32_TERMS ? TARRY_F32 : TARRY_I32;
    a = centred(eval, a, a_zero, dtype);
    tarry_array *product = tarry_op_matmul(eval->scope, a, centred(eval, b, b_zero, dtype));
    return tarry__eval_give(eval, tarry__compose_cast(eval->scope, product, TARRY_I32));
}

/* The inputs are the sums, the scales of their two factors, and the result's scale and zero point.
 * The last cast saturates. */
static tarry_error *requantise(tarry__eval *eval, tarry_array *sums, tarry_array *left,
                               tarry_array *right) {
    tarry_scope *scope = eval->scope;
    tarry_array *scale = eval->inputs[3], *zero = eval->inputs[4];
    if (scale->size != 1 || zero->size != 1)
        return tarry__invalid("y_scale %s and y_zero_point %s must each have one element",
                              TARRY__SHAPE(scale), TARRY__SHAPE(zero));
    left = tarry__eval_widen(eval, left);
    tarry_array *factor = tarry_op_multiply(scope, left, tarry__eval_widen(eval, right));
    factor = tarry_op_divide(scope, factor, tarry__eval_widen(eval, as_scalar(eval, scale)));
    tarry_array *offset = tarry_op_astype(scope, as_scalar(eval, zero), TARRY_F32);
    tarry_array *steps =
        tarry_op_multiply(scope, tarry__compose_cast(scope, sums, TARRY_F32), factor);
    steps = tarry_op_add(scope, tarry_op_round(scope, steps), offset);
    return tarry__eval_give(eval, tarry_op_astype(scope, steps, zero->dtype));
}

/* Its last two inputs are the factors, for their shapes. */
static tarry_error *requantise_product(tarry__eval *eval) {
    tarry_array *left = eval->inputs[1], *right = eval->inputs[2];
    const tarry_array *a = eval->inputs[5], *b = eval->inputs[6];
    tarry_error *error = fit_to_factor(eval, &left, b->ndim < 2 ? b : a, true);
    if (error || (error = fit_to_factor(eval, &right, b, false)))
        return error;
    if (a->ndim == 1 && b->ndim > 1)
        right = without_axis(eval, right, -2);
    return requantise(eval, eval->inputs[0], left, right);
}

static void lower_linear_product(tarry__lowering *self) {
    tarry__graph_value *const *in = self->node.inputs;
    for (size_t i = 0; i < self->node.input_count; i++) {
        if (tarry__onnx_is_narrow(tarry__lowering_type(self, i)))
            tarry__lowering_check(
                self, tarry__errorf(TARRY_ERR_UNSUPPORTED, "%s is not supported",
                                    tarry__onnx_element_name(tarry__lowering_type(self, i))));
    }
    tarry__graph_value *sums = tarry__lowering_compute(
        self, (tarry__graph_node){TARRY__INPUTS(in[0], in[3], in[2], in[5]), .fn = multiply});
    tarry__lowering_add(
        self, (tarry__graph_node){TARRY__INPUTS(sums, in[1], in[4], in[6], in[7], in[0], in[3]),
                                  .fn = requantise_product});
}

/* Makes it a scalar, or else one number for each of `count` filters, with more axes after those. */
static tarry_error *fit_to_filters(tarry__eval *eval, tarry_array **numbers, int64_t count,
                                   size_t more_axes) {
    tarry_array *given = *numbers;
    if (given && given->size == 1)
        *numbers = as_scalar(eval, given);
    else if (given && (given->ndim != 1 || given->size != count))
        return tarry__invalid("shape %s is not one number%s", TARRY__SHAPE(given),
                              count == 1 ? "" : ", or one for each filter");
    else
        for (size_t i = 0; given && i < more_axes; i++)
            *numbers = tarry_op_expand_dims(eval->scope, *numbers, -1);
    return NULL;
}

/* Gives the input and the weight as floats that hold all the sums. */
static tarry_error *centre_both(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0], *weight = eval->inputs[1];
    tarry_array *x_zero = eval->inputs[2], *weight_zero = eval->inputs[3];
    if (weight->ndim < 3)
        return tarry__invalid("shape %s is not filters, channels and a window",
                              TARRY__SHAPE(weight));
    tarry_error *error = fit_to_filters(eval, &x_zero, 1, 0);
    if (error || (error = fit_to_filters(eval, &weight_zero, weight->shape[0], weight->ndim - 1U)))
        return error;
    const tarry_dtype dtype =
        tarry__axes_size(weight, 1, weight->ndim) <= MOST_FLOAT32_TERMS ? TARRY_F32 : TARRY_F64;
    eval->outputs[1] = centred(eval, weight, weight_zero, dtype);
    return tarry__eval_give(eval, centred(eval, x, x_zero, dtype));
}

extern const tarry__onnx_op tarry__onnx_window_ops[];

/* Has Conv's lowering do the work, on this node's attributes. */
static tarry__graph_value *convolve(tarry__lowering *self, tarry__graph_value *x,
                                    tarry__graph_value *weight, tarry__graph_value *x_zero,
                                    tarry__graph_value *weight_zero) {
    tarry__graph_value *floats[3] = {tarry__lowering_value(self), tarry__lowering_value(self)};
    tarry__graph_value *sums = tarry__lowering_value(self);
    tarry__lowering_add(self, (tarry__graph_node){TARRY__INPUTS(x, weight, x_zero, weight_zero),
                                                  .outputs = floats, .output_count = 2,
                                                  .fn = centre_both});
    if (self->error)
        return NULL;
    const tarry__onnx_op *conv = tarry__onnx_window_ops;
    while (strcmp(conv->type, "Conv") != 0)
        conv++;
    tarry__onnx_op form = *conv;
    form.type = self->node.op->type;
    tarry__lowering inner = {.node = self->node};
    inner.node.op = &form;
    inner.node.inputs = floats;
    inner.node.input_count = 3;
    inner.node.outputs = &sums;
    form.lower(&inner);
    return tarry__lowering_check(self, inner.error) ? sums : NULL;
}

static void lower_conv(tarry__lowering *self) {
    tarry__graph_value *const *in = self->node.inputs;
    tarry__graph_value *sums = convolve(self, in[0], in[1], in[2], in[3]);
    tarry__lowering_add(self, (tarry__graph_node){
                                  TARRY__INPUTS(sums),
                                  .op = tarry_table_find("astype"),
                                  TARRY__ATTRS(tarry__int_value(TARRY_I32)),
                              });
}

/* Its last input is the bias. */
static tarry_error *requantise_conv(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *sums = eval->inputs[0], *left = eval->inputs[1], *right = eval->inputs[2];
    tarry_array *bias = eval->inputs[5];
    if (sums->ndim < 2)
        return tarry__invalid("shape %s is no convolution", TARRY__SHAPE(sums));
    tarry_error *error = fit_to_filters(eval, &left, 1, 0);
    if (error || (error = fit_to_filters(eval, &right, sums->shape[1], sums->ndim - 2U)) ||
        (error = fit_to_filters(eval, &bias, sums->shape[1], sums->ndim - 2U)))
        return error;
    if (bias)
        sums = tarry_op_add(scope, tarry_op_astype(scope, sums, TARRY_I32), bias);
    return requantise(eval, sums, left, right);
}

static void lower_linear_conv(tarry__lowering *self) {
    tarry__graph_value *const *in = self->node.inputs;
    tarry__graph_value *sums = convolve(self, in[0], in[3], in[2], in[5]);
    tarry__lowering_add(self,
                        (tarry__graph_node){TARRY__INPUTS(sums, in[1], in[4], in[6], in[7], in[8]),
                                            .fn = requantise_conv});
}

#define CONV "auto_pad:string dilations:ints group:int kernel_shape:ints pads:ints strides:ints"

const tarry__onnx_op tarry__onnx_integer_ops[] = {
    {"ConvInteger", 10, "xx??", 1, CONV, .lower = lower_conv},
    {"MatMulInteger", 10, "xx??", 1, "", .fn = multiply},
    {"QLinearConv", 10, "xxxxxxxx?", 1, CONV, .lower = lower_linear_conv},
    {"QLinearMatMul", 10, "xxxxxxxx", 1, "", .lower = lower_linear_product},
    {0}};
