/* Fourier transforms over several axes, as one along each in turn. */
#include "ndarray/ops/compose.h"
#include "ndarray/ops/fft/transform.h"

typedef struct {
    size_t count;
    size_t axes[TARRY_MAX_NDIM];
    int64_t lengths[TARRY_MAX_NDIM];
} axis_list;

/* Without axes, the lengths are for the last ones. Only the last axis that is listed is real. */
static tarry_error *list_axes(const tarry__call *call, axis_list *list) {
    const tarry__view *x = call->inputs;
    const tarry_value *lengths = &call->attrs[TARRY__FFT_LENGTH],
                      *axes = &call->attrs[TARRY__FFT_AXIS];
    const bool has_lengths = lengths->kind != TARRY_VALUE_NONE,
               has_axes = axes->kind != TARRY_VALUE_NONE;
    uint32_t mask = 0;
    tarry_error *error = tarry__resolve_axes(axes, x->ndim, &mask);
    if (error)
        return error;
    list->count = has_axes ? axes->count : x->ndim;
    if (has_lengths && (has_axes ? lengths->count != list->count : lengths->count > list->count))
        return tarry__invalid("s %s does not have one length for each of %zu axes",
                              tarry__format_shape(lengths->list, lengths->count).text, list->count);
    list->count = has_lengths ? lengths->count : list->count;
    for (size_t i = 0; !error && i < list->count; i++) {
        const int64_t axis = has_axes ? axes->list[i] : (int64_t)i - (int64_t)list->count;
        list->axes[i] = (size_t)(axis < 0 ? axis + (int64_t)x->ndim : axis);
        list->lengths[i] = !has_lengths             ? TARRY_NONE
                           : lengths->list[i] == -1 ? x->shape[list->axes[i]]
                                                    : lengths->list[i];
        error = tarry__fft_resolve_length(
            x, list->axes[i], i + 1 == list->count ? call->rules->variant : 0, &list->lengths[i]);
    }
    return error;
}

static tarry_error *compose(const tarry__call *call, tarry_scope *scope, tarry_array *const *inputs,
                            tarry_array **result) {
    static tarry_array *(*const by_variant[])(tarry_scope *, tarry_array *, int64_t, int64_t,
                                              int64_t) = {
        tarry_op_fft_fft, [TARRY__FFT_INVERSE] = tarry_op_fft_ifft,
        [TARRY__FFT_FROM_REAL] = tarry_op_fft_rfft,
        [TARRY__FFT_INVERSE | TARRY__FFT_TO_REAL] = tarry_op_fft_irfft};
    const int variant = call->rules->variant, direction = variant & TARRY__FFT_INVERSE;
    axis_list list = {0};
    tarry_error *error = list_axes(call, &list);
    if (error)
        return error;
    if (list.count == 0 && variant != direction)
        return tarry__invalid("a real transform needs an axis");
    tarry_array *x = inputs[0];
    if (list.count == 0)
        x = tarry_op_astype(scope, x, tarry__complex_dtype(x->dtype));
    for (size_t step = 0; x && step < list.count; step++) {
        const size_t i = variant & TARRY__FFT_TO_REAL ? step : list.count - 1 - step;
        tarry_array *next = by_variant[i + 1 == list.count ? variant : direction](
            scope, x, list.lengths[i], (int64_t)list.axes[i], call->attrs[TARRY__FFT_NORM].integer);
        if (step > 0)
            tarry_scope_drop(scope, x);
        x = next;
    }
    *result = x;
    return NULL;
}

TARRY__OP(
    fft_fftn, OTHER,
    "x: any, /, *, s: ints = none, axes: axes = none, norm: backward|ortho|forward = backward",
    "fft along each of the axes, with the lengths s, where -1 keeps an axis's own. By default "
    "those are all axes, or as many of the last as s has lengths.") = {.compose = compose};

TARRY__OP(
    fft_ifftn, OTHER,
    "x: any, /, *, s: ints = none, axes: axes = none, norm: backward|ortho|forward = backward",
    "The inverse of fftn.") = {.compose = compose, .variant = TARRY__FFT_INVERSE};

TARRY__OP(fft_rfftn, OTHER,
          "x, /, *, s: ints = none, axes: axes = none, norm: backward|ortho|forward = backward",
          "As fftn, with rfft along the last of the axes.") = {.compose = compose,
                                                               .variant = TARRY__FFT_FROM_REAL};

TARRY__OP(
    fft_irfftn, OTHER,
    "x: any, /, *, s: ints = none, axes: axes = none, norm: backward|ortho|forward = backward",
    "The inverse of rfftn, with irfft along the last of the axes.") = {
    .compose = compose, .variant = TARRY__FFT_INVERSE | TARRY__FFT_TO_REAL};
