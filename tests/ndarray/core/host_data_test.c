/* Indices that are host data are checked at the call, whatever is still queued. */
#include <pthread.h>

#include "tests/support/arrays.h"

#define OPERANDS(...)                                                                              \
    (tarry_array *[]){__VA_ARGS__}, sizeof((tarry_array *[]){__VA_ARGS__}) / sizeof(tarry_array *)

/* What the call of `take` gives for an axis of that length. It waits for nothing. */
static tarry_error *try_take(int64_t length, tarry_array *indices) {
    tarry_scope *attempt = tarry_scope_open(engine);
    tarry_op_take(attempt, ZEROS(TARRY_F32, length), indices, 0);
    return tarry_scope_close(attempt);
}

#define ASSERT_BAD(length, indices, part)                                                          \
    ASSERT_ERROR(try_take(length, indices), TARRY_ERR_INVALID, part)

static void assert_fails_later(int64_t length, tarry_array *indices) {
    tarry_array *taken = tarry_op_take(scope, ZEROS(TARRY_F32, length), indices, 0);
    ASSERT_OK(tarry_scope_error(scope));
    ASSERT_ERROR(tarry_array_wait_to_read(taken, TARRY_FOREVER), TARRY_ERR_INVALID, "out of range");
    tarry_error_release(tarry_wait_all(engine, TARRY_FOREVER));
}

ARRAY_TEST(every_op_with_indices_refuses_a_bad_one_and_queues_nothing) {
    const tarry_code invalid = TARRY_ERR_INVALID;
    const char *text = "index 2 is out of range for axis 1 of size 2";
    tarry_array *x = COUNTING(TARRY_F32, 3, 2), *one = SCALAR(TARRY_F32, 1);
    tarry_array *i = ARRAY(TARRY_I16, DIMS(3, 1), 0, 2, -2);
    ASSERT_REFUSED(tarry_op_take(attempt, x, i, -1), invalid, text);
    ASSERT_REFUSED(tarry_op_take_along_axis(attempt, x, i, 1), invalid, text);
    ASSERT_REFUSED(tarry_op_gather(attempt, OPERANDS(x, i, i)), invalid, text);
    ASSERT_REFUSED(tarry_op_scatter_into(attempt, x, OPERANDS(x, i, i, one)), invalid, text);
    ASSERT_REFUSED(tarry_op_scatter_add_into(attempt, x, OPERANDS(x, i, i, one)), invalid, text);
    ASSERT_REFUSED(tarry_op_put_along_axis_into(attempt, x, x, i, one, 1), invalid, text);
    ASSERT_ARRAY(x, "(3, 2)", 0, 1, 2, 3, 4, 5);

    tarry_array *sorter = ARRAY(TARRY_U8, DIMS(2), 0, 2), *pair = ZEROS(TARRY_F32, 2);
    ASSERT_REFUSED(tarry_op_searchsorted(attempt, pair, one, sorter, 0), invalid, "index 2 ");
}

ARRAY_TEST(a_view_is_judged_by_its_own_elements) {
    tarry_array *tokens = ARRAY(TARRY_I32, DIMS(2, 3), 0, 1, -100, 2, 3, 50);
    ASSERT_OK(try_take(100, tokens));
    ASSERT_BAD(99, tokens, "index -100 ");
    ASSERT_OK(try_take(4, PART(tokens, 0, -1)));
    ASSERT_BAD(4, tokens, "index -100 ");
    ASSERT_BAD(3, PART(tokens, 0, -1), "index 3 ");
    ASSERT_BAD(4, PART(tokens, 1, 3), "index -100 ");
    ASSERT_BAD(4, EVERY(tarry_op_slice(scope, tokens, 0, 1, 2, 1), -2), "index 50 ");
    ASSERT_OK(try_take(3, tarry_op_broadcast_to(scope, PART(tokens, 0, 1), DIMS(5, 2, 7))));
    ASSERT_BAD(2, tarry_op_broadcast_to(scope, PART(tokens, 0, 1), DIMS(5, 2, 7)), "index 2 ");
}

ARRAY_TEST(clones_and_copies_are_checked_even_while_the_write_is_queued) {
    for (int is_queued = 0; is_queued < 2; is_queued++) {
        tarry_array *ids = ZEROS(TARRY_I64, 2, 3), *target = ZEROS(TARRY_I64, 2, 3);
        test_gate gate;
        if (is_queued)
            PUSH_GATE(&gate, engine,
                      .deps = {WRITES(tarry_array_var(ids)), WRITES(tarry_array_var(target))});
        const int64_t columns[] = {0, 1, 2, 3, 1, 9};
        ASSERT_OK(
            tarry_array_write(tarry_op_matrix_transpose(scope, ids), columns, sizeof columns));
        ASSERT_OK(tarry_array_copy(target, ids));
        tarry_array *rows[] = {tarry_op_slice(scope, ids, 0, 0, 1, 1),
                               tarry_op_slice(scope, ids, 0, 1, 2, 1)};
        tarry_array *copies[] = {ids,
                                 target,
                                 tarry_op_clone(scope, tarry_op_clone(scope, ids)),
                                 tarry_op_copy(scope, ids),
                                 tarry_op_astype(scope, ids, TARRY_U8),
                                 tarry_op_concat(scope, rows, 2, 0)};
        for (size_t i = 0; i < sizeof copies / sizeof(tarry_array *); i++) {
            ASSERT_BAD(4, copies[i], "index 9 ");
            ASSERT_OK(try_take(4, PART(copies[i], 0, 2)));
        }
        ASSERT_OK(tarry_array_write(ids, (int64_t[6]){0}, sizeof columns));
        ASSERT_OK(try_take(1, ids));
        ASSERT_BAD(4, copies[2], "index 9 ");
        if (is_queued)
            test_gate_open(&gate);
        for (size_t i = 1; i < sizeof copies / sizeof(tarry_array *); i++)
            ASSERT_ARRAY(copies[i], "(2, 3)", 0, 2, 1, 1, 3, 9);
        ASSERT_BAD(4, copies[2], "index 9 ");
    }
}

ARRAY_TEST(what_a_mapping_wrote_is_checked) {
    tarry_array *ids = ZEROS(TARRY_U64, 2);
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(ids, TARRY_WRITE, TARRY_FOREVER, &mapping));
    ((uint64_t *)tarry_mapping_data(mapping))[1] = UINT64_MAX;
    tarry_mapping_release(mapping);
    ASSERT_BAD(4, ids, "index 18446744073709551615 ");
}

ARRAY_TEST(indices_that_an_op_wrote_are_left_to_the_run) {
    tarry_array *ids = ARRAY(TARRY_I64, DIMS(2), 1, 4), *one = SCALAR(TARRY_I64, 1);
    tarry_op_subtract_into(scope, ids, ids, one);
    ASSERT_OK(try_take(4, ids));
    tarry_op_add_into(scope, ids, ids, one);
    settled_stats();
    assert_fails_later(4, ids);
    assert_fails_later(4, tarry_op_clone(scope, ids));
    assert_fails_later(4, tarry_op_copy(scope, ids));
}

enum {
    ROUNDS = 300
};

/* In round n both elements become n, by a write and an op in turn. */
static void *count_up(void *pair) {
    tarry_scope *own = tarry_scope_open(engine);
    for (int64_t n = 1; n < ROUNDS; n++) {
        if (n % 3 == 0)
            tarry_op_add_into(own, pair, pair, tarry_scope_scalar(own, 1, TARRY_I64));
        else
            ASSERT_OK(tarry_array_write(pair, (int64_t[]){n, n}, 2 * sizeof n));
    }
    ASSERT_OK(tarry_scope_close(own));
    return NULL;
}

ARRAY_TEST(copies_keep_their_order_among_the_writes_of_another_thread) {
    tarry_array *pair = ZEROS(TARRY_I64, 2), *table = COUNTING(TARRY_I64, ROUNDS), *seen[ROUNDS];
    pthread_t writer;
    ASSERT_EQ(pthread_create(&writer, NULL, count_up, pair), 0);
    for (size_t i = 0; i < ROUNDS; i++) {
        tarry_array *source = i % 2 ? tarry_op_clone(scope, pair) : pair;
        seen[i] = tarry_op_take(scope, table, i % 3 ? tarry_op_copy(scope, source) : source, 0);
    }
    ASSERT_EQ(pthread_join(writer, NULL), 0);
    int64_t latest = 0;
    for (size_t i = 0; i < ROUNDS; i++) {
        int64_t values[2];
        ASSERT_OK(tarry_array_read(seen[i], values, sizeof values, TARRY_FOREVER));
        ASSERT_EQ(values[0], values[1]);
        ASSERT(values[0] >= latest);
        latest = values[0];
    }
}

ARRAY_TEST(a_cancelled_write_leaves_no_host_data) {
    tarry_array *ids = ZEROS(TARRY_I64, 1);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(ids))});
    test_gate_await(&gate);
    ASSERT_OK(tarry_array_write(ids, &(int64_t){9}, sizeof(int64_t)));
    tarry_array *clone = tarry_op_clone(scope, ids);
    ASSERT_OK(tarry_engine_cancel(engine));
    test_gate_open(&gate);
    tarry_error_release(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_OK(try_take(4, ids));
    ASSERT_OK(try_take(4, clone));
    ASSERT_ERROR(tarry_array_wait_to_read(tarry_op_copy(scope, clone), TARRY_FOREVER),
                 TARRY_ERR_CANCELLED, "cancel");
    tarry_error_release(tarry_wait_all(engine, TARRY_FOREVER));
}

ARRAY_TEST(a_copy_fails_with_the_queued_write_that_it_reads) {
    tarry_array *ids = ZEROS(TARRY_I64, 1), *target = ARRAY(TARRY_I64, DIMS(1), 3);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(ids))});
    test_gate_await(&gate);
    ASSERT_OK(tarry_array_write(ids, &(int64_t){9}, sizeof(int64_t)));
    ASSERT_OK(tarry_array_copy(target, ids));
    tarry_array *copies[] = {target, tarry_op_astype(scope, target, TARRY_U8),
                             tarry_op_concat(scope, OPERANDS(ids, ids), 0)};
    ASSERT_OK(tarry_var_cancel(tarry_array_var(ids)));
    test_gate_open(&gate);
    for (size_t i = 0; i < sizeof copies / sizeof(tarry_array *); i++) {
        ASSERT_ERROR(tarry_array_wait_to_read(copies[i], TARRY_FOREVER), TARRY_ERR_CANCELLED,
                     "cancel");
        ASSERT_OK(try_take(4, copies[i]));
    }
    ASSERT_OK(tarry_array_recover(target, TARRY_FOREVER));
    ASSERT_ARRAY(target, "(1,)", 3);
    ASSERT_ERROR(tarry_array_recover(copies[1], TARRY_FOREVER), TARRY_ERR_CANCELLED,
                 "no good value");
    tarry_error_release(tarry_wait_all(engine, TARRY_FOREVER));
}

ARRAY_TEST(a_copy_into_another_view_of_its_source_is_host_data) {
    tarry_array *ids = ARRAY(TARRY_I64, DIMS(2, 2), 0, 1, 9, 3);
    ASSERT_OK(tarry_array_copy(tarry_op_matrix_transpose(scope, ids), ids));
    ASSERT_OK(try_take(4, PART(ids, 0, 1)));
    ASSERT_BAD(4, PART(ids, 1, 2), "index 9 ");
    ASSERT_ARRAY(ids, "(2, 2)", 0, 9, 1, 3);
}
