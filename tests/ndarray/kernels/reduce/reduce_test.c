/* Reductions against a plain loop. _i picks the instruction set. */
#include "ndarray/kernels/reduce/reduce.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

enum {
    ISAS = TARRY__ISA_COUNT,
    MOST_AXES = 4
};

static int splits;
static const tarry__team reversed = {split_in_reverse, &splits, .workers = 2};

static int64_t random_below(int64_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(state >> 33) % limit;
}

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    ASSERT(memory);
    return memory;
}

/* A view, and the numbers in its memory as doubles. */
typedef struct {
    int64_t shape[MOST_AXES], strides[MOST_AXES];
    int64_t origin;
    tarry__view view;
    void *memory;
    double *numbers;
} sample;

/* Gives the number of elements that the layout spans. */
static int64_t scramble_layout(sample *x, size_t ndim) {
    int64_t span = 1;
    bool plain = random_below(3) == 0;
    size_t turn = plain ? 0 : (size_t)random_below(MOST_AXES);
    for (size_t step = ndim; step-- > 0;) {
        size_t axis = (step + turn) % ndim;
        static const int64_t factors[] = {1, 1, 1, 1, 2, -1, -3, 0};
        x->strides[axis] = span * (plain ? 1 : factors[random_below(8)]);
        int64_t reach = x->strides[axis] * (x->shape[axis] - 1);
        x->origin -= reach < 0 ? reach : 0;
        span += llabs(reach) + (!plain && random_below(4) == 0);
    }
    return span;
}

/* The numbers are small integers, so sums are exact in any order and ties are common. */
static double random_number(tarry__reduce_kind kind, bool specials) {
    static const double special[] = {NAN, INFINITY, -INFINITY};
    if (specials && random_below(200) == 0)
        return special[random_below(3)];
    if (kind == TARRY__REDUCE_PRODUCT)
        return random_below(2) ? 1 : -1;
    return (double)(random_below(100) == 0 ? random_below(200) - 100 : random_below(9) - 4);
}

static void fill_sample(sample *x, size_t ndim, tarry_dtype dtype, tarry__reduce_kind kind) {
    int64_t span = scramble_layout(x, ndim);
    size_t size = tarry__dtype_size(dtype);
    tarry__kind numbers = tarry__dtype_kind(dtype);
    bool specials = numbers == TARRY__KIND_FLOAT && random_below(3) == 0;
    x->numbers = allocate(span, sizeof(double));
    x->memory = allocate(span - 1, size);
    for (int64_t at = 0; at < span; at++) {
        double number = random_number(kind, specials);
        x->numbers[at] = numbers >= TARRY__KIND_SIGNED ? number : fabs(number);
    }
    tarry__cast_run(x->memory, dtype, 1, x->numbers, TARRY_F64, 1, span);
    tarry__cast_run(x->numbers, TARRY_F64, 1, x->memory, dtype, 1, span);
    x->view = (tarry__view){(char *)x->memory + (size_t)x->origin * size, x->shape, x->strides,
                            ndim, dtype};
}

static int64_t offset_of(const sample *x, uint32_t axes, int64_t index) {
    int64_t offset = 0;
    for (size_t axis = x->view.ndim; axis-- > 0;) {
        if (axes >> axis & 1) {
            offset += index % x->shape[axis] * x->strides[axis];
            index /= x->shape[axis];
        }
    }
    return offset;
}

static double reference(const sample *x, const tarry__reduction *how, int64_t result,
                        double center) {
    const double *line = x->numbers + x->origin + offset_of(x, ~how->axes, result);
    bool greatest = how->kind == TARRY__REDUCE_MAX || how->kind == TARRY__REDUCE_ARGMAX;
    double sum = 0, product = 1, squares = 0, best = line[0], place = 0;
    for (int64_t at = 0, count = tarry__reduced_count(&x->view, how->axes); at < count; at++) {
        double number = line[offset_of(x, how->axes, at)];
        sum += number;
        product *= number;
        squares += (number - center) * (number - center);
        if (!isnan(best) && (isnan(number) || (greatest ? number > best : number < best))) {
            best = number;
            place = (double)at;
        }
    }
    return (double[]){sum, product, best, best, place, place, squares}[how->kind];
}

static void check_sample(sample *x, size_t ndim, tarry_dtype dtype, tarry__reduce_kind kind,
                         uint32_t axes) {
    fill_sample(x, ndim, dtype, kind);
    int64_t count = tarry__reduced_count(&x->view, ~axes);
    double *results = allocate(count, sizeof(double));
    double *centers = allocate(count, sizeof(double));
    for (int64_t at = 0; at < count; at++)
        results[at] = (double)(at % 5);
    tarry__cast_run(centers, tarry__compute_dtype(dtype), 1, results, TARRY_F64, 1, count);
    tarry__reduction how = {.kind = kind, .axes = axes, .element = dtype};
    how.centers = kind == TARRY__REDUCE_SQUARES ? centers : NULL;

    bool wraps = tarry__dtype_kind(dtype) != TARRY__KIND_FLOAT && kind <= TARRY__REDUCE_PRODUCT;
    ASSERT(tarry__reduce(&reversed, results, wraps ? TARRY_I64 : TARRY_F64, &x->view, &how));
    for (int64_t at = 0; at < count; at++) {
        int64_t integer = 0;
        memcpy(&integer, &results[at], sizeof integer);
        double actual = wraps ? (double)integer : results[at];
        double expected = reference(x, &how, at, (double)(at % 5));
        ASSERT_MSG(actual == expected || (isnan(actual) && isnan(expected)) ||
                       (expected > 0x1p24 && fabs(actual / expected - 1) < 1e-6),
                   "fold %d of %s over axes %#x: result %jd is %g, not %g", kind,
                   tarry_dtype_name(dtype), axes, (intmax_t)at, actual, expected);
    }
    free(centers);
    free(results);
    free(x->numbers);
    free(x->memory);
}

static tarry__reduce_kind last_fold(tarry_dtype dtype) {
    return dtype >= TARRY_F16 ? TARRY__REDUCE_SQUARES : TARRY__REDUCE_ARGMIN;
}

TEST_LOOP(reductions_match_a_plain_loop_on_any_layout, ISAS) {
    tarry__isa_cap(_i);
    static const int64_t lengths[] = {1, 2, 3, 7, 8, 10, 16, 17, 33, 64, 65, 129, 300, 1031};
    for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++) {
        for (int round = 0; round < 200; round++) {
            sample x = {0};
            size_t ndim = (size_t)random_below(MOST_AXES + 1);
            do {
                for (size_t axis = 0; axis < ndim; axis++)
                    x.shape[axis] = lengths[random_below(14)];
            } while (tarry__shape_size(x.shape, ndim) > 2500);
            check_sample(&x, ndim, dtype, (tarry__reduce_kind)random_below(last_fold(dtype) + 1),
                         (uint32_t)random_below(1 << ndim));
        }
    }
}

TEST_LOOP(reductions_in_many_pieces_match_a_plain_loop, ISAS) {
    tarry__isa_cap(_i);
    static const int64_t shapes[][2] = {{2, 150001}, {140001, 2}, {271, 1051}};
    for (tarry__reduce_kind kind = 0; kind <= TARRY__REDUCE_SQUARES; kind++) {
        for (uint32_t round = 0; round < 9; round++) {
            sample x = {.shape = {shapes[round / 3][0], shapes[round / 3][1]}};
            tarry_dtype other = (tarry_dtype)(TARRY_BOOL + random_below(TARRY_F64));
            bool usual = random_below(2) || kind > last_fold(other);
            check_sample(&x, 2, usual ? TARRY_F32 : other, kind, 1 + round % 3);
        }
    }
    ASSERT(splits > 0);
}

static tarry__view matrix(void *data, tarry_dtype dtype, const int64_t *shape_and_strides) {
    return (tarry__view){data, shape_and_strides, shape_and_strides + 2, 2, dtype};
}

/* One tenth added a million times in sequence is off by a hundredth. */
TEST_LOOP(float_sums_are_pairwise_whatever_the_team, ISAS) {
    tarry__isa_cap(_i);
    enum {
        LONG = 1000003,
        SHORT = 3
    };
    float *x = allocate(LONG * SHORT, sizeof *x);
    for (int at = 0; at < LONG * SHORT; at++)
        x[at] = 0.1F + (float)random_below(8) / 4096;
    static const int64_t layouts[][4] = {
        {LONG, SHORT, SHORT, 1}, {LONG, SHORT, 1, LONG}, {LONG, 1, SHORT, 1}};
    for (int round = 0; round < 3; round++) {
        tarry__view view = matrix(x, TARRY_F32, layouts[round]);
        tarry__reduction how = {.kind = TARRY__REDUCE_SUM, .axes = 1, .element = TARRY_F32};
        float alone[SHORT], shared[SHORT];
        ASSERT(tarry__reduce(NULL, alone, TARRY_F32, &view, &how));
        ASSERT(tarry__reduce(&reversed, shared, TARRY_F32, &view, &how));
        double exact = 0;
        for (int at = 0; at < LONG; at++)
            exact += x[at * view.strides[0]];
        ASSERT_NEAR(alone[0], exact, 4 * FLT_EPSILON * exact);
        ASSERT_NEAR(shared[0], alone[0], 0);
    }
    ASSERT(splits >= 3);
    free(x);
}

TEST_LOOP(a_row_has_the_same_sum_alone_as_among_others, ISAS) {
    tarry__isa_cap(_i);
    enum {
        ROWS = 131,
        LONGEST = 70
    };
    static float x[ROWS * LONGEST];
    for (int at = 0; at < ROWS * LONGEST; at++)
        x[at] = (float)random_below(1 << 24) / 3;
    const tarry__reduction how = {.kind = TARRY__REDUCE_SUM, .axes = 2, .element = TARRY_F32};
    for (int64_t length = 1; length <= LONGEST; length++) {
        float together[ROWS], alone = 0;
        tarry__view view = matrix(x, TARRY_F32, (int64_t[]){ROWS, length, length, 1});
        ASSERT(tarry__reduce(NULL, together, TARRY_F32, &view, &how));
        for (int64_t row = 0; row < ROWS; row += 5) {
            view = matrix(x + row * length, TARRY_F32, (int64_t[]){1, length, length, 1});
            ASSERT(tarry__reduce(NULL, &alone, TARRY_F32, &view, &how));
            ASSERT_NEAR(alone, together[row], 0);
        }
    }
}

TEST(one_element_settles_any_and_all_wherever_it_is) {
    enum {
        COUNT = 600000
    };
    static uint8_t x[COUNT];
    const tarry__view view = matrix(x, TARRY_BOOL, (int64_t[]){1, COUNT, COUNT, 1});
    for (int round = 0; round < 10; round++) {
        const bool is_any = round % 2, has_one = round < 8;
        memset(x, !is_any, COUNT);
        if (has_one)
            x[round / 2 * (COUNT - 1) / 3] = is_any;
        const tarry__reduction how = {.kind = is_any ? TARRY__REDUCE_MAX : TARRY__REDUCE_MIN,
                                      .axes = 3,
                                      .element = TARRY_BOOL};
        uint8_t result = 2;
        ASSERT(tarry__reduce(&reversed, &result, TARRY_BOOL, &view, &how));
        ASSERT_EQ(result, has_one == is_any);
    }
}

/* The large factors come first, so the product overflows in any order that follows memory. */
TEST_LOOP(a_long_product_leaves_the_range_and_returns, ISAS) {
    tarry__isa_cap(_i);
    enum {
        COUNT = 3001
    };
    static double x[COUNT];
    long double exact = 1;
    for (int at = 0; at < COUNT; at++) {
        x[at] = (at % 7 ? 1 : -1) * (1 + (double)random_below(100) / 1000);
        exact *= x[at];
        x[at] *= at == 0 ? 1 : at <= COUNT / 2 ? 0x1p300 : 0x1p-300;
    }
    const tarry__view view = matrix(x, TARRY_F64, (int64_t[]){1, COUNT, COUNT, 1});
    const tarry__reduction how = {.kind = TARRY__REDUCE_PRODUCT, .axes = 3, .element = TARRY_F64};
    double product = 0;
    ASSERT(tarry__reduce(NULL, &product, TARRY_F64, &view, &how));
    ASSERT_NEAR(product / (double)exact, 1, COUNT * DBL_EPSILON);
}

/* The first factors settle the quick pass as 0, and the last one decides. */
TEST_LOOP(a_long_product_sees_the_factors_after_it_vanished, ISAS * 2) {
    tarry__isa_cap(_i / 2);
    enum {
        COUNT = 70003
    };
    const tarry_dtype dtype = _i % 2 ? TARRY_F64 : TARRY_F32;
    static const struct {
        double middle, last, product;
    } cases[] = {
        {1, -3, -3},   {1, 0x1p-140, 0x1p-140},  {0, -3, -0.0}, {-0.0, -3, 0}, {0, INFINITY, NAN},
        {1, NAN, NAN}, {-1, INFINITY, -INFINITY}};
    static double factors[COUNT], x[COUNT];
    for (int at = 0; at < COUNT; at++)
        factors[at] = at < 1000 ? 0x1p-100 : at >= 60000 && at < 61000 ? 0x1p100 : 1;
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        factors[COUNT / 2] = cases[at].middle;
        factors[COUNT - 1] = cases[at].last;
        tarry__cast_run(x, dtype, 1, factors, TARRY_F64, 1, COUNT);
        const tarry__view view = matrix(x, dtype, (int64_t[]){1, COUNT, COUNT, 1});
        const tarry__reduction how = {.kind = TARRY__REDUCE_PRODUCT, .axes = 3, .element = dtype};
        double product = 1;
        ASSERT(tarry__reduce(&reversed, &product, TARRY_F64, &view, &how));
        ASSERT_MSG(element_same(product, cases[at].product), "case %zu gives %g", at, product);
    }
}

/* A leaf of one subnormal factor does not settle the product, whenever its turn comes. */
TEST_LOOP(a_product_that_ends_in_a_subnormal_does_not_depend_on_the_workers, ISAS) {
    tarry__isa_cap(_i);
    enum {
        COUNT = (1 << 18) + 1
    };
    static double x[COUNT];
    for (int at = 0; at < COUNT; at++)
        x[at] = 1 + (double)random_below(1000) * 1e-6;
    x[COUNT - 1] = 0x1p-1030;
    const tarry__view view = matrix(x, TARRY_F64, (int64_t[]){1, COUNT, COUNT, 1});
    const tarry__reduction how = {.kind = TARRY__REDUCE_PRODUCT, .axes = 3, .element = TARRY_F64};
    double alone = 0, shared = 0;
    ASSERT(tarry__reduce(NULL, &alone, TARRY_F64, &view, &how));
    ASSERT(tarry__reduce(&reversed, &shared, TARRY_F64, &view, &how));
    ASSERT(isnormal(alone) && alone == shared);
}

TEST_LOOP(wide_integers_stay_exact, ISAS) {
    tarry__isa_cap(_i);
    uint64_t x[] = {INT64_MAX - 1, INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX, 3, UINT64_MAX - 1};
    static const struct {
        tarry_dtype dtype;
        tarry__reduce_kind kind;
        uint64_t expected;
    } cases[] = {
        {TARRY_I64, TARRY__REDUCE_MAX, INT64_MAX},     {TARRY_I64, TARRY__REDUCE_ARGMIN, 2},
        {TARRY_U64, TARRY__REDUCE_MAX, UINT64_MAX},    {TARRY_U64, TARRY__REDUCE_ARGMIN, 4},
        {TARRY_I64, TARRY__REDUCE_SUM, INT64_MAX - 2},
    };
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        tarry__view view = matrix(x, cases[at].dtype, (int64_t[]){2, 3, 3, 1});
        tarry__reduction how = {.kind = cases[at].kind, .axes = 3, .element = view.dtype};
        uint64_t result = 0;
        ASSERT(tarry__reduce(NULL, &result, view.dtype, &view, &how));
        ASSERT_EQ(result, cases[at].expected);
    }
}

TEST_LOOP(reductions_read_nothing_past_the_input, ISAS) {
    tarry__isa_cap(_i);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT(memory != MAP_FAILED && mprotect(memory + page, page, PROT_NONE) == 0);
    for (int round = 0; round < 3 * 2 * 56; round++) {
        tarry_dtype dtype = (tarry_dtype[]){TARRY_U8, TARRY_F32, TARRY_F64}[round % 3];
        int64_t columns = 1 + round / 6;
        char *data = memory + page - 9 * (size_t)columns * tarry__dtype_size(dtype);
        tarry__view view = matrix(data, dtype, (int64_t[]){9, columns, columns, 1});
        tarry__reduction how = {
            .kind = TARRY__REDUCE_ARGMAX, .axes = 1 + round % 2, .element = dtype};
        int64_t places[56] = {-1};
        ASSERT(tarry__reduce(NULL, places, TARRY_I64, &view, &how));
        ASSERT_EQ(places[0], 0);
    }
    munmap(memory, 2 * page);
}

/* Untouched pages all share one page of zeros, so this takes little memory. */
TEST(reductions_count_past_two_to_the_31) {
    int64_t count = (INT64_C(1) << 31) + 8;
    uint8_t *x = mmap(NULL, (size_t)count, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ASSERT(x != MAP_FAILED);
    madvise(x, (size_t)count, MADV_HUGEPAGE);
    x[0] = 5;
    x[count - 1] = 255;
    tarry__view view = matrix(x, TARRY_U8, (int64_t[]){1, count, count, 1});
    tarry__reduction how = {.kind = TARRY__REDUCE_SUM, .axes = 3, .element = TARRY_U64};
    int64_t result = 0;
    ASSERT(tarry__reduce(NULL, &result, TARRY_I64, &view, &how));
    ASSERT_EQ(result, 260);
    how = (tarry__reduction){.kind = TARRY__REDUCE_ARGMAX, .axes = 3, .element = TARRY_U8};
    ASSERT(tarry__reduce(NULL, &result, TARRY_I64, &view, &how));
    ASSERT_EQ(result, count - 1);
    munmap(x, (size_t)count);
}
