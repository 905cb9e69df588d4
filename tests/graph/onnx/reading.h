/* A fixture for tests of the reader. */
#ifndef TARRY_TESTS_GRAPH_ONNX_READING_H
#define TARRY_TESTS_GRAPH_ONNX_READING_H

#include "tests/graph/onnx/wire.h"
#include "tests/ndarray/formats/files.h"

/* The last model that loaded. */
static tarry_graph *graph;

static inline void unload(void) {
    tarry_graph_release(graph);
    graph = NULL;
}

/* MODEL_TEST(name) { ... } runs in an empty folder, with an `engine` and a `scope`. */
#define MODEL_TEST(name)                                                                           \
    static void name(void);                                                                        \
    static void name##_and_unload(void) {                                                          \
        name();                                                                                    \
        unload();                                                                                  \
    }                                                                                              \
    TEST(name) {                                                                                   \
        test_enter_scratch_folder();                                                               \
        with_engine((tarry_engine_options){.workers = 2}, name##_and_unload);                      \
    }                                                                                              \
    static void name(void)

static uint32_t graph_flags;

static inline tarry_error *try_path(const char *path) {
    unload();
    tarry_graph_options options = {.size = sizeof options, .flags = graph_flags};
    tarry_error *error = tarry_onnx_load(engine, path, &options, &graph);
    ASSERT(!error != !graph);
    ASSERT_MSG(!error || strstr(tarry_error_message(error), path), "'%s' does not name the file",
               tarry_error_message(error));
    return error;
}

static inline tarry_error *try_model_at(const char *path, wire model) {
    put_bytes(path, "w", model.data, model.size);
    return try_path(path);
}

static inline tarry_error *try_model(wire model) {
    return try_model_at("model.onnx", model);
}

/* Runs the graph for one value. FEEDS({"x", array}) gives the last two arguments. */
#define FEEDS(...)                                                                                 \
    (tarry_graph_feed[]){__VA_ARGS__},                                                             \
        sizeof((tarry_graph_feed[]){__VA_ARGS__}) / sizeof(tarry_graph_feed)
static inline tarry_array *computed(const char *name, const tarry_graph_feed *feeds, size_t count) {
    tarry_array *output = NULL;
    tarry_graph_run(scope, graph, feeds, count, &name, 1, TARRY_FOREVER, &output);
    return output;
}

static inline tarry_array *value_of(const char *name) {
    return computed(name, NULL, 0);
}

static inline tarry_graph_value described(tarry_graph_role role, size_t index) {
    tarry_graph_value value = {.size = sizeof value};
    ASSERT_OK(tarry_graph_describe(graph, role, index, &value));
    return value;
}

#endif
