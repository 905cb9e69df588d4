/* Ops that write the parts of an array that indices or a mask select. Values are broadcast to what
 * is selected, and cast to the array's dtype. Nothing is written before all has been checked. */
#include "ndarray/kernels/index/scatter.h"

#include "ndarray/ops/index/selection.h"

/* A variant is a selector, and maybe this. */
enum {
    ADDS = 1 << 4
};

/* Selects in `x`, which has the shape of the first input. The values are the last input. */
static tarry_error *plan(tarry__selection *selection, const tarry__call *call,
                         const tarry__view *x) {
    *selection = (tarry__selection){.by = call->rules->variant & ~ADDS,
                                    .x = x,
                                    .keys = call->inputs + 1,
                                    .key_count = call->input_count - 2};
    return tarry__selection_init(selection, call->attrs);
}

/* Without their leading axes of size 1, which never matter. */
static tarry__view values_of(const tarry__call *call) {
    tarry__view values = call->inputs[call->input_count - 1];
    for (; values.ndim > 0 && values.shape[0] == 1; values.ndim--) {
        values.shape++;
        values.strides++;
    }
    return values;
}

static tarry_error *check_values(const tarry__call *call, const tarry__layout *picked) {
    tarry__view values = values_of(call);
    if (tarry__broadcasts_to(picked->shape, picked->ndim, values.shape, values.ndim))
        return NULL;
    return tarry__invalid("values of shape %s do not broadcast to a selection of shape %s",
                          TARRY__SHAPE(&call->inputs[call->input_count - 1]), TARRY__SHAPE(picked));
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    if (call->input_count < 3)
        return tarry__invalid("needs x, indices and values, but got %zu arrays", call->input_count);
    const tarry__view *x = &call->inputs[0];
    tarry__selection selection;
    tarry_error *error = plan(&selection, call, x);
    if (error)
        return error;
    /* The count of a mask is not known yet, so any will do. */
    tarry__view values = values_of(call);
    if (selection.by == TARRY__BY_MASK)
        selection.picked.shape[0] = values.ndim > selection.slice_ndim ? values.shape[0] : 1;
    tarry__layout_set(result, x->dtype, x->shape, x->ndim);
    return check_values(call, &selection.picked);
}

static tarry_error *list_elements(tarry__call *call, const tarry__view *slice,
                                  const int64_t **offsets) {
    tarry__view list = {0};
    tarry_error *error = tarry__call_temporary(call, slice, TARRY_I64, &list);
    if (!error)
        tarry__list_offsets(call->team, list.data, tarry__view_size(slice), slice, NULL);
    *offsets = list.data;
    return error;
}

static tarry_error *run(tarry__call *call) {
    tarry__selection selection;
    tarry__scattering job = {.adds = call->rules->variant & ADDS};
    tarry_error *error = plan(&selection, call, call->outputs);
    if (!error)
        error = tarry__selection_locate(&selection, call, &job.to);
    if (!error)
        error = check_values(call, &selection.picked);
    tarry__view all = {.shape = selection.picked.shape, .ndim = selection.picked.ndim};
    if (error || tarry__view_size(&all) == 0)
        return error;

    const tarry__view *slice = &job.to.slice;
    tarry__view given = values_of(call), values = {0};
    job.shared = given.ndim <= slice->ndim;
    error = tarry__call_broadcast(call, &given, job.shared ? slice : &all, slice->dtype, &values);
    job.values = values.data;
    if (!error && !tarry__view_is_dense(slice))
        error = list_elements(call, slice, &job.within);
    return error || tarry__scatter(call->team, &job) ? error : tarry__no_memory();
}

static bool indexed_axis(const tarry__call *call, size_t *axis) {
    tarry__selection selection;
    tarry_error_release(plan(&selection, call, call->inputs));
    return tarry__selection_indexed_axis(&selection, axis);
}

TARRY__OP(scatter, OTHER | UPDATES, "operands...: indices, /",
          "Given x, i, j, ... and values, x after x[i, j, ...] = values. The last repeat wins.") = {
    .infer = infer,
    .run = run,
    .flags = TARRY__CHECKS_DATA,
    .indexed_axis = indexed_axis,
    .variant = TARRY__BY_INDICES};

TARRY__OP(scatter_add, OTHER | UPDATES, "operands...: indices, /",
          "Given x, i, j, ... and values, x with all the values added at [i, j, ...].") = {
    .infer = infer,
    .run = run,
    .flags = TARRY__CHECKS_DATA,
    .indexed_axis = indexed_axis,
    .variant = TARRY__BY_INDICES | ADDS};

TARRY__OP(put_along_axis, OTHER | UPDATES, "x, indices: indices, values, /, *, axis: axis = -1",
          "x with the values where take_along_axis would read. The last repeat wins.") = {
    .infer = infer,
    .run = run,
    .flags = TARRY__CHECKS_DATA,
    .indexed_axis = indexed_axis,
    .variant = TARRY__ALONG_AXIS};

TARRY__OP(masked_scatter, OTHER | UPDATES, "x, mask: mask, values, /",
          "x after x[mask] = values: one value or row for all true elements, or one for each.") = {
    .infer = infer, .run = run, .flags = TARRY__CHECKS_DATA, .variant = TARRY__BY_MASK};
