/* Running sums and products, in place.
 *
 * The view is a stack of matrices whose columns run along the axis. The team shares out the
 * columns, and neighbouring ones advance together, row by row. */
#include "ndarray/kernels/reduce/scan.h"

#include <string.h>

#include "ndarray/kernels/base/combine.h"
#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"

enum {
    PIECE_ELEMENTS = 32768,
    FEWEST_NEIGHBOURS = 256,
    MOST_TOTALS = 1024,
    ROWS_BETWEEN_LOOKS = 4096, /* at whether the team stops */
};

typedef struct {
    const tarry__team *team;
    char *data;
    int64_t rows, columns;
    tarry_dtype dtype;
    bool multiply;
} scan_job;

static inline bool stops_before(const scan_job *job, int64_t row) {
    return __builtin_expect(row % ROWS_BETWEEN_LOOKS == 0, 0) && tarry__team_stops(job->team);
}

/* The total stays in a register. */
__attribute__((always_inline)) static inline void scan_vector(const scan_job *job, char *at,
                                                              tarry_dtype dtype, bool multiply) {
    size_t size = tarry__dtype_size(dtype);
    union {
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } total;
    memcpy(&total, at, size);
    for (int64_t row = 1, rows = job->rows; row < rows && !stops_before(job, row); row++) {
        at += size;
        tarry__combine(&total, at, dtype, multiply);
        memcpy(at, &total, size);
    }
}

/* Keeps a total for each of `count` neighbouring columns. */
TARRY__TOTAL_INLINE void scan_floats(const scan_job *job, char *at, double *totals, int64_t count,
                                     tarry_dtype dtype, bool multiply) {
    const int64_t size = (int64_t)tarry__dtype_size(dtype), pitch = job->columns * size;
    const int64_t width = multiply ? TARRY__TOTAL_MOST_DOUBLES : tarry__sum_doubles(dtype);
    for (int64_t i = 0; i < count; i++) {
        if (multiply)
            tarry__product_start(totals + i * width, tarry__load_float(at + i * size, dtype));
        else
            tarry__sum_start(totals + i * width, dtype, tarry__load_float(at + i * size, dtype));
    }
    for (int64_t row = 1, rows = job->rows; row < rows && !stops_before(job, row); row++) {
        at += pitch;
        for (int64_t i = 0; i < count; i++) {
            double *total = totals + i * width, term = tarry__load_float(at + i * size, dtype);
            if (multiply)
                tarry__product_multiply(total, term);
            tarry__store_float(at + i * size, dtype,
                               multiply ? tarry__product_value(total)
                                        : tarry__sum_add(total, dtype, term));
        }
    }
}

/* A lone total stays in registers. */
TARRY__TOTAL_INLINE void scan_float_columns(const scan_job *job, char *at, int64_t count,
                                            tarry_dtype dtype, bool multiply) {
    if (count == 1) {
        double total[TARRY__TOTAL_MOST_DOUBLES];
        scan_floats(job, at, total, 1, dtype, multiply);
        return;
    }
    double totals[MOST_TOTALS * TARRY__TOTAL_MOST_DOUBLES];
    for (int64_t done = 0; done < count; done += MOST_TOTALS)
        scan_floats(job, at + done * (int64_t)tarry__dtype_size(dtype), totals,
                    tarry__smaller(MOST_TOTALS, count - done), dtype, multiply);
}

__attribute__((always_inline)) static inline void
scan_columns(const scan_job *job, int64_t first, int64_t count, tarry_dtype dtype, bool multiply) {
    int64_t size = (int64_t)tarry__dtype_size(dtype), pitch = job->columns * size;
    char *at = job->data + first * size;
    if (tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT) {
        scan_float_columns(job, at, count, dtype, multiply);
        return;
    }
    if (job->columns == 1) {
        scan_vector(job, at, dtype, multiply);
        return;
    }
    for (int64_t row = 1, rows = job->rows; row < rows && !stops_before(job, row);
         row++, at += pitch) {
        for (int64_t i = 0; i < count; i++)
            tarry__combine(at + pitch + i * size, at + i * size, dtype, multiply);
    }
}

__attribute__((always_inline)) static inline void scan_as(const scan_job *job, int64_t begin,
                                                          int64_t end, tarry_dtype dtype) {
    int64_t columns = job->columns, matrix = begin / columns, column = begin % columns;
    for (int64_t count; begin < end; begin += count, matrix++, column = 0) {
        int64_t first = matrix * job->rows * columns + column;
        count = columns - column < end - begin ? columns - column : end - begin;
        if (job->multiply)
            scan_columns(job, first, count, dtype, true);
        else
            scan_columns(job, first, count, dtype, false);
    }
}

static void scan_piece(void *data, int64_t begin, int64_t end) {
    const scan_job *job = data;
    if (job->dtype == TARRY_BOOL)
        scan_as(job, begin, end, TARRY_BOOL);
    else if (job->dtype == TARRY_U8)
        scan_as(job, begin, end, TARRY_U8);
    else if (job->dtype == TARRY_U16)
        scan_as(job, begin, end, TARRY_U16);
    else if (job->dtype == TARRY_U32)
        scan_as(job, begin, end, TARRY_U32);
    else if (job->dtype == TARRY_U64)
        scan_as(job, begin, end, TARRY_U64);
    else if (job->dtype == TARRY_F32)
        scan_as(job, begin, end, TARRY_F32);
    else
        scan_as(job, begin, end, TARRY_F64);
}

void tarry__scan(const tarry__team *team, const tarry__view *view, size_t axis, bool multiply) {
    scan_job job = {team,
                    view->data,
                    view->shape[axis],
                    tarry__shape_size(view->shape + axis + 1, view->ndim - axis - 1),
                    tarry__wrapping_dtype(view->dtype),
                    multiply};
    int64_t neighbours = job.columns < FEWEST_NEIGHBOURS ? job.columns : FEWEST_NEIGHBOURS;
    tarry__team_for(team, scan_piece, &job, tarry__view_size(view) / job.rows,
                    neighbours * (1 + PIECE_ELEMENTS / job.rows / neighbours));
}
