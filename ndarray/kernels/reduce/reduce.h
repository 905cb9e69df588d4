/* Reductions along any axes of a strided view. */
#ifndef TARRY_KERNELS_REDUCE_REDUCE_H
#define TARRY_KERNELS_REDUCE_REDUCE_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* How elements are combined. A NaN wins every comparison, and integers wrap around. */
typedef enum {
    TARRY__FOLD_SUM,
    TARRY__FOLD_PRODUCT,
    /* These need at least one element for each result, except for the max and min of bools. */
    TARRY__FOLD_MAX,
    TARRY__FOLD_MIN,
    TARRY__FOLD_ARGMAX, /* the first place of the maximum, counted row-major over the axes */
    TARRY__FOLD_ARGMIN,
    /* These are for floats, and need centers. */
    TARRY__FOLD_SQUARES,      /* the sum of (x - center)^2, where a center is the rounded mean */
    TARRY__FOLD_EXPONENTIALS, /* the sum of exp(x - center), where no x is above its center */
    TARRY__FOLD_COUNT
} tarry__fold;

/* What is done to a float result before it is rounded to its dtype. */
typedef enum {
    TARRY__FINISH_NONE,
    TARRY__FINISH_DIVIDE,
    TARRY__FINISH_DIVIDE_AND_ROOT,
    TARRY__FINISH_RECIPROCAL,
    TARRY__FINISH_LOG
} tarry__reduce_ending;

typedef struct {
    tarry__fold fold;
    uint32_t axes;       /* one bit for each axis to reduce */
    tarry_dtype element; /* each element is first cast to this */
    const void *centers; /* one for each result, in the compute dtype of `element` */
    tarry__reduce_ending finish;
    double divisor;
} tarry__reduction;

/* The number of elements that go into each result. */
int64_t tarry__reduced_count(const tarry__view *input, uint32_t axes);

/* Writes the results densely, in the row-major order of the other axes, cast to `dtype`. Sums are
 * pairwise, and reduce_again.h mends what overflowed. Gives false when there is no memory for
 * partial results. */
bool tarry__reduce(const tarry__team *team, void *results, tarry_dtype dtype,
                   const tarry__view *input, const tarry__reduction *reduction);

#endif
