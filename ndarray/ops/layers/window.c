/* The shape rule of sliding windows. */
#include "ndarray/ops/layers/window.h"

#include <inttypes.h>

/* With these limits, no index that a kernel computes can overflow. */
#define MOST_ATTRIBUTE INT32_MAX
#define MOST_INPUT (INT64_MAX / 4)

tarry__window_attrs tarry__conv_attrs(const tarry__view *weight, const tarry_value *given) {
    tarry__window_attrs attrs = {.stride = given[0], .padding = given[1], .dilation = given[2]};
    if (weight->ndim > 2)
        attrs.size = (tarry_value){.kind = TARRY_VALUE_LIST,
                                   .count = (uint32_t)weight->ndim - 2,
                                   .list = weight->shape + 2};
    return attrs;
}

tarry__window_attrs tarry__pool_attrs(const tarry_value *given) {
    return (tarry__window_attrs){.size = given[0],
                                 .stride = given[1].kind == TARRY_VALUE_NONE ? given[0] : given[1],
                                 .padding = given[2],
                                 .dilation = given[3],
                                 .ceil_mode = given[4].integer};
}

tarry__slide_kind tarry__pool_kind(const tarry__op_rules *rules, const tarry_value *given) {
    tarry__slide_kind kind = (tarry__slide_kind)rules->variant;
    return kind == TARRY__SLIDE_MEAN && given[5].integer ? TARRY__SLIDE_PADDED_MEAN : kind;
}

/* `sides` is 2 for padding. */
static tarry_error *check_list(const char *name, const tarry_value *list, size_t axes, size_t sides,
                               int least) {
    if (list->kind == TARRY_VALUE_NONE)
        return NULL;
    size_t count = list->count;
    if (count != 1 && count != axes && count != sides * axes)
        return tarry__invalid("%s %s does not suit %zu spatial axes", name,
                              tarry__format_shape(list->list, count).text, axes);
    for (size_t i = 0; i < count; i++)
        if (list->list[i] < least || list->list[i] > MOST_ATTRIBUTE)
            return tarry__errorf(list->list[i] < least ? TARRY_ERR_INVALID : TARRY_ERR_LIMIT,
                                 "%s %s must be from %d to %d", name,
                                 tarry__format_shape(list->list, count).text, least,
                                 MOST_ATTRIBUTE);
    return NULL;
}

/* A short list repeats. */
static int64_t entry(const tarry_value *list, size_t index, int64_t fallback) {
    return list->kind == TARRY_VALUE_NONE ? fallback : list->list[index % list->count];
}

static tarry_error *count_outputs(tarry__window_axis *axis, size_t index, bool ceil_mode) {
    if (axis->input > MOST_INPUT)
        return tarry__errorf(TARRY_ERR_LIMIT, "the size %" PRId64 " of axis %zu is too large",
                             axis->input, index);
    int64_t extent = (axis->taps - 1) * axis->dilation + 1;
    int64_t padded = axis->before + axis->input + axis->after;
    int64_t room = padded - extent + (ceil_mode ? axis->stride - 1 : 0);
    if (room < 0)
        return tarry__invalid("a window that spans %" PRId64 " does not fit axis %zu, whose size "
                              "with padding is %" PRId64,
                              extent, index, padded);
    axis->output = room / axis->stride + 1;
    if (ceil_mode && tarry__window_source(axis, axis->output - 1, 0) >= axis->input)
        axis->output--;
    return NULL;
}

/* Leaves out the sizes of the outputs. */
static tarry_error *read_window(const tarry__view *x, const tarry__window_attrs *attrs,
                                tarry__window *window) {
    if (x->ndim < 3 || x->ndim > 2 + TARRY__WINDOW_AXES)
        return tarry__invalid("shape %s is not a batch, channels and 1 to 3 spatial axes",
                              TARRY__SHAPE(x));
    size_t axes = x->ndim - 2;
    tarry_error *error = check_list("the kernel size", &attrs->size, axes, 1, 1);
    if (!error)
        error = check_list("stride", &attrs->stride, axes, 1, 1);
    if (!error)
        error = check_list("padding", &attrs->padding, axes, 2, 0);
    if (!error)
        error = check_list("dilation", &attrs->dilation, axes, 1, 1);

    for (size_t i = 0; i < TARRY__WINDOW_AXES; i++)
        window->axes[i] =
            (tarry__window_axis){.input = 1, .output = 1, .taps = 1, .stride = 1, .dilation = 1};
    for (size_t i = 0; i < axes && !error; i++) {
        tarry__window_axis *axis = &window->axes[TARRY__WINDOW_AXES - axes + i];
        *axis = (tarry__window_axis){.input = x->shape[2 + i],
                                     .taps = entry(&attrs->size, i, 1),
                                     .stride = entry(&attrs->stride, i, 1),
                                     .dilation = entry(&attrs->dilation, i, 1),
                                     .before = entry(&attrs->padding, i, 0),
                                     .after = entry(&attrs->padding, axes + i, 0)};
    }
    return error;
}

tarry_error *tarry__window_resolve(const tarry__view *x, const tarry__window_attrs *attrs,
                                   tarry__window *window) {
    tarry_error *error = read_window(x, attrs, window);
    for (size_t i = 2; i < x->ndim && !error; i++)
        error = count_outputs(&window->axes[TARRY__WINDOW_AXES + i - x->ndim], i, attrs->ceil_mode);
    return error;
}

/* The axis comes with the size of x as its input. */
static tarry_error *count_inputs(tarry__window_axis *axis, size_t index, int64_t extra) {
    axis->output = axis->input;
    if (axis->output == 0)
        return tarry__invalid("spatial axis %zu of x is empty", index);
    if (axis->output > MOST_INPUT / axis->stride)
        return tarry__errorf(TARRY_ERR_LIMIT, "axis %zu of the result is too large", index);
    if (extra >= axis->stride && extra >= axis->dilation)
        return tarry__invalid("output_padding %" PRId64 " must be less than the stride %" PRId64
                              " or the dilation %" PRId64,
                              extra, axis->stride, axis->dilation);
    axis->input = tarry__window_cover(axis) + extra;
    if (axis->input > MOST_INPUT)
        return tarry__errorf(TARRY_ERR_LIMIT, "axis %zu of the result is too large", index);
    if (axis->input < 1)
        return tarry__invalid("padding of %" PRId64 " and %" PRId64
                              " leaves nothing of axis %zu, whose size without it is %" PRId64,
                              axis->before, axis->after, index,
                              axis->before + axis->input + axis->after);
    return NULL;
}

tarry_error *tarry__window_resolve_transposed(const tarry__view *x,
                                              const tarry__window_attrs *attrs,
                                              const tarry_value *output_padding,
                                              tarry__window *window) {
    tarry_error *error = read_window(x, attrs, window);
    if (!error)
        error = check_list("output_padding", output_padding, x->ndim - 2, 1, 0);
    for (size_t i = 2; i < x->ndim && !error; i++)
        error = count_inputs(&window->axes[TARRY__WINDOW_AXES + i - x->ndim], i,
                             entry(output_padding, i - 2, 0));
    return error;
}

void tarry__window_result(tarry__layout *result, tarry_dtype dtype, const tarry__view *x,
                          const tarry__filtering *filtering) {
    tarry__layout_set(result, dtype, x->shape, x->ndim);
    result->shape[1] = filtering->filters;
    for (size_t i = 2; i < x->ndim; i++) {
        const tarry__window_axis *axis = &filtering->window.axes[TARRY__WINDOW_AXES + i - x->ndim];
        result->shape[i] = filtering->is_transposed ? axis->input : axis->output;
    }
}
