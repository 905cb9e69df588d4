/* Orders of calls that have hung, crashed or misled other engines. Each names its report. */
#include "engine/parallel.h"
#include "tests/faults/fixtures.h"

/* Too large to run inside the call. */
#define BYTES (MIB / 16)

/* MXNet 5990 */
TEST(a_view_of_a_lazy_array_sees_a_later_write_to_its_base) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_array *base = lazy_vector(engine, 6 * sizeof(float));
    tarry_array *view = tarry_op_slice(scope, base, 0, 1, 6, 2);
    ASSERT(!tarry_array_is_allocated(base));
    ASSERT_OK(tarry_array_write(base, (float[]){0, 1, 2, 3, 4, 5}, 6 * sizeof(float)));
    float seen[3];
    ASSERT_OK(tarry_array_read(view, seen, sizeof seen, TARRY_FOREVER));
    ASSERT(seen[0] == 1 && seen[1] == 3 && seen[2] == 5);
    tarry_array_release(base);
    ASSERT_OK(tarry_scope_close(scope));
    test_engine_finish(engine);
}

typedef struct {
    tarry_array *array;
    float value;
} reading;

static void *read_often(void *data) {
    const reading *job = data;
    for (int i = 0; i < 20; i++) {
        tarry_array *twice = sum_of(job->array, job->array);
        assert_all(job->array, job->value);
        assert_all(twice, 2 * job->value);
        tarry_array_release(twice);
    }
    return NULL;
}

/* MXNet 9862 */
TEST_LOOP(many_readers_leave_a_strided_or_never_written_array_unchanged, 2) {
    bool written = _i;
    tarry_engine *engine = ENGINE(.workers = 4);
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_array *base = lazy_vector(engine, BYTES);
    reading job = {tarry_op_slice(scope, base, 0, 0, TARRY_NONE, 2), written ? 3 : 0};
    if (written)
        ASSERT_OK(write_all(job.array, 3));
    pthread_t readers[4];
    for (int i = 0; i < 4; i++)
        readers[i] = start_thread(read_often, &job);
    for (int i = 0; i < 4; i++)
        join_thread(readers[i]);
    ASSERT_EQ(tarry_array_is_allocated(base), written);
    assert_all(tarry_op_slice(scope, base, 0, 1, TARRY_NONE, 2), 0);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_EQ(test_stats(engine).live_bytes, written ? BYTES : 0);
    tarry_array_release(base);
    ASSERT_OK(tarry_scope_close(scope));
    test_engine_finish(engine);
}

/* MXNet 665 */
TEST_LOOP(a_variable_may_appear_twice_in_one_call, 2) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_array *a = full_vector(engine, _i ? BYTES : sizeof(float), 1);
    tarry_array *b = tarry_op_add(scope, a, a);
    tarry_op_add_into(scope, a, a, a);
    tarry_op_add_into(scope, a, a, a);
    atomic_int runs = 0;
    tarry_var *var = tarry_array_var(a);
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {READS(var), WRITES(var), WRITES(var)});
    assert_all(b, 2);
    assert_all(a, 4);
    ASSERT_EQ(runs, 1);
    tarry_array_release(a);
    ASSERT_OK(tarry_scope_close(scope));
    test_engine_finish(engine);
}

enum {
    CROSSINGS = 20000
};

typedef struct {
    tarry_engine *engine;
    tarry_var *read, *written;
    int *total; /* not atomic: every two of these tasks conflict */
} crossing;

static tarry_error *add_one(tarry_task *task, void *total) {
    (void)task;
    ++*(int *)total;
    return NULL;
}

static void *push_crossings(void *data) {
    const crossing *side = data;
    for (int i = 0; i < CROSSINGS; i++)
        PUSH(side->engine, .fn = add_one, .data = side->total,
             .deps = {READS(side->read), WRITES(side->written)});
    return NULL;
}

/* MXNet 14651 */
TEST(pushes_with_crossed_reads_and_writes_do_not_deadlock) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_var *x = test_var(engine), *y = test_var(engine);
    int total = 0;
    crossing sides[] = {{engine, x, y, &total}, {engine, y, x, &total}};
    pthread_t other = start_thread(push_crossings, &sides[0]);
    push_crossings(&sides[1]);
    join_thread(other);
    tarry_var_release(x);
    tarry_var_release(y);
    test_engine_finish(engine);
    ASSERT_EQ(total, 2 * CROSSINGS);
}

/* MXNet 6084 */
TEST(every_handle_may_be_released_right_after_the_push) {
    enum {
        ROUNDS = 3000
    };
    tarry_engine *engine = ENGINE(.workers = 2, .flags = TARRY_ENGINE_NO_INLINE);
    atomic_int runs = 0;
    for (int i = 0; i < ROUNDS; i++) {
        tarry_var *var = test_var(engine);
        tarry_array *x = full_vector(engine, 64, 1);
        tarry_array *y = sum_of(x, x);
        PUSH(engine, .fn = test_count, .data = &runs,
             .deps = {WRITES(var), READS(tarry_array_var(y))});
        tarry_var_release(var);
        tarry_array_release(x);
        tarry_array_release(y);
    }
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_EQ(runs, ROUNDS);
    ASSERT_EQ(test_stats(engine).live_bytes, 0);
    test_engine_finish(engine);
}

static tarry_error *push_and_wait(tarry_task *task, void *engine) {
    (void)task;
    tarry_var *var = test_var(engine);
    PUSH(engine, .deps = {WRITES(var)});
    tarry_error *error = tarry_var_wait_to_read(var, TARRY_FOREVER);
    tarry_var_release(var);
    return error;
}

/* MXNet 4521 */
TEST(a_task_that_waits_for_its_own_push_gets_a_deadlock_error) {
    tarry_engine *engine = ENGINE(.workers = 1);
    PUSH(engine, .fn = push_and_wait, .data = engine, .name = "parent");
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_DEADLOCK, "'parent'");
    test_engine_finish(engine);
}

/* MXNet 13234 */
TEST(wait_all_returns_a_failure_whose_output_is_dropped_or_missing) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_array *output = lazy_vector(engine, BYTES);
    PUSH(engine, .fn = test_fail_with, .data = "dropped",
         .deps = {WRITES(tarry_array_var(output))});
    tarry_array_release(output);
    PUSH(engine, .fn = test_fail_with, .data = "no output");
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_TASK, "dropped");
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_TASK, "no output");
    test_engine_finish(engine);
}

typedef struct {
    int stage;
    tarry_engine *engine;
    tarry_array *x, *y;
} relay;

static void *run_next_stage(void *data) {
    relay *state = data;
    switch (state->stage++) {
    case 0:
        state->engine = ENGINE(.workers = 2);
        state->x = full_vector(state->engine, BYTES, 1);
        break;
    case 1:
        state->y = sum_of(state->x, state->x);
        break;
    case 2:
        assert_all(state->y, 2);
        break;
    default:
        tarry_array_release(state->x);
        tarry_array_release(state->y);
        ASSERT_OK(tarry_wait_all(state->engine, TARRY_FOREVER));
        ASSERT_EQ(test_stats(state->engine).live_bytes, 0);
        test_engine_finish(state->engine);
    }
    return NULL;
}

/* MLX 3727 */
TEST(handles_pass_between_threads_that_exit) {
    relay state = {0};
    while (state.stage < 4)
        join_thread(start_thread(run_next_stage, &state));
}

/* MLX 1863 */
TEST(a_released_input_keeps_its_buffer_until_its_last_consumer_has_run) {
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_array *x = full_vector(engine, BYTES, 1);
    tarry_array *late = full_vector(engine, BYTES, 10);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(late))});
    tarry_array *slow = sum_of(x, late);
    tarry_array *quick = sum_of(x, x);
    tarry_array_release(x);
    assert_all(quick, 2);
    tarry_array *newcomer = full_vector(engine, BYTES, 7);
    assert_all(newcomer, 7);
    test_gate_open(&gate);
    assert_all(slow, 11);
    tarry_array *all[] = {late, slow, quick, newcomer};
    for (int i = 0; i < 4; i++)
        tarry_array_release(all[i]);
    test_engine_finish(engine);
}

/* A loop of two pieces. Its owner stays in the first until the waiting thread has had its chance.
 */
typedef struct {
    tarry_var *var;
    sem_t listed, passed;
    pthread_t waiter;
    atomic_bool has_begun;
    bool has_guest;
} visit;

static void run_piece(void *data, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    visit *self = data;
    if (!atomic_exchange(&self->has_begun, true)) {
        sem_post(&self->listed);
        test_semaphore_wait(&self->passed);
    } else {
        self->has_guest = pthread_equal(pthread_self(), self->waiter);
    }
}

static tarry_error *invite_guests(tarry_task *task, void *data) {
    tarry__parallel_for(task, run_piece, data, 2, 1, true);
    return NULL;
}

static tarry_error *let_the_owner_go(void *data) {
    sem_post(&((visit *)data)->passed);
    return NULL;
}

static void *wait_for_the_loop(void *data) {
    visit *self = data;
    self->waiter = pthread_self();
    ASSERT_OK(test_mark(self->var));
    return NULL;
}

/* A kernel's tiles would overflow a small stack. Sanitizers need a large one for themselves. */
TEST_LOOP(a_waiting_thread_helps_only_if_its_stack_has_room, SCALED(2, 1)) {
    tarry_engine *engine = ENGINE(.workers = 2);
    visit self = {.var = test_var(engine)};
    sem_init(&self.listed, 0, 0);
    sem_init(&self.passed, 0, 0);
    ASSERT_OK(tarry_engine_set_interrupt(engine, let_the_owner_go, &self));
    test_gate other_worker;
    PUSH_GATE(&other_worker, engine, .name = "busy");
    test_gate_await(&other_worker);
    PUSH(engine, .fn = invite_guests, .data = &self, .deps = {WRITES(self.var)});
    test_semaphore_wait(&self.listed);

    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    ASSERT_EQ(pthread_attr_setstacksize(&attributes, _i ? MIB / 8 : 8 * MIB), 0);
    ASSERT_EQ(pthread_create(&thread, &attributes, wait_for_the_loop, &self), 0);
    join_thread(thread);
    pthread_attr_destroy(&attributes);
    ASSERT_EQ(self.has_guest, _i == 0);
    test_gate_open(&other_worker);
    tarry_var_release(self.var);
    test_engine_finish(engine);
}
