/* Windows that slide over each plane on its own: pooling and depthwise convolution. The taps
 * of each layer of a window are taken down each column in turn. */
#ifndef TARRY_KERNELS_CONV_SLIDE_H
#define TARRY_KERNELS_CONV_SLIDE_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"
#include "ndarray/kernels/conv/window.h"

typedef enum {
    TARRY__SLIDE_WEIGH,      /* the bias plus the weighted sum */
    TARRY__SLIDE_MAX,        /* NaN if any element is */
    TARRY__SLIDE_MEAN,       /* of the elements inside the input */
    TARRY__SLIDE_PADDED_MEAN /* of those and the padding's zeros */
} tarry__slide_kind;

/* What the elements of an average are multiplied by, if their plain sum is not finite. */
#define TARRY__SLIDE_SHRINK 0x1p-64F

/* The taps along an axis that count towards an average. */
static inline int64_t tarry__taps_averaged(tarry__slide_kind kind, const tarry__window_axis *axis,
                                           int64_t output) {
    if (kind == TARRY__SLIDE_PADDED_MEAN)
        return tarry__window_taps_below(axis, output, axis->input + axis->after);
    tarry__range inside = tarry__window_inside(axis, output);
    return inside.end - inside.begin;
}

/* All memory is dense and channels first, and `to` is not empty. Weights have the shape (filters,
 * channels / groups, taps...). Pooling has no weights, and as many filters and groups as channels.
 */
typedef struct {
    tarry__window window;
    tarry_dtype dtype;
    int64_t batch, channels, filters, groups;
    void *to;
    const void *from, *weights;
    const void *bias; /* one for each filter, or NULL */
} tarry__filtering;

/* Each group has one channel. The dtype is float32 or float64, or for the maximum also a 64-bit
 * integer. */
void tarry__slide(const tarry__team *team, const tarry__filtering *filtering,
                  tarry__slide_kind kind);

#endif
