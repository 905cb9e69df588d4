/* Ops that pick elements by their values, or work out the indices that they then use. */
#include <inttypes.h>

#include "graph/onnx/ops/evaluate.h"

static void lower_top_k(tarry__lowering *self) {
    const tarry__onnx_node *from = &self->node;
    tarry__graph_value *sources[3] = {from->input_count > 1 ? from->inputs[1] : NULL};
    tarry__lowering_add(
        self, (tarry__graph_node){
                  TARRY__INPUTS(from->inputs[0]), .sources = sources,
                  TARRY__ATTRS(tarry__int_value(tarry__onnx_attribute_int(self, "k", 0)),
                               tarry__int_value(tarry__onnx_attribute_axis(self, -1)),
                               tarry__bool_value(tarry__onnx_attribute_int(self, "largest", 1)))});
}

typedef struct {
    int64_t axis;
    bool wraps; /* negative indices count from the end */
} one_hot;

static tarry_error *encode_one_hot(tarry__eval *eval) {
    const one_hot *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *indices = eval->inputs[0], *values = eval->inputs[2], *off_and_on[2] = {0};
    int64_t depth = 0;
    size_t axis = 0;
    tarry_error *error = tarry__eval_length(eval, 1, "depth", 1, &depth);
    if (!error)
        error = tarry__resolve_axis(how->axis, indices->ndim + 1U, &axis);
    if (error)
        return error;
    if (values->ndim != 1 || values->size != 2)
        return tarry__invalid("values has the shape %s, not (2,)", TARRY__SHAPE(values));
    tarry_array *hot = tarry__compose_cast(scope, indices, TARRY_I64);
    if (how->wraps && indices->dtype != TARRY_U64)
        hot = tarry_op_where(scope, tarry_op_less(scope, hot, tarry__eval_index(eval, 0)),
                             tarry_op_add(scope, hot, tarry__eval_index(eval, depth)), hot);
    tarry_array *is_hot = tarry_op_equal(scope, tarry_op_expand_dims(scope, hot, (int64_t)axis),
                                         tarry__eval_count(eval, depth, indices->ndim - axis));
    tarry_op_unstack(scope, values, 0, off_and_on);
    return tarry__eval_give(eval, tarry_op_where(scope, is_hot, off_and_on[1], off_and_on[0]));
}

static void lower_one_hot(tarry__lowering *self) {
    one_hot how = {tarry__onnx_attribute_axis(self, -1), self->node.opset >= 11};
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

static int64_t axis_or_none(tarry__lowering *self) {
    return tarry__onnx_attribute(self, "axis") ? tarry__onnx_attribute_axis(self, 0) : TARRY_NONE;
}

/* Flattens the first input if there is no axis. */
static tarry_error *along_or_flat(tarry__eval *eval, int64_t given, tarry_array **x, size_t *axis) {
    *x = eval->inputs[0];
    if (given != TARRY_NONE)
        return tarry__resolve_axis(given, (*x)->ndim, axis);
    *x = tarry_op_reshape(eval->scope, *x, &(*x)->size, 1, TARRY_NONE);
    *axis = 0;
    return NULL;
}

/* The second input is what `nonzero` gave for the condition. */
static tarry_error *compress(tarry__eval *eval) {
    tarry_array *x = NULL, *places = eval->inputs[1];
    size_t axis = 0;
    if (places->shape[0] != 1)
        return tarry__invalid("the condition has %" PRId64 " axes, not 1", places->shape[0]);
    tarry_error *error = along_or_flat(eval, tarry__eval_setting(eval), &x, &axis);
    if (error)
        return error;
    places = tarry_op_reshape(eval->scope, places, &places->size, 1, TARRY_NONE);
    return tarry__eval_give(eval, tarry_op_take(eval->scope, x, places, (int64_t)axis));
}

static void lower_compress(tarry__lowering *self) {
    int64_t axis = axis_or_none(self);
    tarry__graph_value *places =
        tarry__lowering_compute(self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[1]),
                                                          .op = tarry_table_find("nonzero")});
    tarry__lowering_add(
        self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[0], places),
                                  .data = tarry__lowering_keep(self, &axis, sizeof axis)});
}

/* An integer for each slice along the axis, which orders them as a dictionary would. Each round
 * ranks the entries, and joins the ranks of two neighbouring columns into one. */
static tarry_array *slice_keys(tarry__eval *eval, tarry_array *x, size_t axis) {
    tarry_scope *scope = eval->scope;
    int64_t from = (int64_t)axis, first = 0, shape[] = {x->shape[axis], -1};
    if (x->size == 0)
        return tarry_op_zeros(scope, shape, 1, TARRY_I64);
    tarry_array *keys = tarry_op_moveaxis(scope, x, &from, 1, &first, 1);
    keys = tarry_op_reshape(scope, keys, shape, 2, TARRY_NONE);
    while (keys && keys->shape[1] > 1) {
        tarry_array *distinct = NULL, *ranks = NULL;
        tarry_op_unique_inverse(scope, keys, &distinct, &ranks);
        if (!ranks)
            return NULL;
        ranks = tarry_op_pad(scope, ranks, (int64_t[]){0, 0, 0, keys->shape[1] % 2}, 4, 0, 0);
        tarry_array *major = tarry_op_slice(scope, ranks, 1, 0, TARRY_NONE, 2);
        keys = tarry_op_add(
            scope, tarry_op_multiply(scope, major, tarry__eval_index(eval, distinct->size)),
            tarry_op_slice(scope, ranks, 1, 1, TARRY_NONE, 2));
    }
    return tarry_op_reshape(scope, keys, shape, 1, TARRY_NONE);
}

typedef struct {
    int64_t axis;
    bool sorts; /* or else they come in the order of their first occurrence */
} uniqueness;

static tarry_error *unique(tarry__eval *eval) {
    const uniqueness *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = NULL, *keys = NULL, *firsts = NULL, *inverse = NULL, *counts = NULL;
    size_t axis = 0;
    tarry_error *error = along_or_flat(eval, how->axis, &x, &axis);
    if (error || !x)
        return error;
    if (x->ndim > 1 && x->size > INT32_MAX) /* the square of a rank has to fit */
        return tarry__errorf(TARRY_ERR_LIMIT, "shape %s has more than %d elements", TARRY__SHAPE(x),
                             INT32_MAX);
    tarry_op_unique_all(scope, slice_keys(eval, x, axis), &keys, &firsts, &inverse, &counts);
    if (!how->sorts) {
        tarry_array *order = tarry_op_argsort(scope, firsts, 0, false, true);
        firsts = tarry_op_take(scope, firsts, order, 0);
        inverse = tarry_op_take(scope, tarry_op_argsort(scope, order, 0, false, true), inverse, 0);
        counts = tarry_op_take(scope, counts, order, 0);
    }
    eval->outputs[1] = firsts;
    eval->outputs[2] = inverse;
    eval->outputs[3] = counts;
    return tarry__eval_give(eval, tarry_op_take(scope, x, firsts, (int64_t)axis));
}

static void lower_unique(tarry__lowering *self) {
    uniqueness how = {axis_or_none(self), tarry__onnx_attribute_int(self, "sorted", 1)};
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

/* The setting is the axis of time, and the batch has the other of the first two. */
static tarry_error *reverse_sequence(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0], *lengths = eval->inputs[1], *operands[3] = {x};
    size_t time = (size_t)tarry__eval_setting(eval), batch = 1 - time;
    if (x->ndim < 2 || lengths->ndim != 1 || lengths->size != x->shape[batch])
        return tarry__invalid("sequence_lens %s does not suit shape %s", TARRY__SHAPE(lengths),
                              TARRY__SHAPE(x));
    tarry_array *steps = tarry__eval_count(eval, x->shape[time], batch);
    lengths = tarry_op_expand_dims(scope, lengths, (int64_t)time);
    tarry_array *last = tarry_op_subtract(scope, lengths, tarry__eval_index(eval, 1));
    /* A negative length takes the last step out of range, and so the gather refuses it. */
    tarry_array *moves =
        tarry_op_logical_or(scope, tarry_op_less(scope, steps, lengths),
                            tarry_op_less(scope, lengths, tarry__eval_index(eval, 0)));
    operands[1 + time] = tarry_op_where(scope, moves, tarry_op_subtract(scope, last, steps), steps);
    operands[1 + batch] = tarry__eval_count(eval, x->shape[batch], time);
    return tarry__eval_give(eval, tarry_op_gather(scope, operands, 3));
}

static void lower_reverse_sequence(tarry__lowering *self) {
    int64_t time = tarry__onnx_attribute_int(self, "time_axis", 0);
    int64_t batch = tarry__onnx_attribute_int(self, "batch_axis", 1);
    if ((time != 0 && time != 1) || batch != 1 - time)
        tarry__lowering_check(
            self, tarry__invalid("of time_axis and batch_axis, one must be 0 and the other 1"));
    tarry__lowering_add_with(self, time);
}

typedef struct {
    int64_t axis;
    bool is_circular;
} cache_update;

static tarry_error *check_update(tarry_array *const *inputs, size_t along) {
    const tarry_array *cache = inputs[0], *update = inputs[1], *starts = inputs[2];
    if (along == 0)
        return tarry__invalid("the axis must not be that of the batch");
    for (size_t axis = 0; axis < cache->ndim; axis++) {
        if (update->ndim != cache->ndim || update->shape[axis] > cache->shape[axis] ||
            (axis != along && update->shape[axis] < cache->shape[axis]))
            return tarry__invalid("the update %s does not suit the cache %s", TARRY__SHAPE(update),
                                  TARRY__SHAPE(cache));
    }
    if (starts && (starts->ndim != 1 || starts->size != cache->shape[0]))
        return tarry__invalid("write_indices %s does not suit the cache %s", TARRY__SHAPE(starts),
                              TARRY__SHAPE(cache));
    return NULL;
}

static tarry_error *update_cache(tarry__eval *eval) {
    const cache_update *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *cache = eval->inputs[0], *update = eval->inputs[1], *starts = eval->inputs[2];
    tarry_array *operands[TARRY_MAX_NDIM + 2] = {cache};
    size_t along = 0;
    tarry_error *error = tarry__resolve_axis(how->axis, cache->ndim, &along);
    if (!error)
        error = check_update(eval->inputs, along);
    if (error)
        return error;
    for (size_t axis = 0; axis <= along; axis++)
        operands[1 + axis] = tarry__eval_count(eval, update->shape[axis], along - axis);
    if (starts) {
        for (size_t axis = 0; axis < along; axis++)
            starts = tarry_op_expand_dims(scope, starts, -1);
        tarry_array *places = tarry_op_add(scope, starts, operands[1 + along]);
        if (how->is_circular)
            places =
                tarry_op_remainder(scope, places, tarry__eval_index(eval, cache->shape[along]));
        operands[1 + along] = places;
    }
    operands[2 + along] = update;
    return tarry__eval_give(eval, tarry_op_scatter(scope, operands, along + 3));
}

static void lower_tensor_scatter(tarry__lowering *self) {
    cache_update how = {tarry__onnx_attribute_axis(self, -2),
                        tarry__onnx_attribute_choice(self, "mode", "linear|circular")};
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

const tarry__onnx_op tarry__onnx_selection_ops[] = {
    {"Compress", 9, "xx", 1, "axis:int", lower_compress, .fn = compress},
    {"OneHot", 9, "xxx", 1, "axis:int", lower_one_hot, .fn = encode_one_hot},
    {"ReverseSequence", 10, "xx", 1, "batch_axis:int time_axis:int", lower_reverse_sequence,
     .fn = reverse_sequence},
    {"TensorScatter", 24, "xx?", 1, "axis:int mode:string", lower_tensor_scatter,
     .fn = update_cache},
    {"TopK", 1, "x", 2, "axis:int k:int!", lower_top_k, .table_op = "top_k"},
    {"TopK", 10, "xx", 2, "axis:int largest:int sorted:int", lower_top_k, .table_op = "top_k"},
    {"Unique", 11, "x", 4, "axis:int sorted:int", lower_unique, "unique_all", .fn = unique},
    {0}};
