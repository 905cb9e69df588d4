/* Gradient rules of eigenvalues, singular values, their vectors, and pseudo-inverses.
 *
 * Vectors whose values tie have no gradient, and give NaN. A seed of zeros does not change that: in
 * V f(L) V^H it may stand where the true gradient is f'. So ties are harmless only if no gradient
 * has reached the vectors at all. */
#include <math.h>

#include "autograd/rules/matrix_steps.h"

enum {
    TIE_EPSILONS = 16, /* values closer than this differ by their rounding alone */
    LEAST_SIGNAL = 256 /* of a gradient, in units of its noise */
};

/* Results of 16 bits are found again, as their rounding would swamp the gaps between values. */
static void recall(tarry_scope *scope, const tarry_backward *step, tarry_array **results) {
    const tarry__tape_entry *entry = step->entry;
    tarry_array *saved = tarry_backward_input(step, 0), *x = tarry__widened(scope, saved);
    for (size_t i = 0; i < entry->output_count; i++)
        results[i] = tarry_backward_output(step, i);
    if (x != saved)
        tarry_invoke(scope, entry->op, &x, 1, entry->attrs, entry->op->attr_count, results);
}

/* 1 / (values[j] - values[i]), with zeros on the diagonal and NaN for ties. */
static tarry_array *inverse_gaps(tarry_scope *scope, tarry_array *values) {
    if (!values)
        return NULL;
    tarry_array *mask = tarry__diagonal_mask(scope, values), *row = tarry__as_row(scope, values);
    tarry_array *gaps = tarry_op_subtract(scope, row, tarry__as_column(scope, values));
    tarry_array *share =
        tarry__number_like(scope, TIE_EPSILONS * tarry__epsilon(values->dtype), values);
    tarry_array *noise = tarry_op_multiply(scope, tarry_op_abs(scope, row), share);
    tarry_array *ties = tarry_op_less_equal(scope, tarry_op_abs(scope, gaps), noise);
    gaps = tarry__filled(scope, tarry__filled(scope, gaps, ties, NAN), mask, 1);
    return tarry__filled(scope, tarry_op_reciprocal(scope, gaps), mask, 0);
}

static tarry_array *size_of(tarry_scope *scope, tarry_array *x) {
    return tarry_op_linalg_matrix_norm(scope, x, true, 0);
}

/* A product, since a choice would hide the NaN from forward mode. */
static tarry_array *spoilt_where(tarry_scope *scope, tarry_array *x, tarry_array *is_spoilt) {
    return tarry_op_multiply(scope, x,
                             tarry__filled(scope, tarry__number_like(scope, 1, x), is_spoilt, NAN));
}

/* Divides x, which comes from `turn`, by the gaps. Values near zero can differ by rounding alone
 * and yet by many of their own epsilons. That matters only as far as the seed reaches their
 * vectors. */
static tarry_array *over_gaps(tarry_scope *scope, tarry_array *x, tarry_array *turn,
                              tarry_array *values, tarry_array *value_seed) {
    if (!values)
        return NULL;
    tarry_array *inverses = inverse_gaps(scope, values);
    tarry_array *share =
        tarry__number_like(scope, LEAST_SIGNAL * tarry__epsilon(values->dtype), values);
    tarry_array *noise = tarry_op_mean(scope, tarry_op_abs(scope, turn), &(int64_t){-2}, 1, true);
    noise = tarry_op_multiply(scope, tarry_op_multiply(scope, inverses, share), noise);
    tarry_array *signal = size_of(scope, tarry__as_row(scope, values));
    signal = tarry_op_divide(scope, size_of(scope, turn), signal);
    signal = tarry_op_add(scope, signal, size_of(scope, tarry__as_row(scope, value_seed)));
    return spoilt_where(scope, tarry_op_multiply(scope, x, inverses),
                        tarry_op_greater(scope, size_of(scope, noise), signal));
}

/* The phase of a complex vector is LAPACK's choice, so a loss that depends on it has no gradient.
 * The imaginary diagonal of `turn` shows that, beside the size of the seed that it came from. */
static tarry_array *unless_phases_count(tarry_scope *scope, tarry_array *gradient,
                                        tarry_array *turn, tarry_array *seed) {
    if (!turn || !tarry__is_complex(turn->dtype))
        return gradient;
    tarry_array *slopes = tarry_op_imag(scope, tarry__diagonal_of(scope, turn));
    tarry_array *slope = size_of(scope, tarry__as_row(scope, slopes));
    tarry_array *share = tarry__number_like(scope, sqrt(tarry__epsilon(turn->dtype)), turn);
    tarry_array *noise =
        tarry_op_add(scope, share, tarry_op_multiply(scope, size_of(scope, seed), share));
    return spoilt_where(scope, gradient, tarry_op_greater(scope, slope, noise));
}

/* The input counts as Hermitian, and so is its gradient. */
static tarry_array *eigh_gradient(tarry_scope *scope, tarry_array *const *results,
                                  tarry_array *value_seed, tarry_array *vector_seed) {
    tarry_array *vectors = results[1], *adjoint = tarry__adjoint(scope, vectors);
    if (!vector_seed)
        return tarry__recompose(scope, vectors, value_seed, adjoint);
    tarry_array *turn = tarry_op_matmul(scope, adjoint, vector_seed);
    tarry_array *inner = tarry__mirrored(scope, turn, -1);
    inner = over_gaps(scope, inner, turn, results[0], value_seed);
    inner = tarry_op_add(scope, inner, tarry__diagonal_matrix(scope, value_seed));
    inner = unless_phases_count(scope, inner, turn, vector_seed);
    return tarry_op_matmul(scope, tarry_op_matmul(scope, vectors, inner), adjoint);
}

/* Where the vectors are all but dependent, the matrix is defective and nothing has a slope. */
static tarry_array *eig_gradient(tarry_scope *scope, tarry_array *const *results,
                                 tarry_array *value_seed, tarry_array *vector_seed) {
    tarry_array *vectors = results[1], *inner = tarry__diagonal_matrix(scope, value_seed);
    if (!vectors)
        return NULL;
    if (vector_seed) {
        tarry_array *turn = tarry__adjoint_times(scope, vectors, vector_seed);
        tarry_array *growth =
            tarry__as_row(scope, tarry_op_real(scope, tarry__diagonal_of(scope, turn)));
        growth = tarry_op_multiply(scope, tarry__adjoint_times(scope, vectors, vectors), growth);
        tarry_array *rest = tarry_op_subtract(scope, turn, growth);
        rest = over_gaps(scope, rest, turn, tarry_op_conj(scope, results[0]), value_seed);
        inner = unless_phases_count(scope, tarry_op_add(scope, inner, rest), turn, vector_seed);
    }
    tarry_array *inverse = tarry_op_linalg_inv(scope, vectors);
    tarry_array *most = tarry__number_like(scope, 0.01 / tarry__epsilon(vectors->dtype), vectors);
    inner = spoilt_where(scope, inner, tarry_op_greater(scope, size_of(scope, inverse), most));
    return tarry__times_adjoint(scope, tarry__adjoint_times(scope, inverse, inner), vectors);
}

/* For all four ops. The vectors that an op does not give are found here. */
static tarry_error *eigen_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    const tarry_op *op = step->entry->op;
    const bool is_general = op == &tarry__op_linalg_eig.op || op == &tarry__op_linalg_eigvals.op;
    tarry_array *results[2] = {0};
    if (op->output_count > 1)
        recall(scope, step, results);
    else
        (is_general ? tarry_op_linalg_eig : tarry_op_linalg_eigh)(
            scope, tarry__widened(scope, tarry_backward_input(step, 0)), &results[0], &results[1]);
    tarry_backward_give(
        step, 0,
        (is_general ? eig_gradient : eigh_gradient)(scope, results, tarry_backward_seed(step, 0),
                                                    tarry__backward_reached_seed(step, 1)));
    return NULL;
}

static tarry_array *svdvals_gradient(tarry_scope *scope, tarry_array *x, tarry_array *seed) {
    tarry_array *u, *vh;
    tarry_op_linalg_svd(scope, tarry__widened(scope, x), false, &u, NULL, &vh);
    return tarry__recompose(scope, u, seed, vh);
}

static tarry_error *svdvals_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_backward_give(
        step, 0,
        svdvals_gradient(scope, tarry_backward_input(step, 0), tarry_backward_seed(step, 0)));
    return NULL;
}

/* The leading singular vectors of one side, as columns. Without a seed, `turn` is zeros. */
typedef struct {
    tarry_array *vectors, *seed;
    tarry_array *turn; /* vectors^H seed */
} side;

static side side_of(tarry_scope *scope, tarry_array *vectors, tarry_array *seed, int64_t k) {
    side self = {.seed = tarry__leading_seed(scope, vectors, seed, k)};
    self.vectors = tarry_op_slice(scope, vectors, -1, 0, k, 1);
    if (self.vectors)
        self.turn = seed ? tarry__adjoint_times(scope, self.vectors, self.seed)
                         : tarry_op_zeros(scope, (int64_t[]){k, k}, 2, self.vectors->dtype);
    return self;
}

/* The gradient between the vectors. Real ones have no phase, so a value of zero does no harm. */
static tarry_array *turning_gradient(tarry_scope *scope, const side *left, const side *right,
                                     tarry_array *values, tarry_array *value_seed) {
    tarry_array *a = tarry__mirrored(scope, left->turn, -1);
    tarry_array *b = tarry__mirrored(scope, right->turn, -1), *both = tarry_op_add(scope, a, b);
    tarry_array *row = tarry__as_row(scope, values);
    tarry_array *sums = tarry_op_add(scope, row, tarry__as_column(scope, values));
    if (both && !tarry__is_complex(both->dtype))
        sums = tarry__filled(scope, sums, tarry__diagonal_mask(scope, values), 1);
    tarry_array *against = tarry_op_divide(scope, tarry_op_subtract(scope, a, b), sums);
    tarry_array *along =
        over_gaps(scope, both, tarry_op_add(scope, left->turn, right->turn), values, value_seed);
    return unless_phases_count(scope, tarry_op_add(scope, along, against), both,
                               left->seed ? left->seed : right->seed);
}

/* For a tall matrix, or for the adjoint of a wide one. */
static tarry_array *svd_gradient(tarry_scope *scope, const side *left, const side *right,
                                 tarry_array *values, tarry_array *value_seed, bool is_square) {
    tarry_array *adjoint = tarry__adjoint(scope, right->vectors);
    if (!left->seed && !right->seed)
        return tarry__recompose(scope, left->vectors, value_seed, adjoint);
    tarry_array *inner = turning_gradient(scope, left, right, values, value_seed);
    inner = tarry_op_add(scope, inner, tarry__diagonal_matrix(scope, value_seed));
    tarry_array *outer = tarry_op_matmul(scope, left->vectors, inner);
    if (left->seed && !is_square) {
        tarry_array *beyond =
            tarry_op_subtract(scope, left->seed, tarry_op_matmul(scope, left->vectors, left->turn));
        outer = tarry_op_add(scope, outer,
                             tarry_op_divide(scope, beyond, tarry__as_row(scope, values)));
    }
    return tarry_op_matmul(scope, outer, adjoint);
}

static tarry_error *svd_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    const tarry__view *x = tarry__backward_describe(step, 0);
    const int64_t m = tarry__rows_of(x), n = tarry__columns_of(x), k = m < n ? m : n;
    tarry_array *results[3] = {0}, *vh_seed = tarry__backward_reached_seed(step, 2);
    recall(scope, step, results);
    side sides[2];
    sides[0] = side_of(scope, results[0], tarry__backward_reached_seed(step, 0), k);
    tarry_array *v = tarry__adjoint(scope, results[2]);
    sides[1] = side_of(scope, v, vh_seed ? tarry__adjoint(scope, vh_seed) : NULL, k);
    tarry_array *gradient = svd_gradient(scope, &sides[m < n], &sides[m >= n], results[1],
                                         tarry_backward_seed(step, 1), m == n);
    tarry_backward_give(step, 0, m < n ? tarry__adjoint(scope, gradient) : gradient);
    return NULL;
}

/* This holds if the singular values that were left out are zeros. For a tall x no product is larger
 * than x. */
static tarry_array *constant_rank_gradient(tarry_scope *scope, tarry_array *x, tarry_array *pinv,
                                           tarry_array *seed) {
    tarry_array *adjoint = tarry__adjoint(scope, pinv);
    tarry_array *left = tarry__adjoint_times(scope, seed, tarry_op_matmul(scope, pinv, adjoint));
    left = tarry_op_subtract(scope, left,
                             tarry_op_matmul(scope, x, tarry_op_matmul(scope, pinv, left)));
    tarry_array *right = tarry__times_adjoint(scope, pinv, seed);
    right = tarry_op_subtract(scope, right,
                              tarry_op_matmul(scope, right, tarry_op_matmul(scope, pinv, x)));
    right = tarry_op_subtract(scope, right, tarry_op_matmul(scope, seed, adjoint));
    return tarry_op_add(scope, left, tarry_op_matmul(scope, adjoint, right));
}

/* What the values that were left out add to that. A matrix of full rank is kept from the SVD, which
 * costs time, and whose ties would spoil higher orders. */
static tarry_array *truncation_gradient(tarry_scope *scope, const tarry__view *input,
                                        tarry_array *x, tarry_array *is_full, tarry_array *rtol,
                                        tarry_array *seed) {
    tarry_array *u, *values, *vh;
    tarry_op_linalg_svd(scope, tarry__filled(scope, x, is_full, 0), false, &u, &values, &vh);
    u = tarry__filled(scope, u, is_full, 0);
    vh = tarry__filled(scope, vh, is_full, 0);
    tarry_array *kept = tarry__significant(scope, input, values, rtol);
    tarry_array *inverses = tarry__as_column(scope, tarry__reciprocals_of(scope, values, kept));
    tarry_array *dropped = tarry__as_row(scope, tarry__filled(scope, values, kept, 0));
    tarry_array *weights =
        tarry_op_multiply(scope, tarry_op_multiply(scope, inverses, dropped), inverses);
    weights = tarry_op_add(scope, weights, tarry_op_matrix_transpose(scope, weights));
    tarry_array *alike = tarry__as_row(scope, kept);
    alike = tarry_op_equal(scope, alike, tarry__as_column(scope, kept));
    tarry_array *row = tarry__as_row(scope, values), *column = tarry__as_column(scope, values);
    tarry_array *gaps =
        tarry__filled(scope, tarry_op_abs(scope, tarry_op_subtract(scope, row, column)), alike, 1);
    tarry_array *sums = tarry__filled(scope, tarry_op_add(scope, row, column), alike, 1);
    tarry_array *turn =
        tarry__adjoint(scope, tarry_op_matmul(scope, vh, tarry_op_matmul(scope, seed, u)));
    tarry_array *inner = tarry_op_divide(scope, tarry__mirrored(scope, turn, 1), gaps);
    inner = tarry_op_subtract(scope, inner,
                              tarry_op_divide(scope, tarry__mirrored(scope, turn, -1), sums));
    return tarry_op_matmul(scope, u,
                           tarry_op_matmul(scope, tarry_op_multiply(scope, inner, weights), vh));
}

/* The trace of pinv x is the rank. */
static tarry_array *pinv_gradient(tarry_scope *scope, const tarry__view *input, tarry_array *x,
                                  tarry_array *rtol, tarry_array *pinv, tarry_array *seed) {
    const bool is_wide = tarry__rows_of(input) < tarry__columns_of(input);
    if (is_wide) {
        x = tarry__adjoint(scope, x);
        pinv = tarry__adjoint(scope, pinv);
        seed = tarry__adjoint(scope, seed);
    }
    tarry_array *terms = tarry_op_multiply(scope, tarry_op_matrix_transpose(scope, pinv), x);
    tarry_array *rank = tarry_op_sum(scope, tarry__real_part(scope, terms), (int64_t[]){-2, -1}, 2,
                                     TARRY_NO_DTYPE, true);
    const int64_t k = is_wide ? tarry__rows_of(input) : tarry__columns_of(input);
    tarry_array *is_full =
        tarry_op_greater(scope, rank, tarry__number_like(scope, (double)k - 0.5, x));
    tarry_array *rest = truncation_gradient(scope, input, x, is_full, rtol, seed);
    tarry_array *gradient = tarry_op_add(scope, constant_rank_gradient(scope, x, pinv, seed), rest);
    return is_wide ? tarry__adjoint(scope, gradient) : gradient;
}

static tarry_error *pinv_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    if (!tarry_backward_wants(step, 0))
        return NULL;
    tarry_array *x = tarry__widened(scope, tarry_backward_input(step, 0));
    tarry_array *rtol = tarry_backward_input(step, 1), *pinv = tarry_backward_output(step, 0);
    if (x != tarry_backward_input(step, 0))
        pinv = tarry_op_linalg_pinv(scope, x, rtol);
    tarry_backward_give(step, 0,
                        pinv_gradient(scope, tarry__backward_describe(step, 0), x, rtol, pinv,
                                      tarry_backward_seed(step, 0)));
    return NULL;
}

/* The solution is pinv(x1) x2. */
static tarry_error *lstsq_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    const bool is_vector = tarry__backward_describe(step, 1)->ndim == 1;
    const tarry_value *tolerance = tarry_backward_attr(step, 0);
    tarry_array *seed = tarry_backward_seed(step, 0);
    tarry__view input = *tarry__backward_describe(step, 0);
    input.dtype = seed->dtype;
    tarry_array *x = tarry__compose_cast(scope, tarry_backward_input(step, 0), seed->dtype);
    tarry_array *rtol = tolerance->kind ? tarry__number_like(scope, tolerance->real, x) : NULL;
    tarry_array *pinv = tarry_op_linalg_pinv(scope, x, rtol);
    seed = is_vector ? tarry__as_column(scope, seed) : seed;
    if (tarry_backward_wants(step, 1)) {
        tarry_array *sides = tarry__adjoint_times(scope, pinv, seed);
        tarry_backward_give(step, 1,
                            is_vector ? tarry_op_squeeze(scope, sides, &(int64_t){-1}, 1) : sides);
    }
    if (!tarry_backward_wants(step, 0))
        return NULL;
    tarry_array *sides = tarry__compose_cast(scope, tarry_backward_input(step, 1), input.dtype);
    seed = tarry__times_adjoint(scope, seed, is_vector ? tarry__as_column(scope, sides) : sides);
    tarry_backward_give(step, 0, pinv_gradient(scope, &input, x, rtol, pinv, seed));
    if (tarry__backward_reached_seed(step, 2))
        tarry_backward_give(step, 0, svdvals_gradient(scope, x, tarry_backward_seed(step, 2)));
    return NULL;
}

#define SAVES_ALL .saves = {TARRY__SAVES_INPUTS | TARRY__SAVES_OUTPUTS}

const tarry__gradient_rule tarry__spectrum_rules[] = {
    {&tarry__op_linalg_eig, .fn = eigen_rule, SAVES_ALL},
    {&tarry__op_linalg_eigh, .fn = eigen_rule, SAVES_ALL},
    {&tarry__op_linalg_eigvals, .fn = eigen_rule, .saves = {TARRY__SAVES_FIRST}},
    {&tarry__op_linalg_eigvalsh, .fn = eigen_rule, .saves = {TARRY__SAVES_FIRST}},
    {&tarry__op_linalg_lstsq, .fn = lstsq_rule, .saves = {TARRY__SAVES_INPUTS, TARRY__SAVES_FIRST}},
    {&tarry__op_linalg_pinv, .fn = pinv_rule, SAVES_ALL},
    {&tarry__op_linalg_svd, .fn = svd_rule, SAVES_ALL},
    {&tarry__op_linalg_svdvals, .fn = svdvals_rule, .saves = {TARRY__SAVES_FIRST}},
    {0},
};
