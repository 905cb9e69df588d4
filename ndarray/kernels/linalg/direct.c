/* Cholesky's, the LU and the QR factorisation, and what follows from them.
 *
 * OpenBLAS's own potrf, getrf and trtrs each take a lock for their buffer, which for small matrices
 * makes two threads slower than one. LAPACK's routines for bands take none, and a matrix is a band
 * of full width whose pitch is one more. */
#include "ndarray/kernels/linalg/direct.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/linalg/substitution.h"

enum {
    DOUBTFUL_EPSILONS = 256,
    MOST_SMALL_CHOLESKY = 24,
    MOST_SMALL = 31 /* rows, and right sides */
};

static void plan_nothing(tarry__workspace *space) {
    (void)space;
}

static void transpose_reals(const tarry__workspace *space, void *matrix, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < i; j++) {
            const double other = tarry__part_at(space, matrix, j * n + i);
            tarry__set_part(space, matrix, j * n + i, tarry__part_at(space, matrix, i * n + j));
            tarry__set_part(space, matrix, i * n + j, other);
        }
    }
}

/* Only a real, lower band is free of the lock. */
static tarry__matrix_outcome run_cholesky(const tarry__workspace *space) {
    const int n = space->job->rows;
    const bool is_upper = space->job->is_upper;
    const bool is_band = n <= MOST_SMALL_CHOLESKY && !tarry__is_complex(space->job->dtype);
    void *matrix = space->buffers[TARRY__MATRIX];
    int info = 0;
    tarry__load_matrix(space, matrix, n);
    if (is_band && is_upper)
        transpose_reals(space, matrix, n);
    if (is_band)
        TARRY__LAPACK(space, TARRY__PBTF2, "L", &n, &(int){n - 1}, matrix, &(int){n + 1}, &info);
    else
        TARRY__LAPACK(space, TARRY__POTRF, is_upper ? "U" : "L", &n, matrix, &n, &info);
    if (info)
        return TARRY__INDEFINITE;
    if (is_band && is_upper)
        transpose_reals(space, matrix, n);
    tarry__clear_triangle(space, !is_upper);
    tarry__store_matrix(space, 0, matrix, n, n, n);
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__cholesky_driver = {plan_nothing, run_cholesky, 1};

static bool is_small(const tarry__matrix_job *job) {
    return job->rows > 0 && job->rows <= MOST_SMALL && job->sides <= MOST_SMALL;
}

/* A band has room above each column for what its swaps may fill in. */
static void plan_lu(tarry__workspace *space) {
    const int n = space->job->rows;
    space->lengths[TARRY__MATRIX] = is_small(space->job) ? 3 * n * (n + 1) : n * n;
    space->lengths[TARRY__RIGHT] = n * space->job->sides;
    space->lengths[TARRY__INTEGER_WORK] = n;
}

static inline double diagonal_part(const tarry__workspace *space, const tarry__triangle *triangle,
                                   int64_t i, int part) {
    const bool is_complex = tarry__is_complex(space->job->dtype);
    return part > is_complex ? 0
                             : tarry__part_at(space, triangle->columns,
                                              (i * (triangle->pitch + 1) << is_complex) + part);
}

static inline double diagonal_size(const tarry__workspace *space, const tarry__triangle *triangle,
                                   int64_t i) {
    return fabs(diagonal_part(space, triangle, i, 0)) + fabs(diagonal_part(space, triangle, i, 1));
}

/* Whether no pivot is mere rounding, or so small that its reciprocal may have overflowed. */
static bool has_sound_pivots(const tarry__workspace *space, const tarry__triangle *upper) {
    const bool is_double = tarry__real_dtype(space->job->dtype) == TARRY_F64;
    double least = INFINITY, most = 0;
    for (int64_t i = 0; i < upper->size; i++) {
        const double size = diagonal_size(space, upper, i);
        least = size < least ? size : least;
        most = size > most ? size : most;
    }
    return least >= (is_double ? DBL_MIN : FLT_MIN) &&
           least >= most * DOUBTFUL_EPSILONS * (is_double ? DBL_EPSILON : FLT_EPSILON);
}

/* The lower triangle lies beside the upper one. Gives false for a matrix that is not small, or is
 * doubtful: getrf then says whether it is singular, as it does for NumPy. */
static bool factor_as_band(const tarry__workspace *space, tarry__triangle *upper) {
    const tarry_dtype dtype = space->job->dtype;
    const int n = space->job->rows, width = n - 1;
    if (!is_small(space->job))
        return false;
    char *band = space->buffers[TARRY__MATRIX];
    void *matrix = band + 2 * (size_t)width * tarry__dtype_size(dtype);
    *upper = (tarry__triangle){matrix, n, 3 * n, .is_upper = true};
    tarry__load_matrix(space, matrix, upper->pitch);
    TARRY__LAPACK(space, TARRY__GBTF2, &n, &n, &width, &width, band, &(int){upper->pitch + 1},
                  space->buffers[TARRY__INTEGER_WORK], &(int){0});
    return has_sound_pivots(space, upper);
}

static tarry__matrix_outcome solve_loaded(const tarry__workspace *space) {
    const int n = space->job->rows, count = space->job->sides;
    void *sides = space->buffers[TARRY__RIGHT], *pivots = space->buffers[TARRY__INTEGER_WORK];
    tarry__triangle upper;
    int info = 0;
    if (!factor_as_band(space, &upper)) {
        void *matrix = space->buffers[TARRY__MATRIX];
        tarry__load_matrix(space, matrix, n);
        TARRY__LAPACK(space, TARRY__GESV, &n, &count, matrix, &n, pivots, sides, &n, &info);
    } else {
        const tarry__triangle lower = {upper.columns, n, upper.pitch, .has_unit_diagonal = true,
                                       .pivots = pivots};
        tarry__substitute(space->job->dtype, &lower, sides, count);
        tarry__substitute(space->job->dtype, &upper, sides, count);
    }
    if (info)
        return TARRY__SINGULAR;
    tarry__store_matrix(space, 0, sides, n, count, n);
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

const tarry__matrix_driver tarry__solve_driver = {plan_lu, run_solve, 1};
const tarry__matrix_driver tarry__inv_driver = {plan_lu, run_inv, 1};

static tarry__matrix_outcome run_triangular(const tarry__workspace *space) {
    const tarry__matrix_job *job = space->job;
    const int n = job->rows;
    void *matrix = space->buffers[TARRY__MATRIX], *sides = space->buffers[TARRY__RIGHT];
    const tarry__triangle triangle = {matrix, n, n, job->is_upper, job->has_unit_diagonal, NULL};
    tarry__load_matrix(space, matrix, n);
    for (int64_t i = 0; !job->has_unit_diagonal && i < n; i++) {
        if (diagonal_size(space, &triangle, i) == 0)
            return TARRY__SINGULAR;
    }
    tarry__load_sides(space, sides, n);
    int info = 0;
    if (is_small(job))
        tarry__substitute(job->dtype, &triangle, sides, job->sides);
    else
        TARRY__LAPACK(space, TARRY__TRTRS, job->is_upper ? "U" : "L", "N",
                      job->has_unit_diagonal ? "U" : "N", &n, &job->sides, matrix, &n, sides, &n,
                      &info);
    if (info)
        return TARRY__SINGULAR;
    tarry__store_matrix(space, 0, sides, n, job->sides, n);
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__triangular_driver = {plan_lu, run_triangular, 1};

/* A number with an exponent of its own, so that a product leaves the range only if its end does. */
typedef struct {
    double parts[2];
    int64_t exponent;
} scaled;

static inline scaled tamed(scaled x) {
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
    tarry__triangle upper = {0};
    int info = 0;
    if (n > 0 && !factor_as_band(space, &upper)) {
        void *matrix = space->buffers[TARRY__MATRIX];
        upper = (tarry__triangle){matrix, n, n, .is_upper = true};
        tarry__load_matrix(space, matrix, n);
        TARRY__LAPACK(space, TARRY__GETRF, &n, &n, matrix, &n, pivots, &info);
    }
    scaled product = {.parts = {1, 0}};
    for (int64_t i = 0; i < n; i++) {
        const double sign = pivots[i] == i + 1 ? 1 : -1;
        const scaled pivot = tamed((scaled){.parts = {sign * diagonal_part(space, &upper, i, 0),
                                                      sign * diagonal_part(space, &upper, i, 1)}});
        const double *a = product.parts, *b = pivot.parts;
        product = tamed((scaled){{a[0] * b[0] - a[1] * b[1], //
                                  is_complex ? a[0] * b[1] + a[1] * b[0] : 0},
                                 product.exponent + pivot.exponent});
    }
    product.parts[0] += 0.0; /* no zero is negative */
    return product;
}

/* A real output takes only the first part. */
static inline void store_number(const tarry__workspace *space, size_t output,
                                const double parts[2]) {
    const tarry__view *to = &space->job->outputs[output];
    if (tarry__compute_dtype(to->dtype) != to->dtype) {
        tarry__store_vector(space, output, parts, TARRY_F64, 1);
        return;
    }
    for (int64_t i = 0; i <= tarry__is_complex(to->dtype); i++)
        tarry__set_part(space, tarry__view_at(to, space->index), i, parts[i]);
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
    store_number(space, 1, (const double[2]){logarithm});
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__det_driver = {plan_lu, run_det, 1};
const tarry__matrix_driver tarry__slogdet_driver = {plan_lu, run_slogdet, 1};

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
    tarry__load_matrix(space, matrix, job->rows);
    find_reflectors(space, space->lengths[TARRY__WORK]);
    tarry__store_matrix(space, 1, matrix, q_columns(job), job->columns, job->rows);
    clear_below_diagonal(space, q_columns(job), job->columns);
    expand_reflectors(space, space->lengths[TARRY__WORK]);
    tarry__store_matrix(space, 0, matrix, job->rows, q_columns(job), job->rows);
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__qr_driver = {plan_qr, run_qr, 4};
