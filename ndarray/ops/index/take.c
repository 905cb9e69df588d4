/* Selecting by arrays of indices. */
#include "ndarray/kernels/index/take.h"

#include "ndarray/ops/index/selection.h"

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = &call->inputs[0], *indices = &call->inputs[1];
    size_t axis = 0;
    tarry_error *error = tarry__resolve_vector_axis(&call->attrs[0], x, &axis);
    if (error)
        return error;
    if (x->ndim - 1 + indices->ndim > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "%zu dimensions are more than the limit of %d",
                             x->ndim - 1 + indices->ndim, TARRY_MAX_NDIM);

    tarry__layout_set(result, x->dtype, x->shape, axis);
    for (size_t i = 0; i < indices->ndim; i++)
        result->shape[result->ndim++] = indices->shape[i];
    for (size_t i = axis + 1; i < x->ndim; i++)
        result->shape[result->ndim++] = x->shape[i];
    return NULL;
}

static tarry_error *run(tarry__call *call) {
    const tarry__view *x = &call->inputs[0];
    tarry__view indices;
    size_t axis = 0;
    tarry_error *error = tarry__resolve_vector_axis(&call->attrs[0], x, &axis);
    if (!error)
        error = tarry__read_indices(call, &call->inputs[1], axis, x->shape[axis], &indices);
    if (!error && tarry__view_size(call->outputs) > 0)
        tarry__take(call->team, call->outputs[0].data, x, axis, indices.data,
                    tarry__view_size(&indices));
    return error;
}

static bool indexed_axis(const tarry__call *call, size_t *axis) {
    tarry_error_release(tarry__resolve_vector_axis(&call->attrs[0], call->inputs, axis));
    return true;
}

TARRY__OP(take, OTHER, "x, indices: indices, /, *, axis: axis = none",
          "Selects along an axis by indices. Negative ones count from the end.") = {
    .infer = infer, .run = run, .indexed_axis = indexed_axis, .flags = TARRY__CHECKS_DATA};

static tarry_error *plan(tarry__selection *selection, const tarry__call *call) {
    *selection = (tarry__selection){.by = call->rules->variant,
                                    .x = call->inputs,
                                    .keys = call->inputs + 1,
                                    .key_count = call->input_count - 1};
    return tarry__selection_init(selection, call->attrs);
}

static tarry_error *infer_gather(const tarry__call *call, tarry__layout *result) {
    if (call->input_count < 2)
        return tarry__invalid("needs x and at least one array of indices");
    tarry__selection selection;
    tarry_error *error = plan(&selection, call);
    *result = selection.picked;
    return error;
}

static tarry_error *run_gather(tarry__call *call) {
    tarry__selection selection;
    tarry_error *error = plan(&selection, call);
    return error ? error : tarry__selection_gather(&selection, call);
}

static bool indexed_axis_of_gather(const tarry__call *call, size_t *axis) {
    tarry__selection selection;
    tarry_error_release(plan(&selection, call));
    return tarry__selection_indexed_axis(&selection, axis);
}

TARRY__OP(take_along_axis, OTHER, "x, indices: indices, /, *, axis: axis = -1",
          "Selects from each row along the axis by its own indices. The other axes broadcast.") = {
    .infer = infer_gather,
    .run = run_gather,
    .indexed_axis = indexed_axis_of_gather,
    .flags = TARRY__CHECKS_DATA,
    .variant = TARRY__ALONG_AXIS};

TARRY__OP(gather, OTHER, "operands...: indices, /",
          "Given x, i, j, ..., gives x[i, j, ...]. The arrays of indices broadcast together.") = {
    .infer = infer_gather,
    .run = run_gather,
    .indexed_axis = indexed_axis_of_gather,
    .flags = TARRY__CHECKS_DATA,
    .variant = TARRY__BY_INDICES};
