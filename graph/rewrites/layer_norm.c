/* Layer normalisation that is spelled out, as models from before the op existed have it:
 *
 *     d = x - mean(x);  y = d / sqrt(mean(d^2) + epsilon) [* weight] [+ bias]
 *
 * The op rounds differently, so this needs fast math. */
#include <tarry/ops.h>

#include "graph/rewriter.h"
#include "ndarray/core/array.h"

enum {
    AXIS_ATTR,
    KEEPDIMS_ATTR
};

typedef struct {
    int64_t axis;
    float epsilon;
    size_t least_ndim; /* of x, if no constant is to add axes to the result */
} normalisation;

static bool is_per_column(const tarry_array *array, const tarry_array *x) {
    return !array ||
           (array->dtype == TARRY_F32 && array->ndim == 1 && array->size == x->shape[x->ndim - 1]);
}

static tarry_error *normalise(tarry__turn *turn) {
    const normalisation *how = turn->node->data;
    tarry_array *x = turn->inputs[0], *weight = turn->inputs[1], *bias = turn->inputs[2];
    if (x->dtype == TARRY_F32 && x->ndim >= how->least_ndim && x->size > 0 &&
        (how->axis == -1 || how->axis == x->ndim - 1) && is_per_column(weight, x) &&
        is_per_column(bias, x))
        turn->outputs[0] = tarry_op_layer_norm(turn->scope, x, weight, bias, -1, how->epsilon);
    return NULL;
}

/* Gives the step if it is a mean over one fixed axis, which it keeps. */
static const tarry__plan_step *as_mean(tarry__rewriter *self, const tarry__plan_step *step,
                                       int64_t *axis) {
    if (!tarry__step_if(self, step, "mean") || !step->node->attrs[KEEPDIMS_ATTR].integer)
        return NULL;
    const tarry_value *axes = &step->node->attrs[AXIS_ATTR];
    if (axes->count != 1)
        return tarry__fixed_element(self, tarry__step_source(self, step, AXIS_ATTR), TARRY_I64,
                                    axis)
                   ? step
                   : NULL;
    *axis = axes->list[0];
    return step;
}

static bool read_constant(tarry__rewriter *self, uint32_t slot, float *number, normalisation *how) {
    if (!tarry__fixed_number(self, slot, number))
        return false;
    if (tarry__peek(self, slot)->ndim > how->least_ndim)
        how->least_ndim = tarry__peek(self, slot)->ndim;
    return true;
}

static bool is_square_of(tarry__rewriter *self, const tarry__plan_step *step, uint32_t slot,
                         normalisation *how) {
    const uint32_t second = tarry__input_of_step(self, step, 1);
    float exponent = 0;
    if (tarry__input_of_step(self, step, 0) != slot)
        return false;
    if (tarry__step_if(self, step, "pow"))
        return read_constant(self, second, &exponent, how) && exponent == 2;
    return tarry__step_if(self, step, "square") ||
           (tarry__step_if(self, step, "multiply") && second == slot);
}

static const tarry__plan_step *maker_of(const tarry__rewriter *self, const tarry__plan_step *step,
                                        size_t input) {
    return tarry__producer(self, tarry__input_of_step(self, step, input));
}

/* If all that `*last` is for is that op with a constant vector, moves on to it and gives the
 * vector's slot. */
static uint32_t follow(tarry__rewriter *self, const tarry__plan_step **last, const char *op) {
    const tarry__plan_step *next = tarry__step_if(self, tarry__sole_user(self, *last), op);
    const uint32_t slot = tarry__step_other(self, next, tarry__step_output(self, *last));
    const tarry_array *vector = tarry__peek(self, slot);
    if (!vector || vector->ndim != 1)
        return TARRY__NO_SLOT;
    *last = next;
    return slot;
}

void tarry__rewrite_layer_norm(tarry__rewriter *self, const tarry__plan_step *step) {
    if (!self->plan->key.is_fast_math || !tarry__step_if(self, step, "divide"))
        return;
    normalisation how = {.least_ndim = 1};
    int64_t second_axis = 0;
    const tarry__plan_step *centred = tarry__step_if(self, maker_of(self, step, 0), "subtract");
    const tarry__plan_step *root = tarry__step_if(self, maker_of(self, step, 1), "sqrt");
    const tarry__plan_step *raised = tarry__step_if(self, maker_of(self, root, 0), "add");
    const tarry__plan_step *mean = as_mean(self, maker_of(self, centred, 1), &how.axis);
    const tarry__plan_step *variance = as_mean(self, maker_of(self, raised, 0), &second_axis);
    const tarry__plan_step *square = maker_of(self, variance, 0);
    const uint32_t x = tarry__input_of_step(self, centred, 0);
    if (!mean || !square || how.axis != second_axis || tarry__input_of_step(self, mean, 0) != x ||
        !is_square_of(self, square, tarry__step_output(self, centred), &how) ||
        !read_constant(self, tarry__input_of_step(self, raised, 1), &how.epsilon, &how) ||
        !(how.epsilon >= 0))
        return;

    const tarry__plan_step *scaled = step;
    const uint32_t weight = follow(self, &scaled, "multiply");
    const tarry__plan_step *shifted = scaled;
    const uint32_t bias = follow(self, &shifted, "add");
    tarry__add_shortcut(self, &(tarry__shortcut){.kind = "layer_norm",
                                                 .fn = normalise,
                                                 .data = &how,
                                                 .data_size = sizeof how,
                                                 .inputs = {x, weight, bias},
                                                 .input_count = 3,
                                                 .steps = {mean, centred, square, variance, raised,
                                                           root, step, scaled, shifted}});
}
