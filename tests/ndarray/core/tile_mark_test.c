/* Failures and cancellation on tiles: whom a mark reaches, and what lifts it. */
#include "tests/ndarray/core/tiles.h"

/* Waits, reads and ops all meet the mark. */
static void assert_fails(tarry_array *array, tarry_code code, const char *text) {
    tarry_mapping *mapping = NULL;
    ASSERT_ERROR(tarry_array_wait_to_read(array, TARRY_FOREVER), code, text);
    ASSERT_ERROR(tarry_array_map(array, TARRY_READ, TARRY_FOREVER, &mapping), code, text);
    ASSERT_ERROR(tarry_array_wait_to_read(OP(negative, array), TARRY_FOREVER), code, text);
}

static void assert_broken(tarry_array *array) {
    assert_fails(array, TARRY_ERR_TASK, "broken");
}

/* Leaves a mark with the array's value beneath it. */
static void skip_a_write(tarry_array *array) {
    tarry_array *bad = ZEROS(TARRY_F32, 1);
    mark_as_broken(bad);
    OP(add_into, array, array, bad);
}

ARRAY_TEST(a_failed_tile_fails_itself_and_the_whole_but_no_other_tile) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 2), others = TILES(x, 1);
    mark_as_broken(t.at[0]);
    add_to(t.at[1], 10);
    ASSERT_OK(tarry_array_wait_to_write(t.at[1], TARRY_FOREVER));
    ASSERT_ARRAY(t.at[1], "(2,)", 12, 13);
    assert_broken(t.at[0]);
    assert_broken(x);
    assert_broken(others.at[0]);
}

ARRAY_TEST(overwriting_each_failed_tile_clears_the_whole) {
    tarry_array *x = COUNTING(TARRY_F32, 6);
    tiles t = TILES(x, 2);
    mark_as_broken(t.at[0]);
    OP(add_into, t.at[1], t.at[1], t.at[0]);
    fill_with(PART(t.at[0], 0, 1), 7);
    assert_broken(t.at[0]);
    fill_with(EVERY(t.at[0], -1), 7);
    ASSERT_ARRAY(t.at[0], "(2,)", 7, 7);
    assert_broken(x);
    tarry_mapping *mapping = map(t.at[1], TARRY_OVERWRITE);
    memcpy(tarry_mapping_data(mapping), (float[]){8, 9}, 2 * sizeof(float));
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(x, "(6,)", 7, 7, 8, 9, 4, 5);
}

ARRAY_TEST(overwriting_the_whole_clears_its_tiles) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 2);
    mark_as_broken(t.at[0]);
    mark_as_broken(t.at[1]);
    fill_with(x, 1);
    add_to(t.at[0], 1);
    ASSERT_OK(tarry_array_wait_to_read(t.at[1], TARRY_FOREVER));
    ASSERT_ARRAY(x, "(4,)", 2, 2, 1, 1);
}

typedef struct {
    tarry_array *whole;
    test_gate gate;
    sem_t is_clearing, may_go_on;
} overwrite;

static void pause_the_clearing(void *data) {
    overwrite *self = data;
    sem_post(&self->is_clearing);
    test_semaphore_wait(&self->may_go_on);
}

static tarry_error *fail_with_a_pause(tarry_task *task, void *data) {
    (void)task;
    return tarry_error_create_with_payload(TARRY_ERR_TASK, "newer", data, pause_the_clearing);
}

static tarry_error *overwrite_during_the_wait(void *data) {
    overwrite *self = data;
    if (self->whole) {
        fill_with(self->whole, 1);
        self->whole = NULL;
        test_gate_open(&self->gate);
        test_semaphore_wait(&self->is_clearing);
    }
    return NULL;
}

/* The tile is good both before the overwrite and after it. */
ARRAY_TEST(a_wait_for_a_good_tile_meets_no_mark_that_the_whole_is_clearing) {
    static overwrite late;
    late.whole = COUNTING(TARRY_F32, 3);
    ASSERT_EQ(sem_init(&late.is_clearing, 0, 0), 0);
    ASSERT_EQ(sem_init(&late.may_go_on, 0, 0), 0);
    tiles t = TILES(late.whole, 1);
    mark_as_broken(t.at[0]);
    PUSH(engine, .fn = fail_with_a_pause, .data = &late, .deps = {WRITES(VAR(t.at[1]))});
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_TASK, "newer");
    PUSH_DEFERRED_GATE(&late.gate, engine, .deps = {WRITES(VAR(t.at[2]))});
    ASSERT_OK(tarry_engine_set_interrupt(engine, overwrite_during_the_wait, &late));
    tarry_error *error = tarry_array_wait_to_read(t.at[2], TARRY_FOREVER);
    sem_post(&late.may_go_on);
    ASSERT_OK(error);
}

ARRAY_TEST(the_whole_gives_the_oldest_failure_of_its_tiles) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 2);
    test_gate older;
    PUSH_DEFERRED_GATE(&older, engine, .deps = {WRITES(VAR(t.at[0]))});
    PUSH(engine, .fn = test_fail_with, .data = "newer", .deps = {WRITES(VAR(t.at[1]))});
    assert_fails(t.at[1], TARRY_ERR_TASK, "newer");
    older.error = tarry_error_create(TARRY_ERR_TASK, "older");
    test_gate_open(&older);
    assert_fails(x, TARRY_ERR_TASK, "older");
    fill_with(t.at[0], 0);
    assert_fails(x, TARRY_ERR_TASK, "newer");
}

ARRAY_TEST(the_oldest_failure_is_found_in_any_order_of_marking_and_clearing) {
    enum {
        COUNT = 11 /* a prime, so that each step goes over all tiles */
    };
    static char *const names[COUNT] = {"<a>", "<b>", "<c>", "<d>", "<e>", "<f>",
                                       "<g>", "<h>", "<i>", "<j>", "<k>"};
    tarry_array *x = ZEROS(TARRY_F32, COUNT), *bad[COUNT];
    tiles t = TILES(x, 1);
    for (int i = 0; i < COUNT; i++) {
        bad[i] = ZEROS(TARRY_F32, 1);
        PUSH(engine, .fn = test_fail_with, .data = names[i], .deps = {WRITES(VAR(bad[i]))});
        ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_TASK, names[i]);
    }
    for (int step = 1; step < COUNT; step++) {
        for (int i = 1; i <= COUNT; i++) {
            OP(copy_into, t.at[i * step % COUNT], bad[i * step % COUNT]);
            settled_stats();
        }
        unsigned marked = (1U << COUNT) - 1;
        for (int i = step; marked; i = (i + step * step) % COUNT) {
            assert_fails(x, TARRY_ERR_TASK, names[__builtin_ctz(marked)]);
            fill_with(t.at[i], 0);
            marked &= ~(1U << i);
        }
        ASSERT_OK(tarry_array_wait_to_read(x, TARRY_FOREVER));
    }
}

ARRAY_TEST(a_failed_whole_fails_all_tiles_until_it_is_overwritten) {
    tarry_array *x = ZEROS(TARRY_F32, 4);
    skip_a_write(x);
    tiles t = TILES(x, 2);
    fill_with(t.at[0], 1);
    assert_broken(t.at[0]);
    assert_broken(t.at[1]);
    ASSERT_ERROR(tarry_array_recover(t.at[0], TARRY_FOREVER), TARRY_ERR_TASK, "recover the whole");
    ASSERT_OK(tarry_array_recover(x, TARRY_FOREVER));
    add_to(t.at[1], 1);
    ASSERT_ARRAY(x, "(4,)", 0, 0, 1, 1);
}

ARRAY_TEST(a_write_that_a_tiles_mark_skips_passes_it_to_the_whole) {
    for (int by_other_partition = 0; by_other_partition < 2; by_other_partition++) {
        tarry_array *x = COUNTING(TARRY_F32, 4);
        tiles t = TILES(x, 2);
        skip_a_write(t.at[0]);
        add_to(by_other_partition ? TILES(x, 1).at[3] : x, 1);
        assert_broken(t.at[1]);
        fill_with(t.at[0], 9);
        assert_broken(t.at[0]);
        ASSERT_OK(tarry_array_recover(x, TARRY_FOREVER));
        ASSERT_ARRAY(t.at[0], "(2,)", 0, 1);
        ASSERT_ARRAY(x, "(4,)", 0, 1, 2, 3);
    }
}

ARRAY_TEST(recovery_lifts_the_marks_of_tiles_that_have_a_value) {
    tarry_array *x = COUNTING(TARRY_F32, 3);
    tiles t = TILES(x, 1);
    skip_a_write(t.at[0]);
    skip_a_write(t.at[1]);
    mark_as_broken(t.at[2]);
    ASSERT_OK(tarry_array_recover(t.at[0], TARRY_FOREVER));
    ASSERT_ARRAY(t.at[0], "(1,)", 0);
    ASSERT_ERROR(tarry_array_recover(t.at[2], TARRY_FOREVER), TARRY_ERR_TASK, "no good value");
    ASSERT_ERROR(tarry_array_recover(x, TARRY_FOREVER), TARRY_ERR_TASK, "no good value");
    assert_broken(t.at[1]);
    fill_with(t.at[2], 7);
    ASSERT_OK(tarry_array_recover(x, TARRY_FOREVER));
    ASSERT_ARRAY(t.at[1], "(1,)", 1);
    ASSERT_ARRAY(x, "(3,)", 0, 1, 7);
}

ARRAY_TEST(a_tiles_mark_outlasts_its_partition) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 2);
    mark_as_broken(t.at[0]);
    tarry_scope_drop(scope, t.at[0]);
    ASSERT_ARRAY(t.at[1], "(2,)", 2, 3);
    tarry_scope_drop(scope, t.at[1]);
    assert_broken(x);
    assert_broken(TILES(x, 2).at[1]);
    ASSERT_ERROR(tarry_array_recover(x, TARRY_FOREVER), TARRY_ERR_TASK, "no good value");
    fill_with(x, 1);
    ASSERT_ARRAY(x, "(4,)", 1, 1, 1, 1);
}

ARRAY_TEST(cancelling_a_tile_spares_the_others) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 2);
    tarry_mapping *mapping = map(x, TARRY_WRITE);
    tarry_array *reader = OP(negative, t.at[0]);
    add_to(t.at[0], 10);
    add_to(t.at[1], 10);
    ASSERT_OK(tarry_var_cancel(VAR(t.at[0])));
    assert_fails(reader, TARRY_ERR_CANCELLED, "cancelled");
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(t.at[1], "(2,)", 12, 13);
    assert_fails(x, TARRY_ERR_CANCELLED, "cancelled");
    ASSERT_OK(tarry_array_recover(t.at[0], TARRY_FOREVER));
    ASSERT_ARRAY(x, "(4,)", 0, 1, 12, 13);
}

ARRAY_TEST(cancelling_the_whole_reaches_its_tiles_but_not_the_partition) {
    tarry_array *x = COUNTING(TARRY_F32, 4), *before = OP(clone, x);
    tarry_mapping *mapping = map(x, TARRY_READ);
    tiles t = TILES(x, 2);
    add_to(t.at[0], 10);
    ASSERT_OK(tarry_array_wait_to_read(before, TARRY_FOREVER));
    ASSERT_OK(tarry_var_cancel(VAR(x)));
    add_to(t.at[1], 10);
    tarry_mapping_release(mapping);
    assert_fails(t.at[0], TARRY_ERR_CANCELLED, "cancelled");
    ASSERT_OK(tarry_array_recover(x, TARRY_FOREVER));
    ASSERT_ARRAY(x, "(4,)", 0, 1, 12, 13);
    ASSERT_ARRAY(before, "(4,)", 0, 1, 2, 3);
}

typedef struct {
    sem_t came;
    tarry_error *mark;
} notice;

static void take_notice(void *data, tarry_error *mark) {
    notice *self = data;
    self->mark = mark;
    sem_post(&self->came);
}

static void ask(notice *self, tarry_array *array) {
    ASSERT_EQ(sem_init(&self->came, 0, 0), 0);
    ASSERT_OK(tarry_var_notify(VAR(array), take_notice, self));
}

static tarry_error *await(notice *self) {
    test_semaphore_wait(&self->came);
    return self->mark;
}

ARRAY_TEST(a_notice_comes_after_the_writes_that_concern_it_and_has_their_mark) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tiles t = TILES(x, 2);
    notice of_whole, of_first, of_second;
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(VAR(t.at[0]))});
    ask(&of_whole, x);
    ask(&of_first, t.at[0]);
    ask(&of_second, t.at[1]);
    ASSERT_OK(await(&of_second));
    gate.error = tarry_error_create(TARRY_ERR_TASK, "broken");
    test_gate_open(&gate);
    ASSERT_ERROR(await(&of_whole), TARRY_ERR_TASK, "broken");
    ASSERT_ERROR(await(&of_first), TARRY_ERR_TASK, "broken");

    add_to(x, 1);
    ask(&of_second, t.at[1]);
    ASSERT_ERROR(await(&of_second), TARRY_ERR_TASK, "broken");
    settled_stats();
    ask(&of_second, t.at[1]);
    ASSERT_ERROR(await(&of_second), TARRY_ERR_TASK, "broken");
}
