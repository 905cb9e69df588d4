/* Cholesky's, the LU and the QR factorisation, and what follows from them. */
#include "ndarray/kernels/linalg/direct.h"

#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"

static void plan_nothing(tarry__workspace *space) {
    (void)space;
}

static tarry__matrix_outcome run_cholesky(const tarry__workspace *space) {
    const int n = space->job->rows;
    void *matrix = space->buffers[TARRY__MATRIX];
    int info = 0;
    TARRY__LAPACK(space, TARRY__POTRF, space->job->is_upper ? "U" : "L", &n, matrix, &n, &info);
    if (info)
        return TARRY__INDEFINITE;
    tarry__clear_triangle(space, !space->job->is_upper, n);
    tarry__store_matrix(space, 0, matrix, n, n, n);
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__cholesky_driver = {plan_nothing, run_cholesky, 1};

static void plan_solve(tarry__workspace *space) {
    space->lengths[TARRY__RIGHT] = space->job->rows * space->job->sides;
    space->lengths[TARRY__INTEGER_WORK] = space->job->rows;
}

static tarry__matrix_outcome solve_loaded(const tarry__workspace *space) {
    const int n = space->job->rows, sides = space->job->sides;
    void *const *buffers = space->buffers;
    int info = 0;
    TARRY__LAPACK(space, TARRY__GESV, &n, &sides, buffers[TARRY__MATRIX], &n,
                  buffers[TARRY__INTEGER_WORK], buffers[TARRY__RIGHT], &n, &info);
    if (info)
        return TARRY__SINGULAR;
    tarry__store_matrix(space, 0, buffers[TARRY__RIGHT], n, sides, n);
    return TARRY__MATRIX_DONE;
}

static tarry__matrix_outcome run_solve(const tarry__workspace *space) {
    tarry__load_sides(space, space->buffers[TARRY__RIGHT], space->job->rows);
    return solve_loaded(space);
}

static tarry__matrix_outcome run_inv(const tarry__workspace *space) {
    tarry__fill_identity(space, space->buffers[TARRY__RIGHT], space->job->rows, space->job->rows);
    return solve_loaded(space);
}

const tarry__matrix_driver tarry__solve_driver = {plan_solve, run_solve, 1};
const tarry__matrix_driver tarry__inv_driver = {plan_solve, run_inv, 1};

static tarry__matrix_outcome run_triangular(const tarry__workspace *space) {
    const tarry__matrix_job *job = space->job;
    const int n = job->rows;
    void *sides = space->buffers[TARRY__RIGHT];
    int info = 0;
    tarry__load_sides(space, sides, n);
    TARRY__LAPACK(space, TARRY__TRTRS, job->is_upper ? "U" : "L", "N",
                  job->has_unit_diagonal ? "U" : "N", &n, &job->sides,
                  space->buffers[TARRY__MATRIX], &n, sides, &n, &info);
    if (info)
        return TARRY__SINGULAR;
    tarry__store_matrix(space, 0, sides, n, job->sides, n);
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__triangular_driver = {plan_solve, run_triangular, 1};

/* A number with an exponent of its own, so that a product leaves the range only if its end does. */
typedef struct {
    double parts[2];
    int64_t exponent;
} scaled;

static scaled tamed(scaled x) {
    const double size = fabs(x.parts[0]) > fabs(x.parts[1]) ? fabs(x.parts[0]) : fabs(x.parts[1]);
    if ((size > 0x1p-400 && size < 0x1p400) || !isfinite(size))
        return x;
    int shift = 0;
    (void)frexp(size, &shift);
    return (scaled){{ldexp(x.parts[0], -shift), ldexp(x.parts[1], -shift)}, x.exponent + shift};
}

static scaled find_determinant(const tarry__workspace *space) {
    const int n = space->job->rows, *pivots = space->buffers[TARRY__INTEGER_WORK];
    const bool is_complex = tarry__is_complex(space->job->dtype);
    void *matrix = space->buffers[TARRY__MATRIX];
    int info = 0;
    if (n > 0)
        TARRY__LAPACK(space, TARRY__GETRF, &n, &n, matrix, &n, pivots, &info);
    scaled product = {.parts = {1, 0}};
    for (int64_t i = 0; i < n; i++) {
        const int64_t at = (i * n + i) << is_complex;
        const double sign = pivots[i] == i + 1 ? 1 : -1;
        const scaled pivot = tamed(
            (scaled){.parts = {sign * tarry__part_at(space, matrix, at),
                               is_complex ? sign * tarry__part_at(space, matrix, at + 1) : 0}});
        const double *a = product.parts, *b = pivot.parts;
        product = tamed((scaled){{a[0] * b[0] - a[1] * b[1], //
                                  is_complex ? a[0] * b[1] + a[1] * b[0] : 0},
                                 product.exponent + pivot.exponent});
    }
    product.parts[0] += 0.0; /* no zero is negative */
    return product;
}

static void store_number(const tarry__workspace *space, size_t output, const double parts[2]) {
    tarry__store_vector(space, output, parts,
                        tarry__is_complex(space->job->dtype) ? TARRY_C128 : TARRY_F64, 1);
}

static tarry__matrix_outcome run_det(const tarry__workspace *space) {
    scaled det = find_determinant(space);
    for (size_t i = 0; det.exponent != 0 && i < 2; i++)
        det.parts[i] = scalbln(det.parts[i], det.exponent);
    store_number(space, 0, det.parts);
    return TARRY__MATRIX_DONE;
}

static tarry__matrix_outcome run_slogdet(const tarry__workspace *space) {
    scaled det = find_determinant(space);
    const double size = det.parts[1] == 0 ? fabs(det.parts[0]) : hypot(det.parts[0], det.parts[1]);
    const double logarithm = log(size) + (double)det.exponent * M_LN2;
    if (isinf(size) && det.parts[1] == 0)
        det.parts[0] = copysign(1, det.parts[0]);
    else if (size != 0)
        det = (scaled){.parts = {det.parts[0] / size, det.parts[1] / size}};
    store_number(space, 0, det.parts);
    tarry__store_vector(space, 1, &logarithm, TARRY_F64, 1);
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__det_driver = {plan_solve, run_det, 1};
const tarry__matrix_driver tarry__slogdet_driver = {plan_solve, run_slogdet, 1};

static int reflector_count(const tarry__matrix_job *job) {
    return (int)tarry__smaller(job->rows, job->columns);
}

static int q_columns(const tarry__matrix_job *job) {
    return job->is_full ? job->rows : reflector_count(job);
}

/* A length of -1 asks for the best one. */
static void find_reflectors(const tarry__workspace *space, int length) {
    const tarry__matrix_job *job = space->job;
    void *const *buffers = space->buffers;
    TARRY__LAPACK(space, TARRY__GEQRF, &job->rows, &job->columns, buffers[TARRY__MATRIX],
                  &job->rows, buffers[TARRY__VALUES], buffers[TARRY__WORK], &length, &(int){0});
}

static void expand_reflectors(const tarry__workspace *space, int length) {
    const tarry__matrix_job *job = space->job;
    void *const *buffers = space->buffers;
    TARRY__LAPACK(space, TARRY__ORGQR, &job->rows, &(int){q_columns(job)},
                  &(int){reflector_count(job)}, buffers[TARRY__MATRIX], &job->rows,
                  buffers[TARRY__VALUES], buffers[TARRY__WORK], &length, &(int){0});
}

/* With no rows both outputs are empty, so there are some. */
static void plan_qr(tarry__workspace *space) {
    const tarry__matrix_job *job = space->job;
    space->lengths[TARRY__MATRIX] = job->rows * (int)tarry__larger(job->columns, q_columns(job));
    space->lengths[TARRY__VALUES] = reflector_count(job);
    find_reflectors(space, -1);
    const int first = tarry__asked_length(space, TARRY__WORK);
    expand_reflectors(space, -1);
    space->lengths[TARRY__WORK] =
        (int)tarry__larger(first, tarry__asked_length(space, TARRY__WORK));
}

/* R leaves the buffer together with some of the reflectors, which Q needs still. */
static void clear_below_diagonal(const tarry__workspace *space, int64_t rows, int64_t columns) {
    const tarry__view *r = &space->job->outputs[1];
    for (int64_t row = 1; row < rows; row++)
        memset(tarry__view_at(r, (space->index * rows + row) * columns), 0,
               (size_t)tarry__smaller(row, columns) * tarry__dtype_size(r->dtype));
}

static tarry__matrix_outcome run_qr(const tarry__workspace *space) {
    const tarry__matrix_job *job = space->job;
    void *matrix = space->buffers[TARRY__MATRIX];
    find_reflectors(space, space->lengths[TARRY__WORK]);
    tarry__store_matrix(space, 1, matrix, q_columns(job), job->columns, job->rows);
    clear_below_diagonal(space, q_columns(job), job->columns);
    expand_reflectors(space, space->lengths[TARRY__WORK]);
    tarry__store_matrix(space, 0, matrix, job->rows, q_columns(job), job->rows);
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__qr_driver = {plan_qr, run_qr, 4};
