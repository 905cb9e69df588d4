/* Sorts along an axis.
 *
 * Rows are sorted a block at a time, as many as make a piece. Those that do not lie densely are
 * copied in and out of scratch memory. The team shares out the blocks or, when the rows are few and
 * long, the work on each. */
#include "ndarray/kernels/index/sort.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/index/sort_rows.h"

enum {
    BLOCK_ELEMENTS = 1 << 12,
    PIECE_ELEMENTS = 1 << 13,
    LEAST_SHARED_ROW = 1 << 14,
    ROWS_PER_LINE = 16, /* that are copied together, to use whole cache lines */
};

/* A block's rows are neighbours along the last of the axes that count the rows. */
typedef struct {
    tarry__keyed_rows block; /* the largest, without its data */
    tarry_dtype dtype, out_dtype;
    const char *from;
    char *out;
    size_t ndim;
    int64_t shape[TARRY_MAX_NDIM], strides[TARRY_MAX_NDIM], out_strides[TARRY_MAX_NDIM];
    int64_t stride, out_stride;   /* within a row */
    int64_t blocks_across;        /* the last axis */
    size_t from_bytes, out_bytes; /* of scratch for the copies, or 0 for none */
} sort_job;

/* Leaves out the axes of length 1, and joins those that follow on from each other. */
static void list_axes(sort_job *job, const tarry__view *from, size_t sorted) {
    int64_t out_strides[TARRY_MAX_NDIM] = {0};
    tarry__dense_strides(out_strides, from->shape, from->ndim);
    job->stride = from->strides[sorted];
    job->out_stride = out_strides[sorted];
    job->shape[0] = 1;
    for (size_t axis = 0; axis < from->ndim; axis++) {
        const int64_t length = from->shape[axis];
        if (axis == sorted || length == 1)
            continue;
        if (job->ndim == 0 || job->strides[job->ndim - 1] != length * from->strides[axis] ||
            job->out_strides[job->ndim - 1] != length * out_strides[axis])
            job->shape[job->ndim++] = 1;
        job->shape[job->ndim - 1] *= length;
        job->strides[job->ndim - 1] = from->strides[axis];
        job->out_strides[job->ndim - 1] = out_strides[axis];
    }
    job->ndim += job->ndim == 0;
}

static void sort_block(const sort_job *job, char *scratch, int64_t number) {
    const size_t last = job->ndim - 1;
    tarry__keyed_rows block = job->block;
    const int64_t first = number % job->blocks_across * block.count;
    int64_t offset = first * job->strides[last], out_offset = first * job->out_strides[last];
    number /= job->blocks_across;
    for (size_t axis = last; axis-- > 0; number /= job->shape[axis]) {
        offset += number % job->shape[axis] * job->strides[axis];
        out_offset += number % job->shape[axis] * job->out_strides[axis];
    }
    block.count = tarry__smaller(block.count, job->shape[last] - first);
    const int64_t shape[] = {block.count, block.length}, dense[] = {block.length, 1};
    const tarry__view from = {(char *)job->from + offset * (int64_t)tarry__dtype_size(job->dtype),
                              shape, (int64_t[]){job->strides[last], job->stride}, 2, job->dtype};
    const tarry__view out = {job->out + out_offset * (int64_t)tarry__dtype_size(job->out_dtype),
                             shape, (int64_t[]){job->out_strides[last], job->out_stride}, 2,
                             job->out_dtype};
    block.from = job->from_bytes ? scratch : from.data;
    block.out = job->out_bytes ? scratch + job->from_bytes : out.data;
    if (job->from_bytes)
        tarry__copy(block.team, &(tarry__view){scratch, shape, dense, 2, from.dtype}, &from);
    if (!tarry__team_stops(block.team))
        tarry__sort_rows(&block, scratch + job->from_bytes + job->out_bytes);
    if (job->out_bytes)
        tarry__copy(block.team, &out, &(tarry__view){block.out, shape, dense, 2, out.dtype});
}

static void sort_blocks(void *job, void *scratch, int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; number++)
        sort_block(job, scratch, number);
}

static size_t copy_bytes(const tarry__keyed_rows *block, int64_t row_stride, int64_t stride,
                         tarry_dtype dtype) {
    if (stride == 1 && (block->count == 1 || row_stride == block->length))
        return 0;
    const int64_t bytes = block->count * block->length * (int64_t)tarry__dtype_size(dtype);
    return (size_t)tarry__divide_up(bytes, TARRY__LINE_BYTES) * TARRY__LINE_BYTES;
}

bool tarry__sort(const tarry__team *team, void *out, const tarry__view *from,
                 tarry__sorting sorting) {
    const int64_t length = from->shape[sorting.axis], rows = tarry__view_size(from) / length;
    if (length > PTRDIFF_MAX / 64) /* which only a broadcast can be */
        return false;
    const tarry__team alone = tarry__team_alone(team);
    const bool shares_rows = length >= LEAST_SHARED_ROW && rows < tarry__team_workers(team);
    sort_job job = {.block = {shares_rows ? team : &alone,
                              tarry__keying_for(from->dtype, sorting.descending),
                              sorting.gives_indices, .length = length},
                    .dtype = from->dtype,
                    .out_dtype = sorting.gives_indices ? TARRY_I64 : from->dtype,
                    .from = from->data,
                    .out = out};
    list_axes(&job, from, sorting.axis);
    const size_t last = job.ndim - 1;
    int64_t together = tarry__divide_up(BLOCK_ELEMENTS, length);
    if (job.stride != 1 || job.out_stride != 1)
        together =
            tarry__larger(together, tarry__smaller(ROWS_PER_LINE, TARRY__LEG_LENGTH / length));
    job.block.count = shares_rows ? 1 : tarry__smaller(together, job.shape[last]);
    job.blocks_across = tarry__divide_up(job.shape[last], job.block.count);
    job.from_bytes = copy_bytes(&job.block, job.strides[last], job.stride, job.dtype);
    job.out_bytes = copy_bytes(&job.block, job.out_strides[last], job.out_stride, job.out_dtype);
    return tarry__team_for_with_scratch(
        shares_rows ? &alone : team, sort_blocks, &job, rows / job.shape[last] * job.blocks_across,
        tarry__divide_up(PIECE_ELEMENTS, job.block.count * length),
        job.from_bytes + job.out_bytes + tarry__sort_rows_bytes(&job.block));
}
