/* Gathers and scatters against indexing one element at a time, on each instruction set. */
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/index/gather.h"
#include "ndarray/kernels/index/scatter.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

#define LIST(...) ((const int64_t[]){__VA_ARGS__})

static int splits;
static const tarry__team team = {split_in_reverse, &splits, .workers = 3};

/* Slices, and the offset of each of their elements in an array of `size`. */
typedef struct {
    tarry__slices slices;
    int64_t *offsets;
    int64_t count, size;
} listed;

static void *allocate(int64_t count) {
    void *memory = calloc((size_t)count + 1, 8);
    ASSERT(memory);
    return memory;
}

static void check_gather(const listed *all) {
    const size_t size = tarry__dtype_size(all->slices.dtype);
    char *out = allocate(all->count);
    ASSERT(tarry__gather(&team, out, tarry__slices_count(&all->slices), &all->slices));
    for (int64_t i = 0; i < all->count; i++)
        ASSERT(!memcmp(out + (size_t)i * size, all->slices.data + all->offsets[i] * (int64_t)size,
                       size));
    free(out);
}

/* The numbers are small integers, so a wide total is exact, and is rounded once. */
static void check_scatter(const listed *all, char *memory, bool adds, bool are_shared) {
    const tarry_dtype dtype = all->slices.dtype;
    const int64_t origin = (all->slices.data - memory) / (int64_t)tarry__dtype_size(dtype);
    int64_t *expected = allocate(all->size), *numbers = allocate(all->count);
    void *values = allocate(all->count), *rounded = allocate(all->size);
    for (int64_t i = 0; i < all->size; i++)
        expected[i] = i % 5;
    tarry__cast_run(memory, dtype, 1, expected, TARRY_I64, 1, all->size);
    for (int64_t i = 0; i < all->count; i++) {
        numbers[i] = (are_shared ? i % all->slices.width : i) % 113;
        int64_t *element = &expected[origin + all->offsets[i]];
        *element = (adds ? *element : 0) + numbers[i];
    }
    tarry__cast_run(values, dtype, 1, numbers, TARRY_I64, 1, all->count);
    tarry__cast_run(rounded, dtype, 1, expected, TARRY_I64, 1, all->size);
    ASSERT(tarry__scatter(&team, &(tarry__scattering){&all->slices, values, are_shared, adds}));
    ASSERT(!memcmp(memory, rounded, (size_t)all->size * tarry__dtype_size(dtype)));
    free(expected);
    free(numbers);
    free(values);
    free(rounded);
}

static void check_all(listed *all, char *memory, uint64_t *seed) {
    check_gather(all);
    check_scatter(all, memory, false, element_random(seed) % 4 == 0);
    check_scatter(all, memory, true, element_random(seed) % 4 == 0);
    free(all->offsets);
    free(memory);
}

/* An array of shape (rows, length, width), of which `count` indices take the middle axis. */
typedef struct {
    int64_t rows, length, count, width;
    enum {
        PLAIN,
        WRAPPED,  /* some indices are negative, and they are int32 */
        REVERSED, /* the middle axis runs backwards, and the last one has gaps */
        ALONG,    /* each element has its own index */
    } form;
} indexing;

static void check_indices(indexing by, tarry_dtype dtype, uint64_t *seed) {
    const int64_t gap = by.form == REVERSED ? 2 : 1, pitch = gap * by.width;
    const int64_t stride = by.form == REVERSED ? -pitch : pitch;
    const int64_t shape[] = {by.rows, by.count, by.width}, strides[] = {by.length * pitch, 0, gap};
    listed all = {.count = tarry__shape_size(shape, 3), .size = by.rows * by.length * pitch};
    const int64_t index_count = by.form == ALONG ? all.count : by.count;
    int64_t *wide = allocate(index_count);
    int32_t *narrow = allocate(index_count);
    for (int64_t i = 0; i < index_count; i++) {
        wide[i] = (int64_t)(element_random(seed) % (uint64_t)by.length);
        narrow[i] = (int32_t)(wide[i] - i % 2 * by.length);
    }
    all.offsets = allocate(all.count);
    for (int64_t i = 0; i < all.count; i++)
        all.offsets[i] = i / by.width / by.count * strides[0] + i % by.width * gap +
                         wide[by.form == ALONG ? i : i / by.width % by.count] * stride;

    tarry__view x = {elements_sample(dtype, all.size, *seed), shape, strides, 3, dtype};
    char *memory = x.data;
    x.data = tarry__view_at(&x, stride < 0 ? (by.length - 1) * pitch : 0);
    const tarry__view along = {wide, shape, LIST(by.count * by.width, by.width, 1), 3, TARRY_U64};
    const tarry__view list = {by.form == WRAPPED ? (void *)narrow : wide, &by.count, LIST(1), 1,
                              by.form == WRAPPED ? TARRY_I32 : TARRY_I64};
    tarry__slices_init(&all.slices, &x);
    tarry__slices_index(&all.slices, by.form == ALONG ? &along : &list, by.form != ALONG, by.length,
                        stride);
    tarry__slices_finish(&all.slices, NULL, 1);
    check_all(&all, memory, seed);
    free(wide);
    free(narrow);
}

TEST_LOOP(slices_of_any_dtype_and_width_move_and_add, 3) {
    tarry__isa_cap(_i);
    uint64_t seed = 1;
    const int64_t widths[] = {1, 2, 3, 5, 9, 17, 33, 70, 300};
    for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++) {
        for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
            const int64_t count = 3 + 700 / widths[i], length = i % 2 ? 2 : 20 * count;
            const indexing by = {1 + (int64_t)i % 2, length, count, widths[i],
                                 element_random(&seed) % 4};
            check_indices(by, dtype, &seed);
        }
    }
}

TEST_LOOP(a_team_shares_slices_by_positions_offsets_and_columns, 3) {
    tarry__isa_cap(_i);
    uint64_t seed = 1;
    const indexing cases[] = {
        {1, 140000, 25000, 1, PLAIN},  {1, 70000, 20000, 1, REVERSED}, {1, 2500, 2000, 60, WRAPPED},
        {1, 3, 1000, 40, PLAIN},       {1, 3, 4, 17000, PLAIN},        {300, 50, 100, 1, ALONG},
        {5000, 4, 3, 1, ALONG},        {1, 400, 60, 400, ALONG},       {1, 2, 9000, 1, REVERSED},
        {1, 130000, 9000, 1, WRAPPED}, {1, 9000, 1000, 30, PLAIN}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        splits = 0;
        check_indices(cases[i], (i + (size_t)_i) % 3 ? TARRY_F32 : TARRY_F64, &seed);
        ASSERT_MSG(splits > 0, "case %zu was not shared", i);
    }
}

/* The mask's rows lie in the array with gaps between them. */
static void check_mask(int64_t rows, int64_t length, int64_t width, uint64_t one_in,
                       uint64_t *seed) {
    const int64_t pitch = (length + 1) * width;
    listed all = {.offsets = allocate(rows * pitch), .size = rows * pitch};
    uint8_t *flags = allocate(rows * length);
    for (int64_t i = 0; i < rows * length; i++) {
        flags[i] = i == 0 || element_random(seed) % one_in == 0 ? (uint8_t)(1 << i % 8) : 0;
        for (int64_t column = 0; flags[i] && column < width; column++)
            all.offsets[all.count++] = i / length * pitch + i % length * width + column;
    }
    char *memory = elements_sample(TARRY_F32, all.size, *seed);
    tarry__mask mask;
    tarry__mask_init(&team, &mask, flags, rows * length, 4 * width);
    ASSERT_EQ(mask.count * width, all.count);
    tarry__slices_init(
        &all.slices, &(tarry__view){memory, LIST(rows, length), LIST(pitch, width), 2, TARRY_F32});
    tarry__slices_finish(&all.slices, &mask, width);
    int64_t *offsets = allocate(mask.count);
    ASSERT(tarry__list_offsets(&team, offsets, mask.count, &all.slices));
    for (int64_t i = 0; i < mask.count; i++)
        ASSERT_EQ(offsets[i], all.offsets[i * width]);
    check_all(&all, memory, seed);
    free(offsets);
    free(flags);
}

TEST_LOOP(masks_of_any_density_select_their_slices, 3) {
    tarry__isa_cap(_i);
    uint64_t seed = 1;
    for (uint64_t one_in = 1; one_in < 1000; one_in *= 4) {
        check_mask(1, one_in == 16 ? 140000 : 3000, 1, one_in, &seed);
        check_mask(30, 131, 1, one_in, &seed);
        check_mask(100, 3, 230, one_in, &seed);
    }
}

TEST_LOOP(a_bad_index_is_found_wherever_it_lies, 3) {
    tarry__isa_cap(_i);
    enum {
        COUNT = 83
    };
    const int64_t bad_ones[] = {5, -6, INT64_MAX, INT64_MIN};
    int64_t x[10] = {0}, out[COUNT], indices[COUNT] = {0}, found = 0;
    const tarry__view view = {indices, LIST(COUNT), LIST(1), 1, TARRY_I64};
    for (int64_t i = 0; i < 4 * COUNT; i++) {
        indices[i / 4] = bad_ones[i % 4];
        ASSERT(tarry__find_bad_index(&view, 5, &found) && found == indices[i / 4]);
        tarry__slices slices;
        tarry__slices_init(&slices, &(tarry__view){x, LIST(COUNT), LIST(0), 1, TARRY_I64});
        tarry__slices_index(&slices, &view, 0, 5, 1 + i / 4 % 2);
        tarry__slices_finish(&slices, NULL, 1);
        ASSERT(!tarry__gather(NULL, out, COUNT, &slices));
        indices[i / 4] = i % 10 - 5;
        ASSERT(!tarry__has_bad_index(NULL, &view, 5) && tarry__gather(NULL, out, COUNT, &slices));
    }
}

TEST(the_first_bad_index_is_the_one_that_is_found) {
    int64_t indices[] = {0, 2, -3, 3, INT64_MIN}, count = 3, stride = 1, bad = 0;
    tarry__view view = {indices, &count, &stride, 1, TARRY_I64};
    ASSERT(!tarry__find_bad_index(&view, 3, &bad));
    count = 5;
    ASSERT(tarry__find_bad_index(&view, 3, &bad) && bad == 3);
    ASSERT(tarry__find_bad_index(&view, 4, &bad) && bad == INT64_MIN);
    ASSERT(tarry__find_bad_index(&view, 0, &bad) && bad == 0);
    view.dtype = TARRY_U64;
    ASSERT(tarry__find_bad_index(&view, 3, &bad) && bad == -3);
}
