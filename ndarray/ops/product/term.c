/* A contraction is a matrix product. Its operands are views wherever their strides allow that. */
#include "ndarray/ops/product/term.h"

#include <stdlib.h>

#include "ndarray/ops/scope.h"

enum {
    LEAST_SIDE = 64 /* of matrices that are worth a batch, in place of a copy that joins them */
};

/* The labels of two terms, in some order. */
typedef struct {
    uint8_t of[TARRY__MAX_LABELS];
    size_t count;
} label_list;

static uint64_t bit(size_t label) {
    return UINT64_C(1) << label;
}

static size_t axis_of(uint64_t labels, size_t label) {
    return (size_t)__builtin_popcountll(labels & (bit(label) - 1));
}

static int64_t length_of(tarry__einsum_term term, size_t label) {
    return term.labels & bit(label) ? term.array->shape[axis_of(term.labels, label)] : 1;
}

static int64_t stride_of(tarry__einsum_term term, size_t label) {
    return term.labels & bit(label) ? tarry_array_strides(term.array)[axis_of(term.labels, label)]
                                    : 1;
}

static label_list list_of(uint64_t labels) {
    label_list list = {0};
    TARRY__EACH_LABEL (label, labels)
        list.of[list.count++] = (uint8_t)label;
    return list;
}

static void extend(label_list *self, const label_list *more, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        self->of[self->count++] = more->of[i];
}

static tarry_array *view_in_order(tarry_scope *scope, tarry__einsum_term term,
                                  const label_list *order) {
    if (scope->error)
        return NULL;
    tarry__layout view = {.dtype = term.array->dtype};
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < order->count; i++)
        error = tarry__layout_append(&view, length_of(term, order->of[i]),
                                     stride_of(term, order->of[i]));
    return tarry__scope_check(scope, error) ? tarry__compose_view(scope, term.array, &view) : NULL;
}

tarry_array *tarry__term_spread(tarry_scope *scope, tarry__einsum_term term, uint64_t labels) {
    const label_list order = list_of(labels);
    return view_in_order(scope, term, &order);
}

tarry__einsum_term tarry__term_of(tarry_scope *scope, tarry_array *array, const uint8_t *labels) {
    tarry__einsum_term term = {0};
    if (scope->error)
        return term;
    for (size_t axis = 0; axis < array->ndim; axis++)
        term.labels |= array->shape[axis] != 1 ? bit(labels[axis]) : 0;
    tarry__layout view = {.dtype = array->dtype, .ndim = (size_t)__builtin_popcountll(term.labels)};
    for (size_t axis = 0; axis < array->ndim; axis++) {
        if (array->shape[axis] == 1)
            continue;
        const size_t own = axis_of(term.labels, labels[axis]);
        view.shape[own] = array->shape[axis];
        view.strides[own] += array->size > 0 ? tarry_array_strides(array)[axis] : 0;
    }
    term.array = tarry__compose_view(scope, array, &view);
    return term;
}

tarry__einsum_term tarry__term_sum(tarry_scope *scope, tarry__einsum_term term, uint64_t kept,
                                   tarry_dtype dtype) {
    int64_t axes[TARRY_MAX_NDIM];
    size_t count = 0;
    TARRY__EACH_LABEL (label, term.labels & ~kept)
        axes[count++] = (int64_t)axis_of(term.labels, label);
    return (tarry__einsum_term){tarry_op_sum(scope, term.array, axes, count, dtype, false),
                                term.labels & kept};
}

/* From the longest stride to the shortest. */
static label_list in_memory_order(tarry__einsum_term term, uint64_t labels) {
    label_list list = {0};
    TARRY__EACH_LABEL (label, labels) {
        size_t at = list.count++;
        for (; at > 0 && llabs(stride_of(term, list.of[at - 1])) < llabs(stride_of(term, label));
             at--)
            list.of[at] = list.of[at - 1];
        list.of[at] = (uint8_t)label;
    }
    return list;
}

static int64_t joint_length(tarry__einsum_term term, const label_list *list, size_t first) {
    int64_t length = 1;
    for (size_t i = first; i < list->count; i++)
        length *= length_of(term, list->of[i]);
    return length;
}

/* Where the last run of labels starts that one stride can go through. */
static size_t find_run(tarry__einsum_term term, const label_list *list) {
    size_t first = list->count > 0 ? list->count - 1 : 0;
    while (first > 0 && stride_of(term, list->of[first - 1]) ==
                            stride_of(term, list->of[first]) * length_of(term, list->of[first]))
        first--;
    return first;
}

/* One operand of the matrix product. */
typedef struct {
    tarry__einsum_term term;
    label_list own; /* the labels that the other lacks */
    size_t batched; /* the first so many of those join the batch, and the rest make a side */
    bool is_copied;
} factor;

/* Where the batch lies innermost, dot products fill their lanes with it. Matrices are read many
 * times over, so there it pays to gather them. */
static factor plan_factor(tarry__einsum_term term, tarry__einsum_term other,
                          const label_list *summed, uint64_t kept) {
    factor self = {term, .own = in_memory_order(term, term.labels & ~other.labels)};
    const label_list all = in_memory_order(term, term.labels);
    const bool has_inner_batch = bit(all.of[all.count - 1]) & other.labels & kept;
    const bool is_by_dots =
        has_inner_batch && (self.own.count == 0 || !(other.labels & ~term.labels));
    const size_t run = find_run(term, &self.own);
    const bool has_short_side = run > 0 && joint_length(term, &self.own, run) < LEAST_SIDE;
    self.is_copied =
        find_run(term, summed) > 0 || (!is_by_dots && (has_inner_batch || has_short_side));
    self.batched = self.is_copied ? 0 : is_by_dots ? self.own.count : run;
    return self;
}

/* The stack of matrices with a row for each step of the sums, or with a column for each. */
static tarry_array *stack_of(tarry_scope *scope, const factor *self, const label_list *batch,
                             const label_list *summed, bool has_steps_down) {
    const tarry__einsum_term term = self->term;
    const bool has_side = self->batched < self->own.count;
    const bool lies_down = has_side && llabs(stride_of(term, self->own.of[self->own.count - 1])) <
                                           llabs(stride_of(term, summed->of[summed->count - 1]));
    label_list order = *batch;
    extend(&order, summed, 0, lies_down ? summed->count : 0);
    extend(&order, &self->own, self->batched, self->own.count);
    extend(&order, summed, 0, lies_down ? 0 : summed->count);
    int64_t shape[TARRY__MAX_LABELS + 2];
    for (size_t i = 0; i < batch->count; i++)
        shape[i] = length_of(term, batch->of[i]);
    shape[batch->count + lies_down] = joint_length(term, &self->own, self->batched);
    shape[batch->count + !lies_down] = joint_length(term, summed, 0);
    tarry_array *stack = tarry_op_reshape(scope, view_in_order(scope, term, &order), shape,
                                          batch->count + 2, self->is_copied);
    return lies_down == has_steps_down ? stack : tarry_op_matrix_transpose(scope, stack);
}

static tarry__einsum_term multiply_matrices(tarry_scope *scope, tarry__einsum_term a,
                                            tarry__einsum_term b, uint64_t kept) {
    const label_list summed =
        in_memory_order(a.array->size >= b.array->size ? a : b, a.labels & ~kept);
    const factor left = plan_factor(a, b, &summed, kept), right = plan_factor(b, a, &summed, kept);
    const label_list shared = list_of(a.labels & b.labels & kept);
    label_list order = {0};
    extend(&order, &left.own, 0, left.batched);
    extend(&order, &right.own, 0, right.batched);
    extend(&order, &shared, 0, shared.count);
    tarry_array *rows = stack_of(scope, &left, &order, &summed, false);
    tarry_array *product =
        tarry_op_matmul(scope, rows, stack_of(scope, &right, &order, &summed, true));
    extend(&order, &left.own, left.batched, left.own.count);
    extend(&order, &right.own, right.batched, right.own.count);
    int64_t shape[TARRY__MAX_LABELS];
    for (size_t i = 0; i < order.count; i++)
        shape[i] = length_of(a.labels & bit(order.of[i]) ? a : b, order.of[i]);
    return tarry__term_of(scope, tarry_op_reshape(scope, product, shape, order.count, false),
                          order.of);
}

tarry__einsum_term tarry__term_contract(tarry_scope *scope, tarry__einsum_term a,
                                        tarry__einsum_term b, uint64_t kept) {
    if (scope->error)
        return (tarry__einsum_term){0};
    if (kept == (a.labels | b.labels)) {
        tarry_array *left = tarry__term_spread(scope, a, kept);
        return (tarry__einsum_term){
            tarry_op_multiply(scope, left, tarry__term_spread(scope, b, kept)), kept};
    }
    /* The columns get the highest label, which is the output's last axis. */
    const bool swaps = (a.labels & ~b.labels) > (b.labels & ~a.labels);
    return multiply_matrices(scope, swaps ? b : a, swaps ? a : b, kept);
}
