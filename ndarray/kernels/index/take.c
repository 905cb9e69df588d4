/* Checks indices, and copies the slices that they select.
 *
 * The output is a row of slices: one for each position before the axis and each index. The team
 * shares out those slices or, when they are few and large, the parts of each. */
#include "ndarray/kernels/index/take.h"

#include <string.h>

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/map/copy.h"

enum {
    PIECE_BYTES = 256 * 1024,
    LARGE_SLICE_BYTES = 16 * PIECE_BYTES,
    PIECE_INDICES = 1 << 16,
    SLICE_COST = 16, /* finding a slice takes as long as copying this many bytes */
};

typedef struct {
    const tarry__team *slice_team; /* for slices that are cut further, or NULL */
    char *out;
    const tarry__view *from;
    size_t axis;
    const int64_t *indices;
    int64_t count;
    tarry__view slice; /* the part of `from` after the axis */
    size_t slice_bytes;
} take_job;

static inline int64_t read_index(const void *indices, int64_t offset, tarry_dtype dtype) {
    switch (dtype) {
    case TARRY_I8:
        return ((const int8_t *)indices)[offset];
    case TARRY_U8:
        return ((const uint8_t *)indices)[offset];
    case TARRY_I16:
        return ((const int16_t *)indices)[offset];
    case TARRY_U16:
        return ((const uint16_t *)indices)[offset];
    case TARRY_I32:
        return ((const int32_t *)indices)[offset];
    case TARRY_U32:
        return ((const uint32_t *)indices)[offset];
    default:
        return ((const int64_t *)indices)[offset];
    }
}

/* Drops the axes that repeat, and joins those that follow on from each other. At least one is left.
 */
static size_t list_runs(const tarry__view *view, int64_t *shape, int64_t *strides) {
    size_t ndim = 0;
    shape[0] = 1;
    strides[0] = 0;
    for (size_t axis = 0; axis < view->ndim; axis++) {
        if (view->shape[axis] == 1 || view->strides[axis] == 0)
            continue;
        if (ndim == 0 || strides[ndim - 1] != view->shape[axis] * view->strides[axis])
            shape[ndim++] = 1;
        shape[ndim - 1] *= view->shape[axis];
        strides[ndim - 1] = view->strides[axis];
    }
    return ndim > 0 ? ndim : 1;
}

__attribute__((always_inline)) static inline bool
find_bad_as(const tarry__view *indices, int64_t size, int64_t *bad, tarry_dtype dtype) {
    int64_t shape[TARRY_MAX_NDIM], strides[TARRY_MAX_NDIM], position[TARRY_MAX_NDIM] = {0};
    size_t last = list_runs(indices, shape, strides) - 1;
    int64_t lowest = indices->dtype == TARRY_U64 ? 0 : -size;
    for (int64_t row = 0;;) {
        for (int64_t i = 0; i < shape[last]; i++) {
            int64_t index = read_index(indices->data, row + i * strides[last], dtype);
            if (index < lowest || index >= size) {
                *bad = index;
                return true;
            }
        }
        size_t axis = last;
        for (; axis > 0 && ++position[axis - 1] == shape[axis - 1]; axis--) {
            row -= (shape[axis - 1] - 1) * strides[axis - 1];
            position[axis - 1] = 0;
        }
        if (axis == 0)
            return false;
        row += strides[axis - 1];
    }
}

/* The commonest dtypes get loops of their own. */
bool tarry__find_bad_index(const tarry__view *indices, int64_t size, int64_t *bad) {
    if (tarry__view_size(indices) == 0)
        return false;
    if (tarry__dtype_size(indices->dtype) == sizeof(int64_t))
        return find_bad_as(indices, size, bad, TARRY_I64);
    if (indices->dtype == TARRY_I32)
        return find_bad_as(indices, size, bad, TARRY_I32);
    return find_bad_as(indices, size, bad, indices->dtype);
}

typedef struct {
    const tarry__view *indices;
    int64_t size;
    atomic_bool has_bad;
} check_job;

static void check_piece(void *data, int64_t begin, int64_t end) {
    check_job *job = data;
    const int64_t count = end - begin, stride = 1;
    const tarry__view part = {tarry__view_at(job->indices, begin), &count, &stride, 1,
                              job->indices->dtype};
    int64_t bad = 0;
    if (tarry__find_bad_index(&part, job->size, &bad))
        atomic_store(&job->has_bad, true);
}

bool tarry__has_bad_index(const tarry__team *team, const tarry__view *indices, int64_t size) {
    check_job job = {.indices = indices, .size = size};
    tarry__team_for(team, check_piece, &job, tarry__view_size(indices), PIECE_INDICES);
    return atomic_load(&job.has_bad);
}

/* The slices along the axis at one position before it. The stride counts bytes. */
typedef struct {
    char *first;
    int64_t size, stride;
} shelf;

static shelf shelf_at(const take_job *job, int64_t position) {
    const tarry__view *from = job->from;
    int64_t element_size = (int64_t)tarry__dtype_size(from->dtype), offset = 0;
    for (size_t axis = job->axis; axis-- > 0; position /= from->shape[axis])
        offset += position % from->shape[axis] * from->strides[axis];
    return (shelf){(char *)from->data + offset * element_size, from->shape[job->axis],
                   from->strides[job->axis] * element_size};
}

static inline char *slice_at(shelf from, int64_t index) {
    return from.first + (index < 0 ? index + from.size : index) * from.stride;
}

/* Inlined so that a constant size becomes one move. */
__attribute__((always_inline)) static inline void
gather_bytes(char *to, shelf from, const int64_t *indices, int64_t count, size_t bytes) {
    for (int64_t i = 0; i < count; i++, to += bytes)
        memcpy(to, slice_at(from, indices[i]), bytes);
}

static void gather_dense(char *to, shelf from, const int64_t *indices, int64_t count,
                         size_t bytes) {
    if (bytes == 1)
        gather_bytes(to, from, indices, count, 1);
    else if (bytes == 2)
        gather_bytes(to, from, indices, count, 2);
    else if (bytes == 4)
        gather_bytes(to, from, indices, count, 4);
    else if (bytes == 8)
        gather_bytes(to, from, indices, count, 8);
    else
        gather_bytes(to, from, indices, count, bytes);
}

static void gather_strided(const take_job *job, char *to, shelf from, const int64_t *indices,
                           int64_t count) {
    int64_t dense_strides[TARRY_MAX_NDIM];
    tarry__view source = job->slice, target = job->slice;
    tarry__dense_strides(dense_strides, target.shape, target.ndim);
    target.strides = dense_strides;
    for (int64_t i = 0; i < count; i++, to += job->slice_bytes) {
        source.data = slice_at(from, indices[i]);
        target.data = to;
        tarry__copy(job->slice_team, &target, &source);
    }
}

static void take_slices(void *data, int64_t begin, int64_t end) {
    const take_job *job = data;
    bool dense = !job->slice_team && tarry__view_is_dense(&job->slice);
    while (begin < end) {
        int64_t first = begin % job->count;
        int64_t count = job->count - first < end - begin ? job->count - first : end - begin;
        char *to = job->out + (size_t)begin * job->slice_bytes;
        shelf from = shelf_at(job, begin / job->count);
        if (dense)
            gather_dense(to, from, job->indices + first, count, job->slice_bytes);
        else
            gather_strided(job, to, from, job->indices + first, count);
        begin += count;
    }
}

void tarry__take(const tarry__team *team, void *out, const tarry__view *from, size_t axis,
                 const int64_t *indices, int64_t count) {
    tarry__view slice = {NULL, from->shape + axis + 1, from->strides + axis + 1,
                         from->ndim - axis - 1, from->dtype};
    size_t slice_bytes = (size_t)tarry__view_size(&slice) * tarry__dtype_size(from->dtype);
    take_job job = {NULL, out, from, axis, indices, count, slice, slice_bytes};
    const int64_t slices = tarry__shape_size(from->shape, axis) * count;
    const tarry__team alone = tarry__team_alone(team);
    if (slice_bytes > LARGE_SLICE_BYTES) {
        const bool are_few = slices < 2 * tarry__team_workers(team);
        job.slice_team = are_few ? team : &alone;
        team = are_few ? &alone : team;
    }
    tarry__team_for(team, take_slices, &job, slices,
                    1 + (int64_t)(PIECE_BYTES / (slice_bytes + SLICE_COST)));
}
