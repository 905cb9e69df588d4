/* Sorts and searches against comparisons of one element at a time, on each instruction set. */
#include "ndarray/kernels/index/sort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/index/quicksort.h"
#include "ndarray/kernels/index/search.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/random_views.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

#define LIST(...) ((const int64_t[]){__VA_ARGS__})

static int splits;
static const tarry__team teams[] = {{.workers = 1},
                                    {split_in_reverse, &splits, .workers = 2},
                                    {split_in_reverse, &splits, .workers = 7}};

static int compare(long double a, long double b, bool descending) {
    if (isnan(a) || isnan(b))
        return !!isnan(a) - !!isnan(b);
    return descending ? (a < b) - (a > b) : (a > b) - (a < b);
}

/* Strictly increasing pairs of element and index are the one stable order. */
static void check(const tarry__team *team, const tarry__view *from, size_t axis, bool descending) {
    const int64_t count = tarry__view_size(from), length = from->shape[axis];
    const int64_t step = tarry__shape_size(from->shape + axis + 1, from->ndim - axis - 1);
    const size_t size = tarry__dtype_size(from->dtype);
    int64_t *order = malloc((size_t)count * sizeof *order);
    char *sorted = malloc((size_t)count * size);
    ASSERT(order && sorted);
    ASSERT(tarry__sort(team, order, from, (tarry__sorting){axis, descending, true}));
    ASSERT(tarry__sort(team, sorted, from, (tarry__sorting){axis, descending, false}));
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = i / step % length;
        ASSERT(order[i] >= 0 && order[i] < length);
        const char *source =
            tarry__view_at(from, view_offset(from, from, i + (order[i] - place) * step));
        ASSERT(from->dtype == TARRY_BOOL ? !sorted[i] == !*source
                                         : !memcmp(sorted + (size_t)i * size, source, size));
        if (place == 0)
            continue;
        const int sign = compare(element_get(sorted, from->dtype, i - step),
                                 element_get(sorted, from->dtype, i), descending);
        ASSERT(sign < 0 || (sign == 0 && order[i - step] < order[i]));
    }
    free(order);
    free(sorted);
}

static void check_rows(const tarry__team *team, void *data, tarry_dtype dtype, int64_t rows,
                       int64_t length, bool descending) {
    check(team, &(tarry__view){data, LIST(rows, length), LIST(length, 1), 2, dtype}, 1, descending);
}

TEST_LOOP(rows_of_every_short_length_sort, 3) {
    tarry__isa_cap(_i);
    for (tarry_dtype dtype = TARRY_F32; dtype <= TARRY_F64; dtype++) {
        void *data = elements_sample(dtype, 2 * 600, dtype);
        for (int64_t length = 1; length < 600; length += length < 270 ? 1 : 13)
            check_rows(NULL, data, dtype, 2, length, length % 2);
        free(data);
    }
}

TEST_LOOP(any_dtype_sorts_along_any_axis_of_any_strides, 3) {
    tarry__isa_cap(_i);
    uint64_t seed = 1 + (uint64_t)_i;
    for (int round = 0; round < 2 * TARRY_F64; round++) {
        int64_t shape[RANDOM_MAX_NDIM];
        size_t ndim = 0;
        while (ndim == 0 || tarry__shape_size(shape, ndim) > 20000)
            ndim = random_shape(shape, &seed);
        random_view from;
        random_view_init(&from, TARRY_BOOL + round / 2, shape, ndim, false, &seed);
        check(&teams[round % 3], &from.view, element_random(&seed) % ndim, round % 2);
        free(from.memory);
    }
}

/* The narrow ones are counted, and the others are partitioned in parts. */
TEST_LOOP(a_team_shares_one_long_row, 3) {
    tarry__isa_cap(_i);
    const struct {
        tarry_dtype dtype;
        int64_t length;
    } cases[] = {{TARRY_F32, 100003},
                 {_i ? TARRY_U64 : TARRY_F64, 70001},
                 {_i == 2 ? TARRY_F16 : TARRY_I8, _i == 2 ? 270001 : 70001}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        void *data = elements_sample(cases[i].dtype, cases[i].length, i);
        splits = 0;
        check_rows(&teams[1 + (i + 1) % 2], data, cases[i].dtype, 1, cases[i].length, _i == 1);
        ASSERT(splits > 0);
        free(data);
    }
}

static int64_t patterned(int pattern, int64_t i, int64_t length, uint64_t *seed) {
    const int64_t noise = (int64_t)(element_random(seed) % 1000);
    const int64_t keys[] = {7,
                            i << 20,
                            -(i << 20),
                            (i < length / 2 ? i : length - i) << 20,
                            noise - 500,
                            noise % 3 * (INT64_MAX / 2),
                            i % 100   ? noise
                            : i % 200 ? INT64_MIN
                                      : INT64_MAX,
                            noise % 7 * (INT64_C(1) << 60) + noise};
    return keys[pattern];
}

/* The last two patterns tie in all the bits that fit beside an index. */
TEST_LOOP(ordered_repeated_and_crowded_keys_sort, 3) {
    tarry__isa_cap(_i);
    enum {
        LENGTH = 9000
    };
    static int64_t data[LENGTH];
    uint64_t seed = 1;
    for (int pattern = 0; pattern < 8; pattern++) {
        for (int64_t i = 0; i < LENGTH; i++)
            data[i] = patterned(pattern, i, LENGTH, &seed);
        check_rows(&teams[pattern % 3], data, TARRY_I64, 1, LENGTH, pattern % 2);
        check_rows(NULL, data, TARRY_I64, 100, 9, false);
    }
}

static const tarry__key_loops *real_loops;
static int64_t partitioned;

static int64_t worst_guess(const void *keys, int64_t count) {
    return real_loops->measure(keys, count, 0).greatest;
}

static int64_t counted_partition(void *keys, int64_t count, int64_t pivot) {
    partitioned += count;
    return real_loops->partition(keys, count, pivot);
}

TEST(the_worst_pivots_do_not_make_a_sort_quadratic) {
    enum {
        LENGTH = 4000,
        LEVELS = 2 * 12 + 64
    };
    static int64_t keys[LENGTH];
    for (int64_t i = 0; i < LENGTH; i++)
        keys[i] = i * 7 % LENGTH;
    tarry__key_loops loops = *(real_loops = &tarry__kernels->sorts->wide);
    loops.guess_median = worst_guess;
    loops.partition = counted_partition;
    tarry__quicksort(NULL, &loops, tarry__unsorted_keys(&loops, keys, LENGTH));
    for (int64_t i = 0; i < LENGTH; i++)
        ASSERT_EQ(keys[i], i);
    ASSERT(partitioned > 20 * LENGTH && partitioned <= LEVELS * LENGTH);
}

/* The narrow dtypes get a table for presence, and the wide ones do not. */
TEST_LOOP(searches_count_and_find_as_comparisons_do, 3) {
    tarry__isa_cap(_i);
    enum {
        LENGTH = 37,
        WANTED = 300
    };
    for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++) {
        int64_t sorted[LENGTH], left[WANTED], right[WANTED];
        uint8_t present[WANTED];
        void *data = elements_sample(dtype, WANTED, dtype);
        const tarry__view among = {sorted, LIST(LENGTH), LIST(1), 1, dtype};
        const tarry__view wanted = {data, LIST(WANTED), LIST(1), 1, dtype};
        ASSERT(tarry__sort(NULL, sorted, &(tarry__view){data, LIST(LENGTH), LIST(1), 1, dtype},
                           (tarry__sorting){0}));
        tarry__search(NULL, left, &among, &wanted, TARRY__SEARCH_LEFT);
        tarry__search(NULL, right, &among, &wanted, TARRY__SEARCH_RIGHT);
        tarry__search(NULL, present, &among, &wanted, TARRY__SEARCH_PRESENT);
        for (int64_t i = 0; i < WANTED; i++) {
            const long double value = element_get(data, dtype, i);
            int less = 0, equal = 0;
            for (int64_t j = 0; j < LENGTH; j++) {
                const int sign = compare(element_get(data, dtype, j), value, false);
                less += sign < 0;
                equal += sign == 0;
            }
            ASSERT(left[i] == less && right[i] == less + equal);
            ASSERT_EQ(present[i], equal > 0 && !isnan(value));
        }
        free(data);
    }
}
