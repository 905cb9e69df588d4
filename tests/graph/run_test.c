/* Feeding and requesting values. */
#include "tests/faults/fixtures.h"
#include "tests/graph/probe.h"
#include "tests/support/complex_parts.h"

/* x -> a -> b -> c */
static tarry_graph *chain(void) {
    tarry_graph *graph = graph_of(NAMES("x"), NAMES("c"));
    WEIGHT(graph, "w", SCALAR(TARRY_F32, 3));
    NODE(graph, "c", "negative", "b");
    NODE(graph, "b", "multiply", "a", "squared");
    NODE(graph, "a", "add", "x", "x");
    NODE(graph, "squared", "square", "w");
    return graph;
}

ARRAY_TEST(a_requested_value_stays_valid_though_later_nodes_read_it) {
    tarry_graph *graph = chain();
    tarry_array *outputs[2];
    ASSERT(tarry_graph_run(scope, graph, FEEDS({"x", ARRAY(TARRY_F32, DIMS(2), 1, 2)}),
                           NAMES("a", "c"), TARRY_FOREVER, outputs));
    ASSERT_ARRAY(outputs[0], "(2,)", 2, 4);
    ASSERT_ARRAY(outputs[1], "(2,)", -18, -36);
    tarry_graph_release(graph);
}

ARRAY_TEST(a_fed_value_needs_nothing_that_comes_before_it) {
    tarry_graph *graph = chain();
    ASSERT_ARRAY(compute(graph, "c", FEEDS({"a", SCALAR(TARRY_F32, 5)})), "()", -45);
    tarry_graph_release(graph);
}

ARRAY_TEST(complex_numbers_are_feeds_weights_and_attributes) {
    tarry_graph *graph = graph_of(NAMES("z"), NOTHING);
    WEIGHT(graph, "w", as_complex(ARRAY(TARRY_F64, DIMS(2), 0, 1)));
    NODE(graph, "turned", "multiply", "z", "w");
    NODE_WITH(graph, "fixed", "full_like", NAMES("z"), ATTRS(tarry__complex_value(3, 4)));
    ASSERT_OK(tarry_graph_add_op(graph, tarry_table_find("full_like"),
                                 LINKS(NAMES("z"), NAMES("read")), NULL, NAMES("turned")));
    add_reshape(graph, "reshaped", "z", "w");
    add_if(graph, LINKS(NAMES("w"), NAMES("chosen")), graph_of(NOTHING, NAMES("z")),
           graph_of(NOTHING, NAMES("z")));
    tarry_array *z = as_complex(ARRAY(TARRY_F32, DIMS(2), 1, 2));
    ASSERT_ARRAY(as_parts(compute(graph, "fixed", FEEDS({"z", z}))), "(2,)", 3, 4);
    ASSERT_ARRAY(as_parts(compute(graph, "read", FEEDS({"z", z}))), "(2,)", -2, 1);
    ASSERT_RUN_FAILS(graph, "reshaped", FEEDS({"z", z}), TARRY_ERR_INVALID, "must hold integers");
    ASSERT_RUN_FAILS(graph, "chosen", FEEDS({"z", z}), TARRY_ERR_INVALID, "must be real");
    tarry_graph_release(graph);
}

static tarry_array *run_on_z(tarry_scope *in, tarry_array *const *z, void *graph) {
    tarry_array *y = NULL;
    tarry_graph_run(in, graph, FEEDS({"z", *z}), NAMES("y"), TARRY_FOREVER, &y);
    return y;
}

ARRAY_TEST(a_run_on_complex_numbers_has_gradients_and_tangents) {
    tarry_graph *graph = graph_of(NAMES("z"), NAMES("y"));
    WEIGHT(graph, "w", as_complex(ARRAY(TARRY_F64, DIMS(2), 2, 1)));
    NODE(graph, "turned", "multiply", "z", "w");
    NODE(graph, "y", "sign", "turned");
    tarry_array *z = as_complex(ARRAY(TARRY_F64, DIMS(2), 1, 3));
    tarry_gradient_check_options options = {sizeof options, .flags = TARRY_CHECK_FORWARD};
    ASSERT_OK(tarry_gradient_check(engine, run_on_z, graph, &z, 1, &options));
    tarry_graph_release(graph);
}

ARRAY_TEST(a_second_run_gives_the_same_and_keeps_no_more_memory) {
    tarry_graph *graph = graph_of(NAMES("v0"), NOTHING);
    add_chain(graph, "negative", 5);
    tarry_array *x = ARRAY(TARRY_F64, DIMS(2), 1, 2);
    const uint64_t before = settled_stats().live_bytes;
    for (int run = 0; run < 2; run++) {
        tarry_array *y = compute(graph, "v5", FEEDS({"v0", x}));
        double numbers[2];
        ASSERT_OK(tarry_array_read(y, numbers, sizeof numbers, TARRY_FOREVER));
        ASSERT(numbers[0] == -1 && numbers[1] == -2);
        tarry_scope_drop(scope, y);
        ASSERT_EQ(settled_stats().live_bytes, before);
    }
    tarry_graph_release(graph);
}

ARRAY_TEST(only_the_nodes_that_are_needed_run) {
    register_probe();
    tarry_graph *graph = graph_of(NAMES("v0"), NOTHING);
    add_chain(graph, "probe", 5);
    NODE(graph, "unneeded", "add", "v1", "undefined");
    tarry_array *x = SCALAR(TARRY_F32, 4), *outputs[2];
    ASSERT_ARRAY(compute(graph, "v2", FEEDS({"v0", x})), "()", 4);
    ASSERT_EQ(probe.calls, 2);
    ASSERT(tarry_graph_run(scope, graph, FEEDS({"v3", x}), NAMES("v4", "v4"), 0, outputs));
    ASSERT_EQ(probe.calls, 3);
    tarry_graph_release(graph);
}

ARRAY_TEST(writing_to_an_output_changes_nothing_else) {
    tarry_graph *graph = graph_of(NAMES("x"), NOTHING);
    tarry_array *x = ARRAY(TARRY_F32, DIMS(2), 1, 1), *w = ARRAY(TARRY_F32, DIMS(2), 1, 1);
    WEIGHT(graph, "w", w);
    NODE(graph, "precomputed", "square", "w");
    NODE(graph, "y", "multiply", "x", "precomputed");
    NODE(graph, "flipped", "flip", "y");
    NODE_WITH(graph, "alias", "reshape", NAMES("y"), ATTRS(tarry__int_value(2)));
    NODE_WITH(graph, "repeated", "broadcast_to", NAMES("one"), ATTRS(tarry__int_value(2)));
    WEIGHT(graph, "one", SCALAR(TARRY_F32, 1));
    for (int run = 0; run < 2; run++) {
        tarry_array *outputs[8];
        ASSERT(tarry_graph_run(
            scope, graph, FEEDS({"x", x}),
            NAMES("x", "w", "precomputed", "y", "y", "flipped", "alias", "repeated"), TARRY_FOREVER,
            outputs));
        for (size_t i = 0; i < 8; i++) {
            ASSERT_ARRAY(outputs[i], "(2,)", 1, 1);
            ASSERT_EQ(tarry_array_strides(outputs[i])[0], 1);
            ASSERT_OK(write_all(outputs[i], 9));
        }
    }
    ASSERT_ARRAY(x, "(2,)", 1, 1);
    ASSERT_ARRAY(w, "(2,)", 1, 1);
    tarry_graph_release(graph);
}

/* The arrays are large enough to be fused, and only the graph keeps the weight. */
ARRAY_TEST(feeds_weights_and_outputs_are_never_donated) {
    tarry_graph *graph = graph_of(NAMES("x"), NOTHING);
    tarry_array *x = full_vector(engine, MIB, 1), *w = full_vector(engine, MIB, 2);
    WEIGHT(graph, "w", w);
    tarry_array_release(w);
    NODE(graph, "v0", "add", "x", "w");
    add_chain(graph, "negative", 4);
    for (int run = 0; run < 2; run++) {
        tarry_array *outputs[3];
        ASSERT(tarry_graph_run(scope, graph, FEEDS({"x", x}), NAMES("v1", "v4", "w"), TARRY_FOREVER,
                               outputs));
        assert_all(outputs[1], 3);
        assert_all(outputs[0], -3);
        assert_all(outputs[2], 2);
        assert_all(x, 1);
        ASSERT_OK(tarry_scope_reset(scope));
    }
    tarry_array_release(x);
    tarry_graph_release(graph);
}

ARRAY_TEST(errors_of_a_run_name_the_value) {
    tarry_graph *graph = chain();
    ASSERT_OK(tarry_graph_add_input(graph, "image", TARRY_F32, DIMS(-1, 3)));
    NODE(graph, "dangling", "abs", "nowhere");
    NODE(graph, "hen", "abs", "egg");
    NODE(graph, "egg", "abs", "hen");
    NODE(graph, "misfit", "add", "x", "image");
    ASSERT_OK(tarry_graph_add_op(graph, tarry_table_find("unstack"),
                                 LINKS(NAMES("x"), NAMES(NULL, NULL, "third")), NULL, NOTHING));
    add_reshape(graph, "reshaped", "w", "x");
    tarry_array *x = ZEROS(TARRY_F32, 2), *image = ZEROS(TARRY_F32, 4, 3);
    const struct {
        const char *name;
        tarry_graph_feed feed;
        const char *message;
    } cases[] = {
        {"misfit", {"a", x}, "'image' is an input, but was not fed, and 'misfit' needs it"},
        {"d", {"a", x}, "no value 'd' to compute"},
        {"c", {"d", x}, "no value 'd' to feed"},
        {"c", {"x", x}, "'x' is fed twice"},
        {"c", {"a", NULL}, "the array for 'a' is NULL"},
        {"c", {NULL, x}, "a name to feed is NULL"},
        {NULL, {"a", x}, "a name to compute is NULL"},
        {"c", {"image", x}, "'image' must be float32 (?, 3), but is float32 (2,)"},
        {"c", {"image", ZEROS(TARRY_F32, 3, 4)}, "but is float32 (3, 4)"},
        {"c", {"image", ZEROS(TARRY_F64, 4, 3)}, "but is float64 (4, 3)"},
        {"c", {"w", x}, "'w' must be float32 (), but"},
        {"dangling", {"a", x}, "'nowhere' is not defined, and 'dangling' needs it"},
        {"hen", {"a", x}, "'hen' depends on itself, by way of 'egg'"},
        {"misfit", {"image", image}, "computing 'misfit': add: "},
        {"third", {"a", x}, "computing 'third': unstack gives 2 arrays"},
        {"reshaped", {"a", x}, "computing 'reshaped': shape must hold integers"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_RUN_FAILS(graph, cases[i].name, FEEDS({"x", x}, cases[i].feed), TARRY_ERR_INVALID,
                         cases[i].message);
    ASSERT_ARRAY(compute(graph, "hen", FEEDS({"egg", SCALAR(TARRY_F32, -2)})), "()", 2);
    ASSERT_ARRAY(compute(graph, "dangling", FEEDS({"nowhere", SCALAR(TARRY_F32, -2)})), "()", 2);
    tarry_graph_release(graph);
}

ARRAY_TEST(bad_arguments_of_a_run_are_refused) {
    tarry_graph *graph = chain();
    tarry_array *outputs[2];
    ASSERT(!tarry_graph_run(NULL, graph, NOTHING, NAMES("w"), 0, outputs));
    ASSERT_REFUSED(tarry_graph_run(attempt, NULL, NOTHING, NAMES("w"), 0, outputs),
                   TARRY_ERR_INVALID, "graph is NULL");
    ASSERT_REFUSED(tarry_graph_run(attempt, graph, NULL, 1, NAMES("w"), 0, outputs),
                   TARRY_ERR_INVALID, "feeds is NULL");
    ASSERT_REFUSED(tarry_graph_run(attempt, graph, NOTHING, NAMES("w"), 0, NULL), TARRY_ERR_INVALID,
                   "outputs is NULL");
    ASSERT_REFUSED(tarry_graph_run(attempt, graph, NOTHING, NULL, 2, 0, outputs), TARRY_ERR_INVALID,
                   "has 1 outputs, but count is 2");
    ASSERT_REFUSED(tarry_graph_run(attempt, graph, NOTHING, NAMES("w"), -5, outputs),
                   TARRY_ERR_INVALID, "timeout -5");
    ASSERT_REFUSED(tarry_graph_run(attempt, graph, NOTHING, NULL, SIZE_MAX, 0, outputs),
                   TARRY_ERR_LIMIT, "at most");
    ASSERT(tarry_graph_run(scope, graph, NOTHING, (const char *[]){NULL}, 0, 0, NULL));
    tarry_graph_release(graph);
}
