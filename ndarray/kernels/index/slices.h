/* The dense slices of an array that indices or a mask select, and a cursor that finds them.
 *
 * There is a slice for each position in a shape, in row-major order, or with a mask for each true
 * one. Its offset comes from the position's strides, and from any indices that lie there. Offsets
 * count elements, and may be negative. Two slices either coincide or are apart. */
#ifndef TARRY_KERNELS_INDEX_SLICES_H
#define TARRY_KERNELS_INDEX_SLICES_H

#include "ndarray/kernels/index/indices.h"

#define TARRY__MASK_PIECES 512
#define TARRY__CURSOR_SLICES 512

/* Dense flags, cut into pieces that know how many true ones come before them. */
typedef struct {
    const uint8_t *flags;
    int64_t grain;
    int64_t count; /* of all the true ones */
    int64_t before[TARRY__MASK_PIECES + 1];
} tarry__mask;

/* Each true flag stands for that many bytes of work. */
void tarry__mask_init(const tarry__team *team, tarry__mask *mask, const uint8_t *flags,
                      int64_t size, int64_t slice_bytes);

/* An array of indices, with its strides along the positions' axes. */
typedef struct {
    const void *data;
    tarry__indexed_axis axis;
    int64_t steps[TARRY_MAX_NDIM];
} tarry__indices;

typedef struct {
    char *data; /* at offset 0 */
    tarry_dtype dtype;
    size_t ndim;
    int64_t shape[TARRY_MAX_NDIM], strides[TARRY_MAX_NDIM];
    const tarry__mask *mask; /* or NULL, as it is with indices */
    size_t index_count;

    /* Once it is finished. */
    int64_t width;       /* the elements of a slice */
    int64_t positions;   /* which are never 0 */
    int64_t group;       /* slices coincide only within each run of this many positions */
    int64_t least, span; /* of the offsets of all the elements that could be selected */
    bool fills_span;     /* and every offset in between is one of those */
    int64_t reach;       /* the part of the span that indices move over */

    tarry__indices indices[TARRY_MAX_NDIM];
} tarry__slices;

/* Starts with each element of a view, which is not empty. An axis that only indices move along has
 * the stride 0. */
void tarry__slices_init(tarry__slices *slices, const tarry__view *view);

/* Adds indices for an axis of that size and stride. They have an index dtype, and broadcast to the
 * positions' axes from the `first` on. */
void tarry__slices_index(tarry__slices *slices, const tarry__view *indices, size_t first,
                         int64_t size, int64_t stride);

/* Joins the axes, and makes slices of the dense runs. With a mask, `width` gives their length. */
void tarry__slices_finish(tarry__slices *slices, const tarry__mask *mask, int64_t width);

static inline int64_t tarry__slices_count(const tarry__slices *slices) {
    return slices->mask ? slices->mask->count : slices->positions;
}

/* How many positions a thread should take at once, if each slice takes that many bytes. */
int64_t tarry__slices_grain(const tarry__team *team, const tarry__slices *slices, int64_t bytes);

typedef struct {
    /* The batch that was found last. */
    const int64_t *offsets; /* to which `base` is to be added */
    int64_t base;
    int64_t first, count; /* its slices' numbers */
    bool is_bad;          /* it has met an index out of range, and ended there */
    uintptr_t upcoming;   /* the indices of the next batch, if they are dense */
    int64_t upcoming_bytes;

    const tarry__team *team;
    const tarry__slices *slices;
    int64_t at, end; /* positions */
    int64_t last;    /* the end of the slices' numbers */
    int64_t most;    /* slices in a batch */
    int64_t batches; /* since it asked whether the team stops */
    int64_t position[TARRY_MAX_NDIM];
    int64_t rows[1 + TARRY_MAX_NDIM]; /* where the position's row starts, and each index array's */
    int64_t room[TARRY__CURSOR_SLICES + TARRY__KEEPING_SLACK];
} tarry__cursor;

/* For the positions [begin, end), which with a mask are one of its pieces. The caller works on
 * `width` elements of each slice. */
void tarry__cursor_init(tarry__cursor *cursor, const tarry__team *team, const tarry__slices *slices,
                        int64_t begin, int64_t end, int64_t width);

/* Finds the next batch. Gives false at the end, at a bad index, and if the team stops. */
bool tarry__cursor_next(tarry__cursor *cursor);

/* Lists the offsets of the slices, up to `count` of them. Gives false for a bad index. */
bool tarry__list_offsets(const tarry__team *team, int64_t *offsets, int64_t count,
                         const tarry__slices *slices);

#endif
