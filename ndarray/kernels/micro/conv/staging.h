/* Staging: copying what a tile of windows sees, so that each tap of theirs is one stretch of
 * memory.
 *
 * Unfolding would make a copy for each tap. But along an axis, taps that lie whole strides apart
 * see the same elements, only shifted, and so can share a slightly longer copy. A 3 x 3 window thus
 * needs three copies, or one where the lines of a stretch may have gaps between them. Padding is
 * stored as zeros. */
#ifndef TARRY_KERNELS_MICRO_CONV_STAGING_H
#define TARRY_KERNELS_MICRO_CONV_STAGING_H

#include "ndarray/kernels/base/window.h"

/* The elements that may be written, and read, past the end of a copy. */
#define TARRY__STAGING_SLACK 16

/* The axes of a box: items or channels, and then those of a window. */
#define TARRY__BOX_AXES (1 + TARRY__WINDOW_AXES)

/* A tile is a box of items and outputs, which has one layer. A slice is one of channels and taps.
 */
typedef struct {
    int64_t first[TARRY__BOX_AXES], count[TARRY__BOX_AXES];
} tarry__box;

/* Copy k holds what tap k sees from `length` outputs. Tap t finds its own elements in copy
 * t % copies, (t / copies) * shift places along, and `step` apart. That is 1, unless one copy
 * serves all taps by leaving the stride to its readers. */
typedef struct {
    int64_t copies, shift, step, length;
} tarry__staged_axis;

/* A channel has a copy for each combination of its axes' copies, in row-major order. A copy has the
 * shape (length of axis 1, items, length of axis 2). Strides and pitches count elements. */
typedef struct {
    tarry__window window; /* the tile's first output and the slice's first tap are its first */
    tarry__staged_axis axes[TARRY__WINDOW_AXES];
    int64_t items, channels;
    int64_t item_stride; /* of the input, whose planes are dense */
    int64_t copy_pitch, channel_pitch;
} tarry__staging;

#endif
