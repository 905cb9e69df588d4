/* Follows the chain of steps, and takes each for the next part of an activation that it fits. */
#include "ndarray/kernels/map/activation.h"

#include <math.h>

#include "ndarray/kernels/map/tiling.h"

typedef struct {
    const tarry__step *steps;
    size_t count, next;
    const tarry__view *sums;
    size_t column_back;
} chain;

static bool lies_as_sums(const chain *self, const tarry__view *view) {
    bool does = view && view->dtype == TARRY_F32;
    for (size_t back = 0; does && back < self->sums->ndim; back++)
        does = tarry__stride_from_end(view, back) == tarry__stride_from_end(self->sums, back);
    return does;
}

static bool is_sums(const chain *self, const tarry__view *view) {
    return lies_as_sums(self, view) && view->data == self->sums->data &&
           tarry__view_size(view) == tarry__view_size(self->sums);
}

static bool is_residual(const chain *self, const tarry__view *view) {
    return lies_as_sums(self, view) && view->data != self->sums->data;
}

static bool is_by_column(const chain *self, const tarry__view *view) {
    bool is = view && view->dtype == TARRY_F32 && view->data != self->sums->data;
    for (size_t back = 0; is && back < self->sums->ndim; back++)
        is = tarry__stride_from_end(view, back) == (back == self->column_back);
    return is;
}

/* Whether the next step is that function, and has the value so far as that operand. */
static bool comes_next(const chain *self, tarry__function function, size_t operand) {
    if (self->next == self->count)
        return false;
    const tarry__step *step = &self->steps[self->next];
    if (step->function != function || step->loop.result != TARRY_F32 || step->dtype != TARRY_F32 ||
        (step->store && self->next + 1 < self->count))
        return false;
    const tarry__step_input input = step->operands[operand];
    return self->next == 0 ? is_sums(self, input.view)
                           : !input.view && input.step + 1 == self->next;
}

/* Gives the other operand of the next step, if it takes that. */
static const float *take_binary(chain *self, tarry__function function,
                                bool (*suits)(const chain *self, const tarry__view *view)) {
    for (size_t operand = 0; operand < (function == TARRY__FN_SUBTRACT ? 1 : 2); operand++) {
        if (comes_next(self, function, operand) &&
            suits(self, self->steps[self->next].operands[1 - operand].view))
            return self->steps[self->next++].operands[1 - operand].view->data;
    }
    return NULL;
}

/* NaN for anything but one float32. */
static float read_bound(const chain *self, size_t operand) {
    const tarry__view *view = self->steps[self->next].operands[operand].view;
    return view && view->dtype == TARRY_F32 && tarry__view_size(view) == 1 &&
                   view->data != self->sums->data
               ? *(const float *)view->data
               : NAN;
}

static bool take_clamp(chain *self, tarry__layer_activation *activation) {
    activation->high = INFINITY;
    if (comes_next(self, TARRY__FN_RELU, 0)) {
        activation->low = 0;
    } else if (comes_next(self, TARRY__FN_MAXIMUM, 0)) {
        activation->low = read_bound(self, 1);
    } else if (comes_next(self, TARRY__FN_CLIP, 0)) {
        activation->low = read_bound(self, 1);
        activation->high = read_bound(self, 2);
    } else {
        return false;
    }
    self->next++;
    return true;
}

bool tarry__find_activation(tarry__layer_activation *self, const tarry__step *steps, size_t count,
                            const tarry__view *sums, size_t column_axis) {
    chain rest = {steps, count, 0, sums, sums->ndim - 1 - column_axis};
    if (sums->dtype != TARRY_F32 || !is_sums(&rest, steps[count - 1].store))
        return false;
    *self = (tarry__layer_activation){.mean = take_binary(&rest, TARRY__FN_SUBTRACT, is_by_column)};
    self->scale = take_binary(&rest, TARRY__FN_MULTIPLY, is_by_column);
    self->shift = take_binary(&rest, TARRY__FN_ADD, is_by_column);
    self->residual = take_binary(&rest, TARRY__FN_ADD, is_residual);
    self->clamps = take_clamp(&rest, self);
    return rest.next == count && !isnan(self->low) && !isnan(self->high);
}
