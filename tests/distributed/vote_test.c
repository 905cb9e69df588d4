/* Small collectives, whose data travels with the vote, on both sides of each limit on its size. */
#include "distributed/vote.h"

#include <math.h>

#include "tests/distributed/ranks.h"

enum {
    MOST = TARRY__BALLOT_BYTES / sizeof(int32_t)
};

/* The head of a ballot has room for 944. */
static const int64_t sizes[] = {1, 944, 945, MOST / 3, MOST / 2, MOST, MOST + 1};

/* start, start + step, ... */
static tarry_array *series(int64_t size, int64_t start, int64_t step) {
    int32_t *values = calloc((size_t)size, sizeof *values);
    ASSERT(values);
    for (int64_t i = 0; i < size; i++)
        values[i] = (int32_t)(start + i * step);
    tarry_array *array = ZEROS(TARRY_I32, size);
    ASSERT_OK(tarry_array_write(array, values, (size_t)size * sizeof *values));
    free(values);
    return array;
}

static void assert_series(tarry_array *array, int64_t start, int64_t step) {
    double *numbers = to_numbers(scope, array);
    for (int64_t i = 0; i < tarry_array_size(array); i++)
        ASSERT_EQ(numbers[i], start + i * step);
    free(numbers);
}

RANK_TEST(each_element_arrives_in_its_place_at_any_size) {
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const int64_t size = sizes[i], root = (int64_t)i % ranks;
        tarry_array *x = series(size, rank * size, 1), *sum = ZEROS(TARRY_I32, size);
        tarry_array *all = ZEROS(TARRY_I32, ranks * size);
        ASSERT_OK(tarry_comm_allreduce(comm, sum, x, TARRY_REDUCE_SUM));
        ASSERT_OK(tarry_comm_allgather(comm, all, x));
        ASSERT_OK(tarry_comm_broadcast(comm, x, (int)root));
        assert_series(sum, (rank_total() - ranks) * size, ranks);
        assert_series(all, 0, 1);
        assert_series(x, root * size, 1);
    }
}

RANK_TEST(ranks_whose_data_would_travel_in_different_ways_get_an_error) {
    for (size_t i = 1; i < sizeof sizes / sizeof *sizes; i++) {
        const int64_t size = sizes[i - (rank == (int)i % ranks)];
        tarry_array *x = filled(TARRY_I32, size, 1);
        ASSERT_OK(tarry_comm_allreduce(comm, x, x, TARRY_REDUCE_SUM));
        ASSERT_ERROR(wait_for(x), TARRY_ERR_INVALID, "an allreduce for the sum of int32 (");
        assert_ranks_are_in_step();
    }
}

enum {
    AWKWARD = 71
};

/* NaNs of the rank's own, zeros of either sign, and numbers whose sums round. */
static tarry_array *awkward_floats(void) {
    float values[AWKWARD];
    for (int i = 0; i < AWKWARD; i++) {
        const uint32_t nan = 0x7fc00001U + (uint32_t)rank;
        values[i] = i % 5 == 1 ? copysignf(0, (float)((rank + i) % 2) - 0.5F)
                               : sinf((float)(i * 7 + rank)) * 1000;
        if (i % 5 == 0)
            memcpy(&values[i], &nan, sizeof nan);
    }
    tarry_array *array = ZEROS(TARRY_F32, AWKWARD);
    ASSERT_OK(tarry_array_write(array, values, sizeof values));
    ASSERT_OK(wait_for(array));
    return array;
}

/* The late rank calls only once the others have left their votes to their threads. */
RANK_TEST(all_ranks_get_the_same_bits_whichever_is_late) {
    for (tarry_reduction reduction = TARRY_REDUCE_SUM; reduction <= TARRY_REDUCE_MAX; reduction++) {
        uint32_t first[AWKWARD], bits[AWKWARD];
        for (int late = -1; late < ranks; late++) {
            tarry_array *x = awkward_floats();
            if (rank != late)
                ASSERT_OK(tarry_comm_allreduce(comm, x, x, reduction));
            if (rank != late && late >= 0)
                ASSERT_ERROR(tarry_array_wait_to_read(x, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "");
            MPI_Barrier(MPI_COMM_WORLD);
            if (rank == late)
                ASSERT_OK(tarry_comm_allreduce(comm, x, x, reduction));
            ASSERT_OK(tarry_array_read(x, bits, sizeof bits, TARRY_FOREVER));
            if (late < 0) {
                memcpy(first, bits, sizeof bits);
                MPI_Bcast(first, AWKWARD, MPI_UINT32_T, 0, MPI_COMM_WORLD);
            }
            ASSERT(memcmp(first, bits, sizeof bits) == 0);
            if (reduction >= TARRY_REDUCE_MIN)
                ASSERT_EQ(bits[1], reduction == TARRY_REDUCE_MIN ? 0x80000000U : 0);
        }
    }
}

static void reduce_alone(void) {
    tarry_array *x = filled(TARRY_F32, 1024, 3), *mean = ZEROS(TARRY_F32, 1024);
    ASSERT_OK(tarry_comm_create(engine, MPI_COMM_SELF, &comm));
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_OK(tarry_comm_allreduce(comm, mean, x, TARRY_REDUCE_MEAN));
    ASSERT_OK(tarry_array_wait_to_read(mean, 0));
    assert_all(mean, 3);
    tarry_comm_release(comm);
}

TEST(a_small_collective_that_waits_for_nobody_ends_in_the_call) {
    with_engine((tarry_engine_options){.workers = 1}, reduce_alone);
}
