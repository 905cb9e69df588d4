/* A scatter's slices may coincide, so the team shares out their columns, and each piece goes
 * through all the slices in order. */
#include "ndarray/kernels/slices.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/combine.h"
#include "ndarray/kernels/repeats.h"
#include "ndarray/kernels/take.h"
#include "ndarray/kernels/total.h"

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

typedef struct {
    tarry__scattering scattering;
    tarry__repeats repeats;
    double *totals; /* for each column of each repeated slice */
} float_job;

TARRY__TOTAL_INLINE char *element_at(const tarry__scattering *job, int64_t offset, int64_t column,
                                     tarry_dtype dtype) {
    offset += job->within ? job->within[column] : column;
    return (char *)job->to.slice.data + offset * (int64_t)tarry__dtype_size(dtype);
}

/* Starts the totals from the repeated slices, or else stores them there. */
TARRY__TOTAL_INLINE void move_totals(const float_job *job, int64_t begin, int64_t end,
                                     tarry_dtype dtype, bool starts) {
    const int64_t columns = tarry__view_size(&job->scattering.to.slice);
    for (int64_t number = 0; number < job->repeats.count; number++) {
        for (int64_t column = begin; column < end; column++) {
            char *element =
                element_at(&job->scattering, job->repeats.offsets[number], column, dtype);
            double *total = job->totals + (number * columns + column) * tarry__sum_doubles(dtype);
            if (starts)
                tarry__sum_start(total, dtype, tarry__load_float(element, dtype));
            else
                tarry__store_float(element, dtype, tarry__sum_value(total, dtype));
        }
    }
}

TARRY__TOTAL_INLINE void add_floats(float_job job, int64_t begin, int64_t end, tarry_dtype dtype) {
    const tarry__scattering *scattering = &job.scattering;
    const int64_t size = (int64_t)tarry__dtype_size(dtype), width = tarry__sum_doubles(dtype);
    const int64_t columns = tarry__view_size(&scattering->to.slice);
    const int64_t pitch = scattering->shared ? 0 : columns * size;
    move_totals(&job, begin, end, dtype, true);
    for (int64_t i = 0; i < scattering->to.count; i++) {
        const char *from = (const char *)scattering->values + i * pitch;
        const int64_t number = job.repeats.numbers[i], offset = scattering->to.offsets[i];
        if (number != TARRY__NOT_REPEATED) {
            for (int64_t column = begin; column < end; column++)
                tarry__sum_add(job.totals + (number * columns + column) * width, dtype,
                               tarry__load_float(from + column * size, dtype));
            continue;
        }
        for (int64_t column = begin; column < end; column++) {
            char *element = element_at(scattering, offset, column, dtype);
            tarry__store_float(element, dtype,
                               tarry__load_float(element, dtype) +
                                   tarry__load_float(from + column * size, dtype));
        }
    }
    move_totals(&job, begin, end, dtype, false);
}

static void add_float_columns(void *data, int64_t begin, int64_t end) {
    const float_job *job = data;
    tarry_dtype dtype = job->scattering.to.slice.dtype;
    if (dtype == TARRY_F32)
        add_floats(*job, begin, end, TARRY_F32);
    else if (dtype == TARRY_F64)
        add_floats(*job, begin, end, TARRY_F64);
    else
        add_floats(*job, begin, end, dtype);
}

bool tarry__scatter(const tarry__team *team, const tarry__scattering *job) {
    const tarry_dtype dtype = job->to.slice.dtype;
    const int64_t columns = tarry__view_size(&job->to.slice);
    const int64_t grain = FEWEST_COLUMNS * (1 + PIECE_ELEMENTS / FEWEST_COLUMNS / job->to.count);
    if (!job->adds || tarry__dtype_kind(dtype) != TARRY__KIND_FLOAT) {
        tarry__team_for(team, job->adds ? add_integer_columns : store_columns, (void *)job, columns,
                        grain);
        return true;
    }
    float_job floats = {.scattering = *job};
    if (!tarry__find_repeats(&floats.repeats, job->to.offsets, job->to.count))
        return false;
    const int64_t doubles = floats.repeats.count * columns * tarry__sum_doubles(dtype);
    floats.totals = malloc((size_t)(1 + doubles) * sizeof(double)); /* never of no size */
    const bool has_room = floats.totals != NULL;
    if (has_room)
        tarry__team_for(team, add_float_columns, &floats, columns, grain);
    free(floats.totals);
    free(floats.repeats.numbers);
    return has_room;
}
