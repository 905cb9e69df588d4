/* Making 8-bit integers with a zero point, and their exact product. */
#include "ndarray/core/weights.h"
#include "ndarray/kernels/quantized/convert.h"
#include "ndarray/kernels/quantized/integer_product.h"
#include "ndarray/ops/op.h"

enum {
    LEAST_PART_ROWS = 16,
    TERMS_PER_ELEMENT = 48, /* that take as long as one element of a cheap map */
    MOST_DEPTH = 1 << 30
};

static tarry_error *infer_quantize(const tarry__call *call, tarry__layout *results) {
    const tarry__view *x = call->inputs;
    tarry__layout_set(&results[0], TARRY_U8, x->shape, x->ndim);
    tarry__layout_set(&results[1], TARRY_F32, x->shape, 0);
    tarry__layout_set(&results[2], TARRY_U8, x->shape, 0);
    return NULL;
}

static tarry_error *run_quantize(tarry__call *call) {
    const tarry__view *out = call->outputs;
    tarry__view x;
    tarry_error *error = tarry__call_dense(call, call->inputs, TARRY_F32, &x);
    if (!error)
        tarry__quantize_by_range(call->team, out[0].data, out[1].data, out[2].data, &x);
    return error;
}

TARRY__OP(dynamic_quantize, OTHER | CONSTANT, "x: floats, / -> values, scale, zero",
          "Rounds x, as float32, to uint8 whose range spans it and 0, so that x is about "
          "(values - zero) * scale.") = {.infer = infer_quantize, .run = run_quantize};

static bool is_shared(const tarry__view *zero) {
    return !tarry__is_given(zero) || zero->ndim == 0;
}

static bool has_shape(const tarry__view *zero, const int64_t *shape, size_t ndim) {
    bool is_same = zero->ndim == ndim;
    for (size_t axis = 0; is_same && axis < ndim; axis++)
        is_same = zero->shape[axis] == shape[axis];
    return is_same;
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    const tarry__view *a = &call->inputs[0], *b = &call->inputs[1], *zeros = &call->inputs[2];
    if (b->ndim != 2)
        return tarry__invalid("x2 has shape %s, and is no matrix", TARRY__SHAPE(b));
    if (a->ndim == 0 || a->shape[a->ndim - 1] != b->shape[0])
        return tarry__invalid("shapes %s and %s do not align", TARRY__SHAPE(a), TARRY__SHAPE(b));
    if (b->shape[0] > MOST_DEPTH)
        return tarry__errorf(TARRY_ERR_LIMIT, "a sum has more than %d terms", MOST_DEPTH);
    if (!is_shared(&zeros[0]) && !has_shape(&zeros[0], a->shape, a->ndim - 1))
        return tarry__invalid("zero points of shape %s are not one for each row of shape %s",
                              TARRY__SHAPE(&zeros[0]), TARRY__SHAPE(a));
    if (!is_shared(&zeros[1]) && !has_shape(&zeros[1], &b->shape[1], 1))
        return tarry__invalid("zero points of shape %s are not one for each column of shape %s",
                              TARRY__SHAPE(&zeros[1]), TARRY__SHAPE(b));
    tarry__layout_set(result, TARRY_I32, a->shape, a->ndim);
    result->shape[a->ndim - 1] = b->shape[1];
    return NULL;
}

static tarry_error *open_zeros(tarry__call *call, size_t side, tarry__byte_matrix *zeros) {
    static const char none;
    const tarry__view *given = &call->inputs[2 + side];
    const tarry_dtype dtype = tarry__is_given(given) ? given->dtype : TARRY_U8;
    tarry__view dense = {.data = (char *)&none};
    tarry_error *error =
        tarry__is_given(given) ? tarry__call_dense(call, given, dtype, &dense) : NULL;
    *zeros = (tarry__byte_matrix){dense.data, !is_shared(given), !is_shared(given), dtype};
    return error;
}

static tarry_error *run(tarry__call *call) {
    const tarry__view *b = &call->inputs[1], *out = call->outputs;
    const int64_t depth = b->shape[0], columns = b->shape[1];
    tarry__integer_product product = {.out = out->data,
                                      .out_pitch = columns,
                                      .b = {b->data, b->strides[0], b->strides[1], b->dtype},
                                      .rows = tarry__view_size(out) / columns,
                                      .columns = columns,
                                      .depth = depth};
    tarry__view a;
    tarry_error *error = tarry__call_dense(call, call->inputs, call->inputs->dtype, &a);
    if (error || (error = open_zeros(call, 0, &product.a_zeros)) ||
        (error = open_zeros(call, 1, &product.b_zeros)))
        return error;
    product.a = (tarry__byte_matrix){a.data, depth, 1, a.dtype};
    if (depth == 0) /* neither has memory then */
        product.a = product.b = (tarry__byte_matrix){out->data, 0, 0, TARRY_U8};
    tarry__weights weights;
    const bool done = tarry__multiply_integers(
        call->team, &product, tarry__weights_open(&weights, call, 1), call->epilogue);
    tarry__weights_close(&weights);
    return done ? NULL : tarry__no_memory();
}

static void cut(const tarry__call *call, tarry__row_rule *rule) {
    const tarry__view *b = &call->inputs[1];
    rule->depth = (uint8_t)(call->outputs->ndim - 1);
    rule->follows[0] = (tarry__followed_axes){0, rule->depth};
    rule->follows[1] = rule->follows[3] = (tarry__followed_axes){0, 0};
    rule->follows[2] = (tarry__followed_axes){0, is_shared(&call->inputs[2]) ? 0 : rule->depth};
    rule->most_parts = tarry__view_size(call->outputs) / b->shape[1] / LEAST_PART_ROWS;
    rule->takes_epilogue = true;
    rule->column_axis = rule->depth;
    rule->work +=
        rule->work * (double)b->shape[0] / TERMS_PER_ELEMENT + (double)tarry__view_size(b) / 4;
}

static double work(const tarry__call *call) {
    return (double)tarry__view_size(call->inputs) * (double)call->inputs[1].shape[1];
}

TARRY__OP(
    integer_matmul, OTHER | CONSTANT,
    "x1: narrow, x2: narrow, /, zero1: narrow = none, zero2: narrow = none",
    "(x1 - zero1[..., None]) @ (x2 - zero2) as exact int32, for int8 or uint8 and a matrix x2. "
    "A zero point is a scalar, or one for each row of x1 or column of x2.") = {
    .infer = infer, .run = run, .cut = cut, .work = work, .flags = TARRY__HEAVY};
