/* A save replaces its file whole or not at all, and leaves nothing else behind. */
#include <signal.h>
#include <sys/resource.h>

#include "tests/ndarray/formats/files.h"

enum {
    DISK_SIZE = 10000,
    FILE_COUNT = 5 /* one of each format, and a shard */
};

static void save_old_files(void) {
    FOR_EVERY_FORMAT (path)
        ASSERT_OK(save_one(*path, SCALAR(TARRY_U8, 7), NULL));
}

static void assert_old_files(void) {
    FOR_EVERY_FORMAT (path)
        ASSERT_ARRAY(load(*path, NULL), "()", 7);
}

static void limit_file_size(rlim_t size) {
    struct rlimit limit;
    ASSERT(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    ASSERT(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

/* Where the format has several arrays or files, it is the last that does not fit. */
static tarry_error *save_too_much(const char *path) {
    tarry_array *large = ZEROS(TARRY_U8, 2 * DISK_SIZE);
    if (strstr(path, ".npy"))
        return save_one(path, large, NULL);
    return tarry_file_save(engine, path, NULL, ARRAYS(ZEROS(TARRY_U8, 1), large),
                           OPTIONS(.shard_bytes = strstr(path, ".json") ? 1 : 0), NULL);
}

FILE_TEST(a_full_disk_leaves_the_old_file) {
    save_old_files();
    signal(SIGXFSZ, SIG_IGN);
    FOR_EVERY_FORMAT (path) {
        limit_file_size(DISK_SIZE);
        tarry_error *error = save_too_much(*path);
        limit_file_size(RLIM_INFINITY);
        ASSERT(strstr(tarry_error_message(error), *path));
        ASSERT_ERROR(error, TARRY_ERR_IO, "cannot write: File too large");
    }
    assert_old_files();
    ASSERT_EQ(count_files("."), FILE_COUNT);
}

FILE_TEST(a_marked_array_leaves_the_old_file) {
    save_old_files();
    tarry_array *x = ZEROS(TARRY_F32, 2);
    mark_as_broken(x);
    FOR_EVERY_FORMAT (path)
        ASSERT_ERROR(save_one(*path, x, NULL), TARRY_ERR_TASK, "broken");
    assert_old_files();
    save_old_files();
    ASSERT_EQ(count_files("."), FILE_COUNT);
}

FILE_TEST(a_cancelled_save_leaves_the_old_file) {
    static test_gate gate;
    save_old_files();
    tarry_array *x = ZEROS(TARRY_F32, 2);
    tarry_var *done = NULL;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    ASSERT_OK(save_one("x.npz", x, &done));
    ASSERT_OK(tarry_var_cancel(done));
    test_gate_open(&gate);
    ASSERT_ERROR(finish(done), TARRY_ERR_CANCELLED, "save");
    assert_old_files();
}

FILE_TEST(a_failed_save_that_nobody_waits_for_is_not_lost) {
    tarry_var *done = NULL;
    ASSERT(mkfifo("x.npy", 0600) == 0);
    ASSERT_OK(save_one("x.npy", SCALAR(TARRY_U8, 7), &done));
    tarry_var_release(done);
    ASSERT_ERROR(try_file("x.npy", NULL), TARRY_ERR_IO, "cannot read");
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_IO, "x.npy: cannot replace");
    ASSERT(S_ISFIFO(status_of("x.npy").st_mode));
}

FILE_TEST(arrays_can_be_saved_over_the_file_that_they_came_from) {
    FOR_EVERY_FORMAT (path) {
        ASSERT_OK(save_one(*path, COUNTING(TARRY_U8, 3), NULL));
        tarry_array *x = load(*path, NULL);
        ASSERT_OK(save_one(*path, EVERY(x, -1), NULL));
        ASSERT_ARRAY(x, "(3,)", 0, 1, 2);
        ASSERT_ARRAY(load(*path, NULL), "(3,)", 2, 1, 0);
    }
}

FILE_TEST(a_save_follows_links_and_keeps_permissions) {
    umask(022);
    ASSERT(mkdir("d", 0700) == 0 && symlink("d/link", "x.npy") == 0);
    ASSERT(symlink("real", "d/link") == 0);
    ASSERT_OK(save_one("x.npy", SCALAR(TARRY_U8, 1), NULL));
    ASSERT_EQ(status_of("d/real").st_mode, S_IFREG | 0644);
    ASSERT(chmod("d/real", 0660) == 0);
    ASSERT_OK(save_one("x.npy", SCALAR(TARRY_U8, 2), NULL));
    ASSERT_EQ(status_of("d/real").st_mode, S_IFREG | 0660);
    ASSERT(S_ISLNK(status_of("x.npy").st_mode));
    ASSERT_ARRAY(load("d/real", NULL), "()", 2);

    ASSERT(symlink("loop.npy", "loop.npy") == 0);
    ASSERT_ERROR(save_one("loop.npy", SCALAR(TARRY_U8, 1), NULL), TARRY_ERR_IO, "follow the link");
}
