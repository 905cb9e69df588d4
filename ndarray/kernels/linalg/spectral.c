/* Eigenvalues, singular values and least squares. Each `call_` function gives LAPACK's `info`, and
 * while the length of TARRY__WORK is -1 only asks for the lengths. */
#include "ndarray/kernels/linalg/spectral.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"

static bool is_complex(const tarry__workspace *space) {
    return tarry__is_complex(space->job->dtype);
}

static tarry_dtype real_dtype(const tarry__workspace *space) {
    return tarry__real_dtype(space->job->dtype);
}

static int shorter_side(const tarry__matrix_job *job) {
    return (int)tarry__smaller(job->rows, job->columns);
}

static int longer_side(const tarry__matrix_job *job) {
    return (int)tarry__larger(job->rows, job->columns);
}

/* Sizes order as their bits do, with the NaNs last. */
static double largest_part(const tarry__workspace *space, const void *numbers, int64_t count) {
    uint64_t wide = 0;
    uint32_t narrow = 0;
    count <<= is_complex(space);
    for (int64_t i = 0; real_dtype(space) == TARRY_F64 && i < count; i++) {
        uint64_t bits;
        memcpy(&bits, (const double *)numbers + i, sizeof bits);
        wide = (bits & INT64_MAX) > wide ? bits & INT64_MAX : wide;
    }
    for (int64_t i = 0; real_dtype(space) == TARRY_F32 && i < count; i++) {
        uint32_t bits;
        memcpy(&bits, (const float *)numbers + i, sizeof bits);
        narrow = (bits & INT32_MAX) > narrow ? bits & INT32_MAX : narrow;
    }
    double as_double;
    float as_float;
    memcpy(&as_double, &wide, sizeof wide);
    memcpy(&as_float, &narrow, sizeof narrow);
    return as_double + as_float;
}

static void scale_parts(const tarry__workspace *space, void *parts, int64_t count, double factor) {
    for (int64_t i = 0; factor != 1 && i < count; i++)
        tarry__set_part(space, parts, i, tarry__part_at(space, parts, i) * factor);
}

/* Gives what the numbers are to be multiplied by again: 0 if they are all zeros, and NaN if one is
 * not finite. They are halved if the size of a complex one might overflow, as LAPACK would then
 * scale them by infinity. */
static double bring_into_range(const tarry__workspace *space, void *numbers, int64_t count) {
    const double largest = largest_part(space, numbers, count);
    if (!isfinite(largest) || largest == 0)
        return largest * 0;
    if (!is_complex(space) || largest < (real_dtype(space) == TARRY_F64 ? DBL_MAX : FLT_MAX) / 2)
        return 1;
    scale_parts(space, numbers, 2 * count, 0.5);
    return 2;
}

static double load_in_range(const tarry__workspace *space, bool is_hermitian) {
    tarry__load_matrix(space, space->buffers[TARRY__MATRIX], space->job->rows);
    if (is_hermitian)
        tarry__clear_triangle(space, true);
    return bring_into_range(space, space->buffers[TARRY__MATRIX], space->lengths[TARRY__MATRIX]);
}

static void store_real_values(const tarry__workspace *space, size_t output, double scale) {
    void *values = space->buffers[TARRY__REAL_VALUES];
    scale_parts(space, values, shorter_side(space->job), scale);
    tarry__store_vector(space, output, values, real_dtype(space), shorter_side(space->job));
}

static void ask_for_lengths(tarry__workspace *space, int (*call)(const tarry__workspace *)) {
    space->lengths[TARRY__WORK] = -1;
    if (shorter_side(space->job) > 0)
        call(space);
    space->lengths[TARRY__WORK] = tarry__asked_length(space, TARRY__WORK);
}

static void take_other_lengths(tarry__workspace *space) {
    space->lengths[TARRY__REAL_WORK] = tarry__asked_length(space, TARRY__REAL_WORK);
    space->lengths[TARRY__INTEGER_WORK] = *(int *)space->buffers[TARRY__INTEGER_WORK];
}

static int call_syevd(const tarry__workspace *space) {
    const char *task = space->job->has_vectors ? "V" : "N";
    const int *n = &space->job->rows, *lengths = space->lengths;
    void *const *buffers = space->buffers;
    int info = 0;
    if (is_complex(space))
        TARRY__LAPACK(space, TARRY__SYEVD, task, "L", n, buffers[TARRY__MATRIX], n,
                      buffers[TARRY__REAL_VALUES], buffers[TARRY__WORK], &lengths[TARRY__WORK],
                      buffers[TARRY__REAL_WORK], &lengths[TARRY__REAL_WORK],
                      buffers[TARRY__INTEGER_WORK], &lengths[TARRY__INTEGER_WORK], &info);
    else
        TARRY__LAPACK(space, TARRY__SYEVD, task, "L", n, buffers[TARRY__MATRIX], n,
                      buffers[TARRY__REAL_VALUES], buffers[TARRY__WORK], &lengths[TARRY__WORK],
                      buffers[TARRY__INTEGER_WORK], &lengths[TARRY__INTEGER_WORK], &info);
    return info;
}

static void plan_eigh(tarry__workspace *space) {
    space->lengths[TARRY__REAL_VALUES] = space->job->rows;
    ask_for_lengths(space, call_syevd);
    take_other_lengths(space);
}

static tarry__matrix_outcome run_eigh(const tarry__workspace *space) {
    const int n = space->job->rows;
    const double scale = load_in_range(space, true);
    if (isnan(scale))
        return TARRY__NOT_FINITE;
    if (call_syevd(space))
        return TARRY__NOT_CONVERGED;
    store_real_values(space, 0, scale);
    if (space->job->has_vectors)
        tarry__store_matrix(space, 1, space->buffers[TARRY__MATRIX], n, n, n);
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__eigh_driver = {plan_eigh, run_eigh, 12};

/* How many singular vectors there are on a side of that length. */
static int vector_count(const tarry__matrix_job *job, int length) {
    return !job->has_vectors ? 0 : job->is_full ? length : shorter_side(job);
}

static int call_gesdd(const tarry__workspace *space) {
    const tarry__matrix_job *job = space->job;
    const char *task = !job->has_vectors ? "N" : job->is_full ? "A" : "S";
    const int *m = &job->rows, right_pitch = (int)tarry__larger(1, vector_count(job, job->columns));
    void *const *buffers = space->buffers;
    int info = 0;
    if (is_complex(space))
        TARRY__LAPACK(space, TARRY__GESDD, task, m, &job->columns, buffers[TARRY__MATRIX], m,
                      buffers[TARRY__REAL_VALUES], buffers[TARRY__LEFT], m, buffers[TARRY__RIGHT],
                      &right_pitch, buffers[TARRY__WORK], &space->lengths[TARRY__WORK],
                      buffers[TARRY__REAL_WORK], buffers[TARRY__INTEGER_WORK], &info);
    else
        TARRY__LAPACK(space, TARRY__GESDD, task, m, &job->columns, buffers[TARRY__MATRIX], m,
                      buffers[TARRY__REAL_VALUES], buffers[TARRY__LEFT], m, buffers[TARRY__RIGHT],
                      &right_pitch, buffers[TARRY__WORK], &space->lengths[TARRY__WORK],
                      buffers[TARRY__INTEGER_WORK], &info);
    return info;
}

static void plan_svd(tarry__workspace *space) {
    const tarry__matrix_job *job = space->job;
    const int k = shorter_side(job);
    space->lengths[TARRY__LEFT] = job->rows * vector_count(job, job->rows);
    space->lengths[TARRY__RIGHT] = vector_count(job, job->columns) * job->columns;
    space->lengths[TARRY__REAL_VALUES] = k;
    space->lengths[TARRY__INTEGER_WORK] = 8 * k;
    if (is_complex(space))
        space->lengths[TARRY__REAL_WORK] =
            k *
            (job->has_vectors ? (int)tarry__larger(5 * k, 2 * longer_side(job) + 2 * k) + 7 : 7);
    ask_for_lengths(space, call_gesdd);
}

/* An empty matrix is one of zeros too. The gradient of det counts on their being quick. */
static tarry__matrix_outcome run_svd(const tarry__workspace *space) {
    const tarry__matrix_job *job = space->job;
    const int left = vector_count(job, job->rows), right = vector_count(job, job->columns);
    void *const *buffers = space->buffers;
    const double scale = load_in_range(space, false);
    if (isnan(scale))
        return TARRY__NOT_FINITE;
    if (scale == 0) {
        memset(buffers[TARRY__REAL_VALUES], 0,
               (size_t)shorter_side(job) * tarry__dtype_size(real_dtype(space)));
        tarry__fill_identity(space, buffers[TARRY__LEFT], job->rows, left);
        tarry__fill_identity(space, buffers[TARRY__RIGHT], right, job->columns);
    } else if (call_gesdd(space)) {
        return TARRY__NOT_CONVERGED;
    }
    store_real_values(space, job->has_vectors, scale);
    if (job->has_vectors) {
        tarry__store_matrix(space, 0, buffers[TARRY__LEFT], job->rows, left, job->rows);
        tarry__store_matrix(space, 2, buffers[TARRY__RIGHT], right, job->columns, right);
    }
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__svd_driver = {plan_svd, run_svd, 24};

/* LAPACK needs at least one right side. */
static int side_count(const tarry__matrix_job *job) {
    return (int)tarry__larger(1, job->sides);
}

/* It reads a tolerance of 0 or of 1 and more as its default. The rank goes to TARRY__LEFT. */
static int call_gelsd(const tarry__workspace *space) {
    const tarry__matrix_job *job = space->job;
    const int *m = &job->rows, sides = side_count(job), pitch = longer_side(job);
    const bool is_double = real_dtype(space) == TARRY_F64;
    const double wide = fmin(fmax(job->tolerance, DBL_MIN), nextafter(1, 0));
    const float narrow = (float)fmin(fmax(job->tolerance, FLT_MIN), nextafterf(1, 0));
    const void *tolerance = is_double ? (const void *)&wide : &narrow;
    void *const *buffers = space->buffers;
    int info = 0;
    if (is_complex(space))
        TARRY__LAPACK(space, TARRY__GELSD, m, &job->columns, &sides, buffers[TARRY__MATRIX], m,
                      buffers[TARRY__RIGHT], &pitch, buffers[TARRY__REAL_VALUES], tolerance,
                      buffers[TARRY__LEFT], buffers[TARRY__WORK], &space->lengths[TARRY__WORK],
                      buffers[TARRY__REAL_WORK], buffers[TARRY__INTEGER_WORK], &info);
    else
        TARRY__LAPACK(space, TARRY__GELSD, m, &job->columns, &sides, buffers[TARRY__MATRIX], m,
                      buffers[TARRY__RIGHT], &pitch, buffers[TARRY__REAL_VALUES], tolerance,
                      buffers[TARRY__LEFT], buffers[TARRY__WORK], &space->lengths[TARRY__WORK],
                      buffers[TARRY__INTEGER_WORK], &info);
    return info;
}

static void plan_lstsq(tarry__workspace *space) {
    space->lengths[TARRY__LEFT] = 1;
    space->lengths[TARRY__RIGHT] = longer_side(space->job) * side_count(space->job);
    space->lengths[TARRY__REAL_VALUES] = shorter_side(space->job);
    ask_for_lengths(space, call_gelsd);
    take_other_lengths(space);
}

/* LAPACK scales all right sides by their largest number, so one that is not finite spoils all. */
static tarry__matrix_outcome run_lstsq(const tarry__workspace *space) {
    const tarry__matrix_job *job = space->job;
    const int length = space->lengths[TARRY__RIGHT];
    const size_t bytes = (size_t)length * tarry__dtype_size(job->dtype);
    void *sides = memset(space->buffers[TARRY__RIGHT], 0, bytes);
    int *rank = space->buffers[TARRY__LEFT];
    tarry__load_sides(space, sides, longer_side(job));
    const double scale = load_in_range(space, false);
    const double side_scale = bring_into_range(space, sides, length);
    if (isnan(scale))
        return TARRY__NOT_FINITE;
    if (isnan(side_scale) || job->rows == 0)
        memset(sides, 0, bytes);
    *rank = 0;
    if (shorter_side(job) > 0 && call_gelsd(space))
        return TARRY__NOT_CONVERGED;
    scale_parts(space, sides, (int64_t)length << is_complex(space),
                scale == 0 ? side_scale : side_scale / scale);
    tarry__store_matrix(space, 0, sides, job->columns, job->sides, longer_side(job));
    tarry__store_vector(space, 1, rank, TARRY_I32, 1);
    store_real_values(space, 2, scale);
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__lstsq_driver = {plan_lstsq, run_lstsq, 12};

/* The real routine gives the imaginary parts in TARRY__REAL_WORK. */
static int call_geev(const tarry__workspace *space) {
    const char *task = space->job->has_vectors ? "V" : "N";
    const int *n = &space->job->rows;
    void *const *buffers = space->buffers;
    int info = 0;
    if (is_complex(space))
        TARRY__LAPACK(space, TARRY__GEEV, "N", task, n, buffers[TARRY__MATRIX], n,
                      buffers[TARRY__VALUES], buffers[TARRY__LEFT], n, buffers[TARRY__RIGHT], n,
                      buffers[TARRY__WORK], &space->lengths[TARRY__WORK], buffers[TARRY__REAL_WORK],
                      &info);
    else
        TARRY__LAPACK(space, TARRY__GEEV, "N", task, n, buffers[TARRY__MATRIX], n,
                      buffers[TARRY__VALUES], buffers[TARRY__REAL_WORK], buffers[TARRY__LEFT], n,
                      buffers[TARRY__RIGHT], n, buffers[TARRY__WORK], &space->lengths[TARRY__WORK],
                      &info);
    return info;
}

static void plan_eig(tarry__workspace *space) {
    const int n = space->job->rows;
    space->lengths[TARRY__RIGHT] = space->job->has_vectors ? n * n : 0;
    space->lengths[TARRY__VALUES] = n;
    space->lengths[TARRY__REAL_WORK] = 2 * n;
    ask_for_lengths(space, call_geev);
}

/* The vectors of a conjugate pair come as two columns: the first one's real and imaginary parts. */
static void store_real_eig(const tarry__workspace *space) {
    const tarry__matrix_job *job = space->job;
    const int64_t n = job->rows;
    const void *vectors = space->buffers[TARRY__RIGHT];
    for (int64_t j = 0; j < n; j++) {
        const double imaginary = tarry__part_at(space, space->buffers[TARRY__REAL_WORK], j);
        void *to = tarry__view_at(&job->outputs[0], space->index * n + j);
        tarry__set_part(space, to, 0, tarry__part_at(space, space->buffers[TARRY__VALUES], j));
        tarry__set_part(space, to, 1, imaginary);
    }
    for (int64_t i = 0; job->has_vectors && i < n; i++) {
        void *row = tarry__view_at(&job->outputs[1], (space->index * n + i) * n);
        for (int64_t j = 0; j < n; j++) {
            const bool is_pair =
                j + 1 < n && tarry__part_at(space, space->buffers[TARRY__REAL_WORK], j) != 0;
            const double real = tarry__part_at(space, vectors, j * n + i);
            const double imaginary = is_pair ? tarry__part_at(space, vectors, (j + 1) * n + i) : 0;
            tarry__set_part(space, row, 2 * j, real);
            tarry__set_part(space, row, 2 * j + 1, imaginary);
            j += is_pair;
            tarry__set_part(space, row, 2 * j, real);
            tarry__set_part(space, row, 2 * j + 1, is_pair ? -imaginary : 0);
        }
    }
}

static tarry__matrix_outcome run_eig(const tarry__workspace *space) {
    const int n = space->job->rows;
    const double scale = load_in_range(space, false);
    if (isnan(scale))
        return TARRY__NOT_FINITE;
    if (call_geev(space))
        return TARRY__NOT_CONVERGED;
    if (!is_complex(space)) {
        store_real_eig(space);
        return TARRY__MATRIX_DONE;
    }
    scale_parts(space, space->buffers[TARRY__VALUES], 2 * (int64_t)n, scale);
    tarry__store_vector(space, 0, space->buffers[TARRY__VALUES], space->job->dtype, n);
    if (space->job->has_vectors)
        tarry__store_matrix(space, 1, space->buffers[TARRY__RIGHT], n, n, n);
    return TARRY__MATRIX_DONE;
}

const tarry__matrix_driver tarry__eig_driver = {plan_eig, run_eig, 40};
