/* Has a team compute the parts of a stack of products. */
#include "ndarray/kernels/product/matmul.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/product/cut.h"
#include "ndarray/kernels/product/deep_stream.h"
#include "ndarray/kernels/product/deep_sums.h"
#include "ndarray/kernels/product/kept.h"
#include "ndarray/kernels/product/section.h"
#include "ndarray/kernels/product/way.h"

enum {
    PIECES_PER_WORKER = 64, /* in a round of sections */
    ROUND_ELEMENTS = 1 << 20,
    LEAST_KEPT_ROWS = 4,
    MOST_PIECE_WORK = 32 * TARRY__PRODUCT_PIECE_WORK, /* if it has several parts */
};

typedef struct {
    const tarry__product_job *job;
    tarry__team alone;
} part_loop;

static void compute_parts(void *data, void *scratch, int64_t begin, int64_t end) {
    const part_loop *loop = data;
    const tarry__product_job *job = loop->job;
    const tarry__product_plan *plan = &job->plan;
    const tarry_dtype dtype = plan->kernels->sum_dtype;
    char *packing = (char *)scratch + job->sum_bytes;
    for (int64_t index = begin; index < end; index++) {
        const tarry__product_part part = tarry__product_locate(job, index);
        const tarry__patch out = part.product.out;
        if (job->whole.depth > TARRY__LONGEST_SUM) {
            tarry__deep_sum(&loop->alone, plan, &part, 1, 1, scratch, packing);
            continue;
        }
        tarry__part_sums sums = {out.data, tarry__bytes_of(out.row_stride, dtype),
                                 tarry__bytes_of(plan->out_item_stride, dtype)};
        if (job->has_own_sums) {
            const int64_t pitch = tarry__bytes_of(part.product.columns, dtype);
            sums = (tarry__part_sums){scratch, pitch, part.product.rows * pitch};
        }
        tarry__section_sum(&(tarry__section){plan, &part, sums, packing, &loop->alone});
    }
}

static bool share_parts(const tarry__team *team, const tarry__product_job *job) {
    const tarry__product_plan *plan = &job->plan;
    int64_t grain = 1;
    if (job->parts > 1) {
        const double work = tarry__product_part_work(job, job->whole.depth);
        const int64_t least = 1 + (int64_t)(TARRY__PRODUCT_PIECE_WORK / work);
        grain = tarry__team_grain(team, job->parts, least,
                                  least * (1 + (int64_t)(MOST_PIECE_WORK / work) / least));
    }
    return tarry__product_for(team, plan, compute_parts, &(part_loop){job, tarry__team_alone(team)},
                              job->parts, grain,
                              job->sum_bytes + plan->packed_a_bytes + plan->packed_b_bytes);
}

static bool share_sections(const tarry__team *team, const tarry__product_job *job) {
    const int64_t elements = job->rows * job->columns, workers = tarry__team_workers(team);
    const int64_t sections = tarry__divide_up(job->whole.depth, TARRY__LONGEST_SUM);
    const int64_t least = 1 + (int64_t)(TARRY__PRODUCT_PIECE_WORK /
                                        tarry__product_part_work(job, TARRY__LONGEST_SUM));
    const int64_t grain = tarry__team_grain(team, sections, least, 16 * least);
    const int64_t round =
        tarry__smaller(sections, tarry__smaller(PIECES_PER_WORKER * grain,
                                                1 + ROUND_ELEMENTS / elements / workers) *
                                     workers);
    char *scratch = tarry__scratch_borrow(team, tarry__deep_scratch(&job->plan, elements, round));
    bool done = scratch != NULL;
    for (int64_t index = 0; done && index < job->parts; index++) {
        const tarry__product_part part = tarry__product_locate(job, index);
        done = tarry__deep_sum(team, &job->plan, &part, round, grain, scratch, NULL);
    }
    tarry__scratch_return(scratch);
    return done;
}

static bool share(const tarry__team *team, const tarry__product_job *job) {
    return (job->shares_sections ? share_sections : share_parts)(team, job);
}

/* A kept copy is one run of memory, so tiles that have one are faster than a stream. */
static bool finds_kept_tiles(const tarry__team *team, tarry__product_job *job) {
    if (job->plan.way != TARRY__BY_STREAM || !job->plan.options.keeper ||
        job->whole.rows < LEAST_KEPT_ROWS)
        return false;
    tarry__product_job tiled = *job;
    tiled.plan.way = TARRY__BY_TILES;
    tarry__product_cut(&tiled, tarry__team_workers(team));
    tarry__product_seek_kept(team, &tiled);
    if (tiled.plan.kept_b)
        *job = tiled;
    return tiled.plan.kept_b;
}

static bool run(const tarry__team *team, tarry__product_job *job,
                const tarry__product_options *options) {
    tarry__product_choose_way(job, options);
    if (finds_kept_tiles(team, job))
        return share(team, job);
    tarry__product_cut(job, tarry__team_workers(team));
    if (tarry__is_deep_stream(job, tarry__team_workers(team)))
        return tarry__deep_stream(team, job);
    tarry__product_seek_kept(team, job);
    return share(team, job);
}

bool tarry__multiply(const tarry__team *team, const tarry__product *product,
                     const tarry__product_options *options) {
    tarry__product_job job;
    job.whole = *product;
    job.ndim = 0;
    return run(team, &job, options);
}

static tarry__patch matrix_of(const tarry__view *view) {
    return (tarry__patch){view->data, view->strides[view->ndim - 2], view->strides[view->ndim - 1],
                          view->dtype};
}

/* Of the axis that lies so far from the last: 0 where the operand is broadcast. */
static int64_t stride_from_end(const tarry__view *view, size_t distance) {
    const size_t axis = view->ndim - 1 - distance;
    return distance < view->ndim && view->shape[axis] > 1 ? view->strides[axis] : 0;
}

bool tarry__matmul(const tarry__team *team, const tarry__view *out, const tarry__view *a,
                   const tarry__view *b, const tarry__product_options *options) {
    tarry__product_job job;
    job.whole = (tarry__product){matrix_of(out),
                                 matrix_of(a),
                                 matrix_of(b),
                                 out->shape[out->ndim - 2],
                                 out->shape[out->ndim - 1],
                                 a->shape[a->ndim - 1]};
    job.ndim = 0;
    for (size_t distance = 2; distance < out->ndim; distance++) {
        const tarry__batch_axis axis = {out->shape[out->ndim - 1 - distance],
                                        stride_from_end(a, distance), stride_from_end(b, distance),
                                        stride_from_end(out, distance)};
        tarry__batch_axis *inner = job.ndim > 0 ? &job.axes[job.ndim - 1] : NULL;
        if (inner && axis.a == inner->length * inner->a && axis.b == inner->length * inner->b &&
            axis.out == inner->length * inner->out)
            inner->length *= axis.length;
        else if (axis.length > 1)
            job.axes[job.ndim++] = axis;
    }
    return run(team, &job, options);
}
