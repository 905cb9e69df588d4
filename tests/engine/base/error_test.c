/* Errors: their text, their payloads and their lifetime. */
#include "engine/base/error.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

static void count_destruction(void *counter) {
    ++*(int *)counter;
}

static tarry_error *error_with_counter(int *counter) {
    return tarry_error_create_with_payload(TARRY_ERR_TASK, "raised", counter, count_destruction);
}

TEST(null_is_success) {
    ASSERT_EQ(tarry_error_code(NULL), TARRY_OK);
    ASSERT_STR_EQ(tarry_error_message(NULL), "");
    ASSERT(!tarry_error_payload(NULL, NULL));
    ASSERT(!tarry_error_retain(NULL));
    tarry_error_release(NULL);
}

TEST(a_message_is_copied_and_never_taken_as_a_format) {
    char text[] = "100%s of %n";
    tarry_error *error = tarry_error_create(TARRY_ERR_IO, text);
    text[0] = 'x';
    error = tarry__error_wrap(error, "load");
    ASSERT_ERROR(error, TARRY_ERR_IO, "load: 100%s of %n");
}

TEST(a_missing_message_is_empty) {
    tarry_error *error = tarry_error_create(TARRY_ERR_IO, NULL);
    ASSERT_STR_EQ(tarry_error_message(error), "");
    tarry_error_release(error);
}

TEST(an_error_cannot_claim_success) {
    ASSERT_ERROR(tarry_error_create(TARRY_OK, "odd"), TARRY_ERR_TASK, "odd");
}

TEST(a_long_message_is_kept_whole) {
    tarry_error *error = tarry__invalid("%100000d", 7);
    ASSERT_EQ(strlen(tarry_error_message(error)), 100000);
    ASSERT_ERROR(error, TARRY_ERR_INVALID, " 7");
}

TEST(wrapping_adds_context_and_keeps_the_code_and_payload) {
    int destroyed = 0;
    tarry_error *error = tarry__error_wrap(error_with_counter(&destroyed), "task %d", 3);
    ASSERT_STR_EQ(tarry_error_message(error), "task 3: raised");
    ASSERT_EQ(tarry_error_code(error), TARRY_ERR_TASK);
    ASSERT(tarry_error_payload(error, count_destruction) == &destroyed);
    tarry_error_release(error);
    ASSERT_EQ(destroyed, 1);
}

TEST(a_payload_is_given_only_to_its_maker) {
    int destroyed = 0;
    tarry_error *error = error_with_counter(&destroyed);
    ASSERT(!tarry_error_payload(error, free));
    ASSERT(!tarry_error_payload(error, NULL));
    tarry_error_release(error);
}

TEST(a_retained_cause_outlives_its_wrapper) {
    int destroyed = 0;
    tarry_error *cause = error_with_counter(&destroyed);
    tarry_error_release(tarry__error_wrap(tarry_error_retain(cause), "task"));
    ASSERT_EQ(destroyed, 0);
    ASSERT_ERROR(cause, TARRY_ERR_TASK, "raised");
    ASSERT_EQ(destroyed, 1);
}

TEST(the_out_of_memory_error_survives_every_release) {
    tarry_error_release(tarry_error_retain(tarry__no_memory()));
    ASSERT_ERROR(tarry__error_wrap(tarry__no_memory(), "push"), TARRY_ERR_NO_MEMORY, "push: out");
    ASSERT_ERROR(tarry__no_memory(), TARRY_ERR_NO_MEMORY, "out of memory");
}

static void share_then_release(void *error) {
    for (int round = 0; round < 100000; round++)
        ASSERT_ERROR(tarry_error_retain(error), TARRY_ERR_TASK, "raised");
    tarry_error_release(error);
}

TEST(a_payload_shared_by_threads_is_destroyed_once) {
    enum {
        THREADS = 4
    };
    int destroyed = 0;
    tarry_error *error = error_with_counter(&destroyed);
    uv_thread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(uv_thread_create(&threads[i], share_then_release, tarry_error_retain(error)), 0);
    tarry_error_release(error);
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(uv_thread_join(&threads[i]), 0);
    ASSERT_EQ(destroyed, 1);
}
