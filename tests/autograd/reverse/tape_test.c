/* A tape's passes, seeds and results. */
#include <pthread.h>

#include "tests/autograd/taped.h"

/* Mooncake 1238 and 1207. */
TAPE_TEST(a_second_pass_gives_the_same_and_leaves_the_first_result_alone) {
    tarry_array *x = watched(VECTOR(1, 2)), *y = times(x, x), *first = NULL;
    tarry_op_multiply_into(scope, PART(y, 0, 1), PART(y, 0, 1), PART(x, 1, 2));
    ASSERT_OK(backward(y, TARRY_BACKWARD_KEEP));
    ASSERT_OK(tarry_tape_gradient(tape, x, &first));
    ASSERT_OK(backward(y, TARRY_BACKWARD_KEEP));
    ASSERT_ARRAY(gradient_of(x), "(2,)", 4, 5);
    ASSERT_OK(backward(tarry_op_add(scope, y, y), 0));
    ASSERT_ARRAY(gradient_of(x), "(2,)", 8, 10);
    ASSERT_ARRAY(first, "(2,)", 4, 5);
    tarry_array_release(first);
    ASSERT_ERROR(backward(y, 0), TARRY_ERR_INVALID, "TARRY_BACKWARD_KEEP");
    ASSERT_ERROR(tarry_tape_watch(tape, y), TARRY_ERR_INVALID, "make a new tape");
}

TAPE_TEST(results_are_independent_of_each_other_and_of_the_seed) {
    tarry_array *a = watched(VECTOR(1, 2)), *b = watched(VECTOR(3, 4)), *seed = VECTOR(5, 6);
    ASSERT_OK(tarry_tape_backward(tape, tarry_op_add(scope, a, b), seed, 0));
    tarry_array *changed = NULL;
    ASSERT_OK(tarry_tape_gradient(tape, a, &changed));
    tarry_op_add_into(scope, changed, changed, changed);
    tarry_array_release(changed);
    tarry_op_copy_into(scope, seed, SCALAR(TARRY_F64, 0));
    ASSERT_ARRAY(gradient_of(a), "(2,)", 5, 6);
    ASSERT_ARRAY(gradient_of(b), "(2,)", 5, 6);
}

TAPE_TEST(a_seed_may_be_the_output_or_a_view_or_of_another_dtype) {
    tarry_array *x = watched(VECTOR(1, 2)), *y = times(x, x);
    ASSERT_OK(tarry_tape_backward(tape, y, y, TARRY_BACKWARD_KEEP));
    ASSERT_ARRAY(gradient_of(x), "(2,)", 2, 16);
    ASSERT_OK(tarry_tape_backward(tape, y, EVERY(x, -1), TARRY_BACKWARD_KEEP));
    ASSERT_ARRAY(gradient_of(x), "(2,)", 4, 4);
    ASSERT_OK(tarry_tape_backward(tape, x, PART(COUNTING(TARRY_I8, 3), 1, 3), 0));
    ASSERT_ARRAY(gradient_of(x), "(2,)", 1, 2);
    ASSERT_ARRAY(y, "(2,)", 1, 4);
}

TAPE_TEST(what_the_output_does_not_depend_on_has_zeros) {
    tarry_array *x = watched(VECTOR(1, 2)), *unused = watched(VECTOR(3));
    ASSERT_OK(backward(times(x, tarry_op_stop_gradient(scope, x)), TARRY_BACKWARD_KEEP));
    ASSERT_ARRAY(gradient_of(x), "(2,)", 1, 2);
    ASSERT_ARRAY(gradient_of(unused), "(1,)", 0);
    ASSERT_OK(backward(VECTOR(1), 0));
    ASSERT_ARRAY(gradient_of(x), "(2,)", 0, 0);
}

TAPE_TEST(the_backward_pass_returns_while_the_forward_pass_is_held_up) {
    tarry_array *x = VECTOR(1, 2);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    watched(x);
    tarry_array *y = times(x, x);
    tarry_op_multiply_into(scope, PART(y, 0, 1), PART(y, 0, 1), PART(x, 1, 2));
    ASSERT_OK(backward(y, 0));
    tarry_array *gradient = gradient_of(x);
    ASSERT_ERROR(tarry_array_wait_to_read(gradient, 0), TARRY_ERR_TIMEOUT, "");
    test_gate_open(&gate);
    ASSERT_ARRAY(gradient, "(2,)", 4, 5);
}

enum {
    THREADS = 4,
    ROUNDS = 50
};

static void *differentiate_often(void *weights) {
    for (int round = 0; round < ROUNDS; round++) {
        tarry_tape *own = NULL;
        tarry_array *gradient = NULL;
        tarry_scope *in = tarry_scope_open(engine);
        ASSERT_OK(tarry_tape_create(engine, &own));
        tarry_scope_set_tape(in, own);
        ASSERT_OK(tarry_tape_watch(own, weights));
        tarry_array *y = tarry_op_multiply(in, weights, weights);
        tarry_op_multiply_into(in, y, y, tarry_scope_scalar(in, round, TARRY_F64));
        ASSERT_OK(tarry_tape_backward(own, tarry_op_slice(in, y, 0, 1, 2, 1), NULL, 0));
        ASSERT_OK(tarry_tape_gradient(own, weights, &gradient));
        assert_numbers(in, gradient, "(2,)", NUMBERS(0, 6 * round));
        tarry_array_release(gradient);
        tarry_tape_release(own);
        ASSERT_OK(tarry_scope_close(in));
    }
    return NULL;
}

ARRAY_TEST(threads_with_separate_tapes_share_weights) {
    tarry_array *weights = VECTOR(2, 3);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(pthread_create(&threads[i], NULL, differentiate_often, weights), 0);
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(pthread_join(threads[i], NULL), 0);
}

TAPE_TEST(bad_arguments_are_refused_and_leave_the_tape_usable) {
    tarry_array *x = watched(VECTOR(1, 2)), *y = times(x, x), *out = NULL;
    tarry_array *integers = ZEROS(TARRY_I32, 1);
    ASSERT_ERROR(tarry_tape_create(engine, NULL), TARRY_ERR_INVALID, "out");
    ASSERT_ERROR(tarry_tape_watch(NULL, x), TARRY_ERR_INVALID, "tape is NULL");
    ASSERT_ERROR(tarry_tape_watch(tape, NULL), TARRY_ERR_INVALID, "array");
    ASSERT_ERROR(tarry_tape_watch(tape, integers), TARRY_ERR_INVALID, "int32");
    ASSERT_ERROR(tarry_tape_watch_tree(tape, NULL), TARRY_ERR_INVALID, "tree");
    ASSERT_ERROR(tarry_tape_gradient(tape, x, &out), TARRY_ERR_INVALID, "no backward pass");
    ASSERT_ERROR(tarry_tape_backward(tape, NULL, NULL, 0), TARRY_ERR_INVALID, "output");
    ASSERT_ERROR(tarry_tape_backward(tape, y, NULL, 0), TARRY_ERR_INVALID, "needs a seed");
    ASSERT_ERROR(tarry_tape_backward(tape, y, VECTOR(1), 0), TARRY_ERR_INVALID, "shape (1,)");
    ASSERT_ERROR(tarry_tape_backward(tape, y, y, 8), TARRY_ERR_INVALID, "unknown flags");
    ASSERT_ERROR(tarry_tape_backward(tape, integers, NULL, 0), TARRY_ERR_INVALID, "int32");
    ASSERT_OK(backward(y, 0));
    ASSERT_ERROR(tarry_tape_gradient(tape, y, &out), TARRY_ERR_INVALID, "not watched");
    ASSERT_ERROR(tarry_tape_gradient(tape, x, NULL), TARRY_ERR_INVALID, "out");
    ASSERT_ARRAY(gradient_of(x), "(2,)", 2, 4);
}

TAPE_TEST(another_engine_is_refused) {
    workspace other = open_workspace(1);
    tarry_array *foreign = tarry_scope_scalar(other.scope, 1, TARRY_F64);
    tarry_array *x = watched(SCALAR(TARRY_F64, 1));
    ASSERT_ERROR(tarry_tape_watch(tape, foreign), TARRY_ERR_INVALID, "engine");
    ASSERT_ERROR(tarry_tape_backward(tape, foreign, NULL, 0), TARRY_ERR_INVALID, "engine");
    ASSERT_ERROR(tarry_tape_backward(tape, x, foreign, 0), TARRY_ERR_INVALID, "engine");
    ASSERT(!times(x, foreign));
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID, "engine");
    tarry_scope_set_tape(other.scope, tape);
    ASSERT_ERROR(tarry_scope_reset(other.scope), TARRY_ERR_INVALID, "engine");
    close_workspace(other);
}
