/* Graphs as text. The command's tests have the imported ones. */
#include <string.h>

#include "tests/graph/graphs.h"

static void assert_text(tarry_graph *graph, tarry_graph_style style, const char *part) {
    char *text = NULL;
    ASSERT_OK(tarry_graph_to_text(graph, style, &text));
    ck_assert_msg(strstr(text, part), "no '%s' in: %.1000s", part, text);
    tarry_text_release(text);
}

ARRAY_TEST(an_empty_graph_has_a_summary_and_a_drawing) {
    tarry_graph *graph = graph_of(NOTHING, NOTHING);
    assert_text(graph, TARRY_GRAPH_SUMMARY,
                "inputs: 0\noutputs: 0\nweights: 0 (0 bytes)\nops: 0\n");
    assert_text(graph, TARRY_GRAPH_DOT, "digraph");
    char *text = NULL;
    ASSERT_ERROR(tarry_graph_to_text(graph, 0, &text), TARRY_ERR_INVALID, "not a style");
    ASSERT_ERROR(tarry_graph_to_text(NULL, TARRY_GRAPH_DOT, &text), TARRY_ERR_INVALID, "NULL");
    tarry_graph_release(graph);
}

ARRAY_TEST(a_drawing_joins_nodes_that_came_in_any_order) {
    tarry_graph *graph = graph_of(NAMES("x"), NAMES("b"));
    NODE(graph, "b", "add", "a", "undefined");
    NODE(graph, "a", "negative", "x");
    assert_text(graph, TARRY_GRAPH_DOT, "g0n1 -> g0n0;");
    assert_text(graph, TARRY_GRAPH_DOT, "style=dashed, label=\"undefined\"");
    tarry_graph_release(graph);
}

/* There are 2^32 ways down to the innermost body. */
ARRAY_TEST(a_shared_body_counts_once) {
    tarry_graph *graph = graph_of(NOTHING, NAMES("y"));
    NODE(graph, "y", "logical_not", "c");
    for (int depth = 0; depth < TARRY_MAX_GRAPH_DEPTH; depth++) {
        tarry_graph *body = graph;
        graph = graph_of(NOTHING, NAMES("y"));
        ASSERT_OK(tarry_graph_add_if(graph, LINKS(NAMES("c"), NAMES("y")), body, body));
        tarry_graph_release(body);
    }
    assert_text(graph, TARRY_GRAPH_SUMMARY, "ops: 33\n");
    assert_text(graph, TARRY_GRAPH_DOT, "g31n0 -> g32 [style=dashed, lhead=cluster32, label=else]");
    tarry_graph_release(graph);
}
