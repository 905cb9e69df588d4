/* Differences between neighbours. */
#include <inttypes.h>

#include "ndarray/ops/compose.h"

/* Joins x with what goes before and after it. An array with no axes there counts as one slice. */
static tarry_array *extend(const tarry__call *call, tarry_scope *scope, tarry_array *const *inputs,
                           size_t axis) {
    tarry__layout slice;
    tarry__layout_set(&slice, call->inputs->dtype, call->inputs->shape, call->inputs->ndim);
    slice.shape[axis] = 1;
    tarry_array *parts[] = {inputs[1], inputs[0], inputs[2]};
    size_t count = 0;
    for (size_t i = 0; i < 3; i++) {
        tarry_array *part = parts[i];
        if (part)
            parts[count++] = tarry_array_ndim(part) > 0
                                 ? part
                                 : tarry_op_broadcast_to(scope, part, slice.shape, slice.ndim);
    }
    return count == 1 ? parts[0] : tarry_op_concat(scope, parts, count, (int64_t)axis);
}

static tarry_array *differ_once(tarry_scope *scope, tarry_array *x, int64_t axis) {
    tarry_array *later = tarry_op_slice(scope, x, axis, 1, TARRY_NONE, 1);
    tarry_array *earlier = tarry_op_slice(scope, x, axis, 0, -1, 1);
    tarry_array *result = tarry_array_dtype(x) == TARRY_BOOL
                              ? tarry_op_not_equal(scope, later, earlier)
                              : tarry_op_subtract(scope, later, earlier);
    tarry_scope_drop(scope, later);
    tarry_scope_drop(scope, earlier);
    return result;
}

static tarry_error *compose_diff(const tarry__call *call, tarry_scope *scope,
                                 tarry_array *const *inputs, tarry_array **result) {
    int64_t order = call->attrs[1].integer;
    if (order < 0)
        return tarry__invalid("n is %" PRId64 ", which is negative", order);
    size_t axis = 0;
    tarry_error *error = tarry__resolve_axis(call->attrs[0].integer, call->inputs->ndim, &axis);
    tarry_array *x = error ? NULL : extend(call, scope, inputs, axis);
    if (!x)
        return error;

    if (order == 0 || order >= tarry_array_shape(x)[axis] || tarry_array_size(x) == 0) {
        *result =
            tarry_op_copy(scope, tarry_op_slice(scope, x, (int64_t)axis, order, TARRY_NONE, 1));
        return NULL;
    }
    const tarry_dtype dtype = tarry_array_dtype(x);
    if (order > 1) /* so that 16-bit floats are rounded once */
        x = tarry__compose_cast(scope, x, tarry__compute_dtype(dtype));
    for (; x && order > 0; order--) {
        tarry_array *next = differ_once(scope, x, (int64_t)axis);
        if (x != inputs[0])
            tarry_scope_drop(scope, x);
        x = next;
    }
    *result = tarry__compose_cast(scope, x, dtype);
    return NULL;
}

TARRY__OP(diff, OTHER,
          "x: any, /, *, prepend: any = none, append: any = none, axis: axis = -1, n: int = 1",
          "Subtracts from each element the one before it, n times over. Bools are compared.") = {
    .compose = compose_diff};
