/* Ops that draw from a generator, which is always their first attribute. */
#include "ndarray/kernels/random/random.h"

#include <inttypes.h>
#include <math.h>

#include "ndarray/kernels/device/random.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/program.h"
#include "ndarray/ops/op.h"

/* uniform, normal and integers take their attributes in this order. */
enum {
    GENERATOR,
    SHAPE,
    LOW,
    HIGH,
    DTYPE,
    MEAN = LOW,
    STD = HIGH,
};

static tarry__random_stream stream_of(const tarry__call *call) {
    const int64_t *state = call->attrs[GENERATOR].list;
    return (tarry__random_stream){.seed = (uint64_t)state[0], .count = (uint64_t)state[1]};
}

static tarry_error *infer_layout(const tarry__call *call, tarry__layout *result) {
    const tarry_value *shape = &call->attrs[SHAPE];
    tarry_dtype dtype = (tarry_dtype)call->attrs[DTYPE].integer;
    size_t bytes = 0;
    tarry_error *error = tarry__check_shape(dtype, shape->list, shape->count, &bytes);
    if (!error)
        tarry__layout_set(result, dtype, shape->list, shape->count);
    return error;
}

static double round_to(tarry_dtype dtype, double value) {
    max_align_t element;
    tarry__cast_run(&element, dtype, 1, &value, TARRY_F64, 1, 1);
    tarry__cast_run(&value, TARRY_F64, 1, &element, dtype, 1, 1);
    return value;
}

static tarry_error *infer_uniform(const tarry__call *call, tarry__layout *result) {
    tarry_error *error = infer_layout(call, result);
    if (error)
        return error;
    double low = round_to(result->dtype, call->attrs[LOW].real);
    double high = round_to(result->dtype, call->attrs[HIGH].real);
    if (isfinite(low) && isfinite(high) && low < high)
        return NULL;
    return tarry__invalid("the range [%.9g, %.9g) is empty or not finite in %s",
                          call->attrs[LOW].real, call->attrs[HIGH].real,
                          tarry_dtype_name(result->dtype));
}

static tarry_error *run_uniform(tarry__call *call) {
    const tarry__view *out = call->outputs;
    tarry__random_uniform(call->team, out, stream_of(call),
                          round_to(out->dtype, call->attrs[LOW].real),
                          round_to(out->dtype, call->attrs[HIGH].real));
    return NULL;
}

static bool enqueue_uniform(tarry__call *call) {
    const tarry__view *out = call->outputs;
    tarry__device_uniform(call->launcher, out, stream_of(call),
                          round_to(out->dtype, call->attrs[LOW].real),
                          round_to(out->dtype, call->attrs[HIGH].real));
    return true;
}

TARRY__OP(uniform, OTHER,
          "generator: generator, shape: shape, *, low: float = 0, high: float = 1, "
          "dtype: dtype of floats = float32",
          "Draws evenly from [low, high), after rounding both to the dtype.") = {
    .infer = infer_uniform, .run = run_uniform, .enqueue = enqueue_uniform};

static tarry_error *infer_normal(const tarry__call *call, tarry__layout *result) {
    tarry_error *error = infer_layout(call, result);
    if (error)
        return error;
    double mean = call->attrs[MEAN].real, std = call->attrs[STD].real;
    if (!isfinite(round_to(result->dtype, mean)) || !isfinite(round_to(result->dtype, std)))
        return tarry__invalid("mean %g and std %g must be finite in %s", mean, std,
                              tarry_dtype_name(result->dtype));
    return std < 0 ? tarry__invalid("std %g is negative", std) : NULL;
}

/* Each part has half of the variance. */
static void draw_complex(const tarry__call *call) {
    const tarry__view *out = call->outputs;
    const int64_t size = tarry__view_size(out), count = 2 * size;
    const tarry__view parts = {out->data, &count, &(int64_t){1}, 1, tarry__real_dtype(out->dtype)};
    tarry__random_normal(call->team, &parts, stream_of(call), 0, call->attrs[STD].real * M_SQRT1_2);
    if (call->attrs[MEAN].real == 0)
        return;
    const tarry__view mean = {.data = &(double){call->attrs[MEAN].real}, .dtype = TARRY_F64};
    const tarry__loop add = {
        tarry__find_loop(TARRY__FN_ADD, out->dtype), 2, {out->dtype, out->dtype}, out->dtype};
    const tarry__step shift = {
        add, {{.view = out}, {.view = &mean}}, out->dtype, out, .function = TARRY__FN_ADD};
    tarry__program_run(call->team, NULL, &shift, 1);
}

static tarry_error *run_normal(tarry__call *call) {
    if (tarry__is_complex(call->outputs->dtype))
        draw_complex(call);
    else
        tarry__random_normal(call->team, call->outputs, stream_of(call), call->attrs[MEAN].real,
                             call->attrs[STD].real);
    return NULL;
}

static bool enqueue_normal(tarry__call *call) {
    tarry__device_normal(call->launcher, call->outputs, stream_of(call), call->attrs[MEAN].real,
                         call->attrs[STD].real);
    return true;
}

TARRY__OP(normal, OTHER,
          "generator: generator, shape: shape, *, mean: float = 0, std: float = 1, "
          "dtype: dtype of inexact = float32",
          "Draws from the normal distribution with this mean and standard deviation. Each part of "
          "a complex number has half of the variance.") = {
    .infer = infer_normal, .run = run_normal, .enqueue = enqueue_normal};

static bool fits(tarry_dtype dtype, int64_t value) {
    int64_t element, restored;
    tarry__cast_run(&element, dtype, 1, &value, TARRY_I64, 1, 1);
    tarry__cast_run(&restored, TARRY_I64, 1, &element, dtype, 1, 1);
    return restored == value && (value >= 0 || tarry__dtype_kind(dtype) == TARRY__KIND_SIGNED);
}

static tarry_error *infer_integers(const tarry__call *call, tarry__layout *result) {
    tarry_error *error = infer_layout(call, result);
    if (error)
        return error;
    int64_t low = call->attrs[LOW].integer, high = call->attrs[HIGH].integer;
    if (low >= high)
        return tarry__invalid("the range [%" PRId64 ", %" PRId64 ") is empty", low, high);
    if (!fits(result->dtype, low) || !fits(result->dtype, high - 1))
        return tarry__errorf(TARRY_ERR_LIMIT,
                             "the range [%" PRId64 ", %" PRId64 ") does not fit in %s", low, high,
                             tarry_dtype_name(result->dtype));
    return NULL;
}

static tarry_error *run_integers(tarry__call *call) {
    tarry__random_integers(call->team, call->outputs, stream_of(call), call->attrs[LOW].integer,
                           call->attrs[HIGH].integer);
    return NULL;
}

static bool enqueue_integers(tarry__call *call) {
    const int64_t low = call->attrs[LOW].integer, high = call->attrs[HIGH].integer;
    tarry__device_integers(call->launcher, call->outputs, stream_of(call), low, high);
    call->result_bounds = (tarry__index_bounds){low, high - 1, true};
    return true;
}

TARRY__OP(
    integers, OTHER,
    "generator: generator, shape: shape, low: int, high: int, *, dtype: dtype of bits = int64",
    "Draws integers from [low, high), each as likely as any other.") = {
    .infer = infer_integers, .run = run_integers, .enqueue = enqueue_integers};

static tarry_error *infer_permutation(const tarry__call *call, tarry__layout *result) {
    int64_t n = call->attrs[1].integer;
    if (n < 0)
        return tarry__invalid("n is %" PRId64 ", which is negative", n);
    tarry__layout_set(result, TARRY_I64, &n, 1);
    return NULL;
}

static tarry_error *run_permutation(tarry__call *call) {
    tarry__random_permutation(call->team, call->outputs, stream_of(call));
    return NULL;
}

TARRY__OP(permutation, OTHER, "generator: generator, n: int",
          "Gives the int64 numbers from 0 to n - 1 in a random order.") = {
    .infer = infer_permutation, .run = run_permutation};
