/* Cuts a stack of products into parts, for the caches and for the workers. */
#include "ndarray/kernels/product/cut.h"

#include "ndarray/kernels/product/deep_sums.h"
#include "ndarray/kernels/product/pack.h"
#include "ndarray/kernels/product/section.h"

enum {
    LOAD_WORK = 6,   /* of bringing in one element */
    CALL_WORK = 512, /* of starting one product */
    ROW_UNIT = 2 * TARRY__BLOCK_ROWS,
    LONG_SIDE = 512,   /* a part loses little by a cut across it */
    LONG_SWEEP = 4096, /* the same for the columns of a stream, which are its runs in memory */
    FEW_SUMS = 4096,   /* are quickly added to their totals */
    PARTS_PER_WORKER = 4,
    FAR_ELEMENTS = 64 << 10,
    MOST_SUM_BYTES = 512 << 10, /* of a part, where the output cannot hold them */
    GROUP_SIDE = 32,            /* up to here, items share a part */
    GROUP_BYTES = 16 << 10,
};

/* The longest that a stop should have to wait, as work: about a tenth of a second. */
#define MOST_WORK 8e9

double tarry__product_part_work(const tarry__product_job *job, int64_t depth) {
    const tarry__multiplier *kernels = job->plan.kernels;
    const double rows = (double)job->rows, columns = (double)job->columns, steps = (double)depth;
    const double load = LOAD_WORK * (double)tarry__dtype_size(kernels->sum_dtype) / sizeof(float);
    if (job->plan.way == TARRY__BY_DOTS)
        return CALL_WORK + (job->whole.b.column_stride == 0 && columns > 1 ? 1 : 2) * load *
                               columns * (steps + TARRY__DOT_LANES);
    const double vectors = rows * (double)tarry__divide_up(job->columns, kernels->lanes);
    return (double)job->group *
           (CALL_WORK + 16 * vectors * (steps + LOAD_WORK) + (rows + columns) * load * steps);
}

static void set_cut(tarry__product_job *job, int64_t down, int64_t across) {
    const int64_t row_units = tarry__divide_up(job->whole.rows, ROW_UNIT);
    const int64_t column_units = tarry__divide_up(job->whole.columns, job->column_unit);
    job->down = tarry__smaller(down, row_units);
    job->across = tarry__smaller(across, column_units);
    job->rows = tarry__smaller(job->whole.rows, tarry__divide_up(row_units, job->down) * ROW_UNIT);
    job->columns = tarry__smaller(job->whole.columns,
                                  tarry__divide_up(column_units, job->across) * job->column_unit);
}

/* Each cut between rows packs `b` once more, and each between columns reads `a` once more, which
 * costs less. Gives false if the parts cannot get smaller. */
static bool cut_further(tarry__product_job *job, int64_t factor) {
    const bool has_rows = job->rows > ROW_UNIT, has_columns = job->columns > job->column_unit;
    if (has_columns && (!has_rows || 2 * job->columns > job->rows || job->columns > LONG_SIDE))
        set_cut(job, job->down, job->across * factor);
    else if (has_rows)
        set_cut(job, job->down * factor, job->across);
    return has_rows || has_columns;
}

/* A prime that brings the count of parts nearer to a multiple of the workers. */
static int64_t next_factor(int64_t parts, int64_t workers) {
    for (int64_t factor = 2; workers > 1; factor++) {
        for (; workers % factor == 0; workers /= factor, parts /= factor) {
            if (parts % factor != 0)
                return factor;
        }
    }
    return 2;
}

static int64_t count_parts(const tarry__product_job *job) {
    return job->items * job->down * job->across;
}

static int64_t own_sum_bytes(const tarry__product_job *job) {
    if (job->whole.depth > TARRY__LONGEST_SUM)
        return (int64_t)tarry__deep_scratch(&job->plan, job->rows * job->columns, 1);
    if (!job->has_own_sums)
        return 0;
    return tarry__bytes_of(job->rows * tarry__whole_lanes(job->plan.kernels, job->columns),
                           job->plan.kernels->sum_dtype);
}

/* Every worker gets a part if that pays at all. Further parts only help the workers to end
 * together, so they must stay large enough to lose little. */
static bool wants_more_parts(const tarry__product_job *job, int64_t workers) {
    const int64_t parts = count_parts(job);
    const double work = tarry__product_part_work(job, job->whole.depth);
    if (parts < workers)
        return work >= 2 * TARRY__PRODUCT_PIECE_WORK;
    if (workers == 1 || parts >= PARTS_PER_WORKER * workers ||
        work < 32 * TARRY__PRODUCT_PIECE_WORK)
        return false;
    if (job->plan.way == TARRY__BY_STREAM && job->whole.b.column_stride == 1)
        return job->columns >= LONG_SWEEP;
    return parts % workers != 0 || job->columns >= LONG_SIDE || job->rows >= LONG_SIDE;
}

/* Workers that share the sections of a small output read nothing twice. */
static bool shares_sections(const tarry__product_job *job, int64_t workers) {
    const int64_t sections = tarry__divide_up(job->whole.depth, TARRY__LONGEST_SUM);
    if (count_parts(job) >= workers || sections == 1)
        return false;
    if (job->rows <= ROW_UNIT && job->columns <= job->column_unit)
        return sections > count_parts(job);
    return sections >= (job->rows * job->columns <= FEW_SUMS ? 2 : PARTS_PER_WORKER) * workers;
}

static bool is_too_large(const tarry__product_job *job) {
    const int64_t depth = tarry__smaller(job->whole.depth, TARRY__LONGEST_SUM);
    return tarry__product_part_work(job, depth) > MOST_WORK || own_sum_bytes(job) > MOST_SUM_BYTES;
}

static int64_t choose_column_unit(const tarry__product_job *job) {
    const tarry__product_plan *plan = &job->plan;
    if (plan->way == TARRY__BY_TILES)
        return tarry__larger(plan->kernels->panel_columns, TARRY__LINE_BYTES / sizeof(float));
    if (plan->way == TARRY__BY_STREAM)
        return 4 * plan->kernels->lanes;
    return job->whole.columns < plan->kernels->lanes ? 1 : TARRY__DOT_LANES;
}

/* Small matrices share a part, and so its overhead. */
static void group_items(tarry__product_job *job) {
    const tarry__product *whole = &job->whole;
    const tarry__batch_axis axis = job->ndim > 0 ? job->axes[0] : (tarry__batch_axis){1, 0, 0, 0};
    job->plan.a_item_stride = axis.a;
    job->plan.b_item_stride = axis.b;
    job->plan.out_item_stride = axis.out;
    if (axis.length > 1 && job->plan.way == TARRY__BY_TILES && whole->rows <= GROUP_SIDE &&
        whole->columns <= GROUP_SIDE && whole->depth <= GROUP_SIDE &&
        job->down * job->across == 1) {
        const int64_t lanes = tarry__whole_lanes(job->plan.kernels, whole->columns);
        const int64_t bytes =
            tarry__bytes_of((whole->rows + whole->depth) * lanes + whole->rows * whole->depth,
                            job->plan.kernels->sum_dtype);
        job->group = tarry__smaller(axis.length, 1 + GROUP_BYTES / bytes);
    }
    job->groups = tarry__divide_up(axis.length, job->group);
    job->parts = count_parts(job) / axis.length * job->groups;
}

void tarry__product_cut(tarry__product_job *job, int64_t workers) {
    const tarry__product *whole = &job->whole;
    job->column_unit = choose_column_unit(job);
    job->group = 1;
    set_cut(job, 1, 1);
    while (is_too_large(job) && cut_further(job, 2))
        continue;
    while (!shares_sections(job, workers) && wants_more_parts(job, workers) &&
           cut_further(job, next_factor(count_parts(job), workers)))
        continue;
    job->shares_sections = shares_sections(job, workers);
    group_items(job);
    job->sum_bytes = (size_t)(job->group * own_sum_bytes(job));

    const double rows = (double)whole->rows, columns = (double)whole->columns;
    const double elements = rows * columns + (rows + columns) * (double)whole->depth;
    job->plan.is_far = job->group == 1 && elements * (double)job->items > FAR_ELEMENTS;
    tarry__product_part largest = {*whole, .items = job->group};
    largest.product.rows = job->rows;
    largest.product.columns = job->columns;
    tarry__section_plan(&job->plan, whole, &largest);
}

/* Where the `index`th of `count` even shares of a side begins. */
static int64_t share_start(int64_t side, int64_t unit, int64_t count, int64_t index) {
    if (index == 0 || index == count)
        return index == 0 ? 0 : side;
    const int64_t units = tarry__divide_up(side, unit);
    return (units / count * index + tarry__smaller(index, units % count)) * unit;
}

/* Parts that share their columns of `b` are neighbours. */
tarry__product_part tarry__product_locate(const tarry__product_job *job, int64_t index) {
    const tarry__product *whole = &job->whole;
    tarry__product_part part = {*whole, .items = 1};
    tarry__product *product = &part.product;
    if (job->down * job->across > 1) {
        const int64_t i = index % job->down, j = index / job->down % job->across;
        part.row = share_start(whole->rows, ROW_UNIT, job->down, i);
        part.column = share_start(whole->columns, job->column_unit, job->across, j);
        product->rows = share_start(whole->rows, ROW_UNIT, job->down, i + 1) - part.row;
        product->columns =
            share_start(whole->columns, job->column_unit, job->across, j + 1) - part.column;
        product->out = tarry__matrix_from(whole->out, part.row, part.column);
        product->a = tarry__matrix_from(
            whole->a, job->plan.way == TARRY__BY_DOTS ? part.column : part.row, 0);
        product->b = tarry__matrix_from(whole->b, 0, part.column);
        index /= job->down * job->across;
    }
    int64_t inner = 1;
    for (size_t axis = 0; axis < job->ndim; inner *= job->axes[axis++].length) {
        const tarry__batch_axis *along = &job->axes[axis];
        const int64_t count = axis == 0 ? job->groups : along->length;
        const int64_t place = index % count * (axis == 0 ? job->group : 1);
        if (axis == 0)
            part.items = tarry__smaller(job->group, along->length - place);
        part.item += place * inner;
        product->a.data += tarry__bytes_of(place * along->a, product->a.dtype);
        product->b.data += tarry__bytes_of(place * along->b, product->b.dtype);
        product->out.data += tarry__bytes_of(place * along->out, product->out.dtype);
        index /= count;
    }
    return part;
}
