/* A process that has closed its standard descriptors, as a daemon does. Each case is a child. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/faults/fixtures.h"
#include "tests/support/scratch.h"

static void close_stdio(void) {
    for (int each = 0; each <= STDERR_FILENO; each++)
        close(each);
}

static void assert_still_closed(void *unused) {
    (void)unused;
    for (int each = 0; each <= STDERR_FILENO; each++)
        ASSERT_EQ(fcntl(each, F_GETFD), -1);
}

static void use_descriptors(void *unused) {
    (void)unused;
    close_stdio();
    tarry_engine *engine = ENGINE(.workers = 2, .flags = TARRY_ENGINE_HOST_QUEUE);
    assert_still_closed(NULL);
    ASSERT_OK(tarry_trace_start(engine, "trace.json"));
    assert_still_closed(NULL);
    tarry_array *array = full_vector(engine, MIB, 1);
    ASSERT_OK(tarry_file_save(engine, "a.npy", NULL, &array, 1, NULL, NULL));
    tarry_file *file = NULL;
    ASSERT_OK(tarry_file_open(engine, "a.npy", 0, &file));
    assert_still_closed(NULL);
    tarry_file_release(file);
    tarry_array_release(array);
    ASSERT_OK(tarry_trace_stop(engine));
    test_engine_finish(engine);
}

TEST(no_descriptor_of_ours_takes_the_place_of_a_closed_standard_one) {
    test_enter_scratch_folder();
    assert_exits_with(start_child(use_descriptors, NULL), 0);
}

#ifndef TARRY_SANITIZE /* see test_fork */

static void only_close(void *unused) {
    (void)unused;
    close_stdio();
}

static void fork_around_closing(void *unused) {
    (void)unused;
    tarry_engine *engine = ENGINE(.workers = 1);
    assert_exits_with(start_child(only_close, NULL), 0);
    close_stdio();
    assert_exits_with(start_child(assert_still_closed, NULL), 0);
    test_engine_finish(engine);
}

TEST(a_child_exits_cleanly_whether_they_were_closed_before_or_after_the_fork) {
    assert_exits_with(start_child(fork_around_closing, NULL), 0);
}

#endif
