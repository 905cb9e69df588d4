/* The taps of a resampled axis: for each element of the result, a run of the source's elements, and
 * their weights. */
#ifndef TARRY_KERNELS_LAYERS_TAPS_H
#define TARRY_KERNELS_LAYERS_TAPS_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/base/team.h"

/* The first two pick the element at or before a position, and the one at or after it. */
typedef enum {
    TARRY__FILTER_FLOOR,
    TARRY__FILTER_CEIL,
    TARRY__FILTER_LINEAR,
    TARRY__FILTER_CUBIC
} tarry__filter;

/* Output i lies at `origin + i * step` in the input, whose edges repeat. All numbers are finite. */
typedef struct {
    int64_t input, output; /* lengths */
    double origin, step;
    double spread; /* by which the filter is widened; at least 1, and at most twice the input */
    tarry__filter filter;
    double slope;       /* of the cubic filter at 1 */
    bool drops_outside; /* taps past an edge are left out instead, and the rest add up to 1 */
} tarry__sampling;

static inline bool tarry__sampling_picks(const tarry__sampling *sampling) {
    return sampling->filter < TARRY__FILTER_LINEAR;
}

/* One that is a whole number but for rounding is exactly so. It is at most 1 past the edges. */
double tarry__sampling_position(const tarry__sampling *sampling, int64_t index);

typedef struct {
    int64_t first, count;
} tarry__tap_run;

typedef struct {
    int64_t length, sources; /* the elements of the result, and of the source */
    int64_t width;           /* no run is longer */
    tarry__tap_run *runs;    /* scratch, which also holds the weights */
    void *weights;           /* `width` for each run */
} tarry__taps;

/* Neither length is 0. The transpose goes from the output to the input. The weights have that
 * dtype, and there are none for TARRY_NO_DTYPE. If the team has stopped, the taps mean nothing.
 * Gives false when out of memory. The caller returns `runs`, which may be NULL, in any case. */
bool tarry__taps_find(const tarry__team *team, tarry__taps *taps, const tarry__sampling *sampling,
                      bool is_transposed, tarry_dtype dtype);

#endif
