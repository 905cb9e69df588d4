/* Norms of vectors and matrices, composed of other ops. */
#include <math.h>

#include "ndarray/ops/attrs.h"
#include "ndarray/ops/linalg/matrices.h"

typedef enum {
    FROBENIUS,
    NUCLEAR,
    MAX_COLUMN,
    MIN_COLUMN,
    MAX_ROW,
    MIN_ROW,
    MAX_SINGULAR,
    MIN_SINGULAR
} matrix_order;

static tarry_array *squared_sizes(tarry_scope *scope, tarry_array *x) {
    if (!tarry__is_complex(x->dtype))
        return tarry_op_square(scope, x);
    tarry_array *real = tarry_op_square(scope, tarry_op_real(scope, x));
    return tarry_op_add(scope, real, tarry_op_square(scope, tarry_op_imag(scope, x)));
}

/* A sum of zero goes round the root, so that its gradient is 0, as that of abs is. */
static tarry_array *root_of(tarry_scope *scope, tarry_array *sum, double order) {
    tarry_array *safe = tarry_op_where(scope, sum, sum, tarry__number_like(scope, 1, sum));
    tarry_array *root = order == 2
                            ? tarry_op_sqrt(scope, safe)
                            : tarry_op_pow(scope, safe, tarry__number_like(scope, 1 / order, sum));
    return tarry_op_where(scope, sum, root,
                          tarry__number_like(scope, order > 0 ? 0 : INFINITY, sum));
}

/* The largest of no sizes is 0, as is their sum. */
static tarry_array *norm_of(tarry_scope *scope, tarry_array *x, const tarry_value *axes,
                            bool keepdims, double order) {
    if (!x)
        return NULL;
    const int64_t *list = axes->kind == TARRY_VALUE_NONE ? NULL : axes->list;
    if (order == 0)
        return tarry__compose_cast(scope,
                                   tarry_op_count_nonzero(scope, x, list, axes->count, keepdims),
                                   tarry__real_dtype(x->dtype));
    tarry_array *terms = order == 2 ? squared_sizes(scope, x) : tarry_op_abs(scope, x);
    if (order == -INFINITY)
        return tarry_op_min(scope, terms, list, axes->count, keepdims);
    if (order == INFINITY && x->size > 0)
        return tarry_op_max(scope, terms, list, axes->count, keepdims);
    const bool is_plain = order == 1 || order == INFINITY;
    if (!is_plain && order != 2)
        terms = tarry_op_pow(scope, terms, tarry__number_like(scope, order, x));
    tarry_array *sum = tarry_op_sum(scope, terms, list, axes->count, TARRY_NO_DTYPE, keepdims);
    return is_plain ? sum : root_of(scope, sum, order);
}

static tarry_array *rounded(tarry_scope *scope, tarry_array *norm, const tarry_array *x) {
    return tarry__compose_cast(scope, norm, tarry__real_dtype(tarry__inexact_dtype(x->dtype)));
}

static tarry_error *compose_vector_norm(const tarry__call *call, tarry_scope *scope,
                                        tarry_array *const *inputs, tarry_array **result) {
    const tarry_value *attrs = call->attrs;
    if (isnan(attrs[2].real))
        return tarry__invalid("ord is NaN");
    tarry_array *x = tarry__computable(scope, inputs[0]);
    *result =
        rounded(scope, norm_of(scope, x, &attrs[0], attrs[1].integer, attrs[2].real), inputs[0]);
    return NULL;
}

TARRY__OP(linalg_vector_norm, OTHER,
          "x: any, /, *, axis: axes = none, keepdims: bool = false, ord: float = 2",
          "Gives the norms of the vectors along the axes. Order 0 counts the nonzero elements.") = {
    .compose = compose_vector_norm, .flags = TARRY__READS_IN_TURN};

/* It keeps both axes. */
static tarry_array *matrix_norm_of(tarry_scope *scope, tarry_array *x, matrix_order order) {
    static const int64_t axes[] = {-2, -1};
    const tarry_value both = tarry__list_value(axes, 2);
    if (order == FROBENIUS)
        return norm_of(scope, x, &both, true, 2);
    const tarry_value along = tarry__list_value(&axes[order >= MAX_ROW], 1);
    tarry_array *sizes = order == NUCLEAR || order >= MAX_SINGULAR
                             ? tarry__as_row(scope, tarry_op_linalg_svdvals(scope, x))
                             : norm_of(scope, x, &along, true, 1);
    const bool is_least = order == MIN_COLUMN || order == MIN_ROW || order == MIN_SINGULAR;
    return norm_of(scope, sizes, &both, true,
                   order == NUCLEAR ? 1 : (is_least ? -INFINITY : INFINITY));
}

static tarry_error *compose_matrix_norm(const tarry__call *call, tarry_scope *scope,
                                        tarry_array *const *inputs, tarry_array **result) {
    tarry_error *error = tarry__check_matrices(call->inputs, false);
    if (error)
        return error;
    tarry_array *norm = matrix_norm_of(scope, tarry__computable(scope, inputs[0]),
                                       (matrix_order)call->attrs[1].integer);
    if (!call->attrs[0].integer)
        norm = tarry_op_squeeze(scope, norm, (const int64_t[]){-2, -1}, 2);
    *result = rounded(scope, norm, inputs[0]);
    return NULL;
}

TARRY__OP(linalg_matrix_norm, OTHER,
          "x: any, /, *, keepdims: bool = false, "
          "ord: fro|nuc|max_column|min_column|max_row|min_row|max_singular|min_singular = fro",
          "Gives the Frobenius or nuclear norm of each matrix, its largest or least sum of sizes "
          "in a column or row, or its largest or least singular value.") = {
    .compose = compose_matrix_norm, .flags = TARRY__READS_IN_TURN};
