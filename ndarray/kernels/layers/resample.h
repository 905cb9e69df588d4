/* Resamples one axis of a dense array, or two neighbouring ones. Each element is a sum over the
 * taps of the first axis, in their order, of such sums along the second. */
#ifndef TARRY_KERNELS_LAYERS_RESAMPLE_H
#define TARRY_KERNELS_LAYERS_RESAMPLE_H

#include "ndarray/kernels/layers/taps.h"

/* Neither array is empty. */
typedef struct {
    void *to;
    const void *from;
    tarry_dtype dtype;    /* float32 or float64, or any if it only picks */
    int64_t outer, inner; /* the sizes of what comes before the axes, and after them */
    tarry__sampling axes[2];
    size_t axis_count;
    bool is_transposed; /* `from` has the lengths of the outputs */
} tarry__resampling;

static inline bool tarry__resampling_picks(const tarry__resampling *job) {
    return tarry__sampling_picks(job->axes) && !job->is_transposed;
}

/* Gives false when out of memory. */
bool tarry__resample(const tarry__team *team, const tarry__resampling *job);

#endif
