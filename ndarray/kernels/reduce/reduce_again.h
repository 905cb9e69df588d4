/* Finds the results of a reduction that left the range or the digits of its accumulator on the way,
 * and computes each again by itself, slowly. */
#ifndef TARRY_KERNELS_REDUCE_REDUCE_AGAIN_H
#define TARRY_KERNELS_REDUCE_REDUCE_AGAIN_H

#include "ndarray/kernels/reduce/reduce_plan.h"

/* Finished results of a tile, and their centers if the fold has any, in the accumulator's dtype. */
typedef struct {
    void *results;
    const void *centers;
    tarry__reduce_run place;
} tarry__finished_tile;

void tarry__reduce_again(const tarry__finished_tile *tile, const tarry__view *input,
                         const tarry__reduction *reduction, const tarry__reduce_plan *plan);

#endif
