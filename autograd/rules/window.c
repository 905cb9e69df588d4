/* Gradient rules of convolution and pooling, which are simple in terms of patches. */
#include "ndarray/ops/layers/window.h"

#include <math.h>

#include "autograd/core/backward_step.h"
#include "autograd/rules/patches.h"
#include "ndarray/kernels/product/product.h"

enum {
    X,
    WEIGHT,
    BIAS
};

/* What the ranges of one op share. Arrays have the dtype of the work, and are NULL unless
 * needed. */
typedef struct {
    tarry_array *x, *seed, *x_gradient;
    tarry_array *filters, *filter_gradient; /* each a matrix for each group */
    int64_t groups;
} job;

static tarry_array *stack_of(tarry_scope *scope, tarry_array *array, int64_t count, int64_t rows) {
    return tarry_op_reshape(scope, array, (int64_t[]){count, rows, -1}, 3, TARRY_NONE);
}

static tarry_dtype work_dtype(const tarry_backward *step) {
    return tarry_backward_seed(step, 0)->dtype;
}

static tarry_array *for_work(tarry_scope *scope, const tarry_backward *step, tarry_array *array) {
    return array->dtype == work_dtype(step) ? array
                                            : tarry_op_astype(scope, array, work_dtype(step));
}

/* For an input's gradient, whose elements each get up to this many terms, one after another. */
static tarry_array *zeros_for(tarry_scope *scope, const tarry_backward *step, size_t index,
                              double terms) {
    const tarry__view *input = tarry__backward_describe(step, index);
    return tarry_op_zeros(scope, input->shape, input->ndim,
                          terms > TARRY__LONGEST_SUM ? TARRY_F64 : work_dtype(step));
}

/* The most windows that one element is in. */
static double overlap_of(const tarry__window *window) {
    double count = 1;
    for (const tarry__window_axis *axis = window->axes; axis < window->axes + TARRY__WINDOW_AXES;
         axis++)
        count *= (double)(axis->taps < axis->output ? axis->taps : axis->output);
    return count;
}

static bool has_windows(const tarry_backward *step) {
    return tarry_backward_seed(step, 0)->size > 0 &&
           tarry__view_size(tarry__backward_describe(step, X)) > 0;
}

static tarry_error *visit_ranges(tarry_scope *scope, const tarry_backward *step,
                                 const tarry__window *window, tarry__patch_range_fn visit,
                                 const job *self) {
    if (tarry_scope_error(scope))
        return NULL;
    tarry__patch_range whole = tarry__whole_patch_range(tarry__backward_describe(step, X), window);
    return tarry__for_each_patch_range(tarry__array_engine(self->seed), whole, visit, self);
}

static void conv_range(tarry_scope *scope, const tarry__patch_range *range, const void *data) {
    const job *self = data;
    int64_t taps = tarry__window_taps(&range->window);
    tarry_array *seed = stack_of(scope, tarry__patch_range_outputs(scope, range, self->seed),
                                 self->groups, self->seed->shape[1] / self->groups);
    if (self->x_gradient) {
        tarry_array *patches =
            tarry_op_matmul(scope, tarry_op_matrix_transpose(scope, self->filters), seed);
        tarry__add_patches(scope, range, self->x_gradient,
                           stack_of(scope, patches, range->channels, taps));
    }
    if (self->filter_gradient) {
        tarry_array *patches = stack_of(scope, tarry__take_patches(scope, range, self->x, 0),
                                        self->groups, self->filter_gradient->shape[2]);
        tarry_op_add_into(scope, self->filter_gradient, self->filter_gradient,
                          tarry_op_matmul(scope, seed, tarry_op_matrix_transpose(scope, patches)));
    }
}

/* With strides of 1, the gradient of x is itself a convolution: of the seed, by flipped filters
 * that lead back to the channels. That is faster than patches. Gives NULL where it does not apply,
 * or where the seed is so small that it would be mostly padding. */
static tarry_array *conv_backwards(tarry_scope *scope, const tarry_backward *step,
                                   const tarry__window *window, int64_t groups) {
    tarry_array *weight = tarry_backward_input(step, WEIGHT);
    size_t axes = weight->ndim - 2U;
    int64_t rows = weight->shape[0] / groups, columns = weight->shape[1];
    int64_t shape[2 + TARRY__WINDOW_AXES] = {groups * columns, rows};
    int64_t padding[2 * TARRY__WINDOW_AXES] = {0}, dilation[TARRY__WINDOW_AXES] = {0};
    for (size_t i = 0; i < axes; i++) {
        const tarry__window_axis *axis = &window->axes[TARRY__WINDOW_AXES - axes + i];
        int64_t reach = (axis->taps - 1) * axis->dilation;
        if (axis->stride > 1 || axis->before > reach || axis->after > reach ||
            axis->output < axis->taps || reach > INT32_MAX)
            return NULL;
        shape[2 + i] = axis->taps;
        dilation[i] = axis->dilation;
        padding[i] = reach - axis->before;
        padding[axes + i] = reach - axis->after;
    }
    weight = tarry_op_reshape(scope, weight, (int64_t[]){groups, rows, columns, -1}, 4, TARRY_NONE);
    weight = tarry_op_permute_dims(scope, weight, (int64_t[]){0, 2, 1, 3}, 4);
    weight = tarry_op_flip(scope, weight, &(int64_t){3}, 1);
    weight = tarry_op_reshape(scope, weight, shape, 2 + axes, TARRY_NONE);
    return tarry_op_conv(scope, tarry_backward_seed(step, 0), weight, NULL, NULL, 0, padding,
                         2 * axes, dilation, axes, groups);
}

static tarry_error *conv(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *seed = tarry_backward_seed(step, 0);
    if (tarry_backward_wants(step, BIAS))
        tarry_backward_give(step, BIAS,
                            tarry_op_sum(scope, seed, (int64_t[]){0, 2, 3, 4}, seed->ndim - 1U,
                                         TARRY_NO_DTYPE, false));
    tarry__window_attrs attrs =
        tarry__conv_attrs(tarry__backward_describe(step, WEIGHT), tarry_backward_attr(step, 0));
    tarry__window window;
    tarry_error *error = tarry__window_resolve(tarry__backward_describe(step, X), &attrs, &window);
    if (error || !has_windows(step))
        return error;

    job self = {.groups = tarry_backward_attr(step, 3)->integer};
    int64_t rows = seed->shape[1] / self.groups;
    tarry_array *x_gradient = NULL, *weight_gradient = NULL;
    if (tarry_backward_wants(step, X) &&
        !(x_gradient = conv_backwards(scope, step, &window, self.groups))) {
        tarry_array *weight = for_work(scope, step, tarry_backward_input(step, WEIGHT));
        self.filters = stack_of(scope, weight, self.groups, rows);
        self.x_gradient = x_gradient = zeros_for(scope, step, X, overlap_of(&window));
    }
    if (tarry_backward_wants(step, WEIGHT)) {
        self.x = for_work(scope, step, tarry_backward_input(step, X));
        double patches = (double)seed->shape[0] * (double)tarry__window_outputs(&window);
        double elements = (double)tarry__backward_describe(step, X)->shape[1] *
                          (double)tarry__window_taps(&window);
        weight_gradient =
            zeros_for(scope, step, WEIGHT, patches * elements / TARRY__PATCH_ELEMENTS);
        self.filter_gradient = stack_of(scope, weight_gradient, self.groups, rows);
    }
    if (self.x_gradient || self.filter_gradient) {
        self.seed = seed;
        error = visit_ranges(scope, step, &window, conv_range, &self);
    }
    tarry_backward_give(step, X, x_gradient);
    tarry_backward_give(step, WEIGHT, weight_gradient);
    return error;
}

/* The first tap of each window that is not padding. */
static tarry_array *first_inside(tarry_scope *scope, const tarry__patch_range *range,
                                 const tarry_array *x) {
    int64_t shape[2 + TARRY__WINDOW_AXES] = {x->shape[0], 1};
    for (size_t axis = 2; axis < x->ndim; axis++)
        shape[axis] = x->shape[axis];
    tarry_array *ones =
        tarry_op_broadcast_to(scope, tarry_scope_scalar(scope, 1, TARRY_F32), shape, x->ndim);
    return tarry_op_argmax(scope, tarry__take_patches(scope, range, ones, 0), 1, true);
}

static void max_pool_range(tarry_scope *scope, const tarry__patch_range *range, const void *data) {
    const job *self = data;
    tarry_array *patches = tarry__take_patches(scope, range, self->x, -INFINITY);
    if (!patches)
        return;
    tarry_array *winners = tarry_op_argmax(scope, patches, 1, true);
    /* Padding must not win a tie with an element that is -inf too. */
    const tarry__window_axis *axes = range->window.axes;
    if (axes[0].before + axes[1].before + axes[2].before > 0)
        winners = tarry_op_maximum(scope, winners, first_inside(scope, range, self->x));
    tarry_array *taps = tarry_op_arange(scope, 0, (double)patches->shape[1], 1, TARRY_I64);
    tarry_op_where_into(scope, patches,
                        tarry_op_equal(scope, tarry_op_expand_dims(scope, taps, 1), winners),
                        tarry__patch_range_outputs(scope, range, self->seed),
                        tarry_scope_scalar(scope, 0, patches->dtype));
    tarry__add_patches(scope, range, self->x_gradient, patches);
}

static tarry_error *max_pool(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry__window_attrs attrs = tarry__pool_attrs(tarry_backward_attr(step, 0));
    tarry__window window;
    tarry_error *error = tarry__window_resolve(tarry__backward_describe(step, X), &attrs, &window);
    if (error || !has_windows(step))
        return error;
    job self = {.x = for_work(scope, step, tarry_backward_input(step, X)),
                .seed = tarry_backward_seed(step, 0),
                .x_gradient = zeros_for(scope, step, X, overlap_of(&window))};
    error = visit_ranges(scope, step, &window, max_pool_range, &self);
    tarry_backward_give(step, X, self.x_gradient);
    return error;
}

static tarry_array *number(tarry_scope *scope, int64_t value) {
    return tarry_scope_scalar(scope, (double)value, TARRY_I64);
}

/* tarry__window_taps_below, for all the outputs of an axis. */
static tarry_array *taps_below(tarry_scope *scope, const tarry__window_axis *axis, int64_t limit) {
    int64_t first = limit + axis->before + axis->dilation - 1;
    tarry_array *room =
        tarry_op_arange(scope, (double)first, (double)(first - axis->output * axis->stride),
                        (double)-axis->stride, TARRY_I64);
    return tarry_op_clip(scope, tarry_op_floor_divide(scope, room, number(scope, axis->dilation)),
                         number(scope, 0), number(scope, axis->taps));
}

/* What the sum of each window was divided by, as one plane. */
static tarry_array *divisors(tarry_scope *scope, const tarry__window *window, size_t axes,
                             bool counts_padding, tarry_dtype dtype) {
    tarry_array *product = tarry_scope_scalar(scope, 1, dtype);
    for (size_t i = TARRY__WINDOW_AXES - axes; i < TARRY__WINDOW_AXES; i++) {
        const tarry__window_axis *axis = &window->axes[i];
        tarry_array *counts = counts_padding
                                  ? taps_below(scope, axis, axis->input + axis->after)
                                  : tarry_op_subtract(scope, taps_below(scope, axis, axis->input),
                                                      taps_below(scope, axis, 0));
        product = tarry_op_multiply(scope, tarry_op_expand_dims(scope, product, -1),
                                    tarry_op_astype(scope, counts, dtype));
    }
    return product;
}

/* All the taps of a window get the same share, so no patches are made and one range will do. */
static tarry_error *avg_pool(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    const tarry__view *x = tarry__backward_describe(step, X);
    tarry__window_attrs attrs = tarry__pool_attrs(tarry_backward_attr(step, 0));
    tarry__window window;
    tarry_error *error = tarry__window_resolve(x, &attrs, &window);
    if (error || !has_windows(step))
        return error;
    bool counts_padding = tarry_backward_attr(step, 5)->integer;
    tarry_array *shares =
        tarry_op_divide(scope, tarry_backward_seed(step, 0),
                        divisors(scope, &window, x->ndim - 2, counts_padding, work_dtype(step)));
    tarry_array *gradient = zeros_for(scope, step, X, overlap_of(&window));
    tarry__patch_range range = tarry__whole_patch_range(x, &window);
    tarry__add_patches(scope, &range, gradient, tarry__patch_range_outputs(scope, &range, shares));
    tarry_backward_give(step, X, gradient);
    return NULL;
}

const tarry__gradient_rule tarry__window_rules[] = {
    {&tarry__op_avg_pool, .fn = avg_pool, .tangent = TARRY__LINEAR},
    {&tarry__op_conv, .fn = conv, .saves = {TARRY__SAVES_SECOND, TARRY__SAVES_FIRST}},
    {&tarry__op_max_pool, .fn = max_pool, .saves = {TARRY__SAVES_FIRST}},
    {0},
};
