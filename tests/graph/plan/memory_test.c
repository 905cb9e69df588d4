/* Values are released at their last use. */
#include <dlfcn.h>

#include "tests/faults/fixtures.h"
#include "tests/graph/probe.h"

enum {
    LENGTH = 20,
    ROUNDS = SCALED(100000, 10000),
    WARM_ROUNDS = 1000
};

/* A run that got ahead of the worker would have released everything before any had memory. So here
 * each push waits for the one before. */
#define LOCKSTEP_TEST(name)                                                                        \
    static void name(void);                                                                        \
    TEST(name) {                                                                                   \
        register_probe();                                                                          \
        with_engine((tarry_engine_options){.workers = 1, .max_pending_tasks = 1}, name);           \
    }                                                                                              \
    static void name(void)

/* The most bytes that a run adds, when x has a mebibyte. The graph is released. */
static uint64_t peak_of(tarry_graph *graph, const char *name) {
    tarry_array *x = tarry_op_full(scope, DIMS(MIB / sizeof(float)), 1, TARRY_F32);
    tarry_array *limit = SCALAR(TARRY_I64, LENGTH);
    const uint64_t before = settled_stats().live_bytes;
    ASSERT_OK(tarry_engine_reset_peak(engine));
    ASSERT(compute(graph, name, FEEDS({"x", x}, {"limit", limit})));
    tarry_graph_release(graph);
    return settled_stats().peak_bytes - before;
}

/* The op of a user is never fused, so each step has its input and its output. Scalars aside, one
 * more array may be on its way out. */
#define PEAK_OF_A_CHAIN (3 * MIB + MIB / 2)

LOCKSTEP_TEST(a_chain_keeps_only_the_values_in_use) {
    for (int is_precomputed = 0; is_precomputed < 2; is_precomputed++) {
        tarry_graph *graph = graph_of(NAMES("x", "limit"), NOTHING);
        WEIGHT(graph, "w", ZEROS(TARRY_F32, MIB / sizeof(float)));
        NODE(graph, "v0", "copy", is_precomputed ? "w" : "x");
        add_chain(graph, is_precomputed ? "softmax" : "probe", LENGTH);
        ASSERT(peak_of(graph, name_of(LENGTH).text) < PEAK_OF_A_CHAIN);
    }
}

LOCKSTEP_TEST(a_loop_keeps_only_the_values_in_use) {
    tarry_graph *graph = graph_of(NAMES("x", "limit"), NOTHING);
    tarry_graph *body = graph_of(NAMES("round", "go", "v0"), NAMES("go", "v5", "v3"));
    add_chain(body, "probe", 5);
    NODE(graph, "start", "probe", "x");
    add_loop(graph, LINKS(NAMES("limit", NULL, "start"), NAMES("y", "unwanted")), body);
    ASSERT(peak_of(graph, "y") < PEAK_OF_A_CHAIN);
}

LOCKSTEP_TEST(an_item_that_is_a_small_view_does_not_keep_its_chunk) {
    tarry_graph *graph = graph_of(NAMES("x", "limit"), NOTHING);
    tarry_graph *body = graph_of(NAMES("round", "go", "state"), NAMES("go", "next", "head"));
    NODE(body, "next", "probe", "state");
    NODE_WITH(body, "head", "slice", NAMES("next"),
              ATTRS(tarry__int_value(0), tarry__int_value(0), tarry__int_value(1)));
    add_loop(graph, LINKS(NAMES("limit", NULL, "x"), NAMES(NULL, "heads")), body);
    ASSERT(peak_of(graph, "heads") < LENGTH * MIB / 3);
}

/* What malloc has handed out, as a sanitizer or else jemalloc counts it. */
static size_t heap_bytes(void) {
    size_t (*ask_sanitizer)(void) = NULL;
    int (*mallctl)(const char *, void *, size_t *, void *, size_t) = NULL;
    *(void **)&ask_sanitizer = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes");
    *(void **)&mallctl = dlsym(RTLD_DEFAULT, "mallctl");
    if (ask_sanitizer)
        return ask_sanitizer();
    uint64_t epoch = 1;
    size_t bytes = 0, size = sizeof bytes;
    ASSERT(mallctl);
    ASSERT_EQ(mallctl("epoch", NULL, NULL, &epoch, sizeof epoch), 0);
    ASSERT_EQ(mallctl("stats.allocated", &bytes, &size, NULL, 0), 0);
    return bytes;
}

static void assert_flat(void) {
    static size_t heap, live;
    if (probe.calls == WARM_ROUNDS) {
        live = settled_stats().live_bytes;
        heap = heap_bytes();
    } else if (probe.calls == ROUNDS) {
        ASSERT_EQ(settled_stats().live_bytes, live);
        const size_t now = heap_bytes();
        ASSERT_MSG(now < heap + ROUNDS * sizeof(void *) / 2, "%zu bytes became %zu", heap, now);
    }
}

/* The body has control flow and a computed attribute, which take scratch memory in each round. */
static void loop_for_long(void) {
    register_probe();
    probe.on_call = assert_flat;
    tarry_graph *graph = graph_of(NAMES("x", "limit"), NOTHING);
    tarry_graph *body = graph_of(NAMES("round", "go", "state"), NAMES("go", "next"));
    tarry_graph *inner = graph_of(NOTHING, NAMES("sum"));
    NODE(inner, "sum", "add", "probed", "x");
    NODE(body, "shape", "shape_of", "state");
    add_reshape(body, "reshaped", "state", "shape");
    NODE(body, "probed", "probe", "reshaped");
    add_if(body, LINKS(NAMES("go"), NAMES("next")), inner, graph_of(NOTHING, NAMES("x")));
    add_loop(graph, LINKS(NAMES("limit", NULL, "x"), NAMES("y")), body);
    tarry_array *x = ARRAY(TARRY_F32, DIMS(1), 1);
    ASSERT_ARRAY(compute(graph, "y", FEEDS({"x", x}, {"limit", SCALAR(TARRY_I64, ROUNDS)})), "(1,)",
                 ROUNDS + 1);
    tarry_graph_release(graph);
}

TEST(a_loop_of_many_rounds_has_flat_memory) {
    with_engine((tarry_engine_options){.workers = 1, .max_pending_tasks = 32}, loop_for_long);
}

static void loop_behind_a_gate(void) {
    tarry_graph *graph = graph_of(NAMES("x", "limit"), NAMES("y"));
    tarry_graph *body = graph_of(NAMES("round", "go", "state"), NAMES("go", "next"));
    NODE(body, "next", "add", "state", "x");
    add_loop(graph, LINKS(NAMES("limit", NULL, "x"), NAMES("y")), body);
    tarry_array *x = ARRAY(TARRY_F32, DIMS(1), 1), *limit = SCALAR(TARRY_I64, 5000), *y = NULL;

    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    test_gate_await(&gate);
    tarry_scope *attempt = tarry_scope_open(engine);
    tarry_graph_run(attempt, graph, FEEDS({"x", x}, {"limit", limit}), NULL, 1, 200 * TEST_BRIEFLY,
                    &y);
    ASSERT_ERROR(tarry_scope_close(attempt), TARRY_ERR_TIMEOUT, "round");
    ASSERT(test_stats(engine).tasks_pending < 1100);
    test_gate_open(&gate);

    /* What holds up the work may be waiting for this very thread, so then the loop goes on. */
    test_gate deferred;
    PUSH_DEFERRED_GATE(&deferred, engine, .deps = {WRITES(tarry_array_var(x))});
    y = compute(graph, "y", FEEDS({"x", x}, {"limit", limit}));
    test_gate_open(&deferred);
    ASSERT_ARRAY(y, "(1,)", 5001);
    tarry_graph_release(graph);
}

TEST(a_loop_stays_only_a_little_ahead_of_running_work) {
    with_engine((tarry_engine_options){.workers = 2}, loop_behind_a_gate);
}
