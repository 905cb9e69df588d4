/* Matrix products of each instruction set against a plain loop that adds in the documented order,
 * bit for bit. Gaps in the operands hold NaN, and each ends where its allocation does. */
#include "ndarray/kernels/product/matmul.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

#ifdef TARRY_SANITIZE
#define SCALED(full, reduced) (reduced)
#else
#define SCALED(full, reduced) (full)
#endif

typedef enum {
    BY_ROWS,
    BY_COLUMNS,
    PADDED_ROWS,
    PADDED_COLUMNS,
    FAR_ROWS,
    FAR_COLUMNS,
    ITEMS_INNERMOST,
    SCATTERED_BACKWARDS,
    ONE_ROW_REPEATED, /* not for an output */
    ORDER_COUNT
} order;

/* A batch of matrices, with the same numbers as dense doubles in `values`. */
typedef struct {
    tarry__view view;
    int64_t shape[3], strides[3];
    char *memory;
    size_t bytes;
    double *values;
} stack;

typedef struct {
    int64_t a_batch, b_batch, rows, columns, depth;
} sizes;

typedef struct {
    tarry_dtype out, a, b;
} dtypes;

static unsigned seed = 1;

static int64_t below(int64_t limit) {
    return rand_r(&seed) % limit;
}

static stack *make_stack(tarry_dtype dtype, int64_t batch, int64_t rows, int64_t columns,
                         order layout) {
    const int64_t strides[ORDER_COUNT][3] = {
        [BY_ROWS] = {rows * columns, columns, 1},
        [BY_COLUMNS] = {rows * columns, 1, rows},
        [PADDED_ROWS] = {rows * (columns + 3) + 1, columns + 3, 1},
        [PADDED_COLUMNS] = {(rows + 3) * columns, 1, rows + 3},
        [FAR_ROWS] = {rows * (columns + 200), columns + 200, 1},
        [FAR_COLUMNS] = {(rows + 200) * columns, 1, rows + 200},
        [ITEMS_INNERMOST] = {1, columns * batch, batch},
        [SCATTERED_BACKWARDS] = {2 * rows * columns, -2 * columns, 2},
        [ONE_ROW_REPEATED] = {columns, 0, 1}};
    stack *made = malloc(sizeof *made);
    ASSERT(made);
    *made = (stack){.shape = {batch, rows, columns}};
    memcpy(made->strides, strides[layout], sizeof made->strides);
    int64_t extent = 1, first = 0;
    for (int axis = 0; axis < 3 && rows * columns > 0; axis++) {
        extent += (made->shape[axis] - 1) * llabs(made->strides[axis]);
        first -= (made->shape[axis] - 1) * tarry__smaller(0, made->strides[axis]);
    }
    made->bytes = (size_t)tarry__bytes_of(extent, dtype);
    made->memory = malloc(made->bytes);
    made->values = calloc((size_t)(batch * rows * columns) + 1, sizeof(double));
    ASSERT(made->memory && made->values);
    memset(made->memory, 0xff, made->bytes);
    made->view = (tarry__view){made->memory + tarry__bytes_of(first, dtype), made->shape,
                               made->strides, 3, dtype};
    return made;
}

static void free_stacks(stack *out, stack *a, stack *b) {
    stack *all[] = {out, a, b};
    for (int i = 0; i < 3; i++) {
        free(all[i]->memory);
        free(all[i]->values);
        free(all[i]);
    }
}

static tarry__view values_of(const stack *operand, int64_t *strides) {
    tarry__dense_strides(strides, operand->shape, 3);
    return (tarry__view){operand->values, operand->shape, strides, 3, TARRY_F64};
}

static void read_values(stack *operand) {
    int64_t strides[3];
    const tarry__view values = values_of(operand, strides);
    if (tarry__view_size(&values) > 0)
        tarry__copy(NULL, &values, &operand->view);
}

/* Stores the values, and takes them back as the dtype has rounded them. */
static stack *store_values(stack *operand) {
    int64_t strides[3];
    const tarry__view values = values_of(operand, strides);
    if (tarry__view_size(&values) > 0)
        tarry__copy(NULL, &operand->view, &values);
    read_values(operand);
    return operand;
}

static stack *fill(stack *operand) {
    const tarry__kind kind = tarry__dtype_kind(operand->view.dtype);
    for (int64_t i = tarry__view_size(&operand->view); i-- > 0;)
        operand->values[i] = kind == TARRY__KIND_BOOL    ? below(20) == 0
                             : kind == TARRY__KIND_FLOAT ? (double)(below(2001) - 1000) / 997
                                                         : (double)(below(200) - 70);
    return store_values(operand);
}

static double rounded(double value, tarry_dtype dtype) {
    return dtype == TARRY_F64 ? value : (float)value;
}

static double multiply_add(double a, double b, double sum, tarry_dtype dtype) {
    if (!tarry__kernels->has_fma)
        return rounded(rounded(a * b, dtype) + sum, dtype);
    return dtype == TARRY_F64 ? fma(a, b, sum) : fmaf((float)a, (float)b, (float)sum);
}

static double ordered_dot(const double *a, const double *b, int64_t b_stride, int64_t depth,
                          tarry_dtype dtype) {
    double total[TARRY__TOTAL_MOST_DOUBLES], section = 0, slice = 0;
    tarry__sum_start(total, dtype, 0);
    for (int64_t step = 1; step <= depth; step++, a++, b += b_stride) {
        slice = multiply_add(*a, *b, slice, dtype);
        if (step % 256 == 0 || step == depth) {
            section = rounded(section + slice, dtype);
            slice = 0;
        }
        if (step % 4096 == 0 || step == depth) {
            tarry__sum_add(total, dtype, section);
            section = 0;
        }
    }
    return rounded(tarry__sum_value(total, dtype), dtype);
}

static double as_dtype(const void *value, tarry_dtype from, tarry_dtype dtype) {
    double element = 0, result = 0;
    tarry__cast_run(&element, dtype, 1, value, from, 1, 1);
    tarry__cast_run(&result, TARRY_F64, 1, &element, dtype, 1, 1);
    return result;
}

/* One element as a product of its own, with one row and no batch. A second column, which repeats
 * the first, keeps it from the order of a dot product. */
static double computed_alone(const stack *a, const stack *b, tarry_dtype dtype, int64_t item,
                             int64_t row, int64_t column) {
    const int64_t *left = a->strides, *right = b->strides;
    double sums[2] = {0};
    const tarry__product dot = {
        {(char *)sums, 2, 1, dtype},
        {tarry__view_at(&a->view, item % a->shape[0] * left[0] + row * left[1]), 0, left[2],
         a->view.dtype},
        {tarry__view_at(&b->view, item % b->shape[0] * right[0] + column * right[2]), right[1], 0,
         b->view.dtype},
        1,
        tarry__smaller(2, b->shape[2]),
        a->shape[2]};
    ASSERT(tarry__multiply(NULL, &dot, NULL));
    return tarry__load_float(sums, dtype);
}

/* These orders depend on the processor, so they are held only to the bound and to themselves. */
static bool has_own_order(const stack *a, const stack *b) {
    if (a->view.dtype != b->view.dtype)
        return false;
    return (a->view.dtype == TARRY_BF16 && tarry__kernels->find_pair_multiplier()) ||
           (b->shape[2] == 1 && a->shape[2] >= 32 && a->strides[2] == 1 && b->strides[1] == 1);
}

/* Element `i` of the output, if `start` is added to it. */
static double expected_at(const stack *out, const stack *a, const stack *b, int64_t i,
                          double start) {
    const dtypes types = {out->view.dtype, a->view.dtype, b->view.dtype};
    const int64_t rows = out->shape[1], columns = out->shape[2], depth = a->shape[2];
    const int64_t item = i / columns / rows, row = i / columns % rows, column = i % columns;
    const double *left = a->values + (item % a->shape[0] * rows + row) * depth;
    const double *right = b->values + item % b->shape[0] * depth * columns + column;
    if (tarry__dtype_kind(types.out) != TARRY__KIND_FLOAT) {
        int64_t sum = (int64_t)start;
        for (int64_t step = 0; step < depth; step++)
            sum += (int64_t)(left[step] * right[step * columns]);
        return as_dtype(&sum, TARRY_I64, types.out);
    }
    const tarry_dtype dtype = tarry__compute_dtype(types.out);
    double sum = ordered_dot(left, right, columns, depth, dtype);
    if (has_own_order(a, b)) {
        const double plain = sum, unit = dtype == TARRY_F64 ? 0x1p-53 : 0x1p-24;
        sum = computed_alone(a, b, dtype, item, row, column);
        ASSERT(fabs(sum - plain) <= 8 * unit * (double)depth);
    }
    sum = rounded(sum + start, dtype);
    return as_dtype(&sum, TARRY_F64, types.out);
}

/* Of a large output, it compares the edges and a sample. */
static void assert_product(stack *out, const stack *a, const stack *b, const double *starts) {
    const int64_t size = tarry__view_size(&out->view), columns = out->shape[2];
    const int64_t gap = 1 + size * a->shape[2] / 30000;
    read_values(out);
    for (int64_t i = 0; i < size; i++) {
        const double found = out->values[i];
        if (i > 0 && i < size - 1 && i != columns - 1 && !isnan(found) && below(gap) != 0)
            continue;
        const double expected = expected_at(out, a, b, i, starts ? starts[i] : 0);
        if (found != expected)
            ASSERT_MSG(false, "element %jd of %jd x %jd x %jd x %jd in %s is %a, not %a",
                       (intmax_t)i, (intmax_t)out->shape[0], (intmax_t)out->shape[1],
                       (intmax_t)columns, (intmax_t)a->shape[2], tarry_dtype_name(out->view.dtype),
                       found, expected);
    }
}

/* Only the elements were written, and not the gaps between them. */
static void assert_gaps_are_untouched(stack *out) {
    const int64_t ones = -1;
    tarry__copy(NULL, &out->view, &(tarry__view){.data = (void *)&ones, .dtype = out->view.dtype});
    size_t others = 0;
    for (size_t i = 0; i < out->bytes; i++)
        others += out->memory[i] != (char)0xff;
    ASSERT_EQ(others, out->view.dtype == TARRY_BOOL ? (size_t)tarry__view_size(&out->view) : 0);
}

typedef struct {
    const stack *out;
    double *seen;
    int *visits;
} watcher;

static void watch(void *data, tarry__strip strip) {
    const watcher *self = data;
    const tarry__view *out = &self->out->view;
    for (int64_t row = strip.row; row < strip.row + strip.rows; row++) {
        const int64_t first = row * out->shape[2] + strip.column;
        const int64_t offset = row / out->shape[1] * out->strides[0] +
                               row % out->shape[1] * out->strides[1] +
                               strip.column * out->strides[2];
        tarry__cast_run(self->seen + first, TARRY_F64, 1, tarry__view_at(out, offset), out->dtype,
                        out->strides[2], strip.columns);
        for (int64_t column = 0; column < strip.columns; column++)
            self->visits[first + column]++;
    }
}

/* Keeps nothing beyond the call, but has the copy packed each time. */
static const void *pack_anew(void *context, const tarry__packer *packer) {
    void **copy = context;
    ASSERT(!*copy);
    ASSERT_EQ(posix_memalign(copy, 64, packer->size), 0);
    packer->pack(packer->data, *copy);
    return *copy;
}

/* Draws the team, the output's order and the options. Gives the number of shared loops. */
static int check(dtypes types, sizes size, order a_order, order b_order) {
    stack *a = fill(make_stack(types.a, size.a_batch, size.rows, size.depth, a_order));
    stack *b = fill(make_stack(types.b, size.b_batch, size.depth, size.columns, b_order));
    stack *out =
        fill(make_stack(types.out, tarry__larger(size.a_batch, size.b_batch), size.rows,
                        size.columns, below(2) ? BY_ROWS : (order)below(ONE_ROW_REPEATED)));
    const size_t count = (size_t)tarry__view_size(&out->view);
    watcher log = {out, calloc(count, sizeof(double)), calloc(count, sizeof(int))};
    double *starts = malloc(count * sizeof *starts);
    ASSERT(starts && log.seen && log.visits);
    memcpy(starts, out->values, count * sizeof *starts);
    void *kept = NULL;
    const tarry__keeper keeper = {pack_anew, (void *)&kept};
    const tarry__product_options options = {
        below(4) == 0, {below(3) == 0 ? watch : NULL, &log, NULL}, below(2) ? &keeper : NULL};
    int splits = 0;
    const tarry__team team = {.split = split_in_reverse,
                              .context = &splits,
                              .workers = (int64_t[]){1, 2, 3, 64}[below(4)]};
    ASSERT(tarry__matmul(&team, &out->view, &a->view, &b->view, &options));
    free(kept);
    assert_product(out, a, b, options.accumulates ? starts : NULL);
    size_t wrong = 0;
    for (size_t i = 0; options.epilogue.fn && i < count; i++)
        wrong += log.visits[i] != 1 || log.seen[i] != out->values[i];
    ASSERT_EQ(wrong, 0);
    assert_gaps_are_untouched(out);
    free(starts);
    free(log.seen);
    free(log.visits);
    free_stacks(out, a, b);
    return splits;
}

static const dtypes float_cases[] = {
    {TARRY_F32, TARRY_F32, TARRY_F32},    {TARRY_F64, TARRY_F64, TARRY_F64},
    {TARRY_BF16, TARRY_BF16, TARRY_BF16}, {TARRY_F32, TARRY_BF16, TARRY_BF16},
    {TARRY_F16, TARRY_F16, TARRY_F16},    {TARRY_F32, TARRY_F32, TARRY_BF16},
    {TARRY_F32, TARRY_F32, TARRY_F16},    {TARRY_F32, TARRY_F16, TARRY_BF16},
    {TARRY_F64, TARRY_F32, TARRY_F64},    {TARRY_F32, TARRY_F32, TARRY_I8}};

#define FLOAT_CASES ((int64_t)(sizeof float_cases / sizeof *float_cases))

static dtypes draw_dtypes(void) {
    const tarry_dtype integer = (tarry_dtype)(TARRY_BOOL + below(TARRY_F16 - TARRY_BOOL));
    if (below(4) > 0)
        return float_cases[below(FLOAT_CASES)];
    return below(8) ? (dtypes){integer, integer, integer} : (dtypes){TARRY_I16, TARRY_I8, TARRY_U8};
}

static order draw_order(void) {
    return (order)below(below(2) ? 2 : ORDER_COUNT);
}

static int64_t draw_side(void) {
    return 1 + below((int64_t[]){1, 3, 9, 20, 70, 300}[below(6)]);
}

TEST_LOOP(products_of_any_shape_dtypes_and_strides_add_in_the_one_order, TARRY__ISA_COUNT) {
    tarry__isa_cap((tarry__isa)_i);
    for (int round = 0; round < SCALED(1500, 300);) {
        const int64_t batch = below(2) ? 1 : draw_side();
        const sizes size = {below(4) ? batch : 1, below(4) ? batch : 1, draw_side(), draw_side(),
                            below(4) ? draw_side() - (below(20) == 0) : below(700)};
        if (batch * (size.rows * size.columns + (size.rows + size.columns) * size.depth) > 20000)
            continue;
        check(draw_dtypes(), size, draw_order(), draw_order());
        round++;
    }
}

/* Several blocks, strips, sections or rounds of each way. */
TEST_LOOP(large_and_deep_products_add_in_the_one_order, TARRY__ISA_COUNT) {
    const sizes cases[] = {{1, 1, 110, 330, 290}, {1, 1, 700, 20, 70},  {1, 1, 1, 300, 531},
                           {1, 1, 8, 700, 130},   {1, 1, 300, 3, 300},  {1, 1, 5, 17, 4200},
                           {1, 1, 10, 9, 8200},   {1, 1, 1, 1, 140001}, {3, 3, 1, 1, 9000},
                           {37, 37, 1, 1, 1100},  {1, 1, 2, 1, 33000},  {900, 900, 4, 4, 4},
                           {1, 1, 300, 400, 2},   {2, 2, 70, 1, 4500}};
    tarry__isa_cap((tarry__isa)_i);
    seed += (unsigned)_i;
    int splits = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (int round = 0; round < SCALED(10, 2); round++) {
            const dtypes types =
                round < 8 ? float_cases[SCALED(round / 2, below(5))] : draw_dtypes();
            splits +=
                check(types, cases[i], draw_order(), round < 8 ? (order)(round % 2) : draw_order());
        }
    }
    ASSERT(splits > 5);
}

TEST_LOOP(workers_that_share_the_slices_of_a_stream_add_in_the_one_order, TARRY__ISA_COUNT) {
    const sizes cases[] = {{1, 1, 1, 259, 1400}, {1, 1, 3, 260, 512}};
    tarry__isa_cap((tarry__isa)_i);
    int splits = 0;
    for (int round = 0; round < SCALED(24, 8); round++)
        splits += check(draw_dtypes(), cases[round % 2], draw_order(), BY_ROWS);
    ASSERT(splits > 0);
}

TEST_LOOP(dot_products_across_the_innermost_axis_add_in_the_one_order, TARRY__ISA_COUNT) {
    const sizes cases[] = {{1100, 1100, 1, 1, 7}, {43, 43, 1, 1, 531}, {3, 3, 1, 1, 4300}};
    tarry__isa_cap((tarry__isa)_i);
    for (size_t i = 0; i < 3 * sizeof cases / sizeof *cases; i++)
        check(float_cases[i % 3], cases[i / 3], ITEMS_INNERMOST, ITEMS_INNERMOST);
}

TEST_LOOP(short_dot_products_add_in_the_one_order, TARRY__ISA_COUNT) {
    const sizes cases[] = {{1, 1, 47, 1, 3},
                           {3, 3, 33, 1, 6},
                           {23, 23, 1, 1, 31},
                           {1, 9, 1, 1, 2},
                           {1, 1, 9005, 1, 2}};
    const tarry_dtype words[] = {TARRY_F32, TARRY_F64, TARRY_I32, TARRY_I64};
    tarry__isa_cap((tarry__isa)_i);
    for (size_t i = 0; i < 4 * sizeof cases / sizeof *cases; i++)
        check((dtypes){words[i % 4], words[i % 4], words[i % 4]}, cases[i / 4],
              below(2) ? BY_ROWS : PADDED_ROWS, BY_COLUMNS);
}

static stack *constant(tarry_dtype dtype, int64_t batch, int64_t rows, int64_t columns,
                       order layout, double value) {
    stack *made = make_stack(dtype, batch, rows, columns, layout);
    for (int64_t i = 0; i < batch * rows * columns; i++)
        made->values[i] = value;
    return store_values(made);
}

static const sizes each_way[] = {{1, 1, 20, 40, 300}, {1, 1, 1, 200, 300}, {1, 1, 40, 2, 300},
                                 {5, 5, 1, 1, 300},   {5, 5, 3, 3, 4},     {1, 1, 1, 1, 9000},
                                 {1, 1, 40, 1, 4}};

/* The terms of the last element are large, large, -large, -large, 1, 1... */
static void check_overflow(tarry_dtype dtype, sizes size, order b_order) {
    const double large = dtype == TARRY_F64 ? 0x1p1023 : 0x1p127;
    stack *a = constant(dtype, size.a_batch, size.rows, size.depth, BY_ROWS, 0);
    stack *b = constant(dtype, size.b_batch, size.depth, size.columns, b_order, 1);
    stack *out = make_stack(dtype, size.a_batch, size.rows, size.columns, BY_ROWS);
    double *last = a->values + (size.a_batch * size.rows - 1) * size.depth;
    memcpy(last, (double[]){large, large, -large, -large / 2}, 4 * sizeof *last);
    store_values(a);
    ASSERT(tarry__matmul(NULL, &out->view, &a->view, &b->view, NULL));
    read_values(out);
    ASSERT_NEAR(out->values[tarry__view_size(&out->view) - 1], large / 2, 0);

    last[0] = INFINITY;
    b->values[tarry__view_size(&b->view) - (size.depth - 1) * size.columns - 1] = 0;
    ASSERT(tarry__matmul(NULL, &out->view, &store_values(a)->view, &store_values(b)->view, NULL));
    read_values(out);
    ASSERT_NEAR(out->values[tarry__view_size(&out->view) - 1], NAN, 0);
    if (size.columns > 1)
        ASSERT_NEAR(out->values[tarry__view_size(&out->view) - 2], INFINITY, 0);
    free_stacks(out, a, b);
}

TEST_LOOP(sums_that_overflow_on_the_way_are_right_and_zero_times_infinity_is_nan,
          TARRY__ISA_COUNT) {
    tarry__isa_cap((tarry__isa)_i);
    for (size_t i = 0; i < sizeof each_way / sizeof *each_way; i++) {
        for (int round = 0; round < 6; round++)
            check_overflow(float_cases[round / 2].out, each_way[i], (order)(round % 2));
    }
}

TEST_LOOP(an_overflow_within_or_between_shared_slices_is_mended, TARRY__ISA_COUNT) {
    tarry__isa_cap((tarry__isa)_i);
    for (int64_t gap = 1; gap <= 256; gap *= 256) {
        stack *a = constant(TARRY_F32, 1, 1, 1024, BY_ROWS, 0);
        stack *b = constant(TARRY_F32, 1, 1024, 260, BY_ROWS, 1);
        stack *out = make_stack(TARRY_F32, 1, 1, 260, BY_ROWS);
        a->values[0] = a->values[gap] = 0x1p127;
        a->values[2 * gap] = -0x1p127;
        int splits = 0;
        const tarry__team team = {.split = split_in_reverse, .context = &splits, .workers = 2};
        ASSERT(tarry__matmul(&team, &out->view, &store_values(a)->view, &b->view, NULL));
        read_values(out);
        ASSERT(splits > 0);
        ASSERT_NEAR(out->values[259], 0x1p127, 0);
        free_stacks(out, a, b);
    }
}

TEST_LOOP(an_overflow_in_one_row_leaves_a_subnormal_times_infinity_in_another, TARRY__ISA_COUNT) {
    tarry__isa_cap((tarry__isa)_i);
    stack *a = constant(TARRY_BF16, 1, 2, 2, BY_ROWS, 0x1p-130);
    stack *b = constant(TARRY_BF16, 1, 2, 2, BY_ROWS, 1);
    stack *out = make_stack(TARRY_BF16, 1, 2, 2, BY_ROWS);
    a->values[2] = a->values[3] = 0x1p127;
    b->values[0] = INFINITY;
    ASSERT(tarry__matmul(NULL, &out->view, &store_values(a)->view, &store_values(b)->view, NULL));
    read_values(out);
    ASSERT_NEAR(out->values[0], computed_alone(a, b, TARRY_F32, 0, 0, 0), 0);
    free_stacks(out, a, b);
}

TEST_LOOP(every_16_bit_weight_is_widened_exactly, TARRY__ISA_COUNT) {
    tarry__isa_cap((tarry__isa)_i);
    static uint16_t weights[1 << 16];
    static float found[1 << 16];
    for (int i = 0; i < 1 << 16; i++)
        weights[i] = (uint16_t)i;
    for (tarry_dtype dtype = TARRY_F16; dtype <= TARRY_BF16; dtype++) {
        const tarry__product product = {{(char *)found, 0, 1, TARRY_F32},
                                        {(char *)&(float){1}, 1, 1, TARRY_F32},
                                        {(char *)weights, 0, 1, dtype},
                                        1,
                                        1 << 16,
                                        1};
        ASSERT(tarry__multiply(NULL, &product, NULL));
        int wrong = 0;
        for (int i = 0; i < 1 << 16; i++) {
            const double expected = tarry__load_float(&weights[i], dtype);
            wrong += isnan(expected) ? !isnan(found[i]) : found[i] != expected;
        }
        ASSERT_EQ(wrong, 0);
    }
}

static void check_nans(sizes size, order b_order) {
    stack *a = constant(TARRY_F32, size.a_batch, size.rows, size.depth, BY_ROWS, NAN);
    stack *b = constant(TARRY_F32, size.b_batch, size.depth, size.columns, b_order, -NAN);
    stack *out = make_stack(TARRY_F32, size.a_batch, size.rows, size.columns, BY_ROWS);
    ASSERT(tarry__matmul(NULL, &out->view, &a->view, &b->view, NULL));
    memcpy(out->values, out->memory, out->bytes);
    int splits = 0;
    for (int workers = 2; workers < 100; workers = 2 * workers + 1) {
        const tarry__team team = {
            .split = split_in_reverse, .context = &splits, .workers = workers};
        ASSERT(tarry__matmul(&team, &out->view, &a->view, &b->view, NULL));
        ASSERT(memcmp(out->values, out->memory, out->bytes) == 0);
    }
    ASSERT(splits > 0);
    free_stacks(out, a, b);
}

/* Which of two NaNs a multiply-add gives depends on the kernel, so no cut may change that. */
TEST_LOOP(even_nans_keep_their_bits_with_any_number_of_workers, TARRY__ISA_COUNT) {
    const sizes cases[] = {
        {1, 1, 98, 203, 130}, {1, 1, 193, 43, 300}, {1, 1, 5, 411, 300}, {41, 41, 1, 1, 4200}};
    tarry__isa_cap((tarry__isa)_i);
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++)
        check_nans(cases[i / 2], (order)(i % 2));
}
