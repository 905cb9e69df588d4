/* The ops that LAPACK computes. */
#include <inttypes.h>
#include <math.h>

#include "engine/system/thread.h"
#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/linalg/direct.h"
#include "ndarray/kernels/linalg/spectral.h"
#include "ndarray/ops/linalg/matrices.h"

enum {
    /* OpenBLAS keeps the tables of its threads on its caller's stack. */
    THREADED_STACK_BYTES = 1 << 20,
    /* The most elements of workspace for each row or column, beside those that are counted. */
    WORK_PER_LINE = 512,
};

typedef enum {
    CHOLESKY,
    DET,
    EIG,
    EIGH,
    EIGVALS,
    EIGVALSH,
    INV,
    LSTSQ,
    QR,
    SLOGDET,
    SOLVE,
    SOLVE_TRIANGULAR,
    SVD,
    SVDVALS
} variant;

/* Each result is a letter for its dtype (the Same, Real, Complex or Integer), and then one for each
 * axis after the batch: the input's m rows and n columns, the fewer k of the two, u and v for k or
 * if the vectors are full for m and n, and s for the right sides unless they are a vector. */
static const struct {
    const tarry__matrix_driver *driver;
    bool is_square;
    const char *results[3];
    int work_per_square, work_per_element; /* of workspace, by k * k and by m * n */
} kinds[] = {
    [CHOLESKY] = {&tarry__cholesky_driver, true, .results = {"Snn"}},
    [DET] = {&tarry__det_driver, true, .results = {"S"}},
    [EIG] = {&tarry__eig_driver, true, .results = {"Cn", "Cnn"}},
    [EIGH] = {&tarry__eigh_driver, true, .results = {"Rn", "Snn"}, 2},
    [EIGVALS] = {&tarry__eig_driver, true, .results = {"Cn"}},
    [EIGVALSH] = {&tarry__eigh_driver, true, .results = {"Rn"}},
    [INV] = {&tarry__inv_driver, true, .results = {"Snn"}},
    [LSTSQ] = {&tarry__lstsq_driver, false, .results = {"Sns", "I", "Rk"}, 1, 1},
    [QR] = {&tarry__qr_driver, false, .results = {"Smu", "Sun"}},
    [SLOGDET] = {&tarry__slogdet_driver, true, .results = {"S", "R"}},
    [SOLVE] = {&tarry__solve_driver, true, .results = {"Sns"}},
    [SOLVE_TRIANGULAR] = {&tarry__triangular_driver, true, .results = {"Sns"}},
    [SVD] = {&tarry__svd_driver, false, .results = {"Smu", "Rk", "Svn"}, 3, 2},
    [SVDVALS] = {&tarry__svd_driver, false, .results = {"Rk"}},
};

static variant variant_of(const tarry__call *call) {
    return (variant)call->rules->variant;
}

static bool is_full(const tarry__call *call) {
    return (variant_of(call) == QR || variant_of(call) == SVD) && call->attrs[0].integer;
}

static int64_t length_of(const tarry__call *call, char axis) {
    const int64_t rows = tarry__rows_of(call->inputs), columns = tarry__columns_of(call->inputs);
    if (axis == 's' && call->input_count == 1)
        return variant_of(call) == INV ? rows : 0;
    if (axis == 's')
        return call->inputs[1].ndim == 1 ? 1 : tarry__columns_of(&call->inputs[1]);
    if (axis == 'm' || (axis == 'u' && is_full(call)))
        return rows;
    return axis == 'n' || (axis == 'v' && is_full(call)) ? columns : tarry__smaller(rows, columns);
}

static tarry_dtype promoted_dtype(const tarry__call *call) {
    return tarry_dtype_promote(tarry__inexact_dtype(call->inputs[0].dtype),
                               tarry__inexact_dtype(call->inputs[call->input_count - 1].dtype));
}

static tarry_error *find_batch(const tarry__call *call, tarry__layout *batch) {
    const tarry__view *x = call->inputs, *sides = &call->inputs[1];
    tarry__layout_set(batch, promoted_dtype(call), x->shape, x->ndim - 2);
    if (call->input_count == 1)
        return NULL;
    if (sides->ndim == 0 ||
        (sides->ndim == 1 ? sides->shape[0] : tarry__rows_of(sides)) != tarry__rows_of(x))
        return tarry__invalid("right sides of shape %s do not fit matrices of shape %s",
                              TARRY__SHAPE(sides), TARRY__SHAPE(x));
    if (sides->ndim > 2 && !tarry__broadcast_with(batch, sides->shape, sides->ndim - 2))
        return tarry__invalid("the batches of shapes %s and %s do not broadcast", TARRY__SHAPE(x),
                              TARRY__SHAPE(sides));
    return NULL;
}

/* LAPACK works out the size of its workspace in 32 bits, and does not notice an overflow. */
static tarry_error *check_size(const tarry__call *call) {
    const variant which = variant_of(call);
    const double m = (double)length_of(call, 'm'), n = (double)length_of(call, 'n');
    const double k = fmin(m, n), sides = (double)length_of(call, 's');
    const double u = (double)length_of(call, 'u'), v = (double)length_of(call, 'v');
    const double largest =
        fmax(fmax(m * fmax(n, u), fmax(m, n) * fmax(sides, 1)), which == SVD ? v * n : 0);
    const double work = kinds[which].work_per_square * k * k +
                        kinds[which].work_per_element * m * n + WORK_PER_LINE * (k + u) +
                        (which == LSTSQ ? (3 * k + 64) * sides : 0) +
                        (which == QR || which == LSTSQ ? 64 * n : 64 * v);
    if (fmax(largest, work) <= INT32_MAX)
        return NULL;
    return tarry__errorf(TARRY_ERR_LIMIT,
                         "shape %s needs more than 2^31 elements in one matrix or workspace, which "
                         "LAPACK cannot count",
                         TARRY__SHAPE(&call->inputs[sides > n]));
}

static tarry_dtype result_dtype(char letter, tarry_dtype dtype) {
    if (letter == 'R')
        return tarry__real_dtype(dtype);
    return letter == 'C' ? tarry__complex_dtype(dtype) : letter == 'I' ? TARRY_I64 : dtype;
}

static tarry_error *infer(const tarry__call *call, tarry__layout *results) {
    tarry__layout batch;
    tarry_error *error = tarry__check_matrices(call->inputs, kinds[variant_of(call)].is_square);
    if (error || (error = find_batch(call, &batch)) || (error = check_size(call)))
        return error;
    if (variant_of(call) == LSTSQ && call->attrs[0].kind &&
        !(call->attrs[0].real >= 0 && call->attrs[0].real < 1))
        return tarry__invalid("rtol is %g, but must be at least 0 and below 1",
                              call->attrs[0].real);
    for (size_t i = 0; i < call->op->output_count; i++) {
        const char *letters = kinds[variant_of(call)].results[i];
        tarry__layout *result = &results[i];
        tarry__layout_set(result, result_dtype(*letters, batch.dtype), batch.shape, batch.ndim);
        while (*++letters && (*letters != 's' || call->inputs[1].ndim > 1))
            result->shape[result->ndim++] = length_of(call, *letters);
    }
    const char *fault = tarry__lapack_load();
    return fault ? tarry__errorf(TARRY_ERR_UNSUPPORTED, "%s", fault) : NULL;
}

static tarry__matrix_job job_of(const tarry__call *call) {
    const variant which = variant_of(call);
    const tarry_value *attrs = call->attrs;
    const size_t ndim = call->inputs[0].ndim, other = call->inputs[call->input_count - 1].ndim;
    tarry__matrix_job job = {.inputs = call->inputs,
                             .outputs = call->outputs,
                             .batch_shape = call->outputs->shape,
                             .batch_ndim = (ndim > other ? ndim : other) - 2,
                             .dtype = tarry__compute_dtype(promoted_dtype(call)),
                             .rows = (int)length_of(call, 'm'),
                             .columns = (int)length_of(call, 'n'),
                             .sides = (int)length_of(call, 's'),
                             .has_vectors = call->op->output_count > 1,
                             .is_full = is_full(call)};
    if (which == CHOLESKY)
        job.is_upper = attrs[0].integer;
    if (which == SOLVE_TRIANGULAR) {
        job.is_upper = !attrs[0].integer;
        job.has_unit_diagonal = attrs[1].integer;
    }
    if (which == LSTSQ)
        job.tolerance =
            attrs[0].kind ? attrs[0].real : fmax(job.rows, job.columns) * tarry__epsilon(job.dtype);
    return job;
}

static tarry_error *report(const tarry__matrix_job *job, tarry__matrix_failure failure) {
    static const char *const causes[] = {[TARRY__SINGULAR] = "is singular",
                                         [TARRY__INDEFINITE] = "is not positive definite",
                                         [TARRY__NOT_FINITE] = "holds a NaN or an infinity",
                                         [TARRY__NOT_CONVERGED] = "did not converge"};
    int64_t index[TARRY_MAX_NDIM];
    for (size_t axis = job->batch_ndim; axis-- > 0; failure.index /= job->batch_shape[axis])
        index[axis] = failure.index % job->batch_shape[axis];
    return tarry__about(TARRY_ABOUT_MATRIX,
                        job->batch_ndim == 0
                            ? tarry__invalid("the matrix %s", causes[failure.outcome])
                            : tarry__invalid("the matrix at index %s of the batch %s",
                                             tarry__format_shape(index, job->batch_ndim).text,
                                             causes[failure.outcome]));
}

static tarry_error *run(tarry__call *call) {
    const tarry__matrix_job job = job_of(call);
    if (tarry__matrix_job_is_large(&job) && !tarry__thread_has_stack(THREADED_STACK_BYTES))
        return tarry__errorf(TARRY_ERR_LIMIT, "a worker's stack is too small for a large matrix; "
                                              "raise `ulimit -s` to 2048");
    tarry__matrix_failure failure;
    if (!tarry__run_batch(call->team, &job, kinds[variant_of(call)].driver, &failure))
        return tarry__no_memory();
    return failure.outcome == TARRY__MATRIX_DONE ? NULL : report(&job, failure);
}

static double work(const tarry__call *call) {
    const tarry__matrix_job job = job_of(call);
    return (double)tarry__shape_size(job.batch_shape, job.batch_ndim) *
           tarry__matrix_work(&job, kinds[variant_of(call)].driver);
}

#define BY_LAPACK(which)                                                                           \
    .infer = infer, .work = work, .flags = TARRY__HEAVY | TARRY__MAY_BLOCK, .variant = (which)

TARRY__OP(linalg_cholesky, OTHER, "x: any, /, *, upper: bool = false",
          "Gives the Cholesky factors of positive definite matrices, from the same triangle.") = {
    .run = run, BY_LAPACK(CHOLESKY)};

TARRY__OP(linalg_det, OTHER, "x: any, /",
          "Gives the determinants of square matrices.") = {.run = run, BY_LAPACK(DET)};

TARRY__OP(linalg_eig, OTHER, "x: any, / -> eigenvalues, eigenvectors",
          "Gives the eigenvalues of square matrices, and unit eigenvectors as columns. Both are "
          "complex.") = {.run = run, BY_LAPACK(EIG)};

TARRY__OP(linalg_eigh, OTHER, "x: any, / -> eigenvalues, eigenvectors",
          "Gives the rising eigenvalues of Hermitian matrices, from their lower triangles, and "
          "orthonormal eigenvectors as columns.") = {.run = run, BY_LAPACK(EIGH)};

TARRY__OP(linalg_eigvals, OTHER, "x: any, /",
          "Gives the complex eigenvalues of square matrices.") = {.run = run, BY_LAPACK(EIGVALS)};

TARRY__OP(linalg_eigvalsh, OTHER, "x: any, /",
          "Gives the rising eigenvalues of Hermitian matrices, from their lower triangles.") = {
    .run = run, BY_LAPACK(EIGVALSH)};

TARRY__OP(linalg_inv, OTHER, "x: any, /",
          "Gives the inverses of square matrices.") = {.run = run, BY_LAPACK(INV)};

TARRY__OP(linalg_lstsq, OTHER,
          "x1: any, x2: any, /, *, rtol: float = none -> solution, rank, singular_values",
          "Gives the shortest solution that brings x1 @ solution nearest to x2. Singular values up "
          "to rtol times the largest count as zero.") = {.run = run, BY_LAPACK(LSTSQ)};

TARRY__OP(linalg_qr, OTHER, "x: any, /, *, mode: reduced|complete = reduced -> Q, R",
          "Factors matrices into orthonormal columns and an upper triangle.") = {.run = run,
                                                                                 BY_LAPACK(QR)};

TARRY__OP(linalg_slogdet, OTHER, "x: any, / -> sign, logabsdet",
          "Gives the signs of determinants, and the logarithms of their sizes.") = {
    .run = run, BY_LAPACK(SLOGDET)};

TARRY__OP(linalg_solve, OTHER, "x1: any, x2: any, /",
          "Solves x1 @ result = x2, where x2 is a vector or matrices. Batches broadcast.") = {
    .run = run, BY_LAPACK(SOLVE)};

TARRY__OP(linalg_solve_triangular, OTHER,
          "x1: any, x2: any, /, *, lower: bool = false, unit_diagonal: bool = false",
          "Solves x1 @ result = x2, and reads only one triangle of x1.") = {
    .run = run, BY_LAPACK(SOLVE_TRIANGULAR)};

TARRY__OP(linalg_svd, OTHER, "x: any, /, *, full_matrices: bool = true -> U, S, Vh",
          "Gives the singular value decompositions of matrices, with falling values.") = {
    .run = run, BY_LAPACK(SVD)};

TARRY__OP(linalg_svdvals, OTHER, "x: any, /",
          "Gives the falling singular values of matrices.") = {.run = run, BY_LAPACK(SVDVALS)};
