/* Gradient rules of the matrix products, softmax, the normalisations and rope. */
#include <math.h>

#include "autograd/core/backward_step.h"
#include "ndarray/ops/layers/batch_norm.h"

/* The rows of a whole stack of matrices, as one matrix. */
static tarry_array *all_rows(tarry_scope *scope, tarry_array *stack) {
    if (!stack || stack->ndim == 2)
        return stack;
    size_t last = stack->ndim - 1U;
    int64_t shape[] = {tarry__shape_size(stack->shape, last), stack->shape[last]};
    return tarry_op_reshape(scope, stack, shape, 2, TARRY_NONE);
}

/* The gradient of one factor: a product of the seed and the other factor's conjugate, which is on
 * that side. Where the factor is the larger, the seed and the product are conjugated instead. */
static void give_product(tarry_scope *scope, tarry_backward *step, size_t index, tarry_array *seed,
                         tarry_array *factor, size_t side) {
    if (!seed || !factor)
        return;
    const bool spares_factor =
        tarry__is_complex(factor->dtype) &&
        factor->size > seed->size + tarry__view_size(tarry__backward_describe(step, index));
    tarry_array *pair[2];
    pair[side] = spares_factor ? factor : tarry__conjugate(scope, factor);
    pair[1 - side] = spares_factor ? tarry__conjugate(scope, seed) : seed;
    tarry_array *product = tarry_op_matmul(scope, pair[0], pair[1]);
    tarry_backward_give(step, index, spares_factor ? tarry__conjugate(scope, product) : product);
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
        give_product(scope, step, 0, seed, right, 1);
    }
    if (tarry_backward_wants(step, 1)) {
        tarry_array *left = tarry_backward_input(step, 0);
        if (left_ndim == 1)
            left = tarry_op_expand_dims(scope, left, 0);
        if (right_ndim <= 2) {
            left = all_rows(scope, left);
            seed = all_rows(scope, seed);
        }
        if (right_ndim == 1)
            give_product(scope, step, 1, tarry_op_matrix_transpose(scope, seed), left, 1);
        else
            give_product(scope, step, 1, seed, tarry_op_matrix_transpose(scope, left), 0);
    }
    return NULL;
}

/* It is that of the exact product, since rounding has no useful slope. */
static tarry_error *quantized_matmul(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *weight = tarry_op_dequantize(scope, tarry_backward_input(step, 1),
                                              tarry_backward_attr(step, 0)->integer, TARRY_F32);
    tarry_backward_give(step, 0, tarry_op_matmul(scope, tarry_backward_seed(step, 0), weight));
    return NULL;
}

/* The transpose of a turn is the turn back. */
static tarry_error *rope(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_backward_give(
        step, 0,
        tarry_op_rope(scope, tarry_backward_seed(step, 0), tarry_backward_input(step, 1),
                      tarry_backward_attr(step, 0)->integer, tarry_backward_attr(step, 1)->real,
                      -tarry_backward_attr(step, 2)->real, tarry_backward_attr(step, 3)->integer));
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

/* sqrt(mean(x * x) + epsilon), in a unit in which no square overflows. */
static tarry_array *magnitude_of(tarry_scope *scope, tarry_array *x, const int64_t *axes,
                                 size_t count, double epsilon) {
    if (x->size == 0)
        return x;
    tarry_array *floor = tarry_scope_scalar(scope, sqrt(epsilon), x->dtype);
    tarry_array *peak = tarry_op_max(scope, tarry_op_abs(scope, x), axes, count, true);
    tarry_array *unit = tarry_op_stop_gradient(scope, tarry_op_maximum(scope, peak, floor));
    tarry_array *squares = tarry_op_square(scope, tarry_op_divide(scope, x, unit));
    tarry_array *sum = tarry_op_add(scope, tarry_op_mean(scope, squares, axes, count, true),
                                    tarry_op_square(scope, tarry_op_divide(scope, floor, unit)));
    return tarry_op_multiply(scope, tarry_op_sqrt(scope, sum), unit);
}

/* Takes from `slope` what would change the statistics of a row, and undoes the scaling. */
static tarry_array *through_normalising(tarry_scope *scope, const tarry_backward *step,
                                        tarry_array *x, tarry_array *normal, tarry_array *slope,
                                        bool keeps_mean) {
    int64_t first = tarry_backward_attr(step, 0)->integer, axes[TARRY_MAX_NDIM];
    size_t count = (size_t)(first < 0 ? -first : x->ndim - first);
    for (size_t i = 0; i < count; i++)
        axes[i] = first + (int64_t)i;
    tarry_array *deviation = (keeps_mean ? magnitude_of : deviation_of)(
        scope, x, axes, count, tarry_backward_attr(step, 1)->real);

    tarry_array *work = tarry_op_multiply(scope, slope, normal);
    tarry_op_multiply_into(scope, work, normal, tarry_op_mean(scope, work, axes, count, true));
    if (!keeps_mean)
        tarry_op_add_into(scope, work, work, tarry_op_mean(scope, slope, axes, count, true));
    tarry_op_subtract_into(scope, work, slope, work);
    tarry_op_divide_into(scope, work, work, deviation);
    return work;
}

/* Of layer_norm and rms_norm. */
static tarry_error *norm(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    const bool keeps_mean = step->entry->op == &tarry__op_rms_norm.op;
    tarry_array *seed = tarry_backward_seed(step, 0);
    if (!keeps_mean)
        tarry_backward_give(step, 2, seed);
    if (!tarry_backward_wants(step, 0) && !tarry_backward_wants(step, 1))
        return NULL;
    tarry_array *x = tarry_backward_input(step, 0), *weight = tarry_backward_input(step, 1);
    if (seed && x->dtype != seed->dtype)
        x = tarry_op_astype(scope, x, seed->dtype);
    const int64_t axis = tarry_backward_attr(step, 0)->integer;
    const double epsilon = tarry_backward_attr(step, 1)->real;
    tarry_array *normal = keeps_mean ? tarry_op_rms_norm(scope, x, NULL, axis, epsilon)
                                     : tarry_op_layer_norm(scope, x, NULL, NULL, axis, epsilon);
    if (tarry_backward_wants(step, 1))
        tarry_backward_give(step, 1, tarry_op_multiply(scope, seed, normal));
    if (normal && tarry_backward_wants(step, 0)) {
        tarry_array *slope = weight ? tarry_op_multiply(scope, seed, weight) : seed;
        tarry_backward_give(step, 0,
                            through_normalising(scope, step, x, normal, slope, keeps_mean));
    }
    return NULL;
}

/* The inputs of batch_norm. */
enum {
    X,
    MEAN,
    VARIANCE,
    WEIGHT,
    BIAS
};

/* The result is shaped as tarry__by_channel's. */
static tarry_array *sum_by_channel(tarry_scope *scope, tarry_array *terms, tarry_dtype dtype) {
    if (!terms)
        return NULL;
    int64_t axes[TARRY_MAX_NDIM] = {0};
    for (size_t axis = 2; axis < terms->ndim; axis++)
        axes[axis - 1] = (int64_t)axis;
    tarry_array *sums = tarry_op_sum(scope, terms, terms->ndim > 1 ? axes : NULL,
                                     terms->ndim > 1 ? terms->ndim - 1U : 0, dtype, false);
    return tarry__by_channel(scope, sums, dtype, terms->ndim);
}

static void give_by_channel(tarry_scope *scope, tarry_backward *step, size_t index,
                            tarry_array *gradient) {
    if (tarry_backward_wants(step, index))
        tarry_backward_give(step, index,
                            tarry_op_reshape(scope, gradient,
                                             tarry__backward_describe(step, index)->shape, 1,
                                             TARRY_NONE));
}

/* Two sums over the seed give the gradients of all four lists. */
static tarry_error *batch_norm(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *seed = tarry_backward_seed(step, 0), *lists[BIAS];
    tarry_dtype dtype = seed->dtype;
    for (size_t i = MEAN; i <= BIAS; i++)
        dtype = tarry_dtype_promote(dtype, tarry__backward_describe(step, i)->dtype);
    for (size_t i = VARIANCE; i < BIAS; i++)
        lists[i] = tarry__by_channel(scope, tarry_backward_input(step, i), dtype, seed->ndim);
    tarry_array *epsilon = tarry_scope_scalar(scope, tarry_backward_attr(step, 0)->real, dtype);
    tarry_array *deviation = tarry_op_sqrt(scope, tarry_op_add(scope, lists[VARIANCE], epsilon));
    tarry_array *scale = tarry_op_divide(scope, lists[WEIGHT], deviation);
    if (tarry_backward_wants(step, MEAN) || tarry_backward_wants(step, BIAS)) {
        tarry_array *sums = sum_by_channel(scope, seed, dtype);
        give_by_channel(scope, step, BIAS, sums);
        give_by_channel(scope, step, MEAN,
                        tarry_op_negative(scope, tarry_op_multiply(scope, sums, scale)));
    }
    if (tarry_backward_wants(step, VARIANCE) || tarry_backward_wants(step, WEIGHT)) {
        tarry_array *mean = tarry__by_channel(scope, tarry_backward_input(step, MEAN), dtype,
                                              seed->ndim),
                    *power = NULL;
        tarry_array *sums = sum_by_channel(
            scope,
            tarry__centre_and_scale(scope, tarry_backward_input(step, X), mean, seed, &power),
            dtype);
        tarry_array *slope =
            tarry_op_multiply(scope, tarry_op_divide(scope, sums, deviation), power);
        give_by_channel(scope, step, WEIGHT, slope);
        tarry_array *twice =
            tarry_op_multiply(scope, slope, tarry_op_divide(scope, scale, deviation));
        give_by_channel(scope, step, VARIANCE,
                        tarry_op_multiply(scope, twice, tarry_scope_scalar(scope, -0.5, dtype)));
    }
    if (tarry_backward_wants(step, X))
        tarry_backward_give(step, X, tarry_op_multiply(scope, seed, scale));
    return NULL;
}

const tarry__gradient_rule tarry__layer_rules[] = {
    {&tarry__op_batch_norm, .fn = batch_norm,
     .saves = {TARRY__SAVES_REST, TARRY__SAVES_REST, TARRY__SAVES_INPUTS}},
    {&tarry__op_layer_norm, .fn = norm,
     .saves = {TARRY__SAVES_FIRST | TARRY__SAVES_SECOND, TARRY__SAVES_FIRST}},
    {&tarry__op_log_softmax, .fn = log_softmax, .saves = {TARRY__SAVES_OUTPUTS}},
    {&tarry__op_matmul, .fn = matmul, .saves = {TARRY__SAVES_SECOND, TARRY__SAVES_FIRST}},
    {&tarry__op_quantized_matmul, .fn = quantized_matmul, .saves = {TARRY__SAVES_SECOND}},
    {&tarry__op_rms_norm, .fn = norm,
     .saves = {TARRY__SAVES_FIRST | TARRY__SAVES_SECOND, TARRY__SAVES_FIRST}},
    {&tarry__op_rope, .fn = rope, .saves = {TARRY__SAVES_INDICES}},
    {&tarry__op_softmax, .fn = softmax, .saves = {TARRY__SAVES_OUTPUTS},
     .tangent = TARRY__SYMMETRIC},
    {0},
};
