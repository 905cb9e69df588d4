/* A variable's queue: readers share, a writer is alone, and a push takes all its places at once. */
#include <pthread.h>

#include "engine/queue/task.h"
#include "tests/support/engine.h"

TEST(readers_run_at_the_same_time) {
    tarry_engine *engine = ENGINE(.workers = 3);
    tarry_var *var = test_var(engine);
    test_gate writer;
    test_gate readers[3];
    PUSH_GATE(&writer, engine, .deps = {WRITES(var)});
    for (int i = 0; i < 3; i++)
        PUSH_GATE(&readers[i], engine, .deps = {READS(var)});
    test_gate_open(&writer);
    for (int i = 0; i < 3; i++)
        test_gate_await(&readers[i]);
    for (int i = 0; i < 3; i++)
        test_gate_open(&readers[i]);
    tarry_var_release(var);
    test_engine_finish(engine);
}

TEST_LOOP(only_two_reads_overlap, 9) {
    tarry_access first = TARRY_READ + _i / 3;
    tarry_access second = TARRY_READ + _i % 3;
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_var *var = test_var(engine);
    test_gate gate;
    atomic_int runs = 0;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {{var, first}});
    PUSH(engine, .fn = test_count, .data = &runs, .deps = {{var, second}});
    test_run_ready_tasks(engine);
    ASSERT_EQ(runs, first == TARRY_READ && second == TARRY_READ);
    test_gate_open(&gate);
    tarry_var_release(var);
    test_engine_finish(engine);
    ASSERT_EQ(runs, 1);
}

TEST(a_writer_waits_for_every_earlier_reader_and_no_reader_overtakes_it) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_var *var = test_var(engine);
    test_gate readers[2];
    test_gate writer;
    atomic_int late_reads = 0;
    PUSH_DEFERRED_GATE(&readers[0], engine, .deps = {READS(var)});
    PUSH_DEFERRED_GATE(&readers[1], engine, .deps = {READS(var)});
    PUSH_DEFERRED_GATE(&writer, engine, .deps = {WRITES(var)});
    PUSH(engine, .fn = test_count, .data = &late_reads, .priority = 9, .deps = {READS(var)});
    for (int i = 1; i >= 0; i--) {
        test_run_ready_tasks(engine);
        ASSERT(!test_gate_is_reached(&writer));
        test_gate_open(&readers[i]);
    }
    test_run_ready_tasks(engine);
    ASSERT_EQ(late_reads, 0);
    test_gate_open(&writer);
    tarry_var_release(var);
    test_engine_finish(engine);
    ASSERT_EQ(late_reads, 1);
}

TEST_LOOP(a_variable_named_twice_is_a_read_only_if_both_are, 9) {
    tarry_access first = TARRY_READ + _i / 3;
    tarry_access second = TARRY_READ + _i % 3;
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_var *var = test_var(engine);
    tarry_var *other = test_var(engine);
    test_gate reader;
    atomic_int runs = 0;
    PUSH_DEFERRED_GATE(&reader, engine, .deps = {READS(var)});
    PUSH(engine, .fn = test_count, .data = &runs,
         .deps = {{var, first}, WRITES(other), {var, second}});
    test_run_ready_tasks(engine);
    ASSERT_EQ(runs, first == TARRY_READ && second == TARRY_READ);
    test_gate_open(&reader);
    tarry_var_release(var);
    tarry_var_release(other);
    test_engine_finish(engine);
    ASSERT_EQ(runs, 1);
}

TEST_LOOP(a_task_waits_for_the_last_of_many_variables, 3) {
    enum {
        COUNT = 100
    };
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_dep deps[2 * COUNT];
    for (int i = 0; i < COUNT; i++) {
        deps[i] = (tarry_dep)READS(test_var(engine));
        deps[2 * COUNT - 1 - i] = (tarry_dep){deps[i].var, i % 2 ? TARRY_READ : TARRY_WRITE};
    }
    test_gate gate;
    atomic_int runs = 0;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(deps[_i * (COUNT - 1) / 2].var)});
    ASSERT_OK(tarry_push(engine, test_count, &runs, deps, sizeof deps / sizeof *deps, NULL));
    for (int i = 0; i < COUNT; i++)
        tarry_var_release(deps[i].var);
    test_run_ready_tasks(engine);
    ASSERT_EQ(runs, 0);
    test_gate_open(&gate);
    test_engine_finish(engine);
    ASSERT_EQ(runs, 1);
}

static tarry_error *post(tarry_task *task, void *semaphore) {
    (void)task;
    sem_post(semaphore);
    return NULL;
}

TEST(queued_work_outlives_every_handle) {
    static test_gate gate;
    static sem_t done;
    sem_init(&done, 0, 0);
    tarry_engine *engine = ENGINE(.workers = 2);
    tarry_var *var = test_var(engine);
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(var)});
    PUSH(engine, .fn = post, .data = &done, .deps = {READS(var)});
    tarry_var_release(var);
    tarry_engine_release(engine);
    test_gate_open(&gate);
    test_semaphore_wait(&done);
}

enum {
    ACCOUNTS = 4,
    PUSHERS = 6,
    PUSHES = 1500
};

/* Only the queue guards an account. */
typedef struct {
    tarry_var *var;
    uint64_t last_sequence;
    int visits;
} account;

typedef struct {
    tarry_engine *engine;
    account *pair[2];
} pusher;

static tarry_error *visit_pair(tarry_task *task, void *data) {
    pusher *self = data;
    for (int i = 0; i < 2; i++) {
        ASSERT(self->pair[i]->last_sequence < task->sequence);
        self->pair[i]->last_sequence = task->sequence;
        self->pair[i]->visits++;
    }
    return NULL;
}

static void *push_visits(void *data) {
    pusher *self = data;
    for (int i = 0; i < PUSHES; i++)
        PUSH(self->engine, .fn = visit_pair, .data = self,
             .deps = {WRITES(self->pair[i % 2]->var), WRITES(self->pair[1 - i % 2]->var)});
    return NULL;
}

/* Two pushes that entered two queues in opposite orders would wait for each other for ever. */
TEST(pushes_from_many_threads_enter_all_queues_in_one_order) {
    tarry_engine *engine = ENGINE(.workers = 4);
    account accounts[ACCOUNTS];
    for (int i = 0; i < ACCOUNTS; i++)
        accounts[i] = (account){.var = test_var(engine)};
    pusher pushers[PUSHERS];
    pthread_t threads[PUSHERS];
    int count = 0;
    for (int i = 0; i < ACCOUNTS; i++) {
        for (int j = 0; j < i; j++, count++) {
            pushers[count] = (pusher){engine, {&accounts[i], &accounts[j]}};
            ASSERT_EQ(pthread_create(&threads[count], NULL, push_visits, &pushers[count]), 0);
        }
    }
    for (int i = 0; i < PUSHERS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < ACCOUNTS; i++) {
        ASSERT_OK(test_mark(accounts[i].var));
        ASSERT_EQ(accounts[i].visits, (ACCOUNTS - 1) * PUSHES);
        tarry_var_release(accounts[i].var);
    }
    ASSERT_EQ(test_stats(engine).tasks_done, PUSHERS * PUSHES);
    test_engine_finish(engine);
}
