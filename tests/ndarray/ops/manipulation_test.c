/* Ops that join, split, move and repeat elements, and the contractions that are made of them. */
#include "ndarray/ops/attrs.h"
#include "tests/support/arrays.h"

static const tarry_code invalid = TARRY_ERR_INVALID, limit = TARRY_ERR_LIMIT;

ARRAY_TEST(joined_arrays_are_promoted_and_only_an_explicit_none_flattens_them) {
    tarry_array *parts[] = {COUNTING(TARRY_I8, 2, 1), ARRAY(TARRY_U8, DIMS(2, 1), 200, 201),
                            ZEROS(TARRY_F16, 2, 0)};
    tarry_array *joined = tarry_op_concat(scope, parts, 3, -1);
    ASSERT_ARRAY(joined, "(2, 2)", 0, 200, 1, 201);
    ASSERT_EQ(tarry_array_dtype(joined), TARRY_F16);
    ASSERT_ARRAY(tarry_op_concat(scope, parts, 3, TARRY_NONE), "(4,)", 0, 1, 200, 201);
    ASSERT(tarry_invoke(scope, tarry_table_find("concat"), parts, 2, NULL, 0, &joined));
    ASSERT_ARRAY(joined, "(4, 1)", 0, 1, 200, 201);
    ASSERT_ARRAY(tarry_op_stack(scope, parts, 2, 1), "(2, 2, 1)", 0, 200, 1, 201);
    ASSERT_REFUSED(tarry_op_concat(attempt, parts, 3, 0), invalid, "(2, 0) of arrays[2]");
    ASSERT_REFUSED(tarry_op_stack(attempt, parts, 0, 0), invalid, "at least one");
}

ARRAY_TEST(the_length_of_a_list_of_results_is_known_before_the_call) {
    const tarry_op *unstack = tarry_table_find("unstack");
    tarry_array *x = COUNTING(TARRY_I16, 2, 9), *parts[9] = {0};
    tarry_value axis = tarry__int_value(1);
    ASSERT_EQ(tarry_invoke_count(scope, unstack, &x, 1, &axis, 1), 9);
    ASSERT(tarry_invoke(scope, unstack, &x, 1, &axis, 1, parts));
    ASSERT_OK(tarry_array_copy(parts[0], parts[8]));
    ASSERT_ARRAY(PART(x, 0, 2), "(2, 2)", 8, 1, 17, 10);
    ASSERT_ARRAY(PART(tarry_op_stack(scope, parts, 9, 1), 7, 9), "(2, 2)", 7, 8, 16, 17);
    ASSERT(tarry_invoke(scope, tarry_table_find("broadcast_arrays"), NULL, 0, NULL, 0, NULL));
    ASSERT_REFUSED(tarry_op_unstack(attempt, x, 2, parts), invalid, "unstack: axis 2");
    ASSERT_REFUSED(tarry_op_unstack(attempt, x, 0, NULL), invalid, "outputs is NULL");

    parts[1] = ZEROS(TARRY_U8, 2, 1);
    tarry_op_broadcast_arrays(scope, parts, 2, parts);
    ASSERT_ARRAY(parts[0], "(2, 2)", 8, 17, 8, 17);
    parts[1] = x;
    ASSERT_REFUSED(tarry_op_broadcast_arrays(attempt, parts, 2, parts), invalid, "and (2, 9)");
}

ARRAY_TEST(axes_are_moved_flipped_and_squeezed) {
    tarry_array *x = COUNTING(TARRY_U8, 2, 1, 3);
    ASSERT_ARRAY(tarry_op_moveaxis(scope, x, DIMS(-1), DIMS(0)), "(3, 2, 1)", 0, 3, 1, 4, 2, 5);
    ASSERT_ARRAY(tarry_op_flip(scope, x, DIMS(0)), "(2, 1, 3)", 3, 4, 5, 0, 1, 2);
    ASSERT_ARRAY(tarry_op_squeeze(scope, x, DIMS(-2)), "(2, 3)", 0, 1, 2, 3, 4, 5);
    ASSERT_REFUSED(tarry_op_squeeze(attempt, x, DIMS(0)), invalid, "does not have length 1");
    ASSERT_REFUSED(tarry_op_moveaxis(attempt, x, DIMS(0, 1), DIMS(2, -1)), invalid, "twice");
}

ARRAY_TEST(index_applies_a_whole_key) {
    const int64_t at = TARRY_INDEX_INTEGER, slice = TARRY_INDEX_SLICE, none = TARRY_NONE;
    const int64_t new_axis = TARRY_INDEX_NEW_AXIS, dots = TARRY_INDEX_ELLIPSIS;
    tarry_array *x = COUNTING(TARRY_I32, 2, 2, 3);
    ASSERT_ARRAY(tarry_op_index(scope, x, DIMS(at, -1, new_axis, dots, slice, none, none, -2)),
                 "(1, 2, 2)", 8, 6, 11, 9);
    ASSERT_REFUSED(tarry_op_index(attempt, x, DIMS(dots, at, 3)), invalid,
                   "index 3 is out of range for axis 2 of size 3");
    ASSERT_REFUSED(tarry_op_index(attempt, x, DIMS(at, 0, at, 0, at, 0, at, 0)), invalid,
                   "indices are too many");
    ASSERT_REFUSED(tarry_op_index(attempt, x, DIMS(dots, dots)), invalid, "more than one ellipsis");
    ASSERT_REFUSED(tarry_op_index(attempt, x, DIMS(slice, 0)), invalid, "ends inside");
    ASSERT_REFUSED(tarry_op_index(attempt, x, DIMS(9)), invalid, "key[0] is 9");
}

ARRAY_TEST(elements_are_rolled_tiled_and_repeated) {
    tarry_array *x = COUNTING(TARRY_F32, 2, 2), *counts = ARRAY(TARRY_I8, DIMS(4), 0, 2, 0, 1);
    ASSERT_ARRAY(tarry_op_roll(scope, x, DIMS(-1), NO_DIMS), "(2, 2)", 1, 2, 3, 0);
    ASSERT_ARRAY(tarry_op_roll(scope, x, DIMS(INT64_MAX), DIMS(0, 1)), "(2, 2)", 3, 2, 1, 0);
    ASSERT_ARRAY(tarry_op_tile(scope, x, DIMS(1, 1, 2)), "(1, 2, 4)", 0, 1, 0, 1, 2, 3, 2, 3);
    ASSERT_ARRAY(tarry_op_repeat(scope, x, SCALAR(TARRY_I64, 2), 1), "(2, 4)", 0, 0, 1, 1, 2, 2, 3,
                 3);
    ASSERT_ARRAY(tarry_op_repeat(scope, x, counts, TARRY_NONE), "(3,)", 1, 1, 3);
    ASSERT_REFUSED(tarry_op_repeat(attempt, x, counts, 0), invalid, "(4,) do not broadcast");
    counts = ARRAY(TARRY_I8, DIMS(2), 3, -1);
    ASSERT_REFUSED(tarry_op_repeat(attempt, x, counts, 0), invalid, "repeats[1] is negative");
}

ARRAY_TEST(margins_may_be_wider_than_the_array) {
    tarry_array *x = COUNTING(TARRY_U8, 3), *empty = ZEROS(TARRY_U8, 0);
    ASSERT_ARRAY(tarry_op_pad(scope, x, DIMS(1, 2), 0, 7), "(6,)", 7, 0, 1, 2, 7, 7);
    ASSERT_ARRAY(tarry_op_pad(scope, x, DIMS(2), 1, 0), "(7,)", 0, 0, 0, 1, 2, 2, 2);
    ASSERT_ARRAY(tarry_op_pad(scope, x, DIMS(5, 1), 2, 0), "(9,)", 1, 0, 1, 2, 1, 0, 1, 2, 1);
    ASSERT_ARRAY(tarry_op_pad(scope, x, DIMS(1, 4), 3, 0), "(8,)", 2, 0, 1, 2, 0, 1, 2, 0);
    ASSERT_ARRAY(tarry_op_pad(scope, empty, DIMS(1), 0, 7), "(2,)", 7, 7);
    ASSERT_REFUSED(tarry_op_pad(attempt, empty, DIMS(1), 3, 0), invalid, "is empty");
    ASSERT_REFUSED(tarry_op_pad(attempt, x, DIMS(-1), 0, 0), invalid, "negative width -1");
}

ARRAY_TEST(diff_repeats_and_takes_ends) {
    tarry_array *x = ARRAY(TARRY_I32, DIMS(3), 1, 4, 9);
    ASSERT_ARRAY(tarry_op_diff(scope, x, NULL, NULL, -1, 2), "(1,)", 2);
    ASSERT_ARRAY(tarry_op_diff(scope, x, SCALAR(TARRY_I8, 0), x, 0, 1), "(6,)", 1, 3, 5, -8, 3, 5);
    ASSERT_EMPTY(tarry_op_diff(scope, x, NULL, NULL, 0, INT64_MAX), "(0,)");
    tarry_array *flags = ARRAY(TARRY_BOOL, DIMS(3), 1, 0, 0);
    ASSERT_ARRAY(tarry_op_diff(scope, flags, NULL, NULL, 0, 1), "(2,)", 1, 0);
}

ARRAY_TEST(contractions_sum_over_the_chosen_axes) {
    tarry_array *a = COUNTING(TARRY_I32, 2, 3), *b = COUNTING(TARRY_F32, 3, 2);
    ASSERT_ARRAY(tarry_op_tensordot(scope, a, b, DIMS(1)), "(2, 2)", 10, 13, 28, 40);
    ASSERT_ARRAY(tarry_op_tensordot(scope, a, b, DIMS(0, -1, 1, 0)), "()", 50);
    ASSERT_ARRAY(tarry_op_vecdot(scope, a, a, -2), "(3,)", 9, 17, 29);
    ASSERT_REFUSED(tarry_op_tensordot(attempt, a, b, NO_DIMS), invalid, "differ in length");
    ASSERT_REFUSED(tarry_op_vecdot(attempt, a, b, -1), invalid, "(2, 3) and (3, 2) differ");
}

ARRAY_TEST(lengths_that_overflow_are_refused) {
    tarry_array *huge = ZEROS(TARRY_U8, INT64_MAX), *twice[] = {huge, huge};
    tarry_array *two = SCALAR(TARRY_I64, 2);
    ASSERT_REFUSED(tarry_op_concat(attempt, twice, 2, 0), limit, "overflows");
    ASSERT_REFUSED(tarry_op_stack(attempt, twice, 2, 0), limit, "overflows");
    ASSERT_REFUSED(tarry_op_meshgrid(attempt, twice, 2, 0, twice), limit, "overflows");
    ASSERT_REFUSED(tarry_op_tile(attempt, huge, DIMS(2)), limit, "overflows");
    ASSERT_REFUSED(tarry_op_repeat(attempt, huge, two, 0), limit, "overflows");
    ASSERT_REFUSED(tarry_op_pad(attempt, huge, DIMS(1), 0, 0), limit, "overflows");
    ASSERT_REFUSED(tarry_op_tensordot(attempt, huge, huge, DIMS(0)), limit, "overflows");
    ASSERT_REFUSED(tarry_op_unstack(attempt, huge, 0, twice), limit, "more than the limit");
}
