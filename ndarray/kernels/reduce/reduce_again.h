/* Finds the results of a reduction that left the range or the digits of its accumulator on the way,
 * and computes each again by itself, slowly. */
#ifndef TARRY_KERNELS_REDUCE_REDUCE_AGAIN_H
#define TARRY_KERNELS_REDUCE_REDUCE_AGAIN_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/reduce/reduce_order.h"

/* Finished results of a tile, and their centers if the kind has any, in the accumulator's dtype. */
typedef struct {
    void *results;
    const void *centers;
    tarry__reduce_run place;
} tarry__reduce_results;

void tarry__reduce_again(const tarry__team *team, const tarry__reduce_results *tile,
                         const tarry__view *input, const tarry__reduction *reduction,
                         const tarry__reduce_order *order);

/* For a kind that is no product and has no centers: true only if that would change nothing. */
bool tarry__sums_are_sound(const tarry__reduce_results *tile, const tarry__reduction *reduction,
                           const tarry__reduce_order *order);

#endif
