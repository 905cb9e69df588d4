/* What the ops' node functions share. After an error in the scope any result is NULL, so they look
 * only at the shapes of their inputs, or check first. */
#ifndef TARRY_GRAPH_ONNX_OPS_EVALUATE_H
#define TARRY_GRAPH_ONNX_OPS_EVALUATE_H

#include "graph/node/eval.h"
#include "graph/onnx/ops/builder.h"
#include "ndarray/core/array.h"
#include "ndarray/ops/compose.h"

/* What tarry__lowering_add_with kept. */
static inline int64_t tarry__eval_setting(const tarry__eval *eval) {
    return *(const int64_t *)eval->node->data;
}

/* Sets the first output, and so ends a node's function. */
static inline tarry_error *tarry__eval_give(tarry__eval *eval, tarry_array *result) {
    eval->outputs[0] = result;
    return NULL;
}

/* The same, cast to the dtype of the first input: ONNX keeps it where the table's ops promote. */
tarry_error *tarry__eval_give_alike(tarry__eval *eval, tarry_array *result);

/* A node's function that gives its first input. */
tarry_error *tarry__eval_pass_on(tarry__eval *eval);

/* The elements of an input as a list, or none if it was left out. */
tarry_error *tarry__eval_list(tarry__eval *eval, size_t input, const char *what, tarry_value *list);

/* The one element of an input, cut to an integer of at least `least`. If the input was left out,
 * `length` keeps its value. */
tarry_error *tarry__eval_length(tarry__eval *eval, size_t input, const char *what, int64_t least,
                                int64_t *length);

/* Calls an op with one result, for attributes that its typed wrapper cannot pass exactly. */
tarry_array *tarry__eval_invoke(tarry__eval *eval, const char *op, tarry_array *input,
                                const tarry_value *attrs, size_t attr_count);

/* `x` in the dtype that it computes in, so that a chain of ops on narrow floats rounds once. */
tarry_array *tarry__eval_widen(tarry__eval *eval, tarry_array *x);

/* `x` in float64, whose range holds the squares and totals of any narrower dtype. */
tarry_array *tarry__eval_widest(tarry__eval *eval, tarry_array *x);

/* A number to combine with an array. */
tarry_array *tarry__eval_real(tarry__eval *eval, double number, const tarry_array *like);

/* An int64 to combine with indices. */
tarry_array *tarry__eval_index(tarry__eval *eval, int64_t number);

tarry_array *tarry__eval_scale(tarry__eval *eval, tarry_array *x, double factor);

/* Divides integers, and rounds toward zero. */
tarry_array *tarry__eval_quotient(tarry__eval *eval, tarry_array *a, tarry_array *b);

/* 0, 1, ... along the first of 1 + `more_axes` axes. */
tarry_array *tarry__eval_count(tarry__eval *eval, int64_t length, size_t more_axes);

static inline bool tarry__is_float(const tarry_array *array) {
    return tarry__dtype_kind(array->dtype) == TARRY__KIND_FLOAT;
}

/* The product of the lengths of some axes, which for an array that exists cannot overflow. */
static inline int64_t tarry__axes_size(const tarry_array *array, size_t begin, size_t end) {
    int64_t size = 1;
    for (size_t axis = begin; axis < end; axis++)
        size *= array->shape[axis];
    return size;
}

/* Lists the axes from `begin` up to `end`, and gives their count. */
static inline size_t tarry__list_axes(int64_t *axes, size_t begin, size_t end) {
    size_t count = 0;
    for (size_t axis = begin; axis < end; axis++)
        axes[count++] = (int64_t)axis;
    return count;
}

#endif
