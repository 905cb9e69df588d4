/* Ops that work along axes: reductions, running sums and softmax. */
#include <math.h>
#include <string.h>

#include "graph/onnx/ops/evaluate.h"

typedef struct reduction reduction;
typedef tarry_array *reducer(tarry__eval *eval, tarry_array *x, const reduction *how);

struct reduction {
    reducer *reduce;
    bool keepdims;
    bool may_have_no_axes; /* or else no axes mean all */
    size_t count;
    int64_t axes[TARRY_MAX_NDIM];
};

static tarry_array *sum(tarry__eval *eval, tarry_array *x, const reduction *how) {
    return tarry_op_sum(eval->scope, x, how->axes, how->count, TARRY_NO_DTYPE, how->keepdims);
}

static tarry_array *integer(tarry__eval *eval, int64_t number, tarry_dtype dtype) {
    tarry_value value = tarry__int_value(number);
    return tarry_scope_value(eval->scope, &value, dtype);
}

/* The total of 64-bit integers may not fit, so their quotients and remainders are added apart. */
static tarry_array *mean_in_parts(tarry__eval *eval, tarry_array *x, tarry_array *count,
                                  const reduction *how) {
    tarry_scope *scope = eval->scope;
    tarry_array *rest = sum(eval, tarry_op_remainder(scope, x, count), how);
    tarry_array *below = tarry_op_add(scope, sum(eval, tarry_op_floor_divide(scope, x, count), how),
                                      tarry_op_floor_divide(scope, rest, count));
    tarry_array *is_negative = tarry_op_less(scope, below, integer(eval, 0, x->dtype));
    return tarry_op_add(
        scope, below,
        tarry_op_logical_and(scope, is_negative, tarry_op_remainder(scope, rest, count)));
}

/* Integers never pass through a float, which could not hold them all. */
static tarry_array *mean(tarry__eval *eval, tarry_array *x, const reduction *how) {
    if (tarry__is_float(x))
        return tarry_op_mean(eval->scope, x, how->axes, how->count, how->keepdims);
    int64_t count = x->size > 0; /* for bad axes the sum fails */
    for (size_t axis = 0; count > 0 && axis < x->ndim; axis++) {
        bool is_reduced = false;
        for (size_t i = 0; i < how->count; i++)
            is_reduced |= how->axes[i] == (int64_t)axis || how->axes[i] == (int64_t)axis - x->ndim;
        count *= is_reduced ? x->shape[axis] : 1;
    }
    if (tarry__dtype_size(x->dtype) == sizeof(int64_t))
        return mean_in_parts(eval, x, integer(eval, count, x->dtype), how);
    tarry_array *total = sum(eval, x, how);
    return total ? tarry__eval_quotient(eval, total, integer(eval, count, total->dtype)) : NULL;
}

/* The root is kept away from 0, where its slope is infinite and the norm's is taken as 0. */
static tarry_array *root_of_squares(tarry__eval *eval, tarry_array *x, const reduction *how) {
    tarry_scope *scope = eval->scope;
    tarry_array *total = sum(eval, tarry_op_square(scope, x), how);
    tarry_array *is_zero = tarry_op_logical_not(scope, total);
    if (!is_zero)
        return NULL;
    return tarry_op_where(scope, is_zero, tarry__eval_real(eval, 0, total),
                          tarry_op_sqrt(scope, tarry_op_add(scope, total, is_zero)));
}

/* Where the squares of float64 would leave its range, a power of two brings them back. */
static tarry_array *norm(tarry__eval *eval, tarry_array *x, const reduction *how) {
    tarry_scope *scope = eval->scope;
    if (x->dtype != TARRY_F64 || x->size == 0)
        return root_of_squares(eval, tarry__eval_widest(eval, x), how);
    tarry_array *top = tarry_op_max(scope, tarry_op_abs(scope, x), how->axes, how->count, true);
    tarry_array *scale =
        tarry_op_where(scope, tarry_op_less(scope, top, tarry__eval_real(eval, 0x1p-400, x)),
                       tarry__eval_real(eval, 0x1p600, x), tarry__eval_real(eval, 1, x));
    scale = tarry_op_where(scope, tarry_op_greater(scope, top, tarry__eval_real(eval, 0x1p400, x)),
                           tarry__eval_real(eval, 0x1p-600, x), scale);
    tarry_array *root = root_of_squares(eval, tarry_op_multiply(scope, x, scale), how);
    return root ? tarry_op_divide(
                      scope, root,
                      tarry_op_reshape(scope, scale, root->shape, root->ndim, TARRY_NONE))
                : NULL;
}

/* The maximum of nothing is the least of the dtype, to which a cast saturates. */
static tarry_array *maximum(tarry__eval *eval, tarry_array *x, const reduction *how) {
    if (x->size > 0)
        return tarry_op_max(eval->scope, x, how->axes, how->count, how->keepdims);
    return tarry_op_full_like(eval->scope, sum(eval, x, how),
                              x->dtype == TARRY_BOOL ? 0 : -INFINITY, x->dtype);
}

static tarry_array *minimum(tarry__eval *eval, tarry_array *x, const reduction *how) {
    if (x->size > 0)
        return tarry_op_min(eval->scope, x, how->axes, how->count, how->keepdims);
    return tarry_op_full_like(eval->scope, sum(eval, x, how), INFINITY, x->dtype);
}

static tarry_array *product(tarry__eval *eval, tarry_array *x, const reduction *how) {
    return tarry_op_prod(eval->scope, x, how->axes, how->count, TARRY_NO_DTYPE, how->keepdims);
}

static tarry_array *sum_of_sizes(tarry__eval *eval, tarry_array *x, const reduction *how) {
    return sum(eval, tarry_op_abs(eval->scope, x), how);
}

static tarry_array *sum_of_squares(tarry__eval *eval, tarry_array *x, const reduction *how) {
    return sum(eval, tarry_op_square(eval->scope, tarry__eval_widen(eval, x)), how);
}

static tarry_array *log_of_sum(tarry__eval *eval, tarry_array *x, const reduction *how) {
    return tarry_op_log(
        eval->scope, tarry_op_sum(eval->scope, x, how->axes, how->count, TARRY_F64, how->keepdims));
}

static tarry_array *log_sum_exp(tarry__eval *eval, tarry_array *x, const reduction *how) {
    return tarry_op_logsumexp(eval->scope, tarry__is_float(x) ? x : tarry__eval_widest(eval, x),
                              how->axes, how->count, how->keepdims);
}

static tarry_error *set_axes(reduction *how, const tarry_value *axes) {
    if (axes->count > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "axes has more entries than the limit of %d",
                             TARRY_MAX_NDIM);
    for (size_t i = 0; i < axes->count; i++)
        how->axes[how->count++] = axes->list[i];
    return NULL;
}

/* The axes come from an attribute or from an input, as no form has both. */
static tarry_error *reduce(tarry__eval *eval) {
    reduction how = *(const reduction *)eval->node->data;
    tarry_array *x = eval->inputs[0];
    tarry_value axes = {0};
    tarry_error *error = tarry__eval_list(eval, 1, "axes", &axes);
    if (!error)
        error = set_axes(&how, &axes);
    if (error)
        return error;
    if (how.count == 0 && !how.may_have_no_axes)
        how.count = tarry__list_axes(how.axes, 0, x->ndim);
    return tarry__eval_give_alike(eval, how.reduce(eval, x, &how));
}

static void lower_reduction(tarry__lowering *self) {
    static const struct {
        const char *type;
        reducer *reduce;
    } kinds[] = {{"ReduceL1", sum_of_sizes},   {"ReduceL2", norm},
                 {"ReduceLogSum", log_of_sum}, {"ReduceLogSumExp", log_sum_exp},
                 {"ReduceMax", maximum},       {"ReduceMean", mean},
                 {"ReduceMin", minimum},       {"ReduceProd", product},
                 {"ReduceSum", sum},           {"ReduceSumSquare", sum_of_squares}};
    reduction how = {0};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(kinds[i].type, self->node.op->type) == 0)
            how.reduce = kinds[i].reduce;
    tarry_value axes = tarry__onnx_attribute_ints(self, "axes");
    how.keepdims = tarry__onnx_attribute_int(self, "keepdims", 1);
    how.may_have_no_axes = tarry__onnx_attribute_int(self, "noop_with_empty_axes", 0);
    tarry__lowering_check(self, set_axes(&how, &axes));
    tarry__lowering_add(self,
                        (tarry__graph_node){.fn = reduce,
                                            .data = tarry__lowering_keep(self, &how, sizeof how),
                                            .flags = TARRY__GRAPH_NODE_READS_SETTINGS});
}

static tarry_error *global_average_pool(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    if (x->ndim < 2)
        return tarry__invalid("shape %s lacks a batch and channels", TARRY__SHAPE(x));
    reduction how = {.keepdims = true};
    how.count = tarry__list_axes(how.axes, 2, x->ndim);
    return tarry__eval_give_alike(eval, mean(eval, x, &how));
}

/* The node's op finds the first. */
static tarry_error *find_last(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    const tarry_value *attrs = eval->node->attrs;
    tarry_array *x = eval->inputs[0];
    size_t axis = 0;
    tarry_error *error = tarry__resolve_axis(attrs[0].integer, x->ndim, &axis);
    if (error)
        return error;
    tarry_array *flipped = tarry_op_flip(scope, x, &attrs[0].integer, 1);
    tarry_array *from_end = tarry__eval_invoke(eval, eval->node->op->name, flipped, attrs, 2);
    return tarry__eval_give(
        eval, tarry_op_subtract(scope, tarry__eval_index(eval, x->shape[axis] - 1), from_end));
}

static void lower_extreme(tarry__lowering *self) {
    tarry__lowering_add(
        self, (tarry__graph_node){
                  .op = tarry_table_find(self->node.op->table_op),
                  .fn = tarry__onnx_attribute_int(self, "select_last_index", 0) ? find_last : NULL,
                  TARRY__ATTRS(tarry__int_value(tarry__onnx_attribute_axis(self, 0)),
                               tarry__bool_value(tarry__onnx_attribute_int(self, "keepdims", 1)))});
}

enum {
    EXCLUSIVE = 1 << 0,
    REVERSE = 1 << 1,
    MULTIPLIES = 1 << 2
};

static tarry_error *accumulate(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0];
    tarry_value given = {0};
    size_t index = 0;
    if (eval->inputs[1]->size != 1)
        return tarry__invalid("axis must have one element, but has the shape %s",
                              TARRY__SHAPE(eval->inputs[1]));
    tarry_error *error = tarry__eval_list(eval, 1, "axis", &given);
    if (!error)
        error = tarry__resolve_axis(given.list[0], x->ndim, &index);
    if (error)
        return error;
    int64_t axis = (int64_t)index, flags = tarry__eval_setting(eval);
    tarry_array *sums = flags & REVERSE ? tarry_op_flip(scope, x, &axis, 1) : x;
    sums = (flags & MULTIPLIES ? tarry_op_cumulative_prod : tarry_op_cumulative_sum)(
        scope, sums, axis, x->dtype, flags & EXCLUSIVE);
    if (flags & EXCLUSIVE)
        sums = tarry_op_slice(scope, sums, axis, 0, -1, 1);
    return tarry__eval_give(eval, flags & REVERSE ? tarry_op_flip(scope, sums, &axis, 1) : sums);
}

static int64_t direction(const tarry__lowering *self) {
    return (tarry__onnx_attribute_int(self, "exclusive", 0) ? EXCLUSIVE : 0) |
           (tarry__onnx_attribute_int(self, "reverse", 0) ? REVERSE : 0);
}

static void lower_cumulative_sum(tarry__lowering *self) {
    tarry__lowering_add_with(self, direction(self));
}

static void lower_cumulative_product(tarry__lowering *self) {
    tarry__lowering_add_with(self, direction(self) | MULTIPLIES);
}

/* Each round doubles how far an element has looked back. */
static tarry_error *cumulative_log_sum_exp(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    int64_t axis = tarry__eval_setting(eval);
    size_t index = 0;
    tarry_error *error = tarry__resolve_axis(axis, eval->inputs[0]->ndim, &index);
    if (error)
        return error;
    tarry_array *y = tarry__eval_widen(eval, eval->inputs[0]);
    for (uint64_t reach = 1; y && reach < (uint64_t)y->shape[index]; reach *= 2) {
        int64_t gap = (int64_t)reach;
        tarry_array *parts[] = {
            tarry_op_slice(scope, y, axis, 0, gap, 1),
            tarry_op_logaddexp(scope, tarry_op_slice(scope, y, axis, 0, -gap, 1),
                               tarry_op_slice(scope, y, axis, gap, TARRY_NONE, 1))};
        y = tarry_op_concat(scope, parts, 2, axis);
    }
    return tarry__eval_give_alike(eval, y);
}

static void lower_cumulative_log_sum_exp(tarry__lowering *self) {
    tarry__lowering_add_with(self, tarry__onnx_attribute_axis(self, 0));
}

typedef struct {
    const char *op; /* NULL for Hardmax */
    int64_t axis;
    bool flattens; /* before opset 13, it spans all the axes from the given one on */
} softmax;

static tarry_array *hardmax(tarry__eval *eval, tarry_array *x, size_t axis) {
    tarry_scope *scope = eval->scope;
    if (!x || x->size == 0)
        return x;
    tarry_array *is_top =
        tarry_op_equal(scope, tarry_op_argmax(scope, x, (int64_t)axis, true),
                       tarry__eval_count(eval, x->shape[axis], x->ndim - 1 - axis));
    return tarry_op_astype(scope, is_top, x->dtype);
}

static tarry_error *apply_softmax(tarry__eval *eval) {
    const softmax *how = eval->node->data;
    tarry_array *x = eval->inputs[0];
    size_t axis = 0;
    tarry_error *error = tarry__resolve_axis(how->axis, x->ndim, &axis);
    if (error)
        return error;
    if (!how->flattens)
        return tarry__eval_give(eval, hardmax(eval, x, axis));
    int64_t shape[] = {tarry__axes_size(x, 0, axis), tarry__axes_size(x, axis, x->ndim)};
    tarry_array *rows = tarry_op_reshape(eval->scope, x, shape, 2, TARRY_NONE);
    rows = how->op ? tarry__eval_invoke(eval, how->op, rows, NULL, 0) : hardmax(eval, rows, 1);
    return tarry__eval_give(eval,
                            tarry_op_reshape(eval->scope, rows, x->shape, x->ndim, TARRY_NONE));
}

static void lower_softmax(tarry__lowering *self) {
    bool is_early = self->node.opset < 13;
    int64_t axis = tarry__onnx_attribute_axis(self, is_early ? 1 : -1);
    softmax how = {self->node.op->table_op, axis, is_early && axis != -1};
    if (how.op && !how.flattens)
        tarry__lowering_add(self, (tarry__graph_node){TARRY__ATTRS(tarry__int_value(axis))});
    else
        tarry__lowering_add(
            self, (tarry__graph_node){.fn = apply_softmax,
                                      .data = tarry__lowering_keep(self, &how, sizeof how)});
}

/* clang-format off */
#define REDUCTION(type, axes_as_input)                                                             \
    {type, 1, "x", 1, "axes:ints keepdims:int", .lower = lower_reduction},                         \
    {type, axes_as_input, "x?", 1, "keepdims:int noop_with_empty_axes:int",                        \
     .lower = lower_reduction}
/* clang-format on */

const tarry__onnx_op tarry__onnx_reduction_ops[] = {
    {"ArgMax", 1, "x", 1, "axis:int keepdims:int select_last_index:int", lower_extreme,
     .table_op = "argmax"},
    {"ArgMin", 1, "x", 1, "axis:int keepdims:int select_last_index:int", lower_extreme,
     .table_op = "argmin"},
    {"CumProd", 26, "xx", 1, "exclusive:int reverse:int", lower_cumulative_product,
     .fn = accumulate, .reads_settings = true},
    {"CumSum", 11, "xx", 1, "exclusive:int reverse:int", lower_cumulative_sum, .fn = accumulate,
     .reads_settings = true},
    {"GlobalAveragePool", 1, "x", 1, "", .fn = global_average_pool},
    {"Hardmax", 1, "x", 1, "axis:int", .lower = lower_softmax},
    {"LogCumSumExp", 29, "x", 1, "axis:int", lower_cumulative_log_sum_exp,
     .fn = cumulative_log_sum_exp},
    {"LogSoftmax", 1, "x", 1, "axis:int", lower_softmax, .table_op = "log_softmax"},
    REDUCTION("ReduceL1", 18),
    REDUCTION("ReduceL2", 18),
    REDUCTION("ReduceLogSum", 18),
    REDUCTION("ReduceLogSumExp", 18),
    REDUCTION("ReduceMax", 18),
    REDUCTION("ReduceMean", 18),
    REDUCTION("ReduceMin", 18),
    REDUCTION("ReduceProd", 18),
    REDUCTION("ReduceSum", 13),
    REDUCTION("ReduceSumSquare", 18),
    {"Softmax", 1, "x", 1, "axis:int", lower_softmax, .table_op = "softmax"},
    {0}};
