/* A process that is short of threads, descriptors or address space. Each call works or gives an
 * error, nothing is printed, and the process ends as it means to. Each case is a child. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/fixtures.h"
#include "tests/support/scratch.h"

#ifndef TARRY_SANITIZE /* which is itself the first to die of it */

enum {
    SIDE = 160,
    /* A child's exit status. */
    WORKED = 0,
    WAS_REFUSED = 10,
    WENT_WRONG = 11,
};

typedef enum {
    BEFORE_THE_ENGINE,
    AFTER_THE_ENGINE,
    IN_A_FORKED_CHILD,
    MOMENTS
} moment;

typedef struct {
    int resource;
    size_t room; /* how much more than it has the process may have */
    moment when;
} shortage;

static size_t count_in_use(int resource) {
    if (resource == RLIMIT_AS)
        return process_status("VmSize:") << 10;
    if (resource == RLIMIT_NPROC)
        return process_status("Threads:");
    const int lowest = dup(STDERR_FILENO);
    close(lowest);
    return (size_t)lowest;
}

/* The limit on threads is for all of a user's, and root has none. Any other user has more than this
 * process's, and so gets no room at all. */
static void impose(const shortage *self) {
    if (self->resource == RLIMIT_NPROC && getuid() == 0)
        (void)!setuid(40000 + (uid_t)getpid() % 20000);
    const rlim_t limit = count_in_use(self->resource) + self->room;
    ASSERT_EQ(setrlimit(self->resource, &(struct rlimit){limit, limit}), 0);
}

static void check(tarry_error *error) {
    const tarry_code code = tarry_error_code(error);
    if (error)
        exit(code == TARRY_ERR_NO_MEMORY || code == TARRY_ERR_IO ? WAS_REFUSED : WENT_WRONG);
}

static void post(void *semaphore, tarry_error *error) {
    (void)error;
    sem_post(semaphore);
}

/* It needs workers, scratch, the thread for callbacks, and files. */
static void work(tarry_engine *engine) {
    tarry_scope *scope = tarry_scope_open(engine);
    if (!scope)
        exit(WAS_REFUSED);
    tarry_array *x = tarry_op_full(scope, (int64_t[]){SIDE, SIDE}, 2, 0.5, TARRY_F32);
    tarry_op_matmul_into(scope, x, x, x);
    tarry_array *sorted = tarry_op_sort(scope, x, 0, false, true);
    tarry_array *mean = tarry_op_mean(scope, sorted, NULL, 0, false);
    if (tarry_scope_error(scope))
        check(tarry_scope_close(scope));
    static sem_t called;
    sem_init(&called, 0, 0);
    check(tarry_var_notify(tarry_array_var(mean), post, &called));
    test_semaphore_wait(&called);
    float value = 0;
    check(tarry_array_read(mean, &value, sizeof value, TARRY_FOREVER));
    if (value != SIDE / 4.0F)
        exit(WENT_WRONG);
    char name[32];
    (void)snprintf(name, sizeof name, "%d.npz", (int)getpid());
    check(tarry_file_save(engine, name, (const char *[]){"x"}, &x, 1, NULL, NULL));
    check(tarry_wait_all(engine, TARRY_FOREVER));
    unlink(name);
    check(tarry_scope_close(scope));
    check(tarry_engine_close(engine, TARRY_FOREVER));
}

static int status_of(pid_t child) {
    int outcome = 0;
    ASSERT_EQ(waitpid(child, &outcome, 0), child);
    return WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 128 + WTERMSIG(outcome);
}

static void live_through(void *data) {
    const shortage *self = data;
    const int output = open("output", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ASSERT(dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0);
    if (self->when == IN_A_FORKED_CHILD) {
        ENGINE(.workers = 1);
        exit(status_of(
            start_child(live_through, &(shortage){self->resource, self->room, BEFORE_THE_ENGINE})));
    }
    alarm(60);
    if (self->when == BEFORE_THE_ENGINE)
        impose(self);
    tarry_engine *engine = NULL;
    check(tarry_engine_create(&(tarry_engine_options){sizeof(tarry_engine_options), .workers = 3},
                              &engine));
    if (self->when == AFTER_THE_ENGINE)
        impose(self);
    work(engine);
}

static bool works_with(shortage self) {
    const int status = status_of(start_child(live_through, &self));
    struct stat output;
    ASSERT_EQ(stat("output", &output), 0);
    ASSERT_MSG((status == WORKED || status == WAS_REFUSED) && output.st_size == 0,
               "with room for %zu the status is %d, and %jd bytes were printed", self.room, status,
               (intmax_t)output.st_size);
    return status == WORKED;
}

static void enter_open_folder(void) {
    test_enter_scratch_folder();
    ASSERT_EQ(chmod(".", 0777), 0);
}

TEST_LOOP(short_of_descriptors_a_call_fails_and_the_process_lives, MOMENTS) {
    enter_open_folder();
    size_t room = 0;
    while (!works_with((shortage){RLIMIT_NOFILE, room, _i}))
        ASSERT(room++ < 32);
    ASSERT(room > 0);
}

TEST_LOOP(short_of_address_space_a_call_fails_and_the_process_lives, MOMENTS) {
    enter_open_folder();
    for (size_t room = 0; room < 256 * MIB; room += room / 2 + MIB)
        works_with((shortage){RLIMIT_AS, room, _i});
    ASSERT(works_with((shortage){RLIMIT_AS, 4096 * MIB, _i}));
}

TEST_LOOP(short_of_threads_a_call_fails_and_the_process_lives, MOMENTS) {
    enter_open_folder();
    for (size_t room = 0; room < 8; room++)
        works_with((shortage){RLIMIT_NPROC, room, _i});
}

/* With a pool of one, it borrows none of libuv's. */
TEST_LOOP(an_engine_that_has_been_made_works_with_no_further_thread, 2) {
    enter_open_folder();
    ASSERT_EQ(setenv("UV_THREADPOOL_SIZE", _i ? "1" : "4", 1), 0);
    ASSERT(works_with((shortage){RLIMIT_NPROC, 0, AFTER_THE_ENGINE}));
}

#endif
