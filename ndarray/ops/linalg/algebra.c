/* Products, powers and pseudo-inverses, composed of other ops. */
#include <inttypes.h>

#include "ndarray/ops/linalg/matrices.h"
#include "ndarray/ops/scope.h"

/* 16-bit floats are rounded once, at the end. */
static tarry_array *rounded(tarry_scope *scope, tarry_array *x, tarry_dtype dtype) {
    return tarry__is_inexact(dtype) ? tarry__compose_cast(scope, x, dtype) : x;
}

static tarry_error *compose_cross(const tarry__call *call, tarry_scope *scope,
                                  tarry_array *const *inputs, tarry_array **result) {
    const int64_t *axis = &call->attrs[0].integer, last = -1;
    tarry_array *parts[2][3], *terms[3];
    for (size_t side = 0; side < 2; side++) {
        const tarry__view *x = &call->inputs[side];
        size_t place = 0;
        tarry_error *error = tarry__resolve_axis(*axis, x->ndim, &place);
        if (error)
            return error;
        if (x->shape[place] != 3)
            return tarry__invalid("shape %s does not have 3 elements along axis %" PRId64,
                                  TARRY__SHAPE(x), *axis);
        tarry_array *vectors =
            tarry_op_moveaxis(scope, tarry__widened(scope, inputs[side]), axis, 1, &last, 1);
        for (int64_t i = 0; i < 3; i++)
            parts[side][i] =
                tarry_op_squeeze(scope, tarry_op_slice(scope, vectors, -1, i, i + 1, 1), &last, 1);
    }
    for (size_t i = 0; i < 3; i++) {
        const size_t j = (i + 1) % 3, k = (i + 2) % 3;
        tarry_array *first = tarry_op_multiply(scope, parts[0][j], parts[1][k]);
        terms[i] =
            tarry_op_subtract(scope, first, tarry_op_multiply(scope, parts[0][k], parts[1][j]));
    }
    *result = rounded(scope, tarry_op_stack(scope, terms, 3, *axis),
                      tarry_dtype_promote(inputs[0]->dtype, inputs[1]->dtype));
    return NULL;
}

TARRY__OP(linalg_cross, OTHER, "x1: numbers, x2: numbers, /, *, axis: axis = -1",
          "Gives the cross products of vectors of 3 elements. The other axes broadcast.") = {
    .compose = compose_cross, .flags = TARRY__READS_IN_TURN};

static tarry_error *compose_outer(const tarry__call *call, tarry_scope *scope,
                                  tarry_array *const *inputs, tarry_array **result) {
    if (inputs[0]->ndim != 1 || inputs[1]->ndim != 1)
        return tarry__invalid("shapes %s and %s are not both of one dimension",
                              TARRY__SHAPE(&call->inputs[0]), TARRY__SHAPE(&call->inputs[1]));
    *result = tarry_op_multiply(scope, tarry__as_column(scope, inputs[0]), inputs[1]);
    return NULL;
}

TARRY__OP(linalg_outer, OTHER, "x1: any, x2: any, /",
          "Gives the outer product of two vectors.") = {.compose = compose_outer};

static tarry_error *compose_trace(const tarry__call *call, tarry_scope *scope,
                                  tarry_array *const *inputs, tarry_array **result) {
    tarry_error *error = tarry__check_matrices(call->inputs, false);
    if (!error)
        *result = tarry_op_sum(
            scope, tarry_op_diagonal(scope, inputs[0], call->attrs[0].integer, -2, -1),
            &(int64_t){-1}, 1, tarry__dtype_or(&call->attrs[1], TARRY_NO_DTYPE), false);
    return error;
}

TARRY__OP(linalg_trace, OTHER, "x: any, /, *, offset: int = 0, dtype: dtype of any = none",
          "Adds up a diagonal of each matrix.") = {.compose = compose_trace};

/* By repeated squaring. Only the latest square and product are kept. */
static tarry_array *power_of(tarry_scope *scope, tarry_array *square, uint64_t n) {
    const size_t owned = scope->count;
    tarry_array *product = NULL;
    for (;; n /= 2) {
        if (n % 2)
            product = product ? tarry_op_matmul(scope, product, square) : square;
        if (n == 1 || scope->error)
            return product;
        square = tarry_op_matmul(scope, square, square);
        tarry__scope_drop_since(scope, owned, (tarry_array *[]){square, product}, 1 + !!product);
    }
}

static tarry_error *compose_power(const tarry__call *call, tarry_scope *scope,
                                  tarry_array *const *inputs, tarry_array **result) {
    const tarry__view *x = call->inputs;
    const int64_t n = call->attrs[0].integer;
    tarry_error *error = tarry__check_matrices(x, true);
    if (error)
        return error;
    if (n == 0) {
        tarry_array *identity = tarry_op_eye(scope, tarry__rows_of(x), TARRY_NONE, 0, x->dtype);
        *result = tarry_op_copy(scope, tarry_op_broadcast_to(scope, identity, x->shape, x->ndim));
    } else if (n == 1) {
        *result = tarry_op_copy(scope, inputs[0]);
    } else {
        tarry_array *base = tarry__widened(scope, inputs[0]);
        *result = rounded(scope,
                          n > 0 ? power_of(scope, base, (uint64_t)n)
                                : power_of(scope, tarry_op_linalg_inv(scope, base), -(uint64_t)n),
                          x->dtype);
    }
    return NULL;
}

TARRY__OP(linalg_matrix_power, OTHER, "x: any, n: int, /",
          "Raises square matrices to a whole power, or their inverses if it is negative.") = {
    .compose = compose_power, .flags = TARRY__READS_IN_TURN};

static tarry_error *check_rtol(const tarry__call *call) {
    const tarry__view *x = call->inputs, *rtol = &call->inputs[1];
    tarry_error *error = tarry__check_matrices(x, false);
    if (error || !tarry__is_given(rtol))
        return error;
    tarry__layout batch;
    tarry__layout_set(&batch, x->dtype, x->shape, x->ndim - 2);
    return tarry__broadcast_with(&batch, rtol->shape, rtol->ndim)
               ? NULL
               : tarry__invalid("rtol of shape %s does not broadcast with the batch of shape %s",
                                TARRY__SHAPE(rtol), TARRY__SHAPE(x));
}

static tarry_error *compose_rank(const tarry__call *call, tarry_scope *scope,
                                 tarry_array *const *inputs, tarry_array **result) {
    tarry_error *error = check_rtol(call);
    if (error)
        return error;
    tarry_array *values = tarry_op_linalg_svdvals(scope, tarry__widened(scope, inputs[0]));
    *result =
        tarry_op_count_nonzero(scope, tarry__significant(scope, call->inputs, values, inputs[1]),
                               &(int64_t){-1}, 1, false);
    return NULL;
}

TARRY__OP(linalg_matrix_rank, OTHER | CONSTANT, "x: any, /, *, rtol: reals = none",
          "Counts the singular values above rtol times the largest. The default is the longer side "
          "times epsilon.") = {.compose = compose_rank, .flags = TARRY__READS_IN_TURN};

static tarry_error *compose_pinv(const tarry__call *call, tarry_scope *scope,
                                 tarry_array *const *inputs, tarry_array **result) {
    tarry_error *error = check_rtol(call);
    if (error)
        return error;
    tarry_array *u, *values, *vh;
    tarry_op_linalg_svd(scope, tarry__widened(scope, inputs[0]), false, &u, &values, &vh);
    tarry_array *kept = tarry__significant(scope, call->inputs, values, inputs[1]);
    tarry_array *weights = tarry__as_row(scope, tarry__reciprocals_of(scope, values, kept));
    tarry_array *left = tarry_op_multiply(scope, tarry__adjoint(scope, vh), weights);
    *result =
        rounded(scope, tarry_op_matmul(scope, left, tarry__adjoint(scope, u)), inputs[0]->dtype);
    return NULL;
}

TARRY__OP(linalg_pinv, OTHER, "x: any, /, *, rtol: reals = none",
          "Gives the pseudo-inverses of matrices, from the singular values that linalg_matrix_rank "
          "counts.") = {.compose = compose_pinv, .flags = TARRY__READS_IN_TURN};
