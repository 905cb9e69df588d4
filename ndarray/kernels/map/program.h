/* Runs a short program of elementwise steps in one pass over memory. Between steps, values live in
 * tiles that fit the cache. The bits are those that running the steps one by one would give. */
#ifndef TARRY_KERNELS_MAP_PROGRAM_H
#define TARRY_KERNELS_MAP_PROGRAM_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"
#include "ndarray/kernels/map/loop.h"

#define TARRY__MAX_STEPS 16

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
} tarry__step;

/* The last step has a store. All stores have one shape, which every operand broadcasts to. A store
 * is apart from each other view, or is the very same. It neither allocates nor fails, and takes
 * about 80 KiB of stack. */
void tarry__program_run(const tarry__team *team, const tarry__step *steps, size_t count);

#endif
