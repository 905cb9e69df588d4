/* Gradient rules of solutions, determinants and triangular factors. */
#include <math.h>

#include "autograd/rules/matrix_steps.h"
#include "ndarray/ops/param.h"

static tarry_array *input_of(tarry_scope *scope, const tarry_backward *step) {
    return tarry__computable(scope, tarry_backward_input(step, 0));
}

static tarry_array *output_of(tarry_scope *scope, const tarry_backward *step, size_t index) {
    return tarry__widened(scope, tarry_backward_output(step, index));
}

static tarry_error *inv_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *adjoint = tarry__adjoint(scope, output_of(scope, step, 0));
    tarry_array *left = tarry_op_matmul(scope, adjoint, tarry_backward_seed(step, 0));
    tarry_backward_give(step, 0, tarry_op_negative(scope, tarry_op_matmul(scope, left, adjoint)));
    return NULL;
}

static tarry_error *solve_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    const bool is_vector = tarry__backward_describe(step, 1)->ndim == 1;
    const bool is_triangular = tarry_backward_attr(step, 0);
    const bool lower = is_triangular && tarry_backward_attr(step, 0)->integer;
    const bool is_unit = is_triangular && tarry_backward_attr(step, 1)->integer;
    tarry_array *adjoint = tarry__adjoint(scope, input_of(scope, step));
    tarry_array *seed = tarry_backward_seed(step, 0);
    seed = is_vector ? tarry__as_column(scope, seed) : seed;
    tarry_array *sides =
        is_triangular ? tarry_op_linalg_solve_triangular(scope, adjoint, seed, !lower, is_unit)
                      : tarry_op_linalg_solve(scope, adjoint, seed);
    tarry_backward_give(step, 1,
                        is_vector ? tarry_op_squeeze(scope, sides, &(int64_t){-1}, 1) : sides);
    if (!tarry_backward_wants(step, 0))
        return NULL;
    tarry_array *solution = output_of(scope, step, 0);
    solution = is_vector ? tarry__as_column(scope, solution) : solution;
    tarry_array *whole = tarry__times_adjoint(scope, tarry_op_negative(scope, sides), solution);
    if (is_triangular)
        whole =
            lower ? tarry_op_tril(scope, whole, -is_unit) : tarry_op_triu(scope, whole, is_unit);
    tarry_backward_give(step, 0, whole);
    return NULL;
}

/* The Hermitian matrix that has the upper triangle of x. */
static tarry_array *hermitian_from_upper(tarry_scope *scope, tarry_array *x) {
    tarry_array *upper = tarry_op_triu(scope, x, 0);
    return tarry__mirrored(scope, tarry_op_add(scope, upper, tarry_op_triu(scope, x, 1)), 1);
}

/* upper^-1 x^H */
static tarry_array *solve_for_adjoint(tarry_scope *scope, tarry_array *upper, tarry_array *x) {
    return tarry_op_linalg_solve_triangular(scope, upper, tarry__adjoint(scope, x), false, false);
}

/* The input counts as Hermitian, and so is its gradient. */
static tarry_error *cholesky_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *upper = output_of(scope, step, 0), *seed = tarry_backward_seed(step, 0);
    if (!tarry_backward_attr(step, 0)->integer) {
        upper = tarry__adjoint(scope, upper);
        seed = tarry__adjoint(scope, seed);
    }
    seed = tarry_op_triu(scope, seed, 0);
    tarry_array *x = hermitian_from_upper(scope, tarry__times_adjoint(scope, seed, upper));
    x = solve_for_adjoint(scope, upper, solve_for_adjoint(scope, upper, x));
    tarry_backward_give(step, 0, tarry_op_multiply(scope, x, tarry__number_like(scope, 0.5, x)));
    return NULL;
}

static tarry_array *square_qr_gradient(tarry_scope *scope, tarry_array *q, tarry_array *r,
                                       tarry_array *q_seed, tarry_array *r_seed) {
    tarry_array *turn = tarry__times_adjoint(scope, r_seed, r);
    turn = tarry_op_subtract(scope, turn, tarry__adjoint_times(scope, q, q_seed));
    tarry_array *sum =
        tarry_op_add(scope, q_seed, tarry_op_matmul(scope, q, hermitian_from_upper(scope, turn)));
    return tarry__adjoint(scope, solve_for_adjoint(scope, r, sum));
}

/* The first columns of a wide matrix make Q, and the others are only expressed in it. */
static tarry_error *qr_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    const tarry__view *x = tarry__backward_describe(step, 0);
    const bool is_wide = tarry__rows_of(x) < tarry__columns_of(x);
    const int64_t k = is_wide ? tarry__rows_of(x) : tarry__columns_of(x);
    tarry_array *q = output_of(scope, step, 0);
    tarry_array *q_seed = tarry__leading_seed(scope, q, tarry_backward_seed(step, 0), k);
    q = tarry_op_slice(scope, q, -1, 0, k, 1);
    tarry_array *r = tarry_op_slice(scope, output_of(scope, step, 1), -2, 0, k, 1);
    tarry_array *r_seed =
        tarry_op_triu(scope, tarry_op_slice(scope, tarry_backward_seed(step, 1), -2, 0, k, 1), 0);
    if (!is_wide) {
        tarry_backward_give(step, 0, square_qr_gradient(scope, q, r, q_seed, r_seed));
        return NULL;
    }
    tarry_array *rest_seed = tarry_op_slice(scope, r_seed, -1, k, TARRY_NONE, 1), *parts[2];
    tarry_array *rest = tarry_op_matmul(scope, q, tarry_op_slice(scope, r, -1, k, TARRY_NONE, 1));
    q_seed = tarry_op_add(scope, q_seed, tarry__times_adjoint(scope, rest, rest_seed));
    r = tarry_op_slice(scope, r, -1, 0, k, 1);
    parts[0] = square_qr_gradient(scope, q, r, q_seed, tarry_op_slice(scope, r_seed, -1, 0, k, 1));
    parts[1] = tarry_op_matmul(scope, q, rest_seed);
    tarry_backward_give(step, 0, tarry_op_concat(scope, parts, 2, -1));
    return NULL;
}

static tarry_error *slogdet_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *weight = tarry_backward_seed(step, 1), *sign = tarry_backward_output(step, 0);
    if (tarry__is_complex(sign->dtype)) {
        tarry_array *turn =
            tarry_op_multiply(scope, tarry_backward_seed(step, 0), tarry_op_conj(scope, sign));
        weight = tarry_op_complex(scope, weight, tarry_op_imag(scope, turn));
    }
    tarry_array *slope = tarry__adjoint(scope, tarry_op_linalg_inv(scope, input_of(scope, step)));
    tarry_backward_give(step, 0, tarry_op_multiply(scope, slope, tarry__as_matrix(scope, weight)));
    return NULL;
}

static tarry_array *products_before(tarry_scope *scope, tarry_array *x) {
    return tarry_op_slice(scope, tarry_op_cumulative_prod(scope, x, -1, TARRY_F64, true), -1, 0, -1,
                          1);
}

/* For each number, the product of the others in its row. */
static tarry_array *products_of_others(tarry_scope *scope, tarry_array *x) {
    const int64_t last = -1;
    tarry_array *after =
        tarry_op_flip(scope, products_before(scope, tarry_op_flip(scope, x, &last, 1)), &last, 1);
    tarry_array *products = tarry_op_multiply(scope, products_before(scope, x), after);
    return x ? tarry__compose_cast(scope, products, x->dtype) : NULL;
}

static tarry_array *phase_of(tarry_scope *scope, tarry_array *u, tarry_array *vh) {
    return tarry__as_matrix(scope, tarry_op_linalg_det(scope, tarry_op_matmul(scope, u, vh)));
}

/* The adjugate is det(x) inv(x). Where that determinant is zero or out of range, it comes from the
 * singular values. Nothing waits to see which it is: the SVD of zeros costs little. */
static tarry_error *compose_adjugate(const tarry__call *call, tarry_scope *scope,
                                     tarry_array *const *inputs, tarry_array **result) {
    tarry_array *x = inputs[0], *u, *values, *vh;
    tarry_array *det = tarry__as_matrix(scope, tarry_op_linalg_det(scope, x));
    tarry_array *size = tarry_op_abs(scope, det);
    const double least = tarry__real_dtype(x->dtype) == TARRY_F64 ? DBL_MIN : FLT_MIN;
    tarry_array *is_hard = tarry_op_less(scope, size, tarry__number_like(scope, least, x));
    is_hard = tarry_op_logical_or(scope, is_hard, tarry_op_isinf(scope, size));
    tarry_array *identity =
        tarry_op_eye(scope, tarry__rows_of(call->inputs), TARRY_NONE, 0, x->dtype);
    tarry_array *easy = tarry_op_multiply(
        scope, det, tarry_op_linalg_inv(scope, tarry_op_where(scope, is_hard, identity, x)));
    tarry_op_linalg_svd(scope, tarry_op_where(scope, is_hard, x, tarry__number_like(scope, 0, x)),
                        false, &u, &values, &vh);
    tarry_array *hard =
        tarry__adjoint(scope, tarry__recompose(scope, u, products_of_others(scope, values), vh));
    hard = tarry_op_multiply(scope, hard, phase_of(scope, u, vh));
    *result = tarry_op_where(scope, is_hard, hard, easy);
    return NULL;
}

static _Atomic(const void *) kept_adjugate_rule;

static const tarry__op_row adjugate = {
    .op = {.name = "linalg_adjugate",
           .inputs = &(const tarry_param){"x", TARRY_PARAM_ARRAY, .flags = TARRY__PARAM_DTYPES},
           .input_count = 1,
           .outputs = &tarry__step_output,
           .output_count = 1},
    .rules = &(const tarry__op_rules){.compose = compose_adjugate},
    .gradient_rule = &kept_adjugate_rule,
    .is_builtin = true};

/* Between the singular vectors, each slope is the product of all values but two. So nothing is
 * divided by, and singular matrices need no care. */
static tarry_error *adjugate_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *u, *values, *vh;
    tarry_op_linalg_svd(scope, tarry_backward_input(step, 0), false, &u, &values, &vh);
    tarry_array *mask = tarry__diagonal_mask(scope, values);
    tarry_array *slopes =
        products_of_others(scope, tarry__filled(scope, tarry__as_row(scope, values), mask, 1));
    slopes = tarry__filled(scope, slopes, mask, 0);
    tarry_array *seed =
        tarry_op_matmul(scope, tarry_op_matmul(scope, vh, tarry_backward_seed(step, 0)), u);
    seed = tarry_op_multiply(scope, seed, tarry__conjugate(scope, phase_of(scope, u, vh)));
    tarry_array *sums =
        tarry_op_matmul(scope, slopes, tarry__as_column(scope, tarry__diagonal_of(scope, seed)));
    tarry_array *inner = tarry_op_where(
        scope, mask, sums, tarry_op_negative(scope, tarry_op_multiply(scope, slopes, seed)));
    tarry_backward_give(step, 0, tarry_op_matmul(scope, tarry_op_matmul(scope, u, inner), vh));
    return NULL;
}

static tarry_error *det_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *x = input_of(scope, step), *slope = NULL;
    tarry_invoke(scope, &adjugate.op, &x, 1, NULL, 0, &slope);
    tarry_array *seed = tarry__as_matrix(scope, tarry_backward_seed(step, 0));
    tarry_backward_give(step, 0, tarry_op_multiply(scope, tarry__adjoint(scope, slope), seed));
    return NULL;
}

#define SOLVE_SAVES .saves = {TARRY__SAVES_FIRST | TARRY__SAVES_OUTPUTS, TARRY__SAVES_FIRST}

const tarry__gradient_rule tarry__factorisation_rules[] = {
    {&adjugate, .fn = adjugate_rule, .saves = {TARRY__SAVES_FIRST}},
    {&tarry__op_linalg_cholesky, .fn = cholesky_rule, .saves = {TARRY__SAVES_OUTPUTS}},
    {&tarry__op_linalg_det, .fn = det_rule, .saves = {TARRY__SAVES_FIRST}},
    {&tarry__op_linalg_inv, .fn = inv_rule, .saves = {TARRY__SAVES_OUTPUTS}},
    {&tarry__op_linalg_qr, .fn = qr_rule, .saves = {TARRY__SAVES_OUTPUTS}},
    {&tarry__op_linalg_slogdet, .fn = slogdet_rule,
     .saves = {TARRY__SAVES_FIRST | TARRY__SAVES_OUTPUTS}},
    {&tarry__op_linalg_solve, .fn = solve_rule, SOLVE_SAVES},
    {&tarry__op_linalg_solve_triangular, .fn = solve_rule, SOLVE_SAVES},
    {0},
};
