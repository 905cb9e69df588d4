/* Arrays of any dtype, written and checked as lists of doubles. */
#ifndef TARRY_TESTS_NDARRAY_OPS_NUMBERS_H
#define TARRY_TESTS_NDARRAY_OPS_NUMBERS_H

#include <stdlib.h>
#include <string.h>
#include <tarry/tarry.h>

#include "ndarray/core/shape.h"
#include "tests/support/test.h"

/* Each gives two arguments: a pointer and a count. */
#define DIMS(...) (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)
#define NUMBERS(...) (const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)

/* A scope on an engine of its own. */
typedef struct {
    tarry_engine *engine;
    tarry_scope *scope;
} workspace;

static inline workspace open_workspace(uint32_t workers) {
    tarry_engine *engine = NULL;
    tarry_engine_options options = {.size = sizeof options, .workers = workers};
    ASSERT_OK(tarry_engine_create(&options, &engine));
    return (workspace){engine, tarry_scope_open(engine)};
}

static inline void close_workspace(workspace space) {
    ASSERT_OK(tarry_scope_close(space.scope));
    ASSERT_OK(tarry_engine_close(space.engine, TARRY_FOREVER));
    tarry_engine_release(space.engine);
}

static inline tarry_array *from_numbers(tarry_scope *scope, tarry_dtype dtype, const int64_t *shape,
                                        size_t ndim, const double *numbers, size_t count) {
    tarry_array *array = tarry_op_zeros(scope, shape, ndim, dtype);
    tarry_array *doubles = tarry_op_zeros(scope, shape, ndim, TARRY_F64);
    ASSERT_OK(tarry_array_write(doubles, numbers, count * sizeof *numbers));
    ASSERT_OK(tarry_array_copy(array, tarry_op_astype(scope, doubles, dtype)));
    return array;
}

/* The caller frees the result. */
static inline double *to_numbers(tarry_scope *scope, tarry_array *array) {
    ASSERT_OK(tarry_scope_error(scope));
    size_t bytes = (size_t)tarry_array_size(array) * sizeof(double);
    double *numbers = malloc(bytes + 1);
    ASSERT(numbers);
    ASSERT_OK(
        tarry_array_read(tarry_op_astype(scope, array, TARRY_F64), numbers, bytes, TARRY_FOREVER));
    return numbers;
}

/* The shape is written as Python prints it. */
static inline void assert_numbers(tarry_scope *scope, tarry_array *array, const char *shape,
                                  const double *expected, size_t count) {
    double *actual = to_numbers(scope, array);
    ASSERT_STR_EQ(tarry__format_shape(tarry_array_shape(array), tarry_array_ndim(array)).text,
                  shape);
    ASSERT_EQ(tarry_array_size(array), count);
    for (size_t i = 0; i < count; i++)
        ASSERT_NEAR(actual[i], expected[i], 0);
    free(actual);
}

/* `compute` gives the same bits with 1, 2 and 8 workers. */
static inline void assert_repeatable(tarry_array *(*compute)(tarry_scope *, tarry_generator *)) {
    double *first = NULL;
    for (uint32_t workers = 1; workers <= 8; workers *= workers == 1 ? 2 : 4) {
        workspace space = open_workspace(workers);
        tarry_generator *generator = NULL;
        ASSERT_OK(tarry_generator_create(7, &generator));
        tarry_array *result = compute(space.scope, generator);
        double *numbers = to_numbers(space.scope, result);
        ASSERT(!first ||
               memcmp(first, numbers, (size_t)tarry_array_size(result) * sizeof *first) == 0);
        free(first);
        first = numbers;
        tarry_generator_release(generator);
        close_workspace(space);
    }
    free(first);
}

#endif
