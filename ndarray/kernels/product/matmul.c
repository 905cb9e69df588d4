/* Chooses the way for a stack of products, cuts it into parts, and has the team compute them.
 *
 * The cut follows the number of workers. It keeps to whole register tiles, so that an element meets
 * the same kernel however it falls, and even a NaN keeps its bits. */
#include "ndarray/kernels/product/matmul.h"

#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/product/deep_sums.h"
#include "ndarray/kernels/product/pack.h"
#include "ndarray/kernels/product/section.h"

/* Work is counted in multiply-adds of float32. */
enum {
    LOAD_WORK = 16,  /* of bringing in one element */
    CALL_WORK = 512, /* of starting one product */
    MOST_WORK = 1 << 30,
    ROW_UNIT = 2 * TARRY__BLOCK_ROWS,
    PARTS_PER_WORKER = 4,
    FAR_BYTES = 256 << 10,
    MOST_SUM_BYTES = 512 << 10, /* of a part, where the output cannot hold them */
    GROUP_BYTES = 16 << 10,     /* of the items that share a part */
    ROUND_BYTES = 16 << 20,
};

typedef struct {
    int64_t length, a, b, out;
} batch_axis;

typedef struct {
    tarry__product whole; /* the first of the batch */
    tarry__product_plan plan;
    batch_axis axes[TARRY_MAX_NDIM]; /* the innermost first */
    size_t ndim;
    int64_t items;                /* in the batch */
    int64_t rows, columns, group; /* of the largest part; a group is its items */
    int64_t down, across, groups; /* parts in a matrix, and along the innermost axis */
    int64_t column_unit;
    bool has_own_sums;
    size_t sum_bytes;
    tarry__team alone;
} matmul_job;

static const tarry__multiplier *choose_kernels(const tarry__product *product) {
    const tarry_dtype dtype = tarry__compute_dtype(product->out.dtype);
    if (dtype == TARRY_F32 && product->a.dtype == TARRY_BF16 && product->b.dtype == TARRY_BF16 &&
        tarry__kernels->find_pair_multiplier())
        return tarry__kernels->find_pair_multiplier();
    return tarry__kernels
        ->multipliers[tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT][tarry__dtype_size(dtype) == 8];
}

static void transpose(matmul_job *job) {
    const tarry__product old = job->whole;
    job->whole = (tarry__product){tarry__matrix_transposed(old.out),
                                  tarry__matrix_transposed(old.b),
                                  tarry__matrix_transposed(old.a),
                                  old.columns,
                                  old.rows,
                                  old.depth};
    for (size_t axis = 0; axis < job->ndim; axis++) {
        const batch_axis was = job->axes[axis];
        job->axes[axis] = (batch_axis){was.length, was.b, was.a, was.out};
    }
    job->plan.is_transposed = true;
}

/* Makes the innermost axis the rows of a product of one, or more of its rows if they follow on. */
static bool merge_rows(matmul_job *job) {
    tarry__product *whole = &job->whole;
    const batch_axis axis = job->axes[0];
    if (whole->rows == 1) {
        whole->a.row_stride = axis.a;
        whole->out.row_stride = axis.out;
    } else if (axis.a != whole->rows * whole->a.row_stride ||
               axis.out != whole->rows * whole->out.row_stride) {
        return false;
    }
    whole->rows *= axis.length;
    job->ndim--;
    for (size_t i = 0; i < job->ndim; i++)
        job->axes[i] = job->axes[i + 1];
    return true;
}

static bool suits_stream(const tarry__multiplier *kernels, int64_t rows, tarry__patch lines,
                         int64_t lanes) {
    if (rows > TARRY__STREAM_ROWS || !tarry__has_reader(kernels, lines))
        return false;
    return lines.row_stride == 1 ? lanes > 2 * kernels->panel_columns : lanes >= kernels->lanes;
}

/* Whether b' a' is faster: `b` is too narrow to fill vectors, or the output lies by columns. */
static bool suits_transposing(const tarry__multiplier *kernels, const tarry__product *whole) {
    if (whole->rows <= whole->columns && whole->rows <= TARRY__STREAM_ROWS)
        return false;
    if (whole->columns > kernels->lanes / 2)
        return whole->out.row_stride == 1 && whole->out.column_stride != 1 &&
               whole->rows >= kernels->lanes;
    return whole->rows >= kernels->lanes && tarry__has_reader(kernels, whole->a) &&
           (whole->a.row_stride == 1 || whole->depth >= 2 * whole->columns + 4);
}

static void choose_way(matmul_job *job) {
    tarry__product *whole = &job->whole;
    tarry__product_plan *plan = &job->plan;
    while (job->ndim > 0 && job->axes[0].b == 0 && merge_rows(job))
        continue;
    plan->least_lane_slices = TARRY__LONGEST_SUM / TARRY__SLICE_DEPTH;
    if (whole->rows == 1 && whole->columns == 1) {
        whole->a.row_stride = whole->b.column_stride = 0;
        if (job->ndim > 0) {
            whole->b.column_stride = job->axes[0].b;
            merge_rows(job);
        }
        plan->way = TARRY__BY_DOTS;
        plan->is_transposed = true;
        plan->item_rows = whole->columns = whole->rows;
        plan->least_lane_slices = tarry__smaller(plan->least_lane_slices, whole->columns + 1);
        if (whole->a.row_stride == 1 && whole->columns >= plan->kernels->lanes)
            plan->least_lane_slices = INT64_MAX;
        whole->out = tarry__matrix_transposed(whole->out);
        whole->rows = 1;
        return;
    }
    plan->item_rows = whole->rows;
    if (suits_transposing(plan->kernels, whole))
        transpose(job);
    if (whole->columns == 1)
        whole->b.column_stride = whole->out.column_stride = 1;
    if (suits_stream(plan->kernels, whole->rows, tarry__matrix_transposed(whole->b),
                     whole->columns))
        plan->way = TARRY__BY_STREAM;
}

/* Of one item of the largest part, over that depth. */
static double item_work(const matmul_job *job, int64_t depth) {
    const tarry__multiplier *kernels = job->plan.kernels;
    const double rows = (double)job->rows, columns = (double)job->columns;
    const double scale = (double)tarry__dtype_size(kernels->sum_dtype) / 4;
    if (job->plan.way == TARRY__BY_DOTS)
        return CALL_WORK + scale * 2 * LOAD_WORK * columns * (double)(depth + 8);
    const double sums = rows * (double)tarry__whole_lanes(kernels, job->columns);
    return CALL_WORK + scale * (sums * (double)(depth + LOAD_WORK) +
                                (rows + columns) * LOAD_WORK * (double)depth);
}

static double section_work(const matmul_job *job) {
    return item_work(job, tarry__smaller(job->whole.depth, TARRY__LONGEST_SUM));
}

static void set_cut(matmul_job *job, int64_t down, int64_t across) {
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
static bool cut_further(matmul_job *job, int64_t factor) {
    const bool has_rows = job->rows > ROW_UNIT, has_columns = job->columns > job->column_unit;
    if (has_columns && (!has_rows || 2 * job->columns > job->rows || job->columns > 512))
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

static int64_t count_parts(const matmul_job *job) {
    return job->items * job->down * job->across;
}

static int64_t own_sum_bytes(const matmul_job *job) {
    if (job->whole.depth > TARRY__LONGEST_SUM)
        return (int64_t)tarry__deep_scratch(&job->plan, job->rows * job->columns, 1);
    if (!job->has_own_sums)
        return 0;
    return tarry__bytes_of(job->rows * tarry__whole_lanes(job->plan.kernels, job->columns),
                           job->plan.kernels->sum_dtype);
}

/* Every worker gets a part if that pays at all. Further parts only help the workers to end
 * together, so they must stay large enough to lose little. */
static bool wants_more_parts(const matmul_job *job, int64_t workers) {
    const int64_t parts = count_parts(job);
    const double work = item_work(job, job->whole.depth);
    if (parts < workers)
        return work >= 2 * TARRY__PRODUCT_PIECE_WORK;
    if (workers == 1 || parts >= PARTS_PER_WORKER * workers ||
        work < 32 * TARRY__PRODUCT_PIECE_WORK)
        return false;
    if (job->plan.way == TARRY__BY_STREAM && job->whole.b.column_stride == 1)
        return job->columns >= 4096;
    return parts % workers != 0 || job->columns >= 512 || job->rows >= 512;
}

/* Workers that share the sections of a small output read nothing twice. */
static bool shares_sections(const matmul_job *job, int64_t workers) {
    const int64_t sections = tarry__divide_up(job->whole.depth, TARRY__LONGEST_SUM);
    return workers > 1 && count_parts(job) < workers &&
           sections >= (job->rows * job->columns <= 4096 ? 2 : PARTS_PER_WORKER) * workers;
}

static void cut(matmul_job *job, int64_t workers) {
    const tarry__multiplier *kernels = job->plan.kernels;
    job->column_unit =
        job->plan.way == TARRY__BY_TILES ? tarry__larger(kernels->panel_columns, 32) : 64;
    if (job->plan.way == TARRY__BY_DOTS &&
        job->plan.least_lane_slices <= job->whole.depth / TARRY__SLICE_DEPTH)
        job->column_unit = 1;
    set_cut(job, 1, 1);
    while ((section_work(job) > MOST_WORK * (job->rows < 1024 ? 4. : 8.) ||
            own_sum_bytes(job) > MOST_SUM_BYTES) &&
           cut_further(job, 2))
        continue;
    while (!shares_sections(job, workers) && wants_more_parts(job, workers) &&
           cut_further(job, next_factor(count_parts(job), workers)))
        continue;
}

/* Small matrices share a part, and so its overhead. */
static void group_items(matmul_job *job) {
    const tarry__product *whole = &job->whole;
    const batch_axis axis = job->ndim > 0 ? job->axes[0] : (batch_axis){1, 0, 0, 0};
    job->plan.a_item_stride = axis.a;
    job->plan.b_item_stride = axis.b;
    job->plan.out_item_stride = axis.out;
    job->group = 1;
    if (axis.length > 1 && job->plan.way == TARRY__BY_TILES && whole->rows <= 32 &&
        whole->columns <= 32 && whole->depth <= 32 && job->down * job->across == 1) {
        const int64_t lanes = tarry__whole_lanes(job->plan.kernels, whole->columns);
        const int64_t bytes =
            tarry__bytes_of((whole->rows + whole->depth) * lanes + whole->rows * whole->depth,
                            job->plan.kernels->sum_dtype);
        job->group = tarry__smaller(axis.length, 1 + GROUP_BYTES / bytes);
    }
    job->groups = tarry__divide_up(axis.length, job->group);
}

/* Where the `index`th of `count` even shares of a side begins. */
static int64_t share_start(int64_t side, int64_t unit, int64_t count, int64_t index) {
    if (index == 0 || index == count)
        return index == 0 ? 0 : side;
    const int64_t units = tarry__divide_up(side, unit);
    return (units / count * index + tarry__smaller(index, units % count)) * unit;
}

/* Parts that share their columns of `b` are neighbours. */
static tarry__product_part locate(const matmul_job *job, int64_t index) {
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
        const batch_axis *along = &job->axes[axis];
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

static void compute_parts(void *data, void *scratch, int64_t begin, int64_t end) {
    const matmul_job *job = data;
    const tarry__product_plan *plan = &job->plan;
    const tarry_dtype dtype = plan->kernels->sum_dtype;
    char *packing = (char *)scratch + job->sum_bytes;
    for (int64_t index = begin; index < end; index++) {
        const tarry__product_part part = locate(job, index);
        const tarry__patch out = part.product.out;
        if (job->whole.depth > TARRY__LONGEST_SUM) {
            tarry__deep_sum(&job->alone, plan, &part, 1, 1, scratch, packing);
            continue;
        }
        tarry__part_sums sums = {out.data, tarry__bytes_of(out.row_stride, dtype),
                                 tarry__bytes_of(plan->out_item_stride, dtype)};
        if (job->has_own_sums) {
            const int64_t pitch = tarry__bytes_of(part.product.columns, dtype);
            sums = (tarry__part_sums){scratch, pitch, part.product.rows * pitch};
        }
        tarry__section_sum(&(tarry__section){plan, &part, sums, packing, &job->alone});
    }
}

static bool share_sections(const tarry__team *team, const matmul_job *job) {
    const int64_t elements = job->rows * job->columns;
    const int64_t grain = 1 + (int64_t)(2 * TARRY__PRODUCT_PIECE_WORK / section_work(job));
    const int64_t round =
        tarry__smaller(tarry__divide_up(job->whole.depth, TARRY__LONGEST_SUM),
                       tarry__smaller(64 * grain * team->workers, 1 + ROUND_BYTES / 8 / elements));
    char *scratch = tarry__scratch_borrow(team, tarry__deep_scratch(&job->plan, elements, round));
    bool done = scratch != NULL;
    for (int64_t index = 0; done && index < count_parts(job); index++) {
        const tarry__product_part part = locate(job, index);
        done = tarry__deep_sum(team, &job->plan, &part, round, grain, scratch, NULL);
    }
    tarry__scratch_return(scratch);
    return done;
}

/* An empty sum is that of one term, which is zero. */
static void fill_empty_sums(matmul_job *job) {
    static const uint8_t zero;
    job->whole.a = job->whole.b = (tarry__patch){(char *)&zero, 0, 0, TARRY_U8};
    job->whole.depth = 1;
    for (size_t axis = 0; axis < job->ndim; axis++)
        job->axes[axis].a = job->axes[axis].b = 0;
}

static bool run(const tarry__team *team, matmul_job *job, const tarry__product_ending *ending) {
    const tarry__product *whole = &job->whole;
    const int64_t workers = tarry__team_workers(team);
    if (whole->depth == 0)
        fill_empty_sums(job);
    tarry__product_plan *plan = &job->plan;
    *plan = (tarry__product_plan){.kernels = choose_kernels(whole)};
    if (ending)
        plan->ending = *ending;
    choose_way(job);
    job->items = 1;
    for (size_t axis = 0; axis < job->ndim; axis++)
        job->items *= job->axes[axis].length;
    job->alone = tarry__team_alone(team);
    job->has_own_sums = plan->ending.accumulates ||
                        (whole->out.column_stride != 1 && whole->columns > 1) ||
                        tarry__dtype_size(whole->out.dtype) < 4;
    cut(job, workers);
    group_items(job);
    plan->is_far =
        job->group == 1 && ((double)whole->rows * (double)whole->columns +
                            ((double)whole->rows + (double)whole->columns) * (double)whole->depth) *
                                   (double)job->items * 4 >
                               FAR_BYTES;
    tarry__product_part largest = {*whole, .items = job->group};
    largest.product.rows = job->rows;
    largest.product.columns = job->columns;
    tarry__section_plan(plan, &largest);
    if (shares_sections(job, workers))
        return share_sections(team, job);

    job->sum_bytes = (size_t)(job->group * own_sum_bytes(job));
    const int64_t parts =
        count_parts(job) / (job->ndim > 0 ? job->axes[0].length : 1) * job->groups;
    const double work = item_work(job, whole->depth) * (double)job->group;
    const int64_t least = 1 + (int64_t)(TARRY__PRODUCT_PIECE_WORK / work);
    return tarry__product_for(
        team, plan, compute_parts, job, parts,
        tarry__team_grain(team, parts, least,
                          work > 64 * TARRY__PRODUCT_PIECE_WORK ? least : 16 * least),
        job->sum_bytes + plan->packed_a_bytes + plan->packed_b_bytes);
}

bool tarry__multiply(const tarry__team *team, const tarry__product *product,
                     const tarry__product_ending *ending) {
    matmul_job job;
    job.whole = *product;
    job.ndim = 0;
    return run(team, &job, ending);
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
                   const tarry__view *b, const tarry__product_ending *ending) {
    matmul_job job;
    job.whole = (tarry__product){matrix_of(out),
                                 matrix_of(a),
                                 matrix_of(b),
                                 out->shape[out->ndim - 2],
                                 out->shape[out->ndim - 1],
                                 a->shape[a->ndim - 1]};
    job.ndim = 0;
    for (size_t distance = 2; distance < out->ndim; distance++) {
        const batch_axis axis = {out->shape[out->ndim - 1 - distance], stride_from_end(a, distance),
                                 stride_from_end(b, distance), stride_from_end(out, distance)};
        batch_axis *inner = job.ndim > 0 ? &job.axes[job.ndim - 1] : NULL;
        if (inner && axis.a == inner->length * inner->a && axis.b == inner->length * inner->b &&
            axis.out == inner->length * inner->out)
            inner->length *= axis.length;
        else if (axis.length > 1)
            job.axes[job.ndim++] = axis;
    }
    return run(team, &job, ending);
}
