/* Looks for bad indices. Dense ones of the usual dtypes go through a vector loop first. */
#include "ndarray/kernels/index/indices.h"

#include "ndarray/kernels/micro/kernels.h"

enum {
    PIECE_INDICES = 1 << 16
};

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

static bool find_bad_in_run(const tarry__view *indices, int64_t first, int64_t stride,
                            int64_t count, int64_t size, int64_t *bad) {
    const tarry_dtype dtype = indices->dtype;
    const tarry__indexed_axis axis = tarry__axis_indexed_by(dtype, size, 0);
    if (stride == 1 && tarry__is_index_dtype(dtype) &&
        tarry__kernels->offsets->all_fit(tarry__view_at(indices, first), count, &axis))
        return false;
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = read_index(indices->data, first + i * stride, dtype);
        if (index < -axis.wrap || index >= size) {
            *bad = index;
            return true;
        }
    }
    return false;
}

bool tarry__find_bad_index(const tarry__view *indices, int64_t size, int64_t *bad) {
    if (tarry__view_size(indices) == 0)
        return false;
    int64_t shape[TARRY_MAX_NDIM], strides[TARRY_MAX_NDIM], position[TARRY_MAX_NDIM];
    const size_t last = list_runs(indices, shape, strides) - 1;
    for (size_t axis = 0; axis < last; axis++)
        position[axis] = 0;
    for (int64_t row = 0;;) {
        if (find_bad_in_run(indices, row, strides[last], shape[last], size, bad))
            return true;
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
    int64_t bad = 0;
    if (!tarry__view_is_dense(indices))
        return tarry__find_bad_index(indices, size, &bad);
    check_job job = {.indices = indices, .size = size};
    tarry__team_for(team, check_piece, &job, tarry__view_size(indices), PIECE_INDICES);
    return atomic_load(&job.has_bad);
}
