/* A task's parallel loop. */
#include <pthread.h>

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
