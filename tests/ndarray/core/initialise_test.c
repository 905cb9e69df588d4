/* The race of MXNet issue 11998: a copy into a lazy array is queued, and the caller at once
 * initialises that array in place. If both allocate, one of the two writes is lost. */
#include "tests/support/arrays.h"

enum {
#ifdef TARRY_SANITIZE
    ROUNDS = 2000,
#else
    ROUNDS = 100000,
#endif
    LENGTH = 16
};

static bool has_barrier, maps;

static void initialise(tarry_array *array, const int32_t *values) {
    if (!maps) {
        ASSERT_OK(tarry_array_write(array, values, LENGTH * sizeof *values));
        return;
    }
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(array, TARRY_WRITE, TARRY_FOREVER, &mapping));
    int32_t *data = tarry_mapping_data(mapping);
    ASSERT_EQ(data[LENGTH - 1], -1);
    memcpy(data, values, LENGTH * sizeof *values);
    tarry_mapping_release(mapping);
}

static void copy_then_initialise(void) {
    tarry_array *source = tarry_op_full(scope, DIMS(LENGTH), -1, TARRY_I32);
    uint64_t allocations = settled_stats().allocations;
    for (int32_t round = 0; round < ROUNDS; round++) {
        int32_t values[LENGTH];
        int32_t seen[LENGTH];
        for (int32_t i = 0; i < LENGTH; i++)
            values[i] = round + i;

        tarry_array *array = NULL;
        ASSERT_OK(tarry_array_create(engine, TARRY_I32, DIMS(LENGTH), TARRY_DELAY_ALLOC, &array));
        ASSERT_OK(tarry_array_copy(array, source));
        if (has_barrier)
            ASSERT_OK(tarry_array_wait_to_write(array, TARRY_FOREVER));
        initialise(array, values);

        ASSERT_OK(tarry_array_read(array, seen, sizeof seen, TARRY_FOREVER));
        ASSERT_MSG(memcmp(seen, values, sizeof seen) == 0, "the copy won round %d", round);
        ASSERT_EQ(test_stats(engine).allocations, ++allocations);
        tarry_array_release(array);
    }
}

TEST_LOOP(copy_then_initialise_allocates_once_and_the_caller_wins, 4) {
    has_barrier = _i & 1;
    maps = _i & 2;
    with_engine((tarry_engine_options){.workers = 2, .flags = TARRY_ENGINE_NO_INLINE},
                copy_then_initialise);
}
