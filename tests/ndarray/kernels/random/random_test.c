/* The random kernels. Seeds are fixed, and statistical bounds are about five standard errors. */
#include "ndarray/kernels/random/random.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/support/test.h"

#define COUNT 100003

static const tarry__random_stream stream = {0x0123456789abcdef, 0xfedcba9876543210};
static int64_t raw[COUNT];
static double values[COUNT];

#define VECTOR(dtype, count) (&(tarry__view){raw, (int64_t[]){count}, (int64_t[]){1}, 1, dtype})

static void widen(tarry_dtype dtype) {
    tarry__cast_run(values, TARRY_F64, 1, raw, dtype, 1, COUNT);
}

static void assert_share_below(double bound, double expected) {
    int below = 0;
    for (int i = 0; i < COUNT; i++)
        below += values[i] < bound;
    ASSERT_NEAR((double)below / COUNT, expected, 5 * sqrt(expected * (1 - expected) / COUNT));
}

TEST_LOOP(random_bits_are_philox_of_the_block_and_count, TARRY__ISA_COUNT) {
    tarry__isa_cap((tarry__isa)_i);
    tarry__batch batch;
    uint64_t blocks = TARRY__BATCH_BYTES / 16;
    tarry__kernels->random->draw(&batch, stream, (UINT64_C(7) << 32) / blocks);
    for (uint32_t i = 0; i < blocks; i++) {
        philox4x32_ctr_t expected = philox4x32(((philox4x32_ctr_t){{i, 7, 0x76543210, 0xfedcba98}}),
                                               ((philox4x32_key_t){{0x89abcdef, 0x01234567}}));
        ASSERT(memcmp(batch.u32 + 4 * i, expected.v, sizeof expected.v) == 0);
    }
}

TEST_LOOP(uniform_is_even, TARRY__ISA_COUNT) {
    tarry__isa_cap((tarry__isa)_i);
    for (tarry_dtype dtype = TARRY_F32; dtype <= TARRY_F64; dtype++) {
        tarry__random_uniform(NULL, VECTOR(dtype, COUNT), stream, -3, 5);
        widen(dtype);
        for (int bound = -3; bound <= 5; bound++)
            assert_share_below(bound, (bound + 3) / 8.0);
    }
}

TEST(uniform_never_reaches_high) {
    const struct {
        tarry_dtype dtype;
        double low, high;
    } cases[] = {{TARRY_F16, 0, 1},          {TARRY_F16, -0x1p-23, 0},    {TARRY_BF16, 0, 1},
                 {TARRY_BF16, -2, -1},       {TARRY_F32, 1, 1 + 0x1p-22}, {TARRY_F32, -0x1p-148, 0},
                 {TARRY_F64, 1, 1 + 0x1p-52}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tarry__random_uniform(NULL, VECTOR(cases[i].dtype, COUNT), stream, cases[i].low,
                              cases[i].high);
        widen(cases[i].dtype);
        assert_share_below(cases[i].low, 0);
        assert_share_below(cases[i].high, 1);
    }
}

TEST(uniform_spans_the_widest_range) {
    tarry__random_uniform(NULL, VECTOR(TARRY_F64, COUNT), stream, -DBL_MAX, DBL_MAX);
    widen(TARRY_F64);
    assert_share_below(DBL_MAX / 2, 0.75);
}

TEST_LOOP(normal_follows_the_bell_curve_with_unrelated_elements, TARRY__ISA_COUNT) {
    tarry__isa_cap((tarry__isa)_i);
    for (tarry_dtype dtype = TARRY_F32; dtype <= TARRY_F64; dtype++) {
        tarry__random_normal(NULL, VECTOR(dtype, COUNT), stream, 10, 2);
        widen(dtype);
        for (int z = -3; z <= 3; z++)
            assert_share_below(10 + 2 * z, erfc(-z / sqrt(2)) / 2);
        for (int lag = 1; lag <= TARRY__BATCH_BYTES; lag *= 2) {
            double sum = 0;
            for (int i = lag; i < COUNT; i++)
                sum += (values[i] - 10) * (values[i - lag] - 10) / 4;
            ASSERT_NEAR(sum / COUNT, 0, 5 / sqrt(COUNT));
        }
    }
}

TEST(random_elements_do_not_depend_on_the_size) {
    static int64_t longer[COUNT];
    tarry__random_normal(NULL, VECTOR(TARRY_F64, COUNT), stream, 0, 1);
    memcpy(longer, raw, sizeof raw);
    memset(raw, 0, sizeof raw);
    tarry__random_normal(NULL, VECTOR(TARRY_F64, 1001), stream, 0, 1);
    ASSERT(memcmp(raw, longer, 1001 * sizeof *raw) == 0);
    ASSERT_EQ(raw[1001], 0);
}

TEST(integers_cover_their_range_evenly) {
    tarry__random_integers(NULL, VECTOR(TARRY_I8, COUNT), stream, -3, 4);
    widen(TARRY_I8);
    for (int bound = -3; bound <= 4; bound++)
        assert_share_below(bound, (bound + 3) / 7.0);
}

/* Without redrawing, half of these would be multiples of 3. */
TEST(integers_are_unbiased_in_a_huge_range) {
    tarry__random_integers(NULL, VECTOR(TARRY_I64, COUNT), stream, INT64_MIN, INT64_C(1) << 62);
    for (int i = 0; i < COUNT; i++)
        values[i] = (double)(((uint64_t)raw[i] - (uint64_t)INT64_MIN) % 3);
    assert_share_below(1, 1 / 3.0);
    assert_share_below(2, 2 / 3.0);
}

TEST(permutation_holds_each_index_once) {
    static bool seen[COUNT];
    tarry__random_permutation(NULL, VECTOR(TARRY_I64, COUNT), stream);
    for (int i = 0; i < COUNT; i++) {
        ASSERT(raw[i] >= 0 && raw[i] < COUNT && !seen[raw[i]]);
        seen[raw[i]] = true;
    }
}

TEST(permutation_gives_every_order_equally_often) {
    int counts[3][3] = {{0}};
    for (uint64_t count = 0; count < 60000; count++) {
        tarry__random_permutation(NULL, VECTOR(TARRY_I64, 3), (tarry__random_stream){1, count});
        counts[raw[0]][raw[1]]++;
    }
    for (int first = 0; first < 3; first++) {
        for (int second = 0; second < 3; second++)
            ASSERT_NEAR(counts[first][second], first == second ? 0 : 10000, 450);
    }
}
