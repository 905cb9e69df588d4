/* The parts of batch_norm that its gradient needs again. */
#ifndef TARRY_OPS_LAYERS_BATCH_NORM_H
#define TARRY_OPS_LAYERS_BATCH_NORM_H

#include <tarry/ops.h>

/* A number for each channel, in that dtype and shaped to broadcast to an x with `ndim` axes. */
tarry_array *tarry__by_channel(tarry_scope *scope, tarry_array *numbers, tarry_dtype dtype,
                               size_t ndim);

/* (x - mean) * factor / 2^k, where k is 1 for a mean so large that the difference might overflow,
 * and otherwise 0. Sets `power` to 2^k. Multiplying by that restores the bits of the plain formula,
 * if it did not overflow. */
tarry_array *tarry__centre_and_scale(tarry_scope *scope, tarry_array *x, tarry_array *mean,
                                     tarry_array *factor, tarry_array **power);

#endif
