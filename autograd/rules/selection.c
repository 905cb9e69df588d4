/* Gradient rules of the ops that read or write what indices or a mask select. Those that read give
 * rows, and those that write by indices change the seed in place, so that their cost is that of the
 * selection. */
#include "autograd/core/backward_step.h"
#include "autograd/core/rows.h"
#include "ndarray/ops/index/mask.h"

/* The operands of a gather or scatter: an array, `count` arrays of indices, and maybe values. */
typedef struct {
    tarry_array *operands[TARRY_MAX_NDIM + 2];
    size_t count;
} selection;

/* The recorded indices are the `count` inputs after the first. An op with an axis has one array of
 * them, and on its other axes each element keeps its position. */
static selection recall(tarry_scope *scope, const tarry_backward *step, size_t count) {
    const tarry__view *x = tarry__backward_describe(step, 0);
    const tarry_value *along = tarry_backward_attr(step, 0);
    selection self = {.count = along ? x->ndim : count};
    for (size_t axis = 0; axis < self.count; axis++) {
        tarry_array **indices = &self.operands[1 + axis];
        if (!along || (along->integer - (int64_t)axis) % (int64_t)x->ndim == 0) {
            *indices = tarry_backward_input(step, along ? 1 : 1 + axis);
            continue;
        }
        int64_t shape[TARRY_MAX_NDIM];
        for (size_t i = 0; i < x->ndim; i++)
            shape[i] = i == axis ? x->shape[axis] : 1;
        *indices = tarry_op_reshape(scope, tarry__positions(scope, x->shape[axis]), shape, x->ndim,
                                    TARRY_NONE);
    }
    return self;
}

static tarry_array *zero_like_seed(tarry_scope *scope, const tarry_backward *step) {
    return tarry_scope_scalar(scope, 0, tarry_backward_seed(step, 0)->dtype);
}

static tarry_error *gather_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    selection self = recall(scope, step, tarry__backward_input_count(step) - 1);
    tarry__backward_give_rows(step, 0, self.operands + 1, self.count, tarry_backward_seed(step, 0));
    return NULL;
}

/* Clears the slices of `gradient` whose flag is false. The flags are for its leading axes. */
static tarry_array *keep_slices(tarry_scope *scope, tarry_array *gradient, tarry_array *flags) {
    while (gradient && flags && flags->ndim < gradient->ndim)
        flags = tarry_op_expand_dims(scope, flags, -1);
    return gradient ? tarry_op_where(scope, flags, gradient,
                                     tarry_scope_scalar(scope, 0, gradient->dtype))
                    : NULL;
}

/* True for each target that no later one repeats. A stable sort puts it last among its equals. */
static tarry_array *find_winners(tarry_scope *scope, tarry_array *targets) {
    if (!targets)
        return NULL;
    tarry_array *flat = tarry_op_reshape(scope, targets, &targets->size, 1, TARRY_NONE);
    tarry_array *order = tarry_op_argsort(scope, flat, 0, false, true);
    tarry_array *sorted = tarry_op_take(scope, flat, order, 0);
    tarry_array *following = tarry_op_pad(scope, tarry_op_slice(scope, sorted, 0, 1, TARRY_NONE, 1),
                                          (const int64_t[]){0, 1}, 2, 0, -1);
    tarry_array *is_last = tarry_op_not_equal(scope, sorted, following);
    return tarry_op_reshape(scope, tarry_op_put_along_axis(scope, is_last, order, is_last, 0),
                            targets->shape, targets->ndim, TARRY_NONE);
}

/* Values that are cast to an array of integers lose their gradient. */
static bool wants_values(const tarry_backward *step) {
    return tarry_backward_wants(step, tarry__backward_input_count(step) - 1) &&
           tarry__is_inexact(tarry__backward_describe(step, 0)->dtype);
}

static void undo_scatter(tarry_scope *scope, tarry_backward *step, bool overwrites) {
    size_t values = tarry__backward_input_count(step) - 1;
    selection self = recall(scope, step, values - 1);
    self.operands[0] = tarry_backward_seed(step, 0);
    tarry_array *picked =
        wants_values(step) ? tarry_op_gather(scope, self.operands, self.count + 1) : NULL;
    if (picked && overwrites && picked->size > 1)
        picked =
            keep_slices(scope, picked,
                        find_winners(scope, tarry__number_rows(scope, self.operands[0]->shape,
                                                               self.operands + 1, self.count)));

    if (tarry_backward_wants(step, 0)) {
        self.operands[0] = tarry__backward_take_seed(step);
        if (overwrites) {
            self.operands[self.count + 1] = zero_like_seed(scope, step);
            tarry_op_scatter_into(scope, self.operands[0], self.operands, self.count + 2);
        }
        tarry_backward_give(step, 0, self.operands[0]);
    }
    if (picked)
        tarry_backward_give(step, values, picked);
}

static tarry_error *scatter_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    undo_scatter(scope, step, true);
    return NULL;
}

static tarry_error *scatter_add_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    undo_scatter(scope, step, false);
    return NULL;
}

static tarry_error *masked_select_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *mask = tarry_backward_input(step, 1), *seed = tarry_backward_seed(step, 0);
    tarry_array *indices[TARRY_MAX_NDIM] = {0};
    if (mask->ndim == 0) {
        tarry_backward_give(step, 0, seed);
    } else if (seed->size > 0) {
        tarry_op_unstack(scope, tarry__true_coordinates(scope, mask, seed->shape[0]), 0, indices);
        tarry__backward_give_rows(step, 0, indices, mask->ndim, seed);
    }
    return NULL;
}

/* The gradient of the values. masked_select would wait to count the true elements, but values that
 * are not shared tell that count by their shape. */
static tarry_array *masked_part(tarry_scope *scope, const tarry_backward *step) {
    const tarry__view *values = tarry__backward_describe(step, 2);
    tarry_array *seed = tarry_backward_seed(step, 0), *mask = tarry_backward_input(step, 1);
    size_t slice_ndim = seed->ndim - mask->ndim;
    int64_t shape[TARRY_MAX_NDIM + 1] = {mask->size};
    for (size_t i = 0; i < slice_ndim; i++)
        shape[1 + i] = seed->shape[mask->ndim + i];
    tarry_array *slices = tarry_op_reshape(scope, seed, shape, 1 + slice_ndim, TARRY_NONE);
    tarry_array *flags = tarry_op_reshape(scope, mask, shape, 1, TARRY_NONE);
    int64_t count = values->ndim > slice_ndim ? values->shape[values->ndim - slice_ndim - 1] : 1;
    if (count == 1)
        return keep_slices(scope, slices, flags);
    tarry_array *true_first = tarry_op_argsort(scope, flags, 0, true, true);
    return tarry_op_take(scope, slices, tarry_op_slice(scope, true_first, 0, 0, count, 1), 0);
}

static tarry_error *masked_scatter_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *picked = wants_values(step) ? masked_part(scope, step) : NULL;
    if (tarry_backward_wants(step, 0)) {
        tarry_array *rest = tarry__backward_take_seed(step);
        tarry_op_masked_scatter_into(scope, rest, rest, tarry_backward_input(step, 1),
                                     zero_like_seed(scope, step));
        tarry_backward_give(step, 0, rest);
    }
    if (picked)
        tarry_backward_give(step, 2, picked);
    return NULL;
}

enum {
    INDICES = TARRY__SAVES_INDICES
};

const tarry__gradient_rule tarry__selection_rules[] = {
    {&tarry__op_gather, .fn = gather_rule, .saves = {INDICES}},
    {&tarry__op_masked_scatter, .fn = masked_scatter_rule, .saves = {INDICES, 0, INDICES}},
    {&tarry__op_masked_select, .fn = masked_select_rule, .saves = {INDICES}},
    {&tarry__op_put_along_axis, .fn = scatter_rule, .saves = {INDICES, 0, INDICES}},
    {&tarry__op_scatter, .fn = scatter_rule, .saves = {INDICES, 0, INDICES}},
    {&tarry__op_scatter_add, .fn = scatter_add_rule, .saves = {0, 0, INDICES},
     .adds_to_first = true},
    {&tarry__op_take_along_axis, .fn = gather_rule, .saves = {INDICES}},
    {0},
};
