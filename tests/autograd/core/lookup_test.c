/* The gradient of a lookup costs the rows that it touched. */
#include "tests/autograd/derive.h"
#include "tests/autograd/taped.h"

enum {
    ROWS = 16384,
    WIDTH = 64,
    LOOKUPS = 400,
    PLACES = 5 /* the rows that are looked up, in turn */
};

#define TABLE_BYTES ((uint64_t)ROWS * WIDTH * sizeof(float))

static tarry_array *index_of(int64_t row) {
    return ARRAY(TARRY_I32, DIMS(1), (double)(row % 2 ? row - ROWS : row));
}

/* Each gives one row of the table, in some shape. */

static tarry_array *by_take(tarry_array *table, int64_t row) {
    return OP(take, table, index_of(row), 0);
}

static tarry_array *by_gather(tarry_array *table, int64_t row) {
    return OP(gather, (tarry_array *[]){table, index_of(row)}, 2);
}

static tarry_array *along_axis(tarry_array *table, int64_t row) {
    return OP(take_along_axis, table, OP(expand_dims, index_of(row), 0), 0);
}

static tarry_array *by_slice(tarry_array *table, int64_t row) {
    return OP(slice, table, 0, row, row + 1, 1);
}

static tarry_array *masks[PLACES];

static tarry_array *by_mask(tarry_array *table, int64_t row) {
    return OP(masked_select, table, masks[row]);
}

static tarry_array *transposed(tarry_array *table, int64_t row) {
    return OP(take, OP(matrix_transpose, table), index_of(row), 1);
}

static tarry_array *flipped(tarry_array *table, int64_t row) {
    return by_take(OP(flip, table, DIMS(0)), ROWS - 1 - row);
}

static tarry_array *broadcast(tarry_array *table, int64_t row) {
    tarry_array *stack = OP(broadcast_to, table, DIMS(3, ROWS, WIDTH));
    return OP(gather, (tarry_array *[]){stack, SCALAR(TARRY_I64, 2), index_of(row)}, 3);
}

static tarry_array *in_two_ways(tarry_array *table, int64_t row) {
    return (row % 2 ? flipped : by_take)(table, row);
}

typedef tarry_array *(*lookup)(tarry_array *table, int64_t row);
static const lookup lookups[] = {by_take,    by_gather, along_axis, by_slice,   by_mask,
                                 transposed, flipped,   broadcast,  in_two_ways};
static lookup look_up;

/* Half the sum of the squares of all that is looked up. */
static tarry_array *loss(tarry_array *table) {
    tarry_array *total = SCALAR(TARRY_F64, 0);
    for (int64_t i = 0; i < LOOKUPS; i++) {
        tarry_array *row = look_up(table, i % PLACES), *squares = OP(square, row);
        total = OP(add, total, OP(sum, squares, NO_DIMS, TARRY_F64, false));
        tarry_scope_drop(scope, squares);
        tarry_scope_drop(scope, row);
    }
    return times(total, SCALAR(TARRY_F64, 0.5));
}

static tarry_array *make_table(tarry_dtype dtype, double value) {
    for (int i = 0; i < PLACES; i++)
        masks[i] = OP(equal, OP(arange, 0, ROWS, 1, TARRY_I32), SCALAR(TARRY_I32, i));
    return OP(full, DIMS(ROWS, WIDTH), value, dtype);
}

static tarry_array *first_column(tarry_array *gradient) {
    return OP(slice, PART(gradient, 0, 1), 0, 0, PLACES + 1, 1);
}

enum {
    WAYS = sizeof lookups / sizeof *lookups
};

static tarry_dtype table_dtype;

/* In bfloat16, a sum of these terms would go astray after a few. Behind the gate, all that the pass
 * makes is live or promised at once. */
static void check_first_order(void) {
    const double value = 1 + 0x1p-4, sum = value * LOOKUPS / PLACES;
    const uint64_t bytes = table_dtype == TARRY_F32 ? TABLE_BYTES : TABLE_BYTES / 2;
    start_tape();
    tarry_array *table = watched(make_table(table_dtype, value)), *y = loss(table), *found = NULL;
    tarry_array *seed = OP(full, NO_DIMS, 1, TARRY_F64);
    tarry_stats before = settled_stats();
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(seed))});
    ASSERT_OK(tarry_tape_backward(tape, y, seed, 0));
    ASSERT_OK(tarry_tape_gradient(tape, table, &found));
    tarry_stats queued = test_stats(engine);
    test_gate_open(&gate);
    tarry_stats after = settled_stats();
    ASSERT_ARRAY(first_column(found), "(6, 1)", sum, sum, sum, sum, sum, 0);
    tarry_array_release(found);
    /* Single elements fill a batch, and two batches are summed in a table of float32. */
    bool widens = table_dtype != TARRY_F32 && (look_up == along_axis || look_up == in_two_ways);
    uint64_t most = bytes * 3 / 2 + (widens ? TABLE_BYTES : 0);
    ASSERT(after.peak_bytes - before.live_bytes <= most);
    ASSERT(queued.live_bytes + queued.promised_bytes - before.live_bytes <= 2 * most);
    ASSERT_EQ(after.cow_copied_bytes, before.cow_copied_bytes);
}

TEST_LOOP(many_lookups_make_one_gradient, IS_THOROUGH ? 2 * WAYS : WAYS) {
    look_up = lookups[_i % WAYS];
    table_dtype = _i % WAYS % 2 == _i / WAYS ? TARRY_BF16 : TARRY_F32;
    with_engine((tarry_engine_options){.workers = 2, .max_pending_tasks = 1 << 20},
                check_first_order);
}

static const char *modes;

static void check_second_order(void) {
    tarry_array *table = make_table(TARRY_F32, 1);
    settled_stats();
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(table))});
    tarry_array *found = derive(modes, loss, table);
    uint64_t promised = test_stats(engine).promised_bytes;
    test_gate_open(&gate);
    ASSERT_ARRAY(found, "()", LOOKUPS * WIDTH);
    ASSERT(promised <= 12 * TABLE_BYTES);
    ASSERT(settled_stats().peak_bytes <= 12 * TABLE_BYTES);
    ASSERT(settled_stats().cow_copied_bytes <= TABLE_BYTES);
}

TEST_LOOP(second_derivatives_of_lookups_cost_a_few_tables, IS_THOROUGH ? 4 : 2) {
    look_up = _i == 1 || _i == 2 ? flipped : by_take;
    modes = _i % 2 ? "fr" : "rr";
    with_engine((tarry_engine_options){.workers = 2, .max_pending_tasks = 1 << 20},
                check_second_order);
}

TAPE_TEST(a_table_may_be_in_a_product_too) {
    look_up = by_take;
    tarry_array *table = watched(make_table(TARRY_F32, 1)), *first = loss(table);
    tarry_array *scores = OP(matmul, table, OP(full, DIMS(WIDTH), 3, TARRY_F32));
    tarry_array *y =
        OP(add, OP(add, first, OP(sum, scores, NO_DIMS, TARRY_F64, false)), loss(table));
    tarry_stats before = settled_stats();
    ASSERT_OK(tarry_tape_backward(tape, y, NULL, 0));
    ASSERT(settled_stats().peak_bytes - before.live_bytes <= TABLE_BYTES * 5 / 2);
    ASSERT_ARRAY(first_column(gradient_of(table)), "(6, 1)", 163, 163, 163, 163, 163, 3);
}

/* The batches fill many times over. */
TAPE_TEST(lookups_of_much_of_a_narrow_table_are_summed_exactly) {
    tarry_array *table = watched(ZEROS(TARRY_BF16, 4096)), *y = SCALAR(TARRY_F32, 0);
    tarry_array *indices = OP(arange, 0, 5, 1, TARRY_U8);
    for (int i = 0; i < 2048; i++)
        y = OP(add, y, OP(take, table, indices, 0));
    ASSERT_OK(backward(y, 0));
    ASSERT_ARRAY(PART(gradient_of(table), 3, 6), "(3,)", 2048, 2048, 0);
}

TAPE_TEST(a_write_to_the_table_comes_between_its_lookups) {
    tarry_array *table = watched(make_table(TARRY_BF16, 1)), *early = by_take(table, 1);
    tarry_array *rows = OP(slice, table, 0, 1, 3, 1);
    OP(multiply_into, rows, rows, SCALAR(TARRY_BF16, 5));
    ASSERT_OK(backward(OP(add, early, OP(add, by_take(table, 1), by_take(table, 3))), 0));
    ASSERT_ARRAY(first_column(gradient_of(table)), "(6, 1)", 0, 6, 0, 1, 0, 0);
}

TAPE_TEST(an_index_out_of_range_fails_the_gradient_too) {
    tarry_array *table = watched(make_table(TARRY_BF16, 1)), *found = NULL;
    tarry_array *index = SCALAR(TARRY_I64, ROWS);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(index))});
    ASSERT_OK(backward(OP(take, table, index, 0), 0));
    ASSERT_OK(tarry_tape_gradient(tape, table, &found));
    test_gate_open(&gate);
    ASSERT_ERROR(tarry_array_wait_to_read(found, TARRY_FOREVER), TARRY_ERR_INVALID, "out of range");
    tarry_error_release(tarry_wait_all(engine, TARRY_FOREVER));
    tarry_array_release(found);
}
