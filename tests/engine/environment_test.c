/* TARRY_WORKERS and TARRY_SCHEDULE. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/queue/task.h"
#include "tests/support/engine.h"

enum {
    TASKS = 16
};

static uint32_t workers_given(uint32_t asked) {
    tarry_engine *engine = ENGINE(.workers = asked);
    tarry_engine_info info = {.size = sizeof info};
    ASSERT_OK(tarry_engine_describe(engine, &info));
    test_engine_finish(engine);
    return info.workers;
}

TEST(tarry_workers_sets_the_default_only) {
    setenv("TARRY_WORKERS", " 7\r\n", 1);
    ASSERT_EQ(workers_given(0), 7);
    ASSERT_EQ(workers_given(3), 3);
}

static const char *const bad_values[][2] = {
    {"TARRY_WORKERS", "0"},
    {"TARRY_WORKERS", "-2"},
    {"TARRY_WORKERS", "4x"},
    {"TARRY_WORKERS", "1025"},
    {"TARRY_WORKERS", "4294967297"},
    {"TARRY_WORKERS", "2.5"},
    {"TARRY_SCHEDULE", "serials"},
    {"TARRY_SCHEDULE", "random"},
    {"TARRY_SCHEDULE", "random:"},
    {"TARRY_SCHEDULE", "random:-1"},
    {"TARRY_SCHEDULE", "random:99999999999999999999"},
};

TEST_LOOP(a_bad_value_is_an_error_that_names_it, sizeof bad_values / sizeof *bad_values) {
    char expected[64];
    snprintf(expected, sizeof expected, "%s is '%s'", bad_values[_i][0], bad_values[_i][1]);
    setenv(bad_values[_i][0], bad_values[_i][1], 1);
    tarry_engine *engine = NULL;
    ASSERT_ERROR(tarry_engine_create(NULL, &engine), TARRY_ERR_INVALID, expected);
    ASSERT(!engine);
}

typedef struct {
    char letters[TASKS + 1];
    size_t count;
} order;

/* Unguarded, so that ThreadSanitizer sees it if two tasks overlap. */
static tarry_error *sign(tarry_task *task, void *data) {
    order *seen = data;
    seen->letters[seen->count++] = (char)('a' + task->sequence - 2);
    return NULL;
}

static order run_readers(const char *schedule) {
    setenv("TARRY_SCHEDULE", schedule, 1);
    tarry_engine *engine = ENGINE(.workers = 4);
    tarry_var *x = test_var(engine);
    order seen = {0};
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(x)});
    for (int i = 0; i < TASKS; i++)
        PUSH(engine, .fn = sign, .data = &seen, .deps = {READS(x)});
    test_gate_open(&gate);
    tarry_var_release(x);
    test_engine_finish(engine);
    ASSERT_EQ(seen.count, TASKS);
    return seen;
}

TEST(a_serial_schedule_runs_one_task_at_a_time_in_push_order) {
    ASSERT_STR_EQ(run_readers("serial").letters, "abcdefghijklmnop");
    ASSERT_EQ(workers_given(4), 1);
}

TEST(a_random_schedule_depends_on_its_seed_alone) {
    order first = run_readers("random:0");
    ASSERT_STR_EQ(run_readers("random:0").letters, first.letters);
    ASSERT(strcmp(run_readers("random:1").letters, first.letters) != 0);
    ASSERT(strcmp(first.letters, "abcdefghijklmnop") != 0);
}
