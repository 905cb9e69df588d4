/* Calls into oneDNN and BLIS, and keeps fork() and exit() from harming them.
 *
 * Both libraries take locks, so a fork waits at a gate until no thread is inside either.
 *
 * oneDNN builds its kernels on first use, and exit() destroys them before it runs any older
 * handler, such as the one that stops the workers. So we have all kernels built at once, and then
 * register a handler of our own, which therefore runs first. It lets the saves finish with
 * oneDNN's bits, waits at the same gate, and sends later products to BLIS, which tears nothing
 * down. */
#include "ndarray/kernels/product/gemm.h"

#include <blis.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <uv.h>

#ifdef HAVE_ONEDNN
#include <oneapi/dnnl/dnnl.h>
#endif

/* A thread raises `inside` and then reads `closed`, and a closer does the opposite. Both are
 * sequentially consistent, so at least one sees the other. The closer holds the mutex throughout.
 */
static struct {
    uv_mutex_t mutex;
    atomic_bool closed;
    atomic_size_t inside;
} gate;

void (*tarry__gemm_at_exit)(void);

__attribute__((constructor)) static void build_gate(void) {
    uv_mutex_init(&gate.mutex);
}

static void leave_gate(void) {
    atomic_fetch_sub(&gate.inside, 1);
}

static void enter_gate(void) {
    atomic_fetch_add(&gate.inside, 1);
    if (!atomic_load(&gate.closed))
        return;
    leave_gate();
    uv_mutex_lock(&gate.mutex);
    atomic_fetch_add(&gate.inside, 1);
    uv_mutex_unlock(&gate.mutex);
}

void tarry__gemm_pause(void) {
    uv_mutex_lock(&gate.mutex);
    atomic_store(&gate.closed, true);
    while (atomic_load(&gate.inside) > 0)
        uv_sleep(1);
}

void tarry__gemm_resume(void) {
    atomic_store(&gate.closed, false);
    uv_mutex_unlock(&gate.mutex);
}

/* The fork may have caught a thread that was about to turn back. */
void tarry__gemm_resume_in_child(void) {
    atomic_store(&gate.inside, 0);
    tarry__gemm_resume();
}

/* A matrix as BLAS describes it. `leading` is the stride that is not 1. */
typedef struct {
    bool transposed;
    int64_t leading;
} blas_layout;

/* The stride of a dimension of size 1 means nothing. A dense vector is described as running along
 * its length, which selects the libraries' fast kernels. */
static blas_layout describe(const tarry__matrix *matrix, int64_t rows, int64_t columns) {
    if (rows > 1 && matrix->row_stride == 1)
        return (blas_layout){true, columns > 1 ? matrix->column_stride : rows};
    if (columns == 1 || matrix->column_stride == 1)
        return (blas_layout){false, rows > 1 ? matrix->row_stride : columns};
    return (blas_layout){true, rows > 1 ? 0 : matrix->column_stride};
}

bool tarry__gemm_takes(const tarry__matrix *matrix, int64_t rows, int64_t columns) {
    blas_layout layout = describe(matrix, rows, columns);
    return layout.leading >= (layout.transposed ? rows : columns);
}

static void multiply_with_blis(const tarry__product *product, bool packs) {
    dim_t rows = product->rows, columns = product->columns, depth = product->depth;
    blas_layout a = describe(&product->a, rows, depth), b = describe(&product->b, depth, columns);
    trans_t a_order = a.transposed ? BLIS_TRANSPOSE : BLIS_NO_TRANSPOSE;
    trans_t b_order = b.transposed ? BLIS_TRANSPOSE : BLIS_NO_TRANSPOSE;

    /* A threaded build of BLIS would otherwise follow the environment. */
    rntm_t one_thread = BLIS_RNTM_INITIALIZER;
    bli_rntm_set_num_threads(1, &one_thread);
    if (packs)
        bli_rntm_disable_l3_sup(&one_thread);
    if (product->dtype == TARRY_F32)
        bli_sgemm_ex(a_order, b_order, rows, columns, depth, &(float){1}, product->a.data,
                     a.leading, 1, product->b.data, b.leading, 1, &(float){0}, product->out.data,
                     product->out.row_stride, 1, NULL, &one_thread);
    else
        bli_dgemm_ex(a_order, b_order, rows, columns, depth, &(double){1}, product->a.data,
                     a.leading, 1, product->b.data, b.leading, 1, &(double){0}, product->out.data,
                     product->out.row_stride, 1, NULL, &one_thread);
}

#ifdef HAVE_ONEDNN

/* Declared here because clang has no <omp.h> unless its own runtime is installed. */
int omp_get_max_threads(void);
void omp_set_num_threads(int count);

static atomic_bool onednn_is_usable;

/* The OpenMP thread count belongs to the calling thread, which may be the host's. */
static bool multiply_with_onednn(const tarry__product *product) {
    blas_layout a = describe(&product->a, product->rows, product->depth);
    blas_layout b = describe(&product->b, product->depth, product->columns);
    int threads = omp_get_max_threads();
    omp_set_num_threads(1);
    dnnl_status_t status =
        dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', product->rows,
                   product->columns, product->depth, 1, product->a.data, a.leading, product->b.data,
                   b.leading, 0, product->out.data, product->out.row_stride);
    omp_set_num_threads(threads);
    return status == dnnl_success;
}

static void retire_onednn(void) {
    if (tarry__gemm_at_exit)
        tarry__gemm_at_exit();
    tarry__gemm_pause();
    atomic_store(&onednn_is_usable, false);
    tarry__gemm_resume();
}

/* oneDNN builds a whole family of kernels at a time. Tiny products of each kind (vector or matrix,
 * transposed or not) reach all the families. */
static void start_onednn(void) {
    float zeros[4] = {0}, out[4];
    bool works = true;
    for (int kind = 0; kind < 16 && works; kind++) {
        tarry__matrix plain = {zeros, 2, 1}, transposed = {zeros, 1, 2};
        works = multiply_with_onednn(&(tarry__product){.out = {out, 2, 1},
                                                       .a = kind & 1 ? transposed : plain,
                                                       .b = kind & 2 ? transposed : plain,
                                                       .rows = kind & 4 ? 2 : 1,
                                                       .columns = kind & 8 ? 2 : 1,
                                                       .depth = 2});
    }
    atomic_store(&onednn_is_usable, works && atexit(retire_onednn) == 0);
}

/* The caller is inside the gate. */
static bool have_onednn(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_onednn);
    return atomic_load(&onednn_is_usable);
}

#else

static bool have_onednn(void) {
    return false;
}

static bool multiply_with_onednn(const tarry__product *product) {
    (void)product;
    return false;
}

#endif

bool tarry__gemm_prepare(void) {
    enter_gate();
    bool usable = have_onednn();
    leave_gate();
    return usable;
}

bool tarry__gemm(const tarry__product *product) {
    bool done = true;
    enter_gate();
    if (product->dtype == TARRY_F32 && have_onednn())
        done = multiply_with_onednn(product);
    else
        multiply_with_blis(product, false);
    leave_gate();
    return done;
}

bool tarry__gemm_packed(const tarry__product *product) {
    enter_gate();
    multiply_with_blis(product, true);
    leave_gate();
    return true;
}
