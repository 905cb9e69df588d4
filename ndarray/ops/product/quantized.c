/* The ops of quantised weights; see <tarry/quantized.h>. */
#include <inttypes.h>

#include "ndarray/kernels/device/map.h"
#include "ndarray/kernels/device/quantized.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/product/matmul.h"
#include "ndarray/kernels/quantized/convert.h"
#include "ndarray/kernels/quantized/product.h"
#include "ndarray/ops/op.h"

enum {
    TERMS_PER_ELEMENT = 32 /* that take as long as one element of a cheap map */
};

static tarry_scheme scheme_of_bits(const tarry__call *call) {
    return call->attrs[0].integer == 4 ? TARRY_SCHEME_INT4 : TARRY_SCHEME_INT8;
}

static tarry_error *infer_quantize(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    const int64_t bits = call->attrs[0].integer, size = call->attrs[1].integer;
    if (bits != 4 && bits != 8)
        return tarry__invalid("bits must be 4 or 8, not %" PRId64, bits);
    if (size <= 0 || size > TARRY__LARGEST_GROUP || size % TARRY__LONGEST_SPAN != 0)
        return tarry__invalid("group_size must be a multiple of %d from %d to %d, not %" PRId64,
                              TARRY__LONGEST_SPAN, TARRY__LONGEST_SPAN, TARRY__LARGEST_GROUP, size);
    if (x->ndim == 0 || x->shape[x->ndim - 1] % size != 0)
        return tarry__invalid("the last axis of shape %s is not a multiple of group_size %" PRId64,
                              TARRY__SHAPE(x), size);
    tarry__layout_set(result, TARRY_U8, x->shape, x->ndim);
    result->shape[x->ndim - 1] /= size;
    return tarry__layout_append(result, tarry__group_bytes(scheme_of_bits(call), size), 0);
}

/* A destination keeps its value if a weight is refused. */
static tarry_error *run_quantize(tarry__call *call) {
    tarry__view x, work = *call->outputs;
    tarry_error *error = tarry__call_dense(call, call->inputs, call->inputs->dtype, &x);
    if (!error && call->replaces_value)
        error = tarry__call_temporary(call, call->outputs, TARRY_U8, &work);
    if (error)
        return error;
    const tarry__quantizing_outcome outcome =
        tarry__quantize(call->team, work.data, scheme_of_bits(call), call->attrs[1].integer, &x);
    if (outcome == TARRY__WEIGHT_OUT_OF_RANGE)
        return tarry__invalid("a weight is NaN, infinite or beyond 1e38");
    if (outcome == TARRY__QUANTIZING_LACKED_MEMORY)
        return tarry__no_memory();
    if (call->replaces_value)
        tarry__copy(call->team, call->outputs, &work);
    return NULL;
}

TARRY__OP(quantize, OTHER | CONSTANT, "x: floats, /, *, bits: int = 4, group_size: int = 32",
          "Rounds groups along the last axis to 4 or 8 bits and a scale. Gives the uint8 groups of "
          "the scheme int4 or int8, with shape (..., groups, bytes).") = {.infer = infer_quantize,
                                                                          .run = run_quantize};

/* Without their data. */
static tarry__groups groups_of(const tarry__call *call, const tarry__view *groups) {
    const tarry_scheme scheme = (tarry_scheme)call->attrs[0].integer;
    const int64_t bytes = groups->ndim > 1 ? groups->shape[groups->ndim - 1] : 0;
    return (tarry__groups){NULL, scheme, tarry_scheme_group_size(scheme, bytes), bytes};
}

/* Gives the shape of the floats that they stand for. */
static tarry_error *check_groups(const tarry__call *call, const tarry__view *groups,
                                 tarry__layout *floats) {
    const tarry__groups found = groups_of(call, groups);
    if (found.group_size == 0)
        return tarry__invalid("shape %s is not (..., groups, bytes) for the scheme %s",
                              TARRY__SHAPE(groups), tarry_scheme_name(found.scheme));
    tarry__layout_set(floats, TARRY_F32, groups->shape, groups->ndim - 1);
    int64_t *length = &floats->shape[floats->ndim - 1];
    return __builtin_mul_overflow(*length, found.group_size, length)
               ? tarry__errorf(TARRY_ERR_LIMIT, "shape %s has too many weights",
                               TARRY__SHAPE(groups))
               : NULL;
}

static tarry_error *open_groups(tarry__call *call, const tarry__view *input,
                                tarry__groups *groups) {
    tarry__view dense = {0};
    tarry_error *error = tarry__call_dense(call, input, TARRY_U8, &dense);
    *groups = groups_of(call, input);
    groups->data = dense.data;
    return error;
}

static tarry_error *infer_dequantize(const tarry__call *call, tarry__layout *result) {
    tarry_error *error = check_groups(call, call->inputs, result);
    result->dtype = (tarry_dtype)call->attrs[1].integer;
    return error;
}

static tarry_error *run_dequantize(tarry__call *call) {
    tarry__groups groups;
    tarry_error *error = open_groups(call, call->inputs, &groups);
    if (!error)
        tarry__dequantize(call->team, call->outputs, &groups);
    return error;
}

static tarry__groups groups_on_device(const tarry__call *call, const tarry__view *input) {
    int64_t strides[TARRY_MAX_NDIM];
    tarry__groups groups = groups_of(call, input);
    groups.data = tarry__device_dense(call->launcher, input, TARRY_U8, strides).data;
    return groups;
}

static bool enqueue_dequantize(tarry__call *call) {
    const tarry__groups groups = groups_on_device(call, call->inputs);
    tarry__device_dequantize(call->launcher, call->outputs, &groups);
    return true;
}

static void cut_dequantize(const tarry__call *call, tarry__row_rule *rule) {
    rule->depth = (uint8_t)(call->outputs->ndim - 1);
    rule->follows[0] = (tarry__followed_axes){0, rule->depth};
}

TARRY__OP(dequantize, OTHER | CONSTANT,
          "groups: bytes, /, scheme: int8|int4|q8_0|q4_0|q4_1|q5_0|q5_1|q2_k|q3_k|q4_k|q5_k|q6_k|"
          "iq4_nl|iq4_xs|mxfp4, *, dtype: dtype of floats = float32",
          "Gives the weights that groups of shape (..., groups, bytes) stand for.") = {
    .infer = infer_dequantize,
    .run = run_dequantize,
    .enqueue = enqueue_dequantize,
    .cut = cut_dequantize};

static tarry_error *infer_product(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = &call->inputs[0];
    tarry__layout weight = {0};
    tarry_error *error = check_groups(call, &call->inputs[1], &weight);
    if (error)
        return error;
    if (weight.ndim != 2)
        return tarry__invalid("the weight has shape %s, and is no matrix", TARRY__SHAPE(&weight));
    if (x->ndim == 0 || x->shape[x->ndim - 1] != weight.shape[1])
        return tarry__invalid("shape %s does not align with the transpose of a weight of shape %s",
                              TARRY__SHAPE(x), TARRY__SHAPE(&weight));
    tarry__layout_set(result, x->dtype, x->shape, x->ndim);
    result->shape[x->ndim - 1] = weight.shape[0];
    return NULL;
}

/* Whoever computes in float64 wants no further rounding. */
static tarry_error *multiply_exactly(tarry__call *call, const tarry__view *x,
                                     const tarry__groups *groups) {
    const int64_t depth = x->shape[x->ndim - 1], columns = call->inputs[1].shape[0],
                  rows = tarry__view_size(call->outputs) / columns;
    const tarry__view like = {.shape = (int64_t[]){columns, depth}, .ndim = 2};
    tarry__view weight;
    tarry_error *error = tarry__call_temporary(call, &like, TARRY_F32, &weight);
    if (error)
        return error;
    tarry__dequantize(call->team, &weight, groups);
    const tarry__product product = {{call->outputs->data, columns, 1, call->outputs->dtype},
                                    {x->data, depth, 1, x->dtype},
                                    {weight.data, 1, depth, TARRY_F32},
                                    rows,
                                    columns,
                                    depth};
    return tarry__multiply(call->team, &product, NULL) ? NULL : tarry__no_memory();
}

static tarry_error *run_product(tarry__call *call) {
    tarry__view x;
    tarry__groups groups;
    tarry_error *error = open_groups(call, &call->inputs[1], &groups);
    if (error || (error = tarry__call_dense(call, call->inputs,
                                            tarry__compute_dtype(call->inputs->dtype), &x)))
        return error;
    if (x.dtype == TARRY_F64 || tarry__view_size(&x) == 0)
        return multiply_exactly(call, &x, &groups);
    return tarry__multiply_quantized(call->team, call->outputs, &x, &groups, NULL, call->epilogue)
               ? NULL
               : tarry__no_memory();
}

static bool enqueue_product(tarry__call *call) {
    if (tarry__view_size(call->inputs) == 0)
        return false;
    const tarry__groups groups = groups_on_device(call, &call->inputs[1]);
    return tarry__device_multiply_quantized(call->launcher, call->outputs, call->inputs, &groups);
}

static double work_of_product(const tarry__call *call) {
    return (double)tarry__view_size(call->inputs) * (double)call->inputs[1].shape[0];
}

/* A few rows add up in another order than many, so it is never cut. */
static void cut_product(const tarry__call *call, tarry__row_rule *rule) {
    *rule = (tarry__row_rule){rule->frame, .takes_epilogue = true,
                              .column_axis = (uint8_t)(call->outputs->ndim - 1),
                              .work = rule->work + work_of_product(call) / TERMS_PER_ELEMENT +
                                      (double)tarry__view_size(&call->inputs[1]) / 3};
}

TARRY__OP(quantized_matmul, OTHER,
          "x: floats, groups: bytes, /, scheme: int8|int4|q8_0|q4_0|q4_1|q5_0|q5_1|q2_k|q3_k|q4_k|"
          "q5_k|q6_k|iq4_nl|iq4_xs|mxfp4",
          "x @ dequantize(groups, scheme).mT, for a matrix. Unless x is float64, each 32 or 16 of "
          "its elements are first rounded to 8 bits and a scale.") = {.infer = infer_product,
                                                                      .run = run_product,
                                                                      .enqueue = enqueue_product,
                                                                      .cut = cut_product,
                                                                      .work = work_of_product,
                                                                      .flags = TARRY__HEAVY};
