/* Chooses the kernels for a stack of products, and the form in which they take it. */
#include "ndarray/kernels/product/way.h"

#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/product/pack.h"

enum {
    LEAST_SPREAD_DEPTH = 32,
    NARROW_SWEEP_ROWS = 20,
    SHORT_ROW = 6,
    SMALL_SIDE = 32
};

static const tarry__multiplier *choose_kernels(const tarry__product *product) {
    const tarry_dtype dtype = tarry__compute_dtype(product->out.dtype);
    if (dtype == TARRY_F32 && product->a.dtype == TARRY_BF16 && product->b.dtype == TARRY_BF16 &&
        tarry__kernels->find_pair_multiplier())
        return tarry__kernels->find_pair_multiplier();
    return tarry__kernels
        ->multipliers[tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT][tarry__dtype_size(dtype) == 8];
}

static void transpose(tarry__product_job *job) {
    const tarry__product old = job->whole;
    job->whole = (tarry__product){tarry__matrix_transposed(old.out),
                                  tarry__matrix_transposed(old.b),
                                  tarry__matrix_transposed(old.a),
                                  old.columns,
                                  old.rows,
                                  old.depth};
    for (size_t axis = 0; axis < job->ndim; axis++) {
        const tarry__batch_axis was = job->axes[axis];
        job->axes[axis] = (tarry__batch_axis){was.length, was.b, was.a, was.out};
    }
    job->plan.is_transposed = true;
}

static void drop_innermost_axis(tarry__product_job *job) {
    job->ndim--;
    for (size_t i = 0; i < job->ndim; i++)
        job->axes[i] = job->axes[i + 1];
}

/* Makes the innermost axis the rows of a product of one, or more of its rows if they follow on. */
static bool merge_rows(tarry__product_job *job) {
    tarry__product *whole = &job->whole;
    const tarry__batch_axis axis = job->axes[0];
    if (whole->rows == 1) {
        whole->a.row_stride = axis.a;
        whole->out.row_stride = axis.out;
    } else if (axis.a != whole->rows * whole->a.row_stride ||
               axis.out != whole->rows * whole->out.row_stride) {
        return false;
    }
    whole->rows *= axis.length;
    drop_innermost_axis(job);
    return true;
}

/* Makes a batch of columns one matrix. */
static void merge_columns(tarry__product_job *job) {
    job->whole.columns = job->axes[0].length;
    job->whole.b.column_stride = job->axes[0].b;
    job->whole.out.column_stride = job->axes[0].out;
    drop_innermost_axis(job);
}

static bool suits_stream(const tarry__multiplier *kernels, int64_t rows, tarry__patch lines,
                         int64_t lanes) {
    if (!tarry__has_reader(kernels, lines))
        return false;
    const int64_t vector_bytes = tarry__bytes_of(kernels->lanes, kernels->sum_dtype);
    if (lines.row_stride == 1)
        return rows <= (vector_bytes < 64 ? NARROW_SWEEP_ROWS : TARRY__SWEEP_ROWS) &&
               lanes > 2 * kernels->panel_columns;
    return rows <= TARRY__CROSS_ROWS * vector_bytes / 64 && lanes >= kernels->lanes;
}

/* Whether b' a' is faster: `b` is too narrow to fill vectors, or the output lies by columns. */
static bool suits_transposing(const tarry__multiplier *kernels, const tarry__product *whole) {
    if (whole->rows <= whole->columns && whole->rows <= TARRY__CROSS_ROWS)
        return false;
    if (whole->columns > kernels->lanes / 2)
        return whole->out.row_stride == 1 && whole->out.column_stride != 1 &&
               whole->rows >= kernels->lanes;
    return whole->rows >= kernels->lanes && tarry__has_reader(kernels, whole->a) &&
           (whole->a.row_stride == 1 || whole->depth >= 2 * whole->columns + 4);
}

/* An empty sum is that of one term, which is zero. */
static void fill_empty_sums(tarry__product_job *job) {
    static const uint8_t zero;
    job->whole.a = job->whole.b = (tarry__patch){(char *)&zero, 0, 0, TARRY_U8};
    job->whole.depth = 1;
    for (size_t axis = 0; axis < job->ndim; axis++)
        job->axes[axis].a = job->axes[axis].b = 0;
}

/* This depends on neither the number of rows nor the batch. */
static bool spreads(const tarry__multiplier *kernels, const tarry__product *whole) {
    return whole->columns == 1 && whole->depth >= LEAST_SPREAD_DEPTH &&
           whole->a.column_stride == 1 && whole->b.row_stride == 1 &&
           whole->a.dtype == whole->b.dtype && kernels->readers[whole->a.dtype];
}

/* Longer rows that share one vector are faster as a stream. A stack of small matrices is faster in
 * tiles, which take many of them at once. */
static bool has_short_dots(const tarry__multiplier *kernels, const tarry__product *whole) {
    const bool is_short = whole->rows == 1 ? whole->depth < LEAST_SPREAD_DEPTH
                                           : whole->depth <= SHORT_ROW && whole->rows > SMALL_SIDE;
    return is_short && whole->columns == 1 && whole->depth > 1 && kernels->word_steps == 1 &&
           tarry__has_word_rows(kernels, whole) && tarry__holds_words(kernels, whole->b) &&
           whole->b.row_stride == 1;
}

/* The rows become the columns of the dot products, or if there is one, the innermost axis does.
 * Where they are adjacent in memory, they fill the lanes best. */
static void choose_dots(tarry__product_job *job) {
    tarry__product *whole = &job->whole;
    tarry__product_plan *plan = &job->plan;
    whole->b.column_stride = 0;
    if (whole->rows > 1) {
        whole->out = tarry__matrix_transposed(whole->out);
        whole->columns = whole->rows;
        whole->rows = 1;
    } else if (job->ndim > 0) {
        whole->a.row_stride = job->axes[0].a;
        merge_columns(job);
    } else {
        whole->a.row_stride = 0;
    }
    plan->way = TARRY__BY_DOTS;
    plan->is_transposed = true;
    plan->item_rows = whole->columns;
    plan->least_lane_slices =
        tarry__smaller(TARRY__LONGEST_SUM / TARRY__SLICE_DEPTH, whole->columns + 1);
    if (whole->a.row_stride == 1 && whole->columns >= plan->kernels->lanes)
        plan->least_lane_slices = INT64_MAX;
}

/* An epilogue's strips are rows of the stack, which merged columns are not. */
static void choose_tiles_or_stream(tarry__product_job *job) {
    tarry__product *whole = &job->whole;
    tarry__product_plan *plan = &job->plan;
    if (whole->columns == 1 && job->ndim > 0 && job->axes[0].a == 0 && !plan->options.epilogue.fn)
        merge_columns(job);
    plan->item_rows = whole->rows;
    if (suits_transposing(plan->kernels, whole))
        transpose(job);
    if (whole->columns == 1)
        whole->b.column_stride = 1;
    if (suits_stream(plan->kernels, whole->rows, tarry__matrix_transposed(whole->b),
                     whole->columns))
        plan->way = TARRY__BY_STREAM;
}

void tarry__product_choose_way(tarry__product_job *job, const tarry__product_options *options) {
    const tarry__product *whole = &job->whole;
    if (whole->depth == 0)
        fill_empty_sums(job);
    job->plan = (tarry__product_plan){.kernels = choose_kernels(whole)};
    if (options)
        job->plan.options = *options;
    while (job->ndim > 0 && job->axes[0].b == 0 && merge_rows(job))
        continue;
    job->plan.spreads = spreads(job->plan.kernels, whole);
    job->plan.is_short = has_short_dots(job->plan.kernels, whole);
    if (job->plan.spreads || job->plan.is_short || (whole->rows == 1 && whole->columns == 1))
        choose_dots(job);
    else
        choose_tiles_or_stream(job);
    job->items = 1;
    for (size_t axis = 0; axis < job->ndim; axis++)
        job->items *= job->axes[axis].length;
    job->has_own_sums = job->plan.options.accumulates || tarry__dtype_size(whole->out.dtype) < 4 ||
                        (whole->out.column_stride != 1 && whole->columns > 1);
}
