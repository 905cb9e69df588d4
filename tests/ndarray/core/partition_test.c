/* Partitions: the tiles' shapes, what runs at once and what waits, and the chunk's memory. */
#include "ndarray/core/array.h"
#include "tests/ndarray/core/tiles.h"
#include "tests/ndarray/plan/fusion_trace.h"

enum {
    LONG = 1 << 15 /* an op on this stays in the window */
};

ARRAY_TEST(tiles_come_in_row_major_order_and_are_shorter_at_the_edges) {
    tiles t = TILES(COUNTING(TARRY_I32, 3, 5), 2, 2);
    ASSERT_ARRAY(t.at[0], "(2, 2)", 0, 1, 5, 6);
    ASSERT_ARRAY(t.at[2], "(2, 1)", 4, 9);
    ASSERT_ARRAY(t.at[4], "(1, 2)", 12, 13);
    ASSERT_ARRAY(t.at[5], "(1, 1)", 14);
    ASSERT(!t.at[6]);
}

ARRAY_TEST(any_number_of_dimensions_can_be_cut) {
    ASSERT_ARRAY(TILES(COUNTING(TARRY_F32, 2, 3, 2), 1, 2, 1).at[5], "(1, 2, 1)", 7, 9);
    ASSERT_ARRAY(TILES(COUNTING(TARRY_F32, 3), INT64_MAX).at[0], "(3,)", 0, 1, 2);
    ASSERT(!TILES(ZEROS(TARRY_F32, 4, 0), 2, 2).at[0]);
    tarry_array *number = OP(sum, COUNTING(TARRY_F32, 3), NO_DIMS, TARRY_F32, false);
    add_to(cut(number, NO_DIMS).at[0], 1);
    ASSERT_ARRAY(number, "()", 4);
}

ARRAY_TEST(transposed_strided_and_reversed_views_can_be_cut) {
    tarry_array *x = COUNTING(TARRY_F32, 2, 4);
    tiles t = TILES(OP(matrix_transpose, EVERY(x, -2)), 1, 2);
    ASSERT_ARRAY(t.at[0], "(1, 2)", 3, 7);
    fill_with(t.at[1], -1);
    ASSERT_ARRAY(x, "(2, 4)", 0, -1, 2, 3, 4, -1, 6, 7);
}

ARRAY_TEST(bad_partitions_are_refused) {
    tarry_array *x = COUNTING(TARRY_F32, 4), *out[2] = {x, x};
    tarry_array *tile = TILES(x, 2).at[0], *repeated = OP(broadcast_to, x, DIMS(2, 4));
    tarry_array *huge = ZEROS(TARRY_U8, INT64_C(1) << 25, INT64_C(1) << 25);
    const tarry_code invalid = TARRY_ERR_INVALID;
    size_t count = 1;
    tarry_stats before = settled_stats();
    ASSERT_ERROR(tarry_array_partition(x, DIMS(0), out, 2), invalid, "at least 1");
    ASSERT(!out[0] && !out[1]);
    ASSERT_ERROR(tarry_array_partition(x, DIMS(2, 2), out, 2), invalid, "has 2 axes");
    ASSERT_ERROR(tarry_array_partition(x, DIMS(1), out, 2), invalid, "4 tiles, not 2");
    ASSERT_ERROR(tarry_array_partition(repeated, DIMS(1, 4), out, 2), invalid, "broadcast");
    ASSERT_ERROR(tarry_array_partition(tile, DIMS(1), out, 2), TARRY_ERR_UNSUPPORTED, "a tile");
    ASSERT_ERROR(tarry_array_partition(EVERY(tile, -1), DIMS(1), out, 2), TARRY_ERR_UNSUPPORTED,
                 "a tile");
    ASSERT_ERROR(tarry_array_partition(NULL, DIMS(2), out, 2), invalid, "NULL");
    ASSERT_ERROR(tarry_array_partition(x, NULL, 1, out, 2), invalid, "NULL");
    ASSERT_ERROR(tarry_array_partition(x, DIMS(2), NULL, 2), invalid, "NULL");
    ASSERT_ERROR(tarry_array_count_tiles(x, DIMS(2), NULL), invalid, "NULL");
    ASSERT_ERROR(tarry_array_count_tiles(huge, DIMS(1, 1), &count), TARRY_ERR_LIMIT, "limit");
    ASSERT_EQ(count, 0);
    assert_no_work_since(before);
}

ARRAY_TEST(tasks_on_different_tiles_run_at_once_and_the_whole_waits_for_them) {
    tarry_array *x = ZEROS(TARRY_F32, 2, 4);
    tiles t = TILES(x, 2, 2);
    test_gate left, right;
    PUSH_GATE(&left, engine, .name = "left", .deps = {WRITES(VAR(t.at[0]))});
    PUSH_GATE(&right, engine, .name = "right", .deps = {WRITES(VAR(t.at[1]))});
    test_gate_await(&left);
    test_gate_await(&right);
    add_to(t.at[0], 1);
    add_to(t.at[1], 2);
    tarry_array *total = OP(sum, x, NO_DIMS, TARRY_F32, false);
    test_gate_open(&left);
    ASSERT_ARRAY(t.at[0], "(2, 2)", 1, 1, 1, 1);
    assert_behind(x, "right");
    assert_behind(PART(x, 0, 1), "right");
    assert_behind(total, "right");
    test_gate_open(&right);
    ASSERT_ARRAY(total, "()", 12);
}

ARRAY_TEST(tiles_wait_for_earlier_uses_of_the_whole) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 2);
    tarry_mapping *writer = map(x, TARRY_WRITE);
    assert_behind(t.at[1], "a mapping");
    add_to(t.at[1], 1);
    ((float *)tarry_mapping_data(writer))[3] = 10;
    tarry_mapping_release(writer);

    tarry_mapping *reader = map(x, TARRY_READ);
    add_to(t.at[1], 1);
    ASSERT_ERROR(tarry_array_wait_to_write(t.at[0], TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "a mapping");
    assert_behind(t.at[1], "a mapping");
    ASSERT_ARRAY(t.at[0], "(2,)", 0,
                 1); /* neither the reader nor the waiting write is in its way */
    ASSERT_NEAR(((float *)tarry_mapping_data(reader))[3], 11, 0);
    tarry_mapping_release(reader);
    ASSERT_ARRAY(x, "(4,)", 0, 1, 4, 12);
}

ARRAY_TEST(a_tiles_reader_starts_as_soon_as_no_earlier_write_is_in_its_way) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 2);
    tarry_mapping *writer = map(x, TARRY_WRITE);
    test_gate reader;
    PUSH_DEFERRED_GATE(&reader, engine, .deps = {READS(VAR(x))});
    add_to(t.at[1], 1);
    tarry_array *copy = OP(copy, t.at[0]);
    tarry_mapping_release(writer);
    ASSERT_ARRAY(copy, "(2,)", 0, 1);
    test_gate_open(&reader);
    ASSERT_ARRAY(x, "(4,)", 0, 1, 3, 4);
}

ARRAY_TEST(a_mapped_tile_holds_up_only_itself_and_its_views) {
    tarry_array *x = ZEROS(TARRY_F32, 2, 4);
    tiles t = TILES(x, 2, 2);
    tarry_mapping *mapping = map(t.at[0], TARRY_OVERWRITE);
    fill_with(OP(matrix_transpose, t.at[1]), 5);
    ASSERT_OK(tarry_array_write(PART(t.at[1], 1, 2), (float[]){6, 7}, 2 * sizeof(float)));
    ASSERT_OK(tarry_array_wait_to_write(t.at[1], TARRY_FOREVER));
    ASSERT_ARRAY(OP(add, t.at[1], t.at[1]), "(2, 2)", 10, 12, 10, 14);
    assert_behind(PART(t.at[0], 0, 1), "a mapping");
    tarry_array *sum = OP(add, t.at[1], t.at[0]);
    float *first = tarry_mapping_data(mapping);
    first[0] = first[1] = first[4] = first[5] = 1;
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(sum, "(2, 2)", 6, 7, 6, 8);
}

ARRAY_TEST(a_small_op_on_two_dense_tiles_waits_for_both) {
    tiles t = TILES(COUNTING(TARRY_F32, 4), 2);
    for (int held = 0; held < 2; held++) {
        tarry_mapping *mapping = map(t.at[held], TARRY_WRITE);
        tarry_array *sum = OP(add, t.at[0], t.at[1]);
        *(float *)tarry_mapping_data(mapping) += 10;
        tarry_mapping_release(mapping);
        ASSERT_ARRAY(sum, "(2,)", 12 + 10 * held, 4);
    }
}

ARRAY_TEST(partitions_of_one_array_are_ordered_against_each_other_but_share_reads) {
    tarry_array *x = COUNTING(TARRY_F32, 2, 2);
    tiles rows = TILES(x, 1, 2), columns = TILES(x, 2, 1);
    tarry_mapping *reader = map(rows.at[0], TARRY_READ);
    ASSERT_ARRAY(columns.at[1], "(2, 1)", 1, 3);
    ASSERT_ARRAY(x, "(2, 2)", 0, 1, 2, 3);
    add_to(columns.at[0], 10);
    OP(negative_into, rows.at[1], rows.at[1]);
    assert_behind(rows.at[1], "a mapping");
    tarry_mapping_release(reader);
    ASSERT_ARRAY(OP(matmul, rows.at[1], columns.at[1]), "(1, 1)", -3);
    ASSERT_ARRAY(x, "(2, 2)", 10, 1, -12, -3);
}

static tarry_error *sum_into_first(tarry_task *task, void *data) {
    tarry_array **tile_and_whole = data;
    float values[4];
    ASSERT_OK(tarry_task_read(task, tile_and_whole[1], values, sizeof values));
    float sum = values[0] + values[1] + values[2] + values[3];
    return tarry_task_write(task, tile_and_whole[0], &sum, sizeof sum);
}

ARRAY_TEST(a_task_that_names_a_tile_and_the_whole_uses_the_whole) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 1);
    tarry_array *operands[] = {t.at[0], x};
    tarry_mapping *mapping = map(t.at[3], TARRY_WRITE);
    PUSH(engine, .fn = sum_into_first, .data = operands,
         .deps = {WRITES(VAR(t.at[0])), READS(VAR(x))});
    OP(add_into, t.at[1], t.at[1], PART(x, 0, 1));
    *(float *)tarry_mapping_data(mapping) = 7;
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(x, "(4,)", 10, 11, 2, 7);
}

static tarry_error *reach_for_more(tarry_task *task, void *data) {
    tarry_array **arrays = data; /* a tile that it writes, one that it reads, a third, the whole */
    void *first = NULL;
    ASSERT_OK(tarry_task_write(task, arrays[0], &(float){9}, sizeof(float)));
    ASSERT_OK(tarry_task_data(task, arrays[1], &first));
    ASSERT_ERROR(tarry_task_write(task, arrays[1], first, sizeof(float)), TARRY_ERR_INVALID,
                 "for writing");
    ASSERT_ERROR(tarry_task_data(task, arrays[2], &first), TARRY_ERR_INVALID, "did not name");
    ASSERT_ERROR(tarry_task_data(task, arrays[3], &first), TARRY_ERR_INVALID, "did not name");
    return NULL;
}

ARRAY_TEST(a_task_gets_the_data_of_its_own_tiles_alone) {
    tarry_array *x = COUNTING(TARRY_F32, 3);
    tiles t = TILES(x, 1);
    t.at[3] = x;
    PUSH(engine, .fn = reach_for_more, .data = t.at,
         .deps = {WRITES(VAR(t.at[0])), READS(VAR(t.at[1]))});
    ASSERT_ARRAY(x, "(3,)", 9, 1, 2);
}

ARRAY_TEST(the_chunk_gets_memory_once_and_leaves_earlier_clones_behind) {
    tarry_array *lazy = ZEROS(TARRY_F32, 4), *x = COUNTING(TARRY_F32, 4), *before = OP(clone, x);
    tarry_array *one = SCALAR(TARRY_F32, 1);
    uint64_t allocations = settled_stats().allocations;
    tiles of_lazy = TILES(lazy, 2), of_x = TILES(x, 2);
    for (int i = 0; i < 2; i++) {
        OP(add_into, of_lazy.at[i], of_lazy.at[i], one);
        OP(add_into, of_x.at[i], of_x.at[i], one);
    }
    ASSERT_EQ(settled_stats().allocations, allocations + 2);
    ASSERT_ARRAY(lazy, "(4,)", 1, 1, 1, 1);
    ASSERT_ARRAY(x, "(4,)", 1, 2, 3, 4);
    ASSERT_ARRAY(before, "(4,)", 0, 1, 2, 3);
}

ARRAY_TEST(clones_between_tile_writes_keep_the_value_of_their_moment) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 3);
    tarry_mapping *mapping = map(x, TARRY_WRITE);
    add_to(t.at[0], 10);
    tarry_array *whole = OP(clone, x), *tile = OP(clone, t.at[0]);
    add_to(t.at[0], 10);
    add_to(t.at[1], 10);
    for (int i = 0; i < 2; i++)
        tarry_scope_drop(scope, t.at[i]);
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(whole, "(4,)", 10, 11, 12, 3);
    ASSERT_ARRAY(tile, "(3,)", 10, 11, 12);
    ASSERT_ARRAY(x, "(4,)", 20, 21, 22, 13);

    uint64_t copied = settled_stats().cow_copied_bytes;
    OP(clone, x);
    ASSERT_EQ(settled_stats().cow_copied_bytes, copied); /* the partition has ended */
}

/* A copy here could pass a memory limit that the calls, run one at a time, stay within. */
ARRAY_TEST(a_queued_clone_is_no_copy_for_a_partition_that_comes_after_it) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    const uint64_t copied = settled_stats().cow_copied_bytes;
    tarry_mapping *mapping = map(x, TARRY_WRITE);
    tarry_scope_drop(scope, OP(clone, x));
    tiles t = TILES(x, 2);
    add_to(t.at[0], 10);
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(x, "(4,)", 10, 11, 2, 3);
    ASSERT_EQ(settled_stats().cow_copied_bytes, copied);
}

static void clone_behind_released_tiles(void) {
    tarry_array *x = OP(ones, DIMS(LONG), TARRY_F32);
    tiles t = TILES(x, LONG / 2);
    tarry_mapping *mapping = map(x, TARRY_WRITE);
    add_to(t.at[0], 1);
    for (int i = 0; i < 2; i++)
        tarry_scope_drop(scope, t.at[i]);
    tarry_array *clone = OP(clone, x);
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(PART(clone, LONG / 2 - 1, LONG / 2 + 1), "(2,)", 2, 1);
}

TEST(a_clone_needs_no_memory_once_the_tiles_are_released_though_their_work_is_queued) {
    with_engine((tarry_engine_options){.workers = 2, .memory_limit = sizeof(float) * LONG * 3 / 2},
                clone_behind_released_tiles);
}

ARRAY_TEST(a_tile_is_cloned_while_another_is_mapped) {
    tiles t = TILES(COUNTING(TARRY_F32, 4), 3);
    tarry_mapping *mapping = map(t.at[1], TARRY_WRITE);
    ASSERT_ARRAY(OP(clone, t.at[0]), "(3,)", 0, 1, 2);
    tarry_mapping_release(mapping);
}

/* Puts their clones in the place of two arrays. */
static void clone_as_a_tree(tarry_array **pair) {
    tarry_tree *tree = NULL, *clone = NULL;
    tarry_node node = {.size = sizeof node, .kind = TARRY_NODE_ARRAY};
    tarry_node_id ids[2];
    ASSERT_OK(tarry_tree_create(engine, &tree));
    for (int i = 0; i < 2; i++) {
        node.array = pair[i];
        ASSERT_OK(tarry_tree_add(tree, &node, &ids[i]));
    }
    ASSERT_OK(tarry_tree_clone(tree, &clone));
    ASSERT_OK(tarry__scope_reserve(scope, 2));
    for (int i = 0; i < 2; i++) {
        ASSERT_OK(tarry_tree_describe(clone, ids[i], &node));
        pair[i] = tarry_array_retain(node.array);
        tarry__scope_own(scope, pair[i]);
    }
    tarry_tree_release(clone);
    tarry_tree_release(tree);
}

ARRAY_TEST(a_cloned_tree_copies_only_its_tiles_and_waits_for_no_others) {
    tiles t = TILES(COUNTING(TARRY_F32, 6), 2);
    tarry_array *pair[] = {t.at[2], t.at[0]};
    tarry_mapping *mapping = map(t.at[1], TARRY_WRITE);
    clone_as_a_tree(pair);
    fill_with(t.at[0], 9);
    ASSERT_ARRAY(pair[0], "(2,)", 4, 5);
    ASSERT_ARRAY(pair[1], "(2,)", 0, 1);
    tarry_mapping_release(mapping);
    ASSERT_EQ(settled_stats().cow_copied_bytes, 4 * sizeof(float));
}

ARRAY_TEST(a_tile_in_a_cloned_tree_stays_aliased_with_other_views) {
    tarry_array *x = COUNTING(TARRY_F32, 4), *tile = TILES(x, 2).at[1];
    tarry_array *others[] = {PART(x, 3, 4), PART(tile, 1, 2), TILES(x, 1).at[3]};
    for (int i = 0; i < 6; i++) {
        const int place = i % 2;
        tarry_array *pair[] = {others[i / 2], others[i / 2]};
        pair[place] = tile;
        clone_as_a_tree(pair);
        fill_with(pair[!place], 9);
        ASSERT_ARRAY(pair[place], "(2,)", 2, 9);
        ASSERT_EQ(pair[place]->writability, TARRY__WRITES_PART);
    }
    ASSERT_ARRAY(x, "(4,)", 0, 1, 2, 3);
}

ARRAY_TEST(queued_writes_of_the_whole_are_ordered_against_tiles) {
    tarry_array *x = ZEROS(TARRY_I64, 4), *indices = COUNTING(TARRY_I64, 4);
    tarry_mapping *mapping = map(x, TARRY_READ);
    ASSERT_OK(tarry_array_write(x, (int64_t[]){1, 1, 1, 1}, 4 * sizeof(int64_t)));
    tiles t = TILES(x, 2);
    add_to(t.at[0], 1);
    tarry_array *first = OP(copy, x);
    ASSERT_OK(tarry_array_write(x, (int64_t[]){5, 5, 5, 5}, 4 * sizeof(int64_t)));
    tarry_array *second = OP(clone, x);
    add_to(t.at[1], 1);
    tarry_array *third = OP(copy, x);
    OP(copy_into, x, indices);
    add_to(t.at[1], 1);
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(first, "(4,)", 2, 2, 1, 1);
    ASSERT_ARRAY(second, "(4,)", 5, 5, 5, 5);
    ASSERT_ARRAY(third, "(4,)", 5, 5, 6, 6);
    ASSERT_ARRAY(x, "(4,)", 0, 1, 3, 4);
}

ARRAY_TEST(indices_that_have_been_partitioned_are_checked_when_their_op_runs) {
    tarry_array *indices = ARRAY(TARRY_I64, DIMS(2), 0, 5), *x = COUNTING(TARRY_F32, 2);
    ASSERT_REFUSED(tarry_op_take(attempt, x, indices, 0), TARRY_ERR_INVALID, "5");
    tiles t = TILES(indices, 1);
    ASSERT_ERROR(tarry_array_wait_to_read(OP(take, x, indices, 0), TARRY_FOREVER),
                 TARRY_ERR_INVALID, "5");
    fill_with(t.at[1], 1);
    ASSERT_ARRAY(OP(take, x, indices, 0), "(2,)", 0, 1);
}

ARRAY_TEST(a_tiles_write_raises_the_version_and_partitioning_does_not) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    uint64_t version = tarry_array_version(x);
    tiles t = TILES(x, 2);
    OP(add, t.at[0], t.at[1]);
    ASSERT_EQ(tarry_array_version(x), version);
    add_to(t.at[0], 1);
    ASSERT_EQ(tarry_array_version(x), version + 1);
}

ARRAY_TEST(a_chain_on_a_tile_fuses_and_takes_no_memory_from_the_chunk) {
    tarry_array *x = ZEROS(TARRY_F32, 2, LONG), *two = SCALAR(TARRY_F32, 2);
    tiles t = TILES(x, 1, LONG);
    tarry_mapping *other = map(t.at[0], TARRY_WRITE), *own = map(t.at[1], TARRY_WRITE);
    ASSERT_OK(tarry_trace_start(engine, trace_path()));
    OP(add_into, t.at[1], t.at[1], two);
    OP(multiply_into, t.at[1], t.at[1], t.at[1]);
    tarry_array *result = OP(negative, t.at[1]);
    tarry_scope_drop(scope, t.at[1]);
    tarry_mapping_release(own);
    ASSERT_ARRAY(OP(max, result, NO_DIMS, false), "()", -4);
    tarry_mapping_release(other);
    ASSERT_OK(tarry_trace_stop(engine));
    ASSERT_EQ(count_in_trace("fused: add + multiply + negative"), 1);
    ASSERT_ARRAY(OP(mean, x, DIMS(1), false), "(2,)", 0, 4);
}

ARRAY_TEST(gradients_follow_writes_through_tiles) {
    tarry_array *w = ARRAY(TARRY_F64, DIMS(4), 1, 2, 3, 4), *gradient = NULL;
    tarry_tape *tape = NULL;
    ASSERT_OK(tarry_tape_start(engine, &tape));
    ASSERT_OK(tarry_tape_watch(tape, w));
    tarry_array *y = OP(square, w);
    tiles of_w = TILES(w, 2), of_y = TILES(y, 2);
    OP(multiply_into, of_y.at[0], of_y.at[0], of_y.at[1]);
    OP(copy_into, of_y.at[1], of_w.at[0]);
    ASSERT_OK(tarry_tape_backward(tape, OP(sum, y, NO_DIMS, TARRY_F64, false), NULL, 0));
    ASSERT_OK(tarry_tape_gradient(tape, w, &gradient));
    ASSERT_ARRAY(gradient, "(4,)", 19, 65, 6, 32);
    tarry_array_release(gradient);
    tarry_tape_release(tape);
}

ARRAY_TEST(a_gradient_through_a_tile_that_a_task_wrote_is_refused) {
    tarry_array *w = COUNTING(TARRY_F64, 4);
    tarry_tape *tape = NULL;
    ASSERT_OK(tarry_tape_start(engine, &tape));
    ASSERT_OK(tarry_tape_watch(tape, w));
    tarry_array *y = OP(square, w);
    PUSH(engine, .deps = {WRITES(VAR(TILES(y, 2).at[0]))});
    ASSERT_REFUSED(tarry_op_square(attempt, y), TARRY_ERR_INVALID, "");
    tarry_tape_release(tape);
}

ARRAY_TEST(an_exported_tile_waits_for_its_own_writes) {
    tarry_array *x = COUNTING(TARRY_F32, 4), *imported = NULL;
    tiles t = TILES(x, 2);
    struct DLManagedTensorVersioned *tensor = NULL;
    tarry_mapping *mapping = map(t.at[0], TARRY_WRITE);
    add_to(t.at[1], 10);
    ASSERT_ERROR(tarry_array_to_dlpack(x, TEST_BRIEFLY, &tensor), TARRY_ERR_TIMEOUT, "a mapping");
    ASSERT_OK(tarry_array_to_dlpack(t.at[1], TARRY_FOREVER, &tensor));
    tarry_mapping_release(mapping);
    ASSERT_OK(tarry_array_from_dlpack(engine, tensor, &imported));
    add_to(t.at[1], 10);
    ASSERT_ARRAY(imported, "(2,)", 22, 23);
    tarry_array_release(imported);
}

ARRAY_TEST(a_dump_and_a_trace_show_only_real_dependencies) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 2);
    settled_stats();
    ASSERT_OK(tarry_trace_start(engine, trace_path()));
    test_gate first;
    PUSH_DEFERRED_GATE(&first, engine, .name = "first", .deps = {WRITES(VAR(x))});
    PUSH(engine, .name = "left", .deps = {WRITES(VAR(t.at[0]))});
    PUSH(engine, .name = "right", .deps = {WRITES(VAR(t.at[1]))});
    PUSH(engine, .name = "last", .deps = {READS(VAR(x))});
    char *text = NULL;
    ASSERT_OK(tarry_engine_dump(engine, &text));
    char *right = strstr(text, "\"right\" waiting"), *last = strchr(right, '\n');
    *last++ = '\0';
    ASSERT(strstr(right, "\"first\"") && !strstr(right, "\"left\""));
    ASSERT(strstr(last, "\"left\"") && strstr(last, "\"right\""));
    tarry_text_release(text);
    test_gate_open(&first);
    settled_stats();
    ASSERT_OK(tarry_trace_stop(engine));
    ASSERT_EQ(count_in_trace("\"ph\":\"s\""), 4);
}

/* The bits of `_i` say which of the array, a tile and the other tile's variable go before the work.
 */
TEST_LOOP(handles_can_be_released_before_or_after_their_work, 8) {
    engine = ENGINE(.workers = 2);
    tarry_array *x = NULL, *pair[2];
    ASSERT_OK(tarry_array_create(engine, TARRY_F32, DIMS(4), TARRY_DELAY_ALLOC, &x));
    ASSERT_OK(tarry_array_partition(x, DIMS(2), pair, 2));
    tarry_var *var = tarry_var_retain(VAR(pair[1]));
    tarry_array_release(pair[1]);
    atomic_int runs = 0;
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(VAR(pair[0]))});
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {READS(VAR(pair[0])), WRITES(var)});
    for (int early = 1; early >= 0; early--) {
        tarry_array_release((_i & 1) == early ? x : NULL);
        tarry_array_release((_i >> 1 & 1) == early ? pair[0] : NULL);
        tarry_var_release((_i >> 2 & 1) == early ? var : NULL);
        if (early)
            test_gate_open(&gate);
        ASSERT_EQ(settled_stats().live_bytes > 0, early && _i != 7);
    }
    ASSERT_EQ(runs, 1);
    test_engine_finish(engine);
}

static void write_tiles_of_a_clone_at_the_limit(void) {
    tarry_array *x = OP(ones, DIMS(4, LONG), TARRY_F32), *before = OP(clone, x);
    tiles t = TILES(x, 1, LONG);
    tarry_mapping *mapping = map(t.at[0], TARRY_WRITE);
    for (int i = 1; i < 4; i++)
        add_to(t.at[i], i);
    ASSERT_OK(tarry_array_wait_to_read(t.at[3], TARRY_FOREVER));
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(OP(max, x, DIMS(1), false), "(4,)", 1, 2, 3, 4);
    ASSERT_ARRAY(OP(max, before, NO_DIMS, false), "()", 1);
}

TEST(tiles_need_no_memory_beyond_their_chunks) {
    with_engine((tarry_engine_options){.workers = 2, .memory_limit = sizeof(float) * LONG * 9},
                write_tiles_of_a_clone_at_the_limit);
}

static void write_a_tile_of_what_was_once_cloned(void) {
    tarry_array *x = OP(ones, DIMS(LONG), TARRY_F32);
    tarry_scope_drop(scope, OP(clone, x));
    tiles t = TILES(x, LONG / 2);
    settled_stats();
    tarry_mapping *mapping = map(t.at[0], TARRY_WRITE);
    ASSERT_EQ(test_stats(engine).promised_bytes, 0);
    tarry_mapping_release(mapping);
}

/* A promise that passes the limit would make the tiles take turns. */
TEST(the_write_of_a_tile_is_promised_no_memory) {
    with_engine((tarry_engine_options){.workers = 2, .memory_limit = sizeof(float) * LONG * 3 / 2},
                write_a_tile_of_what_was_once_cloned);
}

static void cut_what_does_not_fit(void) {
    tarry_array *other = OP(ones, DIMS(LONG), TARRY_F32), *x = ZEROS(TARRY_F32, LONG);
    ASSERT_OK(tarry_array_wait_to_read(other, TARRY_FOREVER));
    tiles t = TILES(x, LONG / 2);
    ASSERT_ERROR(tarry_array_wait_to_read(t.at[0], TARRY_FOREVER), TARRY_ERR_NO_MEMORY,
                 "'partition'");
    ASSERT_OK(tarry_array_recover(x, TARRY_FOREVER));
    tarry_scope_drop(scope, other); /* there is room, but tiles that took it would race */
    add_to(PART(t.at[0], 0, 1), 1);
    ASSERT_ERROR(tarry_array_wait_to_read(t.at[0], TARRY_FOREVER), TARRY_ERR_NO_MEMORY,
                 "when it was partitioned");
    fill_with(x, 1);
    add_to(t.at[0], 1);
    ASSERT_ARRAY(PART(x, LONG / 2 - 1, LONG / 2 + 1), "(2,)", 2, 1);
}

TEST(tiles_fail_until_their_chunk_has_memory) {
    with_engine((tarry_engine_options){.workers = 2, .memory_limit = sizeof(float) * LONG * 3 / 2},
                cut_what_does_not_fit);
}

/* Each round switches between the whole and one tile. If that visited all tiles, or a queue, the
 * rounds would take billions of steps. */
TEST(many_tiles_can_alternate_with_the_whole) {
    enum {
        COUNT = 20000
    };
    static tarry_array *all[COUNT];
    static tarry_dep deps[COUNT];
    engine = ENGINE(.workers = 2);
    tarry_array *x = NULL;
    atomic_int runs = 0;
    ASSERT_OK(tarry_array_create(engine, TARRY_U8, DIMS(COUNT), TARRY_DELAY_ALLOC, &x));
    ASSERT_OK(tarry_array_partition(x, DIMS(1), all, COUNT));
    tarry_mapping *mapping = map(x, TARRY_WRITE);
    for (int i = 0; i < COUNT; i++) {
        deps[i] = (tarry_dep)WRITES(VAR(all[i]));
        PUSH(engine, .fn = test_count, .data = &runs, .deps = {deps[i]});
        PUSH(engine, .fn = test_count, .data = &runs, .deps = {READS(VAR(x))});
    }
    ASSERT_OK(tarry_push(engine, test_fail_with, "all at once", deps, COUNT, NULL));
    tarry_mapping_release(mapping);
    for (int i = 0; i < COUNT; i++) {
        ASSERT_ERROR(tarry_array_wait_to_read(x, TARRY_FOREVER), TARRY_ERR_TASK, "all at once");
        ASSERT_OK(tarry_array_write(all[i], "x", 1));
        tarry_array_release(all[i]);
    }
    ASSERT_OK(tarry_array_wait_to_read(x, TARRY_FOREVER));
    ASSERT_EQ(runs, 2 * COUNT);
    tarry_array_release(x);
    test_engine_finish(engine);
}
