/* Opening and loading, whatever the format. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "ndarray/core/crew.h"
#include "tests/ndarray/formats/files.h"

FILE_TEST(the_content_tells_the_format) {
    FOR_EVERY_FORMAT (path) {
        ASSERT_OK(save_one(*path, SCALAR(TARRY_U8, 7), NULL));
        ASSERT(rename(*path, "y.npz") == 0);
        tarry_file *file = open_file("y.npz");
        ASSERT_EQ(tarry_file_format(file), TARRY_FORMAT_NPY + (path - every_format));
        tarry_file_release(file);
    }
}

FILE_TEST(a_file_cut_anywhere_is_refused) {
    FOR_EVERY_FORMAT (path) {
        ASSERT_OK(save_one(*path, COUNTING(TARRY_F32, 3), NULL));
        bool ends_in_newline = strstr(*path, ".json");
        for (off_t size = status_of(*path).st_size - ends_in_newline; size-- > 0;) {
            ASSERT(truncate(*path, size) == 0);
            ASSERT_ERROR(try_file(*path, NULL), TARRY_ERR_FORMAT, "");
        }
    }
}

FILE_TEST(what_is_no_array_file_is_named) {
    ASSERT_ERROR(try_file("gone", NULL), TARRY_ERR_IO, "No such file");
    ASSERT_ERROR(try_file(".", NULL), TARRY_ERR_IO, "a directory");
    ASSERT(mkfifo("pipe", 0600) == 0);
    ASSERT_ERROR(try_file("pipe", NULL), TARRY_ERR_IO, "not a regular file");
    static const char *const cases[][2] = {{"", "empty"},
                                           {"\x80\4\x95 and so on", "a pickle"},
                                           {"version https://git-lfs", "Git LFS"},
                                           {"```json\n{}\n```", "not npy"},
                                           {"1,2,3\n4,5,6\n", "not npy"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        put_text("x", cases[i][0]);
        ASSERT_ERROR(try_file("x", NULL), TARRY_ERR_FORMAT, cases[i][1]);
    }
}

FILE_TEST(a_bad_call_is_refused) {
    tarry_array *x = SCALAR(TARRY_U8, 7), *loaded = x;
    ASSERT_OK(tarry_file_save(engine, "x.npz", NULL, ARRAYS(x, x), NULL, NULL));
    ASSERT_ERROR(tarry_array_load(engine, "x.npz", 0, &loaded), TARRY_ERR_INVALID, "2 entries");
    ASSERT(!loaded);
    ASSERT_ERROR(try_file("x.npz", "w"), TARRY_ERR_INVALID, "no entry is named 'w'");
    ASSERT_ERROR(tarry_array_load(engine, "x.npz", 8, &loaded), TARRY_ERR_INVALID, "flags");
    ASSERT_ERROR(tarry_array_load(engine, NULL, 0, &loaded), TARRY_ERR_INVALID, "path is NULL");
    ASSERT_ERROR(tarry_file_load(NULL, "w", &loaded), TARRY_ERR_INVALID, "file is NULL");
    ASSERT(!tarry_file_at(NULL, 0) && !tarry_file_find(NULL, "w"));
}

static void occupy_workers(test_gate gates[2]) {
    for (int i = 0; i < 2; i++) {
        PUSH_GATE(&gates[i], engine, .name = "busy");
        test_gate_await(&gates[i]);
    }
}

static void free_workers(test_gate gates[2]) {
    test_gate_open(&gates[0]);
    test_gate_open(&gates[1]);
}

FILE_TEST(a_load_has_its_values_and_no_descriptor_while_every_worker_is_busy) {
    static test_gate gates[2];
    tarry_array *x = COUNTING(TARRY_I32, 600000), *loaded[4];
    FOR_EVERY_FORMAT (path)
        ASSERT_OK(save_one(*path, x, NULL));
    occupy_workers(gates);
    int descriptors = count_files("/proc/self/fd");
    FOR_EVERY_FORMAT (path) {
        loaded[path - every_format] = load(*path, NULL);
        ASSERT_OK(tarry_array_wait_to_read(loaded[path - every_format], 0));
        ASSERT(open_flags || truncate(*path, 0) == 0);
    }
    ASSERT_EQ(count_files("/proc/self/fd"), descriptors);
    free_workers(gates);
    for (int i = 0; i < 4; i++)
        assert_same(loaded[i], x);
}

static tarry_error *meet(tarry__crew *crew, void *barrier, size_t piece) {
    (void)crew, (void)piece;
    pthread_barrier_wait(barrier);
    return NULL;
}

static tarry_error *go_on_until_stopped(tarry__crew *crew, void *data, size_t piece) {
    (void)data, (void)piece;
    tarry_error *error = NULL;
    while (!(error = tarry__crew_check(crew)))
        sched_yield();
    return error;
}

static tarry_error *interrupt(void *data) {
    (void)data;
    return tarry_error_create(TARRY_ERR_CANCELLED, "Ctrl-C");
}

FILE_TEST(reading_is_parallel_without_workers_and_can_be_interrupted) {
    static test_gate gates[2];
    pthread_barrier_t barrier;
    ASSERT_EQ(pthread_barrier_init(&barrier, NULL, 2), 0);
    occupy_workers(gates);
    ASSERT_OK(tarry__crew_run(engine, meet, &barrier, 2, 2));
    free_workers(gates);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    pthread_barrier_destroy(&barrier);
    ASSERT_OK(tarry_engine_set_interrupt(engine, interrupt, NULL));
    ASSERT_ERROR(tarry__crew_run(engine, go_on_until_stopped, NULL, 5, 2), TARRY_ERR_CANCELLED,
                 "Ctrl-C");
}

static tarry_error *load_and_read(tarry_task *task, void *values) {
    (void)task;
    tarry_array *array = NULL;
    tarry_error *error = tarry_array_load(engine, "x.npz", open_flags, &array);
    if (!error)
        error = tarry_array_read(array, values, 3, 0);
    tarry_array_release(array);
    return error;
}

FILE_TEST(a_task_may_load) {
    char values[3];
    ASSERT_OK(save_one("x.npz", COUNTING(TARRY_U8, 3), NULL));
    ASSERT_OK(tarry_push(engine, load_and_read, values, NULL, 0, NULL));
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT(memcmp(values, "\0\1\2", 3) == 0);
}

static void load_under_a_limit(void) {
    tarry_array *x = ZEROS(TARRY_U8, 600), *loaded[2];
    ASSERT_OK(tarry_file_save(engine, "x.npz", NAMES("a", "b"), ARRAYS(x, x), NULL, NULL));
    tarry_file *file = open_file("x.npz");
    ASSERT_ERROR(tarry_file_load_many(file, NAMES("a", "b"), 2, loaded), TARRY_ERR_NO_MEMORY,
                 "entry 'b'");
    ASSERT(!loaded[0] && !loaded[1]);
    assert_same(load_from(file, "b"), x);
    tarry_file_release(file);
}

TEST(entries_that_do_not_fit_fail_the_call_and_keep_no_memory) {
    test_enter_scratch_folder();
    with_engine((tarry_engine_options){.memory_limit = 1000}, load_under_a_limit);
}

static void set_time(const char *path, time_t seconds) {
    ASSERT(utimensat(AT_FDCWD, path, (struct timespec[]){{seconds, 0}, {seconds, 0}}, 0) == 0);
}

static void save_long_ago(const char *path, tarry_array *array) {
    ASSERT_OK(save_one(path, array, NULL));
    set_time(path, 1000);
}

FILE_TEST(a_deferred_load_reads_the_file_that_was_opened) {
    static test_gate gates[2];
    open_flags |= TARRY_FILE_DEFER;
    save_long_ago("x.npz", COUNTING(TARRY_F32, 2));
    save_long_ago("y.npz", SCALAR(TARRY_U8, 7));
    occupy_workers(gates);
    tarry_array *x = load("x.npz", NULL);
    ASSERT(!tarry_array_is_allocated(x));
    ASSERT(rename("y.npz", "x.npz") == 0);
    free_workers(gates);
    ASSERT_ARRAY(x, "(2,)", 0, 1);
}

FILE_TEST(a_file_that_is_changed_in_place_fails_later_loads) {
    static test_gate gates[2];
    save_long_ago("x.npy", COUNTING(TARRY_BOOL, 100));
    tarry_file *file = open_file("x.npy");
    occupy_workers(gates);
    open_flags |= TARRY_FILE_DEFER;
    tarry_array *deferred = load("x.npy", NULL), *array = NULL;
    put_bytes("x.npy", "r+", BYTES("\x93"));
    ASSERT_ERROR(tarry_file_load(file, "arr_0", &array), TARRY_ERR_IO, "the file has changed");
    free_workers(gates);
    ASSERT_ERROR(tarry_array_wait_to_read(deferred, TARRY_FOREVER), TARRY_ERR_IO,
                 "x.npy: entry 'arr_0': the file has changed");
    tarry_file_release(file);
}

FILE_TEST(a_file_whose_time_might_hide_a_change_is_not_deferred) {
    static test_gate gates[2];
    open_flags |= TARRY_FILE_DEFER;
    ASSERT_OK(save_one("x.npz", COUNTING(TARRY_F32, 2), NULL));
    set_time("x.npz", time(NULL) + 1000);
    occupy_workers(gates);
    ASSERT_OK(tarry_array_wait_to_read(load("x.npz", NULL), 0));
    free_workers(gates);
}

static tarry_error *free_workers_once(void *gates) {
    static bool freed;
    if (!freed)
        free_workers(gates);
    freed = true;
    return NULL;
}

FILE_TEST(opening_waits_for_deferred_loads_to_give_descriptors_back) {
    static test_gate gates[2];
    open_flags |= TARRY_FILE_DEFER;
    save_long_ago("x.npy", COUNTING(TARRY_BOOL, 2));
    occupy_workers(gates);
    ASSERT_OK(tarry_engine_set_interrupt(engine, free_workers_once, gates));
    struct rlimit former;
    ASSERT(getrlimit(RLIMIT_NOFILE, &former) == 0);
    ASSERT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, former.rlim_max}) == 0);
    tarry_array *last = NULL;
    for (int i = 0; i < 200; i++)
        last = load("x.npy", NULL);
    ASSERT(setrlimit(RLIMIT_NOFILE, &former) == 0);
    ASSERT_ARRAY(last, "(2,)", 0, 1);
}

FILE_TEST(writing_a_mapped_array_copies_it_alone) {
    ASSERT_OK(tarry_file_save(
        engine, "x.safetensors", NAMES("flags", "a", "b"),
        ARRAYS(ZEROS(TARRY_BOOL, 3), ZEROS(TARRY_F32, 4), ZEROS(TARRY_F64, 100)), NULL, NULL));
    tarry_array *one = SCALAR(TARRY_F32, 1);
    tarry_stats before = settled_stats();
    tarry_file *file = open_file("x.safetensors");
    tarry_array *a = load_from(file, "a");
    load_from(file, "flags");
    load_from(file, "b");
    tarry_file_release(file);
    ASSERT_EQ(settled_stats().allocations - before.allocations, open_flags ? 0 : 3);
    ASSERT_OK(tarry_array_copy(PART(a, 1, 2), one));
    ASSERT_EQ(settled_stats().cow_copied_bytes - before.cow_copied_bytes, open_flags ? 16 : 0);
    ASSERT_ARRAY(a, "(4,)", 0, 1, 0, 0);
    ASSERT_ARRAY(load("x.safetensors", "a"), "(4,)", 0, 0, 0, 0);
}
