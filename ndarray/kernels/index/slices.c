/* A scatter's slices may coincide, so the team shares out their columns, and each piece goes
 * through all the slices in order. */
#include "ndarray/kernels/index/slices.h"

#include <string.h>

#include "ndarray/kernels/base/combine.h"
#include "ndarray/kernels/index/scatter_floats.h"
#include "ndarray/kernels/index/take.h"

enum {
    PIECE_ELEMENTS = 65536,
    FEWEST_COLUMNS = 512
};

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

__attribute__((always_inline)) static inline void
scatter_as(tarry__scattering job, int64_t begin, int64_t end, tarry_dtype dtype, bool adds) {
    int64_t size = (int64_t)tarry__dtype_size(dtype);
    int64_t pitch = job.shared ? 0 : tarry__view_size(&job.to.slice) * size;
    bool moves_runs = !adds && !job.within && end - begin > 4;
    for (int64_t i = 0; i < job.to.count; i++) {
        char *to = (char *)job.to.slice.data + job.to.offsets[i] * size;
        const char *from = (const char *)job.values + i * pitch;
        if (moves_runs) {
            memcpy(to + begin * size, from + begin * size, (size_t)((end - begin) * size));
            continue;
        }
        for (int64_t column = begin; column < end; column++) {
            char *element = to + (job.within ? job.within[column] : column) * size;
            if (adds)
                tarry__combine(element, from + column * size, dtype, false);
            else
                memcpy(element, from + column * size, (size_t)size);
        }
    }
}

static void store_columns(void *data, int64_t begin, int64_t end) {
    const tarry__scattering *job = data;
    size_t size = tarry__dtype_size(job->to.slice.dtype);
    if (size == 1)
        scatter_as(*job, begin, end, TARRY_U8, false);
    else if (size == 2)
        scatter_as(*job, begin, end, TARRY_U16, false);
    else if (size == 4)
        scatter_as(*job, begin, end, TARRY_U32, false);
    else
        scatter_as(*job, begin, end, TARRY_U64, false);
}

/* The commonest dtype gets a loop of its own. */
static void add_integer_columns(void *data, int64_t begin, int64_t end) {
    const tarry__scattering *job = data;
    tarry_dtype dtype = tarry__wrapping_dtype(job->to.slice.dtype);
    if (dtype == TARRY_U64)
        scatter_as(*job, begin, end, TARRY_U64, true);
    else
        scatter_as(*job, begin, end, dtype, true);
}

bool tarry__scatter(const tarry__team *team, const tarry__scattering *job) {
    const tarry_dtype dtype = job->to.slice.dtype;
    const int64_t columns = tarry__view_size(&job->to.slice);
    const int64_t grain = FEWEST_COLUMNS * (1 + PIECE_ELEMENTS / FEWEST_COLUMNS / job->to.count);
    if (job->adds && tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT)
        return tarry__scatter_floats(team, job, grain);
    tarry__team_for(team, job->adds ? add_integer_columns : store_columns, (void *)job, columns,
                    grain);
    return true;
}
