/* Fourier transforms along one axis. */
#include "ndarray/ops/fft/transform.h"

#include <inttypes.h>
#include <math.h>

#include "engine/engine.h"
#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/fft/fft.h"
#include "ndarray/kernels/fft/tables.h"
#include "ndarray/kernels/map/copy.h"

tarry_error *tarry__fft_resolve_length(const tarry__view *x, size_t axis, int variant,
                                       int64_t *length) {
    if (*length != TARRY_NONE)
        return *length > 0 ? NULL
                           : tarry__invalid("a transform cannot have %" PRId64 " points", *length);
    const bool is_half = variant & TARRY__FFT_TO_REAL;
    if (x->shape[axis] <= is_half)
        return tarry__invalid("axis %zu of shape %s gives the transform no points", axis,
                              TARRY__SHAPE(x));
    if (is_half && x->shape[axis] > INT64_MAX / 2)
        return tarry__errorf(TARRY_ERR_LIMIT, "twice the length of shape %s overflows",
                             TARRY__SHAPE(x));
    *length = is_half ? 2 * (x->shape[axis] - 1) : x->shape[axis];
    return NULL;
}

static tarry_error *resolve(const tarry__call *call, size_t *axis, tarry__fft_kind *kind) {
    const tarry__view *x = call->inputs;
    const tarry_value *length = &call->attrs[TARRY__FFT_LENGTH];
    const int variant = call->rules->variant;
    const bool is_to_real = variant & TARRY__FFT_TO_REAL;
    *kind = (tarry__fft_kind){length->kind == TARRY_VALUE_NONE ? TARRY_NONE : length->integer,
                              tarry__real_dtype(tarry__complex_dtype(x->dtype)),
                              variant & TARRY__FFT_INVERSE,
                              !is_to_real && !tarry__is_complex(x->dtype), is_to_real};
    tarry_error *error = tarry__resolve_axis(call->attrs[TARRY__FFT_AXIS].integer, x->ndim, axis);
    return error ? error : tarry__fft_resolve_length(x, *axis, variant, &kind->length);
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    size_t axis = 0;
    tarry__fft_kind kind;
    tarry_error *error = resolve(call, &axis, &kind);
    if (error)
        return error;
    tarry__layout_set(result, kind.is_to_real ? kind.dtype : tarry__complex_dtype(kind.dtype),
                      call->inputs->shape, call->inputs->ndim);
    result->shape[axis] =
        call->rules->variant & TARRY__FFT_FROM_REAL ? kind.length / 2 + 1 : kind.length;
    return NULL;
}

/* Tables that the engine cannot keep are scratch, and leave `*table` NULL. */
static bool get_tables(tarry__call *call, tarry__fft_plan *plan, tarry__cached_table **table) {
    tarry__table_cache *cache = &call->engine->tables;
    const tarry__table_key key = {plan->loops, plan->kind.length, tarry__fft_table_variant(plan)};
    if ((*table = tarry__table_find(cache, &key))) {
        tarry__fft_place_tables(plan, (*table)->allocation.data);
        return true;
    }
    const size_t size = tarry__fft_place_tables(plan, NULL);
    *table = tarry__table_create(cache, &key, size);
    void *block = *table ? (*table)->allocation.data : tarry__call_scratch(call, size);
    tarry__fft_place_tables(plan, block);
    if (!block || !tarry__fft_fill_tables(call->team, plan))
        return false;
    if (*table && !tarry__team_stops(call->team))
        tarry__table_publish(cache, *table);
    return true;
}

static double scale_of(const tarry__call *call, const tarry__fft_kind *kind) {
    const int64_t norm = call->attrs[TARRY__FFT_NORM].integer;
    if (norm == TARRY__FFT_ORTHO)
        return 1 / sqrt((double)kind->length);
    return (norm == TARRY__FFT_BACKWARD) == kind->is_inverse ? 1 / (double)kind->length : 1;
}

static tarry_error *run(tarry__call *call) {
    const tarry__view *x = call->inputs, *result = call->outputs;
    if (tarry__view_size(x) == 0) {
        tarry__copy(call->team, result, &(tarry__view){&(double){0}, .dtype = TARRY_F64});
        return NULL;
    }
    size_t axis = 0;
    tarry__fft_kind kind;
    tarry_error_release(resolve(call, &axis, &kind));
    tarry__fft_plan plan;
    tarry__fft_plan_init(&plan, &kind);
    tarry__view work = *result;
    const bool is_aside =
        call->replaces_value &&
        tarry__fft_may_fail_late(call->team, &plan, tarry__view_size(x) / x->shape[axis]);
    tarry_error *error =
        is_aside ? tarry__call_temporary(call, result, result->dtype, &work) : NULL;
    tarry__cached_table *table = NULL;
    if (!error && !(get_tables(call, &plan, &table) &&
                    tarry__fft(call->team, &plan, &work, x, axis, scale_of(call, &kind))))
        error = tarry__no_memory();
    tarry__table_release(&call->engine->tables, table);
    if (!error && is_aside)
        tarry__copy(call->team, result, &work);
    return error;
}

/* A part should fill the lanes, and leave very long lines to the whole team. */
static void cut(const tarry__call *call, tarry__row_rule *rule) {
    size_t axis = 0;
    tarry__fft_kind kind;
    tarry_error_release(resolve(call, &axis, &kind));
    const int64_t lines = tarry__view_size(call->inputs) / call->inputs->shape[axis];
    rule->depth = kind.length > TARRY__FFT_MOST_UNSHARED ? 0 : (uint8_t)axis;
    rule->most_parts = tarry__larger(1, lines / (kind.length > 1024 ? 1 : TARRY__FFT_MOST_LANES));
    rule->work *= 8;
}

TARRY__OP(
    fft_fft, OTHER,
    "x: any, /, *, n: int = none, axis: axis = -1, norm: backward|ortho|forward = backward",
    "The discrete Fourier transform of n points, to which x is cut or padded with zeros. norm "
    "names the direction that is divided by n, and ortho divides both by its root.") = {
    .infer = infer, .run = run, .cut = cut};

TARRY__OP(fft_ifft, OTHER,
          "x: any, /, *, n: int = none, axis: axis = -1, norm: backward|ortho|forward = backward",
          "The inverse of fft.") = {
    .infer = infer, .run = run, .cut = cut, .variant = TARRY__FFT_INVERSE};

TARRY__OP(fft_rfft, OTHER,
          "x, /, *, n: int = none, axis: axis = -1, norm: backward|ortho|forward = backward",
          "The first n / 2 + 1 terms of fft, for real x.") = {
    .infer = infer, .run = run, .cut = cut, .variant = TARRY__FFT_FROM_REAL};

TARRY__OP(fft_irfft, OTHER,
          "x: any, /, *, n: int = none, axis: axis = -1, norm: backward|ortho|forward = backward",
          "The inverse of rfft, which gives n real points. For m terms, n defaults to 2 (m - 1).") =
    {.infer = infer, .run = run, .cut = cut, .variant = TARRY__FFT_INVERSE | TARRY__FFT_TO_REAL};

TARRY__OP(fft_hfft, OTHER,
          "x: any, /, *, n: int = none, axis: axis = -1, norm: backward|ortho|forward = backward",
          "The n real terms of fft, for a Hermitian signal whose first half is x. For m points, n "
          "defaults to 2 (m - 1).") = {
    .infer = infer, .run = run, .cut = cut, .variant = TARRY__FFT_TO_REAL};

TARRY__OP(fft_ihfft, OTHER,
          "x, /, *, n: int = none, axis: axis = -1, norm: backward|ortho|forward = backward",
          "The inverse of hfft: the first n / 2 + 1 points of ifft, for real x.") = {
    .infer = infer, .run = run, .cut = cut, .variant = TARRY__FFT_INVERSE | TARRY__FFT_FROM_REAL};
