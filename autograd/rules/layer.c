/* Gradient rules of the matrix product, softmax and layer normalisation. */
#include <math.h>

#include "autograd/core/backward_step.h"

/* The rows of a whole stack of matrices, as one matrix. */
static tarry_array *all_rows(tarry_scope *scope, tarry_array *stack) {
    if (!stack || stack->ndim == 2)
        return stack;
    size_t last = stack->ndim - 1U;
    int64_t shape[] = {tarry__shape_size(stack->shape, last), stack->shape[last]};
    return tarry_op_reshape(scope, stack, shape, 2, TARRY_NONE);
}

/* A vector is a row on the left and a column on the right. Its gradient is given as rows. */
static tarry_error *matmul(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    size_t left_ndim = tarry__backward_describe(step, 0)->ndim;
    size_t right_ndim = tarry__backward_describe(step, 1)->ndim;
    tarry_array *seed = tarry_backward_seed(step, 0);
    if (right_ndim == 1)
        seed = tarry_op_expand_dims(scope, seed, -1);
    if (left_ndim == 1)
        seed = tarry_op_expand_dims(scope, seed, -2);

    if (tarry_backward_wants(step, 0)) {
        tarry_array *right = tarry_backward_input(step, 1);
        right = right_ndim == 1 ? tarry_op_expand_dims(scope, right, 0)
                                : tarry_op_matrix_transpose(scope, right);
        tarry_backward_give(step, 0, tarry_op_matmul(scope, seed, right));
    }
    if (tarry_backward_wants(step, 1)) {
        tarry_array *left = tarry_backward_input(step, 0);
        if (left_ndim == 1)
            left = tarry_op_expand_dims(scope, left, 0);
        if (right_ndim <= 2) {
            left = all_rows(scope, left);
            seed = all_rows(scope, seed);
        }
        tarry_backward_give(
            step, 1,
            right_ndim == 1 ? tarry_op_matmul(scope, tarry_op_matrix_transpose(scope, seed), left)
                            : tarry_op_matmul(scope, tarry_op_matrix_transpose(scope, left), seed));
    }
    return NULL;
}

static tarry_array *sum_along_axis(tarry_scope *scope, const tarry_backward *step, tarry_array *x) {
    return tarry_op_sum(scope, x, &tarry_backward_attr(step, 0)->integer, 1, TARRY_NO_DTYPE, true);
}

static tarry_error *softmax(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *seed = tarry_backward_seed(step, 0);
    tarry_array *shares = tarry_backward_output(step, 0);
    tarry_array *work = tarry_op_multiply(scope, seed, shares);
    tarry_op_subtract_into(scope, work, seed, sum_along_axis(scope, step, work));
    tarry_op_multiply_into(scope, work, work, shares);
    tarry_backward_give(step, 0, work);
    return NULL;
}

static tarry_error *log_softmax(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *seed = tarry_backward_seed(step, 0);
    tarry_array *work = tarry_op_exp(scope, tarry__widened(scope, tarry_backward_output(step, 0)));
    tarry_op_multiply_into(scope, work, work, sum_along_axis(scope, step, seed));
    tarry_op_subtract_into(scope, work, seed, work);
    tarry_backward_give(step, 0, work);
    return NULL;
}

/* sqrt(variance + epsilon), though the variance itself may not fit. The standard deviation has a
 * kink at a constant row, which an outer level must not see. */
static tarry_array *deviation_of(tarry_scope *scope, tarry_array *x, const int64_t *axes,
                                 size_t count, double epsilon) {
    tarry_array *std = tarry_op_std(scope, x, axes, count, 0, true);
    tarry_array *deviation =
        tarry_op_hypot(scope, std, tarry_scope_scalar(scope, sqrt(epsilon), x->dtype));
    if (!tarry_array_is_recorded(x))
        return deviation;
    tarry_array *square = tarry_op_add(scope, tarry_op_var(scope, x, axes, count, 0, true),
                                       tarry_scope_scalar(scope, epsilon, x->dtype));
    square = tarry_op_where(scope, std, tarry_scope_scalar(scope, 1, x->dtype), square);
    return tarry_op_where(scope, std, deviation, tarry_op_sqrt(scope, square));
}

/* Takes from `slope` what would change the mean or the variance of a row, and undoes the scaling.
 */
static tarry_array *through_normalising(tarry_scope *scope, const tarry_backward *step,
                                        tarry_array *x, tarry_array *normal, tarry_array *slope) {
    int64_t first = tarry_backward_attr(step, 0)->integer, axes[TARRY_MAX_NDIM];
    size_t count = (size_t)(first < 0 ? -first : x->ndim - first);
    for (size_t i = 0; i < count; i++)
        axes[i] = first + (int64_t)i;
    tarry_array *deviation =
        deviation_of(scope, x, axes, count, tarry_backward_attr(step, 1)->real);

    tarry_array *work = tarry_op_multiply(scope, slope, normal);
    tarry_op_multiply_into(scope, work, normal, tarry_op_mean(scope, work, axes, count, true));
    tarry_op_add_into(scope, work, work, tarry_op_mean(scope, slope, axes, count, true));
    tarry_op_subtract_into(scope, work, slope, work);
    tarry_op_divide_into(scope, work, work, deviation);
    return work;
}

static tarry_error *layer_norm(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_backward_give(step, 2, tarry_backward_seed(step, 0));
    if (!tarry_backward_wants(step, 0) && !tarry_backward_wants(step, 1))
        return NULL;
    tarry_array *seed = tarry_backward_seed(step, 0);
    tarry_array *x = tarry_backward_input(step, 0), *weight = tarry_backward_input(step, 1);
    if (seed && x->dtype != seed->dtype)
        x = tarry_op_astype(scope, x, seed->dtype);
    tarry_array *normal =
        tarry_op_layer_norm(scope, x, NULL, NULL, tarry_backward_attr(step, 0)->integer,
                            tarry_backward_attr(step, 1)->real);
    if (tarry_backward_wants(step, 1))
        tarry_backward_give(step, 1, tarry_op_multiply(scope, seed, normal));
    if (normal && tarry_backward_wants(step, 0)) {
        tarry_array *slope = weight ? tarry_op_multiply(scope, seed, weight) : seed;
        tarry_backward_give(step, 0, through_normalising(scope, step, x, normal, slope));
    }
    return NULL;
}

const tarry__gradient_rule tarry__layer_rules[] = {
    {&tarry__op_layer_norm, .fn = layer_norm,
     .saves = {TARRY__SAVES_FIRST | TARRY__SAVES_SECOND, TARRY__SAVES_FIRST}},
    {&tarry__op_log_softmax, .fn = log_softmax, .saves = {TARRY__SAVES_OUTPUTS}},
    {&tarry__op_matmul, .fn = matmul, .saves = {TARRY__SAVES_SECOND, TARRY__SAVES_FIRST}},
    {&tarry__op_softmax, .fn = softmax, .saves = {TARRY__SAVES_OUTPUTS},
     .tangent = TARRY__SYMMETRIC},
    {0},
};
