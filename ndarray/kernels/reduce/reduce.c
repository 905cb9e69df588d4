/* Runs a reduction's plan; reduce_plan.h explains tiles, leaves and pieces.
 *
 * Leaves are merged pairwise within a piece, and pieces pairwise within a tile. The tree is fixed
 * by the plan, so the bits do not depend on which thread took which piece. */
#include "ndarray/kernels/reduce/reduce.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/reduce/reduce_again.h"

typedef struct {
    const tarry__reduction *reduction;
    const tarry__fold_kernel *kernel;
    const tarry__view *input;
    char *results;
    tarry_dtype result_dtype;
    char *partials; /* a tile of them for each piece, when tiles have several pieces */
    tarry__reduce_plan plan;
} reduce_job;

typedef struct {
    _Alignas(64) char tree[TARRY__PIECE_LEVELS][TARRY__TILE_BYTES];
    _Alignas(64) char gathered[TARRY__GATHER_BYTES];
    _Alignas(64) char centers[TARRY__TILE_BYTES];
} workspace;

static int64_t bytes_of(int64_t count, tarry_dtype dtype) {
    return count * (int64_t)tarry__dtype_size(dtype);
}

/* Casts a run of the input to the element dtype, and on to the accumulator's. */
static void gather_run(const reduce_job *job, char *to, const char *from, int64_t stride,
                       int64_t count) {
    tarry_dtype input = job->input->dtype;
    tarry_dtype element = job->reduction->element;
    tarry_dtype accumulator = job->plan.accumulator_dtype;
    bool wide_integer = element == TARRY_I64 && tarry__dtype_kind(input) != TARRY__KIND_FLOAT;
    if (element == input || element == accumulator || wide_integer) {
        tarry__cast_run(to, accumulator, 1, from, input, stride, count);
        return;
    }
    _Alignas(64) char elements[2048];
    int64_t room = (int64_t)(sizeof elements / tarry__dtype_size(element));
    for (int64_t done = 0; done < count; done += room) {
        int64_t step = count - done < room ? count - done : room;
        tarry__cast_run(elements, element, 1, from + bytes_of(done * stride, input), input, stride,
                        step);
        tarry__cast_run(to + bytes_of(done, accumulator), accumulator, 1, elements, element, 1,
                        step);
    }
}

/* Copies a block whose columns lie `stride` apart, and points it at the copy. */
static void gather_block(const reduce_job *job, tarry__reduce_leaf *block, int64_t stride,
                         char *to) {
    const char *from = block->data;
    if (block->stride == block->columns * stride) {
        gather_run(job, to, from, stride, block->rows * block->columns);
    } else {
        for (int64_t row = 0; row < block->rows; row++)
            gather_run(job, to + bytes_of(row * block->columns, job->plan.accumulator_dtype),
                       from + bytes_of(row * block->stride, job->input->dtype), stride,
                       block->columns);
    }
    block->data = to;
    block->stride = block->columns;
}

static void fold_leaf(const reduce_job *job, workspace *space, const tarry__reduce_run *tile,
                      int64_t index, void *partials) {
    const tarry__reduce_plan *plan = &job->plan;
    tarry__reduce_run leaf = tarry__find_run(&plan->reduced, index);
    int64_t offset = plan->origin + tile->offset + leaf.offset;
    tarry__reduce_leaf block = {
        .data = (const char *)job->input->data + bytes_of(offset, job->input->dtype),
        .rows = plan->by_rows ? tile->length : leaf.length,
        .columns = plan->by_rows ? leaf.length : tile->length,
        .stride = (plan->by_rows ? &plan->kept : &plan->reduced)->axes[0].stride,
        .first_place = leaf.first_place,
        .centers = space->centers,
    };
    if (plan->gathers)
        gather_block(job, &block, (plan->by_rows ? &plan->reduced : &plan->kept)->axes[0].stride,
                     space->gathered);
    (plan->by_rows ? job->kernel->rows : job->kernel->columns)(partials, &block);
}

/* Copies a tile's centers, if there are any, next to each other. */
static void gather_centers(const reduce_job *job, const tarry__reduce_run *tile, void *to) {
    tarry_dtype dtype = job->plan.accumulator_dtype;
    const char *centers = job->reduction->centers;
    if (centers)
        tarry__cast_run(to, dtype, 1, centers + bytes_of(tile->result_offset, dtype), dtype,
                        job->plan.kept.axes[0].result_stride, tile->length);
}

/* Leaves the piece's partials in tree[0]. The tree counts in binary: it holds one finished branch
 * for each set bit in the number of leaves so far. */
static void fold_piece(const reduce_job *job, workspace *space, const tarry__reduce_run *tile,
                       int64_t piece) {
    const tarry__reduce_plan *plan = &job->plan;
    gather_centers(job, tile, space->centers);
    int64_t first = piece * plan->leaves_per_piece;
    size_t depth = 0;
    for (int64_t done = 0; done < plan->leaves_per_piece && first + done < plan->reduced.runs;
         done++) {
        fold_leaf(job, space, tile, first + done, space->tree[depth++]);
        for (int64_t carry = done; carry & 1; carry >>= 1, depth--)
            job->kernel->merge(space->tree[depth - 2], space->tree[depth - 1], tile->length);
    }
    for (; depth > 1; depth--)
        job->kernel->merge(space->tree[depth - 2], space->tree[depth - 1], tile->length);
}

static void write_results(const reduce_job *job, const tarry__reduce_run *tile, void *partials,
                          const void *centers) {
    const tarry__reduce_plan *plan = &job->plan;
    const tarry__reduction *reduction = job->reduction;
    if (reduction->finish != TARRY__FINISH_NONE)
        plan->accumulator->finish(partials, tile->length, reduction->finish, reduction->divisor);
    tarry__reduce_again(&(tarry__finished_tile){partials, centers, *tile}, job->input, reduction,
                        plan);
    tarry__cast_run(job->results + bytes_of(tile->result_offset, job->result_dtype),
                    job->result_dtype, plan->kept.axes[0].result_stride, partials,
                    plan->ranked ? TARRY_I64 : plan->accumulator_dtype,
                    plan->ranked ? sizeof(tarry__ranked) / sizeof(int64_t) : 1, tile->length);
}

static char *saved_partials(const reduce_job *job, int64_t tile, int64_t piece) {
    const tarry__reduce_plan *plan = &job->plan;
    return job->partials +
           (tile * plan->pieces_per_tile + piece) * plan->kept.run_length * plan->partial_size;
}

static void fold_pieces(void *data, int64_t begin, int64_t end) {
    const reduce_job *job = data;
    const tarry__reduce_plan *plan = &job->plan;
    workspace space;
    for (int64_t index = begin; index < end; index++) {
        /* Neighbours in this order are neighbours in memory. */
        int64_t tile_index =
            plan->by_rows ? index / plan->pieces_per_tile : index % plan->kept.runs;
        int64_t piece = plan->by_rows ? index % plan->pieces_per_tile : index / plan->kept.runs;
        tarry__reduce_run tile = tarry__find_run(&plan->kept, tile_index);
        fold_piece(job, &space, &tile, piece);
        if (job->partials)
            memcpy(saved_partials(job, tile_index, piece), space.tree[0],
                   (size_t)(tile.length * plan->partial_size));
        else
            write_results(job, &tile, space.tree[0], space.centers);
    }
}

static void merge_pieces(void *data, int64_t begin, int64_t end) {
    const reduce_job *job = data;
    int64_t pieces = job->plan.pieces_per_tile;
    _Alignas(64) char centers[TARRY__TILE_BYTES];
    for (int64_t index = begin; index < end; index++) {
        tarry__reduce_run tile = tarry__find_run(&job->plan.kept, index);
        for (int64_t gap = 1; gap < pieces; gap *= 2)
            for (int64_t piece = 0; piece + gap < pieces; piece += 2 * gap)
                job->kernel->merge(saved_partials(job, index, piece),
                                   saved_partials(job, index, piece + gap), tile.length);
        gather_centers(job, &tile, centers);
        write_results(job, &tile, saved_partials(job, index, 0), centers);
    }
}

/* Of the comparisons, only those of bools get here. */
static void reduce_nothing(void *results, tarry_dtype dtype, const tarry__view *input,
                           const tarry__reduction *reduction) {
    double value = reduction->fold == TARRY__FOLD_PRODUCT || reduction->fold == TARRY__FOLD_MIN;
    if (reduction->finish != TARRY__FINISH_NONE)
        TARRY__ISA_PICK(tarry__folds)
            ->by_dtype[TARRY_F64]
            ->finish(&value, 1, reduction->finish, reduction->divisor);
    int64_t count = tarry__reduced_count(input, ~reduction->axes);
    if (count > 0)
        tarry__cast_run(results, dtype, 1, &value, TARRY_F64, 0, count);
}

int64_t tarry__reduced_count(const tarry__view *input, uint32_t axes) {
    int64_t count = 1;
    for (size_t axis = 0; axis < input->ndim; axis++)
        if (axes >> axis & 1)
            count *= input->shape[axis];
    return count;
}

bool tarry__reduce(const tarry__team *team, void *results, tarry_dtype dtype,
                   const tarry__view *input, const tarry__reduction *reduction) {
    if (tarry__view_size(input) == 0) {
        reduce_nothing(results, dtype, input, reduction);
        return true;
    }
    reduce_job job; /* not cleared: the plan is large, and a small reduction uses little of it */
    const tarry__reduce_plan *plan = &job.plan;
    tarry__plan_reduction(&job.plan, input, reduction);
    job.reduction = reduction;
    job.kernel = &plan->accumulator->folds[reduction->fold];
    job.input = input;
    job.results = results;
    job.result_dtype = dtype;
    job.partials = NULL;

    int64_t pieces = plan->kept.runs * plan->pieces_per_tile;
    if (plan->pieces_per_tile > 1) {
        size_t size = 0;
        if (__builtin_mul_overflow(pieces, plan->kept.run_length * plan->partial_size, &size))
            return false;
        job.partials = malloc(size);
        if (!job.partials)
            return false;
    }
    tarry__team_for(team, fold_pieces, &job, pieces, plan->grain);
    if (job.partials) {
        int64_t grain = 1 + (1 << 17) / (plan->pieces_per_tile * plan->kept.run_length);
        tarry__team_for(team, merge_pieces, &job, plan->kept.runs, grain);
        free(job.partials);
    }
    return true;
}
