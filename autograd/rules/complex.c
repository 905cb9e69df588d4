/* Gradient rules of the maps that are not holomorphic. At the origin, abs, angle and sign have the
 * slope 0, and so have their slopes. */
#include <math.h>

#include "autograd/core/backward_step.h"

static tarry_error *real_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)scope, (void)data;
    tarry_backward_give(step, 0, tarry_backward_seed(step, 0));
    return NULL;
}

static tarry_error *imag_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *seed = tarry_backward_seed(step, 0);
    tarry_backward_give(step, 0,
                        tarry_op_complex(scope, tarry_scope_scalar(scope, 0, seed->dtype), seed));
    return NULL;
}

static tarry_error *complex_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *seed = tarry_backward_seed(step, 0);
    if (tarry_backward_wants(step, 0))
        tarry_backward_give(step, 0, tarry_op_real(scope, seed));
    if (tarry_backward_wants(step, 1))
        tarry_backward_give(step, 1, tarry_op_imag(scope, seed));
    return NULL;
}

static tarry_error *conj_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_backward_give(step, 0, tarry__conjugate(scope, tarry_backward_seed(step, 0)));
    return NULL;
}

/* The dot product of two points of the plane. */
static tarry_array *along(tarry_scope *scope, tarry_array *x, tarry_array *direction) {
    return tarry__real_part(scope, tarry_op_multiply(scope, x, tarry__conjugate(scope, direction)));
}

static tarry_error *abs_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *seed = tarry_backward_seed(step, 0);
    tarry_array *outward = tarry_op_sign(scope, tarry_backward_input(step, 0));
    tarry_backward_give(step, 0,
                        (step->is_forward ? along : tarry_op_multiply)(scope, seed, outward));
    return NULL;
}

/* The circle about the origin on which the input lies. */
typedef struct {
    tarry_array *radius;  /* infinite at the origin */
    tarry_array *heading; /* the unit vector along which the angle grows */
} circle;

static circle circle_of(tarry_scope *scope, const tarry_backward *step) {
    tarry_array *z = tarry_backward_input(step, 0), *radius = tarry_op_abs(scope, z);
    radius = tarry_op_where(scope, radius, radius, tarry_scope_scalar(scope, INFINITY, TARRY_F32));
    tarry_array *cos = tarry_op_divide(scope, tarry_op_real(scope, z), radius);
    tarry_array *sin = tarry_op_divide(scope, tarry_op_imag(scope, z), radius);
    return (circle){radius, tarry_op_complex(scope, tarry_op_negative(scope, sin), cos)};
}

/* By how much a move turns the input. */
static tarry_array *turn_of(tarry_scope *scope, const circle *at, tarry_array *move) {
    return tarry_op_divide(scope, along(scope, move, at->heading), at->radius);
}

static tarry_error *angle_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    const circle at = circle_of(scope, step);
    tarry_array *seed = tarry_backward_seed(step, 0);
    tarry_backward_give(
        step, 0,
        step->is_forward
            ? turn_of(scope, &at, seed)
            : tarry_op_multiply(scope, tarry_op_divide(scope, seed, at.radius), at.heading));
    return NULL;
}

static tarry_error *sign_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    const circle at = circle_of(scope, step);
    tarry_array *turn = turn_of(scope, &at, tarry_backward_seed(step, 0));
    tarry_backward_give(step, 0, tarry_op_multiply(scope, turn, at.heading));
    return NULL;
}

const tarry__gradient_rule tarry__complex_rules[] = {
    {&tarry__op_abs, .fn = abs_rule, .saves = {TARRY__SAVES_FIRST}},
    {&tarry__op_angle, .fn = angle_rule, .saves = {TARRY__SAVES_FIRST}, .needs_complex = true},
    {&tarry__op_complex, .fn = complex_rule, .tangent = TARRY__LINEAR},
    {&tarry__op_conj, .fn = conj_rule, .tangent = TARRY__LINEAR},
    {&tarry__op_imag, .fn = imag_rule, .tangent = TARRY__LINEAR, .needs_complex = true},
    {&tarry__op_real, .fn = real_rule, .tangent = TARRY__LINEAR},
    {&tarry__op_sign, .fn = sign_rule, .saves = {TARRY__SAVES_FIRST}, .needs_complex = true},
    {0},
};
