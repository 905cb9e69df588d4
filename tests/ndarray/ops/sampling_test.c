/* resize, recurrence and non_max_suppression. */
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/ops/same_bits.h"

enum {
    NEAREST,
    LINEAR,
    CUBIC
};
enum {
    TANH,
    LSTM = 2,
    CELL_COUNT = 5
};

ARRAY_TEST(resize_interpolates_between_cells_or_corners) {
    tarry_array *x = ARRAY(TARRY_F32, DIMS(2, 2), 0, 4, 8, 12);
    ASSERT_ARRAY(tarry_op_resize(scope, x, DIMS(4), NO_DIMS, LINEAR, false, false), "(2, 4)", 0, 1,
                 3, 4, 8, 9, 11, 12);
    ASSERT_ARRAY(tarry_op_resize(scope, x, DIMS(3), DIMS(0), LINEAR, true, false), "(3, 2)", 0, 4,
                 4, 8, 8, 12);
    ASSERT_ARRAY(tarry_op_resize(scope, x, DIMS(1, 1), NO_DIMS, LINEAR, false, true), "(1, 1)", 6);
    ASSERT_ARRAY(tarry_op_resize(scope, tarry_op_astype(scope, x, TARRY_I16), DIMS(3, 4), NO_DIMS,
                                 NEAREST, false, false),
                 "(3, 4)", 0, 0, 4, 4, 8, 8, 12, 12, 8, 8, 12, 12);
    ASSERT_REFUSED(tarry_op_resize(attempt, x, DIMS(1, 1, 1), NO_DIMS, LINEAR, false, false),
                   TARRY_ERR_INVALID, "does not suit");
}

/* The axes come last in one array, and have long rows behind them in the other. */
ARRAY_TEST(resize_gives_the_same_bits_wherever_its_axes_lie) {
    for (int round = 0; round < 24; round++) {
        const int64_t mode = round % 3, size[] = {between(1, 40), between(1, 40)};
        const bool antialias = mode != NEAREST && round % 2;
        const size_t count = round % 4 < 2 ? 1 : 2;
        tarry_array *first = noise(DIMS(67, 13, 11), true);
        tarry_array *last = tarry_op_permute_dims(scope, first, DIMS(1, 2, 0));
        first = tarry_op_resize(scope, first, size, count, (int64_t[]){2, 1}, count, mode, false,
                                antialias);
        last = tarry_op_resize(scope, last, size, count, (int64_t[]){1, 0}, count, mode, false,
                               antialias);
        assert_same_bits(tarry_op_permute_dims(scope, last, DIMS(2, 0, 1)), first);
    }
}

/* A batch of one streams the weights, and a larger one takes tiles and several threads. */
static void compare_rows_with_their_batch(void) {
    for (int64_t cell = 0; cell < CELL_COUNT; cell++) {
        const int64_t units = cell == TANH ? 261 : 70, batch = cell == LSTM ? 49 : 7;
        const int64_t rows = units * (cell < LSTM ? 1 : cell == LSTM ? 4 : 3);
        tarry_array *x = NOISE(3, batch, rows), *weight = NOISE(rows, units), *bias = NOISE(rows);
        tarry_array *all = tarry_op_recurrence(scope, x, weight, bias, NULL, NULL, cell, false);
        tarry_array *one =
            tarry_op_recurrence(scope, tarry_op_slice(scope, x, 1, -1, TARRY_NONE, 1), weight, bias,
                                NULL, NULL, cell, false);
        assert_same_bits(one, tarry_op_slice(scope, all, 1, -1, TARRY_NONE, 1));
    }
}

TEST_LOOP(a_row_of_a_recurrence_has_the_bits_that_it_has_in_a_batch, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    with_engine((tarry_engine_options){.workers = 3}, compare_rows_with_their_batch);
}

ARRAY_TEST(a_recurrence_keeps_its_state_where_the_mask_is_false) {
    tarry_array *x = ARRAY(TARRY_F16, DIMS(3, 1), 1, 2, 3),
                *weight = ARRAY(TARRY_F16, DIMS(1, 1), 2);
    tarry_array *mask = ARRAY(TARRY_BOOL, DIMS(3), 1, 0, 1);
    ASSERT_ARRAY(tarry_op_recurrence(scope, x, weight, NULL, SCALAR(TARRY_F16, 5), mask, 1, true),
                 "(3, 1)", 27, 13, 13);
    ASSERT_REFUSED(tarry_op_recurrence(attempt, x, weight, NULL, NULL, NULL, LSTM, false),
                   TARRY_ERR_INVALID, "4 * units");
}

ARRAY_TEST(suppression_keeps_the_best_of_boxes_that_overlap) {
    tarry_array *boxes = ARRAY(TARRY_F32, DIMS(3, 4), 0, 0, 4, 4, 4, 4, 1, 0, 8, 8, 9, 9);
    tarry_array *scores = ARRAY(TARRY_F32, DIMS(2, 3), 1, 1, 2, 3, 4, NAN);
    ASSERT_ARRAY(tarry_op_non_max_suppression(scope, boxes, scores, 0.5, NAN, TARRY_NONE, false),
                 "(2, 3)", 0, 0, 1, 2, 0, 1);
    ASSERT_ARRAY(tarry_op_non_max_suppression(scope, boxes, scores, 0.75, 1, TARRY_NONE, false),
                 "(2, 3)", 0, 1, 1, 2, 1, 0);
    ASSERT_EMPTY(tarry_op_non_max_suppression(scope, boxes, scores, 0.5, NAN, 0, false), "(2, 0)");
}
