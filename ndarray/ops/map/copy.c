/* Ops that copy an array. */
#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/compose.h"

static tarry_error *infer_copy(const tarry__call *call, tarry__layout *result) {
    tarry__layout_set(result, call->inputs->dtype, call->inputs->shape, call->inputs->ndim);
    return NULL;
}

static tarry_error *run_copy(tarry__call *call) {
    /* Of overlapping views, an elementwise op meets only the very same one. */
    if (call->outputs->data != call->inputs->data)
        tarry__copy(call->team, call->outputs, call->inputs);
    return NULL;
}

TARRY__OP(copy, "x, /", "Copies the elements into a dense array.") = {
    .infer = infer_copy,
    .run = run_copy,
    .flags = TARRY__ELEMENTWISE | TARRY__CASTS | TARRY__COPIES,
};

static tarry_error *infer_astype(const tarry__call *call, tarry__layout *result) {
    tarry__layout_set(result, (tarry_dtype)call->attrs[0].integer, call->inputs->shape,
                      call->inputs->ndim);
    return NULL;
}

static tarry_error *run_astype(tarry__call *call) {
    tarry_dtype dtype = (tarry_dtype)call->attrs[0].integer;
    if (call->outputs->dtype == dtype || call->inputs->dtype == dtype)
        return run_copy(call);
    tarry__view rounded;
    tarry_error *error = tarry__call_dense(call, call->inputs, dtype, &rounded);
    if (!error)
        tarry__copy(call->team, call->outputs, &rounded);
    return error;
}

TARRY__OP(astype, "x, dtype: dtype, /",
          "Casts to a dtype. Floats become integers by truncation, saturating, with 0 for NaN.") = {
    .infer = infer_astype,
    .run = run_astype,
    .flags = TARRY__ELEMENTWISE | TARRY__CASTS | TARRY__COPIES,
};

static tarry_error *compose_clone(const tarry__call *call, tarry_scope *scope,
                                  tarry_array *const *inputs, tarry_array **result) {
    (void)call;
    *result = tarry__compose_clone(scope, inputs[0]);
    return NULL;
}

TARRY__OP(clone, "x, /", "Gives a copy that shares its memory with x until either is written.") = {
    .compose = compose_clone,
};

TARRY__OP(stop_gradient, "x, /", "Gives a clone of x that a tape takes for a constant.") = {
    .compose = compose_clone,
};
