/* Convolution, its transpose, and the gradient of their weights. */
#include "ndarray/ops/layers/conv.h"

#include <inttypes.h>

#include "ndarray/core/channels_last.h"
#include "ndarray/kernels/conv/conv.h"
#include "ndarray/kernels/conv/weight_gradient.h"
#include "ndarray/ops/layers/direct_layer.h"
#include "ndarray/ops/layers/window.h"
#include "ndarray/ops/layers/work.h"

enum {
    X = TARRY__LAYER_X,
    WEIGHT = TARRY__LAYER_WEIGHT,
    BIAS = TARRY__LAYER_BIAS
};

/* Variants of the rules. */
enum {
    PLAIN,
    TRANSPOSED
};

static tarry_error *count_filters(const tarry__call *call, tarry__filtering *conv) {
    const tarry__view *x = &call->inputs[X], *weight = &call->inputs[WEIGHT];
    const int64_t groups = conv->groups;
    conv->filters = weight->shape[0];
    if (groups < 1 || x->shape[1] % groups != 0 || weight->shape[0] % groups != 0)
        return tarry__invalid("%" PRId64 " channels and %" PRId64
                              " filters do not divide into %" PRId64 " groups",
                              x->shape[1], weight->shape[0], groups);
    if (weight->shape[1] != x->shape[1] / groups)
        return tarry__invalid(
            "weight %s takes %" PRId64 " channels for each group, but x %s has %" PRId64,
            TARRY__SHAPE(weight), weight->shape[1], TARRY__SHAPE(x), x->shape[1] / groups);
    return NULL;
}

static tarry_error *count_transposed_filters(const tarry__call *call, tarry__filtering *conv) {
    const tarry__view *x = &call->inputs[X], *weight = &call->inputs[WEIGHT];
    if (weight->shape[0] != x->shape[1])
        return tarry__invalid("weight %s takes %" PRId64 " channels, but x %s has %" PRId64,
                              TARRY__SHAPE(weight), weight->shape[0], TARRY__SHAPE(x), x->shape[1]);
    if (conv->groups < 1 || x->shape[1] % conv->groups != 0)
        return tarry__invalid("%" PRId64 " channels do not divide into %" PRId64 " groups",
                              x->shape[1], conv->groups);
    if (__builtin_mul_overflow(weight->shape[1], conv->groups, &conv->filters))
        return tarry__errorf(TARRY_ERR_LIMIT,
                             "the number of filters in %" PRId64 " groups overflows", conv->groups);
    return NULL;
}

static tarry_error *plan_conv(const tarry__call *call, tarry__filtering *conv) {
    const tarry__view *x = &call->inputs[X], *weight = &call->inputs[WEIGHT];
    const tarry__view *bias = &call->inputs[BIAS];
    if (weight->ndim != x->ndim)
        return tarry__invalid("x %s and weight %s differ in their number of dimensions",
                              TARRY__SHAPE(x), TARRY__SHAPE(weight));
    const tarry__window_attrs attrs = tarry__conv_attrs(weight, call->attrs);
    conv->is_transposed = call->rules->variant == TRANSPOSED;
    tarry_error *error = conv->is_transposed
                             ? tarry__window_resolve_transposed(
                                   x, &attrs, &call->attrs[TARRY__CONV_OWN], &conv->window)
                             : tarry__window_resolve(x, &attrs, &conv->window);
    if (error)
        return error;
    conv->dtype = tarry__compute_dtype(tarry__layer_dtype(call));
    if (tarry__conv_needs_float64(conv))
        conv->dtype = TARRY_F64;
    conv->batch = x->shape[0];
    conv->channels = x->shape[1];
    conv->groups = call->attrs[TARRY__CONV_GROUPS].integer;
    error = conv->is_transposed ? count_transposed_filters(call, conv) : count_filters(call, conv);
    if (!error && tarry__is_given(bias) && (bias->ndim != 1 || bias->shape[0] != conv->filters))
        return tarry__invalid("bias %s needs one element for each of %" PRId64 " filters",
                              TARRY__SHAPE(bias), conv->filters);
    return error;
}

static tarry_error *infer_conv(const tarry__call *call, tarry__layout *result) {
    tarry__filtering conv = {0};
    tarry_error *error = plan_conv(call, &conv);
    if (!error)
        tarry__window_result(result, tarry__layer_dtype(call), &call->inputs[X], &conv);
    return error;
}

static tarry_error *convolve(tarry__call *call, tarry__filtering *conv, tarry__view *work) {
    tarry__direct_kind kind = TARRY__DIRECT_CONV;
    const bool is_direct =
        tarry__conv_sums_as_direct(conv, &kind) &&
        (tarry__conv_runs_direct(conv) || tarry__layer_meets_channels_last(call));
    tarry_error *error = tarry__open_filtering(call, conv, work, is_direct ? WEIGHT : X);
    if (error)
        return error;
    if (is_direct)
        return tarry__layer_run_direct(call,
                                       (tarry__direct){*conv, kind, .slide = TARRY__SLIDE_WEIGH});
    conv->gives_channels_last = tarry__lies_channels_last(work);
    return tarry__conv(call->team, conv) ? NULL : tarry__no_memory();
}

static void cut_conv(const tarry__call *call, tarry__row_rule *rule) {
    tarry__filtering conv = {0};
    tarry__direct_kind kind = TARRY__DIRECT_CONV;
    tarry_error_release(plan_conv(call, &conv));
    tarry__layer_cut(call,
                     !tarry__conv_sums_as_direct(&conv, &kind) ? TARRY__CHANNELS_FIRST
                     : kind == TARRY__DIRECT_CONV              ? TARRY__MAKES_CHANNELS_LAST
                                                               : TARRY__KEEPS_CHANNELS_LAST,
                     rule);
}

static void cut_transposed(const tarry__call *call, tarry__row_rule *rule) {
    tarry__filtering conv = {0};
    tarry_error_release(plan_conv(call, &conv));
    tarry__layer_cut(call,
                     tarry__conv_transpose_may_give_channels_last(&conv)
                         ? TARRY__MAKES_CHANNELS_LAST
                         : TARRY__CHANNELS_FIRST,
                     rule);
    rule->takes_epilogue = false;
}

static double conv_work(const tarry__call *call) {
    tarry__filtering conv = {0};
    tarry_error_release(plan_conv(call, &conv));
    return tarry__filtering_work(&conv);
}

static tarry_error *run_conv(tarry__call *call) {
    tarry__filtering conv = {0};
    tarry__view work;
    tarry_error *error = plan_conv(call, &conv);
    if (!error)
        error = convolve(call, &conv, &work);
    if (!error)
        tarry__close_result(call, &work);
    return error;
}

TARRY__OP(conv, PRODUCT,
          "x: floats, weight: floats, /, bias: floats = none, *, stride: ints = none, padding: "
          "ints = none, "
          "dilation: ints = none, groups: int = 1",
          "Slides weight (filters, channels / groups, taps...), unflipped, over x (batch, "
          "channels, 1 to 3 spatial axes). A list has one number, or one for each spatial axis; "
          "padding may also list all beginnings and then all ends.") = {.infer = infer_conv,
                                                                        .run = run_conv,
                                                                        .cut = cut_conv,
                                                                        .work = conv_work,
                                                                        .flags = TARRY__HEAVY};

TARRY__OP(conv_transpose, PRODUCT,
          "x: floats, weight: floats, /, bias: floats = none, *, stride: ints = none, padding: "
          "ints = none, dilation: ints = none, groups: int = 1, output_padding: ints = none",
          "The transpose of conv: each element of x adds its multiple of weight (channels, filters "
          "/ groups, taps...) to a window of the result. Lists are as in conv. padding crops the "
          "result, and output_padding, less than the stride or the dilation, lengthens its "
          "ends.") = {.infer = infer_conv,
                      .run = run_conv,
                      .cut = cut_transposed,
                      .work = conv_work,
                      .flags = TARRY__HEAVY,
                      .variant = TRANSPOSED};

static tarry_error *infer_weight_gradient(const tarry__call *call, tarry__layout *result) {
    const tarry_value *shape = &call->attrs[TARRY__CONV_OWN];
    tarry__layout_set(result, tarry__layer_dtype(call), shape->list, shape->count);
    return NULL;
}

static tarry_error *plan_weight_gradient(const tarry__call *call, tarry__filtering *conv) {
    const tarry__view *x = &call->inputs[X], *seed = &call->inputs[1];
    const tarry__window_attrs attrs = tarry__conv_attrs(call->outputs, call->attrs);
    *conv = (tarry__filtering){.dtype = tarry__compute_dtype(call->outputs->dtype),
                               .batch = x->shape[0],
                               .channels = x->shape[1],
                               .filters = seed->shape[1],
                               .groups = call->attrs[TARRY__CONV_GROUPS].integer};
    tarry_error *error = tarry__window_resolve(x, &attrs, &conv->window);
    for (size_t axis = 2; !error && axis < x->ndim; axis++)
        conv->window.axes[TARRY__WINDOW_AXES + axis - x->ndim].output = seed->shape[axis];
    return error;
}

static double weight_gradient_work(const tarry__call *call) {
    tarry__filtering conv;
    tarry_error_release(plan_weight_gradient(call, &conv));
    return tarry__filtering_work(&conv);
}

static tarry_error *run_weight_gradient(tarry__call *call) {
    tarry__filtering conv;
    tarry__view work;
    tarry_error *error = plan_weight_gradient(call, &conv);
    if (!error)
        error = tarry__open_filtering(call, &conv, &work, X);
    if (error)
        return error;
    if (!tarry__weight_gradient(call->team, &conv))
        return tarry__no_memory();
    tarry__close_result(call, &work);
    return NULL;
}

static _Atomic(const void *) kept_rule;

const tarry__op_row tarry__op_conv_weight_gradient = {
    .op = {.name = "conv_weight_gradient",
           .inputs = (const tarry_param[]){TARRY__FLOATS_PARAM("x"), TARRY__FLOATS_PARAM("seed")},
           .input_count = 2,
           .attrs = (const tarry_param[]){TARRY__WINDOW_PARAMS,
                                          {.name = "groups", .type = TARRY_PARAM_INT},
                                          {.name = "shape", .type = TARRY_PARAM_SHAPE}},
           .attr_count = TARRY__CONV_ATTR_COUNT,
           .outputs = (const char *const[]){"result"},
           .output_count = 1,
           .flags = TARRY_OP_PRODUCT},
    .rules = &(const tarry__op_rules){.infer = infer_weight_gradient,
                                      .run = run_weight_gradient,
                                      .work = weight_gradient_work,
                                      .flags = TARRY__HEAVY},
    .gradient_rule = &kept_rule,
    .is_builtin = true};
