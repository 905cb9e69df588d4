/* Resampling with all its settings, which `resize` and the importers of models are built on. */
#ifndef TARRY_OPS_LAYERS_RESIZE_H
#define TARRY_OPS_LAYERS_RESIZE_H

#include "ndarray/kernels/layers/taps.h"
#include "ndarray/ops/compose.h"

/* The attributes of that op. The last three come twice, for each of its two axes. */
enum {
    TARRY__RESAMPLE_AXIS,
    TARRY__RESAMPLE_SIZE, /* of the result, along that axis and perhaps the next */
    TARRY__RESAMPLE_IS_TRANSPOSED,
    TARRY__RESAMPLE_FILTER,
    TARRY__RESAMPLE_SLOPE,
    TARRY__RESAMPLE_DROPS_OUTSIDE,
    TARRY__RESAMPLE_ORIGIN,
    TARRY__RESAMPLE_STEP,
    TARRY__RESAMPLE_SPREAD,
    TARRY__RESAMPLE_ATTRS = TARRY__RESAMPLE_SPREAD + 4
};

extern const tarry__op_row tarry__op_resample;

/* Leaves an axis of that length as it is. */
static inline tarry__sampling tarry__sampling_of(int64_t length) {
    return (tarry__sampling){length, length, .step = 1, .spread = 1};
}

/* Takes a sampling for each axis of x, all with one slope and one rule for the edges. Integers are
 * rounded to the nearest. It gives x itself if nothing changes. */
tarry_array *tarry__compose_resampling(tarry_scope *scope, tarry_array *x,
                                       const tarry__sampling *axes);

#endif
