/* One graph in several threads, on small stacks, and in a forked child. */
#include <unistd.h>

#include "graph/core/graph.h"
#include "tests/faults/fixtures.h"
#include "tests/graph/graphs.h"

enum {
    RUNNERS = 3,
    RUNS = 300,
    LENGTH = 8,
    ELEMENTS = 100,
    LINKS_OF_A_CHAIN = SCALED(200000, 20000),
    STACK_BYTES = 256 << 10
};

static struct {
    tarry_graph *graph;
    atomic_int runners, writes_begun, writes_ended;
} shared;

/* Each step adds the weight, which counts the writes to it. */
static void *run_often(void *data) {
    (void)data;
    const int self = shared.runners++;
    tarry_scope *own = tarry_scope_open(engine);
    for (int run = 0; run < RUNS; run++) {
        const int steps = 1 + (run / 4 + self) % LENGTH, least = shared.writes_ended;
        tarry_array *y = NULL;
        tarry_graph_run(own, shared.graph, FEEDS({"v0", tarry_scope_scalar(own, run, TARRY_F32)}),
                        NAMES(name_of(steps).text), TARRY_FOREVER, &y);
        const int most = shared.writes_begun;
        double *sums = to_numbers(own, y);
        ASSERT(sums[0] >= run + steps * least && sums[0] <= run + steps * most);
        ASSERT_EQ(sums[ELEMENTS - 1], sums[0]);
        free(sums);
        ASSERT_OK(tarry_scope_reset(own));
    }
    ASSERT_OK(tarry_scope_close(own));
    return NULL;
}

ARRAY_TEST(threads_run_a_graph_while_another_adds_to_it_and_writes_its_weight) {
    tarry_graph *graph = shared.graph = graph_with((tarry_graph_options){.max_plans = 2});
    tarry_graph *body = graph_of(NAMES("round", "go", "state"), NAMES("go", "next"));
    tarry_array *w = ZEROS(TARRY_F32, ELEMENTS);
    WEIGHT(body, "w", w);
    NODE(body, "precomputed", "abs", "w");
    NODE(body, "next", "add", "state", "precomputed");
    WEIGHT(graph, "w", w);
    WEIGHT(graph, "once", SCALAR(TARRY_I64, 1));
    NODE(graph, "precomputed", "abs", "w");
    for (int i = 1; i <= LENGTH; i += 2) {
        NODE(graph, name_of(i).text, "add", name_of(i - 1).text, "precomputed");
        add_loop(graph, LINKS(NAMES("once", NULL, name_of(i).text), NAMES(name_of(i + 1).text)),
                 tarry_graph_retain(body));
    }

    pthread_t threads[RUNNERS];
    for (int i = 0; i < RUNNERS; i++)
        threads[i] = start_thread(run_often, NULL);
    for (int i = LENGTH + 1; i <= LENGTH + RUNS; i++) {
        add_loop(graph, LINKS(NAMES("once", NULL, "v0"), NAMES(name_of(i).text)),
                 tarry_graph_retain(body));
        ASSERT_OK(write_all(w, (float)++shared.writes_begun));
        shared.writes_ended++;
        assert_all(compute(graph, name_of(i).text, FEEDS({"v0", SCALAR(TARRY_F32, LENGTH)})),
                   (float)i);
    }
    for (int i = 0; i < RUNNERS; i++)
        join_thread(threads[i]);
    tarry_graph_release(body);
    tarry_graph_release(graph);
}

static void on_a_small_stack(void *(*run)(void *data)) {
    pthread_attr_t attributes;
    pthread_t thread;
    ASSERT_EQ(pthread_attr_init(&attributes), 0);
    ASSERT_EQ(pthread_attr_setstacksize(&attributes, STACK_BYTES), 0);
    ASSERT_EQ(pthread_create(&thread, &attributes, run, NULL), 0);
    pthread_attr_destroy(&attributes);
    join_thread(thread);
}

static void *use_a_long_chain(void *data) {
    const value_name last = name_of(LINKS_OF_A_CHAIN);
    tarry_graph *graph = graph_of(NOTHING, NOTHING);
    tarry_array *x = SCALAR(TARRY_F32, 3);
    add_chain(graph, "negative", LINKS_OF_A_CHAIN);
    ASSERT_ARRAY(compute(graph, last.text, FEEDS({"v1", x})), "()", -3);
    NODE(graph, "v0", "add", "w", "back");
    NODE(graph, "back", "abs", last.text);
    WEIGHT(graph, "w", x);
    ASSERT_RUN_FAILS(graph, last.text, NOTHING, TARRY_ERR_INVALID, "depends on itself");
    tarry_graph_release(graph);

    graph = graph_of(NOTHING, NOTHING);
    WEIGHT(graph, "v0", x);
    add_chain(graph, "negative", LINKS_OF_A_CHAIN);
    ASSERT_ARRAY(compute(graph, last.text, NOTHING), "()", 3);
    tarry_graph_release(graph);
    return data;
}

ARRAY_TEST(a_long_chain_is_run_precomputed_refused_and_released_on_a_small_stack) {
    on_a_small_stack(use_a_long_chain);
}

/* Adds y, which is the y of the body, by each kind of control flow in turn. */
static tarry_error *wrap(tarry_graph *graph, tarry_graph *body, int depth) {
    if (depth % 3 == 0)
        return tarry_graph_add_if(graph, LINKS(NAMES("one"), NAMES("y")), body, body);
    if (depth % 3 == 1)
        return tarry_graph_add_loop(graph, LINKS(NAMES("one", "one", "x"), NAMES("y")), body);
    return tarry_graph_add_scan(graph, LINKS(NAMES("x", "one"), NAMES("y")), body, 1);
}

static tarry_graph *body_for(int depth) {
    return depth % 3 == 0   ? graph_of(NOTHING, NAMES("y"))
           : depth % 3 == 1 ? graph_of(NAMES("round", "go", "state"), NAMES("go", "y"))
                            : graph_of(NAMES("state", "item"), NAMES("y"));
}

static void *nest_bodies(void *data) {
    tarry_graph *inner = body_for(0);
    NODE(inner, "y", "negative", "x");
    for (int depth = 0; depth < TARRY_MAX_GRAPH_DEPTH; depth++) {
        tarry_graph *outer = body_for(depth + 1);
        ASSERT_OK(wrap(outer, inner, depth));
        tarry_graph_release(inner);
        inner = outer;
    }
    tarry_array *one = ARRAY(TARRY_I64, DIMS(1), 1);
    ASSERT_ARRAY(compute(inner, "y", FEEDS({"x", SCALAR(TARRY_F32, 3)}, {"one", one})), "()", -3);
    ASSERT_RUN_FAILS(inner, "y", FEEDS({"x", SCALAR(TARRY_BOOL, 1)}, {"one", one}),
                     TARRY_ERR_INVALID, "negative");
    tarry_graph *outer = graph_of(NOTHING, NOTHING);
    ASSERT_ERROR(wrap(outer, inner, TARRY_MAX_GRAPH_DEPTH), TARRY_ERR_LIMIT, "more than 32 deep");
    tarry_graph_release(outer);
    tarry_graph_release(inner);
    return data;
}

ARRAY_TEST(bodies_run_on_a_small_stack_as_deep_as_the_limit_and_no_deeper) {
    on_a_small_stack(nest_bodies);
}

/* A child may hang on a lock that a thread of the parent held in a sanitizer's own allocator. */
#ifndef TARRY_SANITIZE

static void use_an_inherited_graph(void *graph) {
    tarry_graph_value value = {.size = sizeof value};
    ASSERT_RUN_FAILS(graph, "x", NOTHING, TARRY_ERR_FORKED, "fork");
    ASSERT_ERROR(tarry_graph_add_output(graph, "x"), TARRY_ERR_FORKED, "fork");
    ASSERT_ERROR(tarry_graph_describe(graph, TARRY_GRAPH_INPUTS, 0, &value), TARRY_ERR_FORKED, "");
    ASSERT_EQ(tarry_graph_count(graph, TARRY_GRAPH_INPUTS), 0);

    engine = ENGINE(.workers = 1);
    scope = tarry_scope_open(engine);
    tarry_graph *fresh = graph_of(NAMES("x"), NOTHING);
    ASSERT_RUN_FAILS(graph, "x", NOTHING, TARRY_ERR_FORKED, "fork");
    ASSERT_ERROR(wrap(fresh, graph, 0), TARRY_ERR_FORKED, "fork");
    tarry_graph_release(graph);
    NODE(fresh, "y", "negative", "x");
    ASSERT_ARRAY(compute(fresh, "y", FEEDS({"x", SCALAR(TARRY_F32, 3)})), "()", -3);
    _exit(0);
}

/* The mutex is held at the fork, as it might be by another thread. */
ARRAY_TEST(a_forked_child_is_refused_an_inherited_graph_and_can_make_its_own) {
    tarry_graph *graph = graph_of(NAMES("x"), NOTHING);
    ASSERT_OK(tarry__graph_lock(graph, false, __func__));
    const pid_t child = start_child(use_an_inherited_graph, graph);
    tarry__mutex_unlock(&graph->mutex);
    assert_exits_with(child, 0);
    tarry_graph_release(graph);
}

#endif
