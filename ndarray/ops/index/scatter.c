/* Ops that write the parts of an array that indices or a mask select. Values are broadcast to what
 * is selected, and cast to the array's dtype. Nothing is written before all has been checked. */
#include "ndarray/kernels/index/scatter.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/device/map.h"
#include "ndarray/kernels/device/scatter.h"
#include "ndarray/ops/index/selection.h"

/* A variant is a selector, and maybe this. */
enum {
    ADDS = 1 << 4
};

/* Selects in `x`, which has the shape of the first input. The values are the last input. */
static tarry_error *plan(tarry__selection *selection, const tarry__call *call,
                         const tarry__view *x) {
    tarry__selection_set(selection, call->rules->variant & ~ADDS, x, call->inputs + 1,
                         call->input_count - 2);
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
    const tarry_dtype given = call->inputs[call->input_count - 1].dtype;
    if (tarry__is_complex(given) && !tarry__is_complex(x->dtype))
        return tarry__bad_dtype("values of dtype %s do not fit an array of dtype %s",
                                tarry_dtype_name(given), tarry_dtype_name(x->dtype));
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

/* Makes `layout`, which has the shape of the selection, that of the values broadcast to it. */
static void broadcast_values(const tarry__view *values, tarry__layout *layout) {
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        const size_t own = axis + values->ndim - layout->ndim;
        const bool moves = own < values->ndim && values->shape[own] > 1;
        layout->strides[axis] = moves ? values->strides[own] : 0;
    }
}

static void move_before(int64_t *list, size_t from, size_t to) {
    const int64_t moved = list[from];
    memmove(list + to + 1, list + to, (from - to) * sizeof *list);
    list[to] = moved;
}

/* An axis that is taken whole goes first if its steps are longer than any index makes, as the rows
 * do in x[:, i] = values. The writes then follow memory, and threads can take its parts. */
static void order_by_memory(tarry__slices *slices, tarry__layout *values, size_t slice_ndim) {
    int64_t longest = 0;
    for (size_t i = 0; i < slices->index_count; i++)
        longest = tarry__larger(longest, llabs(slices->indices[i].axis.stride));
    for (size_t axis = slices->ndim - slice_ndim, front = 0; axis < slices->ndim; axis++) {
        if (longest == 0 || llabs(slices->strides[axis]) <= longest)
            continue;
        int64_t *const lists[] = {slices->shape, slices->strides, values->shape, values->strides};
        for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
            move_before(lists[i], axis, front);
        for (size_t i = 0; i < slices->index_count; i++)
            move_before(slices->indices[i].steps, axis, front);
        front++;
    }
}

/* Values that are the same for every slice are kept as one. */
static tarry_error *read_values(tarry__call *call, tarry__view values, tarry__scattering *job) {
    tarry__view one = values;
    while (tarry__view_size(&one) > job->to->width && (*one.strides == 0 || *one.shape == 1))
        one = (tarry__view){one.data, one.shape + 1, one.strides + 1, one.ndim - 1, one.dtype};
    job->are_shared = tarry__view_size(&one) == job->to->width;
    tarry_error *error =
        tarry__call_dense(call, job->are_shared ? &one : &values, job->to->dtype, &values);
    job->values = values.data;
    return error;
}

static tarry_error *run(tarry__call *call) {
    tarry__selection selection;
    tarry__mask mask;
    tarry__slices slices;
    tarry__layout *layout = &selection.picked;
    tarry_error *error = plan(&selection, call, call->outputs);
    if (!error)
        error = tarry__selection_check(&selection, call);
    if (!error)
        error = tarry__selection_locate(&selection, call, &mask, &slices);
    if (!error)
        error = check_values(call, layout);
    if (error || tarry__shape_size(layout->shape, layout->ndim) == 0)
        return error;

    const tarry__view given = values_of(call);
    broadcast_values(&given, layout);
    if (selection.by != TARRY__BY_MASK) {
        order_by_memory(&slices, layout, selection.slice_ndim);
        tarry__slices_finish(&slices, NULL, 1);
    }
    tarry__scattering job = {&slices, .adds = call->rules->variant & ADDS};
    error = read_values(
        call, (tarry__view){given.data, layout->shape, layout->strides, layout->ndim, given.dtype},
        &job);
    return error || tarry__scatter(call->team, &job) ? error : tarry__no_memory();
}

static void copy_first_input(const tarry__call *call) {
    const tarry__view *x = call->inputs, *out = call->outputs;
    if (x->data != out->data)
        tarry__device_copy(call->launcher, out, x);
}

static bool enqueue(tarry__call *call) {
    tarry__selection selection;
    tarry__slices slices;
    tarry__layout *layout = &selection.picked;
    tarry_error_release(plan(&selection, call, call->outputs));
    if (!tarry__selection_locate_on_device(&selection, call, &slices))
        return false;
    if (tarry__shape_size(layout->shape, layout->ndim) == 0) {
        copy_first_input(call);
        return true;
    }
    int64_t strides[TARRY_MAX_NDIM];
    tarry__view values = values_of(call);
    broadcast_values(&values, layout);
    values = (tarry__view){values.data, layout->shape, layout->strides, layout->ndim, values.dtype};
    tarry__device_scattering job = {
        &slices, tarry__device_dense(call->launcher, &values, slices.dtype, strides).data,
        .adds = call->rules->variant & ADDS};
    tarry__device_prepare_scatter(call->launcher, &job);
    copy_first_input(call);
    tarry__device_scatter(call->launcher, &job);
    return true;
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
    .enqueue = enqueue,
    .flags = TARRY__CHECKS_DATA,
    .indexed_axis = indexed_axis,
    .variant = TARRY__BY_INDICES};

TARRY__OP(scatter_add, OTHER | UPDATES, "operands...: indices, /",
          "Given x, i, j, ... and values, x with all the values added at [i, j, ...].") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .flags = TARRY__CHECKS_DATA,
    .indexed_axis = indexed_axis,
    .variant = TARRY__BY_INDICES | ADDS};

TARRY__OP(put_along_axis, OTHER | UPDATES,
          "x: any, indices: indices, values: any, /, *, axis: axis = -1",
          "x with the values where take_along_axis would read. The last repeat wins.") = {
    .infer = infer,
    .run = run,
    .enqueue = enqueue,
    .flags = TARRY__CHECKS_DATA,
    .indexed_axis = indexed_axis,
    .variant = TARRY__ALONG_AXIS};

TARRY__OP(masked_scatter, OTHER | UPDATES, "x: any, mask: mask, values: any, /",
          "x after x[mask] = values: one value or row for all true elements, or one for each.") = {
    .infer = infer, .run = run, .flags = TARRY__CHECKS_DATA, .variant = TARRY__BY_MASK};
