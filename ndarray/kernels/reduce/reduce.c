/* Runs a reduction; reduce_order.h explains tiles, leaves and pieces.
 *
 * Leaves are merged pairwise within a piece, and pieces pairwise within a tile. Together that is
 * one tree over a tile's leaves, so the bits depend neither on the cut nor on who took which piece.
 */
#include "ndarray/kernels/reduce/reduce.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/reduce/parts.h"
#include "ndarray/kernels/reduce/reduce_again.h"
#include "ndarray/kernels/reduce/reduce_piece.h"

static void write_results(tarry__reduce_job *job, const tarry__reduce_run *tile, void *partials,
                          const void *centers) {
    const tarry__reduce_order *order = &job->order;
    const tarry__reduction *reduction = job->reduction;
    if (reduction->ending != TARRY__ENDING_NONE)
        order->accumulator->ending(partials, tile->length, reduction->ending, reduction->divisor);
    const tarry__reduce_results results = {partials, centers, *tile};
    if (job->input->data)
        tarry__reduce_again(job->team, &results, job->input, reduction, order);
    else if (!tarry__sums_are_sound(&results, reduction, order))
        atomic_store_explicit(&job->is_unsound, true, memory_order_relaxed);
    tarry__cast_run(job->results +
                        tile->result_offset * (int64_t)tarry__dtype_size(job->result_dtype),
                    job->result_dtype, order->kept.axes[0].result_stride, partials,
                    order->ranked ? TARRY_I64 : order->accumulator_dtype,
                    order->ranked ? sizeof(tarry__ranked) / sizeof(int64_t) : 1, tile->length);
}

static char *saved_partials(const tarry__reduce_job *job, int64_t tile, int64_t piece) {
    const tarry__reduce_order *order = &job->order;
    return job->partials +
           (tile * order->pieces_per_tile + piece) * order->kept.run_length * order->partial_size;
}

static void reduce_pieces(void *data, int64_t begin, int64_t end) {
    tarry__reduce_job *job = data;
    const tarry__reduce_order *order = &job->order;
    tarry__reduce_space space;
    for (int64_t index = begin; index < end; index++) {
        /* Neighbours in this order are neighbours in memory. */
        int64_t tile_index =
            order->by_rows ? index / order->pieces_per_tile : index % order->kept.runs;
        int64_t piece = order->by_rows ? index % order->pieces_per_tile : index / order->kept.runs;
        tarry__reduce_run tile = tarry__find_run(&order->kept, tile_index);
        tarry__reduce_piece(job, &space, &tile, piece);
        if (job->partials)
            memcpy(saved_partials(job, tile_index, piece), space.tree[0],
                   (size_t)(tile.length * order->partial_size));
        else
            write_results(job, &tile, space.tree[0], space.centers);
    }
}

static void merge_pieces(void *data, int64_t begin, int64_t end) {
    tarry__reduce_job *job = data;
    int64_t pieces = job->order.pieces_per_tile;
    _Alignas(64) char centers[TARRY__PARTIALS_BYTES];
    for (int64_t index = begin; index < end; index++) {
        tarry__reduce_run tile = tarry__find_run(&job->order.kept, index);
        for (int64_t gap = 1; gap < pieces; gap *= 2)
            for (int64_t piece = 0; piece + gap < pieces; piece += 2 * gap)
                job->order.kernel->merge(saved_partials(job, index, piece),
                                         saved_partials(job, index, piece + gap), tile.length);
        tarry__gather_centers(job, &tile, centers);
        write_results(job, &tile, saved_partials(job, index, 0), centers);
    }
}

/* Of the comparisons, only those of bools get here. */
static void reduce_nothing(const tarry__team *team, void *results, tarry_dtype dtype,
                           const tarry__view *input, const tarry__reduction *reduction) {
    double value = reduction->kind == TARRY__REDUCE_PRODUCT || reduction->kind == TARRY__REDUCE_MIN;
    if (reduction->ending != TARRY__ENDING_NONE)
        tarry__kernels->accumulators[TARRY_F64]->ending(&value, 1, reduction->ending,
                                                        reduction->divisor);
    int64_t count = tarry__reduced_count(input, ~reduction->axes);
    if (tarry__is_complex(reduction->element) && reduction->kind != TARRY__REDUCE_PRODUCT) {
        count *= 2;
        dtype = tarry__real_dtype(dtype);
    }
    tarry__copy(team, &(tarry__view){results, &count, &(int64_t){1}, 1, dtype},
                &(tarry__view){.data = &value, .dtype = TARRY_F64});
}

int64_t tarry__reduced_count(const tarry__view *input, uint32_t axes) {
    int64_t count = 1;
    for (size_t axis = 0; axis < input->ndim; axis++)
        if (axes >> axis & 1)
            count *= input->shape[axis];
    return count;
}

/* The order is not cleared: it is large, and a small reduction uses little of it. */
static void begin(tarry__reduce_job *job, const tarry__team *team, const tarry__view *input,
                  const tarry__reduction *reduction) {
    tarry__reduce_order_init(&job->order, input, reduction, tarry__team_workers(team));
    job->team = team;
    job->reduction = reduction;
    job->input = input;
    job->partials = NULL;
    job->is_settled = NULL;
    atomic_init(&job->is_unsound, false);
}

static bool borrow_partials(tarry__reduce_job *job) {
    const tarry__reduce_order *order = &job->order;
    size_t size = 0;
    if (!__builtin_mul_overflow(order->kept.runs * order->pieces_per_tile,
                                order->kept.run_length * order->partial_size, &size))
        job->partials = tarry__scratch_borrow(job->team, size);
    return job->partials;
}

static void merge_all(tarry__reduce_job *job) {
    const tarry__reduce_order *order = &job->order;
    const int64_t grain = 1 + (1 << 17) / (order->pieces_per_tile * order->kept.run_length);
    tarry__team_for(job->team, merge_pieces, job, order->kept.runs, grain);
}

bool tarry__reduce(const tarry__team *team, void *results, tarry_dtype dtype,
                   const tarry__view *input, const tarry__reduction *reduction) {
    if (tarry__view_size(input) == 0) {
        reduce_nothing(team, results, dtype, input, reduction);
        return true;
    }
    tarry__reduced_parts parts;
    tarry__reduced_parts_init(&parts, input, reduction);
    tarry__reduce_job job;
    const tarry__reduce_order *order = &job.order;
    begin(&job, team, &parts.input, &parts.reduction);
    job.results = results;
    job.result_dtype = tarry__part_dtype(&parts, dtype);
    atomic_bool is_settled = false;
    job.is_settled = tarry__reduce_may_settle(job.reduction, order) ? &is_settled : NULL;
    if (order->pieces_per_tile > 1 && !borrow_partials(&job))
        return false;
    tarry__team_for(team, reduce_pieces, &job, order->kept.runs * order->pieces_per_tile,
                    order->grain);
    if (job.partials) {
        merge_all(&job);
        tarry__scratch_return(job.partials);
    }
    return true;
}

struct tarry__reduce_bands {
    tarry__reduce_job job;
    tarry__reduced_parts parts;
};

/* The shortest run of the input that has whole leaves of every tile, and how many of each. */
typedef struct {
    int64_t elements, leaves;
} band_unit;

static band_unit find_unit(const tarry__reduce_order *order, const tarry__view *input) {
    const tarry__reduce_axes *reduced = &order->reduced;
    const tarry__reduce_axis *outer = &reduced->axes[reduced->count - 1];
    const int64_t size = tarry__view_size(input);
    if (outer->stride * outer->length != size)
        return (band_unit){size, reduced->runs};
    if (reduced->count == 1)
        return (band_unit){reduced->run_length * outer->stride, 1};
    return (band_unit){outer->stride, reduced->runs / outer->length};
}

int64_t tarry__reduce_bands_unit(const tarry__view *input, const tarry__reduction *reduction) {
    tarry__reduced_parts parts;
    tarry__reduced_parts_init(&parts, input, reduction);
    tarry__reduce_order order;
    tarry__reduce_order_init(&order, &parts.input, &parts.reduction, 1);
    return find_unit(&order, &parts.input).elements / parts.count;
}

tarry__reduce_bands *tarry__reduce_bands_open(const tarry__team *team, const tarry__view *input,
                                              const tarry__reduction *reduction, int64_t length) {
    tarry__reduce_bands *self = tarry__scratch_borrow(team, sizeof *self);
    if (!self)
        return NULL;
    tarry__reduced_parts *parts = &self->parts;
    tarry__reduced_parts_init(parts, input, reduction);
    begin(&self->job, team, &parts->input, &parts->reduction);
    tarry__reduce_order *order = &self->job.order;
    const band_unit unit = find_unit(order, &parts->input);
    const int64_t leaves = tarry__divide_up(length * parts->count, unit.elements) * unit.leaves;
    order->leaves_per_piece = tarry__smaller(leaves & -leaves, 1 << (TARRY__PIECE_LEVELS - 1));
    order->pieces_per_tile = tarry__divide_up(order->reduced.runs, order->leaves_per_piece);
    if (borrow_partials(&self->job))
        return self;
    tarry__scratch_return(self);
    return NULL;
}

void tarry__reduce_bands_add(const tarry__reduce_bands *self, const void *data, int64_t first,
                             int64_t count) {
    tarry__reduce_job job = self->job;
    tarry__view band = self->parts.input;
    first *= self->parts.count;
    count *= self->parts.count;
    band.data = (void *)data;
    job.input = &band;
    job.order.origin = -first;
    const tarry__reduce_order *order = &job.order;
    const band_unit unit = find_unit(order, &band);
    const int64_t begin = first / unit.elements * unit.leaves / order->leaves_per_piece;
    const int64_t end = tarry__divide_up(
        tarry__divide_up(first + count, unit.elements) * unit.leaves, order->leaves_per_piece);
    if (!order->by_rows)
        reduce_pieces(&job, begin * order->kept.runs, end * order->kept.runs);
    for (int64_t tile = 0; order->by_rows && tile < order->kept.runs; tile++)
        reduce_pieces(&job, tile * order->pieces_per_tile + begin,
                      tile * order->pieces_per_tile + end);
}

bool tarry__reduce_bands_finish(tarry__reduce_bands *self, void *results, tarry_dtype dtype,
                                const void *input) {
    self->job.results = results;
    self->job.result_dtype = tarry__part_dtype(&self->parts, dtype);
    self->parts.input.data = (void *)input;
    merge_all(&self->job);
    return !atomic_load_explicit(&self->job.is_unsound, memory_order_relaxed);
}

void tarry__reduce_bands_close(tarry__reduce_bands *self) {
    if (self)
        tarry__scratch_return(self->job.partials);
    tarry__scratch_return(self);
}
