/* Non-maximum suppression: keeping the best of boxes that overlap. */
#ifndef TARRY_KERNELS_LAYERS_SUPPRESSION_H
#define TARRY_KERNELS_LAYERS_SUPPRESSION_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

typedef struct {
    const tarry__view *boxes, *scores; /* of any real dtypes; the boxes' batch broadcasts */
    double most_overlap;
    double score_threshold; /* or NaN for none */
    bool is_centred;
    int64_t limit;
    /* For each row of scores: how many boxes are kept, and then room for `limit` indices. */
    int64_t *kept;
} tarry__suppression;

/* Gives false when out of memory. */
bool tarry__suppress(const tarry__team *team, const tarry__suppression *job);

#endif
