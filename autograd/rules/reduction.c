/* Gradient rules of the ops that reduce or accumulate along axes. */
#include <float.h>
#include <math.h>

#include "autograd/core/backward_step.h"
#include "ndarray/ops/compose.h"
#include "ndarray/ops/scope.h"

/* A recorded reduction. `shape` is the result's with the reduced axes kept, and so is the seed's.
 */
typedef struct {
    const tarry__view *input;
    int64_t axes[TARRY_MAX_NDIM], shape[TARRY_MAX_NDIM];
    size_t axis_count;
    int64_t count; /* of the elements behind each result */
    tarry_array *seed;
} reduction;

static tarry_error *recall(reduction *self, tarry_scope *scope, const tarry_backward *step) {
    const tarry__view *x = tarry__backward_describe(step, 0);
    *self = (reduction){.input = x, .count = 1};
    uint32_t mask = 0;
    tarry_error *error = tarry__resolve_axes(tarry_backward_attr(step, 0), x->ndim, &mask);
    for (size_t axis = 0; axis < x->ndim; axis++) {
        self->shape[axis] = mask >> axis & 1 ? 1 : x->shape[axis];
        if (mask >> axis & 1) {
            self->axes[self->axis_count++] = (int64_t)axis;
            self->count *= x->shape[axis];
        }
    }
    self->seed =
        tarry_op_reshape(scope, tarry_backward_seed(step, 0), self->shape, x->ndim, TARRY_NONE);
    return error;
}

/* The cast comes before the gradient is broadcast, while it is still small. */
static tarry_array *for_input(tarry_scope *scope, const reduction *self, tarry_array *x) {
    return tarry__gradient_cast(scope, x, tarry__compute_dtype(self->input->dtype));
}

static tarry_array *over_count(tarry_scope *scope, const reduction *self, tarry_array *x,
                               double count) {
    tarry_dtype dtype = tarry__real_dtype(tarry__compute_dtype(self->input->dtype));
    return tarry_op_divide(scope, x, tarry_scope_scalar(scope, count, dtype));
}

static tarry_error *sum_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    reduction self;
    tarry_error *error = recall(&self, scope, step);
    if (!error && !tarry__truncates(tarry_backward_attr(step, 1)))
        tarry_backward_give(step, 0, for_input(scope, &self, self.seed));
    return error;
}

static tarry_error *mean_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    reduction self;
    tarry_error *error = recall(&self, scope, step);
    if (error)
        return error;
    tarry_array *part = over_count(scope, &self, self.seed, (double)self.count);
    tarry_backward_give(step, 0, for_input(scope, &self, part));
    return NULL;
}

typedef tarry_array *(*extreme_fn)(tarry_scope *scope, tarry_array *x, const int64_t *axes,
                                   size_t axis_count, bool keepdims);

/* The elements that tie for a result share its gradient. The result is found again, since the
 * recorded one may have been rounded to another dtype. */
static tarry_error *share_among_ties(tarry_scope *scope, tarry_backward *step, extreme_fn find) {
    reduction self;
    tarry_error *error = recall(&self, scope, step);
    if (error)
        return error;
    tarry_array *x = tarry_backward_input(step, 0);
    tarry_array *extreme = find(scope, x, self.axes, self.axis_count, true);
    tarry_array *wins =
        tarry_op_logical_or(scope, tarry_op_equal(scope, x, extreme), tarry_op_isnan(scope, x));
    tarry_array *ties = tarry_op_count_nonzero(scope, wins, self.axes, self.axis_count, true);
    tarry_array *part = for_input(scope, &self, tarry_op_divide(scope, self.seed, ties));
    tarry_backward_give(step, 0,
                        tarry_op_where(scope, wins, part, tarry_scope_scalar(scope, 0, x->dtype)));
    return NULL;
}

static tarry_error *max_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    return share_among_ties(scope, step, tarry_op_max);
}

static tarry_error *min_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    return share_among_ties(scope, step, tarry_op_min);
}

/* (x - mean) / 2, which fits even where the whole deviation does not. The second mean is what
 * the rounding of the first one lost. */
static tarry_array *half_deviations(tarry_scope *scope, const tarry_backward *step,
                                    const reduction *self) {
    tarry_array *x = tarry__widened(scope, tarry_backward_input(step, 0));
    tarry_array *mean = tarry_op_mean(scope, x, self->axes, self->axis_count, true);
    tarry_array *half = tarry_scope_scalar(scope, 0.5, TARRY_F32);
    mean = tarry_op_multiply(scope, mean, half);
    tarry_array *rough = tarry_op_subtract(scope, tarry_op_multiply(scope, x, half), mean);
    return tarry_op_subtract(scope, rough,
                             tarry_op_mean(scope, rough, self->axes, self->axis_count, true));
}

/* seed * factor / (count - correction) */
static tarry_array *seed_share(tarry_scope *scope, const tarry_backward *step,
                               const reduction *self, double factor) {
    double freedom = (double)self->count - tarry_backward_attr(step, 1)->real;
    return over_count(scope, self, self->seed, freedom > 0 ? freedom / factor : NAN);
}

static tarry_error *var_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    reduction self;
    tarry_error *error = recall(&self, scope, step);
    if (error)
        return error;
    tarry_array *share = seed_share(scope, step, &self, 4);
    tarry_backward_give(step, 0,
                        tarry_op_multiply(scope, half_deviations(scope, step, &self), share));
    return NULL;
}

/* Where all the elements are equal there is a kink, as abs has at 0. */
static tarry_error *std_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    reduction self;
    tarry_error *error = recall(&self, scope, step);
    if (error)
        return error;
    tarry_array *std = tarry_op_reshape(scope, tarry_backward_output(step, 0), self.shape,
                                        self.input->ndim, TARRY_NONE);
    std = tarry_op_where(scope, std, std, tarry_scope_scalar(scope, INFINITY, TARRY_F32));
    tarry_array *share = seed_share(scope, step, &self, 2);
    tarry_array *slope = tarry_op_divide(scope, half_deviations(scope, step, &self), std);
    tarry_backward_give(step, 0, tarry_op_multiply(scope, slope, share));
    return NULL;
}

static tarry_array *reversed(tarry_scope *scope, tarry_array *x, int64_t axis) {
    return tarry_op_flip(scope, x, &axis, 1);
}

/* The input of a product, which is holomorphic. */
static tarry_array *wide_conjugate(tarry_scope *scope, const tarry_backward *step) {
    tarry_array *x = tarry_backward_input(step, 0);
    return tarry__conjugate(scope, tarry__compose_cast(scope, x, tarry__widest_dtype(x->dtype)));
}

static tarry_array *products_before(tarry_scope *scope, tarry_array *x, int64_t axis) {
    tarry_array *products = tarry_op_cumulative_prod(scope, x, axis, TARRY_NO_DTYPE, true);
    return tarry_op_slice(scope, products, axis, 0, -1, 1);
}

/* Constants that keep the links in range. Where all the running products of a row fit, but lie so
 * far apart that a stretch between two may not, they are those products' sizes. Elsewhere they
 * are 1.
 */
static tarry_array *link_scales(tarry_scope *scope, tarry_array *x, int64_t axis) {
    x = tarry_op_abs(scope, tarry_op_stop_gradient(scope, x));
    tarry_array *one = tarry_scope_scalar(scope, 1, TARRY_F64);
    tarry_array *has_had_zero =
        tarry_op_cumulative_sum(scope, tarry_op_logical_not(scope, x), axis, TARRY_I64, false);
    tarry_array *sizes = tarry_op_where(
        scope, has_had_zero, one, tarry_op_cumulative_prod(scope, x, axis, TARRY_NO_DTYPE, false));
    tarry_array *least = tarry_op_min(scope, sizes, &axis, 1, true);
    tarry_array *most = tarry_op_max(scope, sizes, &axis, 1, true);
    tarry_array *fits = tarry_op_logical_and(
        scope, tarry_op_isfinite(scope, most),
        tarry_op_greater(scope, least, tarry_scope_scalar(scope, DBL_MIN, TARRY_F64)));
    tarry_array *is_wide = tarry_op_greater(scope, tarry_op_divide(scope, most, least),
                                            tarry_scope_scalar(scope, 0x1p1000, TARRY_F64));
    return tarry_op_where(scope, tarry_op_logical_and(scope, fits, is_wide), sizes, one);
}

/* Each element after the first, as the factor from one scale to the next. */
static tarry_array *links_of(tarry_scope *scope, tarry_array *x, tarry_array *scales,
                             int64_t axis) {
    tarry_array *links = tarry_op_multiply(scope, tarry_op_slice(scope, x, axis, 1, TARRY_NONE, 1),
                                           tarry_op_slice(scope, scales, axis, 0, -1, 1));
    return tarry_op_divide(scope, links, tarry_op_slice(scope, scales, axis, 1, TARRY_NONE, 1));
}

/* An element's slope is the product of those before it and those after it. None is a divisor, so
 * zeros need no care. Either product may be far out of range, and so they are in float64. */
static tarry_error *prod_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    reduction self;
    tarry_error *error = recall(&self, scope, step);
    if (error || self.count == 0 || tarry__truncates(tarry_backward_attr(step, 1)))
        return error;
    size_t count = self.axis_count;
    int64_t last[TARRY_MAX_NDIM];
    for (size_t i = 0; i < count; i++)
        last[i] = (int64_t)(self.input->ndim - count + i);
    tarry_array *x =
        tarry_op_moveaxis(scope, wide_conjugate(scope, step), self.axes, count, last, count);
    if (!x)
        return NULL;
    const int64_t matrix[] = {x->size / self.count, self.count};
    tarry_array *rows = tarry_op_reshape(scope, x, matrix, 2, TARRY_NONE);
    tarry_array *scales = link_scales(scope, rows, 1);
    tarry_array *factors[] = {tarry_op_slice(scope, scales, 1, -1, TARRY_NONE, 1),
                              reversed(scope, links_of(scope, rows, scales, 1), 1)};
    tarry_array *after = tarry_op_cumulative_prod(scope, tarry_op_concat(scope, factors, 2, 1), 1,
                                                  TARRY_NO_DTYPE, false);
    tarry_array *before = tarry_op_divide(scope, products_before(scope, rows, 1), scales);
    tarry_array *slopes = tarry_op_multiply(scope, before, reversed(scope, after, 1));
    slopes = tarry_op_reshape(scope, slopes, x->shape, x->ndim, TARRY_NONE);
    slopes = tarry_op_moveaxis(scope, slopes, last, count, self.axes, count);
    tarry_backward_give(step, 0, tarry_op_multiply(scope, self.seed, slopes));
    return NULL;
}

/* The seed of a running sum or product, without the part for its initial value. */
static tarry_array *running_seed(tarry_scope *scope, const tarry_backward *step, int64_t axis) {
    bool has_initial = tarry_backward_attr(step, 2)->integer;
    return tarry_op_slice(scope, tarry_backward_seed(step, 0), axis, has_initial, TARRY_NONE, 1);
}

static tarry_array *sums_from(tarry_scope *scope, tarry_array *x, int64_t axis) {
    tarry_array *backwards = reversed(scope, x, axis);
    return reversed(scope, tarry_op_cumulative_sum(scope, backwards, axis, TARRY_NO_DTYPE, false),
                    axis);
}

static tarry_error *cumulative_sum_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    int64_t axis = tarry__axis_or_first(tarry_backward_attr(step, 0));
    if (!tarry__truncates(tarry_backward_attr(step, 1)))
        tarry_backward_give(step, 0, sums_from(scope, running_seed(scope, step, axis), axis));
    return NULL;
}

/* A product in which a zero also clears a factor that has overflowed. */
static tarry_array *absorbing_product(tarry_scope *scope, tarry_array *a, tarry_array *b) {
    tarry_array *product = tarry_op_multiply(scope, a, b);
    tarry_array *stands = tarry_op_logical_or(scope, tarry_op_logical_and(scope, a, b),
                                              tarry_op_equal(scope, product, product));
    return tarry_op_where(scope, stands, product, tarry_scope_scalar(scope, 0, TARRY_F64));
}

/* Solves s[i] = terms[i] + links[i] * s[i + 1] in place of the terms.
 * Each round doubles how far an element has looked ahead. */
static void sum_along_links(tarry_scope *scope, tarry_array *terms, tarry_array *links,
                            int64_t axis) {
    const int64_t length = terms->shape[axis < 0 ? axis + terms->ndim : axis];
    for (int64_t reach = 1; reach < length; reach *= 2) {
        size_t owned = scope->count;
        tarry_array *near = tarry_op_slice(scope, terms, axis, 0, -reach, 1);
        tarry_array *far = tarry_op_slice(scope, terms, axis, reach, TARRY_NONE, 1);
        tarry_op_add_into(scope, near, near, absorbing_product(scope, links, far));
        tarry_array *longer =
            absorbing_product(scope, tarry_op_slice(scope, links, axis, 0, -reach, 1),
                              tarry_op_slice(scope, links, axis, reach, TARRY_NONE, 1));
        tarry__scope_drop_since(scope, owned, &longer, 1);
        tarry_scope_drop(scope, links);
        links = longer;
    }
}

/* An element's slope is the product of those before it, times the sum of each later seed by the
 * elements in between. As for prod, no element is divided by, and the work is in float64. */
static tarry_error *cumulative_prod_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    int64_t axis = tarry__axis_or_first(tarry_backward_attr(step, 0));
    if (tarry__truncates(tarry_backward_attr(step, 1)))
        return NULL;
    tarry_array *x = wide_conjugate(scope, step);
    if (!x || x->size == 0)
        return NULL;
    if (x->ndim == 0)
        x = tarry_op_reshape(scope, x, &x->size, 1, TARRY_NONE);
    tarry_array *scales = link_scales(scope, x, axis);
    tarry_array *sums = tarry_op_multiply(scope, running_seed(scope, step, axis), scales);
    tarry_array *links = links_of(scope, x, scales, axis);
    if (!links)
        return NULL;
    sum_along_links(scope, sums, links, axis);
    tarry_array *before = tarry_op_divide(scope, products_before(scope, x, axis), scales);
    tarry_backward_give(step, 0, absorbing_product(scope, before, sums));
    return NULL;
}

const tarry__gradient_rule tarry__reduction_rules[] = {
    {&tarry__op_cumulative_prod, .fn = cumulative_prod_rule, .saves = {TARRY__SAVES_FIRST}},
    {&tarry__op_cumulative_sum, .fn = cumulative_sum_rule, .tangent = TARRY__LINEAR},
    {&tarry__op_max, .fn = max_rule, .saves = {TARRY__SAVES_FIRST}},
    {&tarry__op_mean, .fn = mean_rule, .tangent = TARRY__LINEAR},
    {&tarry__op_min, .fn = min_rule, .saves = {TARRY__SAVES_FIRST}},
    {&tarry__op_prod, .fn = prod_rule, .saves = {TARRY__SAVES_FIRST}},
    {&tarry__op_std, .fn = std_rule, .saves = {TARRY__SAVES_FIRST | TARRY__SAVES_OUTPUTS}},
    {&tarry__op_sum, .fn = sum_rule, .tangent = TARRY__LINEAR},
    {&tarry__op_var, .fn = var_rule, .saves = {TARRY__SAVES_FIRST}},
    {0},
};
