/* Ops that give another view of the same chunk. They queue nothing. */
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/compose.h"

static tarry_error *view_permute_dims(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    const tarry_value *axes = &call->attrs[0];
    if (axes->count != x->ndim)
        return tarry__invalid("axes %s do not match shape %s",
                              tarry__format_shape(axes->list, axes->count).text, TARRY__SHAPE(x));
    uint32_t mask = 0;
    tarry_error *error = tarry__resolve_axes(axes, x->ndim, &mask);
    for (size_t to = 0, from = 0; !error && to < x->ndim; to++) {
        error = tarry__resolve_axis(axes->list[to], x->ndim, &from);
        result->shape[to] = x->shape[from];
        result->strides[to] = x->strides[from];
    }
    return error;
}

TARRY__OP(permute_dims, VIEW, "x: any, /, axes: axes",
          "Reorders the axes.") = {.view = view_permute_dims};

static tarry_error *view_matrix_transpose(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    if (x->ndim < 2)
        return tarry__invalid("shape %s has fewer than 2 dimensions", TARRY__SHAPE(x));
    for (size_t i = 1; i <= 2; i++) {
        result->shape[x->ndim - i] = x->shape[x->ndim - 3 + i];
        result->strides[x->ndim - i] = x->strides[x->ndim - 3 + i];
    }
    return NULL;
}

TARRY__OP(matrix_transpose, VIEW, "x: any, /",
          "Swaps the last two axes.") = {.view = view_matrix_transpose};

static tarry_error *view_expand_dims(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    const size_t ndim = x->ndim + call->attrs[0].count;
    if (ndim > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "%zu dimensions are more than the limit of %d", ndim,
                             TARRY_MAX_NDIM);
    uint32_t added = 0;
    tarry_error *error = tarry__resolve_axes(&call->attrs[0], ndim, &added);
    result->ndim = ndim;
    for (size_t to = 0, from = 0; !error && to < ndim; to++) {
        const bool is_new = added >> to & 1;
        result->shape[to] = is_new ? 1 : x->shape[from];
        result->strides[to] = is_new ? 1 : x->strides[from++];
    }
    return error;
}

TARRY__OP(expand_dims, VIEW, "x: any, /, axis: axis or axes = 0",
          "Inserts axes of length 1, at those places of the result.") = {.view = view_expand_dims};

static tarry_error *view_broadcast_to(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    tarry__layout_set(result, x->dtype, call->attrs[0].list, call->attrs[0].count);
    if (!tarry__broadcasts_to(result->shape, result->ndim, x->shape, x->ndim))
        return tarry__invalid("shape %s does not broadcast to %s", TARRY__SHAPE(x),
                              TARRY__SHAPE(result));
    size_t added = result->ndim - x->ndim;
    for (size_t axis = 0; axis < result->ndim; axis++) {
        bool repeats = axis < added || x->shape[axis - added] != result->shape[axis];
        result->strides[axis] = repeats ? 0 : x->strides[axis - added];
    }
    return NULL;
}

TARRY__OP(broadcast_to, VIEW, "x: any, /, shape: shape",
          "Repeats x to a shape, without copying. A view that repeats cannot be written.") = {
    .view = view_broadcast_to};

static tarry_error *count_broadcast_arrays(const tarry__call *call, size_t *count) {
    *count = call->input_count;
    return NULL;
}

static tarry_error *compose_broadcast_arrays(const tarry__call *call, tarry_scope *scope,
                                             tarry_array *const *inputs, tarry_array **results) {
    tarry__layout common = {0};
    for (size_t i = 0; i < call->input_count; i++) {
        const tarry__view *x = &call->inputs[i];
        tarry__layout before = common;
        if (!tarry__broadcast_with(&common, x->shape, x->ndim))
            return tarry__invalid("shapes %s and %s do not broadcast", TARRY__SHAPE(&before),
                                  TARRY__SHAPE(x));
    }
    for (size_t i = 0; i < call->input_count; i++)
        results[i] = tarry_op_broadcast_to(scope, inputs[i], common.shape, common.ndim);
    return NULL;
}

TARRY__OP(broadcast_arrays, VIEW, "*arrays: any -> views...",
          "Gives one view for each array, in the shape that all broadcast to.") = {
    .compose = compose_broadcast_arrays, .count = count_broadcast_arrays};

static tarry_error *view_flip(const tarry__call *call, tarry__layout *result) {
    uint32_t mask = 0;
    tarry_error *error = tarry__resolve_axes(&call->attrs[0], result->ndim, &mask);
    for (size_t axis = 0; !error && axis < result->ndim; axis++) {
        if (mask >> axis & 1 && result->shape[axis] > 1) {
            result->offset += (result->shape[axis] - 1) * result->strides[axis];
            result->strides[axis] *= -1;
        }
    }
    return error;
}

TARRY__OP(flip, VIEW, "x: any, /, *, axis: axes = none",
          "Reverses the order of the elements along the axes.") = {.view = view_flip};

static tarry_error *view_squeeze(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    uint32_t mask = 0;
    tarry_error *error = tarry__resolve_axes(&call->attrs[0], x->ndim, &mask);
    result->ndim = 0;
    for (size_t axis = 0; !error && axis < x->ndim; axis++) {
        if (!(mask >> axis & 1))
            error = tarry__layout_append(result, x->shape[axis], x->strides[axis]);
        else if (x->shape[axis] != 1)
            error = tarry__invalid("axis %zu of shape %s does not have length 1", axis,
                                   TARRY__SHAPE(x));
    }
    return error;
}

TARRY__OP(squeeze, VIEW, "x: any, /, axis: axes",
          "Removes axes of length 1.") = {.view = view_squeeze};

static tarry_error *view_moveaxis(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    const tarry_value *source = &call->attrs[0], *destination = &call->attrs[1];
    if (source->count != destination->count)
        return tarry__invalid("source %s and destination %s differ in length",
                              tarry__format_shape(source->list, source->count).text,
                              tarry__format_shape(destination->list, destination->count).text);
    uint32_t moved = 0, taken = 0;
    tarry_error *error = tarry__resolve_axes(source, x->ndim, &moved);
    if (!error)
        error = tarry__resolve_axes(destination, x->ndim, &taken);
    if (error)
        return error;

    int64_t ndim = (int64_t)x->ndim, order[TARRY_MAX_NDIM] = {0};
    for (size_t i = 0; i < source->count; i++)
        order[destination->list[i] + (destination->list[i] < 0 ? ndim : 0)] = source->list[i];
    for (int64_t from = 0, to = 0; from < ndim; from++) {
        if (moved >> from & 1)
            continue;
        while (taken >> to & 1)
            to++;
        order[to++] = from;
    }
    tarry_value axes = tarry__list_value(order, x->ndim);
    return view_permute_dims(&(tarry__call){.inputs = x, .attrs = &axes}, result);
}

TARRY__OP(moveaxis, VIEW, "x: any, source: axes, destination: axes, /",
          "Moves axes to new places. The others keep their order.") = {.view = view_moveaxis};
