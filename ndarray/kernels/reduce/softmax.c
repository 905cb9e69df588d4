/* Softmax as two reductions and one or two passes over the elements.
 *
 * The array is seen as (outer, length, inner), with the axis in the middle, and is cut into batches
 * of whole lines. A batch usually fits the cache, so memory is read once for all the passes. The
 * team shares out the batches or, when they are few and large, each pass over them. */
#include "ndarray/kernels/reduce/softmax.h"

#include <stdatomic.h>

#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/reduce/reduce.h"
#include "ndarray/kernels/reduce/widened_rows.h"

enum {
    BATCH_ELEMENTS = 4096, /* input and output together fit a first-level cache */
    BATCH_LINES = 512,
    GRAIN_ELEMENTS = 1 << 15,
    LARGE_BATCH = 8 * GRAIN_ELEMENTS,
    ENOUGH_BATCHES = 16,
    SHORT_ROW = 64,         /* below this, rows leave too many lanes idle */
    SPREAD_ELEMENTS = 1024, /* so their centers and totals are spread over as many elements */
};

typedef struct {
    const tarry__accumulator *kernels;
    const tarry__team *pass_team;
    char *to;
    const char *from;
    tarry_dtype dtype;
    bool logarithm;
    int64_t outer, length, inner;
    int64_t batch_outer, batch_inner, batches_across;
    atomic_bool failed;
} softmax_job;

/* One pass over a batch. */
typedef struct {
    const softmax_job *job;
    int64_t shape[3];
    tarry__softmax_pass step;
    char *to;
    const char *from;
    _Alignas(64) char peaks[BATCH_LINES * sizeof(double) + 64];
    _Alignas(64) char totals[BATCH_LINES * sizeof(double) + 64];
} pass;

static int64_t clamp(int64_t value, int64_t most) {
    return value < 1 ? 1 : value < most ? value : most;
}

/* Gives each element a center and a total of its own, and takes many short rows as one. */
static void apply_to_short_rows(const pass *batch, int64_t begin, int64_t end) {
    const softmax_job *job = batch->job;
    const int64_t size = (int64_t)tarry__dtype_size(job->dtype), inner = job->inner;
    const int64_t most = SPREAD_ELEMENTS / inner, times = clamp(end - begin, most);
    const int64_t group = times == job->length ? most / times : 1;
    _Alignas(64) char centers[SPREAD_ELEMENTS * sizeof(double) + 64];
    _Alignas(64) char totals[SPREAD_ELEMENTS * sizeof(double) + 64];
    for (int64_t outer = 0; outer < batch->shape[0]; outer += group) {
        const int64_t count = clamp(batch->shape[0] - outer, group), line = outer * inner * size;
        if (batch->step != TARRY__PASS_SCALE)
            job->kernels->spread(centers, batch->peaks + line, count, inner, times);
        if (batch->step != TARRY__PASS_EXPONENTIATE)
            job->kernels->spread(totals, batch->totals + line, count, inner, times);
        for (int64_t at = begin; at < end; at += times) {
            const int64_t offset = (outer * job->length + at) * inner * size;
            tarry__reduce_terms terms = {.data = batch->from + offset,
                                         .rows = 1,
                                         .columns = count * clamp(end - at, times) * inner,
                                         .centers = centers};
            job->kernels->softmax_pass(batch->step, false, batch->to + offset, &terms, totals);
        }
    }
}

/* The range lies along the axis. */
static void apply_step(void *data, int64_t begin, int64_t end) {
    const pass *batch = data;
    const softmax_job *job = batch->job;
    int64_t size = (int64_t)tarry__dtype_size(job->dtype);
    bool by_rows = job->inner == 1;
    const int64_t row = by_rows ? job->length : job->inner;
    if (row < SHORT_ROW && row % job->kernels->lanes != 0) {
        apply_to_short_rows(batch, begin, end);
        return;
    }
    for (int64_t outer = 0; outer < (by_rows ? 1 : batch->shape[0]); outer++) {
        int64_t offset = (outer * job->length + begin) * job->inner * size;
        int64_t line = outer * batch->shape[2] * size;
        tarry__reduce_terms terms = {.data = batch->from + offset,
                                     .rows = by_rows ? batch->shape[0] : end - begin,
                                     .columns = by_rows ? end - begin : batch->shape[2],
                                     .stride = by_rows ? job->length : job->inner,
                                     .centers = batch->peaks + line};
        job->kernels->softmax_pass(batch->step, by_rows, batch->to + offset, &terms,
                                   batch->totals + line);
    }
}

static void run_pass(pass *batch, tarry__softmax_pass step) {
    batch->step = step;
    tarry__team_for(batch->job->pass_team, apply_step, batch, batch->shape[1],
                    GRAIN_ELEMENTS / (batch->shape[0] * batch->shape[2]));
}

static bool reduce_lines(const pass *batch, void *results, tarry__reduce_kind kind,
                         tarry__reduce_ending ending) {
    const softmax_job *job = batch->job;
    int64_t strides[] = {job->length * job->inner, job->inner, 1};
    tarry__view view = {(void *)batch->from, batch->shape, strides, 3, job->dtype};
    tarry__reduction reduction = {.kind = kind,
                                  .axes = 1 << 1,
                                  .element = job->dtype,
                                  .centers =
                                      kind == TARRY__REDUCE_EXPONENTIALS ? batch->peaks : NULL,
                                  .ending = ending};
    return tarry__reduce(job->pass_team, results, job->dtype, &view, &reduction);
}

static bool run_batch(pass *batch) {
    if (!reduce_lines(batch, batch->peaks, TARRY__REDUCE_MAX, TARRY__ENDING_NONE))
        return false;
    if (batch->job->logarithm) {
        if (!reduce_lines(batch, batch->totals, TARRY__REDUCE_EXPONENTIALS, TARRY__ENDING_LOG))
            return false;
        run_pass(batch, TARRY__PASS_SUBTRACT);
        return true;
    }
    run_pass(batch, TARRY__PASS_EXPONENTIATE);
    batch->from = batch->to;
    if (!reduce_lines(batch, batch->totals, TARRY__REDUCE_SUM, TARRY__ENDING_RECIPROCAL))
        return false;
    run_pass(batch, TARRY__PASS_SCALE);
    return true;
}

static void run_batches(void *data, int64_t begin, int64_t end) {
    softmax_job *job = data;
    pass batch;
    batch.job = job;
    for (int64_t index = begin; index < end; index++) {
        int64_t outer = index / job->batches_across * job->batch_outer;
        int64_t inner = index % job->batches_across * job->batch_inner;
        int64_t offset =
            (outer * job->length * job->inner + inner) * (int64_t)tarry__dtype_size(job->dtype);
        batch.shape[0] = clamp(job->outer - outer, job->batch_outer);
        batch.shape[1] = job->length;
        batch.shape[2] = clamp(job->inner - inner, job->batch_inner);
        batch.to = job->to + offset;
        batch.from = job->from + offset;
        if (!run_batch(&batch))
            atomic_store(&job->failed, true);
    }
}

static bool run_softmax(const tarry__team *team, void *to, const tarry__view *from, size_t axis,
                        bool logarithm) {
    if (tarry__view_size(from) == 0)
        return true;
    softmax_job job = {.kernels = tarry__kernels->accumulators[from->dtype],
                       .to = to,
                       .from = from->data,
                       .dtype = from->dtype,
                       .logarithm = logarithm,
                       .outer = tarry__shape_size(from->shape, axis),
                       .length = from->shape[axis],
                       .inner = tarry__shape_size(from->shape + axis + 1, from->ndim - axis - 1)};
    job.batch_inner = clamp(job.inner, BATCH_LINES);
    int64_t slab = job.length * job.batch_inner;
    job.batch_outer = clamp(BATCH_ELEMENTS / slab, BATCH_LINES / job.batch_inner);
    job.batches_across = (job.inner - 1) / job.batch_inner + 1;
    int64_t batches = ((job.outer - 1) / job.batch_outer + 1) * job.batches_across;

    const tarry__team alone = tarry__team_alone(team);
    const bool is_large = slab > LARGE_BATCH;
    const bool are_few = batches < ENOUGH_BATCHES || (batches < 2 * tarry__team_workers(team) &&
                                                      batches < slab / (4 * GRAIN_ELEMENTS));
    const bool splits_passes = is_large && are_few;
    job.pass_team = splits_passes ? team : is_large ? &alone : NULL;
    tarry__team_for(splits_passes ? &alone : team, run_batches, &job, batches,
                    clamp(GRAIN_ELEMENTS / (slab * job.batch_outer), batches));
    return !atomic_load(&job.failed);
}

typedef struct {
    int64_t length, inner;
    bool logarithm;
} slab_shape;

static bool run_widened(const void *data, float *slabs, int64_t count) {
    const slab_shape *slab = data;
    const int64_t shape[] = {count, slab->length, slab->inner};
    const int64_t strides[] = {slab->length * slab->inner, slab->inner, 1};
    return run_softmax(NULL, slabs, &(tarry__view){slabs, shape, strides, 3, TARRY_F32}, 1,
                       slab->logarithm);
}

bool tarry__softmax_reads(const tarry__view *from, size_t axis) {
    if (from->dtype == TARRY_F32 || from->dtype == TARRY_F64)
        return tarry__view_is_dense(from);
    return tarry__can_widen_rows(from, tarry__shape_size(from->shape + axis, from->ndim - axis));
}

bool tarry__softmax_may_fail_late(const tarry__view *from, size_t axis) {
    const int64_t inner = tarry__shape_size(from->shape + axis + 1, from->ndim - axis - 1);
    return from->shape[axis] > LARGE_BATCH / clamp(inner, BATCH_LINES);
}

bool tarry__softmax(const tarry__team *team, void *to, const tarry__view *from, size_t axis,
                    bool logarithm) {
    if (tarry__compute_dtype(from->dtype) == from->dtype)
        return run_softmax(team, to, from, axis, logarithm);
    const slab_shape slab = {from->shape[axis],
                             tarry__shape_size(from->shape + axis + 1, from->ndim - axis - 1),
                             logarithm};
    return tarry__widen_rows(team, to, from, slab.length * slab.inner, run_widened, &slab);
}
