/* Lists the offsets of slices, and gathers them. */
#include "ndarray/kernels/index/slices.h"

#include <string.h>

#include "ndarray/kernels/index/take.h"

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

void tarry__list_offsets(int64_t *offsets, int64_t count, const tarry__view *view,
                         const uint8_t *mask) {
    int64_t length = view->ndim ? view->shape[view->ndim - 1] : 1;
    int64_t stride = view->ndim ? view->strides[view->ndim - 1] : 0;
    int64_t position[TARRY_MAX_NDIM] = {0}, size = tarry__view_size(view);
    for (int64_t found = 0, seen = 0, row = 0; found < count && seen < size; seen += length) {
        /* Writing every offset, and keeping only some, spares a branch that cannot be predicted. */
        for (int64_t i = 0; i < length && found < count; i++) {
            offsets[found] = row + i * stride;
            found += !mask || mask[seen + i];
        }
        row += next_row(view, position);
    }
}

void tarry__advance_offsets(int64_t *offsets, const int64_t *indices, int64_t count, int64_t size,
                            int64_t stride) {
    for (int64_t i = 0; i < count; i++)
        offsets[i] += (indices[i] < 0 ? indices[i] + size : indices[i]) * stride;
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
