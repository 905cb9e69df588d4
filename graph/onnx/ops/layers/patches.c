/* The rarer ops that have a window, out of gathers, scatters and pools. */
#include <inttypes.h>

#include "graph/onnx/ops/layers/sampler.h"
#include "graph/onnx/ops/window.h"

static int64_t span_of(const tarry__onnx_window *shape, size_t i) {
    return (shape->size[i] - 1) * shape->dilation[i] + 1;
}

static int64_t padded(const tarry__onnx_window *shape, size_t i, int64_t length) {
    return shape->padding[i] + length + shape->padding[shape->axes + i];
}

/* Gives the lengths of the taps, and then those of the windows. */
static tarry_error *count_windows(const tarry__onnx_window *shape, const int64_t *image,
                                  int64_t *lengths) {
    for (size_t i = 0; i < shape->axes; i++) {
        if (shape->size[i] < 1 || shape->size[i] > INT32_MAX || image[i] < 0 ||
            image[i] > INT64_MAX / 4 || padded(shape, i, image[i]) < span_of(shape, i))
            return tarry__invalid("windows of shape %s do not fit an image of shape %s",
                                  tarry__format_shape(shape->size, shape->axes).text,
                                  tarry__format_shape(image, shape->axes).text);
        lengths[i] = shape->size[i];
        lengths[shape->axes + i] =
            (padded(shape, i, image[i]) - span_of(shape, i)) / shape->stride[i] + 1;
    }
    size_t bytes = 0;
    return tarry__check_shape(TARRY_I64, lengths, 2 * shape->axes, &bytes);
}

/* Where each tap of each window lies along one axis of the padded image, as one list. */
static tarry_array *place_taps(tarry__eval *eval, const tarry__onnx_window *shape,
                               const int64_t *lengths, size_t i) {
    tarry_scope *scope = eval->scope;
    const size_t axes = shape->axes;
    tarry_array *taps =
        tarry_op_multiply(scope, tarry__eval_count(eval, lengths[i], 2 * axes - 1 - i),
                          tarry__eval_index(eval, shape->dilation[i]));
    tarry_array *starts =
        tarry_op_multiply(scope, tarry__eval_count(eval, lengths[axes + i], axes - 1 - i),
                          tarry__eval_index(eval, shape->stride[i]));
    tarry_array *all =
        tarry_op_broadcast_to(scope, tarry_op_add(scope, taps, starts), lengths, 2 * axes);
    return tarry_op_reshape(scope, all, &(int64_t){-1}, 1, TARRY_NONE);
}

static tarry_error *read_blocks(tarry__eval *eval, tarry__onnx_window *shape, int64_t *image) {
    tarry_value lists[2];
    tarry_error *error = tarry__eval_list(eval, 1, "image_shape", &lists[0]);
    if (error || (error = tarry__eval_list(eval, 2, "block_shape", &lists[1])))
        return error;
    shape->axes = shape->axes ? shape->axes : lists[0].count;
    if (shape->axes == 0 || shape->axes > TARRY__WINDOW_AXES || lists[0].count != shape->axes ||
        lists[1].count != shape->axes)
        return tarry__invalid(
            "image_shape, block_shape and the attributes must agree on 1 to %d axes",
            TARRY__WINDOW_AXES);
    memcpy(image, lists[0].list, shape->axes * sizeof *image);
    memcpy(shape->size, lists[1].list, shape->axes * sizeof *image);
    return NULL;
}

/* The batch and the channels are the last axes meanwhile. */
static tarry_error *add_blocks(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry__onnx_window shape = *(const tarry__onnx_window *)eval->node->data;
    tarry_array *x = eval->inputs[0], *operands[TARRY__WINDOW_AXES + 2];
    int64_t image[TARRY__WINDOW_AXES] = {0}, lengths[2 * TARRY__WINDOW_AXES] = {0},
            whole[TARRY__WINDOW_AXES + 2];
    tarry_error *error = read_blocks(eval, &shape, image);
    if (error || (error = count_windows(&shape, image, lengths)))
        return error;
    const size_t axes = shape.axes;
    const int64_t taps = tarry__shape_size(lengths, axes),
                  blocks = tarry__shape_size(lengths + axes, axes);
    if (x->ndim != 3 || x->shape[1] % taps != 0 || x->shape[2] != blocks)
        return tarry__invalid("shape %s is not (batch, channels * %" PRId64 ", %" PRId64 ")",
                              TARRY__SHAPE(x), taps, blocks);
    const int64_t lines[] = {whole[axes] = x->shape[0], whole[axes + 1] = x->shape[1] / taps,
                             taps * blocks};
    for (size_t i = 0; i < axes; i++) {
        whole[i] = padded(&shape, i, image[i]);
        operands[1 + i] = place_taps(eval, &shape, lengths, i);
    }
    operands[0] = tarry_op_zeros(scope, whole, axes + 2, x->dtype);
    operands[1 + axes] = tarry_op_permute_dims(
        scope, tarry_op_reshape(scope, x, lines, 3, TARRY_NONE), (int64_t[]){2, 0, 1}, 3);
    tarry_array *y = tarry_op_scatter_add(scope, operands, axes + 2);
    for (size_t i = 0; i < axes; i++)
        y = tarry_op_slice(scope, y, (int64_t)i, shape.padding[i], shape.padding[i] + image[i], 1);
    return tarry__eval_give(
        eval, tarry_op_moveaxis(scope, y, (int64_t[]){-2, -1}, 2, (int64_t[]){0, 1}, 2));
}

/* It takes more axes than a window has. */
typedef struct {
    size_t axes;
    int64_t stride[TARRY_MAX_NDIM];
    int64_t last[TARRY_MAX_NDIM]; /* the size of a window, less all padding */
} unpooling;

static tarry_error *unpool(tarry__eval *eval) {
    const unpooling *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0], *indices = eval->inputs[1];
    tarry_value size;
    tarry_error *error = tarry__eval_list(eval, 2, "output_shape", &size);
    if (error)
        return error;
    if (x->ndim != 2 + how->axes || !TARRY__SAME_SHAPE(x, indices) ||
        (size.kind && size.count != x->ndim))
        return tarry__invalid("kernel_shape, the indices or output_shape do not suit X %s",
                              TARRY__SHAPE(x));
    int64_t whole[TARRY_MAX_NDIM] = {x->shape[0], x->shape[1]};
    for (size_t i = 0; i < how->axes; i++) {
        if (x->shape[2 + i] > INT64_MAX / 4 / how->stride[i])
            return tarry__errorf(TARRY_ERR_LIMIT, "axis %zu is too long", 2 + i);
        whole[2 + i] = (x->shape[2 + i] - 1) * how->stride[i] + how->last[i];
    }
    tarry_array *y = tarry_op_zeros(scope, size.kind ? size.list : whole, x->ndim, x->dtype);
    if (!y)
        return NULL;
    tarry_array *operands[] = {tarry_op_reshape(scope, y, &y->size, 1, TARRY_NONE),
                               tarry__eval_indices(eval, indices, y->size), x};
    return tarry__eval_give(eval, tarry_op_reshape(scope, tarry_op_scatter(scope, operands, 3),
                                                   y->shape, y->ndim, TARRY_NONE));
}

/* A list that is left out is all `least`. */
static int64_t read_entry(tarry__lowering *self, const char *name, size_t count, size_t i,
                          int least) {
    const tarry_value given = tarry__onnx_attribute_ints(self, name);
    if (given.count == count && given.list[i] >= least && given.list[i] <= INT32_MAX)
        return given.list[i];
    if (given.count > 0)
        tarry__lowering_check(self, tarry__invalid("%s must be %zu numbers from %d to %d", name,
                                                   count, least, INT32_MAX));
    return least;
}

static void lower_unpool(tarry__lowering *self) {
    const size_t axes = tarry__onnx_attribute_ints(self, "kernel_shape").count;
    unpooling how = {.axes = axes};
    for (size_t i = 0; i < axes && i < TARRY_MAX_NDIM; i++) {
        how.stride[i] = read_entry(self, "strides", axes, i, 1);
        how.last[i] = read_entry(self, "kernel_shape", axes, i, 1);
        for (size_t side = 0; side < 2; side++)
            how.last[i] -= read_entry(self, "pads", 2 * axes, side * axes + i, 0);
    }
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

static void lower_blocks(tarry__lowering *self) {
    const tarry__onnx_window shape = tarry__onnx_window_read(self);
    tarry__lowering_add(
        self, (tarry__graph_node){.data = tarry__lowering_keep(self, &shape, sizeof shape)});
}

typedef struct {
    tarry__onnx_window shape;
    int64_t groups, offset_groups;
} deformation;

enum {
    X,
    WEIGHT,
    OFFSET,
    BIAS,
    MASK
};

static tarry_error *check_deformation(const tarry__eval *eval, size_t axes,
                                      const int64_t *lengths) {
    const deformation *how = eval->node->data;
    tarry_array *const *in = eval->inputs;
    const int64_t channels = in[X]->shape[1], filters = in[WEIGHT]->shape[0];
    if (channels % how->groups || filters % how->groups || channels % how->offset_groups ||
        in[WEIGHT]->shape[1] != channels / how->groups ||
        (in[BIAS] && (in[BIAS]->ndim != 1 || in[BIAS]->size != filters)))
        return tarry__invalid("X %s, W %s and any B do not suit group and offset_group",
                              TARRY__SHAPE(in[X]), TARRY__SHAPE(in[WEIGHT]));
    for (size_t i = OFFSET; i <= MASK; i += MASK - OFFSET) {
        const int64_t each = tarry__shape_size(lengths, axes) * (i == OFFSET ? (int64_t)axes : 1);
        if (in[i] && (in[i]->ndim != 2 + axes ||
                      !tarry__same_shape(in[i]->shape + 2, axes, lengths + axes, axes) ||
                      in[i]->shape[0] != in[X]->shape[0] || each < 1 ||
                      in[i]->shape[1] % each != 0 || in[i]->shape[1] / each != how->offset_groups))
            return tarry__invalid("%s %s does not suit X %s and W %s",
                                  i == OFFSET ? "offset" : "mask", TARRY__SHAPE(in[i]),
                                  TARRY__SHAPE(in[X]), TARRY__SHAPE(in[WEIGHT]));
    }
    return tarry__sampler_check(in[X], 2);
}

/* Each offset group is an image of its own. Gives (images, taps, windows, their channels). */
static tarry_array *sample_taps(tarry__eval *eval, const tarry__onnx_window *shape,
                                const int64_t *lengths) {
    const deformation *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    const size_t axes = shape->axes;
    tarry__layout split = {0};
    tarry__layout_set(&split, TARRY_F32, eval->inputs[X]->shape, 2 + axes);
    split.shape[0] *= how->offset_groups;
    split.shape[1] /= how->offset_groups;
    const int64_t taps = tarry__shape_size(lengths, axes),
                  windows = tarry__shape_size(lengths + axes, axes);
    tarry_array *x = tarry_op_reshape(scope, eval->inputs[X], split.shape, split.ndim, TARRY_NONE);
    tarry_array *positions[TARRY__WINDOW_AXES] = {0};
    tarry_op_unstack(scope,
                     tarry_op_reshape(scope, tarry__eval_widen(eval, eval->inputs[OFFSET]),
                                      (int64_t[]){split.shape[0], taps, (int64_t)axes, windows}, 4,
                                      TARRY_NONE),
                     2, positions);
    if (tarry_scope_error(scope))
        return NULL;
    for (size_t i = 0; i < axes; i++) {
        tarry_array *usual = tarry_op_subtract(scope, place_taps(eval, shape, lengths, i),
                                               tarry__eval_index(eval, shape->padding[i]));
        usual = tarry_op_reshape(scope, usual, (int64_t[]){taps, windows}, 2, TARRY_NONE);
        positions[i] =
            tarry_op_add(scope, positions[i], tarry_op_astype(scope, usual, positions[i]->dtype));
    }
    const tarry__sampler sampler = {eval, x, tarry__sampler_table(eval, x),
                                    tarry__eval_count(eval, split.shape[0], 2), .taps = 2};
    tarry_array *seen = tarry__sample(&sampler, positions), *mask = eval->inputs[MASK];
    return mask ? tarry_op_multiply(scope, seen,
                                    tarry_op_reshape(scope, mask,
                                                     (int64_t[]){split.shape[0], taps, windows, 1},
                                                     4, TARRY_NONE))
                : seen;
}

static tarry_error *convolve_deformed(tarry__eval *eval) {
    const int64_t groups = ((const deformation *)eval->node->data)->groups;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[X], *weight = eval->inputs[WEIGHT], *bias = eval->inputs[BIAS];
    tarry__onnx_window shape = {0};
    int64_t lengths[2 * TARRY__WINDOW_AXES] = {0};
    tarry_error *error = tarry__onnx_window_fit(eval, weight, &shape);
    if (error)
        return error;
    const size_t axes = shape.axes;
    memcpy(shape.size, weight->shape + 2, axes * sizeof(int64_t));
    if ((error = count_windows(&shape, x->shape + 2, lengths)) ||
        (error = check_deformation(eval, axes, lengths)))
        return error;
    const int64_t depth = tarry__axes_size(weight, 1, weight->ndim), filters = weight->shape[0];
    const int64_t matrices[] = {x->shape[0], groups, depth,
                                tarry__shape_size(lengths + axes, axes)};
    tarry_array *seen = tarry_op_permute_dims(scope, sample_taps(eval, &shape, lengths),
                                              (int64_t[]){0, 3, 1, 2}, 4);
    seen = tarry_op_reshape(scope, seen, matrices, 4, TARRY_NONE);
    const int64_t grouped[] = {groups, filters / groups, depth};
    tarry_array *y =
        tarry_op_matmul(scope, tarry_op_reshape(scope, weight, grouped, 3, TARRY_NONE), seen);
    if (bias)
        y = tarry_op_add(
            scope, y,
            tarry_op_reshape(scope, bias, (int64_t[]){groups, grouped[1], 1}, 3, TARRY_NONE));
    int64_t whole[2 + TARRY__WINDOW_AXES] = {x->shape[0], filters};
    memcpy(whole + 2, lengths + axes, axes * sizeof *whole);
    return tarry__eval_give_alike(eval, tarry_op_reshape(scope, y, whole, 2 + axes, TARRY_NONE));
}

static void lower_deformed(tarry__lowering *self) {
    const deformation how = {tarry__onnx_window_read(self),
                             tarry__onnx_attribute_int(self, "group", 1),
                             tarry__onnx_attribute_int(self, "offset_group", 1)};
    if (how.groups < 1 || how.offset_groups < 1)
        tarry__lowering_check(self, tarry__invalid("group and offset_group must be at least 1"));
    tarry__lowering_add(self,
                        (tarry__graph_node){.fn = convolve_deformed,
                                            .data = tarry__lowering_keep(self, &how, sizeof how)});
}

const tarry__onnx_op tarry__onnx_patch_ops[] = {
    {"Col2Im", 18, "xxx", 1, "dilations:ints pads:ints strides:ints", lower_blocks,
     .fn = add_blocks, .reads_settings = true},
    {"DeformConv", 19, "xxx??", 1,
     "dilations:ints group:int kernel_shape:ints offset_group:int pads:ints strides:ints",
     .lower = lower_deformed},
    {"MaxUnpool", 9, "xx?", 1, "kernel_shape:ints! pads:ints strides:ints", lower_unpool,
     .fn = unpool},
    {0}};
