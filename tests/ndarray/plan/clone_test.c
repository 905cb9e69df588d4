/* Clones and the copy-on-write gate. */
#include "tests/support/arrays.h"

ARRAY_TEST(reading_or_releasing_a_clone_copies_nothing) {
    tarry_array *x = COUNTING(TARRY_I32, 4);
    tarry_stats before = settled_stats();
    tarry_array *clone = NULL;
    int32_t values[4];
    ASSERT_OK(tarry_array_clone(x, &clone));
    ASSERT_OK(tarry_array_read(clone, values, sizeof values, TARRY_FOREVER));
    ASSERT_EQ(values[3], 3);
    ASSERT_EQ(settled_stats().live_bytes, before.live_bytes);
    tarry_array_release(clone);

    tarry_op_negative_into(scope, x, x);
    ASSERT_EQ(settled_stats().allocations, before.allocations);
    ASSERT_EQ(settled_stats().cow_copied_bytes, 0);
}

ARRAY_TEST(whichever_is_written_first_detaches_with_its_views) {
    for (uint64_t round = 0; round < 2; round++) {
        tarry_array *pair[2] = {COUNTING(TARRY_I32, 3)};
        pair[1] = tarry_op_clone(scope, pair[0]);
        tarry_array *first = pair[round];
        tarry_array *second = pair[1 - round];
        tarry_array *view = EVERY(first, -1);
        ASSERT_OK(tarry_array_write(PART(first, 0, 1), &(int32_t){9}, 4));
        ASSERT_ARRAY(view, "(3,)", 2, 1, 9);
        tarry_op_negative_into(scope, second, second);
        ASSERT_ARRAY(second, "(3,)", 0, -1, -2);
        ASSERT_ARRAY(first, "(3,)", 9, 1, 2);
        ASSERT_EQ(settled_stats().cow_copied_bytes, 12 * (round + 1));
    }
}

ARRAY_TEST(a_copy_that_the_workers_share_is_whole) {
    const int64_t count = (5 << 18) + 3; /* two huge pages and part of a third */
    tarry_array *x = COUNTING(TARRY_I32, count), *clone = tarry_op_clone(scope, x);
    tarry_op_negative_into(scope, PART(clone, 1, 2), PART(clone, 1, 2));
    int32_t *values = malloc((size_t)count * sizeof *values);
    ASSERT_OK(tarry_array_read(clone, values, (size_t)count * sizeof *values, TARRY_FOREVER));
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++)
        wrong += values[i] != (i == 1 ? -1 : i);
    free(values);
    ASSERT_EQ(wrong, 0);
    ASSERT_EQ(settled_stats().cow_copied_bytes, count * sizeof *values);
}

ARRAY_TEST(an_overwrite_detaches_without_copying) {
    tarry_array *x = COUNTING(TARRY_U8, 2);
    tarry_array *clones[] = {tarry_op_clone(scope, x), tarry_op_clone(scope, x)};
    uint64_t allocations = settled_stats().allocations;
    ASSERT_OK(tarry_array_write(clones[0], "\5\6", 2));
    tarry_op_add_into(scope, clones[1], x, x);
    ASSERT_EQ(settled_stats().allocations, allocations + 2);
    ASSERT_EQ(settled_stats().cow_copied_bytes, 0);
    ASSERT_ARRAY(x, "(2,)", 0, 1);
    ASSERT_ARRAY(clones[0], "(2,)", 5, 6);
    ASSERT_ARRAY(clones[1], "(2,)", 0, 2);
}

ARRAY_TEST(a_clone_takes_its_value_in_queue_order) {
    tarry_array *x = ZEROS(TARRY_U8, 2);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {READS(tarry_array_var(x))});
    tarry_array *lazy = tarry_op_clone(scope, x);
    ASSERT_OK(tarry_array_write(x, "\1\2", 2));
    tarry_array *written = tarry_op_clone(scope, EVERY(x, -1));
    ASSERT_OK(tarry_array_write(x, "\3\4", 2));
    test_gate_open(&gate);
    ASSERT_ARRAY(lazy, "(2,)", 0, 0);
    ASSERT(!tarry_array_is_allocated(lazy));
    ASSERT_ARRAY(written, "(2,)", 2, 1);
    ASSERT_ARRAY(x, "(2,)", 3, 4);
}

ARRAY_TEST(a_small_view_is_copied_and_does_not_keep_its_chunk_alive) {
    tarry_array *clone = NULL;
    ASSERT_OK(tarry_array_clone(PART(COUNTING(TARRY_I32, 100), 5, 7), &clone));
    ASSERT_OK(tarry_scope_reset(scope));
    ASSERT_EQ(settled_stats().live_bytes, 8);
    ASSERT_EQ(settled_stats().cow_copied_bytes, 8);
    ASSERT_ARRAY(clone, "(2,)", 5, 6);
    tarry_array_release(clone);
}

ARRAY_TEST(the_clone_of_a_broadcast_view_can_be_written) {
    tarry_array *view = tarry_op_broadcast_to(scope, SCALAR(TARRY_U8, 1), DIMS(3));
    tarry_array *clone = tarry_op_clone(scope, view);
    ASSERT_OK(tarry_array_write(PART(clone, 1, 2), "\7", 1));
    ASSERT_ARRAY(clone, "(3,)", 1, 7, 1);
}

ARRAY_TEST(the_clone_of_a_large_part_is_a_whole_array_whose_mark_an_overwrite_clears) {
    tarry_array *x = COUNTING(TARRY_U8, 3);
    mark_as_broken(x);
    tarry_array *clone = tarry_op_clone(scope, PART(x, 1, 3));
    ASSERT_ERROR(tarry_array_wait_to_read(clone, TARRY_FOREVER), TARRY_ERR_TASK, "broken");
    ASSERT_OK(tarry_array_write(clone, "\5\6", 2));
    ASSERT_ARRAY(clone, "(2,)", 5, 6);
}

ARRAY_TEST(a_staged_overwrite_of_the_clone_of_a_large_part_copies_nothing) {
    tarry_array *x = COUNTING(TARRY_U8, 3);
    tarry_array *clone = tarry_op_clone(scope, PART(x, 1, 3));
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {READS(tarry_array_var(clone))});
    ASSERT_OK(tarry_array_write(clone, "\5\6", 2));
    test_gate_open(&gate);
    ASSERT_ARRAY(clone, "(2,)", 5, 6);
    ASSERT_ARRAY(x, "(3,)", 0, 1, 2);
    ASSERT_EQ(settled_stats().cow_copied_bytes, 0);
}

ARRAY_TEST(clones_that_detach_side_by_side_all_start_from_the_same_value) {
    tarry_array *x = COUNTING(TARRY_I32, 4096);
    tarry_array *clones[64];
    for (int i = 0; i < 64; i++)
        clones[i] = tarry_op_clone(scope, x);
    tarry_scope_drop(scope, x);
    for (int i = 0; i < 64; i++)
        tarry_op_add_into(scope, clones[i], clones[i], SCALAR(TARRY_I32, i));
    for (int i = 0; i < 64; i++)
        ASSERT_ARRAY(EVERY(clones[i], 4095), "(2,)", i, 4095 + i);
}
