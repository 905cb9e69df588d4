/* A view of the same bytes as another dtype. */
#include "ndarray/ops/compose.h"
#include "ndarray/ops/scope.h"

/* The last axis takes up the change of size. */
static tarry_error *lay_out(const tarry_array *x, tarry_dtype dtype, tarry__layout *layout) {
    const int64_t from = (int64_t)tarry__dtype_size(x->dtype),
                  to = (int64_t)tarry__dtype_size(dtype);
    tarry__array_layout(x, layout);
    layout->dtype = dtype;
    layout->offset = x->offset * from / to;
    if (from == to)
        return NULL;
    const size_t last = x->ndim - 1U;
    if (x->ndim == 0 || (x->size > 0 && x->shape[last] > 1 && layout->strides[last] != 1))
        return tarry__invalid("a dtype of another size needs a last axis with adjacent elements");
    if (x->shape[last] * from % to != 0)
        return tarry__invalid("the last axis of shape %s in %s is no whole number of %s",
                              TARRY__SHAPE(x), tarry_dtype_name(x->dtype), tarry_dtype_name(dtype));
    layout->shape[last] = x->shape[last] * from / to;
    layout->strides[last] = 1;
    int64_t misfit = x->offset * from % to | x->chunk->misalignment % to;
    for (size_t axis = 0; axis < last; axis++) {
        const int64_t bytes = x->shape[axis] > 1 ? layout->strides[axis] * from : 0;
        misfit |= bytes % to;
        layout->strides[axis] = bytes / to;
    }
    return misfit && x->size > 0
               ? tarry__invalid("the elements are not aligned for %s; copy them first",
                                tarry_dtype_name(dtype))
               : NULL;
}

static tarry_error *compose_view(const tarry__call *call, tarry_scope *scope,
                                 tarry_array *const *inputs, tarry_array **result) {
    const tarry_array *x = inputs[0];
    const tarry_dtype dtype = (tarry_dtype)call->attrs[0].integer;
    tarry__layout layout;
    tarry_error *error = lay_out(x, dtype, &layout);
    if (!error)
        error = tarry__scope_reserve(scope, 1);
    if (!error && !(error = tarry__array_on_variable(x->variable, &layout, x->writability, result)))
        tarry__scope_own(scope, *result);
    return error;
}

/* Kernels rely on a bool's being 0 or 1, so no view may reach one. */
TARRY__OP(view, VIEW, "x: numbers, dtype: dtype of numbers, /",
          "Gives the same bytes as another dtype. If its size differs, so does the length of the "
          "last axis.") = {.compose = compose_view};
