/* Gradient rules of the elementwise ops: one formula for each input, which is the seed times that
 * input's slope. tarry_backward_give undoes broadcasting and promotion.
 *
 * An op that takes complex numbers is holomorphic here; the others are in complex.c. Its formula at
 * the conjugate point has the conjugate slope, which a gradient needs and a tangent does not.
 *
 * At a kink the slope is 0, except that inputs which tie for a result share it equally.
 *
 * Formulas are differentiated too. A `where` that hides a NaN would pass it on to the next order,
 * so a formula keeps its operands away from such a point. And one that hides a right value would
 * lose that value's slope, so its condition is no wider than it has to be. */
#include <math.h>

#include "autograd/core/backward_step.h"

/* Where a formula is evaluated. Only what the rule saves is there, and all of it has `dtype`. */
typedef struct {
    tarry_array *seed, *x, *y, *z, *result;
    tarry_dtype dtype;
} point;

typedef tarry_array *(*formula)(tarry_scope *in, const point *at);

static tarry_array *number(tarry_scope *in, const point *at, double value) {
    return tarry_scope_scalar(in, value, at->dtype);
}

static tarry_array *times(tarry_scope *in, const point *at, double factor, tarry_array *x) {
    return tarry_op_multiply(in, x, number(in, at, factor));
}

/* An imaginary part of -0 leaves a point on its side of a branch cut. */
static tarry_array *plus(tarry_scope *in, const point *at, double term, tarry_array *x) {
    return tarry_op_add(in, x, tarry__conjugate(in, number(in, at, term)));
}

static tarry_array *one_minus(tarry_scope *in, const point *at, tarry_array *x) {
    return tarry_op_subtract(in, tarry__conjugate(in, number(in, at, 1)), x);
}

/* Unlike a product with a mask, it also clears what is not finite. */
static tarry_array *only_if(tarry_scope *in, const point *at, tarry_array *condition,
                            tarry_array *x) {
    return tarry_op_where(in, condition, x, number(in, at, 0));
}

static tarry_array *unless(tarry_scope *in, const point *at, tarry_array *condition,
                           tarry_array *x) {
    return tarry_op_where(in, condition, number(in, at, 0), x);
}

static tarry_array *is_zero(tarry_scope *in, const point *at, tarry_array *x) {
    return tarry_op_equal(in, x, number(in, at, 0));
}

static tarry_array *seed_times(tarry_scope *in, const point *at, tarry_array *slope) {
    return tarry_op_multiply(in, at->seed, slope);
}

static tarry_array *seed_over(tarry_scope *in, const point *at, tarry_array *divisor) {
    return tarry_op_divide(in, at->seed, divisor);
}

/* Arithmetic. */

static tarry_array *same(tarry_scope *in, const point *at) {
    (void)in;
    return at->seed;
}

static tarry_array *negated(tarry_scope *in, const point *at) {
    return tarry_op_negative(in, at->seed);
}

static tarry_array *multiply_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, at->y);
}

static tarry_array *multiply_y(tarry_scope *in, const point *at) {
    return seed_times(in, at, at->x);
}

static tarry_array *divide_x(tarry_scope *in, const point *at) {
    return seed_over(in, at, at->y);
}

static tarry_array *divide_y(tarry_scope *in, const point *at) {
    return tarry_op_multiply(in, negated(in, at), tarry_op_divide(in, at->result, at->y));
}

/* The quotient comes from the result, since x / y may round up to a whole number. */
static tarry_array *remainder_y(tarry_scope *in, const point *at) {
    tarry_array *quotient = tarry_op_divide(in, tarry_op_subtract(in, at->result, at->x), at->y);
    return seed_times(in, at, tarry_op_round(in, quotient));
}

static tarry_array *reciprocal_x(tarry_scope *in, const point *at) {
    return tarry_op_multiply(in, negated(in, at), tarry_op_square(in, at->result));
}

static tarry_array *square_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, times(in, at, 2, at->x));
}

static tarry_array *sqrt_x(tarry_scope *in, const point *at) {
    return seed_over(in, at, times(in, at, 2, at->result));
}

/* The slope of x^0 is 0 even where 1 / x is not finite. */
static tarry_array *pow_x(tarry_scope *in, const point *at) {
    tarry_array *is_regular =
        tarry_op_logical_or(in, at->y, tarry_op_isfinite(in, tarry_op_reciprocal(in, at->x)));
    tarry_array *power =
        tarry_op_pow(in, at->x, only_if(in, at, is_regular, plus(in, at, -1, at->y)));
    return only_if(in, at, is_regular, seed_times(in, at, tarry_op_multiply(in, at->y, power)));
}

static tarry_array *pow_y(tarry_scope *in, const point *at) {
    tarry_array *is_flat = is_zero(in, at, at->x);
    tarry_array *log = tarry_op_log(in, tarry_op_where(in, is_flat, number(in, at, 1), at->x));
    tarry_array *slope = tarry_op_multiply(in, unless(in, at, is_flat, at->result), log);
    return unless(in, at, is_flat, seed_times(in, at, slope));
}

/* Kinks and choices. */

static tarry_array *copysign_x(tarry_scope *in, const point *at) {
    return tarry_op_multiply(in, seed_times(in, at, tarry_op_sign(in, at->x)),
                             tarry_op_copysign(in, number(in, at, 1), at->y));
}

static tarry_array *relu_x(tarry_scope *in, const point *at) {
    return unless(in, at, is_zero(in, at, at->result), at->seed);
}

/* All of the gradient if a > b, half if they tie, and none if a < b. */
static tarry_array *share(tarry_scope *in, const point *at, tarry_array *gradient, tarry_array *a,
                          tarry_array *b) {
    if (!a || !b)
        return gradient;
    tarry_array *half = times(in, at, 0.5, gradient);
    return unless(in, at, tarry_op_less(in, a, b),
                  tarry_op_where(in, tarry_op_equal(in, a, b), half, gradient));
}

static tarry_array *if_x_is_greater(tarry_scope *in, const point *at) {
    return share(in, at, at->seed, at->x, at->y);
}

static tarry_array *if_y_is_greater(tarry_scope *in, const point *at) {
    return share(in, at, at->seed, at->y, at->x);
}

/* clip is minimum(maximum(x, y), z), where y or z may have been left out. */
static tarry_array *raised(tarry_scope *in, const point *at) {
    return at->y && at->z ? tarry_op_maximum(in, at->x, at->y) : at->x;
}

static tarry_array *clip_x(tarry_scope *in, const point *at) {
    return share(in, at, if_x_is_greater(in, at), at->z, raised(in, at));
}

static tarry_array *clip_y(tarry_scope *in, const point *at) {
    return share(in, at, if_y_is_greater(in, at), at->z, raised(in, at));
}

static tarry_array *clip_z(tarry_scope *in, const point *at) {
    return share(in, at, at->seed, raised(in, at), at->z);
}

/* Exponentials and logarithms. */

static tarry_array *exp_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, at->result);
}

static tarry_array *expm1_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, tarry_op_exp(in, at->x));
}

static tarry_array *log_x(tarry_scope *in, const point *at) {
    return seed_over(in, at, at->x);
}

static tarry_array *log1p_x(tarry_scope *in, const point *at) {
    return seed_over(in, at, plus(in, at, 1, at->x));
}

static tarry_array *log2_x(tarry_scope *in, const point *at) {
    return times(in, at, M_LOG2E, log_x(in, at));
}

static tarry_array *log10_x(tarry_scope *in, const point *at) {
    return times(in, at, M_LOG10E, log_x(in, at));
}

/* Equal infinities tie, though their difference is NaN. */
static tarry_array *soft_share(tarry_scope *in, const point *at, tarry_array *a, tarry_array *b) {
    tarry_array *ties = tarry_op_logical_and(in, tarry_op_equal(in, a, b), tarry_op_isinf(in, a));
    tarry_array *lead = unless(in, at, ties, tarry_op_subtract(in, a, b));
    return seed_times(in, at, tarry_op_sigmoid(in, lead));
}

static tarry_array *logaddexp_x(tarry_scope *in, const point *at) {
    return soft_share(in, at, at->x, at->y);
}

static tarry_array *logaddexp_y(tarry_scope *in, const point *at) {
    return soft_share(in, at, at->y, at->x);
}

/* Circles and hyperbolas. */

/* As a product, which does not cancel near 1. */
static tarry_array *one_minus_square(tarry_scope *in, const point *at, tarry_array *x) {
    return tarry_op_multiply(in, one_minus(in, at, x), plus(in, at, 1, x));
}

/* sqrt(1 - x * x). That of a complex number is in range even where the square is not. */
static tarry_array *other_leg(tarry_scope *in, const point *at, tarry_array *x) {
    if (!tarry__is_complex(at->dtype))
        return tarry_op_sqrt(in, one_minus_square(in, at, x));
    return tarry_op_multiply(in, tarry_op_sqrt(in, one_minus(in, at, x)),
                             tarry_op_sqrt(in, plus(in, at, 1, x)));
}

static tarry_array *sin_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, tarry_op_cos(in, at->x));
}

static tarry_array *cos_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, tarry_op_negative(in, tarry_op_sin(in, at->x)));
}

static tarry_array *tan_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, plus(in, at, 1, tarry_op_square(in, at->result)));
}

static tarry_array *asin_x(tarry_scope *in, const point *at) {
    return seed_over(in, at, other_leg(in, at, at->x));
}

static tarry_array *acos_x(tarry_scope *in, const point *at) {
    return tarry_op_negative(in, asin_x(in, at));
}

static tarry_array *atan_x(tarry_scope *in, const point *at) {
    return seed_over(in, at, plus(in, at, 1, tarry_op_square(in, at->x)));
}

/* At the origin it is 0, and so are its own slopes. */
static tarry_array *over_radius(tarry_scope *in, const point *at, tarry_array *x,
                                tarry_array *radius) {
    return tarry_op_divide(in, x, tarry_op_where(in, radius, radius, number(in, at, INFINITY)));
}

static tarry_array *hypot_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, over_radius(in, at, at->x, at->result));
}

static tarry_array *hypot_y(tarry_scope *in, const point *at) {
    return seed_times(in, at, over_radius(in, at, at->y, at->result));
}

/* It divides twice, since the square of the radius may overflow. */
static tarry_array *angle_slope(tarry_scope *in, const point *at, tarry_array *side) {
    tarry_array *radius = tarry_op_hypot(in, at->x, at->y);
    return seed_times(in, at, over_radius(in, at, over_radius(in, at, side, radius), radius));
}

static tarry_array *atan2_x(tarry_scope *in, const point *at) {
    return angle_slope(in, at, at->y);
}

static tarry_array *atan2_y(tarry_scope *in, const point *at) {
    return angle_slope(in, at, tarry_op_negative(in, at->x));
}

static tarry_array *sinh_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, tarry_op_cosh(in, at->x));
}

static tarry_array *cosh_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, tarry_op_sinh(in, at->x));
}

static tarry_array *tanh_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, one_minus(in, at, tarry_op_square(in, at->result)));
}

static tarry_array *asinh_x(tarry_scope *in, const point *at) {
    if (!tarry__is_complex(at->dtype))
        return seed_over(in, at, tarry_op_hypot(in, at->x, number(in, at, 1)));
    tarry_array *turned = tarry_op_complex(in, tarry_op_negative(in, tarry_op_imag(in, at->x)),
                                           tarry_op_real(in, at->x));
    return seed_over(in, at, other_leg(in, at, turned));
}

static tarry_array *acosh_x(tarry_scope *in, const point *at) {
    return seed_over(in, at,
                     tarry_op_multiply(in, tarry_op_sqrt(in, plus(in, at, -1, at->x)),
                                       tarry_op_sqrt(in, plus(in, at, 1, at->x))));
}

static tarry_array *atanh_x(tarry_scope *in, const point *at) {
    return seed_over(in, at, one_minus_square(in, at, at->x));
}

/* Smooth activations. */

static tarry_array *sigmoid_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, tarry_op_multiply(in, at->result, one_minus(in, at, at->result)));
}

/* Of x * sigmoid(u), where the gate is that sigmoid, and the steepness x times the slope of u. */
static tarry_array *gated_x(tarry_scope *in, const point *at, tarry_array *gate,
                            tarry_array *steepness) {
    tarry_array *growth =
        plus(in, at, 1, tarry_op_multiply(in, steepness, one_minus(in, at, gate)));
    return seed_times(in, at, tarry_op_multiply(in, gate, growth));
}

/* Past the limit the slope is 0 or 1 in every dtype. */
static tarry_array *silu_x(tarry_scope *in, const point *at) {
    const double limit = 1000;
    tarry_array *x = tarry_op_clip(in, at->x, number(in, at, -limit), number(in, at, limit));
    return gated_x(in, at, tarry_op_sigmoid(in, x), x);
}

/* height * exp(-rate * x * x) */
static tarry_array *bell(tarry_scope *in, const point *at, double height, double rate) {
    return times(in, at, height,
                 tarry_op_exp(in, times(in, at, -rate, tarry_op_square(in, at->x))));
}

static tarry_array *erf_x(tarry_scope *in, const point *at) {
    return seed_times(in, at, bell(in, at, M_2_SQRTPI, 1));
}

static tarry_array *gelu_x(tarry_scope *in, const point *at) {
    tarry_array *erf = tarry_op_erf(in, times(in, at, M_SQRT1_2, at->x));
    tarry_array *distribution = times(in, at, 0.5, plus(in, at, 1, erf));
    tarry_array *density = bell(in, at, M_2_SQRTPI * M_SQRT1_2 / 2, 0.5);
    return seed_times(in, at,
                      tarry_op_add(in, distribution, tarry_op_multiply(in, at->x, density)));
}

/* The op is x * sigmoid(scale * (x + cubic * x^3)). Past the limit its slope is 0 or 1 in every
 * dtype, and within it nothing overflows. */
static tarry_array *gelu_tanh_x(tarry_scope *in, const point *at) {
    const double scale = 2 * M_2_SQRTPI * M_SQRT1_2, cubic = 0.044715, limit = 30;
    tarry_array *x = tarry_op_clip(in, at->x, number(in, at, -limit), number(in, at, limit));
    tarry_array *square = tarry_op_square(in, x);
    tarry_array *gate = tarry_op_sigmoid(
        in, tarry_op_multiply(in, x, plus(in, at, scale, times(in, at, scale * cubic, square))));
    tarry_array *steepness =
        tarry_op_multiply(in, x, plus(in, at, scale, times(in, at, 3 * scale * cubic, square)));
    return gated_x(in, at, gate, steepness);
}

/* `data` has a formula for each of three inputs, or NULL for one that the result is flat in. */
static tarry_error *apply_formulas(tarry_scope *scope, tarry_backward *step, void *data) {
    const formula *formulas = data;
    point at = {tarry_backward_seed(step, 0),   tarry_backward_input(step, 0),
                tarry_backward_input(step, 1),  tarry_backward_input(step, 2),
                tarry_backward_output(step, 0), TARRY_BOOL};
    tarry_array **arrays[] = {&at.seed, &at.x, &at.y, &at.z, &at.result};
    const size_t count = sizeof arrays / sizeof *arrays;
    for (size_t i = 0; i < count; i++)
        at.dtype = *arrays[i] ? tarry_dtype_promote(at.dtype, (*arrays[i])->dtype) : at.dtype;
    for (size_t i = 0; i < count; i++) {
        if (*arrays[i] && (*arrays[i])->dtype != at.dtype)
            *arrays[i] = tarry_op_astype(scope, *arrays[i], at.dtype);
        if (arrays[i] != &at.seed && !step->is_forward)
            *arrays[i] = tarry__conjugate(scope, *arrays[i]);
    }
    for (size_t i = 0; i < 3; i++) {
        if (formulas[i] && tarry_backward_wants(step, i))
            tarry_backward_give(step, i, formulas[i](scope, &at));
    }
    return NULL;
}

/* The condition keeps its own dtype, so this has no formulas. */
static tarry_error *where_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *condition = tarry_backward_input(step, 0), *seed = tarry_backward_seed(step, 0);
    const point at = {.dtype = seed->dtype};
    if (tarry_backward_wants(step, 1))
        tarry_backward_give(step, 1, only_if(scope, &at, condition, seed));
    if (tarry_backward_wants(step, 2))
        tarry_backward_give(step, 2, unless(scope, &at, condition, seed));
    return NULL;
}

static tarry_error *astype_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)scope, (void)data;
    if (!tarry__truncates(tarry_backward_attr(step, 0)))
        tarry_backward_give(step, 0, tarry_backward_seed(step, 0));
    return NULL;
}

enum {
    X = TARRY__SAVES_FIRST,
    Y = TARRY__SAVES_SECOND,
    Z = TARRY__SAVES_REST,
    RESULT = TARRY__SAVES_OUTPUTS
};

#define FORMULAS(...) .fn = apply_formulas, .data = ((const formula[3]){__VA_ARGS__})

const tarry__gradient_rule tarry__elementwise_rules[] = {
    {&tarry__op_acos, FORMULAS(acos_x), .saves = {X}},
    {&tarry__op_acosh, FORMULAS(acosh_x), .saves = {X}},
    {&tarry__op_add, FORMULAS(same, same)},
    {&tarry__op_asin, FORMULAS(asin_x), .saves = {X}},
    {&tarry__op_asinh, FORMULAS(asinh_x), .saves = {X}},
    {&tarry__op_astype, .fn = astype_rule},
    {&tarry__op_atan, FORMULAS(atan_x), .saves = {X}},
    {&tarry__op_atan2, FORMULAS(atan2_x, atan2_y), .saves = {X | Y, X | Y}},
    {&tarry__op_atanh, FORMULAS(atanh_x), .saves = {X}},
    {&tarry__op_clip, FORMULAS(clip_x, clip_y, clip_z), .saves = {X | Y | Z, X | Y | Z, X | Y | Z}},
    {&tarry__op_clone, FORMULAS(same), .tangent = TARRY__SYMMETRIC},
    {&tarry__op_copy, FORMULAS(same)},
    {&tarry__op_copysign, FORMULAS(copysign_x), .saves = {X | Y}},
    {&tarry__op_cos, FORMULAS(cos_x), .saves = {X}},
    {&tarry__op_cosh, FORMULAS(cosh_x), .saves = {X}},
    {&tarry__op_divide, FORMULAS(divide_x, divide_y), .saves = {Y, Y | RESULT}},
    {&tarry__op_erf, FORMULAS(erf_x), .saves = {X}},
    {&tarry__op_exp, FORMULAS(exp_x), .saves = {RESULT}},
    {&tarry__op_expm1, FORMULAS(expm1_x), .saves = {X}},
    {&tarry__op_fmod, FORMULAS(same, remainder_y), .saves = {0, X | Y | RESULT}},
    {&tarry__op_gelu, FORMULAS(gelu_x), .saves = {X}},
    {&tarry__op_gelu_tanh, FORMULAS(gelu_tanh_x), .saves = {X}},
    {&tarry__op_hypot, FORMULAS(hypot_x, hypot_y), .saves = {X | RESULT, Y | RESULT}},
    {&tarry__op_log, FORMULAS(log_x), .saves = {X}},
    {&tarry__op_log10, FORMULAS(log10_x), .saves = {X}},
    {&tarry__op_log1p, FORMULAS(log1p_x), .saves = {X}},
    {&tarry__op_log2, FORMULAS(log2_x), .saves = {X}},
    {&tarry__op_logaddexp, FORMULAS(logaddexp_x, logaddexp_y), .saves = {X | Y, X | Y}},
    {&tarry__op_maximum, FORMULAS(if_x_is_greater, if_y_is_greater), .saves = {X | Y, X | Y}},
    {&tarry__op_minimum, FORMULAS(if_y_is_greater, if_x_is_greater), .saves = {X | Y, X | Y}},
    {&tarry__op_multiply, FORMULAS(multiply_x, multiply_y), .saves = {Y, X}},
    {&tarry__op_negative, FORMULAS(negated)},
    {&tarry__op_nextafter, FORMULAS(same)},
    {&tarry__op_positive, FORMULAS(same)},
    {&tarry__op_pow, FORMULAS(pow_x, pow_y), .saves = {X | Y, X | RESULT}},
    {&tarry__op_reciprocal, FORMULAS(reciprocal_x), .saves = {RESULT}},
    {&tarry__op_relu, FORMULAS(relu_x), .saves = {RESULT}},
    {&tarry__op_remainder, FORMULAS(same, remainder_y), .saves = {0, X | Y | RESULT}},
    {&tarry__op_sigmoid, FORMULAS(sigmoid_x), .saves = {RESULT}},
    {&tarry__op_silu, FORMULAS(silu_x), .saves = {X}},
    {&tarry__op_sin, FORMULAS(sin_x), .saves = {X}},
    {&tarry__op_sinh, FORMULAS(sinh_x), .saves = {X}},
    {&tarry__op_sqrt, FORMULAS(sqrt_x), .saves = {RESULT}},
    {&tarry__op_square, FORMULAS(square_x), .saves = {X}},
    {&tarry__op_subtract, FORMULAS(same, negated)},
    {&tarry__op_tan, FORMULAS(tan_x), .saves = {RESULT}},
    {&tarry__op_tanh, FORMULAS(tanh_x), .saves = {RESULT}},
    {&tarry__op_where, .fn = where_rule, .saves = {0, X, X}},
    {0},
};
