/* The distinct elements of an array, which are the runs of equal ones once it is sorted. The input
 * is read only once, so the results agree even if another thread writes it meanwhile. */
#include <tarry/ops.h>

#include "ndarray/ops/op.h"

/* A variant tells which results follow the values, in this order. */
enum {
    INDICES = 1 << 0,
    INVERSE = 1 << 1,
    COUNTS = 1 << 2
};

static tarry_array *flatten(tarry_scope *scope, tarry_array *x, int64_t copy) {
    return tarry_op_reshape(scope, x, (int64_t[]){tarry_array_size(x)}, 1, copy);
}

static tarry_array *all_but_first(tarry_scope *scope, tarry_array *vector) {
    return tarry_op_slice(scope, vector, 0, 1, TARRY_NONE, 1);
}

static tarry_array *all_but_last(tarry_scope *scope, tarry_array *vector) {
    return tarry_op_slice(scope, vector, 0, 0, -1, 1);
}

static tarry_array *filled_like(tarry_scope *scope, tarry_array *vector, int64_t value,
                                tarry_dtype dtype) {
    return tarry_op_full(scope, (int64_t[]){tarry_array_size(vector)}, 1, (double)value, dtype);
}

/* True at the first element of each run. */
static tarry_array *mark_runs(tarry_scope *scope, tarry_array *sorted) {
    tarry_array *is_first = filled_like(scope, sorted, true, TARRY_BOOL);
    tarry_op_not_equal_into(scope, all_but_first(scope, is_first), all_but_first(scope, sorted),
                            all_but_last(scope, sorted));
    return is_first;
}

static tarry_array *run_lengths(tarry_scope *scope, tarry_array *starts, int64_t total) {
    tarry_array *ends = filled_like(scope, starts, total, TARRY_I64);
    tarry_op_copy_into(scope, all_but_last(scope, ends), all_but_first(scope, starts));
    return tarry_op_subtract(scope, ends, starts);
}

/* The number of each element's run, in the place that the element came from. */
static tarry_array *run_numbers(tarry_scope *scope, tarry_array *is_first, tarry_array *order,
                                const tarry__view *x) {
    tarry_array *numbers = tarry_op_cumulative_sum(scope, all_but_first(scope, is_first), 0,
                                                   TARRY_I64, tarry__view_size(x) > 0);
    tarry_array *inverse = tarry_op_put_along_axis(scope, numbers, order, numbers, 0);
    return tarry_op_reshape(scope, inverse, x->shape, x->ndim, TARRY_NONE);
}

static tarry_error *compose(const tarry__call *call, tarry_scope *scope, tarry_array *const *inputs,
                            tarry_array **results) {
    int wanted = call->rules->variant;
    bool needs_order = wanted & (INDICES | INVERSE);
    tarry_array *flat = flatten(scope, inputs[0], needs_order ? true : TARRY_NONE);
    tarry_array *order = needs_order ? tarry_op_argsort(scope, flat, 0, false, true) : NULL;
    tarry_array *sorted = needs_order ? tarry_op_take(scope, flat, order, 0)
                                      : tarry_op_sort(scope, flat, 0, false, true);
    tarry_array *is_first = mark_runs(scope, sorted);
    tarry_array *starts = flatten(scope, tarry_op_nonzero(scope, is_first), TARRY_NONE);

    *results++ = tarry_op_take(scope, sorted, starts, 0);
    if (wanted & INDICES)
        *results++ = tarry_op_take(scope, order, starts, 0);
    if (wanted & INVERSE)
        *results++ = run_numbers(scope, is_first, order, call->inputs);
    if (wanted & COUNTS)
        *results = run_lengths(scope, starts, tarry__view_size(call->inputs));
    return NULL;
}

TARRY__OP(unique_values, OTHER | WAITS, "x: any, /",
          "The distinct elements, ascending. Every NaN is distinct. It waits to count them.") = {
    .compose = compose};

TARRY__OP(unique_counts, OTHER | WAITS, "x: any, / -> values, counts",
          "The distinct elements, and how often each occurs. It waits to count them.") = {
    .compose = compose, .variant = COUNTS};

TARRY__OP(unique_inverse, OTHER | WAITS, "x: any, / -> values, inverse_indices",
          "The distinct elements, and which one each of x is. It waits to count them.") = {
    .compose = compose, .variant = INVERSE};

TARRY__OP(
    unique_all, OTHER | WAITS, "x: any, / -> values, indices, inverse_indices, counts",
    "The distinct elements, with first indices, inverse and counts. It waits to count them.") = {
    .compose = compose, .variant = INDICES | INVERSE | COUNTS};
