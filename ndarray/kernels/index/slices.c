/* Lists the offsets of slices, and gathers them. */
#include "ndarray/kernels/index/slices.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/index/take.h"

enum {
    PIECE_ELEMENTS = 1 << 16
};

static void count_flags(void *data, int64_t begin, int64_t end) {
    tarry__mask *mask = data;
    const uint8_t *flags = mask->flags;
    int64_t count = 0;
    for (int64_t i = begin; i < end; i++)
        count += flags[i] != 0;
    mask->before[begin / mask->grain + 1] = count;
}

void tarry__mask_init(const tarry__team *team, tarry__mask *mask, const uint8_t *flags,
                      int64_t size) {
    mask->flags = flags;
    mask->grain = tarry__larger(PIECE_ELEMENTS, size / TARRY__MASK_PIECES + 1);
    const int64_t pieces = size > 0 ? tarry__divide_up(size, mask->grain) : 0;
    memset(mask->before, 0, (size_t)(pieces + 1) * sizeof *mask->before);
    tarry__team_for(team, count_flags, mask, size, mask->grain);
    for (int64_t piece = 0; piece < pieces; piece++)
        mask->before[piece + 1] += mask->before[piece];
    mask->count = mask->before[pieces];
}

/* Sets the position to that of a row's number, and gives the row's offset. */
static int64_t find_row(const tarry__view *view, int64_t number, int64_t *position) {
    int64_t offset = 0;
    for (size_t axis = view->ndim; number > 0 && axis-- > 1; number /= view->shape[axis - 1]) {
        position[axis - 1] = number % view->shape[axis - 1];
        offset += position[axis - 1] * view->strides[axis - 1];
    }
    return offset;
}

/* Steps to the next row, and gives the distance to it. */
static int64_t next_row(const tarry__view *view, int64_t *position) {
    int64_t distance = 0;
    for (size_t axis = view->ndim; axis-- > 1;) {
        if (++position[axis - 1] < view->shape[axis - 1])
            return distance + view->strides[axis - 1];
        distance -= (position[axis - 1] - 1) * view->strides[axis - 1];
        position[axis - 1] = 0;
    }
    return distance;
}

typedef struct {
    int64_t *offsets;
    int64_t count;
    const tarry__view *view;
    const tarry__mask *mask;
} list_job;

static void list_piece(void *data, int64_t begin, int64_t end) {
    const list_job job = *(const list_job *)data;
    const tarry__view *view = job.view;
    const uint8_t *flags = job.mask ? job.mask->flags : NULL;
    const int64_t length = view->ndim ? view->shape[view->ndim - 1] : 1;
    const int64_t stride = view->ndim ? view->strides[view->ndim - 1] : 0;
    const int64_t *bounds =
        job.mask ? &job.mask->before[begin / job.mask->grain] : (int64_t[]){begin, end};
    const int64_t limit = tarry__smaller(job.count, bounds[1]);
    int64_t position[TARRY_MAX_NDIM] = {0}, found = bounds[0];
    int64_t row = find_row(view, begin / length, position), column = begin % length;
    for (int64_t seen = begin - column; found < limit && seen < end; seen += length, column = 0) {
        const int64_t width = tarry__smaller(length, end - seen);
        /* Writing every offset, and keeping only some, spares a branch that cannot be predicted. */
        for (; column < width && found < limit; column++) {
            job.offsets[found] = row + column * stride;
            found += !flags || flags[seen + column];
        }
        row += next_row(view, position);
    }
}

void tarry__list_offsets(const tarry__team *team, int64_t *offsets, int64_t count,
                         const tarry__view *view, const tarry__mask *mask) {
    tarry__team_for(team, list_piece, &(list_job){offsets, count, view, mask},
                    mask ? tarry__view_size(view) : count, mask ? mask->grain : PIECE_ELEMENTS);
}

typedef struct {
    int64_t *offsets;
    const int64_t *indices;
    int64_t size, stride;
} advance_job;

static void advance_piece(void *data, int64_t begin, int64_t end) {
    const advance_job job = *(const advance_job *)data;
    for (int64_t i = begin; i < end; i++)
        job.offsets[i] +=
            (job.indices[i] < 0 ? job.indices[i] + job.size : job.indices[i]) * job.stride;
}

void tarry__advance_offsets(const tarry__team *team, int64_t *offsets, const int64_t *indices,
                            int64_t count, int64_t size, int64_t stride) {
    tarry__team_for(team, advance_piece, &(advance_job){offsets, indices, size, stride}, count,
                    PIECE_ELEMENTS);
}

/* Offsets are indices on an axis of stride 1. With a size of 0, negative ones stay as they are. */
void tarry__gather(const tarry__team *team, void *out, const tarry__slices *from) {
    const tarry__view *slice = &from->slice;
    int64_t shape[TARRY_MAX_NDIM + 1] = {0}, strides[TARRY_MAX_NDIM + 1] = {1};
    memcpy(shape + 1, slice->shape, slice->ndim * sizeof *shape);
    memcpy(strides + 1, slice->strides, slice->ndim * sizeof *strides);
    tarry__view line = {slice->data, shape, strides, slice->ndim + 1, slice->dtype};
    tarry__take(team, out, &line, 0, from->offsets, from->count);
}
