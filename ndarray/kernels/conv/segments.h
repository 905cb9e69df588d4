/* Finds what the windows of a block's positions see in channels-last memory, as segments. */
#ifndef TARRY_KERNELS_CONV_SEGMENTS_H
#define TARRY_KERNELS_CONV_SEGMENTS_H

#include "ndarray/kernels/base/window.h"
#include "ndarray/kernels/micro/product/block.h"

/* The most taps that one slice of a sum can touch. */
#define TARRY__SLICE_TAPS 65

/* A window over dense memory. Offsets count elements, and wrap, as vast padding could overflow. */
typedef struct {
    tarry__window window;
    uint64_t item_stride, strides[TARRY__WINDOW_AXES];
    tarry__range whole[TARRY__WINDOW_AXES]; /* the outputs whose windows meet no padding */
    int64_t channels;                       /* that a sum takes from each tap */
    bool descends;                          /* taps go down each column, and not along each row */
    const float *padding;                   /* as long as any segment */
} tarry__field;

/* `pitch` is the number of channels in memory. Leaves the last three members to the caller. */
void tarry__field_init(tarry__field *field, const tarry__window *window, int64_t pitch);

/* An output's item and indices. */
typedef struct {
    int64_t item, at[TARRY__WINDOW_AXES];
} tarry__place;

tarry__place tarry__place_of(const tarry__field *field, int64_t row);

static inline void tarry__place_advance(tarry__place *place, const tarry__field *field) {
    for (int axis = TARRY__WINDOW_AXES; axis-- > 0; place->at[axis] = 0)
        if (++place->at[axis] < field->window.axes[axis].output)
            return;
    place->item++;
}

/* Elements that lie side by side, counted from a window's corner. */
typedef struct {
    uint64_t offset;
    int64_t length;
} tarry__stretch;

/* Some consecutive terms of every sum. */
typedef struct {
    int64_t tap_count, joined_count;
    tarry__stretch taps[TARRY__SLICE_TAPS];
    int64_t reaches[TARRY__SLICE_TAPS][TARRY__WINDOW_AXES]; /* from the corner to each tap */
    tarry__stretch joined[TARRY__SLICE_TAPS]; /* the same, for windows that meet no padding */
} tarry__slice;

/* With `joins`, neighbouring taps may share a segment. */
void tarry__slice_init(tarry__slice *slice, const tarry__field *field, tarry__range terms,
                       bool joins);

/* A walk over the outputs, a block at a time. Its user sets the first four fields. */
typedef struct {
    const tarry__field *field;
    const tarry__slice *slice;
    const float *from;
    tarry__place place; /* of the next block */
    int64_t whole;      /* outputs from there on that the last block's segments also serve */
} tarry__segment_walk;

/* Gives a block that has its rows the segments and the shift of the next outputs. The other rows of
 * a segment repeat the last. `segments` is the block's own list, and unchanged since the last call.
 */
void tarry__walk_on(tarry__segment_walk *walk, tarry__panel_block *block, tarry__segment *segments);

#endif
