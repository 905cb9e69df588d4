/* Ops that join arrays into one. */
#include "ndarray/device/indices.h"
#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/device/map.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/op.h"

/* Floats come first, so that each integer meets them alone and the order does not matter: int8 and
 * uint8 both fit in float16, though the int16 that they promote to does not. */
static tarry_dtype common_dtype(const tarry__call *call) {
    tarry_dtype dtype = TARRY_BOOL;
    for (size_t i = 0; i < call->input_count; i++) {
        if (tarry__is_inexact(call->inputs[i].dtype))
            dtype = tarry_dtype_promote(dtype, call->inputs[i].dtype);
    }
    for (size_t i = 0; i < call->input_count; i++)
        dtype = tarry_dtype_promote(dtype, call->inputs[i].dtype);
    return dtype;
}

/* Checks that all inputs have one shape, apart from an axis, which may be past the last. */
static tarry_error *check_shapes(const tarry__call *call, size_t free_axis) {
    const tarry__view *first = call->inputs;
    for (size_t i = 1; i < call->input_count; i++) {
        const tarry__view *x = &call->inputs[i];
        bool same = x->ndim == first->ndim;
        for (size_t axis = 0; same && axis < x->ndim; axis++)
            same = axis == free_axis || x->shape[axis] == first->shape[axis];
        if (!same)
            return tarry__invalid("shape %s of arrays[%zu] does not match shape %s of arrays[0]",
                                  TARRY__SHAPE(x), i, TARRY__SHAPE(first));
    }
    return NULL;
}

/* The index of the axis attribute, once it has been checked against `ndim` dimensions. */
static size_t axis_of(const tarry__call *call, size_t ndim) {
    int64_t axis = call->attrs[0].integer;
    return (size_t)(axis < 0 ? axis + (int64_t)ndim : axis);
}

static tarry_error *infer_concat(const tarry__call *call, tarry__layout *result) {
    const tarry__view *first = call->inputs;
    bool flat = call->attrs[0].kind == TARRY_VALUE_NONE;
    size_t axis = 0;
    tarry_error *error =
        flat ? NULL : tarry__resolve_axis(call->attrs[0].integer, first->ndim, &axis);
    if (!error && !flat)
        error = check_shapes(call, axis);
    if (error)
        return error;

    int64_t total = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        const tarry__view *x = &call->inputs[i];
        if (__builtin_add_overflow(total, flat ? tarry__view_size(x) : x->shape[axis], &total))
            return tarry__errorf(TARRY_ERR_LIMIT, "the joined length overflows at arrays[%zu]", i);
    }
    tarry__layout_set(result, common_dtype(call), flat ? &total : first->shape,
                      flat ? 1 : first->ndim);
    result->shape[axis] = total;
    return NULL;
}

static void copy_part(const tarry__call *call, const tarry__view *part, const tarry__view *x,
                      bool is_on_device) {
    if (is_on_device)
        tarry__device_copy(call->launcher, part, x);
    else
        tarry__copy(call->team, part, x);
}

static tarry__index_bounds joined_bounds(const tarry__call *call) {
    tarry__index_bounds all = {INT64_MAX, INT64_MIN, !tarry__is_inexact(call->outputs->dtype)};
    for (size_t i = 0; all.is_known && i < call->input_count; i++) {
        if (tarry__view_size(&call->inputs[i]) == 0)
            continue;
        const tarry__index_bounds own = tarry__call_bounds(call, i);
        all = (tarry__index_bounds){tarry__smaller(all.low, own.low),
                                    tarry__larger(all.high, own.high), own.is_known};
    }
    return all;
}

static void concatenate(const tarry__call *call, bool is_on_device) {
    const tarry__view *out = call->outputs;
    bool flat = call->attrs[0].kind == TARRY_VALUE_NONE;
    size_t axis = axis_of(call, out->ndim);
    int64_t offset = 0, dense[TARRY_MAX_NDIM];
    for (size_t i = 0; i < call->input_count; i++) {
        const tarry__view *x = &call->inputs[i];
        if (flat)
            tarry__dense_strides(dense, x->shape, x->ndim);
        tarry__view part = {tarry__view_at(out, offset), x->shape, flat ? dense : out->strides,
                            x->ndim, out->dtype};
        copy_part(call, &part, x, is_on_device);
        offset += flat ? tarry__view_size(x) : x->shape[axis] * out->strides[axis];
    }
}

static tarry_error *run_concat(tarry__call *call) {
    concatenate(call, false);
    return NULL;
}

/* Channels are joined in any layout, so that the layers on either side keep theirs. */
static void cut_concat(const tarry__call *call, tarry__row_rule *rule) {
    const tarry__view *out = call->outputs;
    const bool joins_channels =
        out->dtype == TARRY_F32 && out->ndim > 2 && axis_of(call, out->ndim) == 1;
    *rule = (tarry__row_rule){rule->frame, .may_fail = true, .work = rule->work,
                              .taste = joins_channels ? TARRY__MAKES_CHANNELS_LAST
                                                      : TARRY__CHANNELS_FIRST};
}

static bool enqueue_concat(tarry__call *call) {
    concatenate(call, true);
    call->result_bounds = joined_bounds(call);
    return true;
}

TARRY__OP(concat, OTHER, "arrays...: any, /, *, axis: axis or none = 0",
          "Joins arrays along an axis. With none, it flattens them first.") = {
    .infer = infer_concat,
    .run = run_concat,
    .enqueue = enqueue_concat,
    .cut = cut_concat,
    .flags = TARRY__COPIES};

static tarry_error *infer_stack(const tarry__call *call, tarry__layout *result) {
    const tarry__view *first = call->inputs;
    size_t place = 0;
    tarry__layout_set(result, common_dtype(call), first->shape, first->ndim);
    tarry_error *error = tarry__resolve_axis(call->attrs[0].integer, first->ndim + 1, &place);
    if (!error)
        error = check_shapes(call, first->ndim);
    if (!error)
        error = tarry__layout_append(result, 0, 0);
    if (error)
        return error;
    for (size_t axis = place; axis < first->ndim; axis++)
        result->shape[axis + 1] = first->shape[axis];
    result->shape[place] = (int64_t)call->input_count;
    return NULL;
}

static void pile(const tarry__call *call, bool is_on_device) {
    const tarry__view *out = call->outputs;
    size_t place = axis_of(call, out->ndim);
    int64_t strides[TARRY_MAX_NDIM];
    for (size_t axis = 0; axis + 1 < out->ndim; axis++)
        strides[axis] = out->strides[axis + (axis >= place)];
    for (size_t i = 0; i < call->input_count; i++) {
        const tarry__view *x = &call->inputs[i];
        tarry__view part = {tarry__view_at(out, (int64_t)i * out->strides[place]), x->shape,
                            strides, x->ndim, out->dtype};
        copy_part(call, &part, x, is_on_device);
    }
}

static tarry_error *run_stack(tarry__call *call) {
    pile(call, false);
    return NULL;
}

static bool enqueue_stack(tarry__call *call) {
    pile(call, true);
    call->result_bounds = joined_bounds(call);
    return true;
}

TARRY__OP(stack, OTHER, "arrays...: any, /, *, axis: axis = 0",
          "Joins arrays of one shape along a new axis.") = {
    .infer = infer_stack, .run = run_stack, .enqueue = enqueue_stack, .flags = TARRY__COPIES};
