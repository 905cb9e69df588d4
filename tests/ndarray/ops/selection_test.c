/* Gathers, scatters and masks. */
#include <math.h>

#include "tests/ndarray/ops/seeded.h"

/* Gives two arguments: a pointer and a count. */
#define OPERANDS(...)                                                                              \
    (tarry_array *[]){__VA_ARGS__}, sizeof((tarry_array *[]){__VA_ARGS__}) / sizeof(void *)
#define INDICES(shape, ...) from_numbers(scope, TARRY_I32, shape, NUMBERS(__VA_ARGS__))

static void assert_holds(tarry_array *array, double *expected) {
    double *actual = to_numbers(scope, array);
    ASSERT(memcmp(actual, expected, (size_t)tarry_array_size(array) * sizeof *actual) == 0);
    free(actual);
    free(expected);
}

static void check_indexing(tarry_dtype dtype, int64_t width) {
    tarry_array *x = SEEDED(dtype, 1, 0, 5, 3, 4, width),
                *values = SEEDED(dtype, 2, 0, 5, 5, 6, width);
    tarry_array *i = SEEDED(TARRY_I8, 3, -3, 3, 5, 1), *j = SEEDED(TARRY_U16, 4, 0, 4, 6);
    double *rows = to_numbers(scope, i), *columns = to_numbers(scope, j);
    double *before = to_numbers(scope, x), *stored = to_numbers(scope, x),
           *added = to_numbers(scope, x);
    double *given = to_numbers(scope, values), *gathered = to_numbers(scope, values);
    for (int64_t k = 0; k < 30 * width; k++) {
        int64_t row = ((int64_t)rows[k / width / 6] + 3) % 3;
        int64_t at = (row * 4 + (int64_t)columns[k / width % 6]) * width + k % width;
        gathered[k] = before[at];
        stored[at] = given[k];
        added[at] = fmin(added[at] + given[k], dtype == TARRY_BOOL ? 1 : INFINITY);
    }
    assert_holds(tarry_op_gather(scope, OPERANDS(x, i, j)), gathered);
    assert_holds(tarry_op_scatter(scope, OPERANDS(x, i, j, values)), stored);
    assert_holds(x, before);
    tarry_op_scatter_add_into(scope, x, OPERANDS(x, i, j, values));
    assert_holds(x, added);
    free(rows);
    free(columns);
    free(given);
}

ARRAY_TEST(gathers_and_scatters_match_a_plain_loop) {
    for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++) {
        check_indexing(dtype, 1);
        check_indexing(dtype, 7);
    }
    check_indexing(TARRY_F32, 3000);
}

ARRAY_TEST(indices_along_an_axis_broadcast_on_the_others) {
    tarry_array *x = EVERY(COUNTING(TARRY_F32, 2, 3), -1), *pair = INDICES(DIMS(1, 2), -1, 0);
    ASSERT_ARRAY(tarry_op_take_along_axis(scope, x, pair, 1), "(2, 2)", 0, 2, 3, 5);
    ASSERT_ARRAY(tarry_op_take_along_axis(scope, PART(x, 0, 1), pair, 0), "(1, 2)", 5, 2);
    ASSERT_ARRAY(tarry_op_put_along_axis(scope, x, pair, INDICES(DIMS(2), 8, 9), 1), "(2, 3)", 9, 1,
                 8, 9, 4, 8);
    ASSERT_REFUSED(tarry_op_take_along_axis(attempt, x, pair, 0), TARRY_ERR_INVALID, "(1, 2)");
}

ARRAY_TEST(a_scatter_reads_its_inputs_before_it_writes) {
    tarry_array *x = INDICES(DIMS(4), 1, 2, 3, 0), *first = INDICES(DIMS(1), 0);
    tarry_op_scatter_into(scope, x, OPERANDS(x, x, x));
    ASSERT_ARRAY(x, "(4,)", 0, 1, 2, 3);
    tarry_op_scatter_add_into(scope, EVERY(x, -1), OPERANDS(x, first, PART(x, 3, 4)));
    ASSERT_ARRAY(x, "(4,)", 3, 2, 1, 3);
    tarry_array *wider = ZEROS(TARRY_F64, 4);
    tarry_op_scatter_into(scope, wider, OPERANDS(x, first, SCALAR(TARRY_F32, 7.5)));
    ASSERT_ARRAY(wider, "(4,)", 7, 2, 1, 3);
}

ARRAY_TEST(masks_select_and_assign_over_the_leading_axes) {
    tarry_array *x = EVERY(COUNTING(TARRY_I16, 3, 2), -1), *row = INDICES(DIMS(2), 8, 9);
    tarry_array *rows = ARRAY(TARRY_BOOL, DIMS(3), 1, 0, 1);
    tarry_array *some = ARRAY(TARRY_BOOL, DIMS(3, 2), 0, 1, 0, 0, 1, 0);
    ASSERT_ARRAY(tarry_op_masked_select(scope, x, rows), "(2, 2)", 1, 0, 5, 4);
    ASSERT_ARRAY(tarry_op_masked_select(scope, x, some), "(2,)", 0, 5);
    ASSERT_EMPTY(tarry_op_masked_select(scope, x, SCALAR(TARRY_BOOL, 0)), "(0, 3, 2)");
    ASSERT_ARRAY(tarry_op_nonzero(scope, x), "(2, 5)", 0, 1, 1, 2, 2, 0, 0, 1, 0, 1);
    ASSERT_EMPTY(tarry_op_nonzero(scope, ZEROS(TARRY_F32, 3, 0)), "(2, 0)");
    ASSERT_ARRAY(tarry_op_masked_scatter(scope, x, rows, row), "(3, 2)", 8, 9, 3, 2, 8, 9);
    ASSERT_ARRAY(tarry_op_masked_scatter(scope, x, some, row), "(3, 2)", 1, 8, 3, 2, 9, 4);
    tarry_op_masked_scatter_into(scope, x, x, rows, SCALAR(TARRY_I16, -1));
    ASSERT_ARRAY(x, "(3, 2)", -1, -1, 3, 2, -1, -1);
    ASSERT_REFUSED(tarry_op_masked_select(attempt, row, rows), TARRY_ERR_INVALID, "(3,)");
    ASSERT_REFUSED(tarry_op_masked_select(attempt, x, x), TARRY_ERR_INVALID, "not int16");
}

static void assert_marked(tarry_array *result, const char *part) {
    ASSERT_ERROR(tarry_array_wait_to_read(result, TARRY_FOREVER), TARRY_ERR_INVALID, part);
    tarry_error_release(tarry_wait_all(engine, TARRY_FOREVER));
}

ARRAY_TEST(what_only_the_data_shows_is_an_error_on_the_output) {
    tarry_array *x = ZEROS(TARRY_F32, 3, 2), *i = tarry_op_negative(scope, INDICES(DIMS(2), 0, 3)),
                *one = SCALAR(TARRY_F32, 1);
    assert_marked(tarry_op_gather(scope, OPERANDS(x, i, i)),
                  "index -3 is out of range for axis 1 of size 2");
    assert_marked(tarry_op_gather(scope, OPERANDS(ZEROS(TARRY_U8, 2, 0), i)), "index -3 ");
    assert_marked(tarry_op_scatter(scope, OPERANDS(ZEROS(TARRY_U8, 0), i, one)), "of size 0");
    assert_marked(tarry_op_masked_scatter(scope, x, ZEROS(TARRY_BOOL, 3), x),
                  "(3, 2) do not broadcast to a selection of shape (0, 2)");
}

ARRAY_TEST(bad_indices_and_values_are_refused_at_the_call) {
    const tarry_code invalid = TARRY_ERR_INVALID;
    tarry_array *x = ZEROS(TARRY_F32, 3, 2), *i = ZEROS(TARRY_I8, 2), *j = ZEROS(TARRY_I8, 3);
    ASSERT_REFUSED(tarry_op_gather(attempt, OPERANDS(x, i, j)), invalid, "(2,) and (3,)");
    ASSERT_REFUSED(tarry_op_gather(attempt, OPERANDS(x, i, i, i)), invalid, "too many");
    ASSERT_REFUSED(tarry_op_gather(attempt, OPERANDS(x, x)), invalid, "not float32");
    ASSERT_REFUSED(tarry_op_scatter(attempt, OPERANDS(x, i)), invalid, "got 2 arrays");
    ASSERT_REFUSED(tarry_op_scatter(attempt, OPERANDS(x, i, j)), invalid, "of shape (2, 2)");
}

static tarry_error *call_nonzero(tarry_task *task, void *x) {
    (void)task;
    tarry_scope *inner = tarry_scope_open(engine);
    tarry_op_nonzero(inner, x);
    return tarry_scope_close(inner);
}

ARRAY_TEST(ops_that_wait_pass_on_marks_and_refuse_to_run_in_a_task) {
    tarry_array *x = ZEROS(TARRY_BOOL, 3);
    PUSH(engine, .fn = call_nonzero, .data = x);
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_DEADLOCK, "nonzero");
    mark_as_broken(x);
    tarry_op_unique_values(scope, x);
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_TASK, "broken");
}
