/* Gradients where differences cannot tell: at ties, kinks, zeros and the ends of a dtype's range.
 */
#include <math.h>
#include <string.h>

#include "tests/autograd/derive.h"

static tarry_tape *tape;

/* Starts a new tape, which watches only this array. */
static tarry_array *watched(tarry_array *x) {
    ASSERT_OK(tarry_tape_create(engine, &tape));
    ASSERT_OK(tarry_tape_watch(tape, x));
    tarry_scope_set_tape(scope, tape);
    return x;
}

/* Ends the tape, and gives the gradient of the result's sum. */
static tarry_array *slope(tarry_array *result, tarry_array *x) {
    tarry_scope_set_tape(scope, NULL);
    tarry_array *gradient = NULL;
    ASSERT_OK(
        tarry_tape_backward(tape, result, tarry_op_ones_like(scope, result, TARRY_NO_DTYPE), 0));
    ASSERT_OK(tarry_tape_gradient(tape, x, &gradient));
    tarry_tape_release(tape);
    tarry_array *copy = tarry_op_copy(scope, gradient);
    tarry_array_release(gradient);
    return copy;
}

#define VECTOR(count, ...) ARRAY(TARRY_F32, DIMS(count), __VA_ARGS__)

ARRAY_TEST(kinks_have_slope_zero) {
    tarry_array *x = VECTOR(3, -2, 0, 2), *zero = SCALAR(TARRY_F32, 0);
    ASSERT_ARRAY(slope(tarry_op_abs(scope, watched(x)), x), "(3,)", -1, 0, 1);
    ASSERT_ARRAY(slope(tarry_op_relu(scope, watched(x)), x), "(3,)", 0, 0, 1);
    ASSERT_ARRAY(slope(tarry_op_hypot(scope, watched(x), zero), x), "(3,)", -1, 0, 1);
    ASSERT_ARRAY(slope(tarry_op_atan2(scope, x, watched(zero)), zero), "()", 0);
    x = VECTOR(2, 3, 3);
    ASSERT_ARRAY(slope(tarry_op_std(scope, watched(x), NO_DIMS, 0, false), x), "(2,)", 0, 0);
}

ARRAY_TEST(ties_share_equally) {
    tarry_array *x = VECTOR(4, 0, 1, 2, 3), *one = SCALAR(TARRY_F32, 1),
                *two = SCALAR(TARRY_F32, 2);
    ASSERT_ARRAY(slope(tarry_op_maximum(scope, watched(x), one), x), "(4,)", 0, 0.5, 1, 1);
    ASSERT_ARRAY(slope(tarry_op_minimum(scope, x, watched(one)), one), "()", 2.5);
    ASSERT_ARRAY(slope(tarry_op_clip(scope, watched(x), one, two), x), "(4,)", 0, 0.5, 0.5, 0);
    x = VECTOR(6, 1, 7, 1, 1, 7, 1);
    ASSERT_ARRAY(slope(tarry_op_max(scope, watched(x), NO_DIMS, false), x), "(6,)", 0, 0.5, 0, 0,
                 0.5, 0);
    ASSERT_ARRAY(slope(tarry_op_min(scope, watched(x), NO_DIMS, false), x), "(6,)", 0.25, 0, 0.25,
                 0.25, 0, 0.25);
    x = VECTOR(2, -INFINITY, 0);
    tarry_array *never = SCALAR(TARRY_F32, -INFINITY);
    ASSERT_ARRAY(slope(tarry_op_logaddexp(scope, watched(x), never), x), "(2,)", 0.5, 1);
}

ARRAY_TEST(a_nan_that_is_the_maximum_gets_its_gradient) {
    tarry_array *x = VECTOR(3, 1, NAN, 2);
    ASSERT_ARRAY(slope(tarry_op_max(scope, watched(x), NO_DIMS, false), x), "(3,)", 0, 1, 0);
}

ARRAY_TEST(powers_of_zero_and_of_negative_bases_give_no_nan) {
    tarry_array *base = VECTOR(5, 0, 0, 0, -2, -2), *exponent = VECTOR(5, 0, 1, 2, 2, 3);
    ASSERT_ARRAY(slope(tarry_op_pow(scope, watched(base), exponent), base), "(5,)", 0, 1, 0, -4,
                 12);
    base = SCALAR(TARRY_F32, 0);
    ASSERT_ARRAY(slope(tarry_op_pow(scope, base, watched(exponent)), exponent), "(5,)", 0, 0, 0, 0,
                 0);
}

ARRAY_TEST(a_product_that_underflows_keeps_its_slopes) {
    tarry_array *x = VECTOR(2, 0x1p-100, 0x1p-90);
    ASSERT_ARRAY(slope(tarry_op_prod(scope, watched(x), NO_DIMS, TARRY_NO_DTYPE, false), x), "(2,)",
                 0x1p-90, 0x1p-100);
}

static tarry_array *running_product(tarry_array *x) {
    return OP(cumulative_prod, x, 0, TARRY_NO_DTYPE, false);
}

ARRAY_TEST(a_running_product_that_underflows_keeps_its_slopes) {
    tarry_array *x = VECTOR(3, 0x1p-100, 0x1p-100, 0x1p100);
    ASSERT_ARRAY(slope(running_product(watched(x)), x), "(3,)", 2, 1, 0);
    x = ARRAY(TARRY_F64, DIMS(3), 0x1p-600, 0x1p-600, 0x1p600);
    ASSERT_ARRAY(slope(running_product(watched(x)), x), "(3,)", 2, 1, 0);
    x = ARRAY(TARRY_F64, DIMS(5), 2, 0, 0x1p600, 0x1p600, 0x1p600);
    ASSERT_ARRAY(slope(running_product(watched(x)), x), "(5,)", 1, INFINITY, 0, 0, 0);
}

static tarry_array *last_running_product(tarry_array *x) {
    return OP(slice, running_product(x), 0, -1, TARRY_NONE, 1);
}

static tarry_array *running_product_at_second(tarry_array *x) {
    tarry_array *parts[] = {ARRAY(TARRY_F64, DIMS(1), 0x1p-700), x,
                            ARRAY(TARRY_F64, DIMS(3), 0x1p700, 0x1p700, 0)};
    return running_product(OP(concat, parts, 3, 0));
}

ARRAY_TEST(a_running_product_that_fits_has_its_slopes_though_a_stretch_of_it_does_not) {
    tarry_array *x = ARRAY(TARRY_F64, DIMS(4), 0x1p-700, 1, 0x1p700, 0x1p700);
    ASSERT_ARRAY(slope(running_product(watched(x)), x), "(4,)", INFINITY, 0x1p700, 1, 1);
    ASSERT_ARRAY(slope(OP(prod, watched(x), NO_DIMS, TARRY_NO_DTYPE, false), x), "(4,)", INFINITY,
                 0x1p700, 1, 1);
    x = ARRAY(TARRY_F64, DIMS(4), 0x1p700, -1, 0x1p-700, 0x1p-700);
    ASSERT_ARRAY(slope(last_running_product(watched(x)), x), "(4,)", 0, 0x1p-700, -1, -1);
    x = ARRAY(TARRY_F64, DIMS(1), 1);
    ASSERT_NEAR(derivative("r", running_product_at_second, x), 0x1p700, 0);
    ASSERT_NEAR(derivative("f", running_product_at_second, x), 0x1p700, 0);
}

static tarry_array *first_normalised(tarry_array *x) {
    tarry_array *row = OP(multiply, x, ARRAY(TARRY_F64, DIMS(2), 1, -1));
    return OP(slice, OP(layer_norm, row, NULL, NULL, -1, 0.25), 0, 0, 1, 1);
}

/* x / sqrt(x * x + 1 / 4) is 2 * x - 4 * x * x * x + ... */
ARRAY_TEST(layer_norm_is_smooth_at_a_constant_row) {
    tarry_array *x = ARRAY(TARRY_F64, DIMS(1), 0);
    ASSERT_NEAR(derivative("rrr", first_normalised, x), -24, 1e-9);
    ASSERT_NEAR(derivative("fff", first_normalised, x), -24, 1e-9);
}

static double constant;

static tarry_array *power(tarry_array *x) {
    return OP(pow, x, SCALAR(TARRY_F64, constant));
}

static tarry_array *power_of_zero(tarry_array *x) {
    return OP(pow, SCALAR(TARRY_F64, 0), x);
}

static tarry_array *radius(tarry_array *x) {
    return OP(hypot, x, x);
}

static tarry_array *angle(tarry_array *x) {
    return OP(atan2, x, x);
}

static tarry_array *soft_maximum(tarry_array *x) {
    return OP(logaddexp, x, SCALAR(TARRY_F64, constant));
}

static tarry_array *spread(tarry_array *x) {
    return OP(std, OP(stack, (tarry_array *[]){x, x}, 2, 0), NO_DIMS, 0, false);
}

static tarry_array *squared_kinks(tarry_array *x) {
    tarry_array *tie = OP(max, OP(stack, (tarry_array *[]){x, x}, 2, 0), NO_DIMS, false);
    tarry_array *clipped = OP(clip, x, SCALAR(TARRY_F64, 0), SCALAR(TARRY_F64, 1));
    return OP(square, OP(add, OP(add, tie, clipped), OP(add, OP(relu, x), OP(abs, x))));
}

static tarry_array *cube_by_prod(tarry_array *x) {
    return OP(prod, OP(broadcast_to, x, DIMS(3)), NO_DIMS, TARRY_NO_DTYPE, false);
}

static tarry_array *three_powers(tarry_array *x) {
    return running_product(OP(broadcast_to, x, DIMS(3)));
}

ARRAY_TEST(higher_derivatives_are_right_at_special_points) {
    static const char *const orders[] = {"r", "f", "rr", "rf", "fr", "ff", "rrr", "frf"};
    static const struct {
        function f;
        double constant, at, wanted[3];
    } cases[] = {
        {power, 0, 0, {0, 0, 0}},
        {power, 1, 0, {1, 0, 0}},
        {power, 2, 0, {0, 2, 0}},
        {power, 3, -1, {3, -6, 6}},
        {power_of_zero, 0, 2, {0, 0, 0}},
        {radius, 0, 0, {0, 0, 0}},
        {angle, 0, 0, {0, 0, 0}},
        {soft_maximum, 1, 1, {0.5, 0.25, 0}},
        {soft_maximum, -INFINITY, 1, {1, 0, 0}},
        {soft_maximum, -INFINITY, -INFINITY, {0.5, 0, 0}},
        {spread, 0, 3, {0, 0, 0}},
        {squared_kinks, 0, 0, {0, 4.5, 0}},
        {cube_by_prod, 0, 0, {0, 0, 6}},
        {three_powers, 0, 0, {1, 2, 6}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        constant = cases[i].constant;
        for (size_t k = 0; k < sizeof orders / sizeof *orders; k++) {
            double found = derivative(orders[k], cases[i].f, SCALAR(TARRY_F64, cases[i].at));
            ASSERT_MSG(fabs(found - cases[i].wanted[strlen(orders[k]) - 1]) < 1e-12,
                       "case %zu in mode %s gives %g", i, orders[k], found);
        }
    }
}

ARRAY_TEST(activations_saturate_without_nan) {
    tarry_array *x = VECTOR(2, -1e30, 1e30);
    ASSERT_ARRAY(slope(tarry_op_gelu(scope, watched(x)), x), "(2,)", 0, 1);
    ASSERT_ARRAY(slope(tarry_op_gelu_tanh(scope, watched(x)), x), "(2,)", 0, 1);
    ASSERT_ARRAY(slope(tarry_op_sigmoid(scope, watched(x)), x), "(2,)", 0, 0);
}

ARRAY_TEST(a_mean_may_count_past_the_range_of_its_dtype) {
    tarry_array *x = ZEROS(TARRY_F16, 1 << 17);
    ASSERT_ARRAY(PART(slope(tarry_op_mean(scope, watched(x), NO_DIMS, false), x), 0, 1), "(1,)",
                 0x1p-17);
}

ARRAY_TEST(of_repeated_writes_only_the_last_gets_a_gradient) {
    tarry_array *values = VECTOR(4, 1, 2, 3, 4), *indices = ARRAY(TARRY_I8, DIMS(4), 2, 0, -1, 0);
    tarry_array *x = ZEROS(TARRY_F32, 3);
    ASSERT_ARRAY(slope(tarry_op_put_along_axis(scope, x, indices, watched(values), 0), values),
                 "(4,)", 0, 0, 1, 1);
}

ARRAY_TEST(stop_gradient_hides_its_input) {
    tarry_array *x = watched(VECTOR(2, 3, 5));
    ASSERT_ARRAY(slope(tarry_op_multiply(scope, x, tarry_op_stop_gradient(scope, x)), x), "(2,)", 3,
                 5);
}
