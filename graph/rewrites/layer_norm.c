/* Layer normalisation that is spelled out, as models from before the op existed have it:
 *
 *     d = x - mean(x);  y = d / sqrt(mean(d^2) + epsilon) [* weight] [+ bias]
 *
 * The op rounds differently, so this needs fast math. */
#include "graph/rewrites/layer_norm.h"

#include <tarry/ops.h>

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

static tarry_error *normalise(tarry__eval *eval) {
    const normalisation *how = eval->node->data;
    tarry_array *x = eval->inputs[0], *weight = eval->inputs[1], *bias = eval->inputs[2];
    if (x->dtype == TARRY_F32 && x->ndim >= how->least_ndim && x->size > 0 &&
        (how->axis == -1 || how->axis == x->ndim - 1) && is_per_column(weight, x) &&
        is_per_column(bias, x))
        eval->outputs[0] = tarry_op_layer_norm(eval->scope, x, weight, bias, -1, how->epsilon);
    return NULL;
}

/* Gives the step if it is a mean over one fixed axis, which it keeps. */
static const tarry__graph_step *as_mean(tarry__rewriter *self, const tarry__graph_step *step,
                                        int64_t *axis) {
    if (!tarry__rewriter_match(self, step, &tarry__op_mean) ||
        !step->node->attrs[KEEPDIMS_ATTR].integer)
        return NULL;
    const tarry_value *axes = &step->node->attrs[AXIS_ATTR];
    if (axes->count != 1)
        return tarry__rewriter_fixed_element(self, tarry__rewriter_source(self, step, AXIS_ATTR),
                                             TARRY_I64, axis)
                   ? step
                   : NULL;
    *axis = axes->list[0];
    return step;
}

static bool read_constant(tarry__rewriter *self, uint32_t slot, float *number, normalisation *how) {
    if (!tarry__rewriter_fixed_number(self, slot, number))
        return false;
    if (tarry__rewriter_peek(self, slot)->ndim > how->least_ndim)
        how->least_ndim = tarry__rewriter_peek(self, slot)->ndim;
    return true;
}

static bool is_square_of(tarry__rewriter *self, const tarry__graph_step *step, uint32_t slot,
                         normalisation *how) {
    const uint32_t second = tarry__rewriter_input(self, step, 1);
    float exponent = 0;
    if (tarry__rewriter_input(self, step, 0) != slot)
        return false;
    if (tarry__rewriter_match(self, step, &tarry__op_pow))
        return read_constant(self, second, &exponent, how) && exponent == 2;
    return tarry__rewriter_match(self, step, &tarry__op_square) ||
           (tarry__rewriter_match(self, step, &tarry__op_multiply) && second == slot);
}

static const tarry__graph_step *maker_of(const tarry__rewriter *self, const tarry__graph_step *step,
                                         size_t input) {
    return tarry__rewriter_producer(self, tarry__rewriter_input(self, step, input));
}

/* If all that `*last` is for is that op with a constant vector, moves on to it and gives the
 * vector's slot. */
static uint32_t follow(tarry__rewriter *self, const tarry__graph_step **last,
                       const tarry__op_row *op) {
    const tarry__graph_step *next =
        tarry__rewriter_match(self, tarry__rewriter_sole_user(self, *last), op);
    const uint32_t slot = tarry__rewriter_other(self, next, tarry__rewriter_output(self, *last));
    const tarry_array *vector = tarry__rewriter_peek(self, slot);
    if (!vector || vector->ndim != 1)
        return TARRY__NO_SLOT;
    *last = next;
    return slot;
}

void tarry__rewrite_layer_norm(tarry__rewriter *self, const tarry__graph_step *step) {
    if (!self->plan->key.is_fast_math || !tarry__rewriter_match(self, step, &tarry__op_divide))
        return;
    normalisation how = {.least_ndim = 1};
    int64_t second_axis = 0;
    const tarry__graph_step *centred =
        tarry__rewriter_match(self, maker_of(self, step, 0), &tarry__op_subtract);
    const tarry__graph_step *root =
        tarry__rewriter_match(self, maker_of(self, step, 1), &tarry__op_sqrt);
    const tarry__graph_step *raised =
        tarry__rewriter_match(self, maker_of(self, root, 0), &tarry__op_add);
    const tarry__graph_step *mean = as_mean(self, maker_of(self, centred, 1), &how.axis);
    const tarry__graph_step *variance = as_mean(self, maker_of(self, raised, 0), &second_axis);
    const tarry__graph_step *square = maker_of(self, variance, 0);
    const uint32_t x = tarry__rewriter_input(self, centred, 0);
    if (!mean || !square || how.axis != second_axis || tarry__rewriter_input(self, mean, 0) != x ||
        !is_square_of(self, square, tarry__rewriter_output(self, centred), &how) ||
        !read_constant(self, tarry__rewriter_input(self, raised, 1), &how.epsilon, &how) ||
        !(how.epsilon >= 0))
        return;

    const tarry__graph_step *scaled = step;
    const uint32_t weight = follow(self, &scaled, &tarry__op_multiply);
    const tarry__graph_step *shifted = scaled;
    const uint32_t bias = follow(self, &shifted, &tarry__op_add);
    tarry__rewriter_add_shortcut(
        self, &(tarry__shortcut){
                  .kind = "layer_norm",
                  .fn = normalise,
                  .data = &how,
                  .data_size = sizeof how,
                  .inputs = {x, weight, bias},
                  .input_count = 3,
                  .steps = {mean, centred, square, variance, raised, root, step, scaled, shifted}});
}
