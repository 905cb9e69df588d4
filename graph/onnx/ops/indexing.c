/* Ops that select or change elements by arrays of indices. */
#include <inttypes.h>
#include <string.h>

#include "graph/onnx/ops/evaluate.h"

static void lower_gather(tarry__lowering *self) {
    tarry_value axis = tarry__int_value(tarry__onnx_attribute_axis(self, 0));
    tarry__lowering_add(self, (tarry__graph_node){TARRY__ATTRS(axis)});
}

/* Along the other axes the indices do not broadcast, and may be shorter than the data. */
static tarry_error *check_elements(tarry__eval *eval, int64_t given, size_t *along) {
    const tarry_array *data = eval->inputs[0], *indices = eval->inputs[1];
    tarry_error *error = tarry__resolve_axis(given, data->ndim, along);
    for (size_t axis = 0; !error && axis < data->ndim; axis++) {
        if (indices->ndim != data->ndim ||
            (axis != *along && indices->shape[axis] > data->shape[axis]))
            error = tarry__invalid("indices %s do not suit data %s", TARRY__SHAPE(indices),
                                   TARRY__SHAPE(data));
    }
    return error;
}

static tarry_error *gather_elements(tarry__eval *eval) {
    tarry_array *data = eval->inputs[0], *indices = eval->inputs[1], *part = data;
    size_t along = 0;
    tarry_error *error = check_elements(eval, tarry__eval_setting(eval), &along);
    if (error)
        return error;
    for (size_t axis = 0; axis < data->ndim; axis++) {
        if (axis != along && indices->shape[axis] < data->shape[axis])
            part = tarry_op_slice(eval->scope, part, (int64_t)axis, 0, indices->shape[axis], 1);
    }
    return tarry__eval_give(eval,
                            tarry_op_take_along_axis(eval->scope, part, indices, (int64_t)along));
}

static void lower_gather_elements(tarry__lowering *self) {
    tarry__lowering_add_with(self, tarry__onnx_attribute_axis(self, 0));
}

/* The operands of `gather`, with room for the values of `scatter`. */
typedef struct {
    tarry_array *items[TARRY_MAX_NDIM + 2];
    size_t count;
} operands;

/* The last axis of the indices runs over the axes of the data that follow its batch axes. */
static tarry_error *unpack_indices(tarry__eval *eval, int64_t batch_ndim, operands *list) {
    tarry_array *data = eval->inputs[0], *indices = eval->inputs[1];
    int64_t depth = indices->ndim > 0 ? indices->shape[indices->ndim - 1] : 0;
    if (batch_ndim >= indices->ndim || depth < 1 || depth > data->ndim - batch_ndim ||
        memcmp(data->shape, indices->shape, (size_t)batch_ndim * sizeof(int64_t)) != 0)
        return tarry__invalid("indices %s do not suit data %s with %" PRId64 " batch axes",
                              TARRY__SHAPE(indices), TARRY__SHAPE(data), batch_ndim);
    list->items[0] = data;
    for (int64_t axis = 0; axis < batch_ndim; axis++)
        list->items[1 + axis] =
            tarry__eval_count(eval, data->shape[axis], (size_t)(indices->ndim - 2 - axis));
    tarry_op_unstack(eval->scope, indices, -1, &list->items[1 + batch_ndim]);
    list->count = (size_t)(1 + batch_ndim + depth);
    return NULL;
}

static tarry_error *gather_nd(tarry__eval *eval) {
    operands list = {0};
    tarry_error *error = unpack_indices(eval, tarry__eval_setting(eval), &list);
    return error ? error
                 : tarry__eval_give(eval, tarry_op_gather(eval->scope, list.items, list.count));
}

static void lower_gather_nd(tarry__lowering *self) {
    int64_t count = tarry__onnx_attribute_int(self, "batch_dims", 0);
    if (count < 0)
        tarry__lowering_check(
            self, tarry__invalid("batch_dims is %" PRId64 ", which is negative", count));
    tarry__lowering_add_with(self, count);
}

enum {
    REPLACE,
    ADD,
    MULTIPLY,
    MAXIMUM,
    MINIMUM,
    MEAN
};

typedef struct {
    int reduction;
    int64_t axis;
} scattering;

static int reduction_of(const tarry__eval *eval) {
    return ((const scattering *)eval->node->data)->reduction;
}

static tarry_array *combine(tarry__eval *eval, tarry_array *a, tarry_array *b) {
    int reduction = reduction_of(eval);
    if (reduction == MULTIPLY)
        return tarry_op_multiply(eval->scope, a, b);
    return (reduction == MAXIMUM ? tarry_op_maximum : tarry_op_minimum)(eval->scope, a, b);
}

/* Combines each row with all the earlier ones that have its place. The places are sorted, and each
 * round doubles how far a row has looked back. */
static tarry_array *combine_runs(tarry__eval *eval, tarry_array *rows, tarry_array *places,
                                 int64_t count) {
    tarry_scope *scope = eval->scope;
    tarry_array *column = tarry_op_expand_dims(scope, places, 1);
    for (uint64_t reach = 1; reach < (uint64_t)count; reach *= 2) {
        int64_t gap = (int64_t)reach;
        tarry_array *in_one_run =
            tarry_op_equal(scope, tarry_op_slice(scope, column, 0, 0, -gap, 1),
                           tarry_op_slice(scope, column, 0, gap, count, 1));
        tarry_array *later = tarry_op_slice(scope, rows, 0, gap, count, 1);
        tarry_array *both = combine(eval, tarry_op_slice(scope, rows, 0, 0, -gap, 1), later);
        tarry_array *parts[] = {tarry_op_slice(scope, rows, 0, 0, gap, 1),
                                tarry_op_where(scope, in_one_run, both, later)};
        rows = tarry_op_concat(scope, parts, 2, 0);
    }
    return rows;
}

/* Of repeated indices `scatter` keeps the last, so that one is made to hold the whole result. */
static tarry_array *scatter_combined(tarry__eval *eval, operands *list) {
    tarry_scope *scope = eval->scope;
    tarry_array *data = list->items[0], *updates = eval->inputs[2];
    size_t depth = list->count - 1;
    int64_t count = tarry__axes_size(updates, 0, updates->ndim - (data->ndim - depth));
    int64_t shape[] = {tarry__axes_size(data, 0, depth), tarry__axes_size(data, depth, data->ndim)};
    tarry_array *matrix = tarry_op_reshape(scope, data, shape, 2, TARRY_NONE);

    /* Gathering the numbers of the rows checks the indices, and resolves the negative ones. */
    list->items[0] = tarry_op_reshape(scope, tarry__eval_count(eval, shape[0], 0), data->shape,
                                      depth, TARRY_NONE);
    tarry_array *places = tarry_op_reshape(scope, tarry_op_gather(scope, list->items, list->count),
                                           &count, 1, TARRY_NONE);
    tarry_array *order = tarry_op_argsort(scope, places, 0, false, true);
    places = tarry_op_take(scope, places, order, 0);

    shape[0] = count;
    tarry_array *rows = tarry_op_reshape(scope, updates, shape, 2, TARRY_NONE);
    rows = tarry_op_take(scope, rows, order, 0);
    if (reduction_of(eval) == MULTIPLY && tarry__is_float(data))
        rows = tarry__eval_widest(eval, rows);
    rows = combine_runs(eval, rows, places, count);
    rows = combine(eval, tarry_op_take(scope, matrix, places, 0), rows);
    matrix = tarry_op_scatter(scope, (tarry_array *[]){matrix, places, rows}, 3);
    return tarry_op_reshape(scope, matrix, data->shape, data->ndim, TARRY_NONE);
}

static tarry_array *scatter_sum(tarry_scope *scope, operands list, tarry_array *data,
                                tarry_array *updates) {
    list.items[0] = data;
    list.items[list.count] = updates;
    return tarry_op_scatter_add(scope, list.items, list.count + 1);
}

/* The total of integers may not fit, so their quotients and remainders are added apart. */
static tarry_array *scatter_mean(tarry__eval *eval, operands *list) {
    tarry_scope *scope = eval->scope;
    tarry_array *data = list->items[0], *updates = eval->inputs[2];
    tarry_dtype wide = tarry__is_float(data)      ? TARRY_F64
                       : data->dtype == TARRY_U64 ? TARRY_U64
                                                  : TARRY_I64;
    tarry_array *counts = scatter_sum(scope, *list, tarry_op_ones_like(scope, data, wide),
                                      tarry_scope_scalar(scope, 1, wide));
    if (wide == TARRY_F64)
        return tarry_op_divide(
            scope, scatter_sum(scope, *list, tarry__eval_widest(eval, data), updates), counts);
    list->items[0] = counts;
    tarry_array *shares = tarry_op_gather(scope, list->items, list->count);
    tarry_array *whole = scatter_sum(scope, *list, tarry_op_floor_divide(scope, data, counts),
                                     tarry_op_floor_divide(scope, updates, shares));
    tarry_array *rest = scatter_sum(scope, *list, tarry_op_remainder(scope, data, counts),
                                    tarry_op_remainder(scope, updates, shares));
    return tarry_op_add(scope, whole, tarry_op_floor_divide(scope, rest, counts));
}

static tarry_array *scatter(tarry__eval *eval, operands *list) {
    switch (reduction_of(eval)) {
    case REPLACE:
        list->items[list->count] = eval->inputs[2];
        return tarry_op_scatter(eval->scope, list->items, list->count + 1);
    case ADD:
        return scatter_sum(eval->scope, *list, list->items[0], eval->inputs[2]);
    case MEAN:
        return scatter_mean(eval, list);
    default:
        return scatter_combined(eval, list);
    }
}

/* Indices with an empty last axis all stand for the whole of the data. */
static tarry_error *scatter_whole(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *data = eval->inputs[0], *indices = eval->inputs[1];
    operands list = {{tarry_op_expand_dims(scope, data, 0),
                      tarry_op_zeros(scope, indices->shape, indices->ndim - 1U, TARRY_I64)},
                     2};
    if (!list.items[0])
        return NULL;
    return tarry__eval_give_alike(
        eval, tarry_op_reshape(scope, scatter(eval, &list), data->shape, data->ndim, TARRY_NONE));
}

static tarry_error *scatter_nd(tarry__eval *eval) {
    tarry_array *data = eval->inputs[0], *indices = eval->inputs[1], *updates = eval->inputs[2];
    operands list = {{data}, 1};
    bool is_whole = indices->ndim > 0 && indices->shape[indices->ndim - 1] == 0;
    tarry_error *error = is_whole ? NULL : unpack_indices(eval, 0, &list);
    if (error)
        return error;
    size_t outer = indices->ndim - 1U, depth = list.count - 1, inner = data->ndim - depth;
    if (updates->ndim != outer + inner ||
        memcmp(updates->shape, indices->shape, outer * sizeof(int64_t)) != 0 ||
        memcmp(updates->shape + outer, data->shape + depth, inner * sizeof(int64_t)) != 0)
        return tarry__invalid("updates %s do not suit indices %s and data %s",
                              TARRY__SHAPE(updates), TARRY__SHAPE(indices), TARRY__SHAPE(data));
    return is_whole ? scatter_whole(eval) : tarry__eval_give_alike(eval, scatter(eval, &list));
}

static tarry_error *scatter_elements(tarry__eval *eval) {
    const scattering *how = eval->node->data;
    tarry_array *data = eval->inputs[0], *indices = eval->inputs[1], *updates = eval->inputs[2];
    size_t along = 0;
    tarry_error *error = check_elements(eval, how->axis, &along);
    if (error)
        return error;
    if (!TARRY__SAME_SHAPE(updates, indices))
        return tarry__invalid("updates %s do not suit indices %s", TARRY__SHAPE(updates),
                              TARRY__SHAPE(indices));
    operands list = {{data}, 1U + data->ndim};
    for (size_t axis = 0; axis < data->ndim; axis++)
        list.items[1 + axis] =
            axis == along ? indices
                          : tarry__eval_count(eval, indices->shape[axis], data->ndim - 1 - axis);
    return tarry__eval_give_alike(eval, scatter(eval, &list));
}

static void lower_scatter(tarry__lowering *self) {
    scattering how = {tarry__onnx_attribute_choice(self, "reduction", "none|add|mul|max|min|mean"),
                      tarry__onnx_attribute_axis(self, 0)};
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

/* A scalar's indices have no rows. */
static tarry_error *nonzero(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0];
    if (x->ndim > 0)
        return tarry__eval_give(eval, tarry_op_nonzero(scope, x));
    tarry_array *row = tarry_op_nonzero(scope, tarry_op_expand_dims(scope, x, 0));
    return tarry__eval_give(eval, tarry_op_slice(scope, row, 0, 0, 0, 1));
}

const tarry__onnx_op tarry__onnx_indexing_ops[] = {
    {"Gather", 1, "xx", 1, "axis:int", lower_gather, .table_op = "take"},
    {"GatherElements", 11, "xx", 1, "axis:int", lower_gather_elements, .fn = gather_elements},
    {"GatherND", 11, "xx", 1, "batch_dims:int", lower_gather_nd, .fn = gather_nd},
    {"NonZero", 9, "x", 1, "", .table_op = "nonzero", .fn = nonzero},
    {"Scatter", 9, "xxx", 1, "axis:int", lower_scatter, .fn = scatter_elements},
    {"ScatterElements", 11, "xxx", 1, "axis:int reduction:string", lower_scatter,
     .fn = scatter_elements},
    {"ScatterND", 11, "xxx", 1, "reduction:string", lower_scatter, .fn = scatter_nd},
    {0}};
