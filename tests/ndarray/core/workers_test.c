/* The number of workers changes how ops are cut into pieces, and never a bit of their results. */
#include <string.h>

#include "tests/support/arrays.h"

#define OP(name, ...) tarry_op_##name(scope, __VA_ARGS__)
#define NORMAL(dtype, ...) OP(normal, generator, DIMS(__VA_ARGS__), 0, 1, dtype)
#define INDICES(limit, ...) OP(integers, generator, DIMS(__VA_ARGS__), -(limit), limit, TARRY_I64)

static tarry_generator *generator;

static tarry_array *maps(void) {
    tarry_array *x = NORMAL(TARRY_F32, 701, 701);
    return OP(tanh, OP(add, x, OP(matrix_transpose, x)));
}

/* Enough leaves that 64 workers get shorter pieces than 2 do. */
static tarry_array *long_sum(void) {
    tarry_array *rows = OP(broadcast_to, NORMAL(TARRY_F32, 70001), DIMS(301, 70001));
    return OP(sum, rows, NO_DIMS, TARRY_NO_DTYPE, false);
}

static tarry_array *column_variances(void) {
    return OP(var, NORMAL(TARRY_F32, 5001, 67), DIMS(0), 0, false);
}

static tarry_array *long_softmax(void) {
    return OP(softmax, NORMAL(TARRY_F32, 2, 270001), -1);
}

static tarry_array *long_transforms(void) {
    return OP(fft_irfft, OP(fft_rfft, NORMAL(TARRY_F32, 2, 20011), TARRY_NONE, 1, 0), 19683, 1, 0);
}

static tarry_array *panel_product(void) {
    return OP(matmul, NORMAL(TARRY_F32, 201, 300), NORMAL(TARRY_F32, 300, 333));
}

static tarry_array *library_product(void) {
    return OP(matmul, NORMAL(TARRY_F32, 1000, 40),
              OP(matrix_transpose, NORMAL(TARRY_F32, 999, 40)));
}

static tarry_array *packed_product(void) {
    return OP(matmul, NORMAL(TARRY_F64, 1001, 260), NORMAL(TARRY_F64, 260, 1003));
}

static tarry_array *deep_product(void) {
    return OP(matmul, NORMAL(TARRY_F32, 5, 50001), NORMAL(TARRY_F32, 50001, 7));
}

static tarry_array *deep_integer_product(void) {
    return OP(matmul, INDICES(100, 3, 50001), INDICES(100, 50001, 2));
}

static tarry_array *convolve(int64_t taps) {
    return OP(conv, NORMAL(TARRY_F32, 2, 48, 41, 41), NORMAL(TARRY_F32, 130, 48, taps, taps), NULL,
              NO_DIMS, NO_DIMS, NO_DIMS, 1);
}

static tarry_array *direct_convolution(void) {
    return convolve(3);
}

static tarry_array *planar_convolution(void) {
    return convolve(1);
}

/* Rounding makes many ties, and zeros of both signs. */
static tarry_array *long_sort(void) {
    return OP(sort, OP(round, NORMAL(TARRY_F32, 140001)), -1, false, true);
}

static tarry_array *long_argsort(void) {
    return OP(argsort, NORMAL(TARRY_F16, 140001), -1, true, true);
}

static tarry_array *gather(void) {
    return OP(take_along_axis, NORMAL(TARRY_F32, 7, 30011), INDICES(30011, 7, 20001), -1);
}

static tarry_array *large_slices(void) {
    return OP(take, OP(broadcast_to, NORMAL(TARRY_F64, 2, 1, 1000), DIMS(2, 530, 1000)),
              INDICES(2, 3), 0);
}

static tarry_array *coordinates(void) {
    return OP(nonzero, INDICES(1, 7, 11, 2003));
}

static tarry_array *(*const cases[])(void) = {maps,
                                              long_sum,
                                              column_variances,
                                              long_softmax,
                                              long_transforms,
                                              panel_product,
                                              library_product,
                                              packed_product,
                                              deep_product,
                                              deep_integer_product,
                                              direct_convolution,
                                              planar_convolution,
                                              long_sort,
                                              long_argsort,
                                              gather,
                                              large_slices,
                                              coordinates};

static tarry_array *(*compute)(void);
static void *last_bytes;

static void compare_with_the_last(void) {
    ASSERT_OK(tarry_generator_create(15, &generator));
    tarry_array *result = compute();
    ASSERT(result);
    const size_t size =
        (size_t)tarry_array_size(result) * tarry_dtype_size(tarry_array_dtype(result));
    void *bytes = malloc(size);
    ASSERT_OK(tarry_array_read(result, bytes, size, TARRY_FOREVER));
    if (last_bytes)
        ASSERT_EQ(memcmp(bytes, last_bytes, size), 0);
    free(last_bytes);
    last_bytes = bytes;
    tarry_generator_release(generator);
}

TEST_LOOP(any_number_of_workers_gives_the_same_bits, sizeof cases / sizeof *cases) {
    const uint32_t counts[] = {1, 2, 3, 64};
    setenv("HWLOC_SYNTHETIC", "pack:2 [numa] core:32 pu:1", 1);
    compute = cases[_i];
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        with_engine((tarry_engine_options){.workers = counts[i]}, compare_with_the_last);
    free(last_bytes);
    last_bytes = NULL;
}
