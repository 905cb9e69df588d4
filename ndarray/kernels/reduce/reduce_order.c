/* Finds the order of a reduction: sorts and merges the axes so that memory is read in sequence,
 * then sizes the tiles, leaves and pieces. */
#include "ndarray/kernels/reduce/reduce_order.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    GRAIN_ELEMENTS = 1 << 17, /* less than this is not worth another thread */
    ENOUGH_PIECES = 128,      /* more would only add partials to merge */
    PIECES_PER_WORKER = 8,
    SHORT_AXIS = 16,         /* below this, a call per run costs more than the run */
    GATHERED_ROWS = 8,       /* the fewest in a leaf of columns that is gathered */
    FEW_COLUMNS = 64,        /* up to this, a row is too short to keep the vectors busy */
    ABREAST_COLUMNS = 256,   /* the most that rows abreast may have */
    TILE_ELEMENTS = 1 << 15, /* in a leaf of rows that is read where it lies */
};

static int64_t divide_up(int64_t count, int64_t by) {
    return count <= by ? 1 : (count - 1) / by + 1;
}

/* A broadcast axis counts as the farthest apart, since it has no elements to read in sequence. */
static int64_t spacing(const tarry__reduce_axis *axis) {
    return axis->stride == 0 ? INT64_MAX : tarry__larger(axis->stride, -axis->stride);
}

/* Integer sums and products wrap, so they have the same low bits with or without a sign. The
 * roundings of a float product add up in any order, so it takes all the digits there are. */
static tarry_dtype accumulator_dtype(const tarry__reduction *reduction) {
    tarry_dtype element = reduction->element;
    if (tarry__dtype_kind(element) == TARRY__KIND_FLOAT)
        return reduction->kind == TARRY__REDUCE_PRODUCT ? TARRY_F64 : tarry__compute_dtype(element);
    if (reduction->kind == TARRY__REDUCE_SUM || reduction->kind == TARRY__REDUCE_PRODUCT)
        return TARRY_U64;
    if (element == TARRY_BOOL || element == TARRY_U8)
        return TARRY_U8;
    if (element == TARRY_U32 || element == TARRY_I64)
        return TARRY_I64;
    return element == TARRY_U64 ? TARRY_U64 : TARRY_I32;
}

static bool needs_cast(tarry_dtype input, tarry_dtype element, tarry_dtype accumulator) {
    return input != element || tarry__dtype_size(element) != tarry__dtype_size(accumulator);
}

static void add_axis(tarry__reduce_axes *group, tarry__reduce_axis axis, bool sorted) {
    size_t at = group->count++;
    for (; sorted && at > 0 && spacing(&axis) < spacing(&group->axes[at - 1]); at--)
        group->axes[at] = group->axes[at - 1];
    group->axes[at] = axis;
}

static void merge_axes(tarry__reduce_axes *group) {
    if (group->count == 0)
        group->axes[0] = (tarry__reduce_axis){.length = 1};
    size_t last = 0;
    for (size_t next = 1; next < group->count; next++) {
        tarry__reduce_axis *inner = &group->axes[last];
        const tarry__reduce_axis *outer = &group->axes[next];
        if (outer->stride == inner->stride * inner->length &&
            outer->result_stride == inner->result_stride * inner->length)
            inner->length *= outer->length;
        else
            group->axes[++last] = *outer;
    }
    group->count = last + 1;
}

static void avoid_short_runs(tarry__reduce_axes *group) {
    for (size_t next = 1; next < group->count && group->axes[0].length < SHORT_AXIS; next++) {
        tarry__reduce_axis inner = group->axes[0];
        if (group->axes[next].length > inner.length) {
            group->axes[0] = group->axes[next];
            group->axes[next] = inner;
        }
    }
}

/* Places count in row-major order, so ranked kinds take the reduced axes as they come. */
static void arrange_axes(tarry__reduce_order *order, const tarry__view *input, uint32_t reduced) {
    order->kept.count = order->reduced.count = 0;
    order->origin = 0;
    int64_t result_stride = 1;
    for (size_t index = input->ndim; index-- > 0;) {
        tarry__reduce_axis axis = {input->shape[index], input->strides[index], 0};
        if (axis.length == 1)
            continue;
        if (!(reduced >> index & 1)) {
            axis.result_stride = result_stride;
            result_stride *= axis.length;
            add_axis(&order->kept, axis, true);
            continue;
        }
        if (axis.stride < 0 && !order->ranked) {
            order->origin += axis.stride * (axis.length - 1);
            axis.stride = -axis.stride;
        }
        add_axis(&order->reduced, axis, !order->ranked);
    }
    merge_axes(&order->kept);
    merge_axes(&order->reduced);
    if (!order->ranked)
        avoid_short_runs(&order->reduced);
}

/* A kernel that needs no cast, though the accumulator is wider than the input, or NULL. */
static const tarry__reduce_kernel *widening_kernel(tarry_dtype input,
                                                   const tarry__reduction *reduction) {
    const tarry_dtype element = reduction->element;
    if (reduction->kind == TARRY__REDUCE_PRODUCT && input == TARRY_F32 && element == TARRY_F32)
        return &tarry__kernels->factors->widening;
    if (element == TARRY_BOOL && tarry__dtype_size(input) == 1)
        input = TARRY_BOOL;
    const bool is_wide = (element == TARRY_I64 || element == TARRY_U64) &&
                         tarry__dtype_kind(input) != TARRY__KIND_FLOAT;
    const tarry__reduce_kernel *kernel = &tarry__kernels->widening_sums[input];
    return reduction->kind == TARRY__REDUCE_SUM && (element == input || is_wide) && kernel->rows
               ? kernel
               : NULL;
}

static void choose_direction(tarry__reduce_order *order, bool casts) {
    const tarry__reduce_axis *kept = order->kept.axes;
    const tarry__reduce_axis *reduced = order->reduced.axes;
    bool narrow = kept->length < SHORT_AXIS && kept->length < reduced->length;
    bool has_gaps = reduced->stride != kept->length;
    order->by_rows = kept->length == 1 || spacing(reduced) < spacing(kept) ||
                     (narrow && ((casts && has_gaps) || kept->stride != 1));
    order->gathers = casts || (order->by_rows ? reduced : kept)->stride != 1;
    order->abreast = 1;
    if (order->by_rows || has_gaps || kept->stride != 1 || kept->length > FEW_COLUMNS)
        return;
    while (2 * order->abreast * kept->length <= ABREAST_COLUMNS &&
           reduced->length >= 64 * order->abreast)
        order->abreast *= 2;
}

/* `limit` is for the length of a run. */
static void cut_into_runs(tarry__reduce_axes *group, size_t cut, int64_t limit) {
    const int64_t width = cut ? group->axes[0].length : 1, length = group->axes[cut].length;
    group->cut = cut;
    group->step = tarry__smaller(length, cut ? limit / width : limit);
    group->run_length = group->step * width;
    group->runs = group->runs_per_line = divide_up(length, group->step);
    for (size_t axis = cut + 1; axis < group->count; axis++)
        group->runs *= group->axes[axis].length;
}

static void size_row_leaves(tarry__reduce_order *order, int64_t widest, int64_t room, bool rounds) {
    const int64_t most = order->gathers || order->ranked ? room : TILE_ELEMENTS;
    const int64_t accurate = TARRY__MOST_TERM_VECTORS * order->accumulator->lanes;
    cut_into_runs(&order->reduced, 0, rounds ? tarry__smaller(most, accurate) : most);
    cut_into_runs(&order->kept, 0, tarry__smaller(widest, most / order->reduced.run_length));
}

/* Small matrices, whose results follow each other, share a tile. */
static void size_column_leaves(tarry__reduce_order *order, int64_t widest, int64_t room) {
    const tarry__reduce_axis *kept = order->kept.axes;
    const int64_t columns = tarry__smaller(
        kept->length, order->gathers ? tarry__smaller(widest, room / GATHERED_ROWS) : widest);
    const int64_t rows = TARRY__MOST_TERM_ROWS * order->abreast;
    cut_into_runs(&order->reduced, 0, order->gathers ? tarry__smaller(rows, room / columns) : rows);
    if (order->kept.count > 1 && kept->length <= FEW_COLUMNS && order->abreast == 1 &&
        order->reduced.runs == 1 && kept[1].result_stride == kept->result_stride * kept->length)
        cut_into_runs(&order->kept, 1, widest / 2);
    else
        cut_into_runs(&order->kept, 0, columns);
}

static void size_leaves(tarry__reduce_order *order, tarry__reduce_kind kind) {
    int64_t widest = TARRY__PARTIALS_BYTES / order->partial_size;
    int64_t room = TARRY__GATHER_BYTES / (int64_t)tarry__dtype_size(order->accumulator_dtype);
    bool rounds = tarry__dtype_kind(order->accumulator_dtype) == TARRY__KIND_FLOAT &&
                  kind != TARRY__REDUCE_MAX && kind != TARRY__REDUCE_MIN && !order->ranked;
    if (order->by_rows)
        size_row_leaves(order, widest, room, rounds);
    else
        size_column_leaves(order, widest, room);
}

static void size_pieces(tarry__reduce_order *order, int64_t grain_elements, int64_t pieces) {
    int64_t leaf_size = order->kept.run_length * order->reduced.run_length;
    int64_t grain_leaves = divide_up(grain_elements, leaf_size);
    int64_t wanted = tarry__larger(grain_leaves, order->kept.runs * order->reduced.runs / pieces);
    /* With any power of two, the pieces are branches of one and the same tree over the leaves. */
    int64_t leaves = 1;
    while (leaves < wanted && leaves < 1 << (TARRY__PIECE_LEVELS - 1))
        leaves *= 2;
    order->leaves_per_piece = leaves;
    order->pieces_per_tile = divide_up(order->reduced.runs, leaves);
    order->grain = divide_up(grain_leaves, tarry__smaller(leaves, order->reduced.runs));
}

void tarry__reduce_order_init(tarry__reduce_order *order, const tarry__view *input,
                              const tarry__reduction *reduction, int64_t workers) {
    tarry_dtype dtype = accumulator_dtype(reduction);
    order->accumulator_dtype = dtype;
    order->accumulator = tarry__kernels->accumulators[dtype];
    order->ranked =
        reduction->kind == TARRY__REDUCE_ARGMAX || reduction->kind == TARRY__REDUCE_ARGMIN;
    order->partial_size =
        (int64_t)(order->ranked ? sizeof(tarry__ranked) : tarry__dtype_size(dtype));
    arrange_axes(order, input, reduction->axes);
    const tarry__reduce_kernel *widening = widening_kernel(input->dtype, reduction);
    choose_direction(order, !widening && needs_cast(input->dtype, reduction->element, dtype));
    order->kernel =
        widening && !order->gathers ? widening : &order->accumulator->by_kind[reduction->kind];
    size_leaves(order, reduction->kind);
    bool slow = order->gathers || order->ranked || reduction->kind == TARRY__REDUCE_EXPONENTIALS;
    size_pieces(order, slow ? GRAIN_ELEMENTS / 4 : GRAIN_ELEMENTS,
                tarry__larger(ENOUGH_PIECES, PIECES_PER_WORKER * workers));
}
