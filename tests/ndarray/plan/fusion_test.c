/* Fusion of maps, donation and dropped work, and what marks, cancellation and limits do to them. */
#include <math.h>

#include "ndarray/formats/dlpack/tensor.h"
#include "tests/ndarray/plan/stalled.h"

/* Too long to run inside the call. */
enum {
    LENGTH = 1 << 13,
    BYTES = LENGTH * sizeof(float)
};

/* x + x + x + x, with its two intermediates dropped. */
static tarry_array *quadruple(tarry_array *x) {
    tarry_array *twice = OP(add, x, x), *thrice = OP(add, twice, x), *result = OP(add, thrice, x);
    DROP(twice);
    DROP(thrice);
    return result;
}

FUSION_TEST(a_chain_runs_as_one_and_only_its_result_gets_memory) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *result = quadruple(x);
    ASSERT_EQ(resume(), 1);
    ASSERT_FUSED("add + add + add");
    ASSERT_EQ(count_in_trace("\"outcome\":\"fused\""), 3);
    ASSERT_EACH(result, 4 * i);
}

FUSION_TEST(without_fusion_every_op_runs_and_gets_memory, .flags = TARRY_ENGINE_NO_FUSION) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *result = quadruple(x);
    DROP(OP(exp, x));
    DROP(x);
    ASSERT_EQ(resume(), 4);
    ASSERT_EQ(count_in_trace("fused") + count_in_trace("\"dropped\""), 0);
    ASSERT_EACH(result, 4 * i);
}

FUSION_TEST(an_intermediate_that_is_kept_is_stored_in_the_same_pass) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *kept = OP(negative, x), *result = quadruple(kept);
    ASSERT_EQ(resume(), 2);
    ASSERT_FUSED("negative + add + add + add");
    ASSERT_EACH(kept, -i);
    ASSERT_EACH(result, -4 * i);
}

FUSION_TEST(an_intermediate_that_a_queued_op_reads_is_stored) {
    tarry_array *x = ramp(4 * LENGTH);
    stall();
    tarry_array *negated = OP(negative, x), *sorted = OP(sort, negated, 0, false, true);
    tarry_array *result = OP(abs, negated);
    DROP(negated);
    resume();
    ASSERT_FUSED("negative + abs");
    ASSERT_EACH(sorted, 1 - 4 * LENGTH + i);
    ASSERT_EACH(result, i);
}

FUSION_TEST(a_long_chain_is_cut_into_groups_of_thirty_two) {
    tarry_array *x = ramp(LENGTH), *sum = x;
    stall();
    for (int link = 0; link < 96; link++) {
        tarry_array *next = OP(add, sum, x);
        if (sum != x)
            DROP(sum);
        sum = next;
    }
    ASSERT_EQ(resume(), 1);
    ASSERT_EQ(count_in_trace("\"fused: "), 3);
    ASSERT_EACH(sum, 97 * i);
}

FUSION_TEST(branches_fuse_where_they_meet) {
    tarry_array *a = ramp(LENGTH), *b = ramp(LENGTH);
    tarry_array *two = SCALAR(TARRY_F32, 2), *three = SCALAR(TARRY_F32, 3);
    stall();
    tarry_array *left = OP(multiply, a, two), *unrelated = OP(negative, a);
    tarry_array *right = OP(multiply, b, three), *sum = OP(add, left, right);
    DROP(left);
    DROP(right);
    ASSERT_EQ(resume(), 2);
    ASSERT_FUSED("multiply + multiply + add");
    ASSERT_EACH(sum, 5 * i);
    ASSERT_EACH(unrelated, -i);
}

FUSION_TEST(rows_columns_and_scalars_broadcast_into_a_chain) {
    tarry_array *row = ramp(128), *column = COUNTING(TARRY_I16, 64, 1);
    tarry_array *width = SCALAR(TARRY_F32, 128), *zeros = ZEROS(TARRY_F32, 64, 128);
    stall();
    tarry_array *rows = OP(add, zeros, column), *starts = OP(multiply, rows, width);
    tarry_array *result = OP(add, starts, row);
    DROP(rows);
    DROP(starts);
    ASSERT_EQ(resume(), 1);
    ASSERT_FUSED("add + multiply + add");
    ASSERT(!tarry_array_is_allocated(zeros));
    ASSERT_EACH(result, i);
}

FUSION_TEST(each_cast_in_a_chain_rounds) {
    tarry_array *x = ramp(LENGTH), *eight = SCALAR(TARRY_F32, 8);
    stall();
    tarry_array *eighths = OP(divide, x, eight), *bytes = OP(astype, eighths, TARRY_U8);
    tarry_array *result = OP(astype, bytes, TARRY_F64);
    DROP(eighths);
    DROP(bytes);
    ASSERT_EQ(resume(), 1);
    ASSERT_FUSED("divide + astype + astype");
    ASSERT_EACH(result, fmin(floor((double)i / 8), 255));
}

/* Foreign data may have any byte for true. */
FUSION_TEST(a_copy_of_bools_has_the_same_bytes_alone_and_in_a_group) {
    static uint8_t given[LENGTH], bytes[2][LENGTH];
    for (size_t i = 0; i < LENGTH; i++)
        given[i] = (uint8_t)i;
    tarry_array *x = ZEROS(TARRY_BOOL, LENGTH);
    ASSERT_OK(tarry_array_write(x, given, LENGTH));
    stall();
    tarry_array *alone = OP(copy, x), *grouped = OP(copy, x);
    OP(logical_not, grouped);
    resume();
    ASSERT_FUSED("copy + logical_not");
    ASSERT_OK(tarry_array_read(alone, bytes[0], LENGTH, TARRY_FOREVER));
    ASSERT_OK(tarry_array_read(grouped, bytes[1], LENGTH, TARRY_FOREVER));
    ASSERT_EQ(memcmp(bytes[0], bytes[1], LENGTH), 0);
}

FUSION_TEST(a_chain_that_ends_in_place_allocates_nothing) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *step = quadruple(x);
    OP(subtract_into, x, x, step);
    DROP(step);
    ASSERT_EQ(resume(), 0);
    ASSERT_FUSED("add + add + add + subtract");
    ASSERT_EACH(x, -3 * i);
}

FUSION_TEST(a_large_result_that_is_read_backwards_ends_the_pipeline) {
    tarry_array *x = ramp(4 * LENGTH);
    stall();
    tarry_array *negated = OP(negative, x), *result = OP(abs, EVERY(negated, -1));
    resume();
    ASSERT_EQ(count_in_trace("fused"), 0);
    ASSERT_EACH(result, 4 * LENGTH - 1 - i);
}

FUSION_TEST(a_clone_and_its_source_written_in_one_group_take_one_copy) {
    tarry_array *x = ramp(LENGTH), *clone = OP(clone, x);
    stall();
    OP(add_into, x, x, x);
    OP(add_into, clone, clone, x);
    ASSERT_EQ(resume(), 1);
    ASSERT_FUSED("add + add");
    ASSERT_EQ(test_stats(engine).cow_copied_bytes, BYTES);
    ASSERT_EACH(x, 2 * i);
    ASSERT_EACH(clone, 3 * i);
}

FUSION_TEST(an_input_that_nothing_can_reach_donates_its_buffer) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *result = quadruple(x);
    DROP(x);
    ASSERT_EQ(resume(), 0);
    ASSERT_EQ(test_stats(engine).live_bytes, BYTES);
    ASSERT_EACH(result, 4 * i);
}

FUSION_TEST(a_buffer_is_donated_once_and_only_after_its_last_read) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *early = OP(negative, x), *middle = OP(subtract, x, early);
    tarry_array *late = OP(add, middle, middle);
    DROP(x);
    ASSERT_EQ(resume(), 2);
    ASSERT_EACH(early, -i);
    ASSERT_EACH(middle, 2 * i);
    ASSERT_EACH(late, 4 * i);
}

/* Negates x and drops it, which has to leave its buffer alone. */
static void negate_without_donation(tarry_array *x) {
    stall();
    tarry_array *result = OP(negative, x);
    DROP(x);
    ASSERT_EQ(resume(), 1);
    ASSERT_EACH(result, -i);
}

FUSION_TEST(a_buffer_that_a_clone_or_a_view_can_reach_is_not_donated) {
    tarry_array *cloned = ramp(LENGTH), *clone = OP(clone, cloned);
    negate_without_donation(cloned);
    ASSERT_EACH(clone, i);

    tarry_array *viewed = ramp(LENGTH), *view = PART(viewed, 1, 9);
    negate_without_donation(viewed);
    ASSERT_EACH(view, i + 1);
}

FUSION_TEST(a_buffer_that_a_later_op_reads_is_not_donated) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *result = OP(negative, x), *greatest = OP(max, x, NO_DIMS, false);
    DROP(x);
    ASSERT_EQ(resume(), 2);
    ASSERT_EACH(result, -i);
    ASSERT_EACH(greatest, LENGTH - 1);
}

/* The tensor is static because the engine looks for its deleter later, on another thread. */
FUSION_TEST(foreign_memory_is_not_donated_and_writes_to_it_are_not_dropped) {
    static float memory[LENGTH];
    static int64_t length = LENGTH;
    static struct DLManagedTensorVersioned tensor = {
        .major = 1,
        .tensor = {memory, TARRY__DL_CPU, 0, 1, TARRY__DL_FLOAT, 32, 1, &length, NULL, 0}};
    memory[1] = 3;
    for (int writes = 0; writes <= 1; writes++) {
        tarry_array *x = NULL;
        ASSERT_OK(tarry_array_from_dlpack(engine, &tensor, &x));
        stall();
        if (writes)
            OP(add_into, x, x, x);
        tarry_array *result = OP(negative, x);
        tarry_array_release(x);
        ASSERT_EQ(resume(), 1);
        ASSERT_NEAR(memory[1], writes ? 6 : 3, 0);
        ASSERT_EACH(result, i == 1 ? -memory[1] : 0);
    }
}

FUSION_TEST(work_that_nobody_can_see_is_dropped) {
    tarry_array *x = ramp(LENGTH);
    stall();
    DROP(quadruple(x));
    DROP(OP(exp, x));
    ASSERT_EQ(resume(), 0);
    ASSERT_EQ(count_in_trace("\"outcome\":\"dropped\""), 4);
    ASSERT_EQ(test_stats(engine).tasks_done, before.tasks_done + 5);
}

FUSION_TEST(a_value_that_is_overwritten_unread_is_dropped) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *result = OP(exp, x);
    OP(negative_into, result, x);
    ASSERT_EQ(resume(), 1);
    ASSERT_EQ(count_in_trace("\"outcome\":\"dropped\""), 1);
    ASSERT_EACH(result, -i);
}

FUSION_TEST(a_mark_stops_a_chain_at_the_op_that_meets_it) {
    tarry_array *x = ramp(LENGTH), *broken = ramp(LENGTH);
    mark_as_broken(broken);
    stall();
    tarry_array *sound = quadruple(x), *spoilt = quadruple(OP(add, sound, broken));
    ASSERT_EQ(resume(), 1);
    ASSERT_FUSED("add + add + add");
    ASSERT_ERROR(test_mark(tarry_array_var(spoilt)), TARRY_ERR_TASK, "broken");
    ASSERT_EACH(sound, 4 * i);
}

FUSION_TEST(a_fused_overwrite_clears_a_mark) {
    tarry_array *x = ramp(LENGTH), *broken = ramp(LENGTH);
    mark_as_broken(broken);
    stall();
    OP(abs_into, broken, OP(negative, x));
    resume();
    ASSERT_FUSED("negative + abs");
    ASSERT_EACH(broken, i);
}

FUSION_TEST(an_op_that_meets_a_mark_leaves_the_rest_of_the_window_to_run) {
    tarry_array *x = ramp(LENGTH), *broken = ramp(LENGTH);
    mark_as_broken(broken);
    stall();
    tarry_array *first = OP(exp, broken), *second = OP(negative, x);
    tarry_array *third = OP(exp, broken), *fourth = quadruple(x);
    ASSERT_EQ(resume(), 2);
    ASSERT_ERROR(test_mark(tarry_array_var(first)), TARRY_ERR_TASK, "broken");
    ASSERT_ERROR(test_mark(tarry_array_var(third)), TARRY_ERR_TASK, "broken");
    ASSERT_EACH(second, -i);
    ASSERT_EACH(fourth, 4 * i);
}

FUSION_TEST(cancelling_the_middle_of_a_chain_spares_its_start) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *start = quadruple(x), *middle = OP(negative, start), *end = quadruple(middle);
    ASSERT_OK(tarry_var_cancel(tarry_array_var(middle)));
    ASSERT_ERROR(try_to_resume(), TARRY_ERR_CANCELLED, "cancel");
    ASSERT_FUSED("add + add + add");
    ASSERT_ERROR(test_mark(tarry_array_var(end)), TARRY_ERR_CANCELLED, "cancel");
    ASSERT(!tarry_array_is_allocated(middle));
    ASSERT_EACH(start, 4 * i);
}

FUSION_TEST(ops_in_the_window_can_be_cancelled) {
    tarry_array *x = ramp(LENGTH);
    stall();
    tarry_array *first = quadruple(x), *second = OP(negative, x);
    ASSERT_OK(tarry_engine_cancel(engine));
    tarry_array *later = OP(add, x, x);
    ASSERT_ERROR(try_to_resume(), TARRY_ERR_CANCELLED, "cancel");
    ASSERT_ERROR(test_mark(tarry_array_var(first)), TARRY_ERR_CANCELLED, "cancel");
    ASSERT_ERROR(test_mark(tarry_array_var(second)), TARRY_ERR_CANCELLED, "cancel");
    ASSERT_EACH(later, 2 * i);
}

/* Work behind a mapping is spared back-pressure, so it can be more than fits. */
static tarry_mapping *block(tarry_array *array) {
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(array, TARRY_WRITE, TARRY_FOREVER, &mapping));
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    return mapping;
}

/* In units of LENGTH bytes, the ops need 8 + 4, 4 + 4 and 4 + 4 + 4 in turn, but 16 as a group. */
FUSION_TEST(a_group_that_does_not_fit_takes_nothing_and_its_ops_run_in_turn,
            .memory_limit = 13 * LENGTH, .flags = TARRY_ENGINE_NONBLOCKING) {
    tarry_array *wide = OP(full, DIMS(LENGTH), 3, TARRY_F64);
    tarry_mapping *mapping = block(wide);
    tarry_array *narrow = OP(astype, wide, TARRY_F32), *first = OP(negative, narrow);
    tarry_array *second = OP(add, narrow, narrow);
    DROP(wide);
    DROP(narrow);
    tarry_mapping_release(mapping);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_ARRAY(PART(first, 0, 1), "(1,)", -3);
    ASSERT_ARRAY(PART(second, 0, 1), "(1,)", 6);
}

FUSION_TEST(in_a_group_that_does_not_fit_only_the_op_without_memory_fails,
            .memory_limit = 5 * BYTES / 2, .flags = TARRY_ENGINE_NONBLOCKING) {
    tarry_array *x = OP(full, DIMS(LENGTH), 3, TARRY_F32);
    stall();
    tarry_array *fits = OP(negative, x), *too_much = OP(square, fits);
    ASSERT_ERROR(try_to_resume(), TARRY_ERR_NO_MEMORY, "'square'");
    ASSERT(!tarry_array_is_allocated(too_much));
    ASSERT_ARRAY(PART(fits, 0, 1), "(1,)", -3);
}

FUSION_TEST(a_sum_over_the_outer_and_inner_axes_takes_its_input_a_tile_at_a_time) {
    tarry_array *x = OP(reshape, ramp(64 * 3 * 256), DIMS(64, 3, 256), TARRY_NONE);
    stall();
    tarry_array *signs = OP(sign, x), *counts = OP(sum, signs, DIMS(0, 2), TARRY_NO_DTYPE, false);
    DROP(signs);
    ASSERT_EQ(resume(), 1);
    ASSERT_EACH(counts, 64 * 256 - (i == 0));
}

FUSION_TEST(small_ops_of_any_kind_run_as_one) {
    tarry_array *x = ramp(4096), *places = OP(arange, 4095, -1, -1, TARRY_I64);
    stall();
    tarry_array *y = OP(take, OP(negative, x), places, 0);
    y = OP(abs, OP(concat, (tarry_array *[]){y, y}, 2, 0));
    resume();
    ASSERT_FUSED("negative + take + concat + abs");
    ASSERT_EACH(y, 4095 - i % 4096);
}

FUSION_TEST(a_bad_index_in_a_run_of_small_ops_fails_only_what_follows_it) {
    tarry_array *x = ramp(4096), *places = OP(arange, 1, 4097, 1, TARRY_I64);
    stall();
    tarry_array *early = OP(negative, x), *late = OP(abs, OP(take, early, places, 0));
    ASSERT_ERROR(try_to_resume(), TARRY_ERR_INVALID, "'take'");
    ASSERT_EACH(early, -i);
    ASSERT_ERROR(tarry_array_wait_to_read(late, 0), TARRY_ERR_INVALID, "4096");
}
