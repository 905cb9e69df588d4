/* Ops that reduce along axes. Each takes the axes first and `keepdims` last. */
#include <math.h>

#include "ndarray/kernels/device/moments.h"
#include "ndarray/kernels/device/reduce.h"
#include "ndarray/kernels/reduce/reduce.h"
#include "ndarray/ops/op.h"
#include "ndarray/ops/reduce/complex.h"
#include "ndarray/plan/group.h"

enum {
    SUM,
    PROD,
    MAX,
    MIN,
    ARGMAX,
    ARGMIN,
    MEAN,
    VAR,
    STD,
    ALL,
    ANY,
    COUNT_NONZERO
};

enum {
    /* A smaller reduction may as well find its whole input in the cache. */
    LEAST_SINK_ELEMENTS = 1 << 15
};

static bool is_ranked(int op) {
    return op == ARGMAX || op == ARGMIN;
}

static bool has_option(int op) {
    return op == SUM || op == PROD || op == VAR || op == STD;
}

static tarry_error *resolve_axes(const tarry__call *call, uint32_t *mask) {
    const tarry_value *axes = &call->attrs[0];
    if (axes->kind == TARRY_VALUE_NONE || !is_ranked(call->rules->variant))
        return tarry__resolve_axes(axes, call->inputs[0].ndim, mask);
    size_t axis = 0;
    tarry_error *error = tarry__resolve_axis(axes->integer, call->inputs[0].ndim, &axis);
    *mask = UINT32_C(1) << axis;
    return error;
}

static tarry_dtype result_dtype(const tarry__call *call) {
    tarry_dtype input = call->inputs[0].dtype;
    switch (call->rules->variant) {
    case SUM:
    case PROD:
        if (call->attrs[1].kind != TARRY_VALUE_NONE)
            return (tarry_dtype)call->attrs[1].integer;
        return tarry__sum_dtype(input);
    case MAX:
    case MIN:
        return input;
    case MEAN:
        return tarry__is_inexact(input) ? input : TARRY_F64;
    case VAR:
    case STD:
        return tarry__is_inexact(input) ? tarry__real_dtype(input) : TARRY_F64;
    case ALL:
    case ANY:
        return TARRY_BOOL;
    default:
        return TARRY_I64;
    }
}

/* The parts of complex numbers become one more axis. */
static tarry_error *check_room_for_parts(const tarry__view *x) {
    size_t long_axes = 0;
    for (size_t axis = 0; axis < x->ndim; axis++)
        long_axes += x->shape[axis] > 1;
    if (long_axes < TARRY_MAX_NDIM)
        return NULL;
    return tarry__errorf(TARRY_ERR_LIMIT, "a complex x may have at most %d axes longer than 1",
                         TARRY_MAX_NDIM - 1);
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = &call->inputs[0];
    int op = call->rules->variant;
    uint32_t axes = 0;
    tarry_error *error = resolve_axes(call, &axes);
    if (!error && tarry__is_complex(x->dtype))
        error = check_room_for_parts(x);
    if (!error && (op == SUM || op == PROD))
        error = tarry__check_total_dtype(call, &call->attrs[1]);
    if (error)
        return error;
    bool keepdims = call->attrs[has_option(op) ? 2 : 1].integer;
    bool needs_elements = op == MAX || op == MIN || is_ranked(op);
    result->dtype = result_dtype(call);
    result->ndim = 0;
    for (size_t axis = 0; axis < x->ndim; axis++) {
        bool reduced = axes >> axis & 1;
        if (reduced && needs_elements && x->shape[axis] == 0)
            return tarry__invalid("axis %zu of shape %s has no elements to choose from", axis,
                                  TARRY__SHAPE(x));
        if (!reduced || keepdims)
            result->shape[result->ndim++] = reduced ? 1 : x->shape[axis];
    }
    return NULL;
}

static tarry_error *reduce(const tarry__call *call, const tarry__view *to,
                           const tarry__reduction *reduction) {
    bool done = tarry__reduce(call->team, to->data, to->dtype, &call->inputs[0], reduction);
    return done ? NULL : tarry__no_memory();
}

/* For a variance, this is its mean. */
static void describe(const tarry__call *call, tarry__reduction *reduction) {
    static const tarry__reduce_kind by_kind[] = {
        [SUM] = TARRY__REDUCE_SUM,       [PROD] = TARRY__REDUCE_PRODUCT,
        [MAX] = TARRY__REDUCE_MAX,       [MIN] = TARRY__REDUCE_MIN,
        [ARGMAX] = TARRY__REDUCE_ARGMAX, [ARGMIN] = TARRY__REDUCE_ARGMIN,
        [MEAN] = TARRY__REDUCE_SUM,      [VAR] = TARRY__REDUCE_SUM,
        [STD] = TARRY__REDUCE_SUM,       [ALL] = TARRY__REDUCE_MIN,
        [ANY] = TARRY__REDUCE_MAX,       [COUNT_NONZERO] = TARRY__REDUCE_SUM,
    };
    const int op = call->rules->variant;
    *reduction = (tarry__reduction){.kind = by_kind[op], .element = call->outputs[0].dtype};
    tarry_error_release(resolve_axes(call, &reduction->axes)); /* `infer` has accepted them */
    if (is_ranked(op)) {
        reduction->element = call->inputs[0].dtype;
    } else if (op == COUNT_NONZERO) {
        reduction->element = TARRY_BOOL;
    } else if (op == MEAN || op == VAR || op == STD) {
        reduction->ending = TARRY__ENDING_DIVIDE;
        reduction->divisor = (double)tarry__reduced_count(&call->inputs[0], reduction->axes);
    } else if (has_option(op) && call->attrs[1].kind != TARRY_VALUE_NONE) {
        reduction->element = result_dtype(call);
    }
    if (!tarry__is_complex(call->inputs->dtype))
        reduction->element = tarry__real_dtype(reduction->element);
    else if (reduction->element != TARRY_BOOL)
        reduction->element = tarry__complex_dtype(reduction->element);
}

/* The order of a sum follows the strides. Only those of a dense input are the same for each part.
 */
static void cut(const tarry__call *call, tarry__row_rule *rule) {
    const tarry__view *x = &call->inputs[0];
    const int op = call->rules->variant;
    tarry__reduction reduction;
    describe(call, &reduction);
    const int64_t size = tarry__view_size(x), count = tarry__reduced_count(x, reduction.axes);
    *rule = (tarry__row_rule){
        .follows[0].end = (uint8_t)x->ndim, .most_parts = size, .work = (double)size};
    /* Only an op that runs alone can tell the bounds of its indices. */
    rule->takes_prologue = !call->is_into && op != VAR && op != STD && !is_ranked(op);
    if (!tarry__view_is_dense(x) || count == 1)
        return;
    rule->depth = rule->follows[1].end = (uint8_t)__builtin_ctz(reduction.axes);
    const int64_t items = tarry__shape_size(x->shape, tarry__reduction_outer_axes(&reduction, x));
    const bool has_few = items == 1 ? size >= LEAST_SINK_ELEMENTS
                                    : tarry__are_too_few_parts(call, items) && items <= UINT16_MAX;
    rule->is_sink = has_few && !call->is_into && op != PROD && op != VAR && op != STD;
    if (rule->is_sink) {
        rule->depth = (uint8_t)x->ndim;
        rule->follows[1].end = 0;
        rule->sink_items = (uint16_t)items;
    }
}

static double variance_divisor(const tarry__call *call, double count) {
    const double freedom = count - call->attrs[1].real;
    return count > 0 && freedom > 0 ? freedom : NAN;
}

/* The variance takes two passes, because one would cancel badly when the mean is large. */
static tarry_error *run_spread(tarry__call *call, tarry__reduction reduction, bool is_root) {
    const bool is_complex = tarry__is_complex(reduction.element);
    tarry__view means, spreads = *call->outputs;
    tarry_error *error =
        tarry__call_temporary(call, call->outputs, tarry__compute_dtype(reduction.element), &means);
    if (!error && is_complex)
        error = tarry__call_temporary(call, call->outputs, TARRY_C128, &spreads);
    if (!error)
        error = reduce(call, &means, &reduction);
    if (error)
        return error;
    reduction.kind = TARRY__REDUCE_SQUARES;
    reduction.centers = means.data;
    reduction.divisor = variance_divisor(call, reduction.divisor);
    reduction.ending = is_root ? TARRY__ENDING_DIVIDE_AND_ROOT : TARRY__ENDING_DIVIDE;
    error = reduce(call, &spreads, &reduction);
    if (!error && is_complex)
        tarry__join_spreads(call, &spreads, is_root);
    return error;
}

static tarry_error *run(tarry__call *call) {
    const int op = call->rules->variant;
    tarry__reduction reduction;
    describe(call, &reduction);
    if (op == VAR || op == STD)
        return run_spread(call, reduction, op == STD);
    if (op == PROD && tarry__is_complex(reduction.element) && tarry__view_size(call->inputs) > 0)
        return tarry__run_complex_product(call, &reduction);
    return reduce(call, call->outputs, &reduction);
}

static bool enqueue(tarry__call *call) {
    const tarry__view *x = call->inputs;
    const int op = call->rules->variant;
    tarry__reduction reduction;
    describe(call, &reduction);
    if (op == VAR || op == STD)
        tarry__device_variance(call->launcher, call->outputs, x, reduction.axes,
                               variance_divisor(call, reduction.divisor), op == STD);
    else
        tarry__device_reduce(call->launcher, call->outputs, x, NULL, 0, &reduction);
    if (is_ranked(op))
        call->result_bounds =
            (tarry__index_bounds){0, tarry__reduced_count(x, reduction.axes) - 1, true};
    return true;
}

TARRY__OP(sum, REDUCE,
          "x: any, /, *, axis: axes = none, dtype: dtype of any = none, keepdims: bool = false",
          "Adds up the elements along the axes. Integers widen to 64 bits by default.") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .cut = cut,
    .reduction = describe,
    .flags = TARRY__WIDENS,
    .variant = SUM};

TARRY__OP(prod, REDUCE,
          "x: any, /, *, axis: axes = none, dtype: dtype of any = none, keepdims: bool = false",
          "Multiplies the elements along the axes. Integers widen to 64 bits by default.") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .cut = cut,
    .reduction = describe,
    .flags = TARRY__WIDENS,
    .variant = PROD};

TARRY__OP(max, REDUCE, "x, /, *, axis: axes = none, keepdims: bool = false",
          "The greatest element along the axes, or NaN if there is one.") = {.infer = infer,
                                                                             .run = run,
                                                                             .enqueue = enqueue,
                                                                             .cut = cut,
                                                                             .reduction = describe,
                                                                             .variant = MAX};

TARRY__OP(min, REDUCE, "x, /, *, axis: axes = none, keepdims: bool = false",
          "The least element along the axes, or NaN if there is one.") = {.infer = infer,
                                                                          .run = run,
                                                                          .enqueue = enqueue,
                                                                          .cut = cut,
                                                                          .reduction = describe,
                                                                          .variant = MIN};

TARRY__OP(argmax, REDUCE | CONSTANT, "x, /, *, axis: axis = none, keepdims: bool = false",
          "The index of the first maximum or NaN along the axis, or in the flattened array.") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .cut = cut,
    .reduction = describe,
    .variant = ARGMAX};

TARRY__OP(argmin, REDUCE | CONSTANT, "x, /, *, axis: axis = none, keepdims: bool = false",
          "The index of the first minimum or NaN along the axis, or in the flattened array.") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .cut = cut,
    .reduction = describe,
    .variant = ARGMIN};

TARRY__OP(mean, REDUCE, "x: any, /, *, axis: axes = none, keepdims: bool = false",
          "The arithmetic mean along the axes. Integers give float64.") = {.infer = infer,
                                                                           .run = run,
                                                                           .enqueue = enqueue,
                                                                           .cut = cut,
                                                                           .reduction = describe,
                                                                           .flags = TARRY__WIDENS,
                                                                           .variant = MEAN};

TARRY__OP(var, REDUCE,
          "x: any, /, *, axis: axes = none, correction: float = 0.0, keepdims: bool = false",
          "The variance along the axes, with the count less the correction as divisor.") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .cut = cut,
    .reduction = describe,
    .flags = TARRY__WIDENS,
    .variant = VAR};

TARRY__OP(std, REDUCE,
          "x: any, /, *, axis: axes = none, correction: float = 0.0, keepdims: bool = false",
          "The standard deviation along the axes: the square root of var.") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .cut = cut,
    .reduction = describe,
    .flags = TARRY__WIDENS,
    .variant = STD};

TARRY__OP(all, REDUCE | CONSTANT, "x: any, /, *, axis: axes = none, keepdims: bool = false",
          "Whether every element along the axes is nonzero.") = {.infer = infer,
                                                                 .run = run,
                                                                 .enqueue = enqueue,
                                                                 .cut = cut,
                                                                 .reduction = describe,
                                                                 .variant = ALL};

TARRY__OP(any, REDUCE | CONSTANT, "x: any, /, *, axis: axes = none, keepdims: bool = false",
          "Whether some element along the axes is nonzero.") = {.infer = infer,
                                                                .run = run,
                                                                .enqueue = enqueue,
                                                                .cut = cut,
                                                                .reduction = describe,
                                                                .variant = ANY};

TARRY__OP(count_nonzero, REDUCE | CONSTANT,
          "x: any, /, *, axis: axes = none, keepdims: bool = false",
          "The number of nonzero elements along the axes.") = {.infer = infer,
                                                               .run = run,
                                                               .enqueue = enqueue,
                                                               .cut = cut,
                                                               .reduction = describe,
                                                               .variant = COUNT_NONZERO};
