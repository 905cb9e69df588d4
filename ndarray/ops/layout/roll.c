/* Rotating the elements along axes. */
#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/op.h"

/* Adds up the shifts of each axis, modulo its length. With no axes, `x` is the flattened input. */
static tarry_error *total_shifts(const tarry__call *call, const tarry__view *x, int64_t *totals) {
    const tarry_value *shifts = &call->attrs[0], *axes = &call->attrs[1];
    bool flat = axes->kind == TARRY_VALUE_NONE;
    size_t axis_count = flat ? 1 : axes->count;
    if (shifts->count != axis_count && shifts->count != 1 && axis_count != 1)
        return tarry__invalid("shift %s does not match axis %s",
                              tarry__format_shape(shifts->list, shifts->count).text,
                              tarry__format_shape(axes->list, axes->count).text);
    size_t count = shifts->count == 1 ? axis_count : shifts->count;
    for (size_t i = 0, axis = 0; i < count; i++) {
        tarry_error *error =
            flat ? NULL : tarry__resolve_axis(axes->list[i % axis_count], x->ndim, &axis);
        if (error)
            return error;
        int64_t length = x->shape[axis];
        if (length == 0)
            continue;
        int64_t shift = shifts->list[i % shifts->count] % length;
        totals[axis] += shift > 0 ? shift - length : shift;
        totals[axis] += totals[axis] < 0 ? length : 0;
    }
    return NULL;
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    tarry__layout_set(result, x->dtype, x->shape, x->ndim);
    int64_t shifts[TARRY_MAX_NDIM] = {0};
    return call->attrs[1].kind == TARRY_VALUE_NONE ? NULL : total_shifts(call, x, shifts);
}

/* Each shifted axis is cut in two. Of those axes, the block takes the part that wraps around where
 * `wrapped` has a bit. */
static void move_block(const tarry__team *team, tarry__view to, tarry__view from,
                       const int64_t *shifts, uint32_t wrapped) {
    int64_t shape[TARRY_MAX_NDIM];
    for (size_t axis = 0; axis < from.ndim; axis++) {
        int64_t rest = from.shape[axis] - shifts[axis];
        bool wraps = wrapped >> axis & 1;
        shape[axis] = wraps ? shifts[axis] : rest;
        if (wraps)
            from.data = tarry__view_at(&from, rest * from.strides[axis]);
        else
            to.data = tarry__view_at(&to, shifts[axis] * to.strides[axis]);
    }
    to.shape = from.shape = shape;
    tarry__copy(team, &to, &from);
}

static tarry_error *run(tarry__call *call) {
    tarry__view from = call->inputs[0], to = call->outputs[0];
    const int64_t size = tarry__view_size(&to), one = 1;
    tarry_error *error = NULL;
    if (call->attrs[1].kind == TARRY_VALUE_NONE && from.ndim != 1) {
        error = tarry__call_dense(call, call->inputs, from.dtype, &from);
        from = (tarry__view){from.data, &size, &one, 1, from.dtype};
        to = (tarry__view){to.data, &size, &one, 1, to.dtype};
    }
    int64_t shifts[TARRY_MAX_NDIM] = {0};
    if (!error)
        error = total_shifts(call, &from, shifts);
    if (error)
        return error;

    uint32_t shifted = 0;
    for (size_t axis = 0; axis < from.ndim; axis++)
        shifted |= (uint32_t)(shifts[axis] != 0) << axis;
    move_block(call->team, to, from, shifts, 0);
    for (uint32_t subset = shifted; subset; subset = (subset - 1) & shifted)
        move_block(call->team, to, from, shifts, subset);
    return NULL;
}

TARRY__OP(roll, OTHER, "x: any, /, shift: ints, *, axis: axes = none",
          "Shifts the elements along the axes, wrapping around. With none, as if x were flat.") = {
    .infer = infer, .run = run};
