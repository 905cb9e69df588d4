/* Ops that make an array of one value, or of a shape. Those that take an array use only its shape
 * and dtype, so they do not depend on its pending work. */
#include "ndarray/core/write.h"
#include "ndarray/kernels/device/map.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/compose.h"
#include "ndarray/ops/rows.h"

static tarry_dtype dtype_of_full(const tarry__call *call) {
    if (call->attrs[2].kind)
        return (tarry_dtype)call->attrs[2].integer;
    switch (call->attrs[1].kind) {
    case TARRY_VALUE_BOOL:
        return TARRY_BOOL;
    case TARRY_VALUE_FLOAT:
        return TARRY_F64;
    case TARRY_VALUE_COMPLEX:
        return TARRY_C128;
    case TARRY_VALUE_UINT:
        return (uint64_t)call->attrs[1].integer > INT64_MAX ? TARRY_U64 : TARRY_I64;
    default:
        return TARRY_I64;
    }
}

static tarry_error *infer_full(const tarry__call *call, tarry__layout *result) {
    tarry__layout_set(result, dtype_of_full(call), call->attrs[0].list, call->attrs[0].count);
    max_align_t element;
    return tarry__store_value(&element, result->dtype, &call->attrs[1]);
}

static tarry_error *run_full(tarry__call *call) {
    max_align_t element;
    tarry__view value = {.data = &element, .dtype = call->outputs->dtype};
    tarry_error *error = tarry__store_value(&element, value.dtype, &call->attrs[1]);
    if (!error)
        tarry__copy(call->team, call->outputs, &value);
    return error;
}

static bool enqueue_full(tarry__call *call) {
    const tarry_dtype dtype = call->outputs->dtype;
    max_align_t element;
    int64_t number = 0;
    tarry_error_release(tarry__store_value(&element, dtype, &call->attrs[1]));
    tarry__device_fill(call->launcher, call->outputs, &element);
    if (!tarry__is_inexact(dtype)) {
        tarry__saturate_run(&number, TARRY_I64, &element, dtype, 1, 1);
        call->result_bounds = (tarry__index_bounds){number, number, number < INT64_MAX};
    }
    return true;
}

TARRY__OP(full, OTHER, "shape: shape, fill_value: scalar, *, dtype: dtype of any = none",
          "Repeats one value, by default as bool, int64, float64 or complex128.") = {
    .infer = infer_full,
    .run = run_full,
    .enqueue = enqueue_full,
};

enum {
    ZEROS,
    ONES,
    FULL
};

/* The shape is that of the input if there is one, and else the first attribute. The dtype is the
 * last attribute. */
static tarry_error *compose_constant(const tarry__call *call, tarry_scope *scope,
                                     tarry_array *const *inputs, tarry_array **result) {
    (void)inputs;
    const tarry__view *like = call->input_count > 0 ? call->inputs : NULL;
    int constant = call->rules->variant;
    tarry_value shape = like ? tarry__list_value(like->shape, like->ndim) : call->attrs[0];
    tarry_dtype dtype =
        tarry__dtype_or(&call->attrs[!like || constant == FULL], like ? like->dtype : TARRY_F64);
    if (constant == ZEROS) {
        *result = tarry__compose_zeros(scope, dtype, shape.list, shape.count);
        return NULL;
    }
    tarry_value attrs[] = {shape, constant == ONES ? tarry__int_value(1) : call->attrs[0],
                           tarry__int_value(dtype)};
    tarry_invoke(scope, &tarry__op_full.op, NULL, 0, attrs, 3, result);
    return NULL;
}

TARRY__OP(zeros, OTHER, "shape: shape, *, dtype: dtype of any = none",
          "Gives zeros, by default of float64. They take no memory until they are written.") = {
    .compose = compose_constant, .variant = ZEROS};

TARRY__OP(empty, OTHER, "shape: shape, *, dtype: dtype of any = none",
          "The same as zeros, which costs no more than leaving the elements undefined.") = {
    .compose = compose_constant, .variant = ZEROS};

TARRY__OP(ones, OTHER, "shape: shape, *, dtype: dtype of any = none",
          "Gives ones, by default of float64.") = {.compose = compose_constant, .variant = ONES};

TARRY__OP(zeros_like, OTHER | CONSTANT, "x: any, /, *, dtype: dtype of any = none",
          "Gives zeros in the shape of x, and by default in its dtype.") = {
    .compose = compose_constant, .variant = ZEROS};

TARRY__OP(empty_like, OTHER | CONSTANT, "x: any, /, *, dtype: dtype of any = none",
          "The same as zeros_like.") = {.compose = compose_constant, .variant = ZEROS};

TARRY__OP(ones_like, OTHER | CONSTANT, "x: any, /, *, dtype: dtype of any = none",
          "Gives ones in the shape of x, and by default in its dtype.") = {
    .compose = compose_constant, .variant = ONES};

TARRY__OP(full_like, OTHER | CONSTANT,
          "x: any, /, fill_value: scalar, *, dtype: dtype of any = none",
          "Repeats one value in the shape of x, and by default in its dtype.") = {
    .compose = compose_constant, .variant = FULL};

static tarry_error *compose_shape(const tarry__call *call, tarry_scope *scope,
                                  tarry_array *const *inputs, tarry_array **result) {
    (void)call;
    *result = tarry__compose_zeros(scope, TARRY_I64, &(int64_t){inputs[0]->ndim}, 1);
    return *result ? tarry__array_initialise(*result, inputs[0]->shape) : NULL;
}

TARRY__OP(shape_of, OTHER | CONSTANT, "x: any, /",
          "Gives the shape of x as a vector of int64.") = {.compose = compose_shape};
