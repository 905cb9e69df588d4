/* Running sums and products.
 *
 * The view is a stack of matrices whose columns run along the axis, and the team shares out those
 * lines. Most sums go to vector loops. The plain loops here give the same numbers, except for long
 * lines. */
#include "ndarray/kernels/reduce/scan.h"

#include <string.h>

#include "ndarray/kernels/base/combine.h"
#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/reduce/complex_product.h"
#include "ndarray/kernels/reduce/long_scan.h"
#include "ndarray/kernels/reduce/widened_rows.h"

enum {
    PIECE_ELEMENTS = 32768,
    FEWEST_COLUMNS = 256, /* of a matrix, in a piece */
    FEWEST_ROWS = 8,      /* in a piece, where lines are rows */
};

typedef struct {
    const tarry__team *team;
    char *to;
    const char *from;
    int64_t length, columns;
    tarry_dtype dtype;
    bool multiply;
    tarry__scan_fn vectors; /* or NULL */
} scan_job;

/* A lone line's total stays in registers. */
TARRY__TOTAL_INLINE void scan_line(const scan_job *job, int64_t first, int64_t length,
                                   tarry_dtype dtype, bool multiply) {
    const int64_t size = (int64_t)tarry__dtype_size(dtype);
    const bool is_float = tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT;
    const char *from = job->from + first * size;
    char *to = job->to + first * size;
    double total[TARRY__TOTAL_MOST_DOUBLES] = {0};
    union {
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } integer;
    memcpy(&integer, from, (size_t)size);
    memcpy(to, &integer, (size_t)size);
    if (is_float && multiply)
        tarry__product_start(total, tarry__load_float(from, dtype));
    else if (is_float)
        tarry__sum_start(total, dtype, tarry__load_float(from, dtype));
    for (int64_t at = 1, end = tarry__smaller(length, TARRY__LEG_LENGTH); end > at;
         end = tarry__team_leg(job->team, at, length, TARRY__LEG_LENGTH)) {
        for (; at < end; at++) {
            from += size;
            to += size;
            if (!is_float) {
                tarry__combine(&integer, from, dtype, multiply);
                memcpy(to, &integer, (size_t)size);
            } else if (multiply) {
                tarry__product_multiply(total, tarry__load_float(from, dtype));
                tarry__store_float(to, dtype, tarry__product_value(total));
            } else {
                tarry__store_float(to, dtype,
                                   tarry__sum_add(total, dtype, tarry__load_float(from, dtype)));
            }
        }
    }
}

/* The shortest rows are worth loops of their own, which the compiler unrolls. */
TARRY__TOTAL_INLINE void scan_rows(const scan_job *job, int64_t first, int64_t count,
                                   tarry_dtype dtype, bool multiply) {
    const bool may_unroll = dtype == TARRY_F32 || dtype == TARRY_F64;
    for (int64_t row = 0; row < count; row++) {
        if (may_unroll && job->length == 2)
            scan_line(job, first + row * 2, 2, dtype, multiply);
        else if (may_unroll && job->length == 3)
            scan_line(job, first + row * 3, 3, dtype, multiply);
        else
            scan_line(job, first + row * job->length, job->length, dtype, multiply);
    }
}

/* Neighbouring columns advance together, row by row. An integer's total is the result above it. */
TARRY__TOTAL_INLINE void scan_columns(const scan_job *job, int64_t first, int64_t count,
                                      tarry_dtype dtype, bool multiply) {
    const int64_t size = (int64_t)tarry__dtype_size(dtype), pitch = job->columns * size;
    const bool is_float = tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT;
    const char *from = job->from + first * size;
    char *to = job->to + first * size;
    double totals[TARRY__MOST_SCAN_LINES][TARRY__TOTAL_MOST_DOUBLES];
    memmove(to, from, (size_t)(count * size));
    for (int64_t i = 0; i < count && is_float; i++) {
        if (multiply)
            tarry__product_start(totals[i], tarry__load_float(from + i * size, dtype));
        else
            tarry__sum_start(totals[i], dtype, tarry__load_float(from + i * size, dtype));
    }
    for (int64_t row = 1; row < job->length && !(row % 4096 == 0 && tarry__team_stops(job->team));
         row++) {
        from += pitch;
        to += pitch;
        for (int64_t i = 0; i < count; i++) {
            if (!is_float) {
                memmove(to + i * size, from + i * size, (size_t)size);
                tarry__combine(to + i * size, to - pitch + i * size, dtype, multiply);
                continue;
            }
            const double term = tarry__load_float(from + i * size, dtype);
            if (multiply)
                tarry__product_multiply(totals[i], term);
            tarry__store_float(to + i * size, dtype,
                               multiply ? tarry__product_value(totals[i])
                                        : tarry__sum_add(totals[i], dtype, term));
        }
    }
}

TARRY__TOTAL_INLINE void scan_as(const scan_job *job, int64_t first, int64_t count,
                                 tarry_dtype dtype) {
    if (job->columns > 1 && job->multiply)
        scan_columns(job, first, count, dtype, true);
    else if (job->columns > 1)
        scan_columns(job, first, count, dtype, false);
    else if (job->multiply)
        scan_rows(job, first, count, dtype, true);
    else
        scan_rows(job, first, count, dtype, false);
}

static void scan_plainly(const scan_job *given, int64_t first, int64_t count) {
    const scan_job copy = *given, *job = &copy; /* which no store can change */
    if (job->dtype == TARRY_BOOL)
        scan_as(job, first, count, TARRY_BOOL);
    else if (job->dtype == TARRY_U8)
        scan_as(job, first, count, TARRY_U8);
    else if (job->dtype == TARRY_U16)
        scan_as(job, first, count, TARRY_U16);
    else if (job->dtype == TARRY_U32)
        scan_as(job, first, count, TARRY_U32);
    else if (job->dtype == TARRY_U64)
        scan_as(job, first, count, TARRY_U64);
    else if (job->dtype == TARRY_F32)
        scan_as(job, first, count, TARRY_F32);
    else
        scan_as(job, first, count, TARRY_F64);
}

static bool scan_in_vectors(const scan_job *job, int64_t first, int64_t count) {
    const int64_t size = (int64_t)tarry__dtype_size(job->dtype);
    tarry__scan_totals totals;
    for (int64_t done = 0, end; (end = tarry__team_leg(job->team, done, job->length, 4096)) > done;
         done = end) {
        const int64_t offset = (first + done * job->columns) * size;
        if (!job->vectors(&(tarry__scan_stretch){
                job->to + offset, job->from + offset, count, end - done,
                job->columns > 1 ? job->columns : job->length, done > 0, &totals, 0}))
            return false;
    }
    return true;
}

static void scan_piece(void *data, int64_t begin, int64_t end) {
    const scan_job *job = data;
    const int64_t columns = job->columns;
    for (int64_t count, matrix = begin / columns, column = begin % columns; begin < end;
         begin += count) {
        const int64_t first = matrix * job->length * columns + column;
        count = tarry__smaller(end - begin, TARRY__MOST_SCAN_LINES);
        if (columns == 1) {
            matrix += count;
        } else {
            count = tarry__smaller(count, columns - column);
            column = column + count < columns ? column + count : 0;
            matrix += column == 0;
        }
        const bool fills_lanes = columns > 1 || (count > 2 && job->length > 3);
        if (!job->vectors || !fills_lanes || !scan_in_vectors(job, first, count))
            scan_plainly(job, first, count);
    }
}

static void scan_long_lines(void *data, int64_t begin, int64_t end) {
    const scan_job *job = data;
    for (int64_t line = begin; line < end; line++) {
        const int64_t offset = line * job->length * (int64_t)tarry__dtype_size(job->dtype);
        if (!tarry__long_scan(job->team, job->to + offset, job->from + offset, job->dtype,
                              job->length))
            scan_plainly(job, line * job->length, 1);
    }
}

/* The team shares out the lines or, if they are few, each line. */
static void share_long_lines(scan_job job, int64_t lines) {
    const tarry__team *team = job.team, alone = tarry__team_alone(team);
    const bool are_few = lines < 2 * tarry__team_workers(team);
    job.team = are_few ? team : &alone;
    tarry__team_for(are_few ? &alone : team, scan_long_lines, &job, lines, 1);
}

static void scan_lines(scan_job job, int64_t lines) {
    /* Sums of float64 may have to start again. */
    const tarry__scan_loops *loops = &tarry__kernels->scans[job.dtype];
    if (!job.multiply && (job.dtype != TARRY_F64 || job.to != job.from))
        job.vectors = job.columns > 1 ? loops->columns : loops->rows;
    if (job.vectors && job.columns == 1 && job.length >= TARRY__LONG_SCAN) {
        share_long_lines(job, lines);
        return;
    }
    /* The cut decides which loop a line gets, and so which of two NaNs its sum keeps. It must not
     * follow the number of workers. */
    int64_t together = tarry__smaller(job.columns, FEWEST_COLUMNS);
    if (job.columns == 1 && job.vectors && lines > 2)
        together = FEWEST_ROWS;
    tarry__team_for(job.team, scan_piece, &job, lines,
                    together * (1 + PIECE_ELEMENTS / job.length / together));
}

static bool scan_widened(const void *data, float *matrices, int64_t count) {
    scan_job job = *(const scan_job *)data;
    job.team = NULL;
    job.from = job.to = (char *)matrices;
    job.dtype = TARRY_F32;
    scan_lines(job, count * job.columns);
    return true;
}

bool tarry__scan_reads(const tarry__view *from, size_t axis) {
    if (tarry__compute_dtype(from->dtype) == from->dtype)
        return from->dtype != TARRY_BOOL && tarry__view_is_dense(from);
    return tarry__can_widen_rows(from, tarry__shape_size(from->shape + axis, from->ndim - axis));
}

bool tarry__scan(const tarry__team *team, void *to, const tarry__view *from, size_t axis,
                 bool multiply) {
    scan_job job = {.team = team,
                    .to = to,
                    .from = from->data,
                    .length = from->shape[axis],
                    .columns = tarry__shape_size(from->shape + axis + 1, from->ndim - axis - 1),
                    .dtype = tarry__wrapping_dtype(from->dtype),
                    .multiply = multiply};
    if (tarry__compute_dtype(from->dtype) != from->dtype)
        return tarry__widen_rows(team, to, from, job.length * job.columns, scan_widened, &job);
    const int64_t matrices = tarry__shape_size(from->shape, axis);
    if (tarry__is_complex(from->dtype) && multiply) {
        tarry__complex_product(
            team, to,
            (tarry__complex_factors){from->data, from->dtype, matrices, job.length, job.columns},
            true);
        return true;
    }
    if (tarry__is_complex(from->dtype)) {
        job.dtype = tarry__real_dtype(from->dtype);
        job.columns *= 2;
    }
    scan_lines(job, matrices * job.columns);
    return true;
}
