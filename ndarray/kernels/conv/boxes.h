/* Cuts a convolution into tiles of outputs and slices of terms, and plans their staging. */
#ifndef TARRY_KERNELS_CONV_BOXES_H
#define TARRY_KERNELS_CONV_BOXES_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/micro/conv/staging.h"

/* A large box, cut into small ones. Those at its far sides may be smaller still. */
typedef struct {
    int64_t whole[TARRY__BOX_AXES], part[TARRY__BOX_AXES];
} tarry__boxes;

int64_t tarry__box_count(const tarry__boxes *boxes);

/* They come in row-major order, so none is larger than the first. */
tarry__box tarry__box_at(const tarry__boxes *boxes, int64_t index);

static inline int64_t tarry__box_size(const int64_t *counts) {
    return counts[0] * counts[1] * counts[2] * counts[3];
}

/* The offset of a box's first element. */
static inline int64_t tarry__box_offset(const tarry__box *box, const int64_t *strides) {
    int64_t offset = 0;
    for (int i = 0; i < TARRY__BOX_AXES; i++)
        offset += box->first[i] * strides[i];
    return offset;
}

/* Each has at most `most` elements. A slice's terms are consecutive in dense weights, and a tile's
 * outputs are so within each of its items. */
tarry__boxes tarry__cut_terms(const tarry__window *window, int64_t channels, int64_t most);
tarry__boxes tarry__cut_outputs(const tarry__window *window, int64_t batch, int64_t most);

/* Makes a pointwise window one line, which then fills vectors and tiles better. */
void tarry__window_flatten(tarry__window *window);

/* Chooses the copies and their pitches, to suit any of these tiles and slices. Unless `has_gaps`, a
 * tap's elements for a whole tile are consecutive, in the order of lines, items and columns. */
tarry__staging tarry__plan_staging(const tarry__window *window, const tarry__boxes *tiles,
                                   const tarry__boxes *slices, bool has_gaps);

/* That plan, for one tile and slice of a window with the same strides and dilations. */
tarry__staging tarry__aim_staging(const tarry__staging *plan, const tarry__window *window,
                                  const tarry__box *tile, const tarry__box *slice);

/* Where each tap's elements start within a staged channel, in the row-major order of the taps. */
void tarry__list_staged_taps(const tarry__staging *staging, int64_t *offsets);

/* The offset in its plane of what a tap of an output reads, or -1 for padding. */
int64_t tarry__tap_source(const tarry__window *window, const int64_t *output, const int64_t *tap);

/* Steps through a box in row-major order. Gives false, and is back at zeros, after the last. */
static inline bool tarry__next_index(int64_t *index, const int64_t *counts, int axes) {
    while (axes-- > 0) {
        if (++index[axes] < counts[axes])
            return true;
        index[axes] = 0;
    }
    return false;
}

/* The greatest, of an axis's stride and dilation. */
int64_t tarry__common_step(const tarry__window_axis *axis);

/* The most partial sums that are added one after another, before they go into wide totals. */
#define TARRY__SUMS_PER_FOLD 256

/* Adds float32 or float64 sums to the totals of total.h, or starts those. It then replaces the sums
 * with the totals' values. */
void tarry__fold_sums(double *totals, void *sums, tarry_dtype dtype, int64_t count, bool starts);

#endif
