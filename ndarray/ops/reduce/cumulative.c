/* Running sums and products. An input that the kernel cannot read is copied into the result, and
 * accumulated there. */
#include "ndarray/kernels/device/map.h"
#include "ndarray/kernels/device/scan.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/reduce/scan.h"
#include "ndarray/ops/reduce/complex.h"

enum {
    SUM,
    PROD
};

enum {
    AXIS,
    DTYPE,
    INCLUDE_INITIAL
};

/* A 0-d array counts as a vector of one element. */
static tarry_error *read_input(const tarry__call *call, tarry__view *x, size_t *axis) {
    static const int64_t one = 1;
    *x = call->inputs[0];
    if (x->ndim == 0)
        *x = (tarry__view){x->data, &one, &one, 1, x->dtype};
    return tarry__resolve_vector_axis(&call->attrs[AXIS], x, axis);
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    tarry__view x;
    size_t axis = 0;
    const tarry_value *dtype = &call->attrs[DTYPE];
    tarry_error *error = read_input(call, &x, &axis);
    if (!error)
        error = tarry__check_total_dtype(call, dtype);
    if (error)
        return error;
    tarry__layout_set(result, dtype->kind ? (tarry_dtype)dtype->integer : tarry__sum_dtype(x.dtype),
                      x.shape, x.ndim);
    if (__builtin_add_overflow(x.shape[axis], call->attrs[INCLUDE_INITIAL].integer != 0,
                               &result->shape[axis]))
        return tarry__errorf(TARRY_ERR_LIMIT, "shape %s overflows with an initial value",
                             TARRY__SHAPE(&x));
    return NULL;
}

/* The part of a view that has this shape, and starts `skipped` steps along the axis. */
static tarry__view part_of(const tarry__view *whole, const int64_t *shape, size_t axis,
                           int64_t skipped) {
    int64_t offset = skipped * whole->strides[axis] * (int64_t)tarry__dtype_size(whole->dtype);
    return (tarry__view){(char *)whole->data + offset, shape, whole->strides, whole->ndim,
                         whole->dtype};
}

/* The sum starts from -0, the one value that changes nothing, though it is shown as 0. */
static void set_initial(const tarry__call *call, const tarry__view *to, size_t axis, float value) {
    tarry__layout first;
    tarry__layout_set(&first, to->dtype, to->shape, to->ndim);
    first.shape[axis] = 1;
    tarry__view part = part_of(to, first.shape, axis, 0);
    float parts[] = {value, value * 0};
    tarry__copy(call->team, &part,
                &(tarry__view){.data = parts,
                               .dtype = tarry__is_complex(to->dtype) ? TARRY_C64 : TARRY_F32});
}

static tarry_error *run(tarry__call *call) {
    const tarry__view *result = &call->outputs[0];
    bool multiply = call->rules->variant == PROD;
    bool has_initial = call->attrs[INCLUDE_INITIAL].integer;
    tarry__view x, wide = *result;
    size_t axis = 0;
    tarry_error *error = read_input(call, &x, &axis);
    const tarry_value *dtype = &call->attrs[DTYPE];
    if (!error && dtype->kind && (tarry_dtype)dtype->integer != result->dtype)
        error = tarry__call_dense(call, &x, (tarry_dtype)dtype->integer, &x);
    if (!error && !has_initial && x.dtype == result->dtype && tarry__scan_reads(&x, axis))
        return tarry__scan(call->team, result->data, &x, axis, multiply) ? NULL
                                                                         : tarry__no_memory();
    const tarry_dtype compute_dtype = tarry__compute_dtype(result->dtype);
    if (!error && compute_dtype != result->dtype)
        error = tarry__call_temporary(call, result, compute_dtype, &wide);
    if (error)
        return error;
    if (has_initial)
        set_initial(call, result, axis, multiply ? 1.0F : -0.0F);
    tarry__view rest = part_of(result, x.shape, axis, has_initial);
    tarry__copy(call->team, &rest, &x);
    if (wide.data != result->data)
        tarry__copy(call->team, &wide, result);
    tarry__scan(call->team, wide.data, &wide, axis, multiply);
    if (wide.data != result->data)
        tarry__copy(call->team, result, &wide);
    if (has_initial && !multiply)
        set_initial(call, result, axis, 0);
    return NULL;
}

static bool enqueue_sum(tarry__call *call) {
    int64_t strides[TARRY_MAX_NDIM];
    tarry__view x;
    size_t axis = 0;
    tarry_error_release(read_input(call, &x, &axis));
    const tarry_dtype dtype = tarry__dtype_or(&call->attrs[DTYPE], call->outputs->dtype);
    if (tarry__view_size(&x) == 0) {
        tarry__device_fill(call->launcher, call->outputs, &(uint64_t){0});
        return true;
    }
    x = tarry__device_dense(call->launcher, &x, dtype, strides);
    tarry__device_running_sum(call->launcher, call->outputs, &x, axis);
    return true;
}

TARRY__OP(
    cumulative_sum, OTHER,
    "x: any, /, *, axis: axis = none, dtype: dtype of any = none, include_initial: bool = false",
    "The running sum along the axis. Integers widen to 64 bits by default.") = {
    .infer = infer, .run = run, .enqueue = enqueue_sum, .flags = TARRY__WIDENS, .variant = SUM};

TARRY__OP(
    cumulative_prod, OTHER,
    "x: any, /, *, axis: axis = none, dtype: dtype of any = none, include_initial: bool = false",
    "The running product along the axis. Integers widen to 64 bits by default.") = {
    .infer = infer, .run = run, .flags = TARRY__WIDENS, .variant = PROD};
