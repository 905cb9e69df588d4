/* A user's tasks that declare arrays. */
#include "tests/support/arrays.h"

typedef struct {
    tarry_array *to, *from;
} pair;

static tarry_error *add_first_elements(tarry_task *task, void *data) {
    const pair *arrays = data;
    void *to = NULL;
    void *from = NULL;
    tarry_error *error = tarry_task_data(task, arrays->to, &to);
    if (!error)
        error = tarry_task_data(task, arrays->from, &from);
    if (!error)
        *(int32_t *)to += *(int32_t *)from;
    return error;
}

static void push_addition(pair *arrays, tarry_access access) {
    PUSH(engine, .fn = add_first_elements, .data = arrays,
         .deps = {{tarry_array_var(arrays->to), access}, READS(tarry_array_var(arrays->from))});
}

ARRAY_TEST(tasks_and_ops_take_turns_on_an_array) {
    pair arrays = {ZEROS(TARRY_I32, 2), PART(COUNTING(TARRY_I32, 4), 3, 4)};
    push_addition(&arrays, TARRY_WRITE);
    tarry_op_multiply_into(scope, arrays.to, arrays.to, arrays.from);
    push_addition(&arrays, TARRY_WRITE);
    ASSERT_ARRAY(arrays.to, "(2,)", 12, 0);
}

ARRAY_TEST(a_task_reads_zeros_from_a_lazy_array_and_leaves_it_lazy) {
    pair arrays = {SCALAR(TARRY_I32, 5), ZEROS(TARRY_I32, 2)};
    push_addition(&arrays, TARRY_WRITE);
    ASSERT_ARRAY(arrays.to, "()", 5);
    ASSERT(!tarry_array_is_allocated(arrays.from));
}

ARRAY_TEST(overwriting_part_of_a_clone_keeps_the_rest_and_the_original) {
    tarry_array *original = COUNTING(TARRY_I32, 3);
    tarry_array *clone = tarry_op_clone(scope, original);
    pair arrays = {PART(clone, 1, 2), SCALAR(TARRY_I32, 5)};
    push_addition(&arrays, TARRY_OVERWRITE);
    ASSERT_ARRAY(clone, "(3,)", 0, 6, 2);
    ASSERT_ARRAY(original, "(3,)", 0, 1, 2);
}

ARRAY_TEST(a_task_gets_no_data_that_it_did_not_declare) {
    pair arrays = {ZEROS(TARRY_I32, 1), ZEROS(TARRY_I32, 2)};
    PUSH(engine, .fn = add_first_elements, .data = &arrays, .name = "addition",
         .deps = {WRITES(tarry_array_var(arrays.to))});
    ASSERT_ERROR(tarry_array_wait_to_read(arrays.to, TARRY_FOREVER), TARRY_ERR_INVALID,
                 "'addition' did not name the array of shape (2,)");
}

static tarry_error *write_and_try_to_read(tarry_task *task, void *array) {
    (void)task;
    uint8_t byte = 4;
    ASSERT_ERROR(tarry_array_read(array, &byte, 1, TARRY_FOREVER), TARRY_ERR_DEADLOCK, "read");
    return tarry_array_write(array, &byte, 1);
}

ARRAY_TEST(a_task_may_queue_a_write_to_its_own_array_but_not_wait_for_it) {
    tarry_array *x = ZEROS(TARRY_U8, 1);
    PUSH(engine, .fn = write_and_try_to_read, .data = x, .deps = {WRITES(tarry_array_var(x))});
    settled_stats();
    ASSERT_ARRAY(x, "(1,)", 4);
}
