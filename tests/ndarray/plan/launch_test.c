/* Which calls run on the calling thread. While a gate keeps the one worker busy, whatever has a
 * result has got it in the call. */
#include <pthread.h>

#include "tests/support/arrays.h"

enum {
    SHORT = 20000,
    LARGE = 1 << 21
};

static test_gate gate;

static tarry_array *ready_ones(const int64_t *shape, size_t ndim) {
    tarry_array *x = tarry_op_ones(scope, shape, ndim, TARRY_F32);
    ASSERT_OK(tarry_array_wait_to_read(x, TARRY_FOREVER));
    return x;
}

static void occupy_the_worker(void) {
    PUSH_GATE(&gate, engine, .name = "busy");
    test_gate_await(&gate);
}

#define LAUNCH_TEST(name)                                                                          \
    static void name(void);                                                                        \
    TEST(name) {                                                                                   \
        with_engine((tarry_engine_options){.workers = 1}, name);                                   \
    }                                                                                              \
    static void name(void)

LAUNCH_TEST(a_tiny_product_runs_in_the_call) {
    tarry_array *tiny = ready_ones(DIMS(2, 2)), *medium = ready_ones(DIMS(64, 64));
    occupy_the_worker();
    ASSERT_ARRAY(tarry_op_matmul(scope, tiny, tiny), "(2, 2)", 2, 2, 2, 2);
    ASSERT(!tarry_array_is_allocated(tarry_op_matmul(scope, medium, medium)));
    test_gate_open(&gate);
}

#ifndef TARRY_SANITIZE /* which needs large stacks for itself */
static void *add_a_column(void *matrix) {
    return tarry_op_add(scope, matrix, PART(matrix, 0, 1));
}

LAUNCH_TEST(a_tiny_op_is_queued_if_its_tiles_would_overflow_the_stack) {
    tarry_array *matrix = ready_ones(DIMS(2, 2));
    occupy_the_worker();
    for (size_t stack_bytes = 64 << 10; stack_bytes <= 256 << 10; stack_bytes *= 4) {
        pthread_attr_t attributes;
        pthread_t thread;
        void *sum;
        pthread_attr_init(&attributes);
        ASSERT_EQ(pthread_attr_setstacksize(&attributes, stack_bytes), 0);
        ASSERT_EQ(pthread_create(&thread, &attributes, add_a_column, matrix), 0);
        ASSERT_EQ(pthread_join(thread, &sum), 0);
        pthread_attr_destroy(&attributes);
        ASSERT(sum);
        ASSERT_EQ(tarry_array_is_allocated(sum), stack_bytes > 64 << 10);
    }
    test_gate_open(&gate);
}
#endif

LAUNCH_TEST(a_copy_of_a_view_onto_itself_is_no_work) {
    tarry_array *x = ready_ones(DIMS(SHORT));
    const tarry_stats before = settled_stats();
    tarry_op_copy_into(scope, PART(x, 1, -1), PART(x, 1, -1));
    assert_no_work_since(before);
    tarry_op_copy_into(scope, PART(x, 1, -1), PART(x, 2, SHORT));
    ASSERT_EQ(settled_stats().tasks_done, before.tasks_done + 1);
}

LAUNCH_TEST(short_ops_do_not_queue_behind_much_larger_ones) {
    tarry_array *x = ready_ones(DIMS(SHORT)), *matrix = ready_ones(DIMS(64, 64));
    tarry_array *large = ready_ones(DIMS(LARGE));
    occupy_the_worker();
    tarry_array *pending = tarry_op_exp(scope, large);
    tarry_array *sum = tarry_op_add(scope, x, x), *product = tarry_op_matmul(scope, matrix, matrix);
    ASSERT_ARRAY(tarry_op_sum(scope, sum, NO_DIMS, TARRY_F32, false), "()", 2 * SHORT);
    ASSERT_ARRAY(tarry_op_sum(scope, product, NO_DIMS, TARRY_F32, false), "()", 64 * 64 * 64);
    ASSERT(!tarry_array_is_allocated(pending));
    test_gate_open(&gate);
}

LAUNCH_TEST(a_short_op_is_queued_once_the_large_ones_have_ended) {
    tarry_array *x = ready_ones(DIMS(SHORT));
    ASSERT(tarry_op_exp(scope, ready_ones(DIMS(LARGE))));
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    occupy_the_worker();
    ASSERT(!tarry_array_is_allocated(tarry_op_add(scope, x, x)));
    test_gate_open(&gate);
}

LAUNCH_TEST(a_short_op_still_waits_for_its_input) {
    tarry_array *large = ready_ones(DIMS(LARGE));
    occupy_the_worker();
    tarry_array *part = PART(tarry_op_add(scope, large, large), 0, SHORT);
    tarry_array *total = tarry_op_sum(scope, part, NO_DIMS, TARRY_F32, false);
    ASSERT(!tarry_array_is_allocated(total));
    test_gate_open(&gate);
    ASSERT_ARRAY(total, "()", 2 * SHORT);
}

LAUNCH_TEST(wide_windows_are_not_short_however_small_their_operands) {
    tarry_array *x = ready_ones(DIMS(1, 1, 96, 96)), *large = ready_ones(DIMS(LARGE));
    tarry_array *weights[] = {ready_ones(DIMS(1, 1, 3, 3)), ready_ones(DIMS(1, 1, 48, 48))};
    occupy_the_worker();
    ASSERT(tarry_op_exp(scope, large));
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        tarry_array *pooled =
            tarry_op_max_pool(scope, x, DIMS(is_wide ? 48 : 3), DIMS(1), NO_DIMS, NO_DIMS, false);
        tarry_array *filtered =
            tarry_op_conv(scope, x, weights[is_wide], NULL, NO_DIMS, NO_DIMS, NO_DIMS, 1);
        ASSERT(pooled && filtered);
        tarry_error_release(tarry_array_wait_to_read(pooled, is_wide ? 1 : TARRY_FOREVER));
        ASSERT_EQ(tarry_array_is_allocated(pooled), !is_wide);
        ASSERT_EQ(tarry_array_is_allocated(filtered), !is_wide);
    }
    test_gate_open(&gate);
}
