/* The shortcut for a layer normalisation that is spelled out. */
#include "tests/graph/graphs.h"

static tarry_graph *spelled_out(uint32_t flags, int64_t axis) {
    tarry_graph *graph = graph_with((tarry_graph_options){.flags = flags});
    WEIGHT(graph, "two", SCALAR(TARRY_F32, 2));
    WEIGHT(graph, "epsilon", SCALAR(TARRY_F32, 0.25));
    WEIGHT(graph, "weight", ARRAY(TARRY_F32, DIMS(3), 1, 2, -3));
    WEIGHT(graph, "bias", ARRAY(TARRY_F32, DIMS(3), 0.5, 0, 7));
    NODE_WITH(graph, "mean", "mean", NAMES("x"),
              ATTRS(tarry__int_value(axis), tarry__bool_value(true)));
    NODE(graph, "centred", "subtract", "x", "mean");
    NODE(graph, "square", "pow", "centred", "two");
    NODE_WITH(graph, "variance", "mean", NAMES("square"),
              ATTRS(tarry__int_value(axis), tarry__bool_value(true)));
    NODE(graph, "raised", "add", "variance", "epsilon");
    NODE(graph, "root", "sqrt", "raised");
    NODE(graph, "normal", "divide", "centred", "root");
    NODE(graph, "scaled", "multiply", "weight", "normal");
    NODE(graph, "y", "add", "scaled", "bias");
    return graph;
}

/* Checks that fast math changes the values by no more than rounding, and gives how many tasks it
 * saves. */
static int64_t compare(int64_t axis, tarry_array *x, const char *const *names, size_t count) {
    tarry_array *results[2][2];
    int64_t saved = 0;
    for (int fast = 0; fast < 2; fast++) {
        tarry_graph *graph = spelled_out(fast ? TARRY_GRAPH_FAST_MATH : 0, axis);
        const uint64_t before = settled_stats().tasks_done;
        ASSERT(tarry_graph_run(scope, graph, FEEDS({"x", x}), names, count, TARRY_FOREVER,
                               results[fast]));
        saved += (fast ? -1 : 1) * (int64_t)(settled_stats().tasks_done - before);
        tarry_graph_release(graph);
    }
    for (size_t i = 0; i < count; i++) {
        ASSERT_EQ(tarry_array_size(results[1][i]), tarry_array_size(results[0][i]));
        double *exact = to_numbers(scope, results[0][i]), *fast = to_numbers(scope, results[1][i]);
        for (int64_t j = 0; j < tarry_array_size(results[0][i]); j++)
            ASSERT_NEAR(fast[j], exact[j], 1e-5);
        free(exact);
        free(fast);
    }
    return saved;
}

static void compare_cases(void) {
    tarry_array *x = ARRAY(TARRY_F32, DIMS(3, 3), 1, 5, -2, 0, 0, 0, 9, 8.5, 3);
    ASSERT_EQ(compare(-1, x, NAMES("y")), 8);
    ASSERT_EQ(compare(1, x, NAMES("y")), 8);
    ASSERT_EQ(compare(-1, x, NAMES("y", "scaled")), 7);
    ASSERT_EQ(compare(-1, x, NAMES("y", "variance")), 0);
    ASSERT_EQ(compare(0, x, NAMES("y")), 0);
    ASSERT_EQ(compare(-1, COUNTING(TARRY_F64, 2, 3), NAMES("y")), 0);
    ASSERT_EQ(compare(-1, COUNTING(TARRY_F32, 2, 1), NAMES("y")), 0);
}

TEST(fast_math_makes_one_op_of_a_layer_norm_only_where_that_does_the_same) {
    with_engine((tarry_engine_options){.workers = 2, .flags = TARRY_ENGINE_NO_INLINE},
                compare_cases);
}
