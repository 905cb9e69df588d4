/* If, Loop and Scan. */
#include "tests/graph/graphs.h"

ARRAY_TEST(an_if_runs_the_chosen_body_on_what_that_captures) {
    tarry_graph *graph = graph_of(NAMES("which", "a", "b"), NOTHING);
    tarry_graph *then_body = graph_of(NOTHING, NAMES("a"));
    tarry_graph *else_body = graph_of(NOTHING, NAMES("less"));
    NODE(else_body, "less", "subtract", "b", "a");
    ASSERT_OK(tarry_graph_add_if(graph, LINKS(NAMES("which"), NAMES("y")), then_body, else_body));
    tarry_array *a = SCALAR(TARRY_I32, 2), *b = SCALAR(TARRY_I32, 7);
    ASSERT_ARRAY(compute(graph, "y", FEEDS({"which", SCALAR(TARRY_BOOL, 1)}, {"a", a}, {"b", b})),
                 "()", 2);
    ASSERT_ARRAY(compute(graph, "y", FEEDS({"which", SCALAR(TARRY_BOOL, 0)}, {"a", a}, {"b", b})),
                 "()", 5);
    tarry_graph_release(then_body);
    tarry_graph_release(else_body);
    tarry_graph_release(graph);
}

ARRAY_TEST(a_loop_ends_at_its_limit_or_with_its_condition) {
    tarry_graph *graph = graph_of(NAMES("limit", "go", "start", "bound"), NAMES("last", "all"));
    tarry_graph *body = graph_of(NAMES("round", "going", "sum"), NAMES("more", "next", "sum"));
    NODE(body, "next", "add", "sum", "round");
    NODE(body, "more", "less", "next", "bound");
    ASSERT_OK(tarry_graph_add_loop(
        graph, LINKS(NAMES("limit", "go", "start"), NAMES("last", "all")), body));
    const struct {
        double limit, bound, rounds;
    } cases[] = {{3, 100, 3}, {100, 6, 4}, {150, 1e6, 150}, {0, 100, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tarry_array *outputs[2];
        ASSERT(tarry_graph_run(scope, graph,
                               FEEDS({"limit", SCALAR(TARRY_I64, cases[i].limit)},
                                     {"go", SCALAR(TARRY_BOOL, 1)}, {"start", SCALAR(TARRY_I64, 0)},
                                     {"bound", SCALAR(TARRY_I64, cases[i].bound)}),
                               NULL, 2, TARRY_FOREVER, outputs));
        const double n = cases[i].rounds;
        ASSERT_ARRAY(outputs[0], "()", n * (n - 1) / 2);
        ASSERT_EQ(tarry_array_size(outputs[1]), n);
        double *sums = to_numbers(scope, outputs[1]);
        for (int round = 0; round < n; round++)
            ASSERT_EQ(sums[round], round * (round - 1) / 2);
        free(sums);
    }
    tarry_graph_release(body);
    tarry_graph_release(graph);
}

ARRAY_TEST(a_scan_goes_along_the_first_axis) {
    tarry_graph *graph = graph_of(NAMES("start", "rows"), NOTHING);
    tarry_graph *body = graph_of(NAMES("sum", "row"), NAMES("next", "next"));
    NODE(body, "next", "add", "sum", "row");
    ASSERT_OK(
        tarry_graph_add_scan(graph, LINKS(NAMES("start", "rows"), NAMES(NULL, "sums")), body, 1));
    ASSERT_ARRAY(
        compute(graph, "sums",
                FEEDS({"start", ZEROS(TARRY_F32, 2)}, {"rows", COUNTING(TARRY_F32, 3, 2)})),
        "(3, 2)", 0, 1, 2, 4, 6, 9);
    tarry_graph_release(body);
    tarry_graph_release(graph);
}

ARRAY_TEST(a_captured_value_lives_past_its_last_use_outside_the_body) {
    tarry_graph *graph = graph_of(NAMES("x", "limit"), NOTHING);
    tarry_graph *body = graph_of(NAMES("round", "go", "sum"), NAMES("go", "next"));
    NODE(graph, "outer", "square", "x");
    NODE(graph, "start", "negative", "outer");
    NODE(body, "next", "add", "sum", "outer");
    add_loop(graph, LINKS(NAMES("limit", NULL, "start"), NAMES("y")), body);
    ASSERT_ARRAY(
        compute(graph, "y", FEEDS({"x", SCALAR(TARRY_F32, 3)}, {"limit", SCALAR(TARRY_I32, 5)})),
        "()", 36);
    tarry_graph_release(graph);
}

ARRAY_TEST(a_name_that_a_body_defines_hides_the_outer_one) {
    tarry_graph *graph = graph_of(NAMES("x", "rows"), NOTHING);
    tarry_graph *body = graph_of(NAMES("x"), NAMES("y"));
    NODE(body, "y", "negative", "x");
    add_scan(graph, LINKS(NAMES("rows"), NAMES("y")), body, 1);
    ASSERT_ARRAY(compute(graph, "y", FEEDS({"rows", ARRAY(TARRY_I8, DIMS(2), 1, 2)})), "(2,)", -1,
                 -2);
    tarry_graph_release(graph);
}

ARRAY_TEST(errors_of_control_flow_name_the_value_and_the_round) {
    tarry_graph *graph = graph_of(NAMES("x", "n"), NOTHING);
    tarry_graph *body = graph_of(NAMES("round", "go", "state"), NAMES("go", "longer", "state"));
    NODE(body, "longer", "concat", "state", "state");
    add_loop(graph, LINKS(NAMES("n", NULL, "x"), NAMES("last", "all")), body);
    add_if(graph, LINKS(NAMES("x"), NAMES("chosen")), graph_of(NOTHING, NAMES("x")),
           graph_of(NOTHING, NAMES("x")));
    add_if(graph, LINKS(NAMES("n"), NAMES("itself")), graph_of(NOTHING, NAMES("itself")),
           graph_of(NOTHING, NAMES("x")));
    add_scan(graph, LINKS(NAMES("x", "n"), NAMES("items")), graph_of(NAMES("a", "b"), NAMES("a")),
             2);
    tarry_array *x = ZEROS(TARRY_F32, 2), *three = SCALAR(TARRY_I64, 3);
    const struct {
        const char *name;
        tarry_array *n;
        const char *message;
    } cases[] = {
        {"all", three, "round 1: to be stacked with those of earlier rounds: 'state' must be"},
        {"last", x, "computing 'last' by loop: the limit must hold integers"},
        {"last", ZEROS(TARRY_I64, 0), "the limit must have one element"},
        {"chosen", three, "computing 'chosen' by if: the condition must have one element"},
        {"itself", three, "'itself' depends on itself"},
        {"items", three, "the sequence 'n' has no axis"},
        {"items", ZEROS(TARRY_I64, 3), "the sequence 'n' has 3 items, but 'x' has 2"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_RUN_FAILS(graph, cases[i].name, FEEDS({"x", x}, {"n", cases[i].n}),
                         TARRY_ERR_INVALID, cases[i].message);
    ASSERT_EQ(tarry_array_size(compute(graph, "last", FEEDS({"x", x}, {"n", three}))), 16);
    mark_as_broken(three);
    ASSERT_RUN_FAILS(graph, "last", FEEDS({"x", x}, {"n", three}), TARRY_ERR_TASK, "broken");
    tarry_graph_release(graph);
}

ARRAY_TEST(without_a_round_an_item_follows_its_declared_type) {
    tarry_graph *graph = graph_of(NAMES("rows"), NOTHING), *body = graph_of(NOTHING, NAMES("row"));
    ASSERT_OK(tarry_graph_add_input(body, "row", TARRY_I16, DIMS(3)));
    add_scan(graph, LINKS(NAMES("rows"), NAMES("y")), body, 1);
    tarry_array *y = compute(graph, "y", FEEDS({"rows", ZEROS(TARRY_I16, 0, 3)}));
    ASSERT_EMPTY(y, "(0, 3)");
    ASSERT_EQ(tarry_array_dtype(y), TARRY_I16);
    ASSERT_RUN_FAILS(graph, "y", FEEDS({"rows", ZEROS(TARRY_I8, 1, 3)}), TARRY_ERR_INVALID,
                     "'row' must be int16");
    tarry_graph_release(graph);
}
