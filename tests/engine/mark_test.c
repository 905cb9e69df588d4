/* Failures: the marks that they leave on variables, and the list that wait_all reports from. */
#include <stdio.h>

#include "engine/hold.h"
#include "tests/support/engine.h"

enum {
    KEPT = 64
};

static tarry_var *marked_var(tarry_engine *engine, const char *name) {
    tarry_var *var = test_var(engine);
    PUSH(engine, .fn = test_fail_with, .data = "broken", .name = name, .deps = {WRITES(var)});
    return var;
}

TEST(a_failure_marks_what_it_writes_for_every_wait) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_var *vars[] = {test_var(engine), test_var(engine), test_var(engine)};
    PUSH(engine, .fn = test_fail_with, .data = "broken", .name = "first",
         .deps = {READS(vars[0]), WRITES(vars[1]), OVERWRITES(vars[2])});
    ASSERT_OK(tarry_var_wait_to_write(vars[0], TARRY_FOREVER));
    for (int i = 1; i < 3; i++) {
        ASSERT_ERROR(test_mark(vars[i]), TARRY_ERR_TASK, "task 'first' failed: broken");
        ASSERT_ERROR(tarry_var_wait_to_write(vars[i], 0), TARRY_ERR_TASK, "task 'first' failed");
    }
    for (int i = 0; i < 3; i++)
        tarry_var_release(vars[i]);
    test_engine_finish(engine);
}

TEST(a_long_chain_is_skipped_while_unrelated_work_goes_on) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_var *var = marked_var(engine, "first");
    atomic_int dependent = 0;
    atomic_int unrelated = 0;
    for (int i = 0; i < 5000; i++) {
        tarry_var *next = test_var(engine);
        PUSH(engine, .fn = test_count, .data = &dependent,
             .deps = {{var, i % 2 ? TARRY_READ : TARRY_WRITE}, OVERWRITES(next)});
        tarry_var_release(var);
        var = next;
    }
    PUSH(engine, .fn = test_count, .data = &unrelated);
    tarry_error *mark = test_mark(var);
    ASSERT_STR_EQ(tarry_error_message(mark), "task 'first' failed: broken");
    tarry_error_release(mark);
    tarry_var_release(var);
    test_engine_finish(engine);
    ASSERT_EQ(dependent, 0);
    ASSERT_EQ(unrelated, 1);
}

TEST(of_two_marks_the_older_is_passed_on) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_var *vars[] = {test_var(engine), test_var(engine)};
    for (int older = 0; older < 2; older++) {
        PUSH(engine, .fn = test_fail_with, .data = "older", .deps = {OVERWRITES(vars[older])});
        PUSH(engine, .fn = test_fail_with, .data = "newer", .deps = {OVERWRITES(vars[!older])});
        PUSH(engine, .deps = {READS(vars[older]), WRITES(vars[!older])});
        ASSERT_ERROR(test_mark(vars[!older]), TARRY_ERR_TASK, "older");
        ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_TASK, "newer");
    }
    tarry_var_release(vars[0]);
    tarry_var_release(vars[1]);
    test_engine_finish(engine);
}

TEST(only_a_pure_overwrite_clears_a_mark) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_var *var = marked_var(engine, "first");
    atomic_int runs = 0;
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {OVERWRITES(var), READS(var)});
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {WRITES(var), OVERWRITES(var)});
    ASSERT_ERROR(test_mark(var), TARRY_ERR_TASK, "first");
    ASSERT_EQ(runs, 0);
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {OVERWRITES(var), OVERWRITES(var)});
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {WRITES(var)});
    ASSERT_OK(test_mark(var));
    ASSERT_EQ(runs, 2);
    tarry_var_release(var);
    test_engine_finish(engine);
}

static tarry_error *handle_incoming(tarry_task *task, void *passes_on) {
    tarry_error *incoming = tarry_task_incoming_error(task);
    ASSERT_STR_EQ(tarry_error_message(incoming), "task 'first' failed: broken");
    return *(bool *)passes_on ? tarry_error_retain(incoming) : NULL;
}

TEST_LOOP(an_always_task_sees_the_mark_and_chooses_whether_to_pass_it_on, 2) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_var *input = marked_var(engine, "first");
    tarry_var *output = test_var(engine);
    bool passes_on = _i;
    PUSH(engine, .fn = handle_incoming, .data = &passes_on, .flags = TARRY_PUSH_ALWAYS,
         .deps = {WRITES(input), WRITES(output)});
    if (passes_on)
        ASSERT_ERROR(test_mark(output), TARRY_ERR_TASK, "task 'first' failed");
    else
        ASSERT_OK(test_mark(output));
    ASSERT_ERROR(test_mark(input), TARRY_ERR_TASK, "task 'first' failed");
    tarry_var_release(input);
    tarry_var_release(output);
    test_engine_finish(engine);
}

TEST(wait_all_gives_each_unreported_failure_once_in_push_order) {
    tarry_engine *engine = ENGINE(.workers = 1);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .name = "slow");
    tarry_var *seen = marked_var(engine, "seen");
    tarry_var_release(marked_var(engine, "dropped"));
    test_run_ready_tasks(engine);
    ASSERT_ERROR(test_mark(seen), TARRY_ERR_TASK, "seen");
    gate.error = tarry_error_create(TARRY_ERR_IO, "last to fail");
    test_gate_open(&gate);
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_IO, "task 'slow'");
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_TASK, "task 'dropped'");
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    tarry_var_release(seen);
    test_engine_finish(engine);
}

TEST(failures_past_the_limit_are_counted_unless_a_wait_has_returned_them) {
    tarry_engine *engine = ENGINE(.workers = 2);
    char name[32];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < KEPT + 5; i++) {
            (void)snprintf(name, sizeof name, "<%d>", i);
            tarry_var_release(marked_var(engine, name));
        }
        tarry_var *seen = marked_var(engine, "seen");
        ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_TASK, "<0>");
        ASSERT_ERROR(test_mark(seen), TARRY_ERR_TASK, "seen");
        ASSERT_ERROR(test_mark(seen), TARRY_ERR_TASK, "seen");
        tarry_var_release(seen);
        for (int i = 1; i < KEPT; i++) {
            (void)snprintf(name, sizeof name, "<%d>", i);
            ASSERT_ERROR(tarry_wait_all(engine, 0), TARRY_ERR_TASK, name);
        }
        ASSERT_ERROR(tarry_wait_all(engine, 0), TARRY_ERR_LIMIT, "5 more tasks failed");
    }
    test_engine_finish(engine);
}

typedef struct {
    tarry_engine *engine;
    atomic_int follow_ups;
} payload;

static void push_follow_ups(void *data) {
    payload *self = data;
    for (int i = 0; i < 100; i++)
        PUSH(self->engine, .fn = test_count, .data = &self->follow_ups);
}

static tarry_error *fail_with_payload(tarry_task *task, void *data) {
    (void)task;
    return tarry_error_create_with_payload(TARRY_ERR_TASK, "raised", data, push_follow_ups);
}

/* The list is full and nothing is marked, so the failing task is the error's last owner. */
TEST(a_payload_that_dies_with_its_task_may_push_as_part_of_it) {
    payload state = {.engine = ENGINE(.workers = 1)};
    test_gate gate;
    PUSH_GATE(&gate, state.engine, .priority = 1);
    for (int i = 0; i < KEPT; i++)
        PUSH(state.engine, .fn = test_fail_with, .data = "filler");
    PUSH(state.engine, .fn = fail_with_payload, .data = &state);
    ASSERT_ERROR(tarry_wait_all(state.engine, 0), TARRY_ERR_TIMEOUT, "gate");
    test_gate_open(&gate);
    ASSERT_ERROR(tarry_engine_close(state.engine, TARRY_FOREVER), TARRY_ERR_TASK, "filler");
    ASSERT_EQ(state.follow_ups, 100);
    tarry_engine_release(state.engine);
}

static void wait_for_variable(void *var) {
    ASSERT_OK(test_mark(var));
}

static tarry_error *fail_with_waiting_payload(tarry_task *task, void *var) {
    (void)task;
    return tarry_error_create_with_payload(TARRY_ERR_TASK, "raised", var, wait_for_variable);
}

TEST(the_payload_of_a_mark_that_the_host_overwrites_may_wait) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_var *var = test_var(engine);
    PUSH(engine, .fn = fail_with_waiting_payload, .data = var, .deps = {WRITES(var)});
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_TASK, "raised");
    tarry__dep dep = {.variable = tarry__variable_of(var), .access = TARRY_OVERWRITE};
    tarry_task *hold = tarry__hold_try(dep, "a mapping");
    ASSERT(hold);
    atomic_int runs = 0;
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {WRITES(var)});
    tarry__hold_release(hold);
    ASSERT_EQ(runs, 1);
    tarry_var_release(var);
    test_engine_finish(engine);
}
