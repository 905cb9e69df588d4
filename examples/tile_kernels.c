/* The tile kernels, written to be read. A real program would call LAPACK and BLAS here. */
#include "tile_kernels.h"

#include <math.h>

static double *row(const tile *of, int64_t index) {
    return of->first + index * of->stride;
}

static double dot(const double *a, const double *b, int64_t length) {
    double sum = 0;
    for (int64_t k = 0; k < length; k++)
        sum += a[k] * b[k];
    return sum;
}

/* Forward substitution, for the first `length` elements of x. */
static void substitute(double *x, const tile *l, int64_t length) {
    for (int64_t j = 0; j < length; j++)
        x[j] = (x[j] - dot(x, row(l, j), j)) / row(l, j)[j];
}

bool factor_tile(const tile *a) {
    for (int64_t i = 0; i < a->rows; i++) {
        double *x = row(a, i);
        substitute(x, a, i);
        double square = x[i] - dot(x, x, i);
        if (!(square > 0))
            return false;
        x[i] = sqrt(square);
    }
    return true;
}

bool solve_tile(const tile *b_and_l) {
    const tile *b = &b_and_l[0], *l = &b_and_l[1];
    for (int64_t i = 0; i < b->rows; i++)
        substitute(row(b, i), l, b->columns);
    return true;
}

bool update_tile(const tile *c_a_and_b) {
    const tile *c = &c_a_and_b[0], *a = &c_a_and_b[1], *b = &c_a_and_b[2];
    for (int64_t i = 0; i < c->rows; i++) {
        for (int64_t j = 0; j < c->columns; j++)
            row(c, i)[j] -= dot(row(a, i), row(b, j), a->columns);
    }
    return true;
}
