/* Ops that give the same elements in another arrangement. */
#include <inttypes.h>

#include "graph/onnx/ops/evaluate.h"

/* The second input, which has at most one entry for each axis of some array. */
static tarry_error *read_by_axis(tarry__eval *eval, const char *what, tarry_value *list) {
    const tarry_array *given = eval->inputs[1];
    if (given && given->size > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT,
                             "%s has %" PRId64 " entries, more than the limit of %d", what,
                             given->size, TARRY_MAX_NDIM);
    return tarry__eval_list(eval, 1, what, list);
}

static tarry_error *give_reshaped(tarry__eval *eval, const int64_t *shape, size_t ndim) {
    return tarry__eval_give(
        eval, tarry_op_reshape(eval->scope, eval->inputs[0], shape, ndim, TARRY_NONE));
}

static tarry_error *reshape(tarry__eval *eval) {
    const tarry_array *x = eval->inputs[0];
    tarry_value given = {0};
    tarry_error *error = read_by_axis(eval, "the shape", &given);
    if (error)
        return error;
    int64_t shape[TARRY_MAX_NDIM] = {0};
    for (size_t axis = 0; axis < given.count; axis++) {
        bool copies = given.list[axis] == 0 && !tarry__eval_setting(eval);
        if (copies && axis >= x->ndim)
            return tarry__invalid("the 0 at axis %zu has no length to copy from shape %s", axis,
                                  TARRY__SHAPE(x));
        shape[axis] = copies ? x->shape[axis] : given.list[axis];
    }
    return give_reshaped(eval, shape, given.count);
}

static void lower_reshape(tarry__lowering *self) {
    tarry__lowering_add_with(self, tarry__onnx_attribute_int(self, "allowzero", 0));
}

static void lower_first_reshape(tarry__lowering *self) {
    tarry__graph_value *shape = tarry__lowering_ints_or(self, "shape", NULL);
    tarry__lowering_add(self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[0], shape),
                                                  .data = tarry__lowering_keep(self, &(int64_t){0},
                                                                               sizeof(int64_t))});
}

static tarry_error *flatten(tarry__eval *eval) {
    const tarry_array *x = eval->inputs[0];
    int64_t given = tarry__eval_setting(eval);
    size_t axis = x->ndim;
    tarry_error *error = given == x->ndim ? NULL : tarry__resolve_axis(given, x->ndim, &axis);
    if (error)
        return error;
    int64_t shape[] = {tarry__axes_size(x, 0, axis), tarry__axes_size(x, axis, x->ndim)};
    return give_reshaped(eval, shape, 2);
}

static void lower_flatten(tarry__lowering *self) {
    tarry__lowering_add_with(self, tarry__onnx_attribute_axis(self, 1));
}

static tarry_error *squeeze(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    tarry_value axes = {0};
    tarry_error *error = read_by_axis(eval, "axes", &axes);
    if (error)
        return error;
    if (axes.kind == TARRY_VALUE_LIST)
        return tarry__eval_give(eval, tarry__eval_invoke(eval, "squeeze", x, &axes, 1));
    int64_t shape[TARRY_MAX_NDIM] = {0};
    size_t ndim = 0;
    for (size_t axis = 0; axis < x->ndim; axis++)
        if (x->shape[axis] != 1)
            shape[ndim++] = x->shape[axis];
    return give_reshaped(eval, shape, ndim);
}

static tarry_error *unsqueeze(tarry__eval *eval) {
    const tarry_array *x = eval->inputs[0];
    tarry_value axes = {0};
    tarry_error *error = read_by_axis(eval, "axes", &axes);
    size_t ndim = x->ndim + axes.count;
    if (!error && ndim > TARRY_MAX_NDIM)
        error = tarry__errorf(TARRY_ERR_LIMIT, "%zu dimensions are more than the limit of %d", ndim,
                              TARRY_MAX_NDIM);
    uint32_t added = 0;
    if (!error)
        error = tarry__resolve_axes(&axes, ndim, &added);
    if (error)
        return error;
    int64_t shape[TARRY_MAX_NDIM] = {0};
    for (size_t axis = 0, kept = 0; axis < ndim; axis++)
        shape[axis] = added >> axis & 1 ? 1 : x->shape[kept++];
    return give_reshaped(eval, shape, ndim);
}

static void lower_with_axes(tarry__lowering *self) {
    tarry__graph_value *axes = tarry__lowering_ints_or(self, "axes", NULL);
    tarry__lowering_add(self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[0], axes)});
}

/* Unlike in broadcast_to, the shape broadcasts too. */
static tarry_error *expand(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    tarry_value shape = {0};
    tarry_error *error = read_by_axis(eval, "the shape", &shape);
    if (error)
        return error;
    tarry__layout both;
    tarry__array_layout(x, &both);
    if (!tarry__broadcast_with(&both, shape.list, shape.count))
        return tarry__invalid("shapes %s and %s do not broadcast", TARRY__SHAPE(x),
                              tarry__format_shape(shape.list, shape.count).text);
    return tarry__eval_give(eval, tarry_op_broadcast_to(eval->scope, x, both.shape, both.ndim));
}

static tarry_error *tile(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    tarry_value repeats = {0};
    tarry_error *error = read_by_axis(eval, "repeats", &repeats);
    if (!error && repeats.count != x->ndim)
        error =
            tarry__invalid("repeats %s needs one entry for each axis of shape %s",
                           tarry__format_shape(repeats.list, repeats.count).text, TARRY__SHAPE(x));
    return error ? error : tarry__eval_give(eval, tarry__eval_invoke(eval, "tile", x, &repeats, 1));
}

static tarry_error *tile_one_axis(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    int64_t count = 1, given = 0, repeats[TARRY_MAX_NDIM] = {0};
    size_t along = 0;
    tarry_error *error = tarry__eval_length(eval, 1, "tiles", 0, &count);
    if (!error)
        error = tarry__eval_length(eval, 2, "axis", -TARRY_MAX_NDIM, &given);
    if (!error)
        error = tarry__resolve_axis(given, x->ndim, &along);
    for (size_t axis = 0; axis < x->ndim; axis++)
        repeats[axis] = axis == along ? count : 1;
    return error ? error : tarry__eval_give(eval, tarry_op_tile(eval->scope, x, repeats, x->ndim));
}

typedef struct {
    int64_t side;
    bool is_channel_major; /* the elements of a block are neighbours in depth */
} blocks;

/* Splits the image into six axes, puts those in another order, and joins them again. */
static tarry_error *give_regrouped(tarry__eval *eval, const int64_t *split, const int64_t *order,
                                   const int64_t *joined) {
    tarry_array *y = tarry_op_reshape(eval->scope, eval->inputs[0], split, 6, TARRY_NONE);
    y = tarry_op_permute_dims(eval->scope, y, order, 6);
    return tarry__eval_give(eval, tarry_op_reshape(eval->scope, y, joined, 4, TARRY_NONE));
}

static tarry_error *refuse_blocks(const tarry_array *x, int64_t side) {
    return tarry__invalid("shape %s does not suit a blocksize of %" PRId64, TARRY__SHAPE(x), side);
}

static tarry_error *depth_to_space(tarry__eval *eval) {
    const blocks *how = eval->node->data;
    const tarry_array *x = eval->inputs[0];
    int64_t side = how->side, height = 0, width = 0;
    if (x->ndim != 4 || x->shape[1] % (side * side) != 0 ||
        __builtin_mul_overflow(x->shape[2], side, &height) ||
        __builtin_mul_overflow(x->shape[3], side, &width))
        return refuse_blocks(x, side);
    const int64_t *in = x->shape, depth = in[1] / (side * side);
    const int64_t joined[] = {in[0], depth, height, width};
    if (how->is_channel_major)
        return give_regrouped(eval, (int64_t[]){in[0], depth, side, side, in[2], in[3]},
                              (int64_t[]){0, 1, 4, 2, 5, 3}, joined);
    return give_regrouped(eval, (int64_t[]){in[0], side, side, depth, in[2], in[3]},
                          (int64_t[]){0, 3, 4, 1, 5, 2}, joined);
}

static tarry_error *space_to_depth(tarry__eval *eval) {
    static const int64_t orders[2][6] = {{0, 3, 5, 1, 2, 4}, {0, 1, 3, 5, 2, 4}};
    const blocks *how = eval->node->data;
    const tarry_array *x = eval->inputs[0];
    int64_t side = how->side, depth = 0;
    if (x->ndim != 4 || x->shape[2] % side != 0 || x->shape[3] % side != 0 ||
        __builtin_mul_overflow(x->shape[1], side * side, &depth))
        return refuse_blocks(x, side);
    const int64_t *in = x->shape, height = in[2] / side, width = in[3] / side;
    return give_regrouped(eval, (int64_t[]){in[0], in[1], height, side, width, side},
                          orders[how->is_channel_major], (int64_t[]){in[0], depth, height, width});
}

static void lower_blocks(tarry__lowering *self) {
    blocks how = {tarry__onnx_attribute_int(self, "blocksize", 1),
                  tarry__onnx_attribute_choice(self, "mode", "DCR|CRD")};
    if (how.side < 1 || how.side > INT32_MAX)
        tarry__lowering_check(self,
                              tarry__invalid("blocksize %" PRId64 " is out of range", how.side));
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

static tarry_error *reverse_axes(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    int64_t order[TARRY_MAX_NDIM] = {0};
    for (int axis = 0; axis < x->ndim; axis++)
        order[axis] = x->ndim - 1 - axis;
    return tarry__eval_give(eval, tarry_op_permute_dims(eval->scope, x, order, x->ndim));
}

static void lower_transpose(tarry__lowering *self) {
    tarry_value order = tarry__onnx_attribute_ints(self, "perm");
    tarry__lowering_add(self, order.count > 0 ? (tarry__graph_node){TARRY__ATTRS(order)}
                                              : (tarry__graph_node){.fn = reverse_axes});
}

static void lower_concat(tarry__lowering *self) {
    tarry_value axis = tarry__int_value(tarry__onnx_attribute_axis(self, 1));
    tarry__lowering_add(self, (tarry__graph_node){TARRY__ATTRS(axis)});
}

const tarry__onnx_op tarry__onnx_shape_ops[] = {
    {"Concat", 1, "x*", 1, "axis:int", lower_concat, .table_op = "concat"},
    {"Concat", 4, "x*", 1, "axis:int!", lower_concat, .table_op = "concat"},
    {"DepthToSpace", 1, "x", 1, "blocksize:int! mode:string", lower_blocks, .fn = depth_to_space},
    {"Expand", 8, "xx", 1, "", .fn = expand, .reads_settings = true},
    {"Flatten", 1, "x", 1, "axis:int", lower_flatten, .fn = flatten},
    {"Reshape", 1, "x", 1, "shape:ints!", lower_first_reshape, .fn = reshape,
     .reads_settings = true},
    {"Reshape", 5, "xx", 1, "", lower_reshape, .fn = reshape, .reads_settings = true},
    {"Reshape", 14, "xx", 1, "allowzero:int", lower_reshape, .fn = reshape, .reads_settings = true},
    {"SpaceToDepth", 1, "x", 1, "blocksize:int! mode:string", lower_blocks, .fn = space_to_depth},
    {"Squeeze", 1, "x", 1, "axes:ints", lower_with_axes, .fn = squeeze, .reads_settings = true},
    {"Squeeze", 13, "x?", 1, "", .fn = squeeze, .reads_settings = true},
    {"Tile", 1, "xxx", 1, "", .fn = tile_one_axis, .reads_settings = true},
    {"Tile", 6, "xx", 1, "", .fn = tile, .reads_settings = true},
    {"Transpose", 1, "x", 1, "perm:ints", lower_transpose, .table_op = "permute_dims"},
    {"Unsqueeze", 1, "x", 1, "axes:ints!", lower_with_axes, .fn = unsqueeze,
     .reads_settings = true},
    {"Unsqueeze", 13, "xx", 1, "", .fn = unsqueeze, .reads_settings = true},
    {0}};
