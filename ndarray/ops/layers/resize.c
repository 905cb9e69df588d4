/* Resizing, out of a step that resamples one or two axes and is its own gradient. */
#include "ndarray/ops/layers/resize.h"

#include <inttypes.h>

#include "ndarray/core/channels_last.h"
#include "ndarray/kernels/layers/resample.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/layers/work.h"
#include "ndarray/ops/scope.h"

static tarry_error *infer_resample(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    const tarry_value *size = &call->attrs[TARRY__RESAMPLE_SIZE];
    tarry__layout_set(result, x->dtype, x->shape, x->ndim);
    for (size_t i = 0; i < size->count; i++)
        result->shape[call->attrs[TARRY__RESAMPLE_AXIS].integer + (int64_t)i] = size->list[i];
    return NULL;
}

static tarry__resampling resampling_of(const tarry__call *call) {
    const tarry_value *attrs = call->attrs;
    tarry__resampling job = {.axis_count = attrs[TARRY__RESAMPLE_SIZE].count > 1 ? 2 : 1,
                             .is_transposed = attrs[TARRY__RESAMPLE_IS_TRANSPOSED].integer};
    for (size_t i = 0; i < job.axis_count; i++) {
        const size_t axis = (size_t)attrs[TARRY__RESAMPLE_AXIS].integer + i;
        const int64_t lengths[] = {call->inputs->shape[axis], call->outputs->shape[axis]};
        job.axes[i] = (tarry__sampling){lengths[job.is_transposed],
                                        lengths[!job.is_transposed],
                                        attrs[TARRY__RESAMPLE_ORIGIN + 3 * i].real,
                                        attrs[TARRY__RESAMPLE_STEP + 3 * i].real,
                                        attrs[TARRY__RESAMPLE_SPREAD + 3 * i].real,
                                        (tarry__filter)attrs[TARRY__RESAMPLE_FILTER].integer,
                                        attrs[TARRY__RESAMPLE_SLOPE].real,
                                        attrs[TARRY__RESAMPLE_DROPS_OUTSIDE].integer};
    }
    job.dtype = tarry__resampling_picks(&job) ? call->inputs->dtype
                                              : tarry__compute_dtype(call->inputs->dtype);
    return job;
}

/* The input is brought into the layout of the result. */
static tarry_error *run_resample(tarry__call *call) {
    tarry__resampling job = resampling_of(call);
    size_t axis = (size_t)call->attrs[TARRY__RESAMPLE_AXIS].integer;
    tarry__view x = call->inputs[0], work;
    tarry__layout room;
    if (tarry__lies_channels_last(call->outputs)) {
        x = tarry__put_channels_last(call->inputs, &room);
        axis--;
    }
    tarry_error *error = tarry__open_result(call, job.dtype, &work);
    if (!error)
        error = tarry__call_dense(call, &x, job.dtype, &x);
    if (error)
        return error;
    job.to = work.data;
    job.from = x.data;
    job.outer = tarry__shape_size(x.shape, axis);
    job.inner = tarry__shape_size(x.shape + axis + job.axis_count, x.ndim - axis - job.axis_count);
    if (!tarry__resample(call->team, &job))
        return tarry__no_memory();
    tarry__close_result(call, &work);
    return NULL;
}

static void cut_resample(const tarry__call *call, tarry__row_rule *rule) {
    const bool is_image =
        call->inputs->dtype == TARRY_F32 && call->attrs[TARRY__RESAMPLE_AXIS].integer >= 2;
    const bool grows = tarry__view_size(call->outputs) > tarry__view_size(call->inputs);
    *rule = (tarry__row_rule){.frame = rule->frame,
                              .most_parts = 1,
                              .work = 2 * rule->work + (double)tarry__view_size(call->inputs),
                              .taste = !is_image ? TARRY__CHANNELS_FIRST
                                       : grows   ? TARRY__MAKES_CHANNELS_LAST
                                                 : TARRY__KEEPS_CHANNELS_LAST};
}

static const tarry_param resample_attrs[TARRY__RESAMPLE_ATTRS] = {
    {.name = "axis", .type = TARRY_PARAM_INT},
    {.name = "size", .type = TARRY_PARAM_INTS},
    {.name = "is_transposed", .type = TARRY_PARAM_BOOL},
    {.name = "filter", .type = TARRY_PARAM_INT},
    {.name = "slope", .type = TARRY_PARAM_FLOAT},
    {.name = "drops_outside", .type = TARRY_PARAM_BOOL},
    {.name = "origin", .type = TARRY_PARAM_FLOAT},
    {.name = "step", .type = TARRY_PARAM_FLOAT},
    {.name = "spread", .type = TARRY_PARAM_FLOAT},
    {.name = "next_origin", .type = TARRY_PARAM_FLOAT},
    {.name = "next_step", .type = TARRY_PARAM_FLOAT},
    {.name = "next_spread", .type = TARRY_PARAM_FLOAT}};

static _Atomic(const void *) kept_rule;

const tarry__op_row tarry__op_resample = {
    .op = {.name = "resample",
           .inputs = tarry__step_params,
           .input_count = 1,
           .attrs = resample_attrs,
           .attr_count = TARRY__RESAMPLE_ATTRS,
           .outputs = &tarry__step_output,
           .output_count = 1},
    .rules =
        &(const tarry__op_rules){.infer = infer_resample, .run = run_resample, .cut = cut_resample},
    .gradient_rule = &kept_rule,
    .is_builtin = true};

static tarry_array *resample(tarry_scope *scope, tarry_array *x, const tarry__sampling *axes,
                             size_t axis, size_t count) {
    const tarry__sampling *first = &axes[axis], *last = first + count - 1;
    const int64_t size[] = {first->output, last->output};
    return tarry__compose_step(
        scope, &tarry__op_resample, &x,
        (tarry_value[]){tarry__int_value((int64_t)axis), tarry__list_value(size, count),
                        tarry__bool_value(false), tarry__int_value(first->filter),
                        tarry__float_value(first->slope), tarry__bool_value(first->drops_outside),
                        tarry__float_value(first->origin), tarry__float_value(first->step),
                        tarry__float_value(first->spread), tarry__float_value(last->origin),
                        tarry__float_value(last->step), tarry__float_value(last->spread)});
}

static bool changes(const tarry__sampling *axis) {
    if (axis->output != axis->input || axis->step != 1 || axis->spread != 1)
        return true;
    if (axis->filter == TARRY__FILTER_FLOOR)
        return axis->origin < 0 || axis->origin >= 1;
    return axis->filter == TARRY__FILTER_CEIL ? axis->origin <= -1 || axis->origin > 0
                                              : axis->origin != 0;
}

/* Integers of up to 16 bits are exact in float32. */
static tarry_dtype blending_dtype(tarry_dtype dtype) {
    return dtype == TARRY_F32 || tarry__dtype_size(dtype) <= 2 ? TARRY_F32 : TARRY_F64;
}

tarry_array *tarry__compose_resampling(tarry_scope *scope, tarry_array *x,
                                       const tarry__sampling *axes) {
    tarry_array *y = x;
    for (size_t axis = x->ndim; y && axis-- > 0;) {
        if (!changes(&axes[axis]))
            continue;
        const bool is_pair =
            axis > 0 && changes(&axes[axis - 1]) && axes[axis - 1].filter == axes[axis].filter;
        for (size_t i = axis - is_pair; i <= axis; i++) {
            if (axes[i].input == 0 && axes[i].output > 0)
                tarry__scope_check(scope, tarry__invalid("axis %zu of shape %s is empty, and so "
                                                         "cannot be resized to %" PRId64,
                                                         i, TARRY__SHAPE(x), axes[i].output));
        }
        if (!tarry__sampling_picks(&axes[axis]))
            y = tarry__compose_cast(scope, y, blending_dtype(x->dtype));
        axis -= is_pair;
        y = resample(scope, y, axes, axis, 1 + (size_t)is_pair);
    }
    if (y && y->dtype != x->dtype && !tarry__is_inexact(x->dtype))
        y = tarry_op_round(scope, y);
    return tarry__compose_cast(scope, y, x->dtype);
}

/* The attributes of resize, and its modes. */
enum {
    SIZE,
    AXES,
    MODE,
    ALIGN_CORNERS,
    ANTIALIAS
};
enum {
    NEAREST,
    LINEAR,
    CUBIC
};

static tarry__sampling sampling_for(const tarry_value *attrs, int64_t input, int64_t output) {
    static const tarry__filter filters[] = {[NEAREST] = TARRY__FILTER_FLOOR,
                                            [LINEAR] = TARRY__FILTER_LINEAR,
                                            [CUBIC] = TARRY__FILTER_CUBIC};
    const bool antialias = attrs[ANTIALIAS].integer;
    tarry__sampling axis = {input, output, .filter = filters[attrs[MODE].integer],
                            .slope = antialias ? -0.5 : -0.75, .drops_outside = antialias};
    if (attrs[ALIGN_CORNERS].integer) {
        axis.step = output > 1 ? (double)(input - 1) / (double)(output - 1) : 0;
    } else if (output > 0) {
        axis.step = (double)input / (double)output;
        axis.origin = (axis.step - 1) / 2;
    }
    axis.origin += attrs[MODE].integer == NEAREST ? 0.5 : 0;
    axis.spread = antialias && axis.step > 1 ? axis.step : 1;
    return axis;
}

static tarry_error *compose_resize(const tarry__call *call, tarry_scope *scope,
                                   tarry_array *const *inputs, tarry_array **result) {
    const tarry__view *x = call->inputs;
    const tarry_value *size = &call->attrs[SIZE], *named = &call->attrs[AXES];
    uint32_t mask = 0;
    tarry_error *error = named->kind ? tarry__resolve_axes(named, x->ndim, &mask) : NULL;
    if (error)
        return error;
    if (named->kind ? size->count != named->count : size->count > x->ndim)
        return tarry__invalid("size %s does not suit %zu axes",
                              tarry__format_shape(size->list, size->count).text,
                              named->kind ? named->count : x->ndim);
    if (call->attrs[ANTIALIAS].integer && call->attrs[MODE].integer == NEAREST)
        return tarry__invalid("antialias needs the mode linear or cubic");
    tarry__sampling axes[TARRY_MAX_NDIM] = {0};
    for (size_t axis = 0; axis < x->ndim; axis++)
        axes[axis] = tarry__sampling_of(x->shape[axis]);
    for (size_t i = 0; i < size->count; i++) {
        int64_t axis = named->kind ? named->list[i] : (int64_t)i - (int64_t)size->count;
        axis += axis < 0 ? (int64_t)x->ndim : 0;
        if (size->list[i] < 0)
            return tarry__invalid("size %s has a negative length",
                                  tarry__format_shape(size->list, size->count).text);
        axes[axis] = sampling_for(call->attrs, x->shape[axis], size->list[i]);
    }
    *result = tarry__compose_resampling(scope, inputs[0], axes);
    if (*result == inputs[0])
        *result = tarry_op_copy(scope, inputs[0]);
    return NULL;
}

TARRY__OP(resize, OTHER,
          "x: reals, /, size: ints, *, axes: axes = none, mode: nearest|linear|cubic = linear, "
          "align_corners: bool = false, antialias: bool = false",
          "Interpolates to the lengths in size, along the axes or else the last ones. Elements are "
          "cells whose outer edges stay in place, or with align_corners points whose first and "
          "last do. antialias widens the filter where an axis shrinks, as Pillow does. Integers "
          "are rounded to the nearest.") = {.compose = compose_resize};
