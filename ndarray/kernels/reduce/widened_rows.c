/* Casts batches of rows to scratch, and their results back. */
#include "ndarray/kernels/reduce/widened_rows.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"

enum {
    BATCH_ELEMENTS = 6144,
    PIECE_ELEMENTS = 1 << 15,
    LONGEST_ROW = 1 << 17,
};

typedef struct {
    uint16_t *to;
    const tarry__view *from;
    int64_t length, batch;
    tarry__rows_fn fn;
    const void *data;
    atomic_bool has_failed;
} rows_job;

static void run_rows(void *data, void *wide, int64_t begin, int64_t end) {
    rows_job *job = data;
    const tarry_dtype dtype = job->from->dtype;
    for (int64_t row = begin; row < end; row += job->batch) {
        const int64_t count = tarry__smaller(job->batch, end - row), first = row * job->length;
        tarry__cast_run(wide, TARRY_F32, 1, tarry__view_at(job->from, first), dtype, 1,
                        count * job->length);
        if (!job->fn(job->data, wide, count))
            atomic_store(&job->has_failed, true);
        tarry__cast_run(job->to + first, dtype, 1, wide, TARRY_F32, 1, count * job->length);
    }
}

bool tarry__can_widen_rows(const tarry__view *from, int64_t length) {
    return tarry__compute_dtype(from->dtype) != from->dtype && length > 0 &&
           length <= LONGEST_ROW && tarry__view_is_dense(from);
}

bool tarry__widen_rows(const tarry__team *team, void *to, const tarry__view *from, int64_t length,
                       tarry__rows_fn fn, const void *data) {
    rows_job job = {to, from, length, tarry__larger(1, BATCH_ELEMENTS / length), fn, data, false};
    return tarry__team_for_with_scratch(team, run_rows, &job, tarry__view_size(from) / length,
                                        tarry__divide_up(PIECE_ELEMENTS, length),
                                        (size_t)(job.batch * length) * sizeof(float)) &&
           !atomic_load(&job.has_failed);
}
