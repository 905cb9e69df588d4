/* The frequencies of a spectrum's terms, and the shifts that put them in order. */
#include <inttypes.h>

#include "ndarray/ops/compose.h"

enum {
    ALL_TERMS,
    FIRST_HALF
};

static tarry_error *compose_frequencies(const tarry__call *call, tarry_scope *scope,
                                        tarry_array *const *inputs, tarry_array **result) {
    (void)inputs;
    const int64_t n = call->attrs[0].integer, negative = n / 2;
    const double spacing = call->attrs[1].real;
    if (n < 1)
        return tarry__invalid("a transform cannot have %" PRId64 " points", n);
    if (spacing == 0)
        return tarry__invalid("the spacing d is 0");
    tarry_array *terms = NULL;
    if (call->rules->variant == FIRST_HALF) {
        terms = tarry_op_arange(scope, 0, (double)negative + 1, 1, TARRY_F64);
    } else {
        terms = tarry_op_arange(scope, (double)-negative, (double)(n - negative), 1, TARRY_F64);
        terms = tarry_op_fft_ifftshift(scope, terms, NULL, 0);
    }
    terms = tarry_op_multiply(scope, terms,
                              tarry_scope_scalar(scope, 1 / ((double)n * spacing), TARRY_F64));
    *result = tarry__compose_cast(scope, terms, tarry__dtype_or(&call->attrs[2], TARRY_F64));
    return NULL;
}

TARRY__OP(
    fft_fftfreq, OTHER, "n: int, /, *, d: float = 1, dtype: dtype of floats = none",
    "The frequency of each term of fft, for n points that lie d apart. By default in float64.") = {
    .compose = compose_frequencies, .variant = ALL_TERMS};

TARRY__OP(
    fft_rfftfreq, OTHER, "n: int, /, *, d: float = 1, dtype: dtype of floats = none",
    "The frequency of each term of rfft, for n points that lie d apart. By default in float64.") = {
    .compose = compose_frequencies, .variant = FIRST_HALF};

/* The variant is the direction. */
static tarry_error *compose_shift(const tarry__call *call, tarry_scope *scope,
                                  tarry_array *const *inputs, tarry_array **result) {
    const tarry__view *x = call->inputs;
    uint32_t mask = 0;
    tarry_error *error = tarry__resolve_axes(call->attrs, x->ndim, &mask);
    if (error)
        return error;
    int64_t axes[TARRY_MAX_NDIM], shifts[TARRY_MAX_NDIM];
    for (size_t axis = 0; axis < x->ndim; axis++) {
        axes[axis] = (int64_t)axis;
        shifts[axis] = mask >> axis & 1 ? x->shape[axis] / 2 * call->rules->variant : 0;
    }
    *result = tarry_op_roll(scope, inputs[0], shifts, x->ndim, axes, x->ndim);
    return NULL;
}

TARRY__OP(fft_fftshift, OTHER, "x: any, /, *, axes: axes = none",
          "Rolls the axes of a spectrum, so that frequency 0 lies in the middle.") = {
    .compose = compose_shift, .variant = 1};

TARRY__OP(fft_ifftshift, OTHER, "x: any, /, *, axes: axes = none",
          "The inverse of fftshift.") = {.compose = compose_shift, .variant = -1};
