/* Basic indexing: views that select by integers and slices. */
#include <inttypes.h>

#include "ndarray/ops/compose.h"

/* An end of a slice, clamped as Python does: to [0, length] going up, and one less going down. */
static int64_t clamp_end(int64_t end, int64_t length, bool down, bool from_the_top) {
    int64_t lowest = down ? -1 : 0;
    int64_t highest = length + lowest;
    if (end == TARRY_NONE)
        return from_the_top ? highest : lowest;
    int64_t index = end < 0 ? end + length : end;
    if (index < lowest)
        return lowest;
    return index > highest ? highest : index;
}

/* `slice` is the start, the stop and the step, any of which may be TARRY_NONE. */
static tarry_error *slice_axis(tarry__layout *layout, size_t axis, const int64_t *slice) {
    int64_t step = slice[2] == TARRY_NONE ? 1 : slice[2];
    if (step == 0)
        return tarry__invalid("the step is 0");
    bool down = step < 0;
    int64_t start = clamp_end(slice[0], layout->shape[axis], down, down);
    int64_t stop = clamp_end(slice[1], layout->shape[axis], down, !down);
    int64_t distance = down ? start - stop : stop - start;
    int64_t length = distance <= 0 ? 0
                     : step == 1   ? distance
                                   : 1 + (down ? 1 - distance : distance - 1) / step;
    layout->shape[axis] = length;
    if (length > 0)
        layout->offset += start * layout->strides[axis];
    if (length > 1)
        layout->strides[axis] *= step;
    return NULL;
}

static tarry_error *view_slice(const tarry__call *call, tarry__layout *result) {
    size_t axis = 0;
    tarry_error *error = tarry__resolve_axis(call->attrs[0].integer, result->ndim, &axis);
    int64_t slice[3];
    for (size_t i = 0; i < 3; i++) {
        const tarry_value *given = &call->attrs[1 + i];
        slice[i] = given->kind == TARRY_VALUE_NONE
                       ? TARRY_NONE
                       : given->integer + (given->integer == TARRY_NONE);
    }
    return error ? error : slice_axis(result, axis, slice);
}

TARRY__OP(slice, VIEW, "x: any, /, axis: axis, start: int = none, stop: int = none, step: int = 1",
          "Takes start:stop:step along one axis, as Python does.") = {.view = view_slice};

/* How many entries of a key an item takes. */
static size_t item_size(int64_t kind) {
    if (kind == TARRY_INDEX_SLICE)
        return 4;
    return kind == TARRY_INDEX_INTEGER ? 2 : 1;
}

/* Checks the form of a key, and counts the axes that it leaves to an ellipsis. */
static tarry_error *check_key(const tarry_value *key, size_t ndim, size_t *unnamed) {
    size_t named = 0, ellipses = 0;
    for (size_t at = 0; at < key->count; at += item_size(key->list[at])) {
        int64_t kind = key->list[at];
        if (kind < TARRY_INDEX_INTEGER || kind > TARRY_INDEX_ELLIPSIS)
            return tarry__invalid("key[%zu] is %" PRId64 ", which starts no item", at, kind);
        if (at + item_size(kind) > key->count)
            return tarry__invalid("the key ends inside the item at key[%zu]", at);
        named += kind == TARRY_INDEX_INTEGER || kind == TARRY_INDEX_SLICE;
        ellipses += kind == TARRY_INDEX_ELLIPSIS;
    }
    if (ellipses > 1)
        return tarry__bad_index("the key has more than one ellipsis");
    if (named > ndim)
        return tarry__bad_index("%zu indices are too many for %zu dimensions", named, ndim);
    *unnamed = ndim - named;
    return NULL;
}

/* Passes the next `count` axes of `x` on to the result. */
static tarry_error *keep_axes(tarry__layout *result, const tarry__view *x, size_t *axis,
                              size_t count) {
    tarry_error *error = NULL;
    for (size_t end = *axis + count; !error && *axis < end; ++*axis)
        error = tarry__layout_append(result, x->shape[*axis], x->strides[*axis]);
    return error;
}

static tarry_error *apply_integer(tarry__layout *result, const tarry__view *x, size_t axis,
                                  int64_t index) {
    int64_t length = x->shape[axis];
    if (index < -length || index >= length)
        return tarry__bad_index("index %" PRId64 " is out of range for axis %zu of size %" PRId64,
                                index, axis, length);
    result->offset += (index < 0 ? index + length : index) * x->strides[axis];
    return NULL;
}

static tarry_error *apply_slice(tarry__layout *result, const tarry__view *x, size_t *axis,
                                const int64_t *slice) {
    tarry_error *error = keep_axes(result, x, axis, 1);
    return error ? error : slice_axis(result, result->ndim - 1, slice);
}

static tarry_error *view_index(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    const tarry_value *key = &call->attrs[0];
    size_t unnamed = 0, axis = 0;
    tarry_error *error = check_key(key, x->ndim, &unnamed);
    result->ndim = 0;
    for (size_t at = 0; !error && at < key->count; at += item_size(key->list[at])) {
        const int64_t *item = &key->list[at];
        if (item[0] == TARRY_INDEX_INTEGER)
            error = apply_integer(result, x, axis++, item[1]);
        else if (item[0] == TARRY_INDEX_SLICE)
            error = apply_slice(result, x, &axis, item + 1);
        else if (item[0] == TARRY_INDEX_NEW_AXIS)
            error = tarry__layout_append(result, 1, 1);
        else
            error = keep_axes(result, x, &axis, unnamed);
    }
    return error ? error : keep_axes(result, x, &axis, x->ndim - axis);
}

TARRY__OP(index, VIEW, "x: any, /, key: ints",
          "Applies integers, slices, new axes and an ellipsis, given as TARRY_INDEX_ items.") = {
    .view = view_index};

static tarry_error *count_unstack(const tarry__call *call, size_t *count) {
    size_t axis = 0;
    tarry_error *error = tarry__resolve_axis(call->attrs[0].integer, call->inputs->ndim, &axis);
    if (!error)
        *count = (size_t)call->inputs->shape[axis];
    return error;
}

static tarry_error *compose_unstack(const tarry__call *call, tarry_scope *scope,
                                    tarry_array *const *inputs, tarry_array **results) {
    const tarry__view *x = call->inputs;
    tarry__layout part = {.dtype = x->dtype};
    size_t axis = 0;
    tarry_error *error = tarry__resolve_axis(call->attrs[0].integer, x->ndim, &axis);
    for (size_t kept = 0; !error && kept < x->ndim; kept++) {
        if (kept != axis)
            error = tarry__layout_append(&part, x->shape[kept], x->strides[kept]);
    }
    for (int64_t i = 0; !error && i < x->shape[axis]; i++) {
        part.offset = i * x->strides[axis];
        results[i] = tarry__compose_view(scope, inputs[0], &part);
    }
    return error;
}

TARRY__OP(unstack, VIEW, "x: any, /, *, axis: axis = 0 -> views...",
          "Gives one view for each position along the axis, without that axis.") = {
    .compose = compose_unstack, .count = count_unstack};
