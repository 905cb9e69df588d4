/* Finds the taps along each axis, and gathers each combination of them. */
#include "graph/onnx/ops/layers/sampler.h"

#include <math.h>

enum {
    MOST_TAPS = 4,
    MOST_GATHERS = 256
};

typedef struct {
    tarry_array *offsets[MOST_TAPS]; /* in rows of the table; far below 0 for the zeros */
    tarry_array *weights[MOST_TAPS]; /* none for the nearest */
} axis_taps;

tarry_error *tarry__sampler_check(const tarry_array *x, int taps) {
    if (x->ndim < 3 || tarry__axes_size(x, 2, x->ndim) == 0)
        return tarry__invalid("shape %s is not a batch, channels and spatial axes with elements",
                              TARRY__SHAPE(x));
    if (pow(taps, x->ndim - 2) > MOST_GATHERS)
        return tarry__errorf(TARRY_ERR_LIMIT, "shape %s has too many axes to interpolate along",
                             TARRY__SHAPE(x));
    return NULL;
}

static int64_t count_places(const tarry_array *x) {
    return x->shape[0] * tarry__axes_size(x, 2, x->ndim);
}

tarry_array *tarry__sampler_table(tarry__eval *eval, tarry_array *x) {
    tarry_scope *scope = eval->scope;
    tarry_array *last = tarry_op_moveaxis(scope, x, &(int64_t){1}, 1, &(int64_t){-1}, 1);
    tarry_array *parts[] = {
        tarry_op_reshape(scope, last, (int64_t[]){count_places(x), x->shape[1]}, 2, TARRY_NONE),
        tarry_op_zeros(scope, (int64_t[]){1, x->shape[1]}, 2, x->dtype)};
    return tarry_op_concat(scope, parts, 2, 0);
}

tarry_array *tarry__eval_indices(tarry__eval *eval, tarry_array *indices, int64_t length) {
    tarry_scope *scope = eval->scope;
    indices = tarry__compose_cast(scope, indices, TARRY_I64);
    return tarry_op_where(scope, tarry_op_less(scope, indices, tarry__eval_index(eval, 0)),
                          tarry_op_subtract(scope, indices, tarry__eval_index(eval, length)),
                          indices);
}

static tarry_array *offset_of(const tarry__sampler *self, tarry_array *index, size_t axis) {
    tarry__eval *eval = self->eval;
    tarry_scope *scope = eval->scope;
    const int64_t length = self->x->shape[axis], is_on = self->edge == TARRY__EDGE_MIRROR_ON;
    tarry_array *inside = NULL;
    if (self->edge >= TARRY__EDGE_MIRROR_BEYOND && length > 1) {
        const int64_t period = 2 * (length - is_on);
        inside = tarry_op_remainder(scope, index, tarry__eval_index(eval, period));
        inside = tarry_op_minimum(
            scope, inside,
            tarry_op_subtract(scope, tarry__eval_index(eval, period - !is_on), inside));
    } else {
        inside = tarry_op_clip(scope, index, tarry__eval_index(eval, 0),
                               tarry__eval_index(eval, length - 1));
    }
    tarry_array *offset = tarry_op_multiply(
        scope, inside, tarry__eval_index(eval, tarry__axes_size(self->x, axis + 1, self->x->ndim)));
    return self->edge != TARRY__EDGE_ZEROS
               ? offset
               : tarry_op_where(scope, tarry_op_equal(scope, inside, index), offset,
                                tarry__eval_index(eval, -count_places(self->x)));
}

/* Keys' cubic with the slope -0.75, at the distances `near` and 1 + `near`. `rest` is 1 - `near`.
 */
static void weigh_cubic(tarry__eval *eval, tarry_array *near, tarry_array *rest,
                        tarry_array **inner, tarry_array **outer) {
    tarry_scope *scope = eval->scope;
    tarry_array *curve = tarry_op_multiply(scope, tarry_op_square(scope, near),
                                           tarry__eval_affine(eval, near, 1.25, -2.25));
    *inner = tarry__eval_affine(eval, curve, 1, 1);
    *outer = tarry__eval_scale(eval, tarry_op_multiply(scope, near, tarry_op_square(scope, rest)),
                               -0.75);
}

static axis_taps find_taps(const tarry__sampler *self, tarry_array *at, size_t axis) {
    tarry__eval *eval = self->eval;
    tarry_scope *scope = eval->scope;
    axis_taps found = {0};
    if (self->edge < TARRY__EDGE_MIRROR_BEYOND)
        at = tarry__eval_between(eval, at, -MOST_TAPS, (double)self->x->shape[axis] + MOST_TAPS);
    tarry_array *whole = self->taps == 1 ? tarry_op_round(scope, at) : tarry_op_floor(scope, at);
    tarry_array *index = tarry_op_astype(scope, whole, TARRY_I64);
    for (int i = 0; i < self->taps; i++)
        found.offsets[i] = offset_of(
            self, tarry_op_add(scope, index, tarry__eval_index(eval, i - (self->taps - 1) / 2)),
            axis);
    if (self->taps == 1)
        return found;
    tarry_array *past = found.weights[1] = tarry_op_subtract(scope, at, whole);
    tarry_array *rest = found.weights[0] = tarry__eval_affine(eval, past, -1, 1);
    if (self->taps == MOST_TAPS) {
        weigh_cubic(eval, past, rest, &found.weights[1], &found.weights[0]);
        weigh_cubic(eval, rest, past, &found.weights[2], &found.weights[3]);
    }
    return found;
}

tarry_array *tarry__sample(const tarry__sampler *self, tarry_array *const *positions) {
    tarry__eval *eval = self->eval;
    tarry_scope *scope = eval->scope;
    const size_t axes = self->x->ndim - 2U;
    axis_taps taps[TARRY_MAX_NDIM];
    int gathers = 1;
    for (size_t i = 0; i < axes; i++, gathers *= self->taps)
        taps[i] = find_taps(self, positions[i], 2 + i);
    tarry_array *result = NULL;
    tarry_array *starts = tarry_op_multiply(
        scope, self->items, tarry__eval_index(eval, tarry__axes_size(self->x, 2, self->x->ndim)));
    for (int gather = 0; gather < gathers; gather++) {
        tarry_array *rows = starts, *weight = NULL;
        for (int i = 0, rest = gather; i < (int)axes; i++, rest /= self->taps) {
            tarry_array *factor = taps[i].weights[rest % self->taps];
            rows = tarry_op_add(scope, rows, taps[i].offsets[rest % self->taps]);
            weight = weight ? tarry_op_multiply(scope, weight, factor) : factor;
        }
        tarry_array *term = tarry_op_take(
            scope, self->table, tarry_op_maximum(scope, rows, tarry__eval_index(eval, -1)), 0);
        if (weight)
            term = tarry_op_multiply(scope, term, tarry_op_expand_dims(scope, weight, -1));
        result = !result
                     ? term
                     : (self->takes_largest ? tarry_op_maximum : tarry_op_add)(scope, result, term);
    }
    return result;
}
