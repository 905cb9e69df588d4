/* The layers of neural networks: convolution, pooling and layer normalisation. */
#include <inttypes.h>
#include <math.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/conv/conv.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/reduce/layer_norm.h"
#include "ndarray/ops/layers/channels_last.h"
#include "ndarray/ops/layers/window.h"
#include "ndarray/ops/param.h"

enum {
    X,
    WEIGHT,
    BIAS
};

enum {
    COPIED_ELEMENTS = 1 << 17, /* these fit a second-level cache */
    MOST_FLOAT32_TAPS = 256,   /* of an average, which adds them one after another */
};

static tarry_dtype common_dtype(const tarry__call *call) {
    return tarry__promoted_values(call->op, call->inputs, call->input_count);
}

/* Where to compute the result in that dtype. */
static tarry_error *open_result(tarry__call *call, tarry_dtype dtype, tarry__view *work) {
    *work = call->outputs[0];
    return dtype == work->dtype ? NULL : tarry__call_temporary(call, call->outputs, dtype, work);
}

static void close_result(const tarry__call *call, const tarry__view *work) {
    if (work->dtype != call->outputs->dtype)
        tarry__copy(call->team, call->outputs, work);
}

/* Points the filtering at `work`, and at dense inputs of its dtype from the `first` on. */
static tarry_error *open_filtering(tarry__call *call, tarry__filtering *filtering,
                                   tarry__view *work, size_t first) {
    tarry__view dense[BIAS + 1] = {0};
    tarry_error *error = open_result(call, filtering->dtype, work);
    for (size_t i = first; i < call->input_count && !error; i++)
        if (tarry__is_given(&call->inputs[i]))
            error = tarry__call_dense(call, &call->inputs[i], filtering->dtype, &dense[i]);
    filtering->to = work->data;
    filtering->from = dense[X].data;
    filtering->weights = dense[WEIGHT].data;
    filtering->bias = dense[BIAS].data;
    return error;
}

static tarry_error *check_filters(const tarry__call *call, int64_t groups) {
    const tarry__view *x = &call->inputs[X], *weight = &call->inputs[WEIGHT];
    const tarry__view *bias = &call->inputs[BIAS];
    if (groups < 1 || x->shape[1] % groups != 0 || weight->shape[0] % groups != 0)
        return tarry__invalid("%" PRId64 " channels and %" PRId64
                              " filters do not divide into %" PRId64 " groups",
                              x->shape[1], weight->shape[0], groups);
    if (weight->shape[1] != x->shape[1] / groups)
        return tarry__invalid(
            "weight %s takes %" PRId64 " channels for each group, but x %s has %" PRId64,
            TARRY__SHAPE(weight), weight->shape[1], TARRY__SHAPE(x), x->shape[1] / groups);
    if (tarry__is_given(bias) && (bias->ndim != 1 || bias->shape[0] != weight->shape[0]))
        return tarry__invalid("bias %s needs one element for each of %" PRId64 " filters",
                              TARRY__SHAPE(bias), weight->shape[0]);
    return NULL;
}

static tarry_error *plan_conv(const tarry__call *call, tarry__filtering *conv) {
    const tarry__view *x = &call->inputs[X], *weight = &call->inputs[WEIGHT];
    if (weight->ndim != x->ndim)
        return tarry__invalid("x %s and weight %s differ in their number of dimensions",
                              TARRY__SHAPE(x), TARRY__SHAPE(weight));
    tarry__window_attrs attrs = tarry__conv_attrs(weight, call->attrs);
    conv->groups = call->attrs[3].integer;
    tarry_error *error = tarry__window_resolve(x, &attrs, &conv->window);
    if (error)
        return error;
    conv->dtype = tarry__compute_dtype(common_dtype(call));
    conv->batch = x->shape[0];
    conv->channels = x->shape[1];
    conv->filters = weight->shape[0];
    error = check_filters(call, conv->groups);
    if (!error && tarry__view_size(weight) > 0 && tarry__conv_needs_float64(conv))
        conv->dtype = TARRY_F64;
    return error;
}

static tarry_error *infer_conv(const tarry__call *call, tarry__layout *result) {
    tarry__filtering conv = {0};
    tarry_error *error = plan_conv(call, &conv);
    if (error)
        return error;
    tarry__window_result(result, common_dtype(call), &call->inputs[X], conv.filters, &conv.window);
    return NULL;
}

/* The input changes its layout a few items at a time, so that the copy stays in the workers'
 * caches. */
static tarry_error *convolve_items(tarry__call *call, tarry__direct layer) {
    const tarry__filtering whole = layer.filtering;
    const tarry__view *x = &call->inputs[X];
    const int64_t results = whole.filters * tarry__window_outputs(&whole.window);
    const int64_t copied = COPIED_ELEMENTS * tarry__divide_up(tarry__team_workers(call->team), 2);
    const int64_t most = 1 + copied / (1 + tarry__view_size(x) / whole.batch);
    tarry__layout room;
    tarry__view items = tarry__put_channels_last(x, &room), copy;
    room.shape[0] = tarry__smaller(most, whole.batch);
    tarry_error *error = tarry__call_temporary(call, &items, TARRY_F32, &copy);
    for (int64_t item = 0; !error && item < whole.batch && !tarry__team_stops(call->team);
         item += most) {
        layer.filtering.batch = room.shape[0] = tarry__smaller(most, whole.batch - item);
        layer.filtering.from = copy.data;
        layer.filtering.to = (float *)whole.to + item * results;
        if (tarry__view_size(x) > 0) {
            items.data = tarry__view_at(x, item * x->strides[0]);
            tarry__copy(call->team, &copy, &items);
        }
        tarry__direct_run(call->team, &layer);
    }
    return error;
}

/* Packs the weights for this one call. */
static tarry_error *convolve_layer(tarry__call *call, tarry__direct *layer) {
    const tarry__packing packing = tarry__direct_packing(layer);
    const int64_t size = tarry__packed_size(&packing);
    if (tarry__direct_streams_weights(layer) && size > COPIED_ELEMENTS) {
        tarry_error *error =
            tarry__call_channels_last(call, &call->inputs[X], &layer->filtering.from);
        return error || tarry__direct_run_unpacked(call->team, layer) ? error : tarry__no_memory();
    }
    tarry__view packed;
    tarry_error *error =
        tarry__call_temporary(call, &(tarry__view){.shape = &size, .ndim = 1}, TARRY_F32, &packed);
    if (error)
        return error;
    tarry__direct_pack(call->team, layer, packed.data, layer->filtering.weights);
    layer->filtering.weights = packed.data;
    return convolve_items(call, *layer);
}

static tarry_error *convolve(tarry__call *call, tarry__filtering *conv, tarry__view *work) {
    const bool is_direct = tarry__conv_runs_direct(conv);
    tarry_error *error = open_filtering(call, conv, work, is_direct ? WEIGHT : X);
    if (error)
        return error;
    if (is_direct)
        return convolve_layer(call,
                              &(tarry__direct){.filtering = *conv, .kind = TARRY__DIRECT_CONV});
    return tarry__conv(call->team, conv) ? NULL : tarry__no_memory();
}

static tarry_error *run_conv(tarry__call *call) {
    tarry__filtering conv = {0};
    tarry__view work;
    tarry_error *error = plan_conv(call, &conv);
    if (!error)
        error = convolve(call, &conv, &work);
    if (!error)
        close_result(call, &work);
    return error;
}

TARRY__OP(conv, PRODUCT,
          "x: floats, weight: floats, /, bias: floats = none, *, stride: ints = none, padding: "
          "ints = none, "
          "dilation: ints = none, groups: int = 1",
          "Slides weight (filters, channels / groups, taps...), unflipped, over x (batch, "
          "channels, 1 to 3 spatial axes). A list has one number, or one for each spatial axis; "
          "padding may also list all beginnings and then all ends.") = {
    .infer = infer_conv, .run = run_conv, .flags = TARRY__HEAVY};

/* The maximum is exact in any dtype that holds all the values. */
static tarry_dtype pooling_dtype(tarry_dtype dtype) {
    if (tarry__dtype_size(dtype) <= 2)
        return TARRY_F32;
    return dtype == TARRY_I32 || dtype == TARRY_U32 ? TARRY_F64 : dtype;
}

static tarry_error *plan_pool(const tarry__call *call, tarry__filtering *pool) {
    const tarry__view *x = &call->inputs[X];
    tarry__window_attrs attrs = tarry__pool_attrs(call->attrs);
    tarry_error *error = tarry__window_resolve(x, &attrs, &pool->window);
    if (error)
        return error;
    if (tarry__window_inputs(&pool->window) == 0)
        return tarry__invalid("shape %s has an empty spatial axis", TARRY__SHAPE(x));
    double taps = 1;
    for (size_t i = 0; i < TARRY__WINDOW_AXES; i++) {
        const tarry__window_axis *axis = &pool->window.axes[i];
        taps *= (double)axis->taps;
        int64_t padding = axis->before > axis->after ? axis->before : axis->after;
        int64_t extent = (axis->taps - 1) * axis->dilation + 1;
        if (padding >= extent)
            return tarry__invalid("padding %" PRId64
                                  " must be less than the window's span of %" PRId64,
                                  padding, extent);
    }
    bool would_drift = call->rules->variant != TARRY__SLIDE_MAX && taps > MOST_FLOAT32_TAPS;
    pool->dtype = would_drift ? TARRY_F64 : pooling_dtype(x->dtype);
    pool->batch = x->shape[0];
    pool->channels = pool->filters = pool->groups = x->shape[1];
    return NULL;
}

static tarry_error *infer_pool(const tarry__call *call, tarry__layout *result) {
    tarry__filtering pool = {0};
    tarry_error *error = plan_pool(call, &pool);
    if (!error)
        tarry__window_result(result, common_dtype(call), &call->inputs[X], pool.channels,
                             &pool.window);
    return error;
}

static tarry_error *run_pool(tarry__call *call) {
    tarry__filtering pool = {0};
    tarry__view work;
    tarry_error *error = plan_pool(call, &pool);
    if (!error)
        error = open_filtering(call, &pool, &work, X);
    if (error)
        return error;
    tarry__slide(call->team, &pool, tarry__pool_kind(call->rules, call->attrs));
    close_result(call, &work);
    return NULL;
}

TARRY__OP(max_pool, OTHER,
          "x: numbers, /, kernel_size: ints, *, stride: ints = none, padding: ints = none, "
          "dilation: ints = none, ceil_mode: bool = false",
          "The largest element of each window, or NaN if it has one. Axes and lists are as in "
          "conv, but the stride defaults to the kernel size. ceil_mode keeps a last window that "
          "overhangs.") = {
    .infer = infer_pool, .run = run_pool, .flags = TARRY__HEAVY, .variant = TARRY__SLIDE_MAX};

TARRY__OP(avg_pool, OTHER,
          "x: floats, /, kernel_size: ints, *, stride: ints = none, padding: ints = none, "
          "dilation: ints = none, ceil_mode: bool = false, count_include_pad: bool = true",
          "The mean of each window, placed as in max_pool. With count_include_pad the padding "
          "counts as zeros, but an overhang never does.") = {
    .infer = infer_pool, .run = run_pool, .flags = TARRY__HEAVY, .variant = TARRY__SLIDE_MEAN};

/* The shape of the axes that are normalised together. */
static tarry_error *find_row(const tarry__call *call, tarry__view *row) {
    const tarry__view *x = &call->inputs[X];
    size_t axis = 0;
    tarry_error *error = tarry__resolve_axis(call->attrs[0].integer, x->ndim, &axis);
    if (!error)
        *row = (tarry__view){.shape = x->shape + axis, .ndim = x->ndim - axis};
    return error;
}

static tarry_error *infer_layer_norm(const tarry__call *call, tarry__layout *result) {
    double epsilon = call->attrs[1].real;
    if (!isfinite(epsilon) || epsilon < 0)
        return tarry__invalid("epsilon %g must be finite and not negative", epsilon);
    tarry__view row = {0};
    tarry_error *error = find_row(call, &row);
    if (error)
        return error;
    for (size_t i = WEIGHT; i <= BIAS; i++) {
        const tarry__view *input = &call->inputs[i];
        if (tarry__is_given(input) &&
            !tarry__broadcasts_to(row.shape, row.ndim, input->shape, input->ndim))
            return tarry__invalid("%s %s does not broadcast to the normalised shape %s",
                                  i == WEIGHT ? "weight" : "bias", TARRY__SHAPE(input),
                                  TARRY__SHAPE(&row));
    }
    tarry__layout_set(result, common_dtype(call), call->inputs[X].shape, call->inputs[X].ndim);
    return NULL;
}

/* The input, if given, as a whole dense row. */
static tarry_error *spread_over_row(tarry__call *call, const tarry__view *input,
                                    const tarry__view *row, const void **data) {
    if (!tarry__is_given(input))
        return NULL;
    tarry__view dense = *input;
    if (input->dtype != row->dtype || !tarry__view_is_dense(input) ||
        tarry__view_size(input) != tarry__view_size(row)) {
        tarry_error *error = tarry__call_temporary(call, row, row->dtype, &dense);
        if (error)
            return error;
        tarry__copy(call->team, &dense, input);
    }
    *data = dense.data;
    return NULL;
}

/* An input that the kernel cannot read is copied to where the result will be computed. */
static tarry_error *run_layer_norm(tarry__call *call) {
    const tarry__view *x = &call->inputs[X];
    tarry__norm_rows rows = {.epsilon = call->attrs[1].real};
    tarry__view row = {0}, work;
    tarry_error *error = find_row(call, &row);
    row.dtype = tarry__compute_dtype(call->outputs->dtype);
    if (!error)
        error = spread_over_row(call, &call->inputs[WEIGHT], &row, &rows.weight);
    if (!error)
        error = spread_over_row(call, &call->inputs[BIAS], &row, &rows.bias);
    rows.length = tarry__view_size(&row);
    if (!error && x->dtype == call->outputs->dtype && tarry__can_widen_rows(x, rows.length)) {
        rows.to = call->outputs->data;
        return tarry__layer_norm_widened(call->team, x, &rows) ? NULL : tarry__no_memory();
    }
    if (!error)
        error = open_result(call, row.dtype, &work);
    if (error)
        return error;
    if (x->dtype != row.dtype || !tarry__view_is_dense(x)) {
        tarry__copy(call->team, &work, x);
        x = &work;
    }
    rows.to = work.data;
    rows.from = x->data;
    tarry__layer_norm(call->team, row.dtype, &rows, tarry__view_size(x) / rows.length);
    close_result(call, &work);
    return NULL;
}

TARRY__OP(layer_norm, OTHER,
          "x: floats, /, weight: floats = none, bias: floats = none, *, axis: axis = -1, epsilon: "
          "float = 1e-5",
          "(x - mean) / sqrt(variance + epsilon) * weight + bias, with the mean and variance "
          "taken over all axes from axis on. weight and bias broadcast to those axes.") = {
    .infer = infer_layer_norm, .run = run_layer_norm};
