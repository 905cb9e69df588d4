/* Gradient rules of the maps that are not holomorphic. */
#include "autograd/core/backward_step.h"

static tarry_error *real_rule(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)scope, (void)data;
    tarry_backward_give(step, 0, tarry_backward_seed(step, 0));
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

const tarry__gradient_rule tarry__complex_rules[] = {
    {&tarry__op_abs, .fn = abs_rule, .saves = {TARRY__SAVES_FIRST}},
    {&tarry__op_conj, .fn = conj_rule, .tangent = TARRY__LINEAR},
    {&tarry__op_real, .fn = real_rule, .tangent = TARRY__LINEAR},
    {0},
};
