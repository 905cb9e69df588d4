/* Ops that make evenly spaced numbers. Each element is computed from its index alone. */
#include <inttypes.h>
#include <math.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/device/pattern.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/op.h"

enum {
    BLOCK = 512,
    GRAIN = 1 << 16
};

/* Holds any int64 or uint64, and the distance between two. */
__extension__ typedef __int128 wide;

typedef struct {
    const tarry__view *out;
    int64_t stride; /* of the elements that it fills, if they are not exact */
    int64_t length;
    bool exact;                /* the elements are first + i * increment */
    uint64_t first, increment; /* modulo 2^64 */
    double start, step, scale; /* or else (start + i * step) * scale */
    bool rounds_down;
} sequence;

static void fill_exact(void *data, int64_t begin, int64_t end) {
    const sequence *self = data;
    uint64_t block[BLOCK];
    for (int count; begin < end; begin += count) {
        count = end - begin < BLOCK ? (int)(end - begin) : BLOCK;
        for (int i = 0; i < count; i++)
            block[i] = self->first + (uint64_t)(begin + i) * self->increment;
        tarry__cast_run(tarry__view_at(self->out, begin), self->out->dtype, 1, block, TARRY_I64, 1,
                        count);
    }
}

static void fill_real(void *data, int64_t begin, int64_t end) {
    const sequence *self = data;
    double block[BLOCK];
    for (int count; begin < end; begin += count) {
        count = end - begin < BLOCK ? (int)(end - begin) : BLOCK;
        for (int i = 0; i < count; i++)
            block[i] = (self->start + ((double)begin + i) * self->step) * self->scale;
        if (begin == 0) /* even if the step is infinite */
            block[0] = self->start * self->scale;
        /* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): it loses track of `count` */
        for (int i = 0; self->rounds_down && i < count; i++)
            block[i] = floor(block[i]);
        /* NOLINTEND(clang-analyzer-core.CallAndMessage) */
        tarry__cast_run(tarry__view_at(self->out, begin * self->stride), self->out->dtype,
                        self->stride, block, TARRY_F64, 1, count);
    }
}

static bool is_real(const tarry_value *number) {
    return number->kind == TARRY_VALUE_FLOAT;
}

static bool is_complex(const tarry_value *number) {
    return number->kind == TARRY_VALUE_COMPLEX;
}

/* A float is truncated. One too large for any dtype only stays too large. */
static wide widen(const tarry_value *number) {
    if (is_real(number))
        return (wide)fmax(-0x1p65, fmin(number->real, 0x1p65));
    if (number->kind == TARRY_VALUE_BOOL)
        return number->integer != 0;
    return number->kind == TARRY_VALUE_UINT ? (wide)(uint64_t)number->integer : number->integer;
}

static tarry_error *check_fits(wide number, tarry_dtype dtype) {
    if (number < INT64_MIN || number > UINT64_MAX)
        return tarry__bad_number("%g does not fit in %s", (double)number, tarry_dtype_name(dtype));
    uint64_t element = 0;
    tarry_value value = {.kind = number < 0 ? TARRY_VALUE_INT : TARRY_VALUE_UINT,
                         .integer = (int64_t)number};
    return tarry__store_value(&element, dtype, &value);
}

static tarry_error *count_steps(const tarry_value *start, const tarry_value *stop,
                                const tarry_value *step, int64_t *length) {
    bool real = is_real(start) || is_real(stop) || is_real(step);
    wide stride = widen(step);
    if (real ? step->real == 0 : stride == 0)
        return tarry__invalid("the step is 0");
    wide count = 0;
    if (real) {
        double steps = ceil((stop->real - start->real) / step->real);
        if (isnan(steps))
            return tarry__invalid("from %g to %g in steps of %g has no length", start->real,
                                  stop->real, step->real);
        bool advances = step->real > 0 ? start->real < stop->real : start->real > stop->real;
        count = advances ? (wide)fmax(1, fmin(steps, 0x1p63)) : 0;
    } else {
        count = (widen(stop) - widen(start) + stride - (stride > 0 ? 1 : -1)) / stride;
    }
    if (count > INT64_MAX)
        return tarry__errorf(TARRY_ERR_LIMIT, "the length from %g to %g in steps of %g overflows",
                             start->real, stop->real, step->real);
    *length = count > 0 ? (int64_t)count : 0;
    return NULL;
}

/* As in NumPy, floats are truncated in the first two elements, which then set the spacing. */
static tarry_error *plan_integers(sequence *self, const tarry_value *start, const tarry_value *step,
                                  tarry_dtype dtype) {
    if (dtype == TARRY_BOOL && self->length > 2)
        return tarry__invalid("bool has no range of %" PRId64 " elements", self->length);
    wide first = widen(start), increment = widen(step);
    if (start->real != trunc(start->real) || step->real != trunc(step->real)) {
        tarry_value second = tarry__float_value(start->real + step->real);
        increment = widen(&second) - first;
    }
    self->exact = true;
    self->first = (uint64_t)first;
    self->increment = (uint64_t)increment;
    tarry_error *error = check_fits(first, dtype);
    if (!error && self->length > 1) /* which keeps the product below from overflowing */
        error = check_fits(first + increment, dtype);
    return error ? error : check_fits(first + (self->length - 1) * increment, dtype);
}

static tarry_error *plan_arange(const tarry__call *call, sequence *self, tarry_dtype *dtype) {
    const tarry_value zero = tarry__int_value(0), *attrs = call->attrs;
    const tarry_value *start = attrs[1].kind ? &attrs[0] : &zero;
    const tarry_value *stop = attrs[1].kind ? &attrs[1] : &attrs[0], *step = &attrs[2];
    bool real = is_real(start) || is_real(stop) || is_real(step);
    *dtype = tarry__dtype_or(&attrs[3], real ? TARRY_F64 : TARRY_I64);
    *self = (sequence){
        .out = call->outputs, .stride = 1, .start = start->real, .step = step->real, .scale = 1};
    if (is_complex(start) || is_complex(stop) || is_complex(step))
        return tarry__bad_dtype("start, stop and step must be real; linspace takes complex ends");
    tarry_error *error = count_steps(start, stop, step, &self->length);
    if (error || self->length == 0 || tarry__is_inexact(*dtype))
        return error;
    return plan_integers(self, start, step, *dtype);
}

static tarry_error *infer_arange(const tarry__call *call, tarry__layout *result) {
    sequence self;
    tarry_dtype dtype;
    tarry_error *error = plan_arange(call, &self, &dtype);
    tarry__layout_set(result, dtype, &self.length, 1);
    return error;
}

static tarry_error *run_arange(tarry__call *call) {
    sequence self;
    tarry_dtype dtype;
    tarry_error *error = plan_arange(call, &self, &dtype);
    if (!error)
        tarry__team_for(call->team, self.exact ? fill_exact : fill_real, &self, self.length, GRAIN);
    return error;
}

static bool enqueue_arange(tarry__call *call) {
    sequence self;
    tarry_dtype dtype;
    tarry_error_release(plan_arange(call, &self, &dtype));
    if (!self.exact) {
        tarry__device_space(call->launcher, self.out, self.start, self.step);
        return true;
    }
    tarry__device_count(call->launcher, self.out, self.first, self.increment);
    const int64_t first = (int64_t)self.first,
                  last = (int64_t)(self.first + (uint64_t)(self.length - 1) * self.increment);
    const int64_t low = tarry__smaller(first, last);
    call->result_bounds =
        (tarry__index_bounds){low, tarry__larger(first, last), dtype != TARRY_U64 || low >= 0};
    return true;
}

TARRY__OP(arange, OTHER,
          "start: scalar, /, stop: scalar = none, step: scalar = 1, *, dtype: dtype of any = none",
          "Counts from start up to but not including stop, or with no stop from 0 to start.") = {
    .infer = infer_arange, .run = run_arange, .enqueue = enqueue_arange};

static tarry_error *infer_linspace(const tarry__call *call, tarry__layout *result) {
    const int64_t *count = &call->attrs[2].integer;
    if (*count < 0)
        return tarry__invalid("num is %" PRId64 ", which is negative", *count);
    const bool has_complex_end = is_complex(&call->attrs[0]) || is_complex(&call->attrs[1]);
    const tarry_dtype dtype =
        tarry__dtype_or(&call->attrs[3], has_complex_end ? TARRY_C128 : TARRY_F64);
    if (has_complex_end && !tarry__is_complex(dtype))
        return tarry__bad_dtype("a complex end needs a complex dtype, not %s",
                                tarry_dtype_name(dtype));
    tarry__layout_set(result, dtype, count, 1);
    return NULL;
}

static void space_evenly(tarry__call *call, const tarry__view *out, int64_t stride, double start,
                         double stop) {
    int64_t length = out->shape[0], steps = length - call->attrs[4].integer;
    /* Scaling keeps the distance from overflowing, and the step from underflowing. */
    double scale = isinf(stop - start) ? 2 : 1;
    if (start != stop && fabs(start) < 0x1p-900 && fabs(stop) < 0x1p-900)
        scale = 0x1p-200;
    tarry__kind kind = tarry__dtype_kind(out->dtype);
    sequence self = {.out = out,
                     .stride = stride,
                     .start = start / scale,
                     .step = steps > 0 ? (stop / scale - start / scale) / (double)steps : 0,
                     .scale = scale,
                     .rounds_down = kind == TARRY__KIND_SIGNED || kind == TARRY__KIND_UNSIGNED};
    tarry__team_for(call->team, fill_real, &self, length, GRAIN);
    if (steps > 0 && steps < length) {
        double last = self.rounds_down ? floor(stop) : stop;
        tarry__cast_run(tarry__view_at(out, steps * stride), out->dtype, 1, &last, TARRY_F64, 1, 1);
    }
}

static tarry_error *run_linspace(tarry__call *call) {
    const tarry_value *start = &call->attrs[0], *stop = &call->attrs[1];
    const bool has_parts = tarry__is_complex(call->outputs->dtype);
    tarry__view parts = *call->outputs;
    parts.dtype = tarry__real_dtype(parts.dtype);
    space_evenly(call, &parts, has_parts ? 2 : 1, start->real, stop->real);
    if (has_parts) {
        parts.data = tarry__view_at(&parts, 1);
        space_evenly(call, &parts, 2, tarry__imaginary_part(start), tarry__imaginary_part(stop));
    }
    return NULL;
}

TARRY__OP(
    linspace, OTHER,
    "start: scalar, stop: scalar, /, num: int, *, dtype: dtype of any = none, endpoint: bool = "
    "true",
    "Gives num evenly spaced numbers, by default of float64 or complex128. Integers round down.") =
    {.infer = infer_linspace, .run = run_linspace};
