/* A program is a short list of elementwise steps. Its bits are those that running the steps one by
 * one would give.
 *
 * The last step has a store. All stores have one shape, which every operand broadcasts to. A store
 * is apart from each other view, or is the very same. */
#ifndef TARRY_KERNELS_MAP_STEP_H
#define TARRY_KERNELS_MAP_STEP_H

#include "ndarray/kernels/base/view.h"
#include "ndarray/kernels/map/loop.h"

#define TARRY__MAX_STEPS 32

/* A view, or if that is NULL the result of an earlier step. It is cast to suit the loop. */
typedef struct {
    const tarry__view *view;
    size_t step;
} tarry__step_input;

typedef struct {
    tarry__loop loop;
    tarry__step_input operands[TARRY__MAX_OPERANDS];
    tarry_dtype dtype;        /* what the loop's result is rounded to */
    const tarry__view *store; /* where that is then cast and written, or NULL */
    bool saturates; /* integer operands that the loop's dtype cannot hold become its nearest */
    tarry__function function; /* that the loop was found for */
} tarry__step;

#endif
