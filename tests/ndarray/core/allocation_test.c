/* When an array gets memory, and where that comes from. */
#include <dlfcn.h>

#include "tests/support/arrays.h"

ARRAY_TEST(an_array_that_is_only_read_is_zeros_and_takes_no_memory) {
    tarry_array *lazy = ZEROS(TARRY_I64, 1 << 14, 1 << 13);
    tarry_array *corner = PART(tarry_op_slice(scope, lazy, 0, -1, TARRY_NONE, 1), -2, TARRY_NONE);
    int64_t values[2] = {1, 1};
    ASSERT_OK(tarry_array_read(corner, values, sizeof values, TARRY_FOREVER));
    ASSERT(values[0] == 0 && values[1] == 0);
    ASSERT_EQ(settled_stats().peak_bytes, 0);

    for (int i = 0; i < 50; i++)
        ASSERT_ARRAY(tarry_op_exp(scope, corner), "(1, 2)", 1, 1);
    ASSERT(!tarry_array_is_allocated(lazy));
}

ARRAY_TEST(the_first_write_allocates_and_later_ones_do_not) {
    tarry_array *array = ZEROS(TARRY_F32, 3);
    for (int i = 0; i < 3; i++) {
        ASSERT_OK(tarry_array_write(array, (float[]){1, 2, 3}, 3 * sizeof(float)));
        tarry_op_add_into(scope, array, array, array);
    }
    tarry_stats stats = settled_stats();
    ASSERT(tarry_array_is_allocated(array));
    ASSERT_EQ(stats.allocations, 1);
    ASSERT_EQ(stats.live_bytes, 3 * sizeof(float));
    ASSERT_ARRAY(array, "(3,)", 2, 4, 6);
}

ARRAY_TEST(a_partial_first_write_zeroes_memory_that_is_reused) {
    tarry_scope_drop(scope, tarry_op_full(scope, DIMS(4), 9, TARRY_F64));
    ASSERT_EQ(settled_stats().live_bytes, 0);
    tarry_array *array = ZEROS(TARRY_F64, 4);
    tarry_op_full_into(scope, PART(array, 1, 2), DIMS(1), 5, TARRY_F64);
    ASSERT_ARRAY(array, "(4,)", 0, 5, 0, 0);
}

ARRAY_TEST(memory_is_only_promised_until_the_write_runs) {
    tarry_array *input = ZEROS(TARRY_F32, 1000);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(input))});
    test_gate_await(&gate);
    tarry_array *output = tarry_op_exp(scope, input);
    ASSERT(!tarry_array_is_allocated(output));
    ASSERT_EQ(test_stats(engine).live_bytes, 4000);
    ASSERT_EQ(test_stats(engine).promised_bytes, 4000);
    test_gate_open(&gate);
    ASSERT_EQ(settled_stats().live_bytes, 8000);
}

ARRAY_TEST(eager_allocation_gives_zeros_in_the_call) {
    tarry_array *array = NULL;
    ASSERT_OK(tarry_array_create(engine, TARRY_I16, DIMS(2, 2), TARRY_ALLOC_NOW, &array));
    ASSERT(tarry_array_is_allocated(array));
    ASSERT_EQ(test_stats(engine).live_bytes, 8);
    ASSERT_ARRAY(array, "(2, 2)", 0, 0, 0, 0);
    tarry_array_release(array);

    ASSERT_OK(tarry_array_create(engine, TARRY_I16, DIMS(3, 0), TARRY_ALLOC_NOW, &array));
    ASSERT_EMPTY(array, "(3, 0)");
    tarry_array_release(array);
}

static void outgrow_the_limit(void) {
    tarry_array *array = NULL;
    ASSERT_ERROR(tarry_array_create(engine, TARRY_U8, DIMS(1 << 21), TARRY_ALLOC_NOW, &array),
                 TARRY_ERR_NO_MEMORY, "tarry_array_create");
    ASSERT(!array);

    tarry_array *large = tarry_op_full(scope, DIMS(1 << 21), 1, TARRY_U8);
    tarry_array *sum = tarry_op_sum(scope, large, NO_DIMS, TARRY_NO_DTYPE, false);
    ASSERT_ERROR(tarry_array_wait_to_read(sum, TARRY_FOREVER), TARRY_ERR_NO_MEMORY, "'full'");
    ASSERT(!tarry_array_is_allocated(large));
    ASSERT_EQ(settled_stats().live_bytes, 0);
    ASSERT_ARRAY(COUNTING(TARRY_U8, 2), "(2,)", 0, 1);
}

TEST(a_failed_allocation_is_reported_and_smaller_work_goes_on) {
    with_engine((tarry_engine_options){.memory_limit = 1 << 20}, outgrow_the_limit);
}

#ifndef TARRY_SANITIZE
ARRAY_TEST(arrays_lie_aligned_in_a_jemalloc_arena_that_malloc_never_uses) {
    int (*mallctl)(const char *, void *, size_t *, void *, size_t) = NULL;
    *(void **)&mallctl = dlsym(RTLD_DEFAULT, "mallctl");
    ASSERT(mallctl);
    unsigned automatic_arenas = 0;
    size_t size = sizeof(unsigned);
    ASSERT_EQ(mallctl("opt.narenas", &automatic_arenas, &size, NULL, 0), 0);

    for (int64_t length = 1; length <= 1 << 24; length *= 64) {
        tarry_mapping *mapping = NULL;
        ASSERT_OK(tarry_array_map(tarry_op_full(scope, DIMS(length), 1, TARRY_U8), TARRY_READ,
                                  TARRY_FOREVER, &mapping));
        void *data = tarry_mapping_data(mapping);
        unsigned arena = 0;
        ASSERT_EQ(mallctl("arenas.lookup", &arena, &size, (void *)&data, sizeof data), 0);
        ASSERT(arena >= automatic_arenas);
        ASSERT_EQ((uintptr_t)data % 64, 0);
        tarry_mapping_release(mapping);
    }
}
#endif
