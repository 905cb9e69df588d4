/* Small steps of matrix algebra. */
#include "autograd/rules/matrix_steps.h"

tarry_array *tarry__adjoint_times(tarry_scope *scope, tarry_array *a, tarry_array *b) {
    return tarry_op_matmul(scope, tarry__adjoint(scope, a), b);
}

tarry_array *tarry__times_adjoint(tarry_scope *scope, tarry_array *a, tarry_array *b) {
    return tarry_op_matmul(scope, a, tarry__adjoint(scope, b));
}

tarry_array *tarry__recompose(tarry_scope *scope, tarry_array *left, tarry_array *values,
                              tarry_array *right) {
    return tarry_op_matmul(scope, tarry_op_multiply(scope, left, tarry__as_row(scope, values)),
                           right);
}

tarry_array *tarry__mirrored(tarry_scope *scope, tarry_array *x, int sign) {
    tarry_array *half = tarry_op_multiply(scope, x, tarry__number_like(scope, 0.5, x));
    return (sign > 0 ? tarry_op_add : tarry_op_subtract)(scope, half, tarry__adjoint(scope, half));
}

tarry_array *tarry__diagonal_mask(tarry_scope *scope, const tarry_array *like) {
    return like ? tarry_op_eye(scope, like->shape[like->ndim - 1], TARRY_NONE, 0, TARRY_BOOL)
                : NULL;
}

tarry_array *tarry__diagonal_of(tarry_scope *scope, tarry_array *x) {
    return tarry_op_diagonal(scope, x, 0, -2, -1);
}

tarry_array *tarry__diagonal_matrix(tarry_scope *scope, tarry_array *values) {
    tarry_array *mask = tarry__diagonal_mask(scope, values), *rows = tarry__as_row(scope, values);
    return tarry_op_where(scope, mask, rows, tarry__number_like(scope, 0, values));
}

tarry_array *tarry__as_matrix(tarry_scope *scope, tarry_array *x) {
    return tarry__as_column(scope, tarry__as_column(scope, x));
}

tarry_array *tarry__filled(tarry_scope *scope, tarry_array *x, tarry_array *mask, double number) {
    return tarry_op_where(scope, mask, tarry__number_like(scope, number, x), x);
}

/* Zero for zero, and infinite for all else. Unlike a test for zero it is linear, as forward mode
 * needs a rule to be. */
static tarry_array *blown_up(tarry_scope *scope, tarry_array *x) {
    const bool is_double = x && tarry__real_dtype(x->dtype) == TARRY_F64;
    tarry_array *huge = tarry__number_like(scope, is_double ? DBL_MAX : FLT_MAX, x);
    for (int i = 0; i < 3; i++)
        x = tarry_op_multiply(scope, x, huge);
    return x;
}

tarry_array *tarry__leading_seed(tarry_scope *scope, tarry_array *columns, tarry_array *seed,
                                 int64_t count) {
    if (!seed || seed->shape[seed->ndim - 1] == count)
        return seed;
    tarry_array *leading = tarry_op_slice(scope, seed, -1, 0, count, 1);
    tarry_array *rest = tarry_op_slice(scope, seed, -1, count, TARRY_NONE, 1);
    if (seed->shape[seed->ndim - 1] > count + 1 || tarry__is_complex(seed->dtype))
        return tarry_op_add(
            scope, leading,
            tarry_op_sum(scope, blown_up(scope, rest), &(int64_t){-1}, 1, TARRY_NO_DTYPE, true));
    tarry_array *turn =
        tarry__adjoint_times(scope, rest, tarry_op_slice(scope, columns, -1, 0, count, 1));
    tarry_array *last = tarry_op_slice(scope, columns, -1, count, TARRY_NONE, 1);
    return tarry_op_subtract(scope, leading, tarry_op_multiply(scope, last, turn));
}
