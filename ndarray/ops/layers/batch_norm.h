/* The parts of batch_norm that a graph works out ahead of time. */
#ifndef TARRY_OPS_LAYERS_BATCH_NORM_H
#define TARRY_OPS_LAYERS_BATCH_NORM_H

#include <math.h>
#include <tarry/ops.h>

static inline bool tarry__batch_norm_takes(double epsilon) {
    return isfinite(epsilon) && epsilon >= 0;
}

/* weight / sqrt(variance + epsilon), for two arrays of one dtype. */
tarry_array *tarry__batch_norm_scale(tarry_scope *scope, tarry_array *variance, tarry_array *weight,
                                     double epsilon);

#endif
