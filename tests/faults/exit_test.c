/* Process exit with work under way (MXNet 8997). Each case is a child with a status to check. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "engine/parallel.h"
#include "engine/push.h"
#include "tests/faults/fixtures.h"
#include "tests/support/scratch.h"

enum {
    QUEUED = 1000,
    CHOSEN_STATUS = 7
};

static tarry_engine *engine;
static tarry_array *array;
static sem_t started;
static atomic_int runs;
static atomic_bool finished;

static tarry_error *run_until_exit(tarry_task *task, void *data) {
    (void)data;
    sem_post(&started);
    while (!tarry_task_is_cancelled(task))
        sched_yield();
    finished = true;
    return NULL;
}

static void start(uint32_t workers) {
    ASSERT_EQ(sem_init(&started, 0, 0), 0);
    engine = ENGINE(.workers = workers);
    array = lazy_vector(engine, MIB);
}

static void queue_counters(void) {
    for (int i = 0; i < QUEUED; i++)
        PUSH(engine, .fn = test_count, .data = &runs, .deps = {WRITES(tarry_array_var(array))});
}

static void clean_up_after_the_engine_has_stopped(void) {
    ASSERT(finished);
    ASSERT_EQ(runs, 0);
    ASSERT_ERROR(tarry_array_wait_to_read(array, TARRY_FOREVER), TARRY_ERR_CLOSED, "exiting");
    tarry_engine *late = NULL;
    ASSERT_ERROR(tarry_engine_create(NULL, &late), TARRY_ERR_CLOSED, "exiting");
    tarry_array_release(array);
    test_engine_finish(engine);
}

static void leave_work_queued(void *data) {
    (void)data;
    ASSERT_EQ(atexit(clean_up_after_the_engine_has_stopped), 0);
    start(2);
    PUSH(engine, .fn = run_until_exit, .deps = {WRITES(tarry_array_var(array))});
    queue_counters();
    test_semaphore_wait(&started);
}

TEST(exit_waits_for_running_tasks_and_drops_the_others) {
    assert_exits_with(start_child(leave_work_queued, NULL), 0);
}

static void close_while_the_engine_runs(void) {
    tarry_array_release(array);
    test_engine_finish(engine);
    ASSERT_EQ(runs, QUEUED);
}

static void leave_closing_to_a_handler(void *data) {
    (void)data;
    start(2);
    ASSERT_EQ(atexit(close_while_the_engine_runs), 0);
    queue_counters();
}

TEST(an_exit_handler_newer_than_the_engine_can_finish_its_work) {
    assert_exits_with(start_child(leave_closing_to_a_handler, NULL), 0);
}

static void leave_work_held_up(void *counts_as_running) {
    static test_gate gate;
    start(2);
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(array))});
    queue_counters();
    test_gate_await(&gate);
    tarry_task_count_as_running(gate.task, *(bool *)counts_as_running);
}

TEST_LOOP(exit_does_not_wait_for_a_deferred_task, 2) {
    assert_exits_with(start_child(leave_work_held_up, &(bool){_i}), 0);
}

static tarry_error *exit_at_once(tarry_task *task, void *data) {
    (void)task, (void)data;
    exit(CHOSEN_STATUS);
}

static void *push_a_brief_task_that_lasts(void *data) {
    PUSH(engine, .fn = run_until_exit, .flags = TARRY_PUSH_BRIEF);
    return data;
}

static void assert_finished(void) {
    ASSERT(finished);
}

static void exit_beside_a_brief_task(void *data) {
    ASSERT_EQ(atexit(assert_finished), 0);
    start(1);
    pthread_t thread;
    ASSERT_EQ(pthread_create(&thread, NULL, push_a_brief_task_that_lasts, data), 0);
    pthread_detach(thread);
    test_semaphore_wait(&started);
    PUSH(engine, .fn = exit_at_once, .flags = TARRY_PUSH_BRIEF);
}

TEST(exit_waits_for_a_task_inside_the_push_of_another_thread_but_not_of_its_own) {
    assert_exits_with(start_child(exit_beside_a_brief_task, NULL), CHOSEN_STATUS);
}

static void queue_save(const char *path, tarry_array *saved) {
    tarry_var *done = NULL;
    ASSERT_OK(tarry_file_save(engine, path, NULL, &saved, 1, NULL, &done));
    tarry_var_release(done);
}

static tarry_array *load_saved(tarry_engine *reader, const char *path) {
    tarry_array *loaded = NULL;
    ASSERT_OK(tarry_array_load(reader, path, 0, &loaded));
    return loaded;
}

static void assert_saved(const char *path, float value) {
    tarry_engine *reader = ENGINE(.workers = 1);
    tarry_array *loaded = load_saved(reader, path);
    assert_all(loaded, value);
    tarry_array_release(loaded);
    test_engine_finish(reader);
}

static tarry_error *count_unless_cancelled(tarry_task *task, void *counter) {
    return tarry_task_is_cancelled(task) ? NULL : test_count(task, counter);
}

static atomic_int needed_runs;

static void assert_only_needed_tasks_ran(void) {
    ASSERT_EQ(runs, 0);
    ASSERT_EQ(needed_runs, 2);
}

static void count_a_destroy(void *counter) {
    test_count(NULL, counter);
}

/* The only worker is taken until the exit, so all else starts after it or never. */
static void leave_a_save_queued(void *data) {
    (void)data;
    ASSERT_EQ(atexit(assert_only_needed_tasks_ran), 0);
    start(1);
    PUSH(engine, .fn = run_until_exit);
    test_semaphore_wait(&started);
    tarry_var *plain = test_var(engine), *saved = tarry_array_var(array);
    PUSH(engine, .fn = test_count, .data = &runs, .destroy = count_a_destroy);
    PUSH(engine, .fn = count_unless_cancelled, .data = &needed_runs, .deps = {WRITES(plain)});
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {READS(plain)});
    PUSH(engine, .fn = count_unless_cancelled, .data = &needed_runs,
         .deps = {READS(plain), WRITES(saved)});
    ASSERT_OK(write_all(array, 2));
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {READS(saved)});
    tarry_array *sum = sum_of(array, array);
    queue_save("sum.npy", sum);
    queue_counters();
    tarry_array_release(sum);
    tarry_var_release(plain);
}

TEST(exit_finishes_a_save_and_what_it_waits_for_and_nothing_else) {
    test_enter_scratch_folder();
    assert_exits_with(start_child(leave_a_save_queued, NULL), 0);
    assert_saved("sum.npy", 4);
}

/* As Node's process.exit() does. That call joins the thread on which a task waits for the exit. */
static void shut_libuv_down_first(void *data) {
    leave_a_save_queued(data);
    uv_library_shutdown();
}

TEST_LOOP(an_exit_that_shuts_libuv_down_first_is_like_any_other, 4) {
    test_enter_scratch_folder();
    ASSERT_EQ(setenv("UV_THREADPOOL_SIZE", _i % 2 ? "2" : "4", 1), 0);
    assert_exits_with(start_child(shut_libuv_down_first, NULL), 0);
    assert_saved("sum.npy", 4);
}

static void leave_a_save_of_a_tile_queued(void *data) {
    (void)data;
    ASSERT_EQ(atexit(assert_only_needed_tasks_ran), 0);
    start(1);
    PUSH(engine, .fn = run_until_exit);
    test_semaphore_wait(&started);
    static tarry_array *tiles[2];
    ASSERT_OK(tarry_array_partition(array, &(int64_t){tarry_array_size(array) / 2}, 1, tiles, 2));
    tarry_var *saved = tarry_array_var(tiles[0]), *other = tarry_array_var(tiles[1]);
    PUSH(engine, .fn = count_unless_cancelled, .data = &needed_runs, .deps = {WRITES(other)});
    PUSH(engine, .fn = count_unless_cancelled, .data = &needed_runs, .deps = {WRITES(saved)});
    ASSERT_OK(write_all(array, 2));
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {READS(tarry_array_var(array))});
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {WRITES(other)});
    queue_save("first.npy", tiles[0]);
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {WRITES(saved)});
}

TEST(exit_finishes_a_save_of_a_tile_without_the_work_on_other_tiles) {
    test_enter_scratch_folder();
    assert_exits_with(start_child(leave_a_save_of_a_tile_queued, NULL), 0);
    assert_saved("first.npy", 2);
}

static tarry_error *save_at_the_exit(tarry_task *task, void *data) {
    run_until_exit(task, data);
    ASSERT_OK(write_all(array, 3));
    queue_save("late.npy", array);
    return NULL;
}

static void leave_a_task_that_saves(void *data) {
    (void)data;
    start(1);
    queue_save("early.npy", array);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    PUSH(engine, .fn = save_at_the_exit);
    test_semaphore_wait(&started);
}

TEST(exit_finishes_a_save_that_a_running_task_queues) {
    test_enter_scratch_folder();
    assert_exits_with(start_child(leave_a_task_that_saves, NULL), 0);
    assert_saved("late.npy", 3);
}

static void leave_a_save_stuck(void *behind_a_mapping) {
    static test_gate gate;
    static tarry_mapping *mapping;
    start(2);
    if (*(int *)behind_a_mapping) {
        ASSERT_OK(tarry_array_map(array, TARRY_WRITE, TARRY_FOREVER, &mapping));
    } else {
        PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(array))});
    }
    queue_save("stuck.npy", array);
    tarry_array *other = full_vector(engine, MIB, 5);
    queue_save("free.npy", other);
    tarry_array_release(other);
}

TEST_LOOP(a_save_that_cannot_finish_holds_up_neither_the_exit_nor_another, 2) {
    test_enter_scratch_folder();
    assert_exits_with(start_child(leave_a_save_stuck, &_i), 0);
    ASSERT(access("stuck.npy", F_OK) != 0);
    assert_saved("free.npy", 5);
}

static void finish_for_a_binding(void *data) {
    (void)data;
    static test_gate gate;
    start(1);
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(array))});
    PUSH(engine, .fn = count_unless_cancelled, .data = &runs,
         .deps = {READS(tarry_array_var(array))});
    PUSH(engine, .fn = count_unless_cancelled, .data = &needed_runs);
    ASSERT_ERROR(tarry_engine_finish(engine, NULL, 2), TARRY_ERR_INVALID, "unknown flags");
    ASSERT_OK(tarry_engine_finish(engine, count_unless_cancelled, TARRY_FINISH_KEEP_OPEN));
    ASSERT_EQ(needed_runs, 1);
    PUSH(engine, .fn = run_until_exit);
    test_semaphore_wait(&started);
    PUSH(engine, .fn = test_count, .data = &runs);
    PUSH(engine, .fn = count_unless_cancelled, .data = &needed_runs);
    ASSERT_ERROR(tarry_engine_finish(engine, count_unless_cancelled, 0), TARRY_ERR_DEADLOCK,
                 "dropped 1 of");
    ASSERT_OK(tarry_engine_finish(engine, count_unless_cancelled, 0));
    ASSERT_ERROR(TRY_PUSH(engine, .name = "late"), TARRY_ERR_CLOSED, "closed");
    assert_only_needed_tasks_ran();
}

TEST(finishing_runs_the_tasks_of_one_function_and_reports_those_that_are_stuck) {
    assert_exits_with(start_child(finish_for_a_binding, NULL), 0);
}

static void await_the_running_task(void *data) {
    (void)data;
    while (!finished)
        sched_yield();
}

static void finish_with_a_blocking_hook(void *data) {
    (void)data;
    start(1);
    PUSH(engine, .fn = run_until_exit);
    test_semaphore_wait(&started);
    PUSH(engine, .fn = test_count, .data = &runs);
    ASSERT_OK(tarry_engine_set_blocking_hook(engine, await_the_running_task, NULL));
    ASSERT_OK(tarry_engine_finish(engine, NULL, 0));
    ASSERT_EQ(runs, 0);
}

TEST(finishing_drops_tasks_before_a_binding_lends_its_lock) {
    assert_exits_with(start_child(finish_with_a_blocking_hook, NULL), 0);
}

static void leave_matmuls_queued(void *wait_for_first) {
    start(4);
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_array *x = tarry_op_full(scope, (int64_t[]){384, 384}, 2, 1, TARRY_F32);
    tarry_array *first = tarry_array_retain(tarry_op_matmul(scope, x, x));
    for (int i = 0; i < 200; i++)
        tarry_op_matmul(scope, x, i % 2 ? x : tarry_op_matrix_transpose(scope, x));
    ASSERT_OK(tarry_scope_close(scope));
    if (*(bool *)wait_for_first)
        ASSERT_OK(tarry_array_wait_to_read(first, TARRY_FOREVER));
    tarry_array_release(first);
}

TEST(exit_with_matmuls_queued_is_clean) {
    for (int i = 0; i < SCALED(10, 2); i++)
        assert_exits_with(start_child(leave_matmuls_queued, &(bool){i % 2}), 0);
}

static tarry_error *call_exit(tarry_task *task, void *data) {
    (void)task;
    (void)data;
    exit(CHOSEN_STATUS);
}

static void exit_on_a_helper(void *owner, int64_t begin, int64_t end) {
    (void)begin;
    (void)end;
    if (!pthread_equal(pthread_self(), *(pthread_t *)owner))
        exit(CHOSEN_STATUS);
    while (!finished)
        sched_yield();
}

static tarry_error *call_exit_in_a_piece(tarry_task *task, void *data) {
    (void)data;
    pthread_t owner = pthread_self();
    return tarry_task_parallel_for(task, exit_on_a_helper, &owner, 2, 1);
}

static void exit_from_a_task(void *data) {
    int variant = *(int *)data;
    ASSERT_EQ(setenv("UV_THREADPOOL_SIZE", (const char *[]){"1", "3", "4"}[variant % 3], 1), 0);
    start(3);
    PUSH(engine, .fn = run_until_exit, .deps = {WRITES(tarry_array_var(array))});
    queue_counters();
    test_semaphore_wait(&started);
    PUSH(engine, .fn = variant < 3 ? call_exit : call_exit_in_a_piece,
         .flags = variant < 6 ? 0 : TARRY_PUSH_BRIEF);
    for (;;)
        pause();
}

/* The caller of exit is on a thread of the engine's own, or on one of libuv's. In the last case,
 * the task that it helps is running inside its push. */
TEST_LOOP(a_task_or_a_piece_of_its_loop_may_call_exit, 7) {
    assert_exits_with(start_child(exit_from_a_task, &_i), CHOSEN_STATUS);
}

static void exit_on_a_guest(void *owner, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    if (!pthread_equal(pthread_self(), *(pthread_t *)owner))
        exit(CHOSEN_STATUS);
    for (;;)
        pause();
}

static tarry_error *call_exit_on_a_guest(tarry_task *task, void *data) {
    (void)data;
    pthread_t owner = pthread_self();
    tarry__parallel_for(task, exit_on_a_guest, &owner, 2, 1, true);
    return NULL;
}

/* Its priority keeps it out of the backlog, as an op's arrays do. */
static void *push_a_short_op(void *data) {
    const tarry__task_spec spec = {call_exit_on_a_guest, .name = "short", .priority = 1,
                                   .flags = TARRY__TASK_AT_ONCE};
    ASSERT_OK(tarry__push(engine, &spec, NULL, 0));
    return data;
}

/* Both workers are taken until the exit, so this thread is the only one to help. */
static void exit_as_a_guest(void *saves) {
    start(2);
    for (int i = 0; i < 2; i++) {
        PUSH(engine, .fn = run_until_exit);
        test_semaphore_wait(&started);
    }
    if (*(bool *)saves)
        queue_save("zeros.npy", array);
    pthread_t thread;
    ASSERT_EQ(pthread_create(&thread, NULL, push_a_short_op, NULL), 0);
    pthread_detach(thread);
    for (;;)
        tarry__spin_as_guest(engine, &(tarry__flag){0});
}

/* As a signal handler may. The op runs inside the call of another thread, which waits for it. */
TEST_LOOP(a_waiting_thread_may_call_exit_while_it_helps_with_an_op, 2) {
    test_enter_scratch_folder();
    assert_exits_with(start_child(exit_as_a_guest, &(bool){_i}), CHOSEN_STATUS);
    if (_i)
        assert_saved("zeros.npy", 0);
}
