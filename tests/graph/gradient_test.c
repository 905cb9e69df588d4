/* Runs under a tape. */
#include "tests/graph/graphs.h"

/* Each kind of control flow, on captured values and on one that needs only the weight. */
static tarry_graph *model(tarry_array *w) {
    tarry_graph *graph = graph_of(NAMES("x", "which", "rounds"), NOTHING);
    WEIGHT(graph, "w", w);
    NODE(graph, "precomputed", "sin", "w");
    NODE(graph, "plain", "multiply", "x", "precomputed");
    NODE(graph, "view", "matrix_transpose", "x");

    tarry_graph *body = graph_of(NOTHING, NAMES("product"));
    WEIGHT(body, "own", w);
    NODE(body, "own precomputed", "cos", "own");
    NODE(body, "product", "multiply", "plain", "own precomputed");
    add_if(graph, LINKS(NAMES("which"), NAMES("chosen")), body, graph_of(NOTHING, NAMES("x")));

    body = graph_of(NAMES("round", "go", "state"), NAMES("go", "next", "state"));
    NODE(body, "product", "multiply", "state", "precomputed");
    NODE(body, "next", "add", "product", "x");
    add_loop(graph, LINKS(NAMES("rounds", NULL, "chosen"), NAMES("last", "states")), body);

    body = graph_of(NAMES("state", "row"), NAMES("next", "product"));
    NODE(body, "product", "multiply", "state", "row");
    NODE(body, "next", "tanh", "product");
    add_scan(graph, LINKS(NAMES("w", "last"), NAMES("carried", "products")), body, 1);
    return graph;
}

typedef struct {
    const char *name;
    bool which;
    int rounds;
} question;

/* An untaped run comes first, and leaves its precomputed plan in the cache. */
static tarry_array *answer(tarry_scope *taped, tarry_array *const *inputs, void *data) {
    const question *asked = data;
    tarry_graph *graph = model(inputs[1]);
    tarry_array *y = NULL;
    for (int run = 0; run < 2; run++)
        ASSERT(tarry_graph_run(run ? taped : scope, graph,
                               FEEDS({"x", inputs[0]}, {"which", SCALAR(TARRY_BOOL, asked->which)},
                                     {"rounds", SCALAR(TARRY_I64, asked->rounds)}),
                               NAMES(asked->name), TARRY_FOREVER, &y));
    tarry_graph_release(graph);
    return y;
}

ARRAY_TEST(a_run_is_twice_differentiable_in_both_modes_for_feeds_and_weights) {
    tarry_array *inputs[] = {ARRAY(TARRY_F64, DIMS(2, 2), 0.5, -0.25, 0.75, 1.5),
                             ARRAY(TARRY_F64, DIMS(2), 0.3, -0.8)};
    question questions[] = {
        {"plain", true, 0},   {"precomputed", true, 0}, {"x", true, 0},       {"view", true, 0},
        {"chosen", true, 0},  {"chosen", false, 0},     {"last", true, 0},    {"last", true, 3},
        {"states", false, 3}, {"states", true, 70},     {"carried", true, 2}, {"products", true, 2},
    };
    tarry_gradient_check_options options = {
        .size = sizeof options, .flags = TARRY_CHECK_FORWARD | TARRY_CHECK_SECOND_ORDER};
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++)
        ASSERT_OK(tarry_gradient_check(engine, answer, &questions[i], inputs, 2, &options));
}

ARRAY_TEST(a_recorded_float_may_be_a_condition_but_not_an_attribute) {
    tarry_graph *graph = graph_of(NAMES("x", "number"), NOTHING);
    ASSERT_OK(tarry_graph_add_op(graph, tarry_table_find("full_like"),
                                 LINKS(NAMES("x"), NAMES("filled")), NULL, NAMES("number")));
    add_if(graph, LINKS(NAMES("number"), NAMES("chosen")), graph_of(NOTHING, NAMES("x")),
           graph_of(NOTHING, NAMES("number")));
    tarry_array *x = ARRAY(TARRY_F64, DIMS(1), 5), *number = SCALAR(TARRY_F64, 2);
    tarry_tape *tape = NULL;
    ASSERT_OK(tarry_tape_start(engine, &tape));
    ASSERT_OK(tarry_tape_watch(tape, number));
    ASSERT_RUN_FAILS(graph, "filled", FEEDS({"x", x}, {"number", number}), TARRY_ERR_INVALID,
                     "stop_gradient");
    ASSERT_ARRAY(compute(graph, "chosen", FEEDS({"x", x}, {"number", number})), "(1,)", 5);
    number = tarry_op_stop_gradient(scope, number);
    ASSERT_ARRAY(compute(graph, "filled", FEEDS({"x", x}, {"number", number})), "(1,)", 2);
    tarry_tape_release(tape);
    tarry_graph_release(graph);
}
