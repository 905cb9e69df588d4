/* The matrix product. */
#include "ndarray/kernels/product/matmul.h"

#include "ndarray/core/weights.h"
#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/device/product.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/product/complex_matmul.h"
#include "ndarray/ops/op.h"

enum {
    LEAST_PART_ROWS = 24,
    TERMS_PER_ELEMENT = 16 /* that take as long as one element of a cheap map */
};

static size_t batch_ndim(const tarry__view *operand) {
    return operand->ndim > 2 ? operand->ndim - 2 : 0;
}

/* A vector is a row on the left, and a column on the right. */
static int64_t rows_of(const tarry__view *a) {
    return a->ndim > 1 ? a->shape[a->ndim - 2] : 1;
}

static int64_t columns_of(const tarry__view *b) {
    return b->ndim > 1 ? b->shape[b->ndim - 1] : 1;
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    const tarry__view *a = &call->inputs[0], *b = &call->inputs[1];
    if (a->ndim == 0 || b->ndim == 0)
        return tarry__invalid("shapes %s and %s need at least one dimension each", TARRY__SHAPE(a),
                              TARRY__SHAPE(b));
    int64_t depth = a->shape[a->ndim - 1];
    if (depth != b->shape[batch_ndim(b)])
        return tarry__invalid("shapes %s and %s do not align", TARRY__SHAPE(a), TARRY__SHAPE(b));

    tarry__layout_set(result, tarry_dtype_promote(a->dtype, b->dtype), a->shape, batch_ndim(a));
    if (!tarry__broadcast_with(result, b->shape, batch_ndim(b)))
        return tarry__invalid("the batches of shapes %s and %s do not broadcast", TARRY__SHAPE(a),
                              TARRY__SHAPE(b));
    if (a->ndim > 1)
        result->shape[result->ndim++] = rows_of(a);
    if (b->ndim > 1)
        result->shape[result->ndim++] = columns_of(b);
    return NULL;
}

/* A view with room for its own shape and strides. */
typedef struct {
    tarry__view view;
    int64_t shape[TARRY_MAX_NDIM], strides[TARRY_MAX_NDIM];
} stack;

/* Makes a vector a matrix, along whose `vector_axis` it lies. */
static const tarry__view *stack_operand(const tarry__view *input, size_t vector_axis,
                                        stack *operand) {
    if (input->ndim > 1)
        return input;
    operand->shape[vector_axis] = input->shape[0];
    operand->strides[vector_axis] = input->strides[0];
    operand->shape[1 - vector_axis] = 1;
    operand->strides[1 - vector_axis] = 0;
    operand->view = (tarry__view){input->data, operand->shape, operand->strides, 2, input->dtype};
    return &operand->view;
}

/* Gives the output back the dimensions that vectors took away. */
static void stack_output(const tarry__call *call, stack *out) {
    const tarry__view *a = &call->inputs[0], *b = &call->inputs[1], *result = call->outputs;
    size_t batch = batch_ndim(a->ndim > b->ndim ? a : b);
    for (size_t axis = 0; axis < batch; axis++)
        out->shape[axis] = result->shape[axis];
    out->shape[batch] = rows_of(a);
    out->shape[batch + 1] = columns_of(b);
    tarry__dense_strides(out->strides, out->shape, batch + 2);
    out->view = (tarry__view){result->data, out->shape, out->strides, batch + 2, result->dtype};
}

/* The kernel may fail once it has written, so a destination that has a value gets a copy. */
static tarry_error *run_complex(tarry__call *call, const tarry__view *out) {
    stack a, b;
    tarry__view result = *out;
    tarry_error *error = call->replaces_value && call->has_begun_output
                             ? tarry__call_temporary(call, out, out->dtype, &result)
                             : NULL;
    if (error)
        return error;
    if (!tarry__complex_matmul(call->team, &result, stack_operand(&call->inputs[0], 1, &a),
                               stack_operand(&call->inputs[1], 0, &b)))
        return tarry__no_memory();
    if (result.data != out->data)
        tarry__copy(call->team, out, &result);
    return NULL;
}

static tarry_error *run(tarry__call *call) {
    stack out, a, b;
    stack_output(call, &out);
    if (tarry__is_complex(out.view.dtype))
        return run_complex(call, &out.view);
    tarry__weights weights;
    const tarry__product_options options = {.epilogue = call->epilogue,
                                            .keeper = tarry__weights_open(&weights, call, 1)};
    const bool done = tarry__matmul(call->team, &out.view, stack_operand(&call->inputs[0], 1, &a),
                                    stack_operand(&call->inputs[1], 0, &b), &options);
    tarry__weights_close(&weights);
    return done ? NULL : tarry__no_memory();
}

static bool enqueue(tarry__call *call) {
    stack out, a, b;
    stack_output(call, &out);
    return tarry__device_matmul(call->launcher, &out.view, stack_operand(&call->inputs[0], 1, &a),
                                stack_operand(&call->inputs[1], 0, &b));
}

/* Each part packs `b` again. That has to cost less than is gained by keeping the wider of its `a`
 * and its output in the cache. A part of a complex product could have other bits, so that is not
 * cut. */
static void cut(const tarry__call *call, tarry__row_rule *rule) {
    const tarry__view *a = &call->inputs[0], *b = &call->inputs[1];
    const size_t batch = batch_ndim(a->ndim > b->ndim ? a : b);
    const int64_t depth = a->shape[a->ndim - 1], columns = columns_of(b);
    rule->depth = (uint8_t)(batch + (a->ndim > 1));
    rule->follows[0] = (tarry__followed_axes){(uint8_t)(batch - batch_ndim(a)), rule->depth};
    rule->follows[1] = (tarry__followed_axes){(uint8_t)(batch - batch_ndim(b)), (uint8_t)batch};
    int64_t least = tarry__larger(LEAST_PART_ROWS, tarry__smaller(depth, columns) / 2);
    if (batch_ndim(b) > 0 && b->shape[batch_ndim(b) - 1] > 1)
        least = tarry__smaller(least, rows_of(a));
    rule->most_parts = tarry__view_size(call->outputs) / columns / least;
    rule->takes_epilogue = b->ndim > 1;
    rule->column_axis = rule->depth;
    rule->work += rule->work * (double)depth / TERMS_PER_ELEMENT +
                  (double)(tarry__view_size(a) + tarry__view_size(b)) / 2;
    if (tarry__is_complex(call->outputs->dtype))
        *rule = (tarry__row_rule){rule->frame, .may_fail = true, .work = 4 * rule->work};
}

TARRY__OP(matmul, PRODUCT, "x1: any, x2: any, /",
          "Multiplies matrices or vectors. Dimensions before the last two broadcast.") = {
    .infer = infer, .run = run, .enqueue = enqueue, .cut = cut, .flags = TARRY__HEAVY};
