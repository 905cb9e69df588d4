/* Ops that find the true elements of a mask. They count them, wait for the count, and then queue a
 * fill. Both steps must see the same data, so they work on copies that nobody else can write. */
#include "ndarray/ops/index/mask.h"

#include "ndarray/ops/compose.h"
#include "ndarray/ops/index/selection.h"

/* A short mask is counted sooner than an op is called. */
static tarry_error *count_true(tarry_scope *scope, tarry_array *mask, int64_t *count) {
    uint8_t flags[256];
    if (mask->size > (int64_t)sizeof flags) {
        tarry_array *counted = tarry_op_count_nonzero(scope, mask, NULL, 0, false);
        return counted ? tarry_array_read(counted, count, sizeof *count, TARRY_FOREVER) : NULL;
    }
    tarry_error *error = tarry_array_read(mask, flags, (size_t)mask->size, TARRY_FOREVER);
    for (int64_t i = 0; !error && i < mask->size; i++)
        *count += flags[i] != 0;
    return error;
}

/* A fill takes the mask, maybe x, and the count. */
static tarry_error *count_and_fill(tarry_scope *scope, const tarry__op_row *fill,
                                   tarry_array *const *inputs, tarry_array **result) {
    if (tarry_scope_error(scope))
        return NULL;
    tarry_value count = {.kind = TARRY_VALUE_INT};
    tarry_error *error = count_true(scope, inputs[0], &count.integer);
    if (!error)
        *result = tarry__compose_step(scope, fill, inputs, &count);
    return error;
}

static tarry_error *infer_coordinates(const tarry__call *call, tarry__layout *result) {
    int64_t shape[] = {(int64_t)call->inputs[0].ndim, call->attrs[0].integer};
    tarry__layout_set(result, TARRY_I64, shape, 2);
    return NULL;
}

/* An element's index on an axis is its offset when only that axis has a stride, of 1. */
static tarry_error *run_coordinates(tarry__call *call) {
    const int64_t count = call->attrs[0].integer;
    tarry__view view = call->inputs[0];
    tarry__mask mask;
    tarry__slices slices;
    tarry__mask_init(call->team, &mask, view.data, tarry__view_size(&view), 1);
    int64_t *coordinates = call->outputs[0].data;
    for (size_t axis = 0; axis < view.ndim; axis++, coordinates += count) {
        int64_t strides[TARRY_MAX_NDIM] = {0};
        strides[axis] = 1;
        view.strides = strides;
        tarry__slices_init(&slices, &view);
        tarry__slices_finish(&slices, &mask, 1);
        tarry__list_offsets(call->team, coordinates, count, &slices);
    }
    return NULL;
}

static const tarry__op_rules coordinate_rules = {.infer = infer_coordinates,
                                                 .run = run_coordinates};
static const tarry__op_row fill_coordinates = TARRY__STEP_ROW("nonzero", 1, 1, &coordinate_rules);

tarry_array *tarry__true_coordinates(tarry_scope *scope, tarry_array *mask, int64_t count) {
    return tarry__compose_step(
        scope, &fill_coordinates,
        (tarry_array *[]){mask->is_dense ? mask : tarry_op_copy(scope, mask)},
        &(tarry_value){TARRY_VALUE_INT, .integer = count});
}

static tarry_error *compose_nonzero(const tarry__call *call, tarry_scope *scope,
                                    tarry_array *const *inputs, tarry_array **result) {
    if (call->inputs[0].ndim == 0)
        return tarry__invalid("a 0-d array has no indices");
    tarry_array *mask = tarry_op_astype(scope, inputs[0], TARRY_BOOL);
    return count_and_fill(scope, &fill_coordinates, &mask, result);
}

TARRY__OP(
    nonzero, OTHER | WAITS | CONSTANT, "x: any, /",
    "The indices of the nonzero elements, with shape (ndim, count). It waits to count them.") = {
    .compose = compose_nonzero};

static tarry_error *plan(tarry__selection *selection, const tarry__view *x,
                         const tarry__view *mask) {
    tarry__selection_set(selection, TARRY__BY_MASK, x, mask, 1);
    return tarry__selection_init(selection, NULL);
}

static tarry_error *infer_selected(const tarry__call *call, tarry__layout *result) {
    tarry__selection selection;
    tarry_error *error = plan(&selection, &call->inputs[1], &call->inputs[0]);
    *result = selection.picked;
    result->shape[0] = call->attrs[0].integer;
    return error;
}

static tarry_error *run_selected(tarry__call *call) {
    tarry__selection selection;
    tarry_error *error = plan(&selection, &call->inputs[1], &call->inputs[0]);
    return error ? error : tarry__selection_gather(&selection, call, call->outputs);
}

static tarry_error *compose_masked_select(const tarry__call *call, tarry_scope *scope,
                                          tarry_array *const *inputs, tarry_array **result) {
    static const tarry__op_rules rules = {.infer = infer_selected, .run = run_selected};
    static const tarry__op_row fill = TARRY__STEP_ROW("masked_select", 2, 1, &rules);
    tarry__selection selection;
    tarry_error *error = plan(&selection, &call->inputs[0], &call->inputs[1]);
    if (error)
        return error;
    tarry_array *mask = tarry_op_copy(scope, inputs[1]);
    tarry_array *x = inputs[0] == inputs[1] ? mask : tarry_op_clone(scope, inputs[0]);
    return count_and_fill(scope, &fill, (tarry_array *[]){mask, x}, result);
}

TARRY__OP(masked_select, OTHER | WAITS, "x: any, mask: mask, /",
          "x[mask], for a mask over the leading axes. It waits to count the true elements.") = {
    .compose = compose_masked_select, .flags = TARRY__READS_IN_TURN};
