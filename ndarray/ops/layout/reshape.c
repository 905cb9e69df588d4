/* Reshaping, which gives a view where the strides allow one. */
#include "ndarray/ops/compose.h"

/* Sets the shape, with a dimension of -1 worked out. */
static tarry_error *resolve_shape(tarry__layout *result, const tarry__view *x,
                                  const tarry_value *shape) {
    tarry__layout_set(result, x->dtype, shape->list, shape->count);
    int64_t *unknown = NULL;
    for (size_t axis = 0; axis < result->ndim; axis++) {
        if (result->shape[axis] >= 0)
            continue;
        if (unknown || result->shape[axis] != -1)
            return tarry__invalid("shape %s has a negative dimension other than a single -1",
                                  tarry__format_shape(shape->list, shape->count).text);
        unknown = &result->shape[axis];
        *unknown = 1;
    }
    size_t bytes = 0;
    tarry_error *error = tarry__check_shape(result->dtype, result->shape, result->ndim, &bytes);
    if (error)
        return error;
    int64_t size = tarry__view_size(x);
    int64_t known = tarry__shape_size(result->shape, result->ndim);
    if (unknown ? known == 0 || size % known != 0 : known != size)
        return tarry__invalid("cannot reshape %s to %s", TARRY__SHAPE(x),
                              tarry__format_shape(shape->list, shape->count).text);
    if (unknown)
        *unknown = size / known;
    return NULL;
}

/* Finds strides that visit the elements of `x`, which is not empty, in its own order. Going from
 * the last axis, each new axis has to be cut from one evenly spaced run of old axes. */
static bool find_strides(tarry__layout *result, const tarry__view *x) {
    size_t old = x->ndim;
    int64_t run_length = 1;
    int64_t run_stride = 1;
    for (size_t axis = result->ndim; axis-- > 0;) {
        while (run_length % result->shape[axis] != 0) {
            old--;
            if (run_length == 1)
                run_stride = x->strides[old];
            else if (x->shape[old] != 1 && x->strides[old] != run_length * run_stride)
                return false;
            run_length *= x->shape[old];
        }
        result->strides[axis] = run_stride;
        run_length /= result->shape[axis];
        run_stride *= run_length > 1 ? result->shape[axis] : 1;
    }
    return true;
}

/* Sets the strides of a view with that shape, if there is one. */
static bool lay_over(tarry__layout *layout, const tarry__view *x) {
    if (!tarry__view_is_dense(x))
        return find_strides(layout, x);
    tarry__dense_strides(layout->strides, layout->shape, layout->ndim);
    return true;
}

static bool try_view(const tarry__call *call, tarry__layout *result) {
    tarry_error *error = resolve_shape(result, call->inputs, &call->attrs[0]);
    if (error)
        tarry_error_release(error);
    return !error && !call->attrs[1].integer && lay_over(result, call->inputs);
}

static tarry_error *compose_reshape(const tarry__call *call, tarry_scope *scope,
                                    tarry_array *const *inputs, tarry_array **result) {
    tarry__layout layout = {0};
    tarry_error *error = resolve_shape(&layout, call->inputs, &call->attrs[0]);
    if (error)
        return error;
    const tarry_value *copy = &call->attrs[1];
    bool can_view = lay_over(&layout, call->inputs);
    if (!can_view && copy->kind && !copy->integer)
        return tarry__invalid("the strides of this view of shape %s allow %s only as a copy",
                              TARRY__SHAPE(call->inputs), TARRY__SHAPE(&layout));
    bool copies = !can_view || copy->integer;
    if (copies)
        tarry__dense_strides(layout.strides, layout.shape, layout.ndim);

    tarry_array *base = copies ? tarry_op_copy(scope, inputs[0]) : inputs[0];
    *result = tarry__compose_view(scope, base, &layout);
    return NULL;
}

TARRY__OP(reshape, VIEW, "x: any, /, shape: shape, *, copy: bool = none",
          "Gives the same elements in another shape, where one dimension may be -1.") = {
    .compose = compose_reshape,
    .try_view = try_view,
};
