/* Back-pressure, and who is spared it. Only a blocked call runs the interrupt check. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <tarry/array.h>

#include "engine/throttle.h"
#include "tests/support/engine.h"

enum {
    LIMIT = 4
};

static tarry_error *refuse_to_block(void *armed) {
    return *(bool *)armed ? tarry_error_create(TARRY_ERR_TASK, "it blocked") : NULL;
}

/* An engine that is at its limit, with its one worker in the gate. */
static tarry_engine *full_engine(test_gate *gate, uint32_t flags) {
    tarry_engine *engine = ENGINE(.workers = 1, .max_pending_tasks = LIMIT, .flags = flags);
    PUSH_GATE(gate, engine, .name = "busy");
    for (int i = 1; i < LIMIT; i++)
        PUSH(engine, .name = "filler");
    test_gate_await(gate);
    return engine;
}

TEST(an_interrupted_push_queues_nothing) {
    test_gate gate;
    tarry_engine *engine = full_engine(&gate, 0);
    bool armed = true;
    ASSERT_OK(tarry_engine_set_interrupt(engine, refuse_to_block, &armed));
    ASSERT_ERROR(TRY_PUSH(engine, .name = "extra"), TARRY_ERR_TASK, "it blocked");
    ASSERT_EQ(test_stats(engine).tasks_pending, LIMIT);
    armed = false;
    test_gate_open(&gate);
    test_engine_finish(engine);
}

TEST(an_urgent_push_has_twice_the_room) {
    test_gate gate;
    tarry_engine *engine = full_engine(&gate, 0);
    bool armed = true;
    ASSERT_OK(tarry_engine_set_interrupt(engine, refuse_to_block, &armed));
    for (int i = 0; i < LIMIT; i++)
        PUSH(engine, .priority = 1);
    ASSERT_ERROR(TRY_PUSH(engine, .priority = 1), TARRY_ERR_TASK, "it blocked");
    armed = false;
    test_gate_open(&gate);
    test_engine_finish(engine);
}

static tarry_error *push_bytes(tarry_engine *engine, int64_t bytes) {
    tarry_array *array = NULL;
    ASSERT_OK(tarry_array_create(engine, TARRY_U8, &bytes, 1, TARRY_DELAY_ALLOC, &array));
    tarry_error *error = TRY_PUSH(engine, .deps = {OVERWRITES(tarry_array_var(array))});
    tarry_array_release(array);
    return error;
}

TEST(small_pushes_pass_the_limit_on_bytes_until_they_add_up) {
    const int64_t limit = 1 << 20, small = 1 << 10;
    tarry_engine *engine = ENGINE(.workers = 1, .max_pending_bytes = (uint64_t)limit);
    test_gate gate;
    bool armed = true;
    PUSH_GATE(&gate, engine, .name = "busy");
    ASSERT_OK(tarry_engine_set_interrupt(engine, refuse_to_block, &armed));
    ASSERT_OK(push_bytes(engine, limit));
    ASSERT_ERROR(push_bytes(engine, limit / 4), TARRY_ERR_TASK, "it blocked");
    int64_t passed = 0;
    tarry_error *error = NULL;
    while (!(error = push_bytes(engine, small)))
        passed += small;
    ASSERT_ERROR(error, TARRY_ERR_TASK, "it blocked");
    ASSERT(passed > limit / 16 && passed <= limit / 8);
    armed = false;
    test_gate_open(&gate);
    test_engine_finish(engine);
}

typedef struct {
    tarry_engine *engine;
    test_gate first, second;
    bool has_refilled, is_over;
} rivalry;

/* Runs while a push waits: room opens, and is filled again before that push can look. */
static tarry_error *open_and_refill(void *data) {
    rivalry *self = data;
    if (self->has_refilled)
        return self->is_over ? NULL : tarry_error_create(TARRY_ERR_TASK, "it slept on");
    self->has_refilled = true;
    test_gate_open(&self->first);
    while (self->engine->pressure.openings == 0)
        sched_yield();
    PUSH_GATE(&self->second, self->engine, .priority = 1);
    test_gate_await(&self->second);
    while (test_stats(self->engine).tasks_pending < LIMIT)
        PUSH(self->engine, .name = "rival");
    return NULL;
}

TEST(a_waiting_push_goes_on_although_a_rival_has_taken_the_room) {
    static rivalry state;
    state.engine = full_engine(&state.first, 0);
    ASSERT_OK(tarry_engine_set_interrupt(state.engine, open_and_refill, &state));
    PUSH(state.engine, .name = "patient");
    ASSERT_EQ(test_stats(state.engine).tasks_pending, LIMIT + 1);
    state.is_over = true;
    test_gate_open(&state.second);
    test_engine_finish(state.engine);
}

static tarry_error *open_gate(void *gate) {
    test_gate_open(gate);
    return NULL;
}

TEST(a_blocked_push_goes_on_when_tasks_end) {
    test_gate gate;
    tarry_engine *engine = full_engine(&gate, 0);
    ASSERT_OK(tarry_engine_set_interrupt(engine, open_gate, &gate));
    PUSH(engine, .name = "extra");
    ASSERT(test_stats(engine).tasks_done > 0);
    test_engine_finish(engine);
}

static void open_gate_before_blocking(void *gate) {
    test_gate_open(gate);
}

TEST(the_blocking_hook_runs_before_a_push_waits_and_not_for_a_poll) {
    test_gate gate;
    tarry_engine *engine = full_engine(&gate, 0);
    ASSERT_ERROR(tarry_engine_set_blocking_hook(engine, NULL, NULL), TARRY_ERR_INVALID,
                 "hook is NULL");
    ASSERT_OK(tarry_engine_set_blocking_hook(engine, open_gate_before_blocking, &gate));
    ASSERT_ERROR(tarry_engine_set_blocking_hook(engine, free, NULL), TARRY_ERR_INVALID, "already");
    ASSERT_ERROR(tarry_wait_all(engine, 0), TARRY_ERR_TIMEOUT, "task 'busy'");
    ASSERT_EQ(test_stats(engine).tasks_done, 0);
    PUSH(engine, .name = "extra");
    ASSERT(test_stats(engine).tasks_done > 0);
    test_engine_finish(engine);
}

TEST(a_nonblocking_engine_leaves_the_waiting_to_its_host) {
    test_gate gate;
    tarry_engine *engine = full_engine(&gate, TARRY_ENGINE_NONBLOCKING);
    ASSERT_ERROR(tarry_wait_for_room(engine, 0), TARRY_ERR_TIMEOUT, "task 'busy'");
    PUSH(engine, .name = "extra");
    ASSERT_EQ(test_stats(engine).tasks_pending, LIMIT + 1);
    ASSERT_ERROR(tarry_wait_for_room(engine, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "task 'busy'");
    test_gate_open(&gate);
    ASSERT_OK(tarry_wait_for_room(engine, TARRY_FOREVER));
    ASSERT(test_stats(engine).tasks_pending < LIMIT);
    test_engine_finish(engine);
}

TEST(work_behind_a_deferred_task_never_blocks_a_push) {
    tarry_engine *engine = ENGINE(.workers = 2, .max_pending_tasks = LIMIT);
    tarry_var *var = test_var(engine);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(var)});
    for (int i = 0; i < 100; i++)
        PUSH(engine, .deps = {WRITES(var)});
    ASSERT_EQ(test_stats(engine).tasks_pending, 101);
    ASSERT_OK(tarry_wait_for_room(engine, TARRY_FOREVER));
    test_gate_open(&gate);
    tarry_var_release(var);
    test_engine_finish(engine);
}

TEST(a_nonblocking_push_passes_the_limit_and_a_brief_one_does_not) {
    test_gate gate;
    tarry_engine *engine = full_engine(&gate, 0);
    bool armed = true;
    ASSERT_OK(tarry_engine_set_interrupt(engine, refuse_to_block, &armed));
    ASSERT_ERROR(TRY_PUSH(engine, .flags = TARRY_PUSH_BRIEF), TARRY_ERR_TASK, "it blocked");
    PUSH(engine, .flags = TARRY_PUSH_NONBLOCKING);
    ASSERT_EQ(test_stats(engine).tasks_pending, LIMIT + 1);
    armed = false;
    test_gate_open(&gate);
    test_engine_finish(engine);
}

static tarry_error *stop_counting(void *gate) {
    tarry_task_count_as_running(((test_gate *)gate)->task, false);
    return NULL;
}

TEST_LOOP(a_deferred_task_that_counts_as_running_blocks_a_push_until_it_ends_or_stops_counting, 2) {
    tarry_engine *engine = ENGINE(.workers = 1, .max_pending_tasks = LIMIT);
    tarry_var *var = test_var(engine);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(var)});
    test_gate_await(&gate);
    for (int i = 1; i < LIMIT; i++)
        PUSH(engine, .deps = {WRITES(var)});
    ASSERT_OK(tarry_wait_for_room(engine, TARRY_FOREVER));
    for (int i = 0; i < 2; i++)
        tarry_task_count_as_running(gate.task, true);
    ASSERT_ERROR(tarry_wait_for_room(engine, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "task 'gate'");
    ASSERT_OK(tarry_engine_set_interrupt(engine, _i ? stop_counting : open_gate, &gate));
    PUSH(engine, .deps = {WRITES(var)});
    ASSERT_EQ(test_stats(engine).tasks_done == 0, _i);
    if (_i)
        test_gate_open(&gate);
    tarry_var_release(var);
    test_engine_finish(engine);
}

static tarry_error *push_past_the_limit(tarry_task *task, void *engine) {
    (void)task;
    for (int i = 0; i < 100; i++)
        PUSH(engine, .name = "child");
    ASSERT_EQ(test_stats(engine).tasks_pending, 101);
    return NULL;
}

TEST(a_push_from_a_task_never_blocks) {
    tarry_engine *engine = ENGINE(.workers = 1, .max_pending_tasks = LIMIT);
    PUSH(engine, .fn = push_past_the_limit, .data = engine);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_EQ(test_stats(engine).tasks_done, 101);
    test_engine_finish(engine);
}

enum {
    PUSHERS = 3,
    PUSHES = 1000
};

static void *push_many(void *engine) {
    for (int i = 0; i < PUSHES; i++)
        PUSH(engine, .name = "one of many");
    return NULL;
}

TEST_LOOP(many_pushers_all_get_through_a_small_limit, 3) {
    tarry_engine *engine = ENGINE(.workers = 2, .max_pending_tasks = 1 + 8 * (uint64_t)_i);
    pthread_t threads[PUSHERS];
    for (int i = 0; i < PUSHERS; i++)
        ASSERT_EQ(pthread_create(&threads[i], NULL, push_many, engine), 0);
    for (int i = 0; i < PUSHERS; i++)
        pthread_join(threads[i], NULL);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_EQ(test_stats(engine).tasks_done, PUSHERS * PUSHES);
    test_engine_finish(engine);
}

typedef struct {
    tarry_engine *engine;
    tarry_var *var;
} queue;

/* A priority keeps them out of the backlog, like tasks on arrays. */
static void *push_writers(void *data) {
    const queue *to = data;
    for (int i = 0; i < PUSHES; i++)
        PUSH(to->engine, .deps = {WRITES(to->var)}, .priority = 1);
    return NULL;
}

/* Its waits only poll, so it fails wherever the throttle would block. */
static tarry_error *push_throttled(tarry__throttle *throttle, queue *to) {
    push_writers(to);
    ASSERT(tarry__throttle_is_due(throttle));
    tarry__wait wait;
    ASSERT_OK(tarry__wait_begin(&wait, to->engine, 0, "pace"));
    return tarry__throttle_wait(throttle, &wait);
}

TEST(a_throttle_waits_for_its_own_threads_tasks_alone) {
    tarry_engine *engine = ENGINE(.workers = 2);
    queue stuck = {engine, test_var(engine)}, flowing = {engine, test_var(engine)};
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(stuck.var)});
    test_gate_await(&gate);
    tarry__throttle throttle = tarry__throttle_start(engine);
    for (int i = 0; i < 2; i++) {
        pthread_t other;
        ASSERT_EQ(pthread_create(&other, NULL, push_writers, &stuck), 0);
        pthread_join(other, NULL);
    }
    const bool is_due_to_others = tarry__throttle_is_due(&throttle);
    tarry_error *error = NULL;
    for (int i = 0; i < 3 && !error; i++) {
        error = push_throttled(&throttle, &flowing);
        ASSERT_OK(test_mark(flowing.var));
    }
    tarry_error *first = push_throttled(&throttle, &stuck);
    tarry_error *second = push_throttled(&throttle, &stuck);
    test_gate_open(&gate);
    ASSERT_OK(error);
    ASSERT(!is_due_to_others);
    ASSERT_OK(first);
    ASSERT_ERROR(second, TARRY_ERR_TIMEOUT, "task 'gate'");
    tarry_var_release(stuck.var);
    tarry_var_release(flowing.var);
    test_engine_finish(engine);
}
