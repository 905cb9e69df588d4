/* Mappings, which hold a place in their chunk's queue. */
#include <pthread.h>

#include "tests/support/arrays.h"

static tarry_mapping *map(tarry_array *array, tarry_access access) {
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(array, access, TARRY_FOREVER, &mapping));
    return mapping;
}

ARRAY_TEST(work_pushed_during_a_write_mapping_sees_what_is_written_through_it) {
    tarry_array *x = COUNTING(TARRY_I32, 3);
    tarry_mapping *mapping = map(EVERY(x, -1), TARRY_WRITE);
    tarry_array *doubled = tarry_op_add(scope, x, x);
    ASSERT_ERROR(tarry_array_wait_to_read(doubled, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "mapping");
    int32_t *last = tarry_mapping_data(mapping);
    last[-2] = last[0] + 5;
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(doubled, "(3,)", 14, 2, 4);
}

ARRAY_TEST(read_mappings_share_and_hold_back_writers) {
    tarry_array *x = COUNTING(TARRY_I32, 2);
    tarry_mapping *first = map(x, TARRY_READ);
    tarry_mapping *second = map(x, TARRY_READ);
    ASSERT_ARRAY(x, "(2,)", 0, 1);
    ASSERT_ERROR(tarry_array_wait_to_write(x, 0), TARRY_ERR_TIMEOUT, "mapping");
    tarry_op_negative_into(scope, x, x);
    tarry_mapping_release(first);
    ASSERT_ERROR(tarry_array_wait_to_read(x, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "mapping");
    ASSERT_EQ(((int32_t *)tarry_mapping_data(second))[1], 1);
    tarry_mapping_release(second);
    ASSERT_ARRAY(x, "(2,)", 0, -1);
}

ARRAY_TEST(a_mapping_that_times_out_gives_up_its_place_and_changes_nothing) {
    tarry_array *x = ZEROS(TARRY_I32, 2);
    tarry_mapping *mapping = NULL;
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {READS(tarry_array_var(x))});
    ASSERT_ERROR(tarry_array_map(x, TARRY_OVERWRITE, 0, &mapping), TARRY_ERR_TIMEOUT, "gate");
    ASSERT_ERROR(tarry_array_map(x, TARRY_WRITE, TEST_BRIEFLY, &mapping), TARRY_ERR_TIMEOUT,
                 "gate");
    ASSERT(!mapping);
    ASSERT_ARRAY(x, "(2,)", 0, 0);
    test_gate_open(&gate);
    settled_stats();
    ASSERT(!tarry_array_is_allocated(x));
}

ARRAY_TEST(a_mapping_gives_the_mark_unless_it_overwrites_the_whole_chunk) {
    tarry_array *x = ZEROS(TARRY_U8, 2);
    tarry_mapping *mapping = NULL;
    mark_as_broken(x);
    ASSERT_ERROR(tarry_array_map(x, TARRY_WRITE, 0, &mapping), TARRY_ERR_TASK, "broken");
    ASSERT_ERROR(tarry_array_map(PART(x, 0, 1), TARRY_OVERWRITE, 0, &mapping), TARRY_ERR_TASK,
                 "broken");
    ASSERT_ERROR(tarry_array_map(x, TARRY_READ, 0, &mapping), TARRY_ERR_TASK, "broken");
    mapping = map(x, TARRY_OVERWRITE);
    memset(tarry_mapping_data(mapping), 3, 2);
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(x, "(2,)", 3, 3);
}

static void *write_and_release(void *mapping) {
    *(int32_t *)tarry_mapping_data(mapping) = 4;
    tarry_mapping_release(mapping);
    return NULL;
}

ARRAY_TEST(a_mapping_outlives_its_array_and_may_end_on_another_thread) {
    tarry_array *x = ZEROS(TARRY_I32, 2);
    tarry_mapping *mapping = map(x, TARRY_WRITE);
    tarry_array *copy = tarry_op_copy(scope, x);
    tarry_scope_drop(scope, x);
    pthread_t thread;
    ASSERT_EQ(pthread_create(&thread, NULL, write_and_release, mapping), 0);
    ASSERT_ARRAY(copy, "(2,)", 4, 0);
    ASSERT_EQ(pthread_join(thread, NULL), 0);
}
