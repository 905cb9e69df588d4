/* The threads that workers run on, and how they share libuv's pool with the host. */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <tarry/tarry.h>
#include <unistd.h>
#include <uv.h>

#include "engine/push.h"
#include "tests/support/engine.h"
#include "tests/support/scratch.h"

enum {
    POOL_THREADS = 4,
    /* A pool thread that is slow to wake is replaced by one of the engine's own, so on a busy
     * machine a test may need several tries to land on the pool. */
    TRIES = 200
};

/* The host's own use of libuv: work items that each keep a pool thread until they are let go. */
typedef struct {
    uv_loop_t loop;
    uv_work_t items[POOL_THREADS];
    pthread_t threads[POOL_THREADS];
    cpu_set_t cpus[POOL_THREADS];
    sigset_t blocked[POOL_THREADS];
    sem_t arrived, released;
    int count;
} host;

static void stay(uv_work_t *item) {
    host *self = item->data;
    self->threads[item - self->items] = pthread_self();
    ASSERT_EQ(sched_getaffinity(0, sizeof(cpu_set_t), &self->cpus[item - self->items]), 0);
    pthread_sigmask(SIG_BLOCK, NULL, &self->blocked[item - self->items]);
    sem_post(&self->arrived);
    test_semaphore_wait(&self->released);
}

static void occupy_pool(host *self, int count) {
    self->count = count;
    sem_init(&self->arrived, 0, 0);
    sem_init(&self->released, 0, 0);
    ASSERT_EQ(uv_loop_init(&self->loop), 0);
    for (int i = 0; i < count; i++) {
        self->items[i].data = self;
        ASSERT_EQ(uv_queue_work(&self->loop, &self->items[i], stay, NULL), 0);
    }
    for (int i = 0; i < count; i++)
        test_semaphore_wait(&self->arrived);
}

static void leave_pool(host *self) {
    for (int i = 0; i < self->count; i++)
        sem_post(&self->released);
    ASSERT_EQ(uv_run(&self->loop, UV_RUN_DEFAULT), 0);
    ASSERT_EQ(uv_loop_close(&self->loop), 0);
}

static void survey_pool(host *self) {
    unsetenv("UV_THREADPOOL_SIZE");
    occupy_pool(self, POOL_THREADS);
    leave_pool(self);
}

typedef struct {
    pthread_t thread;
    cpu_set_t cpus;
    sigset_t blocked;
} place;

static tarry_error *note_place(tarry_task *task, void *data) {
    (void)task;
    place *self = data;
    self->thread = pthread_self();
    ASSERT_EQ(sched_getaffinity(0, sizeof self->cpus, &self->cpus), 0);
    pthread_sigmask(SIG_BLOCK, NULL, &self->blocked);
    return NULL;
}

static place place_of_a_task(uint32_t flags) {
    tarry_engine *engine = ENGINE(.workers = 1, .flags = flags);
    place found = {0};
    PUSH(engine, .fn = note_place, .data = &found);
    test_engine_finish(engine);
    ASSERT(!pthread_equal(found.thread, pthread_self()));
    return found;
}

static bool is_pool_thread(const host *surveyed, pthread_t thread) {
    for (int i = 0; i < POOL_THREADS; i++) {
        if (pthread_equal(surveyed->threads[i], thread))
            return true;
    }
    return false;
}

static place place_on_the_pool(const host *surveyed, uint32_t flags) {
    for (int i = 0; i < TRIES; i++) {
        place found = place_of_a_task(flags);
        if (is_pool_thread(surveyed, found.thread))
            return found;
    }
    FAIL("no task ran on a thread of libuv's pool");
}

TEST(tasks_run_unbound_on_the_threads_that_uv_queue_work_uses) {
    host state;
    survey_pool(&state);
    place found = place_on_the_pool(&state, 0);
    ASSERT(CPU_EQUAL(&found.cpus, &state.cpus[0]));
}

TEST(a_bound_worker_has_one_core_and_gives_its_thread_back_unbound) {
    host state;
    survey_pool(&state);
    cpu_set_t allowed = state.cpus[0];
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_engine_info info = {.size = sizeof info};
    ASSERT_OK(tarry_engine_describe(engine, &info));
    test_engine_finish(engine);

    place found = place_on_the_pool(&state, TARRY_ENGINE_BIND);
    ASSERT(CPU_COUNT(&found.cpus) + (int)info.cores - 1 <= CPU_COUNT(&allowed));
    survey_pool(&state);
    for (int i = 0; i < POOL_THREADS; i++)
        ASSERT(CPU_EQUAL(&state.cpus[i], &allowed));
}

TEST(a_worker_blocks_all_signals_but_faults_and_gives_its_thread_back_without) {
    host state;
    survey_pool(&state);
    place found = place_on_the_pool(&state, 0);
    ASSERT(sigismember(&found.blocked, SIGTERM) && sigismember(&found.blocked, SIGRTMIN));
    ASSERT(!sigismember(&found.blocked, SIGSEGV) && !sigismember(&found.blocked, SIGBUS));
    survey_pool(&state);
    for (int i = 0; i < POOL_THREADS; i++)
        ASSERT(!sigismember(&state.blocked[i], SIGTERM));
}

TEST(a_signal_that_the_host_blocks_later_waits_for_the_host) {
    place_of_a_task(0);
    sigset_t wanted, former;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, &former);
    ASSERT(!sigismember(&former, SIGTERM));
    ASSERT_EQ(kill(getpid(), SIGUSR1), 0);
    host state;
    survey_pool(&state);
    place_of_a_task(0);
    ASSERT_EQ(sigwaitinfo(&wanted, NULL), SIGUSR1);
}

static cpu_set_t pin_this_thread(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    return one;
}

/* With a host, this thread also starts libuv's pool, whose threads are then pinned like it. */
static void *work_while_pinned(void *state) {
    cpu_set_t one = pin_this_thread(), all, after;
    ASSERT_EQ(sched_getaffinity(getpid(), sizeof all, &all), 0);
    if (state)
        survey_pool(state);
    place found = state ? place_on_the_pool(state, 0) : place_of_a_task(0);
    ASSERT(CPU_EQUAL(&found.cpus, &all));
    ASSERT_EQ(sched_getaffinity(0, sizeof after, &after), 0);
    ASSERT(CPU_EQUAL(&after, &one));
    host later;
    survey_pool(&later);
    for (int i = 0; i < POOL_THREADS; i++)
        ASSERT(CPU_EQUAL(&later.cpus[i], state ? &one : &all));
    return NULL;
}

TEST_LOOP(workers_do_not_inherit_the_pinning_of_one_thread, 2) {
    host state;
    pthread_t thread;
    ASSERT_EQ(pthread_create(&thread, NULL, work_while_pinned, _i ? &state : NULL), 0);
    ASSERT_EQ(pthread_join(thread, NULL), 0);
}

/* A sanitizer has a thread of its own. */
TEST(workers_stay_on_the_cpus_of_a_pinned_process) {
    cpu_set_t one = pin_this_thread();
    DIR *threads = opendir("/proc/self/task");
    ASSERT(threads);
    for (const struct dirent *each; (each = readdir(threads));)
        sched_setaffinity((pid_t)strtol(each->d_name, NULL, 10), sizeof one, &one);
    closedir(threads);
    place found = place_of_a_task(0);
    ASSERT(CPU_EQUAL(&found.cpus, &one));
}

TEST(tasks_run_while_the_host_has_the_whole_pool) {
    host state;
    unsetenv("UV_THREADPOOL_SIZE");
    occupy_pool(&state, POOL_THREADS);
    ASSERT(!is_pool_thread(&state, place_of_a_task(0).thread));
    leave_pool(&state);
}

TEST_LOOP(busy_engines_get_all_their_workers_and_leave_the_host_half_the_pool, 2) {
    enum {
        GATES = 12
    };
    setenv("UV_THREADPOOL_SIZE", _i ? "1" : "4", 1);
    tarry_engine *engines[] = {ENGINE(.workers = GATES / 2), ENGINE(.workers = GATES / 2)};
    test_gate gates[GATES];
    for (int i = 0; i < GATES; i++)
        PUSH_GATE(&gates[i], engines[i % 2], .name = "busy");
    for (int i = 0; i < GATES; i++)
        test_gate_await(&gates[i]);
    host state;
    occupy_pool(&state, _i ? 1 : POOL_THREADS / 2);
    leave_pool(&state);
    for (int i = 0; i < GATES; i++)
        test_gate_open(&gates[i]);
    test_engine_finish(engines[0]);
    test_engine_finish(engines[1]);
}

/* The host can have the whole pool only once the idle worker has stopped. */
TEST(an_idle_engine_gives_its_thread_back_and_starts_again) {
    host state;
    survey_pool(&state);
    tarry_engine *engine = ENGINE(.workers = 1);
    atomic_int runs = 0;
    for (int i = 1; i <= 3; i++) {
        PUSH(engine, .fn = test_count, .data = &runs);
        ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
        ASSERT_EQ(runs, i);
        survey_pool(&state);
    }
    test_engine_finish(engine);
}

/* Work that never runs dry: a task that pushes itself again. */
typedef struct {
    tarry_engine *engine;
    const host *surveyed;
    atomic_bool is_on_the_pool, should_end;
} endless;

static tarry_error *go_on(tarry_task *task, void *data) {
    (void)task;
    endless *self = data;
    if (is_pool_thread(self->surveyed, pthread_self()))
        self->is_on_the_pool = true;
    if (!self->should_end)
        PUSH(self->engine, .fn = go_on, .data = self);
    return NULL;
}

static void start_on_the_pool(endless *self, const host *surveyed) {
    for (int i = 0; i < TRIES; i++) {
        *self = (endless){.engine = ENGINE(.workers = 2), .surveyed = surveyed};
        PUSH(self->engine, .fn = go_on, .data = self);
        while (test_stats(self->engine).tasks_done == 0)
            sched_yield();
        if (self->is_on_the_pool)
            return;
        self->should_end = true;
        test_engine_finish(self->engine);
    }
    FAIL("no task ran on a thread of libuv's pool");
}

TEST(a_busy_engine_gives_its_threads_back_to_a_host_that_waits_for_them) {
    host surveyed, state;
    endless work;
    survey_pool(&surveyed);
    start_on_the_pool(&work, &surveyed);
    occupy_pool(&state, POOL_THREADS);
    for (uint64_t done = test_stats(work.engine).tasks_done;
         test_stats(work.engine).tasks_done == done;)
        sched_yield();
    leave_pool(&state);
    work.should_end = true;
    test_engine_finish(work.engine);
}

/* Node does this in process.exit(), before any exit handler. */
TEST_LOOP(libuv_can_shut_down_under_a_busy_or_idle_engine_which_then_does_without_it, 2) {
    host surveyed;
    endless work;
    survey_pool(&surveyed);
    start_on_the_pool(&work, &surveyed);
    work.should_end = _i;
    if (_i)
        survey_pool(&(host){0});
    uv_library_shutdown();
    work.should_end = true;
    test_engine_finish(work.engine);
    place_of_a_task(0);
}

TEST(a_long_task_never_runs_on_a_borrowed_thread) {
    host state;
    survey_pool(&state);
    for (int i = 0; i < 10; i++) {
        tarry_engine *engine = ENGINE(.workers = 1);
        place found = {0};
        tarry__task_spec spec = {note_place, &found, .name = "long", .flags = TARRY__TASK_LONG};
        ASSERT_OK(tarry__push(engine, &spec, NULL, 0));
        test_engine_finish(engine);
        ASSERT(!is_pool_thread(&state, found.thread) && sigismember(&found.blocked, SIGTERM));
    }
}

/* The one worker goes straight on from the save to the task that looks. */
TEST(a_save_leaves_a_borrowed_thread) {
    host state;
    survey_pool(&state);
    test_enter_scratch_folder();
    for (int i = 0; i < 6; i++) {
        tarry_engine *engine = ENGINE(.workers = 1);
        test_gate gate;
        tarry_array *array = NULL;
        tarry_var *done = NULL;
        place found = {0};
        PUSH_GATE(&gate, engine, .name = "busy");
        test_gate_await(&gate);
        ASSERT_OK(tarry_array_create(engine, TARRY_U8, &(int64_t){8}, 1, 0, &array));
        ASSERT_OK(tarry_file_save(engine, "x.npy", NULL, &array, 1, NULL, &done));
        PUSH(engine, .fn = note_place, .data = &found, .deps = {WRITES(tarry_array_var(array))});
        test_gate_open(&gate);
        tarry_var_release(done);
        tarry_array_release(array);
        test_engine_finish(engine);
        ASSERT(!is_pool_thread(&state, found.thread));
    }
}
