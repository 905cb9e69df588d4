/* A save is stopped before each of its steps in turn. The linker's --wrap sends them here. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "engine/system/files/journal.h"
#include "tests/ndarray/formats/files.h"

static atomic_int steps_left; /* 0 for no stop */
static void (*on_stop)(void);
static bool names_drafts; /* as on a file system without O_TMPFILE */

static void step(void) {
    if (steps_left > 0 && --steps_left == 0)
        on_stop();
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_access(const char *path, int mode), __wrap_access(const char *path, int mode);
int __real_rename(const char *from, const char *to),
    __wrap_rename(const char *from, const char *to);
int __real_unlink(const char *path), __wrap_unlink(const char *path);
int __real_fsync(int descriptor), __wrap_fsync(int descriptor);

int __wrap_access(const char *path, int mode) {
    return names_drafts ? -1 : __real_access(path, mode);
}

int __wrap_rename(const char *from, const char *to) {
    step();
    return __real_rename(from, to);
}

int __wrap_unlink(const char *path) {
    step();
    return __real_unlink(path);
}

/* Nothing here outlives the machine, so the tests that stop a save need not wait for the disk. */
int __wrap_fsync(int descriptor) {
    step();
    return on_stop ? 0 : __real_fsync(descriptor);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const char *path;
static int stop_at;

static int files_of_a_save(void) {
    return strstr(path, ".json") ? 3 : 1;
}

static void save_pair(const char *to, int value) {
    tarry_array *x = SCALAR(TARRY_U8, value);
    ASSERT_OK(tarry_file_save(engine, to, NULL, ARRAYS(x, x),
                              OPTIONS(.shard_bytes = strstr(to, ".json") ? 1 : 0), NULL));
}

static int load_pair(const char *from) {
    uint8_t values[2];
    ASSERT_OK(tarry_array_read(load(from, "arr_0"), &values[0], 1, TARRY_FOREVER));
    ASSERT_OK(tarry_array_read(load(from, "arr_1"), &values[1], 1, TARRY_FOREVER));
    ASSERT_EQ(values[0], values[1]);
    return values[0];
}

static void die(void) {
    kill(getpid(), SIGKILL);
}

static void save_until_killed(void) {
    save_pair(path, 1);
    steps_left = stop_at;
    save_pair(path, 2);
    _exit(0);
}

static void save_again(void) {
    int value = load_pair(path);
    ASSERT(value == 1 || (value == 2 && stop_at > 1));
    save_pair(path, 3);
    ASSERT_EQ(load_pair(path), 3);
    ASSERT_EQ(count_files("."), 1 + files_of_a_save());
    _exit(0);
}

static void move_the_index_and_save(void) {
    ASSERT(rename(path, "kept") == 0);
    save_pair(path, 3);
    ASSERT(load_pair("kept") <= 2);
    _exit(0);
}

static int status_of_child(void (*body)(void)) {
    pid_t child = test_fork();
    if (child == 0)
        with_engine((tarry_engine_options){.workers = 1}, body);
    int status = 0;
    ASSERT(waitpid(child, &status, 0) == child);
    return status;
}

static bool drafts_are_nameless(void) {
    int descriptor = names_drafts ? -1 : open(".", O_TMPFILE | O_WRONLY, 0600);
    return descriptor >= 0 && close(descriptor) == 0;
}

static void kill_at_each_step(void (*afterwards)(void)) {
    test_enter_scratch_folder();
    on_stop = die;
    int status = 0;
    do {
        char folder[16];
        snprintf(folder, sizeof folder, "%d", ++stop_at);
        ASSERT(mkdir(folder, 0700) == 0 && chdir(folder) == 0);
        put_text("m-00001-of-00002.7.safetensors", "somebody else's");
        status = status_of_child(save_until_killed);
        if (stop_at == 1 && drafts_are_nameless())
            ASSERT_EQ(count_files("."), 1 + files_of_a_save());
        ASSERT_MSG(status_of_child(afterwards) == 0, "after a kill at step %d", stop_at);
        ASSERT(chdir("..") == 0);
    } while (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    ASSERT(status == 0 && stop_at > 3);
}

TEST_LOOP(the_next_save_clears_what_a_kill_left, 4) {
    path = _i & 1 ? "m.json" : "m.npz";
    names_drafts = _i & 2;
    kill_at_each_step(save_again);
}

TEST(shards_stay_if_their_index_was_moved_after_a_kill) {
    path = "m.json";
    kill_at_each_step(move_the_index_and_save);
}

/* What every save starts with. Locks keep threads apart as they do processes. */
static void sweep(void) {
    tarry__journal_sweep("m.json");
    tarry__draft_sweep("m.json");
}

static void save_while_swept(void) {
    do {
        steps_left = ++stop_at;
        save_pair("m.json", stop_at);
        ASSERT_EQ(load_pair("m.json"), stop_at);
        ASSERT_EQ(count_files("."), 3);
    } while (steps_left == 0);
    steps_left = 0;
}

TEST_LOOP(a_save_leaves_the_files_of_one_that_is_running, 2) {
    test_enter_scratch_folder();
    names_drafts = _i;
    on_stop = sweep;
    with_engine((tarry_engine_options){.workers = 1}, save_while_swept);
}
