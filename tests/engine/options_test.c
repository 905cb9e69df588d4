/* An engine's options and environment, and bad arguments to its calls. */
#include <stdlib.h>

#include "tests/support/engine.h"

#define ASSERT_INVALID(call, part) ASSERT_ERROR(call, TARRY_ERR_INVALID, part)

static tarry_engine_info describe_and_finish(tarry_engine *engine) {
    tarry_engine_info info = {.size = sizeof info};
    ASSERT_OK(tarry_engine_describe(engine, &info));
    test_engine_finish(engine);
    return info;
}

static tarry_error *refusal(const void *options) {
    tarry_engine *engine = (tarry_engine *)&engine;
    tarry_error *error = tarry_engine_create(options, &engine);
    ASSERT(!engine);
    return error;
}

TEST(workers_come_from_the_options_then_the_environment_then_the_machine) {
    unsetenv("TARRY_WORKERS");
    tarry_engine *engine = NULL;
    ASSERT_OK(tarry_engine_create(NULL, &engine));
    tarry_engine_info info = describe_and_finish(engine);
    ASSERT(info.workers >= 1 && info.workers <= info.cores);
    setenv("TARRY_WORKERS", " 7 ", 1);
    ASSERT_EQ(describe_and_finish(ENGINE(.workers = 0)).workers, 7);
    info = describe_and_finish(ENGINE(.workers = TARRY_MAX_WORKERS, .flags = TARRY_ENGINE_BIND));
    ASSERT_EQ(info.workers, TARRY_MAX_WORKERS);
    ASSERT_EQ(info.flags, TARRY_ENGINE_BIND);
}

TEST(bad_values_in_the_environment_are_named) {
    static const char *const workers[] = {"0", "-1", "1025", "2x", "1.5", "18446744073709551617"};
    for (size_t i = 0; i < sizeof workers / sizeof *workers; i++) {
        setenv("TARRY_WORKERS", workers[i], 1);
        ASSERT_INVALID(refusal(NULL), workers[i]);
    }
    unsetenv("TARRY_WORKERS");
    static const char *const schedules[] = {"random", "random:", "random:-1", "serially", "fast"};
    for (size_t i = 0; i < sizeof schedules / sizeof *schedules; i++) {
        setenv("TARRY_SCHEDULE", schedules[i], 1);
        ASSERT_INVALID(refusal(NULL), "TARRY_SCHEDULE is '");
    }
    unsetenv("TARRY_SCHEDULE");
    setenv("TARRY_EMIT", "off", 1);
    ASSERT_INVALID(refusal(NULL), "TARRY_EMIT is 'off'");
    setenv("TARRY_POISON", "2", 1);
    ASSERT_INVALID(refusal(NULL), "TARRY_POISON is '2'");
}

TEST_LOOP(a_debugging_schedule_has_one_worker, 2) {
    setenv("TARRY_SCHEDULE", _i ? "random:3" : "serial", 1);
    tarry_engine_info info = describe_and_finish(ENGINE(.workers = 4));
    ASSERT_EQ(info.workers, 1);
    ASSERT_EQ(info.flags, TARRY_ENGINE_NO_INLINE | TARRY_ENGINE_NO_FUSION);
}

TEST_LOOP(the_environment_can_turn_emitting_off_but_not_on, 2) {
    setenv("TARRY_EMIT", _i ? "1" : "0", 1);
    const uint32_t flags = _i ? TARRY_ENGINE_NO_EMIT : 0;
    ASSERT_EQ(describe_and_finish(ENGINE(.flags = flags)).flags, TARRY_ENGINE_NO_EMIT);
}

TEST(bad_options_are_refused) {
    size_t size = sizeof(tarry_engine_options);
    ASSERT_INVALID(refusal(&(tarry_engine_options){.workers = 1}), "size is 0");
    ASSERT_INVALID(refusal(&(tarry_engine_options){.size = size, .flags = 1U << 30}), "0x40000000");
    ASSERT_ERROR(refusal(&(tarry_engine_options){.size = size, .workers = 1025}), TARRY_ERR_LIMIT,
                 "1025 workers");
    ASSERT_INVALID(tarry_engine_create(NULL, NULL), "out is NULL");
}

TEST(structs_of_other_versions_work_unless_they_ask_for_something_unknown) {
    struct {
        tarry_engine_options known;
        uint64_t future;
    } newer = {{.size = sizeof newer, .workers = 3}, 1};
    ASSERT_ERROR(refusal(&newer), TARRY_ERR_UNSUPPORTED, "does not know");
    newer.future = 0;
    tarry_engine *engine = NULL;
    ASSERT_OK(tarry_engine_create(&newer.known, &engine));
    tarry_engine_info older = {.size = offsetof(tarry_engine_info, cores), .cores = 12345};
    ASSERT_OK(tarry_engine_describe(engine, &older));
    ASSERT_EQ(older.workers, 3);
    ASSERT_EQ(older.cores, 12345);
    test_engine_finish(engine);
}

TEST(a_bad_push_queues_nothing) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_engine *other = ENGINE(.workers = 1);
    tarry_var *var = test_var(engine);
    tarry_dep deps[] = {WRITES(var), READS(NULL)};
    ASSERT_INVALID(tarry_push(engine, NULL, NULL, deps, 1, NULL), "fn is NULL");
    ASSERT_INVALID(tarry_push(engine, test_count, NULL, NULL, 1, NULL), "deps is NULL");
    ASSERT_INVALID(tarry_push(engine, test_count, NULL, deps, 2, NULL), "dependency 1 is NULL");
    ASSERT_ERROR(tarry_push(engine, test_count, NULL, deps, SIZE_MAX, NULL), TARRY_ERR_LIMIT,
                 "dependencies");
    ASSERT_INVALID(tarry_push(engine, test_count, NULL, deps, 1, &(tarry_push_options){0}),
                   "size is 0");
    ASSERT_INVALID(TRY_PUSH(engine, .deps = {{.var = var}}), "unknown access 0");
    ASSERT_INVALID(TRY_PUSH(engine, .flags = 1 << 4), "unknown flags 0x10");
    ASSERT_INVALID(TRY_PUSH(other, .deps = {READS(var)}), "another engine");
    ASSERT_EQ(test_stats(engine).tasks_pending + test_stats(engine).tasks_done, 0);
    ASSERT_OK(tarry_var_wait_to_write(var, 0));
    tarry_var_release(var);
    test_engine_finish(engine);
    test_engine_finish(other);
}

TEST(null_handles_are_refused_or_ignored) {
    tarry_var *var = NULL;
    ASSERT_INVALID(tarry_var_create(NULL, &var), "engine is NULL");
    ASSERT_INVALID(TRY_PUSH(NULL, .name = "lost"), "engine is NULL");
    ASSERT_INVALID(tarry_wait_all(NULL, 0), "engine is NULL");
    ASSERT_INVALID(tarry_wait_for_room(NULL, 0), "engine is NULL");
    ASSERT_INVALID(tarry_engine_close(NULL, 0), "engine is NULL");
    ASSERT_INVALID(tarry_engine_cancel(NULL), "engine is NULL");
    ASSERT_INVALID(tarry_engine_stats(NULL, NULL), "engine is NULL");
    ASSERT_INVALID(tarry_engine_describe(NULL, NULL), "engine is NULL");
    ASSERT_INVALID(tarry_engine_reset_peak(NULL), "engine is NULL");
    ASSERT_INVALID(tarry_engine_trim(NULL), "engine is NULL");
    ASSERT_INVALID(tarry_var_wait_to_read(NULL, 0), "var is NULL");
    ASSERT_INVALID(tarry_var_wait_to_write(NULL, 0), "var is NULL");
    ASSERT_INVALID(tarry_var_cancel(NULL), "var is NULL");
    ASSERT(!tarry_engine_retain(NULL) && !tarry_var_retain(NULL));
    tarry_engine_release(NULL);
    tarry_var_release(NULL);
    tarry_task_defer(NULL);
    tarry_task_complete(NULL, tarry_error_create(TARRY_ERR_TASK, "taken all the same"));
}

static tarry_error *carry_on(void *data) {
    (void)data;
    return NULL;
}

TEST(the_interrupt_check_is_set_once) {
    tarry_engine *engine = ENGINE(.workers = 1);
    ASSERT_INVALID(tarry_engine_set_interrupt(engine, NULL, NULL), "check is NULL");
    ASSERT_OK(tarry_engine_set_interrupt(engine, carry_on, NULL));
    ASSERT_INVALID(tarry_engine_set_interrupt(engine, carry_on, NULL), "already");
    test_engine_finish(engine);
}
