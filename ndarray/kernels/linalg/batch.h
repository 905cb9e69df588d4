/* Runs a LAPACK driver on each matrix of a batch.
 *
 * A matrix is copied into aligned scratch, by columns and in the dtype to compute in, and its
 * results are copied out. So neither its strides nor its place in the batch change a bit. */
#ifndef TARRY_KERNELS_LINALG_BATCH_H
#define TARRY_KERNELS_LINALG_BATCH_H

#include "engine/system/lapack.h"
#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

typedef enum {
    TARRY__MATRIX_DONE,
    TARRY__SINGULAR,
    TARRY__INDEFINITE,
    TARRY__NOT_FINITE,
    TARRY__NOT_CONVERGED,
    TARRY__MATRIX_OUTCOMES
} tarry__matrix_outcome;

/* A thread's buffers. The first ones hold numbers of the job's dtype. */
typedef enum {
    TARRY__MATRIX,
    TARRY__LEFT,
    TARRY__RIGHT,
    TARRY__VALUES,
    TARRY__WORK,
    TARRY__REAL_VALUES,
    TARRY__REAL_WORK,
    TARRY__INTEGER_WORK,
    TARRY__BUFFER_COUNT
} tarry__matrix_buffer;

/* The first input holds the matrices, and a second their right sides, or one vector for them all.
 * The inputs broadcast to the batch. The outputs are dense, and not all empty. Every count that
 * LAPACK is told or works out fits 32 bits. */
typedef struct {
    const tarry__view *inputs, *outputs;
    const int64_t *batch_shape;
    size_t batch_ndim;
    tarry_dtype dtype; /* to compute in */
    int rows, columns, sides;
    bool is_upper, has_unit_diagonal; /* of a triangular matrix */
    bool has_vectors, is_full;        /* full vectors make square matrices */
    double tolerance;
} tarry__matrix_job;

/* One thread's work on one matrix. */
typedef struct {
    const tarry__matrix_job *job;
    const tarry__team *team; /* for copies */
    int64_t index;           /* in the batch */
    int lengths[TARRY__BUFFER_COUNT];
    void *buffers[TARRY__BUFFER_COUNT];
} tarry__workspace;

typedef struct {
    /* Sets the lengths, of which TARRY__MATRIX has that of a dense matrix already. Meanwhile each
     * buffer has one element, for LAPACK's answer to a query. */
    void (*plan)(tarry__workspace *space);
    tarry__matrix_outcome (*run)(const tarry__workspace *space); /* the matrix may be empty */
    int cost;                                                    /* in LU factorisations, roughly */
} tarry__matrix_driver;

typedef struct {
    tarry__matrix_outcome outcome;
    int64_t index;
} tarry__matrix_failure;

/* Whether its matrices go one at a time, on LAPACK's own threads. */
bool tarry__matrix_job_is_large(const tarry__matrix_job *job);

/* About how many multiply-adds of a product would take as long as one matrix. */
double tarry__matrix_work(const tarry__matrix_job *job, const tarry__matrix_driver *driver);

/* Gives false for lack of scratch, and otherwise the first failure in the batch, if any. */
bool tarry__run_batch(const tarry__team *team, const tarry__matrix_job *job,
                      const tarry__matrix_driver *driver, tarry__matrix_failure *failure);

/* The rest is for drivers. A pitch is the distance between two columns. */

#define TARRY__LAPACK(space, routine, ...)                                                         \
    tarry__lapack_call(routine, tarry__is_complex((space)->job->dtype),                            \
                       tarry__real_dtype((space)->job->dtype) == TARRY_F64,                        \
                       (const void *[TARRY__LAPACK_ARGUMENTS]){__VA_ARGS__})

void tarry__load_matrix(const tarry__workspace *space, void *to, int pitch);
void tarry__load_sides(const tarry__workspace *space, void *to, int pitch);

void tarry__store_matrix(const tarry__workspace *space, size_t output, const void *from, int rows,
                         int columns, int pitch);

void tarry__store_vector(const tarry__workspace *space, size_t output, const void *from,
                         tarry_dtype dtype, int length);

/* Clears what lies above the diagonal of TARRY__MATRIX, which is square, or below it. */
void tarry__clear_triangle(const tarry__workspace *space, bool is_above);

void tarry__fill_identity(const tarry__workspace *space, void *to, int rows, int columns);

/* Parts are the real numbers of a buffer, of which a complex element has two. */
static inline double tarry__part_at(const tarry__workspace *space, const void *from, int64_t at) {
    return tarry__real_dtype(space->job->dtype) == TARRY_F64 ? ((const double *)from)[at]
                                                             : ((const float *)from)[at];
}

static inline void tarry__set_part(const tarry__workspace *space, void *to, int64_t at,
                                   double value) {
    if (tarry__real_dtype(space->job->dtype) == TARRY_F64)
        ((double *)to)[at] = value;
    else
        ((float *)to)[at] = (float)value;
}

/* The length that LAPACK has asked for in a buffer of numbers. */
int tarry__asked_length(const tarry__workspace *space, tarry__matrix_buffer buffer);

#endif
