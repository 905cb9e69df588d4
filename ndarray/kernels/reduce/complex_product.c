/* Neighbouring columns advance together, row by row. */
#include "ndarray/kernels/reduce/complex_product.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"

enum {
    MOST_COLUMNS = 128,
    PIECE_ELEMENTS = 1 << 14,
    LEG_ROWS = 1024
};

typedef struct {
    const tarry__team *team;
    char *to;
    tarry__complex_factors from;
    bool is_running;
} product_job;

typedef struct {
    double real, imaginary;
} number;

TARRY__TOTAL_INLINE number load_number(const void *data, int64_t at, tarry_dtype part) {
    const int64_t size = (int64_t)tarry__dtype_size(part);
    const char *from = (const char *)data + 2 * at * size;
    return (number){tarry__load_float(from, part), tarry__load_float(from + size, part)};
}

TARRY__TOTAL_INLINE void store_number(char *data, int64_t at, number value, tarry_dtype part) {
    const int64_t size = (int64_t)tarry__dtype_size(part);
    tarry__store_float(data + 2 * at * size, part, value.real);
    tarry__store_float(data + (2 * at + 1) * size, part, value.imaginary);
}

TARRY__TOTAL_INLINE number multiply_numbers(number a, number b) {
    return (number){a.real * b.real - a.imaginary * b.imaginary,
                    a.real * b.imaginary + a.imaginary * b.real};
}

/* Columns are numbered through all the matrices. These lie in one. */
TARRY__TOTAL_INLINE void multiply_columns(product_job job, int64_t first, int64_t count,
                                          tarry_dtype part) {
    const int64_t rows = job.from.rows, columns = job.from.columns;
    const int64_t top = first / columns * rows * columns + first % columns;
    number totals[MOST_COLUMNS];
    for (int64_t i = 0; i < count; i++) {
        totals[i] = load_number(job.from.data, top + i, part);
        if (job.is_running)
            store_number(job.to, top + i, totals[i], part);
    }
    for (int64_t row = 1, end = tarry__smaller(rows, LEG_ROWS); end > row;
         end = tarry__team_leg(job.team, row, rows, LEG_ROWS)) {
        for (; row < end; row++) {
            for (int64_t i = 0, at = top + row * columns; i < count; i++, at++) {
                totals[i] = multiply_numbers(totals[i], load_number(job.from.data, at, part));
                if (job.is_running)
                    store_number(job.to, at, totals[i], part);
            }
        }
    }
    for (int64_t i = 0; !job.is_running && i < count; i++)
        store_number(job.to, first + i, totals[i], part);
}

/* A lone column's total stays in registers. */
TARRY__TOTAL_INLINE void multiply_as(const product_job *job, int64_t begin, int64_t end,
                                     tarry_dtype part) {
    const int64_t columns = job->from.columns;
    for (; columns == 1 && begin < end; begin++)
        multiply_columns(*job, begin, 1, part);
    for (int64_t count; begin < end; begin += count) {
        count =
            tarry__smaller(tarry__smaller(end - begin, columns - begin % columns), MOST_COLUMNS);
        multiply_columns(*job, begin, count, part);
    }
}

static void multiply_piece(void *data, int64_t begin, int64_t end) {
    const product_job *job = data;
    if (job->from.dtype == TARRY_C64)
        multiply_as(job, begin, end, TARRY_F32);
    else
        multiply_as(job, begin, end, TARRY_F64);
}

/* The cut decides which of two NaNs a vector loop keeps, so it does not follow the workers. */
void tarry__complex_product(const tarry__team *team, void *to, tarry__complex_factors factors,
                            bool is_running) {
    const int64_t together = tarry__smaller(factors.columns, MOST_COLUMNS);
    tarry__team_for(team, multiply_piece, &(product_job){team, to, factors, is_running},
                    factors.matrices * factors.columns,
                    together * (1 + PIECE_ELEMENTS / factors.rows / together));
}
