/* Two views are apart if the ranges of their addresses are, either outright or modulo some period.
 * The tiles of a matrix that lie side by side are so modulo the length of a row. */
#include "ndarray/core/overlap.h"

#include <inttypes.h>

#include "ndarray/kernels/base/dtype.h"

/* In bytes, and 0 for an axis that is never stepped along. */
static uintptr_t step_of(const tarry__view *view, size_t axis) {
    return view->shape[axis] > 1
               ? (uintptr_t)imaxabs(view->strides[axis]) * tarry__dtype_size(view->dtype)
               : 0;
}

static uintptr_t lowest_address(const tarry__view *view) {
    uintptr_t lowest = (uintptr_t)view->data;
    for (size_t axis = 0; axis < view->ndim; axis++) {
        if (view->strides[axis] < 0)
            lowest -= (uintptr_t)(view->shape[axis] - 1) * step_of(view, axis);
    }
    return lowest;
}

/* The bytes that the view spans along its axes with steps below the limit. */
static uintptr_t reach_below(const tarry__view *view, uintptr_t limit) {
    uintptr_t reach = tarry__dtype_size(view->dtype);
    for (size_t axis = 0; axis < view->ndim; axis++) {
        uintptr_t step = step_of(view, axis);
        reach += step < limit ? (uintptr_t)(view->shape[axis] - 1) * step : 0;
    }
    return reach;
}

/* The greatest common divisor of `period` and of the view's other steps. */
static uintptr_t period_from(const tarry__view *view, uintptr_t limit, uintptr_t period) {
    for (size_t axis = 0; axis < view->ndim; axis++) {
        uintptr_t step = step_of(view, axis);
        for (uintptr_t rest = step < limit ? 0 : step, next; rest > 0; rest = next) {
            next = period % rest;
            period = rest;
        }
    }
    return period;
}

/* `low` starts `distance` bytes before `high`. `limit` is a step of either. */
static bool are_interleaved(const tarry__view *low, const tarry__view *high, uintptr_t distance,
                            uintptr_t limit) {
    uintptr_t period = period_from(high, limit, period_from(low, limit, limit));
    uintptr_t phase = distance % period;
    return reach_below(low, limit) <= phase && reach_below(high, limit) <= period - phase;
}

bool tarry__views_may_overlap(const tarry__view *a, const tarry__view *b) {
    if (tarry__view_size(a) == 0 || tarry__view_size(b) == 0)
        return false;
    const uintptr_t of_a = lowest_address(a), of_b = lowest_address(b);
    const tarry__view *low = of_a < of_b ? a : b, *high = of_a < of_b ? b : a;
    const uintptr_t distance = of_a < of_b ? of_b - of_a : of_a - of_b;
    if (reach_below(low, UINTPTR_MAX) <= distance)
        return false;
    for (size_t i = 0; i < a->ndim + b->ndim; i++) {
        uintptr_t step = i < a->ndim ? step_of(a, i) : step_of(b, i - a->ndim);
        if (step > 0 && are_interleaved(low, high, distance, step))
            return false;
    }
    return true;
}
