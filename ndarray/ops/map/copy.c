/* Ops that copy an array. */
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/loop.h"
#include "ndarray/ops/compose.h"

static void step_cast(const tarry__call *call, tarry__step *step) {
    tarry_dtype from = call->inputs->dtype;
    tarry_dtype to = call->op->attr_count > 0 ? (tarry_dtype)call->attrs[0].integer : from;
    tarry__loop_fn identity = tarry__find_loop(TARRY__FN_IDENTITY, from);
    *step = (tarry__step){
        {identity, 1, {from}, from}, {{.view = call->inputs}}, to, call->outputs, false,
        TARRY__FN_IDENTITY};
}

static tarry_error *run_copy(tarry__call *call) {
    /* Of overlapping views, an elementwise op meets only the very same one. */
    if (call->outputs->data != call->inputs->data)
        tarry__copy(call->team, call->outputs, call->inputs);
    return NULL;
}

TARRY__OP(copy, MAP, "x: any, /", "Copies the elements into a dense array.") = {
    .step = step_cast,
    .run = run_copy,
    .flags = TARRY__COPIES,
};

static tarry_error *infer_astype(const tarry__call *call, tarry__layout *result) {
    const tarry_dtype from = call->inputs->dtype, to = (tarry_dtype)call->attrs[0].integer;
    if (tarry__is_complex(from) && !tarry__is_complex(to) && to != TARRY_BOOL)
        return tarry__bad_dtype(
            "a cast from %s to %s would drop the imaginary part; take real or abs first",
            tarry_dtype_name(from), tarry_dtype_name(to));
    return tarry__call_broadcast_shape(call, to, result);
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

TARRY__OP(astype, MAP, "x: any, dtype: dtype of any, /",
          "Casts to a dtype. Floats become integers by truncation, saturating, with 0 for NaN. "
          "Complex numbers become only complex or bool.") = {
    .step = step_cast,
    .infer = infer_astype,
    .run = run_astype,
    .flags = TARRY__COPIES,
};

static tarry_error *compose_clone(const tarry__call *call, tarry_scope *scope,
                                  tarry_array *const *inputs, tarry_array **result) {
    (void)call;
    *result = tarry__compose_clone(scope, inputs[0]);
    return NULL;
}

TARRY__OP(clone, OTHER, "x: any, /",
          "Gives a copy that shares its memory with x until either is written.") = {
    .compose = compose_clone,
};

TARRY__OP(stop_gradient, OTHER | CONSTANT, "x: any, /",
          "Gives a clone of x that a tape takes for a constant.") = {
    .compose = compose_clone,
};
