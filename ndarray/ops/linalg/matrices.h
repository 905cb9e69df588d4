/* What the linalg_ ops and their gradient rules share. A function that takes a scope is like a
 * typed wrapper, and accepts NULL arrays after an error. */
#ifndef TARRY_OPS_LINALG_MATRICES_H
#define TARRY_OPS_LINALG_MATRICES_H

#include <float.h>

#include "ndarray/ops/compose.h"

/* The dtype of a decomposition's results. */
static inline tarry_dtype tarry__inexact_dtype(tarry_dtype dtype) {
    return tarry__is_inexact(dtype) ? dtype : TARRY_F64;
}

/* That of the precision in which an inexact dtype computes. */
static inline double tarry__epsilon(tarry_dtype dtype) {
    return tarry__real_dtype(dtype) == TARRY_F64 ? DBL_EPSILON : FLT_EPSILON;
}

static inline int64_t tarry__rows_of(const tarry__view *x) {
    return x->shape[x->ndim - 2];
}

static inline int64_t tarry__columns_of(const tarry__view *x) {
    return x->shape[x->ndim - 1];
}

/* Singular values up to this share of the largest count as zero, unless the caller says. */
static inline double tarry__default_rtol(const tarry__view *x) {
    const int64_t rows = tarry__rows_of(x), columns = tarry__columns_of(x);
    return (double)(rows > columns ? rows : columns) *
           tarry__epsilon(tarry__inexact_dtype(x->dtype));
}

tarry_error *tarry__check_matrices(const tarry__view *x, bool are_square);

/* In the dtype that a decomposition computes in. */
tarry_array *tarry__computable(tarry_scope *scope, tarry_array *x);

/* A real number in the precision of `like`. */
tarry_array *tarry__number_like(tarry_scope *scope, double value, const tarry_array *like);

/* The conjugate transpose. */
tarry_array *tarry__adjoint(tarry_scope *scope, tarry_array *x);

/* Each vector as a matrix of one row, or of one column. */
tarry_array *tarry__as_row(tarry_scope *scope, tarry_array *x);
tarry_array *tarry__as_column(tarry_scope *scope, tarry_array *x);

/* Which of the singular values of `x` count. `rtol` may be NULL. */
tarry_array *tarry__significant(tarry_scope *scope, const tarry__view *x, tarry_array *values,
                                tarry_array *rtol);

/* The reciprocals of the values that `kept` picks, and zeros for the others. */
tarry_array *tarry__reciprocals_of(tarry_scope *scope, tarry_array *values, tarry_array *kept);

#endif
