/* Selecting by arrays of indices. */
#include "ndarray/device/indices.h"
#include "ndarray/kernels/device/gather.h"
#include "ndarray/ops/index/selection.h"

static tarry_error *plan(tarry__selection *selection, const tarry__call *call) {
    tarry__selection_set(selection, call->rules->variant, call->inputs, call->inputs + 1,
                         call->input_count - 1);
    return tarry__selection_init(selection, call->attrs);
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    if (call->input_count < 2)
        return tarry__invalid("needs x and at least one array of indices");
    tarry__selection selection;
    tarry_error *error = plan(&selection, call);
    tarry__layout_set(result, selection.picked.dtype, selection.picked.shape,
                      selection.picked.ndim);
    return error;
}

static tarry_error *run(tarry__call *call) {
    tarry__selection selection;
    tarry_error *error = plan(&selection, call);
    return error ? error : tarry__selection_gather(&selection, call, call->outputs);
}

static bool enqueue(tarry__call *call) {
    tarry__selection selection;
    tarry__slices slices;
    tarry_error_release(plan(&selection, call));
    if (!tarry__selection_locate_on_device(&selection, call, &slices))
        return false;
    tarry__device_gather(call->launcher, call->outputs->data, &slices);
    call->result_bounds = tarry__call_bounds(call, 0);
    return true;
}

static bool indexed_axis(const tarry__call *call, size_t *axis) {
    tarry__selection selection;
    tarry_error_release(plan(&selection, call));
    return tarry__selection_indexed_axis(&selection, axis);
}

TARRY__OP(take, OTHER, "x: any, indices: indices, /, *, axis: axis = none",
          "Selects along an axis by indices. Negative ones count from the end.") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .indexed_axis = indexed_axis,
    .flags = TARRY__CHECKS_DATA,
    .variant = TARRY__ON_AXIS};

TARRY__OP(take_along_axis, OTHER, "x: any, indices: indices, /, *, axis: axis = -1",
          "Selects from each row along the axis by its own indices. The other axes broadcast.") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .indexed_axis = indexed_axis,
    .flags = TARRY__CHECKS_DATA,
    .variant = TARRY__ALONG_AXIS};

TARRY__OP(gather, OTHER, "operands...: indices, /",
          "Given x, i, j, ..., gives x[i, j, ...]. The arrays of indices broadcast together.") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .indexed_axis = indexed_axis,
    .flags = TARRY__CHECKS_DATA,
    .variant = TARRY__BY_INDICES};
