/* The vector loops of depthwise filters and pooling on bundles. A bundle is as many planes as a
 * vector has lanes, one in each lane.
 *
 * A bundle's input lies in a buffer together with its padding, so these loops meet no edges, and
 * keep their vectors full for any size of plane, window or stride. */
#ifndef TARRY_KERNELS_MICRO_CONV_BUNDLE_LOOPS_H
#define TARRY_KERNELS_MICRO_CONV_BUNDLE_LOOPS_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/base/window.h"
#include "ndarray/kernels/simd/isa_name.h"

#define TARRY__MOST_LANES 16

/* The loops take outputs and taps in blocks. So the lists of their offsets go on for this many more
 * valid ones, and the lists of vectors and of facts have room for as many more. */
#define TARRY__BUNDLE_SLACK 8

/* Some outputs of a bundle. Offsets count bytes: a tap of an output sees the vector at the sum of
 * theirs in `padded`. */
typedef struct {
    char *padded;
    const int32_t *corners, *taps;
    int64_t count, tap_count;
    void *values;        /* a vector for each output */
    void *weights;       /* one for each tap */
    const void *bias;    /* one */
    const double *facts; /* a number for each output: a mean's divisor, or its first tap inside */
} tarry__bundle_band;

typedef struct {
    int64_t lanes;

    /* These move `count` consecutive elements of each plane, which starts `planes[lane]` elements
     * on, to or from the vectors at `places`, or else consecutive ones. Planes may repeat. What
     * lies `ahead` elements further on is prefetched. */
    void (*load)(void *to, const int32_t *places, const void *from, const int64_t *planes,
                 int64_t count, int64_t ahead);
    void (*store)(void *to, const int64_t *planes, const void *from, const int32_t *places,
                  int64_t count, int64_t ahead);

    /* Sets each of `count` vectors to the one at `from`. */
    void (*fill)(void *to, const void *from, int64_t count);

    /* Sets the values, with the bits of window_loops.h if the taps come in its order. */
    void (*slide)(const tarry__bundle_band *band, tarry__slide_kind kind);

    /* The transpose of that for a weighted sum or a mean: adds the values' shares to `padded`. */
    void (*spread)(const tarry__bundle_band *band, tarry__slide_kind kind);

    /* Adds each value to `to`, where its window has its first maximum or NaN in `padded`. */
    void (*route)(const tarry__bundle_band *band, void *to);

    /* Adds to each weight the products of the values with what that tap of theirs sees. */
    void (*correlate)(const tarry__bundle_band *band);

    /* The commonest `route`, for squares of 2 x 2 that tile their planes, is quicker without a
     * bundle. It sets dense pairs of lines in `to`, whose width is even. */
    void (*route_squares)(void *to, const void *from, const void *values, int64_t pairs,
                          int64_t width);

    /* Likewise for windows that are whole planes, of at least a vector. */
    void (*route_planes)(void *to, const void *from, const void *values, int64_t planes,
                         int64_t size);
} tarry__bundle_loops;

/* For float32 and float64. */
extern const tarry__bundle_loops TARRY__ISA_NAME(tarry__bundles)[TARRY__DTYPE_COUNT];

#endif
