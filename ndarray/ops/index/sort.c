/* Sorting, and the searches that rest on it. */
#include "ndarray/kernels/index/sort.h"

#include "ndarray/device/indices.h"
#include "ndarray/kernels/device/sort.h"
#include "ndarray/kernels/index/complex_order.h"
#include "ndarray/ops/index/selection.h"

enum {
    ELEMENTS,
    INDICES
};

static tarry_error *infer_sort(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = &call->inputs[0];
    size_t axis = 0;
    tarry__layout_set(result, call->rules->variant == INDICES ? TARRY_I64 : x->dtype, x->shape,
                      x->ndim);
    return tarry__resolve_axis(call->attrs[0].integer, x->ndim, &axis);
}

static tarry_error *sort_into(tarry__call *call, void *out, const tarry__view *x,
                              tarry__sorting sorting) {
    if (!tarry__is_complex(x->dtype))
        return tarry__sort(call->team, out, x, sorting) ? NULL : tarry__no_memory();
    tarry__view dense;
    tarry_error *error = tarry__call_dense(call, x, x->dtype, &dense);
    return error || tarry__complex_sort(call->team, out, &dense, sorting) ? error
                                                                          : tarry__no_memory();
}

static void search(const tarry__call *call, const tarry__view *sorted, const tarry__view *wanted,
                   tarry__search_kind kind) {
    (tarry__is_complex(sorted->dtype) ? tarry__complex_search : tarry__search)(
        call->team, call->outputs->data, sorted, wanted, kind);
}

static tarry_error *run_sort(tarry__call *call) {
    const tarry__view *x = &call->inputs[0];
    tarry__sorting sorting = {.descending = call->attrs[1].integer,
                              .gives_indices = call->rules->variant == INDICES};
    tarry_error *error = tarry__resolve_axis(call->attrs[0].integer, x->ndim, &sorting.axis);
    return error ? error : sort_into(call, call->outputs->data, x, sorting);
}

static bool enqueue_sort(tarry__call *call) {
    const tarry__view *x = &call->inputs[0];
    tarry__sorting sorting = {.descending = call->attrs[1].integer,
                              .gives_indices = call->rules->variant == INDICES};
    tarry_error_release(tarry__resolve_axis(call->attrs[0].integer, x->ndim, &sorting.axis));
    tarry__device_sort(call->launcher, call->outputs, x, sorting);
    call->result_bounds = sorting.gives_indices
                              ? (tarry__index_bounds){0, x->shape[sorting.axis] - 1, true}
                              : tarry__call_bounds(call, 0);
    return true;
}

TARRY__OP(sort, OTHER,
          "x: any, /, *, axis: axis = -1, descending: bool = false, stable: bool = true",
          "Sorts along the axis, always stably. NaN comes last in either direction.") = {
    .infer = infer_sort, .run = run_sort, .enqueue = enqueue_sort, .variant = ELEMENTS};

TARRY__OP(argsort, OTHER | CONSTANT,
          "x: any, /, *, axis: axis = -1, descending: bool = false, stable: bool = true",
          "The indices that put x in the order that sort gives.") = {
    .infer = infer_sort, .run = run_sort, .enqueue = enqueue_sort, .variant = INDICES};

static tarry_error *infer_searchsorted(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x1 = &call->inputs[0], *x2 = &call->inputs[1], *sorter = &call->inputs[2];
    if (x1->ndim != 1)
        return tarry__invalid("x1 must be a vector, not of shape %s", TARRY__SHAPE(x1));
    tarry__layout_set(result, TARRY_I64, x2->shape, x2->ndim);
    if (!tarry__is_given(sorter))
        return NULL;
    if (sorter->ndim != 1 || sorter->shape[0] != x1->shape[0])
        return tarry__invalid("sorter has shape %s, but x1 has shape %s", TARRY__SHAPE(sorter),
                              TARRY__SHAPE(x1));
    return NULL;
}

static tarry_error *apply_sorter(tarry__call *call, const tarry__view *sorter, tarry__view *x1) {
    tarry__selection selection;
    tarry__selection_set(&selection, TARRY__ON_AXIS, x1, sorter, 1);
    tarry__view sorted = {0};
    tarry_error *error = tarry__selection_init(&selection, &(tarry_value){0});
    if (!error)
        error = tarry__call_temporary(call, x1, x1->dtype, &sorted);
    if (!error)
        error = tarry__selection_gather(&selection, call, &sorted);
    *x1 = sorted;
    return error;
}

/* A uint64 and a signed integer promote to float64, which would round them. */
static bool mixes_signs(const tarry__view *x1, const tarry__view *x2) {
    return tarry_dtype_promote(x1->dtype, x2->dtype) == TARRY_F64 &&
           tarry__dtype_kind(x1->dtype) != TARRY__KIND_FLOAT &&
           tarry__dtype_kind(x2->dtype) != TARRY__KIND_FLOAT;
}

/* The keys were cast to the other signedness. Those with the top bit set lie beyond all of x1. */
static void place_outliers(int64_t *places, const tarry__view *x1, const tarry__view *keys) {
    const int64_t count = tarry__view_size(keys), end = x1->dtype == TARRY_U64 ? 0 : x1->shape[0];
    for (int64_t i = 0; i < count; i++)
        places[i] = ((const int64_t *)keys->data)[i] < 0 ? end : places[i];
}

static tarry_error *run_searchsorted(tarry__call *call) {
    tarry__view x1 = call->inputs[0], x2;
    const tarry__view *sorter = &call->inputs[2];
    bool mixed = mixes_signs(&x1, &call->inputs[1]);
    tarry_dtype dtype =
        mixed ? tarry__sum_dtype(x1.dtype) : tarry_dtype_promote(x1.dtype, call->inputs[1].dtype);
    tarry_error *error = tarry__call_dense(call, &call->inputs[1], dtype, &x2);
    if (!error && tarry__is_given(sorter) && x1.shape[0] > 0)
        error = apply_sorter(call, sorter, &x1);
    if (!error && x1.dtype != dtype)
        error = tarry__call_dense(call, &x1, dtype, &x1);
    if (!error)
        search(call, &x1, &x2, call->attrs[0].integer ? TARRY__SEARCH_RIGHT : TARRY__SEARCH_LEFT);
    if (!error && mixed)
        place_outliers(call->outputs[0].data, &x1, &x2);
    return error;
}

static bool enqueue_searchsorted(tarry__call *call) {
    const tarry__view *x1 = &call->inputs[0], *x2 = &call->inputs[1];
    if (tarry__is_given(&call->inputs[2]) || mixes_signs(x1, x2))
        return false;
    tarry__device_search(call->launcher, call->outputs->data, x1, x2,
                         tarry_dtype_promote(x1->dtype, x2->dtype), call->attrs[0].integer);
    call->result_bounds = (tarry__index_bounds){0, x1->shape[0], true};
    return true;
}

static bool indexed_axis_of_sorter(const tarry__call *call, size_t *axis) {
    *axis = 0;
    return tarry__is_given(&call->inputs[2]) && tarry__view_size(&call->inputs[1]) > 0;
}

TARRY__OP(searchsorted, OTHER | CONSTANT,
          "x1: any, x2: any, /, *, sorter: indices = none, side: left|right = left",
          "Where each of x2 would go in the vector x1, which ascends, or does in sorter's order.") =
    {.infer = infer_searchsorted,
     .run = run_searchsorted,
     .enqueue = enqueue_searchsorted,
     .indexed_axis = indexed_axis_of_sorter};

static tarry_error *infer_isin(const tarry__call *call, tarry__layout *result) {
    tarry__layout_set(result, TARRY_BOOL, call->inputs[0].shape, call->inputs[0].ndim);
    return NULL;
}

/* `sorted` comes as a dense vector with room for all of `x` and no data. */
static tarry_error *sort_flattened(tarry__call *call, const tarry__view *x, tarry__view *sorted) {
    tarry__view dense = {0}, room = {0}, flat = *sorted;
    tarry_error *error = tarry__call_dense(call, x, sorted->dtype, &dense);
    if (!error)
        error = tarry__call_temporary(call, x, sorted->dtype, &room);
    if (error || sorted->shape[0] == 0)
        return error;
    flat.data = dense.data;
    sorted->data = room.data;
    return sort_into(call, room.data, &flat, (tarry__sorting){0});
}

/* Mixed signs are compared as uint64, where none with the top bit set can be in both. */
static tarry_error *run_isin(tarry__call *call) {
    const tarry__view *x1 = &call->inputs[0], *x2 = &call->inputs[1];
    tarry_dtype dtype = tarry_dtype_promote(x1->dtype, x2->dtype);
    bool mixed = mixes_signs(x1, x2);
    int64_t length = tarry__view_size(x2), stride = 1;
    tarry__view wanted, sorted = {NULL, &length, &stride, 1, mixed ? TARRY_U64 : dtype};
    tarry_error *error = tarry__call_dense(call, x1, sorted.dtype, &wanted);
    if (!error)
        error = sort_flattened(call, x2, &sorted);
    if (error)
        return error;
    while (mixed && sorted.data && length > 0 && ((uint64_t *)sorted.data)[length - 1] > INT64_MAX)
        length--;
    search(call, &sorted, &wanted,
           call->attrs[0].integer ? TARRY__SEARCH_ABSENT : TARRY__SEARCH_PRESENT);
    return NULL;
}

TARRY__OP(isin, OTHER | CONSTANT, "x1: any, x2: any, /, *, invert: bool = false",
          "Tells whether each element of x1 equals some element of x2.") = {.infer = infer_isin,
                                                                            .run = run_isin};
