/* Short ways to build and run graphs on the fixture's engine. */
#ifndef TARRY_TESTS_GRAPH_GRAPHS_H
#define TARRY_TESTS_GRAPH_GRAPHS_H

#include <stdio.h>
#include <tarry/graph.h>

#include "ndarray/ops/attrs.h"
#include "tests/support/arrays.h"

/* Each is two arguments: a list and its length. */
#define NAMES(...)                                                                                 \
    (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)
#define FEEDS(...)                                                                                 \
    (tarry_graph_feed[]){__VA_ARGS__},                                                             \
        sizeof((tarry_graph_feed[]){__VA_ARGS__}) / sizeof(tarry_graph_feed)
#define NOTHING NULL, 0

/* LINKS(NAMES("a", "b"), NAMES("sum")) */
#define LINKS(...) (&(tarry_graph_links){sizeof(tarry_graph_links), __VA_ARGS__})

static inline tarry_graph *graph_with(tarry_graph_options options) {
    tarry_graph *graph = NULL;
    options.size = sizeof options;
    ASSERT_OK(tarry_graph_create(engine, &options, &graph));
    return graph;
}

/* A graph with these inputs, of any type, and these outputs. */
static inline tarry_graph *graph_of(const char *const *inputs, size_t input_count,
                                    const char *const *outputs, size_t output_count) {
    tarry_graph *graph = graph_with((tarry_graph_options){0});
    for (size_t i = 0; i < input_count; i++)
        ASSERT_OK(tarry_graph_add_input(graph, inputs[i], TARRY_NO_DTYPE, NULL, TARRY_ANY_NDIM));
    for (size_t i = 0; i < output_count; i++)
        ASSERT_OK(tarry_graph_add_output(graph, outputs[i]));
    return graph;
}

/* NODE(graph, "sum", "add", "a", "b") defines sum = add(a, b). */
#define NODE(graph, output, op, ...) NODE_WITH(graph, output, op, NAMES(__VA_ARGS__), NOTHING)

/* NODE_WITH(graph, "y", "softmax", NAMES("x"), ATTRS(tarry__int_value(0))) */
#define NODE_WITH(graph, output, op, ...) ASSERT_OK(add_node(graph, output, op, __VA_ARGS__))
#define ATTRS(...)                                                                                 \
    (tarry_value[]){__VA_ARGS__}, sizeof((tarry_value[]){__VA_ARGS__}) / sizeof(tarry_value)

static inline tarry_error *add_node(tarry_graph *graph, const char *output, const char *op,
                                    const char *const *inputs, size_t input_count,
                                    const tarry_value *attrs, size_t attr_count) {
    return tarry_graph_add_op(graph, tarry_table_find(op), LINKS(inputs, input_count, &output, 1),
                              attrs, NULL, attr_count);
}

#define WEIGHT(graph, name, array) ASSERT_OK(tarry_graph_add_weight(graph, name, array))

/* compute(graph, "y", FEEDS({"x", x})) gives one value, or NULL with an error in the scope. */
static inline tarry_array *compute(tarry_graph *graph, const char *name,
                                   const tarry_graph_feed *feeds, size_t feed_count) {
    tarry_array *result = NULL;
    tarry_graph_run(scope, graph, feeds, feed_count, &name, 1, TARRY_FOREVER, &result);
    return result;
}

/* The run fails, leaves no output, and its error has this code and this part. */
#define ASSERT_RUN_FAILS(graph, name, feeds, code, part)                                           \
    do {                                                                                           \
        tarry_scope *attempt = tarry_scope_open(engine);                                           \
        tarry_array *output = (tarry_array *)attempt;                                              \
        ASSERT(!tarry_graph_run(attempt, graph, feeds, NAMES(name), TARRY_FOREVER, &output));      \
        ASSERT(!output);                                                                           \
        ASSERT_ERROR(tarry_scope_close(attempt), code, part);                                      \
    } while (0)

/* These add control flow, and release the bodies. */

static inline void add_if(tarry_graph *graph, const tarry_graph_links *links,
                          tarry_graph *then_body, tarry_graph *else_body) {
    ASSERT_OK(tarry_graph_add_if(graph, links, then_body, else_body));
    tarry_graph_release(then_body);
    tarry_graph_release(else_body);
}

static inline void add_loop(tarry_graph *graph, const tarry_graph_links *links, tarry_graph *body) {
    ASSERT_OK(tarry_graph_add_loop(graph, links, body));
    tarry_graph_release(body);
}

static inline void add_scan(tarry_graph *graph, const tarry_graph_links *links, tarry_graph *body,
                            size_t sequence_count) {
    ASSERT_OK(tarry_graph_add_scan(graph, links, body, sequence_count));
    tarry_graph_release(body);
}

/* Defines output = reshape(input, shape), where the shape is a value too. */
static inline void add_reshape(tarry_graph *graph, const char *output, const char *input,
                               const char *shape) {
    ASSERT_OK(tarry_graph_add_op(graph, tarry_table_find("reshape"), LINKS(&input, 1, &output, 1),
                                 NULL, &shape, 1));
}

/* "v0", "v1" and so on. */
typedef struct {
    char text[16];
} value_name;

static inline value_name name_of(int number) {
    value_name name;
    (void)snprintf(name.text, sizeof name.text, "v%d", number);
    return name;
}

/* Defines each of v1 to v`length` by the op on the one before. */
static inline void add_chain(tarry_graph *graph, const char *op, int length) {
    for (int i = 1; i <= length; i++)
        NODE(graph, name_of(i).text, op, name_of(i - 1).text);
}

#endif
