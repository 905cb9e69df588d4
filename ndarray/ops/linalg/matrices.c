/* Checks and small steps on stacks of matrices. */
#include "ndarray/ops/linalg/matrices.h"

#include <math.h>

tarry_error *tarry__check_matrices(const tarry__view *x, bool are_square) {
    if (x->ndim >= 2 && (!are_square || tarry__rows_of(x) == tarry__columns_of(x)))
        return NULL;
    return tarry__about(TARRY_ABOUT_MATRIX,
                        tarry__invalid(x->ndim < 2 ? "shape %s has fewer than 2 dimensions"
                                                   : "the matrices of shape %s are not square",
                                       TARRY__SHAPE(x)));
}

tarry_array *tarry__computable(tarry_scope *scope, tarry_array *x) {
    return x ? tarry__compose_cast(scope, x, tarry__compute_dtype(tarry__inexact_dtype(x->dtype)))
             : NULL;
}

tarry_array *tarry__number_like(tarry_scope *scope, double value, const tarry_array *like) {
    return like ? tarry_scope_scalar(scope, value, tarry__real_dtype(like->dtype)) : NULL;
}

tarry_array *tarry__adjoint(tarry_scope *scope, tarry_array *x) {
    return tarry_op_matrix_transpose(
        scope, x && tarry__is_complex(x->dtype) ? tarry_op_conj(scope, x) : x);
}

tarry_array *tarry__as_row(tarry_scope *scope, tarry_array *x) {
    return tarry_op_expand_dims(scope, x, -2);
}

tarry_array *tarry__as_column(tarry_scope *scope, tarry_array *x) {
    return tarry_op_expand_dims(scope, x, -1);
}

tarry_array *tarry__significant(tarry_scope *scope, const tarry__view *x, tarry_array *values,
                                tarry_array *rtol) {
    rtol = rtol ? tarry__as_column(scope, rtol)
                : tarry__number_like(scope, tarry__default_rtol(x), values);
    tarry_array *largest = tarry_op_slice(scope, values, -1, 0, 1, 1);
    return tarry_op_greater(scope, values, tarry_op_multiply(scope, largest, rtol));
}

tarry_array *tarry__reciprocals_of(tarry_scope *scope, tarry_array *values, tarry_array *kept) {
    return tarry_op_reciprocal(
        scope, tarry_op_where(scope, kept, values, tarry__number_like(scope, INFINITY, values)));
}
