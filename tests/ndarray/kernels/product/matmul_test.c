/* Matrix products against a plain triple loop. Inputs are small whole numbers unless a test is
 * about rounding, so every order of summing gives the same exact result. */
#include "ndarray/kernels/product/matmul.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tarry/op.h>
#include <unistd.h>

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/support/test.h"

typedef enum {
    BY_ROWS,
    BY_COLUMNS,
    PADDED_ROWS,
    PADDED_COLUMNS,
    ORDER_COUNT
} order;

/* A batch of matrices, with the same numbers as dense doubles in `values`. */
typedef struct {
    tarry__view view;
    int64_t shape[3], strides[3];
    char *memory;
    double *values;
} stack;

typedef struct {
    int64_t a_batch, b_batch, rows, columns, depth;
} sizes;

static stack *make_stack(tarry_dtype dtype, int64_t batch, int64_t rows, int64_t columns,
                         order layout, size_t misalignment) {
    stack *made = malloc(sizeof *made);
    ASSERT(made);
    bool by_rows = layout == BY_ROWS || layout == PADDED_ROWS;
    int64_t leading = (by_rows ? columns : rows) + (layout >= PADDED_ROWS ? 3 : 0);
    int64_t extent = leading * (by_rows ? rows : columns);
    size_t bytes = ((size_t)(batch * extent) + misalignment + 1) * tarry__dtype_size(dtype);
    *made = (stack){.shape = {batch, rows, columns},
                    .strides = {extent, by_rows ? leading : 1, by_rows ? 1 : leading},
                    .memory = malloc(bytes),
                    .values = calloc((size_t)(batch * rows * columns) + 1, sizeof(double))};
    ASSERT(made->memory && made->values);
    memset(made->memory, 0xff, bytes); /* NaN, which would spread from any stray read */
    made->view = (tarry__view){made->memory + misalignment * tarry__dtype_size(dtype), made->shape,
                               made->strides, 3, dtype};
    return made;
}

static void free_stack(stack *operand) {
    free(operand->memory);
    free(operand->values);
    free(operand);
}

static stack *fill(stack *operand, unsigned seed, double scale) {
    bool is_bool = operand->view.dtype == TARRY_BOOL;
    for (int64_t i = 0; i < tarry__view_size(&operand->view); i++)
        operand->values[i] = is_bool ? rand_r(&seed) % 4 == 0 : rand_r(&seed) % 100 * scale;
    int64_t strides[3];
    tarry__dense_strides(strides, operand->shape, 3);
    tarry__copy(NULL, &operand->view,
                &(tarry__view){operand->values, operand->shape, strides, 3, TARRY_F64});
    return operand;
}

static void assert_product(const stack *out, const stack *a, const stack *b) {
    int64_t rows = out->shape[1], columns = out->shape[2], depth = a->shape[2];
    size_t size = tarry__dtype_size(out->view.dtype);
    for (int64_t i = 0; i < tarry__view_size(&out->view); i++) {
        int64_t item = i / columns / rows, row = i / columns % rows, sum = 0, expected = 0;
        const double *left = a->values + (item % a->shape[0] * rows + row) * depth;
        const double *right = b->values + item % b->shape[0] * depth * columns + i % columns;
        for (int64_t step = 0; step < depth; step++)
            sum += (int64_t)(left[step] * right[step * columns]);
        tarry__cast_run(&expected, out->view.dtype, 1, &sum, TARRY_I64, 1, 1);
        ASSERT_MSG(memcmp((char *)out->view.data + (size_t)i * size, &expected, size) == 0,
                   "element %jd of %jd x %jd x %jd in %s is not %jd", (intmax_t)i, (intmax_t)rows,
                   (intmax_t)columns, (intmax_t)depth, tarry_dtype_name(out->view.dtype),
                   (intmax_t)sum);
    }
}

static void check(tarry_dtype dtype, sizes size, order a_order, order b_order) {
    stack *a = fill(make_stack(dtype, size.a_batch, size.rows, size.depth, a_order, 0), 1, 1);
    stack *b = fill(make_stack(dtype, size.b_batch, size.depth, size.columns, b_order, 0), 2, 1);
    int64_t batch = size.a_batch > size.b_batch ? size.a_batch : size.b_batch;
    stack *out = make_stack(dtype, batch, size.rows, size.columns, BY_ROWS, 0);
    ASSERT(tarry__matmul_takes(&a->view) && tarry__matmul_takes(&b->view));
    ASSERT(tarry__matmul(NULL, &out->view, &a->view, &b->view));
    assert_product(out, a, b);
    free_stack(a);
    free_stack(b);
    free_stack(out);
}

static const sizes small_sizes[] = {
    {1, 1, 1, 1, 1},   {1, 1, 3, 2, 0},   {1, 1, 2, 3, 4},    {1, 1, 1, 1, 700}, {1, 1, 1, 37, 41},
    {1, 1, 37, 1, 41}, {1, 1, 37, 41, 1}, {1, 1, 17, 33, 19}, {3, 3, 9, 10, 11}, {3, 1, 9, 10, 11},
    {1, 3, 9, 10, 11}, {5, 1, 1, 30, 30}, {5, 1, 600, 1, 1},  {50, 50, 2, 2, 2},
};

#define SMALL_COUNT (sizeof small_sizes / sizeof *small_sizes)

TEST_LOOP(matmul_matches_the_reference_in_every_dtype_and_order, 3) {
    tarry__isa_cap((tarry__isa)_i);
    for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++) {
        if (dtype != tarry__compute_dtype(dtype))
            continue;
        for (size_t i = 0; i < SMALL_COUNT; i++) {
            for (int orders = 0; orders < ORDER_COUNT * ORDER_COUNT; orders++)
                check(dtype, small_sizes[i], orders / ORDER_COUNT, orders % ORDER_COUNT);
        }
    }
}

TEST(matmul_tiles_cover_uneven_outputs) {
    const sizes large[] = {{1, 1, 201, 173, 130}, {2, 2, 131, 259, 70}, {3, 1, 77, 150, 90},
                           {1, 1, 1, 1001, 500},  {1, 1, 1001, 1, 500}, {1, 1, 701, 603, 5}};
    for (int i = 0; i < 6; i++) {
        check(TARRY_F32, large[i], BY_ROWS, PADDED_COLUMNS);
        check(TARRY_F64, large[i], PADDED_COLUMNS, BY_ROWS);
        check(TARRY_I32, large[i], BY_COLUMNS, PADDED_ROWS);
    }
}

TEST(matmul_starts_no_library_for_float32_matrices_that_fit_the_cache) {
    bool has_panels = tarry__kernels->has_fma;
    ASSERT_EQ(tarry__matmul_uses_library(TARRY_F32, 128, 256, 784), !has_panels);
    ASSERT_EQ(tarry__matmul_uses_library(TARRY_F32, 256, 10, 128), !has_panels);
    ASSERT(tarry__matmul_uses_library(TARRY_F32, 701, 603, 5));
    ASSERT(tarry__matmul_uses_library(TARRY_F32, 256, 1, 256));
    ASSERT(tarry__matmul_uses_library(TARRY_F64, 64, 64, 64));
}

TEST(matmul_refuses_float_strides_that_blas_cannot_describe) {
    const int64_t refused[][2] = {{8, 2}, {-4, 1}, {4, -1}, {0, 1}, {1, 0}, {1, 1}, {3, 1}};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        ASSERT(!tarry__matmul_takes(
            &(tarry__view){NULL, (int64_t[]){4, 4}, refused[i], 2, TARRY_F32}));
        ASSERT(
            tarry__matmul_takes(&(tarry__view){NULL, (int64_t[]){4, 4}, refused[i], 2, TARRY_I32}));
    }
}

TEST(matmul_gives_nan_for_zero_times_infinity) {
    for (int64_t rows = 1; rows <= 40; rows += 39) {
        stack *a = fill(make_stack(TARRY_F32, 1, rows, 40, BY_ROWS, 0), 1, 0);
        stack *b = fill(make_stack(TARRY_F32, 1, 40, 40, BY_ROWS, 0), 2, 1);
        stack *out = make_stack(TARRY_F32, 1, rows, 40, BY_ROWS, 0);
        ((float *)b->view.data)[0] = INFINITY;
        ASSERT(tarry__matmul(NULL, &out->view, &a->view, &b->view));
        ASSERT_NEAR(((float *)out->view.data)[0], NAN, 0);
        ASSERT_NEAR(((float *)out->view.data)[1], 0, 0);
        free_stack(a);
        free_stack(b);
        free_stack(out);
    }
}

static stack *rounded_product(tarry_dtype dtype, sizes size, int orders, size_t shift) {
    stack *a = fill(make_stack(dtype, 1, size.rows, size.depth, orders / 2, shift), 1, 0.1);
    stack *b = fill(make_stack(dtype, 1, size.depth, size.columns, orders % 2, 3 * shift), 2, 0.1);
    stack *out = make_stack(dtype, 1, size.rows, size.columns, BY_ROWS, 5 * shift);
    ASSERT(tarry__matmul(NULL, &out->view, &a->view, &b->view));
    free_stack(a);
    free_stack(b);
    return out;
}

TEST(matmul_bits_do_not_depend_on_alignment) {
    for (tarry_dtype dtype = TARRY_F32; dtype <= TARRY_F64; dtype++) {
        for (size_t i = 0; i < SMALL_COUNT * 4; i++) {
            stack *first = rounded_product(dtype, small_sizes[i / 4], i % 4, 0);
            size_t bytes = (size_t)tarry__view_size(&first->view) * tarry__dtype_size(dtype);
            for (size_t shift = 1; shift < 16; shift++) {
                stack *shifted = rounded_product(dtype, small_sizes[i / 4], i % 4, shift);
                ASSERT(memcmp(first->view.data, shifted->view.data, bytes) == 0);
                free_stack(shifted);
            }
            free_stack(first);
        }
    }
}

/* The libraries get a row, a column and a flat matrix. */
static void check_each_kind(int round) {
    ASSERT(tarry__matmul_uses_library(TARRY_F32, 1, 37, 41) &&
           tarry__matmul_uses_library(TARRY_F32, 37, 1, 41) &&
           tarry__matmul_uses_library(TARRY_F32, 9, 10, 11));
    for (size_t i = 0; i < SMALL_COUNT; i++) {
        check(TARRY_F32, small_sizes[i], round / 2 % 2, round % 2);
        check(TARRY_F64, small_sizes[i], round / 2 % 2, round % 2);
    }
}

/* Threads that multiply until they are stopped. */
#define THREADS 3
static pthread_t threads[THREADS];
static atomic_int rounds_done;
static atomic_bool stopping;

static void *keep_multiplying(void *unused) {
    while (!atomic_load(&stopping))
        check_each_kind(atomic_fetch_add(&rounds_done, 1));
    return unused;
}

static void start_threads(void) {
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(pthread_create(&threads[i], NULL, keep_multiplying, NULL), 0);
}

static void await_rounds(int count) {
    for (int goal = atomic_load(&rounds_done) + count; atomic_load(&rounds_done) < goal;)
        sched_yield();
}

static void stop_threads_after_more_rounds(void) {
    await_rounds(4 * THREADS);
    atomic_store(&stopping, true);
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(pthread_join(threads[i], NULL), 0);
}

static void assert_exits_cleanly(pid_t child) {
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0);
}

TEST(matmul_is_right_under_concurrent_calls) {
    start_threads();
    await_rounds(200);
    stop_threads_after_more_rounds();
}

/* The handler stands for the engine's, which is older than oneDNN's statics and so runs later. */
TEST_LOOP(matmul_survives_exit_on_another_thread, 2) {
    pid_t child = test_fork();
    if (child == 0) {
        ASSERT_EQ(atexit(stop_threads_after_more_rounds), 0);
        tarry__matmul_prepare(TARRY_F32, 9, 10, 11);
        start_threads();
        await_rounds(_i * 4 * THREADS);
        exit(0);
    }
    assert_exits_cleanly(child);
}

/* A sanitizer's own malloc can hang in a child that was forked while other threads allocated. */
#ifndef TARRY_SANITIZE
/* The first fork comes while the libraries are still setting themselves up. The child must not wait
 * for its parent's threads, either in a product or when it exits. */
TEST(matmul_works_in_a_child_forked_during_one) {
    ASSERT(tarry_table_find("matmul")); /* links the op, which hooks forks */
    start_threads();
    for (int i = 0; i < 20; i++) {
        await_rounds(1);
        pid_t child = test_fork();
        if (child == 0) {
            check_each_kind(i);
            exit(0);
        }
        assert_exits_cleanly(child);
    }
    stop_threads_after_more_rounds();
}
#endif

#ifdef HAVE_ONEDNN
int omp_get_max_threads(void);
void omp_set_num_threads(int count);

TEST(matmul_keeps_the_openmp_thread_count) {
    omp_set_num_threads(5);
    ASSERT(tarry__matmul_uses_library(TARRY_F32, 10, 100, 100));
    check(TARRY_F32, (sizes){1, 1, 10, 100, 100}, BY_ROWS, BY_ROWS);
    ASSERT_EQ(omp_get_max_threads(), 5);
}
#endif
