/* Sums a product in slices, and computes again the elements that overflowed. */
#include "ndarray/kernels/product/deep_product.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/aligned.h"
#include "ndarray/kernels/base/combine.h"
#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/base/wide_sum.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    PIECES_PER_WORKER = 8, /* in a round */
    ROUND_BYTES = 64 << 20,
    LOAD_WORK = 8, /* of bringing in one element, in multiply-adds */
};

/* A round is some slices that the team multiplies at once, each into a dense matrix of its own. */
typedef struct {
    const tarry__product *whole;
    tarry__product_fn kernel;
    int64_t slices, first; /* all there are, and the first of this round */
    char *sums;
    int64_t pitch;  /* in bytes, from one slice's sums to the next */
    double *totals; /* of floats. Integers are added up in the output. */
    atomic_bool failed, has_overflowed;
} slicing;

static inline void *element(const tarry__matrix *matrix, int64_t row, int64_t column,
                            tarry_dtype dtype) {
    int64_t offset = row * matrix->row_stride + column * matrix->column_stride;
    return (char *)matrix->data + offset * (int64_t)tarry__dtype_size(dtype);
}

static void multiply_slices(void *data, int64_t begin, int64_t end) {
    slicing *job = data;
    const tarry__product *whole = job->whole;
    tarry__take_overflow();
    for (int64_t index = begin; index < end; index++) {
        const int64_t step = (job->first + index) * TARRY__LONGEST_SUM;
        tarry__product slice = *whole;
        slice.out = (tarry__matrix){job->sums + index * job->pitch, whole->columns, 1};
        slice.a.data = element(&whole->a, 0, step, whole->dtype);
        slice.b.data = element(&whole->b, step, 0, whole->dtype);
        slice.depth = tarry__smaller(TARRY__LONGEST_SUM, whole->depth - step);
        if (!job->kernel(&slice))
            atomic_store(&job->failed, true);
    }
    if (tarry__take_overflow())
        atomic_store(&job->has_overflowed, true);
}

/* After the last slice, the totals go to the output. */
TARRY__TOTAL_INLINE void add_floats(tarry__product whole, double *totals, const char *sums,
                                    bool is_first, bool is_last, tarry_dtype dtype) {
    for (int64_t row = 0; row < whole.rows; row++) {
        for (int64_t column = 0; column < whole.columns; column++) {
            if (is_first)
                tarry__sum_start(totals, dtype, tarry__load_float(sums, dtype));
            else
                tarry__sum_add(totals, dtype, tarry__load_float(sums, dtype));
            if (is_last)
                tarry__store_float(element(&whole.out, row, column, dtype), dtype,
                                   tarry__sum_value(totals, dtype));
            totals += tarry__sum_doubles(dtype);
            sums += tarry__dtype_size(dtype);
        }
    }
}

static void add_integers(const tarry__product *whole, const char *sums, bool is_first) {
    const tarry_dtype dtype = tarry__wrapping_dtype(whole->dtype);
    const size_t size = tarry__dtype_size(dtype), row_bytes = (size_t)whole->columns * size;
    for (int64_t row = 0; row < whole->rows; row++, sums += row_bytes) {
        char *totals = element(&whole->out, row, 0, dtype);
        if (is_first)
            memcpy(totals, sums, row_bytes);
        for (size_t at = 0; !is_first && at < row_bytes; at += size)
            tarry__combine(totals + at, sums + at, dtype, false);
    }
}

static void add_round(slicing *job, int64_t count) {
    for (int64_t index = 0; index < count; index++) {
        const char *sums = job->sums + index * job->pitch;
        const bool is_first = job->first + index == 0,
                   is_last = job->first + index == job->slices - 1;
        if (job->whole->dtype == TARRY_F32)
            add_floats(*job->whole, job->totals, sums, is_first, is_last, TARRY_F32);
        else if (job->whole->dtype == TARRY_F64)
            add_floats(*job->whole, job->totals, sums, is_first, is_last, TARRY_F64);
        else
            add_integers(job->whole, sums, is_first);
    }
    if (tarry__take_overflow())
        atomic_store(&job->has_overflowed, true);
}

/* Sets `*has_overflowed` if any thread did. */
static bool multiply_in_slices(const tarry__team *team, tarry__product_fn kernel,
                               const tarry__product *whole, bool *has_overflowed) {
    const int64_t size = whole->rows * whole->columns, workers = tarry__team_workers(team);
    const int64_t bytes = size * (int64_t)tarry__dtype_size(whole->dtype);
    slicing job = {.whole = whole,
                   .kernel = kernel,
                   .slices = tarry__divide_up(whole->depth, TARRY__LONGEST_SUM),
                   .pitch = tarry__divide_up(bytes, TARRY__LINE_BYTES) * TARRY__LINE_BYTES};
    const int64_t work = size + (whole->rows + whole->columns) * LOAD_WORK;
    const int64_t grain = 1 + 8 * TARRY__PRODUCT_PIECE_WORK / TARRY__LONGEST_SUM / work;
    const int64_t most = tarry__smaller(tarry__smaller(job.slices, 1 + ROUND_BYTES / job.pitch),
                                        workers > 1 ? grain * workers * PIECES_PER_WORKER : 1);
    void *allocation = NULL;
    job.sums = tarry__malloc_lines((size_t)(most * job.pitch), &allocation);
    job.totals = calloc((size_t)size, (size_t)tarry__sum_doubles(whole->dtype) * sizeof(double));
    bool done = job.sums && job.totals;
    for (; done && job.first < job.slices; job.first += most) {
        const int64_t count = tarry__smaller(most, job.slices - job.first);
        tarry__team_for(team, multiply_slices, &job, count, grain);
        done = !atomic_load(&job.failed);
        if (!done || tarry__team_stops(team))
            break;
        add_round(&job, count);
    }
    free(job.totals);
    free(allocation);
    *has_overflowed = atomic_load(&job.has_overflowed);
    return done;
}

static double dot(const tarry__product *product, int64_t row, int64_t column) {
    const tarry_dtype dtype = product->dtype;
    tarry__wide_sum sum = {0};
    for (int64_t step = 0; step < product->depth && !isnan(sum.special); step++)
        tarry__wide_add_product(
            &sum, tarry__load_float(element(&product->a, row, step, dtype), dtype),
            tarry__load_float(element(&product->b, step, column, dtype), dtype));
    return (double)tarry__wide_value(&sum);
}

/* A NaN that stays one keeps its bits, so this changes nothing where nothing overflowed. */
static void multiply_again(const tarry__team *team, const tarry__product *product) {
    const tarry_dtype dtype = product->dtype;
    if (tarry__dtype_kind(dtype) != TARRY__KIND_FLOAT)
        return;
    for (int64_t row = 0; row < product->rows; row++) {
        for (int64_t column = 0; column < product->columns; column++) {
            void *sum = element(&product->out, row, column, dtype);
            if (isfinite(tarry__load_float(sum, dtype)))
                continue;
            if (tarry__team_stops(team))
                return;
            const double value = dot(product, row, column);
            if (!isnan(value))
                tarry__store_float(sum, dtype, value);
        }
    }
}

bool tarry__multiply(const tarry__team *team, tarry__product_fn kernel,
                     const tarry__product *product) {
    bool done = false, has_overflowed = false;
    if (product->depth > TARRY__LONGEST_SUM && kernel != tarry__kernels->multiply_panels) {
        done = multiply_in_slices(team, kernel, product, &has_overflowed);
    } else {
        tarry__take_overflow();
        done = kernel(product);
        has_overflowed = tarry__take_overflow();
    }
    if (done && has_overflowed)
        multiply_again(team, product);
    return done;
}
