/* Gradient rules of Fourier transforms. The adjoint of each is its inverse, with its own scale. */
#include "autograd/core/backward_step.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/fft/transform.h"

/* Cuts an axis short, or pads it with zeros. */
static tarry_array *resized(tarry_scope *scope, tarry_array *x, size_t axis, int64_t length) {
    if (!x || tarry_array_shape(x)[axis] == length)
        return x;
    if (tarry_array_shape(x)[axis] > length)
        return tarry_op_slice(scope, x, (int64_t)axis, 0, length, 1);
    int64_t margins[2 * TARRY_MAX_NDIM] = {0};
    margins[2 * axis + 1] = length - tarry_array_shape(x)[axis];
    return tarry_op_pad(scope, x, margins, 2 * (size_t)x->ndim, 0, 0);
}

/* Scales the terms of half a spectrum that also stand for their conjugates. */
static tarry_array *weighted(tarry_scope *scope, tarry_array *half, size_t axis, int64_t length,
                             double factor) {
    if (!half)
        return NULL;
    int64_t shape[TARRY_MAX_NDIM] = {(length - 1) / 2},
            margins[2 * TARRY_MAX_NDIM] = {1, length % 2 == 0};
    const size_t ndim = half->ndim - axis;
    for (size_t i = 1; i < ndim; i++)
        shape[i] = 1;
    tarry_array *inner = tarry_op_full(scope, shape, ndim, factor, tarry__real_dtype(half->dtype));
    return tarry_op_multiply(scope, half, tarry_op_pad(scope, inner, margins, 2 * ndim, 0, 1));
}

/* `data` is the row of the op's inverse. */
static tarry_error *adjoint(tarry_scope *scope, tarry_backward *step, void *data) {
    const tarry__op_row *inverse = data;
    const int variant = inverse->rules->variant;
    const tarry__view *x = tarry__backward_describe(step, 0);
    const tarry_value *given = tarry_backward_attr(step, 0);
    tarry_array *seed = tarry_backward_seed(step, 0), *gradient = NULL;
    const int64_t signed_axis = given[TARRY__FFT_AXIS].integer;
    const size_t axis = (size_t)(signed_axis < 0 ? signed_axis + (int64_t)x->ndim : signed_axis);
    int64_t length = tarry_array_shape(seed)[axis];
    if (variant & TARRY__FFT_TO_REAL) {
        length = given[TARRY__FFT_LENGTH].kind ? given[TARRY__FFT_LENGTH].integer : x->shape[axis];
        seed = weighted(scope, seed, axis, length, 0.5);
    }
    const tarry_value attrs[] = {
        tarry__int_value(length), given[TARRY__FFT_AXIS],
        tarry__int_value(TARRY__FFT_FORWARD - given[TARRY__FFT_NORM].integer)};
    tarry_invoke(scope, &inverse->op, &seed, 1, attrs, 3, &gradient);
    if (variant & TARRY__FFT_FROM_REAL)
        gradient = weighted(scope, gradient, axis, length, 2);
    tarry_backward_give(step, 0, resized(scope, gradient, axis, x->shape[axis]));
    return NULL;
}

const tarry__gradient_rule tarry__fft_rules[] = {
    {&tarry__op_fft_fft, adjoint, .data = &tarry__op_fft_ifft, .tangent = TARRY__LINEAR},
    {&tarry__op_fft_hfft, adjoint, .data = &tarry__op_fft_ihfft, .tangent = TARRY__LINEAR},
    {&tarry__op_fft_ifft, adjoint, .data = &tarry__op_fft_fft, .tangent = TARRY__LINEAR},
    {&tarry__op_fft_ihfft, adjoint, .data = &tarry__op_fft_hfft, .tangent = TARRY__LINEAR},
    {&tarry__op_fft_irfft, adjoint, .data = &tarry__op_fft_rfft, .tangent = TARRY__LINEAR},
    {&tarry__op_fft_rfft, adjoint, .data = &tarry__op_fft_irfft, .tangent = TARRY__LINEAR},
    {0},
};
