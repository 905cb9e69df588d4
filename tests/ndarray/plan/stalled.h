/* A fixture for tests of the planner.
 *
 * A test pushes its ops between `stall` and `resume`, while the only worker is at a gate. So the
 * idle timer cannot cut the window, and no op starts before all temporaries are gone. */
#ifndef TARRY_TESTS_NDARRAY_PLAN_STALLED_H
#define TARRY_TESTS_NDARRAY_PLAN_STALLED_H

#include "tests/ndarray/plan/fusion_trace.h"
#include "tests/support/arrays.h"

/* FUSION_TEST(name, .flags = ...) { ... } takes further fields of tarry_engine_options. */
#define FUSION_TEST(name, ...)                                                                     \
    static void name(void);                                                                        \
    TEST(name) {                                                                                   \
        with_engine((tarry_engine_options){.workers = 1, __VA_ARGS__}, name);                      \
    }                                                                                              \
    static void name(void)

#define OP(name, ...) tarry_op_##name(scope, __VA_ARGS__)
#define DROP(array) tarry_scope_drop(scope, array)
#define ASSERT_FUSED(names) ASSERT_EQ(count_in_trace("\"fused: " names "\""), 1)

/* Checks every element against a formula in `i`, its place in row-major order. */
#define ASSERT_EACH(array, formula)                                                                \
    do {                                                                                           \
        double *numbers = to_numbers(scope, array);                                                \
        for (int64_t i = 0; i < tarry_array_size(array); i++)                                      \
            ASSERT_NEAR(numbers[i], (double)(formula), 0);                                         \
        free(numbers);                                                                             \
    } while (0)

static test_gate gate;
static tarry_stats before;

static inline void stall(void) {
    before = settled_stats();
    PUSH_GATE(&gate, engine, .name = "stall");
    test_gate_await(&gate);
    ASSERT_OK(tarry_trace_start(engine, trace_path()));
}

/* Runs what was pushed since `stall`, and gives what wait_all does. */
static inline tarry_error *try_to_resume(void) {
    ASSERT_OK(tarry_scope_error(scope));
    test_gate_open(&gate);
    tarry_error *error = tarry_wait_all(engine, TARRY_FOREVER);
    ASSERT_OK(tarry_trace_stop(engine));
    return error;
}

/* The same, and gives the number of allocations. */
static inline uint64_t resume(void) {
    ASSERT_OK(try_to_resume());
    return test_stats(engine).allocations - before.allocations;
}

/* 0, 1, 2 and so on, in a chunk with no other handle. */
static inline tarry_array *ramp(int64_t length) {
    float *values = malloc((size_t)length * sizeof *values);
    ASSERT(values);
    for (int64_t i = 0; i < length; i++)
        values[i] = (float)i;
    tarry_array *array = ZEROS(TARRY_F32, length);
    ASSERT_OK(tarry_array_write(array, values, (size_t)length * sizeof *values));
    ASSERT_OK(tarry_array_wait_to_read(array, TARRY_FOREVER));
    free(values);
    return array;
}

#endif
