/* The priority of a scope's work, and of a thread's. A gate keeps the one worker busy while work is
 * queued. A task of priority 1 then looks at what has run before it. */
#include "tests/support/arrays.h"

enum {
    URGENT = 2,
    SMALL = 8,
    LARGE = 1 << 16 /* an op on this stays in the window */
};

static test_gate gate;
static tarry_scope *urgent;

static tarry_array *ready_input(int64_t size) {
    tarry_array *x = tarry_op_ones(scope, &size, 1, TARRY_F32);
    ASSERT_OK(tarry_array_wait_to_read(x, TARRY_FOREVER));
    return x;
}

static void occupy_the_worker(void) {
    PUSH_GATE(&gate, engine, .name = "busy");
    test_gate_await(&gate);
}

typedef struct {
    tarry_array *first, *later;
    sem_t has_looked;
} expectation;

static tarry_error *look(tarry_task *task, void *data) {
    (void)task;
    expectation *expected = data;
    ASSERT(tarry_array_is_allocated(expected->first));
    ASSERT(!tarry_array_is_allocated(expected->later));
    sem_post(&expected->has_looked);
    return NULL;
}

/* The wait that times out empties the window. */
static void assert_only_first_runs(tarry_array *first, tarry_array *later) {
    expectation expected = {.first = first, .later = later};
    ASSERT(first && later && !tarry_array_is_allocated(first));
    ASSERT_ERROR(tarry_array_wait_to_read(first, 0), TARRY_ERR_TIMEOUT, "");
    sem_init(&expected.has_looked, 0, 0);
    PUSH(engine, .fn = look, .data = &expected, .priority = 1);
    test_gate_open(&gate);
    test_semaphore_wait(&expected.has_looked);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    sem_destroy(&expected.has_looked);
}

static void (*body_of_test)(void);

static void with_urgent_scope(void) {
    urgent = tarry_scope_open(engine);
    tarry_scope_set_priority(urgent, URGENT);
    body_of_test();
    ASSERT_OK(tarry_scope_close(urgent));
}

#define PRIORITY_TEST(name)                                                                        \
    static void name(void);                                                                        \
    TEST(name) {                                                                                   \
        body_of_test = name;                                                                       \
        with_engine((tarry_engine_options){.workers = 1, .flags = TARRY_ENGINE_NO_INLINE},         \
                    with_urgent_scope);                                                            \
    }                                                                                              \
    static void name(void)

PRIORITY_TEST(an_urgent_op_overtakes_older_ones_even_after_a_reset) {
    tarry_array *x = ready_input(SMALL);
    ASSERT_OK(tarry_scope_reset(urgent));
    occupy_the_worker();
    tarry_array *older = tarry_op_exp(scope, x);
    assert_only_first_runs(tarry_op_exp(urgent, x), older);
}

PRIORITY_TEST(a_scope_leaves_the_priority_of_its_thread_as_it_was) {
    tarry_array *x = ready_input(SMALL);
    occupy_the_worker();
    tarry_array *first = tarry_op_exp(urgent, x);
    assert_only_first_runs(first, tarry_op_exp(scope, x));
}

PRIORITY_TEST(the_steps_of_a_composed_op_and_clones_are_urgent_too) {
    tarry_array *x = ready_input(SMALL);
    occupy_the_worker();
    tarry_array *older = tarry_op_clone(scope, x);
    tarry_array *differences = tarry_op_diff(urgent, tarry_op_clone(urgent, x), x, NULL, 0, 2);
    assert_only_first_runs(differences, older);
}

PRIORITY_TEST(a_copy_of_host_data_is_urgent_too) {
    tarry_array *x = SCALAR(TARRY_I64, 3);
    occupy_the_worker();
    tarry_array *older = tarry_op_copy(scope, x);
    assert_only_first_runs(tarry_op_copy(urgent, x), older);
}

PRIORITY_TEST(an_urgent_op_overtakes_others_from_the_window) {
    tarry_array *x = ready_input(LARGE);
    occupy_the_worker();
    tarry_array *older = tarry_op_exp(scope, x);
    assert_only_first_runs(tarry_op_exp(urgent, x), older);
}

PRIORITY_TEST(an_urgent_pipeline_takes_in_only_urgent_ops) {
    tarry_array *x = ready_input(LARGE);
    uint64_t allocations = test_stats(engine).allocations;
    occupy_the_worker();
    tarry_array *temporary = tarry_op_exp(urgent, x), *fused = tarry_op_sqrt(urgent, temporary);
    tarry_scope_drop(urgent, temporary);
    assert_only_first_runs(fused, tarry_op_negative(scope, fused));
    ASSERT_EQ(test_stats(engine).allocations - allocations, 2);
}

PRIORITY_TEST(a_backward_pass_has_the_priority_of_the_scope_that_was_recorded) {
    tarry_array *x = ready_input(SMALL), *gradient = NULL;
    tarry_tape *tape = NULL;
    ASSERT_OK(tarry_tape_create(engine, &tape));
    ASSERT_OK(tarry_tape_watch(tape, x));
    tarry_scope_set_tape(urgent, tape);
    occupy_the_worker();
    tarry_array *older = tarry_op_exp(scope, x);
    tarry_array *loss = tarry_op_sum(urgent, tarry_op_sin(urgent, x), NO_DIMS, TARRY_F32, false);
    ASSERT_OK(tarry_tape_backward(tape, loss, NULL, 0));
    ASSERT_OK(tarry_tape_gradient(tape, x, &gradient));
    assert_only_first_runs(gradient, older);
    tarry_array_release(gradient);
    tarry_tape_release(tape);
}

PRIORITY_TEST(a_graph_runs_at_the_priority_of_its_scope) {
    tarry_graph *graph = NULL;
    const char *in = "x", *out = "y";
    ASSERT_OK(tarry_graph_create(engine, NULL, &graph));
    ASSERT_OK(tarry_graph_add_input(graph, in, TARRY_F32, NULL, TARRY_ANY_NDIM));
    ASSERT_OK(tarry_graph_add_op(graph, tarry_table_find("exp"),
                                 &(tarry_graph_links){sizeof(tarry_graph_links), &in, 1, &out, 1},
                                 NULL, NULL, 0));
    tarry_array *x = ready_input(LARGE), *y = NULL;
    occupy_the_worker();
    tarry_array *older = tarry_op_exp(scope, x);
    ASSERT(
        tarry_graph_run(urgent, graph, &(tarry_graph_feed){in, x}, 1, &out, 1, TARRY_FOREVER, &y));
    assert_only_first_runs(y, older);
    tarry_graph_release(graph);
}

PRIORITY_TEST(the_default_holds_for_calls_without_a_scope_but_not_over_a_scope_s_own) {
    tarry_array *x = ready_input(SMALL), *copy = ZEROS(TARRY_F32, SMALL), *clone = NULL;
    tarry_scope_set_priority(urgent, 0);
    occupy_the_worker();
    ASSERT_EQ(tarry_set_default_priority(URGENT), 0);
    tarry_array *calm = tarry_op_exp(urgent, x);
    ASSERT_OK(tarry_array_clone(tarry_op_exp(scope, x), &clone));
    ASSERT_OK(tarry_array_copy(copy, clone));
    ASSERT_EQ(tarry_set_default_priority(0), URGENT);
    assert_only_first_runs(copy, calm);
    tarry_array_release(clone);
}
