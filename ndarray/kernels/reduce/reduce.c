/* Runs a reduction; reduce_order.h explains tiles, leaves and pieces.
 *
 * Leaves are merged pairwise within a piece, and pieces pairwise within a tile. Together that is
 * one tree over a tile's leaves, so the bits depend neither on the cut nor on who took which piece.
 */
#include "ndarray/kernels/reduce/reduce.h"

#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/reduce/reduce_again.h"

typedef struct {
    const tarry__team *team;
    const tarry__reduction *reduction;
    const tarry__view *input;
    char *results;
    tarry_dtype result_dtype;
    char *partials;          /* a tile of them for each piece, when tiles have several pieces */
    atomic_bool *is_settled; /* for a lone result that one leaf may settle, or NULL */
    tarry__reduce_order order;
} reduce_job;

typedef struct {
    _Alignas(64) char tree[TARRY__PIECE_LEVELS][TARRY__PARTIALS_BYTES];
    _Alignas(64) char gathered[TARRY__GATHER_BYTES];
    _Alignas(64) char centers[TARRY__PARTIALS_BYTES];
    _Alignas(64) char last_row[TARRY__PARTIALS_BYTES];
} workspace;

static int64_t bytes_of(int64_t count, tarry_dtype dtype) {
    return count * (int64_t)tarry__dtype_size(dtype);
}

/* Casts a run of the input to the element dtype, and on to the accumulator's. */
static void gather_run(const reduce_job *job, char *to, const char *from, int64_t stride,
                       int64_t count) {
    tarry_dtype input = job->input->dtype;
    tarry_dtype element = job->reduction->element;
    tarry_dtype accumulator = job->order.accumulator_dtype;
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

/* Copies terms whose columns lie `stride` apart, and points them at the copy. */
static void gather_terms(const reduce_job *job, tarry__reduce_terms *terms, int64_t stride,
                         char *to) {
    const char *from = terms->data;
    if (terms->stride == terms->columns * stride) {
        gather_run(job, to, from, stride, terms->rows * terms->columns);
    } else if (job->reduction->element == job->input->dtype) {
        tarry__patch_copy(&(tarry__patch){to, terms->columns, 1, job->order.accumulator_dtype},
                          &(tarry__patch){(char *)from, terms->stride, stride, job->input->dtype},
                          terms->rows, terms->columns);
    } else {
        for (int64_t row = 0; row < terms->rows; row++)
            gather_run(job, to + bytes_of(row * terms->columns, job->order.accumulator_dtype),
                       from + bytes_of(row * terms->stride, job->input->dtype), stride,
                       terms->columns);
    }
    terms->data = to;
    terms->stride = terms->columns;
}

/* Reduces dense rows with few columns as fewer and longer ones, and then folds their partials. */
static void reduce_abreast(const reduce_job *job, workspace *space, char *partials,
                           const tarry__reduce_terms *terms) {
    const tarry__reduce_order *order = &job->order;
    int64_t abreast = order->abreast;
    while (abreast > terms->rows)
        abreast /= 2;
    const int64_t columns = terms->columns, width = abreast * columns;
    const int64_t rows = terms->rows / abreast, rest = terms->rows % abreast * columns;
    tarry__reduce_terms wide = {terms->data, rows, width, width, 0, terms->centers};
    order->kernel->columns(partials, &wide);
    if (rest > 0) {
        const tarry_dtype dtype = order->gathers ? order->accumulator_dtype : job->input->dtype;
        const char *last = (const char *)terms->data + bytes_of(rows * width, dtype);
        wide = (tarry__reduce_terms){last, 1, rest, width, rows, terms->centers};
        order->kernel->columns(space->last_row, &wide);
        order->kernel->merge(partials, space->last_row, rest);
    }
    for (int64_t row = 0; order->ranked && row < abreast; row++) {
        tarry__ranked *ranked = (tarry__ranked *)partials + row * columns;
        for (int64_t column = 0; column < columns; column++)
            ranked[column].place = terms->first_place + ranked[column].place * abreast + row;
    }
    for (int64_t half = width / 2; half >= columns; half /= 2)
        order->kernel->merge(partials, partials + half * order->partial_size, half);
}

static void reduce_terms(const reduce_job *job, workspace *space, char *partials,
                         tarry__reduce_terms terms) {
    const tarry__reduce_order *order = &job->order;
    if (order->gathers)
        gather_terms(job, &terms, (order->by_rows ? &order->reduced : &order->kept)->axes[0].stride,
                     space->gathered);
    if (order->abreast > 1)
        reduce_abreast(job, space, partials, &terms);
    else
        (order->by_rows ? order->kernel->rows : order->kernel->columns)(partials, &terms);
}

static void reduce_leaf(const reduce_job *job, workspace *space, const tarry__reduce_run *tile,
                        int64_t index, char *partials) {
    const tarry__reduce_order *order = &job->order;
    tarry__reduce_run leaf = tarry__find_run(&order->reduced, index);
    const int64_t width = order->kept.cut ? order->kept.axes[0].length : tile->length;
    int64_t offset = order->origin + tile->offset + leaf.offset;
    for (int64_t done = 0; done < tile->length; done += width) {
        tarry__reduce_terms terms = {
            .data = tarry__view_at(job->input, offset),
            .rows = order->by_rows ? width : leaf.length,
            .columns = order->by_rows ? leaf.length : width,
            .stride = (order->by_rows ? &order->kept : &order->reduced)->axes[0].stride,
            .first_place = leaf.first_place,
            .centers = space->centers + bytes_of(done, order->accumulator_dtype),
        };
        reduce_terms(job, space, partials + done * order->partial_size, terms);
        offset += order->kept.axes[order->kept.cut].stride;
    }
}

/* Copies a tile's centers, if there are any, next to each other, for each of the rows abreast. */
static void gather_centers(const reduce_job *job, const tarry__reduce_run *tile, char *to) {
    tarry_dtype dtype = job->order.accumulator_dtype;
    const char *centers = job->reduction->centers;
    if (!centers)
        return;
    tarry__cast_run(to, dtype, 1, centers + bytes_of(tile->result_offset, dtype), dtype,
                    job->order.kept.axes[0].result_stride, tile->length);
    const int64_t size = bytes_of(tile->length, dtype);
    for (int64_t rows = 1; rows < job->order.abreast; rows *= 2)
        memcpy(to + rows * size, to, (size_t)(rows * size));
}

/* One true element settles any, and one false element all. A product of floats that is zero or not
 * finite never becomes normal, and is computed again whatever it then is. */
static bool settles(tarry__reduce_kind kind, const char *partial) {
    if (kind != TARRY__REDUCE_PRODUCT)
        return (*partial != 0) == (kind == TARRY__REDUCE_MAX);
    const double product = tarry__load_float(partial, TARRY_F64);
    return product == 0 || !isfinite(product);
}

/* A leaf that is left out gets a partial that settles too, so no result changes. */
static void reduce_leaf_unless_settled(const reduce_job *job, workspace *space,
                                       const tarry__reduce_run *tile, int64_t index,
                                       char *partial) {
    const tarry__reduce_kind kind = job->reduction->kind;
    if (atomic_load_explicit(job->is_settled, memory_order_relaxed)) {
        memset(partial, kind == TARRY__REDUCE_MAX, (size_t)job->order.partial_size);
        return;
    }
    reduce_leaf(job, space, tile, index, partial);
    if (settles(kind, partial))
        atomic_store_explicit(job->is_settled, true, memory_order_relaxed);
}

static bool may_settle(const tarry__reduction *reduction, const tarry__reduce_order *order) {
    if (order->kept.runs * order->kept.run_length != 1 || order->ranked)
        return false;
    return reduction->kind == TARRY__REDUCE_PRODUCT
               ? order->accumulator_dtype == TARRY_F64
               : reduction->element == TARRY_BOOL && order->accumulator_dtype == TARRY_U8;
}

/* Leaves the piece's partials in tree[0]. The tree counts in binary: it holds one finished branch
 * for each set bit in the number of leaves so far. */
static void reduce_piece(const reduce_job *job, workspace *space, const tarry__reduce_run *tile,
                         int64_t piece) {
    const tarry__reduce_order *order = &job->order;
    gather_centers(job, tile, space->centers);
    int64_t first = piece * order->leaves_per_piece;
    size_t depth = 0;
    for (int64_t done = 0; done < order->leaves_per_piece && first + done < order->reduced.runs;
         done++) {
        (job->is_settled ? reduce_leaf_unless_settled : reduce_leaf)(job, space, tile, first + done,
                                                                     space->tree[depth++]);
        for (int64_t carry = done; carry & 1; carry >>= 1, depth--)
            job->order.kernel->merge(space->tree[depth - 2], space->tree[depth - 1], tile->length);
    }
    for (; depth > 1; depth--)
        job->order.kernel->merge(space->tree[depth - 2], space->tree[depth - 1], tile->length);
}

static void write_results(const reduce_job *job, const tarry__reduce_run *tile, void *partials,
                          const void *centers) {
    const tarry__reduce_order *order = &job->order;
    const tarry__reduction *reduction = job->reduction;
    if (reduction->ending != TARRY__ENDING_NONE)
        order->accumulator->ending(partials, tile->length, reduction->ending, reduction->divisor);
    tarry__reduce_again(job->team, &(tarry__reduce_results){partials, centers, *tile}, job->input,
                        reduction, order);
    tarry__cast_run(job->results + bytes_of(tile->result_offset, job->result_dtype),
                    job->result_dtype, order->kept.axes[0].result_stride, partials,
                    order->ranked ? TARRY_I64 : order->accumulator_dtype,
                    order->ranked ? sizeof(tarry__ranked) / sizeof(int64_t) : 1, tile->length);
}

static char *saved_partials(const reduce_job *job, int64_t tile, int64_t piece) {
    const tarry__reduce_order *order = &job->order;
    return job->partials +
           (tile * order->pieces_per_tile + piece) * order->kept.run_length * order->partial_size;
}

static void reduce_pieces(void *data, int64_t begin, int64_t end) {
    const reduce_job *job = data;
    const tarry__reduce_order *order = &job->order;
    workspace space;
    for (int64_t index = begin; index < end; index++) {
        /* Neighbours in this order are neighbours in memory. */
        int64_t tile_index =
            order->by_rows ? index / order->pieces_per_tile : index % order->kept.runs;
        int64_t piece = order->by_rows ? index % order->pieces_per_tile : index / order->kept.runs;
        tarry__reduce_run tile = tarry__find_run(&order->kept, tile_index);
        reduce_piece(job, &space, &tile, piece);
        if (job->partials)
            memcpy(saved_partials(job, tile_index, piece), space.tree[0],
                   (size_t)(tile.length * order->partial_size));
        else
            write_results(job, &tile, space.tree[0], space.centers);
    }
}

static void merge_pieces(void *data, int64_t begin, int64_t end) {
    const reduce_job *job = data;
    int64_t pieces = job->order.pieces_per_tile;
    _Alignas(64) char centers[TARRY__PARTIALS_BYTES];
    for (int64_t index = begin; index < end; index++) {
        tarry__reduce_run tile = tarry__find_run(&job->order.kept, index);
        for (int64_t gap = 1; gap < pieces; gap *= 2)
            for (int64_t piece = 0; piece + gap < pieces; piece += 2 * gap)
                job->order.kernel->merge(saved_partials(job, index, piece),
                                         saved_partials(job, index, piece + gap), tile.length);
        gather_centers(job, &tile, centers);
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

bool tarry__reduce(const tarry__team *team, void *results, tarry_dtype dtype,
                   const tarry__view *input, const tarry__reduction *reduction) {
    if (tarry__view_size(input) == 0) {
        reduce_nothing(team, results, dtype, input, reduction);
        return true;
    }
    reduce_job job; /* not cleared: the order is large, and a small reduction uses little of it */
    const tarry__reduce_order *order = &job.order;
    tarry__reduce_order_init(&job.order, input, reduction, tarry__team_workers(team));
    job.team = team;
    job.reduction = reduction;
    job.input = input;
    job.results = results;
    job.result_dtype = dtype;
    job.partials = NULL;
    atomic_bool is_settled = false;
    job.is_settled = may_settle(reduction, order) ? &is_settled : NULL;

    int64_t pieces = order->kept.runs * order->pieces_per_tile;
    if (order->pieces_per_tile > 1) {
        size_t size = 0;
        if (__builtin_mul_overflow(pieces, order->kept.run_length * order->partial_size, &size))
            return false;
        job.partials = tarry__scratch_borrow(team, size);
        if (!job.partials)
            return false;
    }
    tarry__team_for(team, reduce_pieces, &job, pieces, order->grain);
    if (job.partials) {
        int64_t grain = 1 + (1 << 17) / (order->pieces_per_tile * order->kept.run_length);
        tarry__team_for(team, merge_pieces, &job, order->kept.runs, grain);
        tarry__scratch_return(job.partials);
    }
    return true;
}
