/* When a run waits, when it does not, and what ends it early. */
#include "tests/faults/fixtures.h"
#include "tests/graph/probe.h"

ARRAY_TEST(a_run_returns_while_its_feed_and_its_weight_are_held) {
    tarry_graph *graph = graph_of(NAMES("x"), NOTHING);
    tarry_graph *body = graph_of(NAMES("row"), NAMES("item"));
    tarry_array *x = COUNTING(TARRY_F32, 3), *w = SCALAR(TARRY_F32, 2);
    WEIGHT(graph, "w", w);
    NODE(graph, "precomputed", "square", "w");
    NODE(body, "item", "add", "row", "precomputed");
    add_scan(graph, LINKS(NAMES("x"), NAMES("y")), body, 1);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x)), WRITES(tarry_array_var(w))});
    tarry_array *y = compute(graph, "y", FEEDS({"x", x}));
    tarry_graph_release(graph);
    ASSERT_ERROR(tarry_array_wait_to_read(y, 0), TARRY_ERR_TIMEOUT, "");
    test_gate_open(&gate);
    ASSERT_ARRAY(y, "(3,)", 4, 5, 6);
}

static pthread_barrier_t meeting;

static void meet(void) {
    pthread_barrier_wait(&meeting);
}

/* Neither kernel can end before the other has begun. */
ARRAY_TEST(independent_branches_run_in_parallel) {
    register_probe();
    probe.on_kernel = meet;
    ASSERT_EQ(pthread_barrier_init(&meeting, NULL, 2), 0);
    tarry_graph *graph = graph_of(NAMES("x"), NOTHING);
    NODE(graph, "left", "probe", "x");
    NODE(graph, "right", "probe", "x");
    NODE(graph, "y", "add", "left", "right");
    ASSERT_ARRAY(compute(graph, "y", FEEDS({"x", SCALAR(TARRY_F32, 2)})), "()", 4);
    tarry_graph_release(graph);
}

/* Defines flat, which is x with its first two axes merged. */
static void add_flattening(tarry_graph *graph) {
    NODE(graph, "rows", "take", "shape", "first");
    NODE(graph, "columns", "take", "shape", "second");
    NODE(graph, "merged", "multiply", "rows", "columns");
    NODE(graph, "target", "concat", "merged", "rest");
    add_reshape(graph, "flat", "minus", "target");
}

typedef struct {
    tarry_graph *graph;
    tarry_array *x, *outputs[2];
} flattening;

/* With a timeout of 0, any wait would be an error. */
static tarry_error *flatten(tarry_task *task, void *data) {
    flattening *job = data;
    tarry_graph_run(scope, job->graph, FEEDS({"x", job->x}), NAMES("flat", "flat in body"),
                    task ? TARRY_FOREVER : 0, job->outputs);
    ASSERT_OK(tarry_scope_error(scope));
    return NULL;
}

enum {
    PLAINLY,
    WITHOUT_INLINING,
    WHILE_TRACING,
    IN_A_TASK,
    WAYS
};

/* The only worker is taken, by the gate or by the run itself. */
TEST_LOOP(arithmetic_on_shapes_causes_no_wait, WAYS) {
    engine =
        ENGINE(.workers = 1,
               .flags = _i == WITHOUT_INLINING || _i == IN_A_TASK ? TARRY_ENGINE_NO_INLINE : 0);
    scope = tarry_scope_open(engine);
    flattening job = {.graph = graph_of(NAMES("x"), NOTHING), .x = COUNTING(TARRY_F32, 2, 2, 1)};
    WEIGHT(job.graph, "first", ARRAY(TARRY_I64, DIMS(1), 0));
    WEIGHT(job.graph, "second", ARRAY(TARRY_I32, DIMS(1), 1));
    WEIGHT(job.graph, "rest", ARRAY(TARRY_I64, DIMS(1), -1));
    NODE(job.graph, "minus", "negative", "x");
    NODE(job.graph, "shape", "shape_of", "minus");
    NODE(job.graph, "is_tall", "greater", "rows", "first");
    add_flattening(job.graph);
    tarry_graph *body = graph_of(NOTHING, NAMES("flat"));
    add_flattening(body);
    add_if(job.graph, LINKS(NAMES("is_tall"), NAMES("flat in body")), body,
           graph_of(NOTHING, NAMES("x")));
    settled_stats();
    if (_i == WHILE_TRACING)
        ASSERT_OK(tarry_trace_start(engine, "/dev/null"));

    test_gate gate;
    test_gate_push(&gate, engine, _i == IN_A_TASK,
                   (test_task){.deps = {WRITES(tarry_array_var(job.x))}});
    test_gate_await(&gate);
    if (_i == IN_A_TASK) {
        PUSH(engine, .fn = flatten, .data = &job);
        test_run_ready_tasks(engine);
    } else {
        flatten(NULL, &job);
    }
    test_gate_open(&gate);
    ASSERT_ARRAY(job.outputs[0], "(4, 1)", 0, -1, -2, -3);
    ASSERT_ARRAY(job.outputs[1], "(4, 1)", 0, -1, -2, -3);
    tarry_graph_release(job.graph);
    close_workspace((workspace){engine, scope});
}

/* y is x after the op in each round, for as long as the condition that is fed holds. */
static tarry_graph *repeating(const char *op, const char *limit, const char *condition) {
    tarry_graph *graph = graph_of(NAMES("x", limit ? limit : condition), NOTHING);
    tarry_graph *body = graph_of(NAMES("round", "go", "state"), NAMES("go", "next"));
    NODE(body, "next", op, "state");
    add_loop(graph, LINKS(NAMES(limit, condition, "x"), NAMES("y")), body);
    return graph;
}

/* Gives the error of a run of `repeating`, in which x is 1 and "go" is that array. */
static tarry_error *repeat(tarry_graph *graph, tarry_array *go, int64_t timeout) {
    tarry_scope *own = tarry_scope_open(engine);
    tarry_array *y = NULL;
    tarry_graph_run(own, graph, FEEDS({"x", tarry_scope_scalar(own, 1, TARRY_F32)}, {"go", go}),
                    NAMES("y"), timeout, &y);
    return tarry_scope_close(own);
}

ARRAY_TEST(a_timeout_ends_an_endless_loop_and_a_wait_for_a_condition) {
    tarry_graph *graph = repeating("negative", NULL, "go");
    tarry_array *go = SCALAR(TARRY_BOOL, 1);
    ASSERT_ERROR(repeat(graph, go, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "computing 'y' by loop");
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(go))});
    ASSERT_ERROR(repeat(graph, go, 0), TARRY_ERR_TIMEOUT, "reading the condition");
    ASSERT_ERROR(repeat(graph, go, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "'gate'");
    test_gate_open(&gate);
    tarry_graph_release(graph);
}

ARRAY_TEST(a_timeout_ends_the_wait_of_an_op_whose_shape_needs_data) {
    tarry_graph *graph = graph_of(NAMES("x", "go"), NOTHING);
    NODE(graph, "y", "nonzero", "go");
    tarry_array *go = ZEROS(TARRY_BOOL, 3);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(go))});
    ASSERT_ERROR(repeat(graph, go, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "computing 'y'");
    test_gate_open(&gate);
    ASSERT_OK(repeat(graph, go, TARRY_FOREVER));
    tarry_graph_release(graph);
}

/* A view queues nothing, so this loop never blocks. */
TEST(the_interrupt_check_ends_an_endless_loop) {
    engine = ENGINE(.workers = 1);
    scope = tarry_scope_open(engine);
    tarry_graph *graph = repeating("flip", NULL, "go");
    fail_when_blocked(engine);
    ASSERT_ERROR(repeat(graph, SCALAR(TARRY_BOOL, 1), TARRY_FOREVER), TARRY_ERR_TASK, "blocked");
    tarry_graph_release(graph);
    close_workspace((workspace){engine, scope});
}

static void meet_at_the_first_call(void) {
    if (probe.calls == 1)
        meet();
}

static void *repeat_until_closed(void *graph) {
    ASSERT_ERROR(repeat(graph, SCALAR(TARRY_BOOL, 1), TARRY_FOREVER), TARRY_ERR_CLOSED, "clos");
    return NULL;
}

TEST(closing_the_engine_ends_an_endless_loop) {
    engine = ENGINE(.workers = 2);
    scope = tarry_scope_open(engine);
    register_probe();
    probe.on_call = meet_at_the_first_call;
    ASSERT_EQ(pthread_barrier_init(&meeting, NULL, 2), 0);
    tarry_graph *graph = repeating("probe", NULL, "go");
    pthread_t thread = start_thread(repeat_until_closed, graph);
    meet();
    ASSERT_OK(tarry_engine_close(engine, TARRY_FOREVER));
    join_thread(thread);
    tarry_graph_release(graph);
    ASSERT_EQ(test_stats(engine).live_bytes, 1); /* the condition */
    close_workspace((workspace){engine, scope});
}

enum {
    MAX_PENDING = 16,
    ROUNDS = 20 * MAX_PENDING
};

static void assert_few_are_pending(void) {
    ASSERT(test_stats(engine).tasks_pending <= 2 * (uint64_t)MAX_PENDING);
}

TEST(on_a_nonblocking_engine_the_timeout_says_how_long_a_run_waits_for_room) {
    engine =
        ENGINE(.workers = 1, .flags = TARRY_ENGINE_NONBLOCKING, .max_pending_tasks = MAX_PENDING);
    scope = tarry_scope_open(engine);
    register_probe();
    tarry_graph *graph = repeating("probe", "go", NULL);
    tarry_array *rounds = SCALAR(TARRY_I64, ROUNDS);
    turnstile stile;
    PUSH_GATE(&stile.gate, engine, .name = "busy");
    test_gate_await(&stile.gate);
    ASSERT_OK(repeat(graph, rounds, 0));
    ASSERT_EQ(probe.calls, ROUNDS);
    ASSERT_ERROR(repeat(graph, rounds, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "");
    ASSERT_EQ(probe.calls, ROUNDS);

    open_when_blocked(&stile, engine);
    probe.on_call = assert_few_are_pending;
    ASSERT_OK(repeat(graph, rounds, TARRY_FOREVER));
    ASSERT_EQ(probe.calls, 2 * ROUNDS);
    tarry_graph_release(graph);
    close_workspace((workspace){engine, scope});
}
