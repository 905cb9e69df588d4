/* A task's parallel loop. */
#include <pthread.h>
#include <stdlib.h>

#include "engine/engine.h"
#include "tests/support/engine.h"

enum {
    MAX_PIECES = 1000
};

typedef struct {
    int64_t count, grain, pieces;
} split;

typedef struct {
    split split;
    int visits[MAX_PIECES];
} loop;

static void note_piece(void *data, int64_t begin, int64_t end) {
    loop *self = data;
    int64_t piece = begin / self->split.grain;
    ASSERT_EQ(begin % self->split.grain, 0);
    ASSERT(piece < self->split.pieces);
    ASSERT_EQ(end, piece == self->split.pieces - 1 ? self->split.count : begin + self->split.grain);
    self->visits[piece]++;
}

static tarry_error *run_loop(tarry_task *task, void *data) {
    loop self = {.split = *(const split *)data};
    ASSERT_OK(tarry_task_parallel_for(task, note_piece, &self, self.split.count, self.split.grain));
    for (int64_t i = 0; i < self.split.pieces; i++)
        ASSERT_EQ(self.visits[i], 1);
    return NULL;
}

TEST_LOOP(each_piece_runs_once_with_any_number_of_workers, 3) {
    static split splits[] = {
        {0, 1, 0},       {1, 1, 1},       {5, INT64_MAX, 1},
        {12, 4, 3},      {13, 4, 4},      {INT64_MAX, INT64_MAX / 2, 3},
        {1000, 1, 1000}, {6999, 7, 1000},
    };
    tarry_engine *engine = ENGINE(.workers = 1 + 3 * (uint32_t)_i);
    for (size_t i = 0; i < 400; i++)
        PUSH(engine, .fn = run_loop, .data = &splits[i % (sizeof splits / sizeof *splits)]);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_EQ(test_stats(engine).tasks_done, 400);
    test_engine_finish(engine);
}

typedef struct {
    tarry_engine *engine;
    pthread_barrier_t everyone;
    atomic_int children;
} meeting;

static void meet(void *data, int64_t begin, int64_t end) {
    meeting *self = data;
    ASSERT_EQ(end, begin + 1);
    pthread_barrier_wait(&self->everyone);
    ASSERT_ERROR(tarry_wait_all(self->engine, 1), TARRY_ERR_DEADLOCK, "task 'host'");
    PUSH(self->engine, .fn = test_count, .data = &self->children);
}

static tarry_error *hold_meeting(tarry_task *task, void *data) {
    return tarry_task_parallel_for(task, meet, data, 4, 1);
}

TEST(every_idle_worker_joins_and_acts_as_the_task) {
    meeting state = {.engine = ENGINE(.workers = 4)};
    pthread_barrier_init(&state.everyone, NULL, 4);
    PUSH(state.engine, .fn = hold_meeting, .data = &state, .name = "host");
    test_engine_finish(state.engine);
    ASSERT_EQ(state.children, 4);
    pthread_barrier_destroy(&state.everyone);
}

enum {
    MANY_WORKERS = 64
};

static void meet_at_own_piece(void *everyone, int64_t begin, int64_t end) {
    (void)end;
    ASSERT_EQ(begin, tarry__current_worker->number);
    pthread_barrier_wait(everyone);
}

/* Anybody who took one of these locks would keep the loop from ending. */
static tarry_error *meet_under_all_locks(tarry_task *task, void *everyone) {
    tarry_engine *engine = task->engine;
    tarry_error *error = NULL;
    tarry__mutex_lock(&engine->inspection);
    tarry__lock_acquire(&engine->admission.lock);
    tarry__lock_acquire(&engine->scheduler.lock);
    for (int round = 0; !error && round < 3; round++)
        error = tarry_task_parallel_for(task, meet_at_own_piece, everyone, MANY_WORKERS, 1);
    tarry__lock_release(&engine->scheduler.lock);
    tarry__lock_release(&engine->admission.lock);
    tarry__mutex_unlock(&engine->inspection);
    return error;
}

TEST(sixty_four_workers_each_start_at_their_own_range_and_take_no_lock) {
    setenv("HWLOC_SYNTHETIC", "package:2 numa:2 core:16 pu:2", 1);
    tarry_engine *engine = ENGINE(.workers = MANY_WORKERS);
    pthread_barrier_t everyone;
    pthread_barrier_init(&everyone, NULL, MANY_WORKERS);
    PUSH(engine, .fn = meet_under_all_locks, .data = &everyone);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    test_engine_finish(engine);
    pthread_barrier_destroy(&everyone);
}

/* The owner stays in its first piece until the small task has run, and the helper in its own until
 * that task is ready. */
typedef struct {
    const tarry__worker *owner;
    sem_t is_helped, is_pushed, has_run;
    atomic_int helped;
    int helped_before;
} long_loop;

static void stay_in_first_piece(void *data, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    long_loop *self = data;
    if (tarry__current_worker == self->owner) {
        test_semaphore_wait(&self->has_run);
        sem_post(&self->has_run);
    } else if (self->helped++ == 0) {
        sem_post(&self->is_helped);
        test_semaphore_wait(&self->is_pushed);
    }
}

static tarry_error *own_long_loop(tarry_task *task, void *data) {
    ((long_loop *)data)->owner = tarry__current_worker;
    return tarry_task_parallel_for(task, stay_in_first_piece, data, MAX_PIECES, 1);
}

static tarry_error *note_progress(tarry_task *task, void *data) {
    (void)task;
    long_loop *self = data;
    self->helped_before = self->helped;
    sem_post(&self->has_run);
    return NULL;
}

TEST_LOOP(a_helper_leaves_a_loop_for_a_ready_task_unless_the_loop_is_urgent, 2) {
    tarry_engine *engine = ENGINE(.workers = 2);
    long_loop state = {0};
    sem_init(&state.is_helped, 0, 0);
    sem_init(&state.is_pushed, 0, 0);
    sem_init(&state.has_run, 0, 0);
    PUSH(engine, .fn = own_long_loop, .data = &state, .priority = _i);
    test_semaphore_wait(&state.is_helped);
    PUSH(engine, .fn = note_progress, .data = &state);
    sem_post(&state.is_pushed);
    test_engine_finish(engine);
    ASSERT(_i ? state.helped_before >= MAX_PIECES - 1 : state.helped_before == 1);
}

static void run_inner_loop(void *task, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    ASSERT_OK(run_loop(task, &(split){100, 10, 10}));
}

static tarry_error *nest_loops(tarry_task *task, void *data) {
    (void)data;
    return tarry_task_parallel_for(task, run_inner_loop, task, 8, 1);
}

TEST(more_loops_than_slots_and_loops_in_loops_run_each_piece_once) {
    tarry_engine *engine = ENGINE(.workers = 4);
    engine->scheduler.loops.in_use = ~UINT64_C(3);
    for (int i = 0; i < 100; i++)
        PUSH(engine, .fn = nest_loops);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_EQ(engine->scheduler.loops.in_use, ~UINT64_C(3));
    test_engine_finish(engine);
}

TEST(a_loop_does_not_wait_for_busy_workers) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_var *var = test_var(engine);
    test_gate gate;
    split tenths = {100, 10, 10};
    PUSH_GATE(&gate, engine, .name = "busy");
    test_gate_await(&gate);
    PUSH(engine, .fn = run_loop, .data = &tenths, .deps = {WRITES(var)});
    ASSERT_OK(test_mark(var));
    test_gate_open(&gate);
    tarry_var_release(var);
    test_engine_finish(engine);
}

TEST(bad_arguments_are_refused) {
    tarry_engine *engine = ENGINE(.workers = 1);
    test_gate gate;
    PUSH_GATE(&gate, engine, .name = "owner");
    test_gate_await(&gate);
    tarry_task *task = gate.task;
    ASSERT_ERROR(tarry_task_parallel_for(NULL, meet, NULL, 1, 1), TARRY_ERR_INVALID,
                 "task is NULL");
    ASSERT_ERROR(tarry_task_parallel_for(task, NULL, NULL, 1, 1), TARRY_ERR_INVALID, "fn is NULL");
    ASSERT_ERROR(tarry_task_parallel_for(task, meet, NULL, -1, 1), TARRY_ERR_INVALID,
                 "count is -1");
    ASSERT_ERROR(tarry_task_parallel_for(task, meet, NULL, 1, 0), TARRY_ERR_INVALID, "grain 0");
    test_gate_open(&gate);
    test_engine_finish(engine);
}
