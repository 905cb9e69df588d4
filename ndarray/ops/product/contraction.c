/* Sums of products over chosen axes, as matrix products. */
#include <inttypes.h>

#include "ndarray/ops/attrs.h"
#include "ndarray/ops/compose.h"

/* One operand of tensordot. */
typedef struct {
    const tarry__view *view;
    int64_t summed[TARRY_MAX_NDIM], kept[TARRY_MAX_NDIM]; /* axes */
    size_t summed_count, kept_count;
} factor;

/* Sorts the axes of the left (0) or right (1) operand into summed and kept ones. */
static tarry_error *split_axes(const tarry__call *call, size_t side, factor *self) {
    const tarry_value *axes = &call->attrs[0];
    const tarry__view *x = &call->inputs[side];
    int64_t ndim = (int64_t)x->ndim, count = axes->count == 1 ? axes->list[0] : axes->count / 2;
    if (axes->count != 1 && axes->count % 2 != 0)
        return tarry__invalid("axes %s are neither a count nor two lists of one length",
                              tarry__format_shape(axes->list, axes->count).text);
    if (count < 0 || count > ndim)
        return tarry__invalid("cannot sum over %" PRId64 " axes of shape %s", count,
                              TARRY__SHAPE(x));
    *self = (factor){.view = x, .summed_count = (size_t)count};
    for (int64_t i = 0; i < count; i++) {
        int64_t by_count = side == 0 ? ndim - count + i : i;
        self->summed[i] = axes->count == 1 ? by_count : axes->list[(int64_t)side * count + i];
    }
    uint32_t mask = 0;
    tarry_value summed = tarry__list_value(self->summed, self->summed_count);
    tarry_error *error = tarry__resolve_axes(&summed, x->ndim, &mask);
    for (int64_t axis = 0; !error && axis < ndim; axis++) {
        if (!(mask >> axis & 1))
            self->kept[self->kept_count++] = axis;
        if (axis < count && self->summed[axis] < 0)
            self->summed[axis] += ndim;
    }
    return error;
}

static tarry_error *infer_tensordot(const factor *left, const factor *right,
                                    tarry__layout *result) {
    const tarry__view *a = left->view, *b = right->view;
    for (size_t i = 0; i < left->summed_count; i++) {
        if (a->shape[left->summed[i]] != b->shape[right->summed[i]])
            return tarry__invalid(
                "axis %" PRId64 " of shape %s and axis %" PRId64 " of shape %s differ in length",
                left->summed[i], TARRY__SHAPE(a), right->summed[i], TARRY__SHAPE(b));
    }
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < left->kept_count; i++)
        error = tarry__layout_append(result, a->shape[left->kept[i]], 0);
    for (size_t i = 0; !error && i < right->kept_count; i++)
        error = tarry__layout_append(result, b->shape[right->kept[i]], 0);
    size_t bytes = 0;
    return error ? error
                 : tarry__check_shape(tarry_dtype_promote(a->dtype, b->dtype), result->shape,
                                      result->ndim, &bytes);
}

/* The matrix whose rows run over the first `row_count` of the axes, and its columns over the rest.
 */
static tarry_array *as_matrix(tarry_scope *scope, tarry_array *x, const int64_t *rows,
                              size_t row_count, const int64_t *columns) {
    size_t ndim = tarry_array_ndim(x);
    int64_t order[TARRY_MAX_NDIM], shape[] = {1, 1};
    for (size_t i = 0; i < ndim; i++) {
        order[i] = i < row_count ? rows[i] : columns[i - row_count];
        shape[i >= row_count] *= tarry_array_shape(x)[order[i]];
    }
    return tarry_op_reshape(scope, tarry_op_permute_dims(scope, x, order, ndim), shape, 2,
                            TARRY_NONE);
}

static tarry_error *compose_tensordot(const tarry__call *call, tarry_scope *scope,
                                      tarry_array *const *inputs, tarry_array **result) {
    factor left = {.view = &call->inputs[0]}, right = {.view = &call->inputs[1]};
    tarry__layout layout = {0};
    tarry_error *error = split_axes(call, 0, &left);
    if (!error)
        error = split_axes(call, 1, &right);
    if (!error)
        error = infer_tensordot(&left, &right, &layout);
    if (error)
        return error;
    tarry_array *a = as_matrix(scope, inputs[0], left.kept, left.kept_count, left.summed);
    tarry_array *b = as_matrix(scope, inputs[1], right.summed, right.summed_count, right.kept);
    *result =
        tarry_op_reshape(scope, tarry_op_matmul(scope, a, b), layout.shape, layout.ndim, false);
    return NULL;
}

TARRY__OP(
    tensordot, PRODUCT, "x1: any, x2: any, /, *, axes: ints = 2",
    "Sums products over a count of inner axes, or over axes of x1 followed by as many of x2.") = {
    .compose = compose_tensordot, .flags = TARRY__READS_IN_TURN};

static tarry_array *conjugate(tarry_scope *scope, tarry_array *x) {
    return x && tarry__is_complex(x->dtype) ? tarry_op_conj(scope, x) : x;
}

static tarry_array *dot_rows(tarry_scope *scope, tarry_array *a, tarry_array *b) {
    if (tarry_array_ndim(a) == 1 || tarry_array_ndim(b) == 1)
        return tarry_array_ndim(b) == 1 ? tarry_op_matmul(scope, a, b)
                                        : tarry_op_matmul(scope, b, a);
    tarry_array *rows = tarry_op_expand_dims(scope, a, -2);
    tarry_array *products = tarry_op_matmul(scope, rows, tarry_op_expand_dims(scope, b, -1));
    return tarry_op_squeeze(scope, products, (const int64_t[]){-2, -1}, 2);
}

static tarry_error *compose_vecdot(const tarry__call *call, tarry_scope *scope,
                                   tarry_array *const *inputs, tarry_array **result) {
    const tarry__view *views = call->inputs;
    const int64_t *axis = &call->attrs[0].integer, last = -1;
    size_t places[2] = {0};
    tarry_error *error = tarry__resolve_axis(*axis, views[0].ndim, &places[0]);
    if (!error)
        error = tarry__resolve_axis(*axis, views[1].ndim, &places[1]);
    if (error)
        return error;
    if (views[0].shape[places[0]] != views[1].shape[places[1]])
        return tarry__invalid("shapes %s and %s differ along axis %" PRId64,
                              TARRY__SHAPE(&views[0]), TARRY__SHAPE(&views[1]), *axis);

    /* These steps fuse, so the conjugate is never stored. */
    if (tarry__is_complex(views[0].dtype) && TARRY__SAME_SHAPE(&views[0], &views[1])) {
        tarry_array *terms = tarry_op_multiply(scope, tarry_op_conj(scope, inputs[0]), inputs[1]);
        *result = tarry_op_sum(scope, terms, axis, 1, TARRY_NO_DTYPE, false);
        return NULL;
    }
    tarry_array *a = tarry_op_moveaxis(scope, inputs[0], axis, 1, &last, 1);
    tarry_array *b = tarry_op_moveaxis(scope, inputs[1], axis, 1, &last, 1);
    /* The conjugate is a copy, so the smaller operand takes it. */
    if (tarry_array_size(inputs[1]) < tarry_array_size(inputs[0]) &&
        tarry__is_complex(views[0].dtype))
        *result = conjugate(scope, dot_rows(scope, a, conjugate(scope, b)));
    else
        *result = dot_rows(scope, conjugate(scope, a), b);
    return NULL;
}

TARRY__OP(vecdot, PRODUCT, "x1: any, x2: any, /, *, axis: axis = -1",
          "Gives the dot products along an axis, with x1 conjugated. The other axes broadcast.") = {
    .compose = compose_vecdot, .flags = TARRY__READS_IN_TURN};
