/* What a plan computes ahead of time, and how long plans are kept. */
#include "ndarray/formats/dlpack/tensor.h"
#include "tests/faults/fixtures.h"
#include "tests/graph/probe.h"

/* y = x + -(w * w), whose second term is precomputed. The same holds for `in_body`. */
static tarry_graph *graph_with_weight(tarry_array *w, uint32_t max_plans) {
    tarry_graph *graph = graph_with((tarry_graph_options){.max_plans = max_plans});
    tarry_graph *body = graph_of(NOTHING, NAMES("y"));
    ASSERT_OK(tarry_graph_add_input(graph, "x", TARRY_F32, NO_DIMS));
    for (int i = 0; i < 2; i++) {
        tarry_graph *each = i ? body : graph;
        WEIGHT(each, "w", w);
        NODE(each, "squared", "square", "w");
        NODE(each, "precomputed", "negative", "squared");
        NODE(each, "y", "add", "x", "precomputed");
    }
    add_if(graph, LINKS(NAMES("x"), NAMES("in_body")), body, graph_of(NOTHING, NAMES("x")));
    return graph;
}

static tarry_array *at_one(tarry_graph *graph, const char *name) {
    return compute(graph, name, FEEDS({"x", SCALAR(TARRY_F32, 1)}));
}

static void assert_both(tarry_graph *graph, double expected) {
    ASSERT_ARRAY(at_one(graph, "y"), "()", expected);
    ASSERT_ARRAY(at_one(graph, "in_body"), "()", expected);
}

ARRAY_TEST(the_next_run_sees_a_weight_that_was_written) {
    tarry_array *weights = ARRAY(TARRY_F32, DIMS(1), 2);
    tarry_array *w = tarry_op_reshape(scope, weights, NO_DIMS, TARRY_NONE);
    tarry_graph *graph = graph_with_weight(w, 0);
    assert_both(graph, -3);
    ASSERT_OK(write_all(weights, 3));
    assert_both(graph, -8);
    tarry_op_add_into(scope, w, w, w);
    assert_both(graph, -35);
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(w, TARRY_WRITE, TARRY_FOREVER, &mapping));
    tarry_array *early = at_one(graph, "y");
    *(float *)tarry_mapping_data(mapping) = 4;
    tarry_mapping_release(mapping);
    ASSERT_ARRAY(early, "()", -15);
    assert_both(graph, -15);
    tarry_graph_release(graph);
}

ARRAY_TEST(each_run_sees_a_weight_that_foreign_code_writes) {
    tarry_array *w = SCALAR(TARRY_F32, 2);
    tarry_graph *graph = graph_with_weight(w, 0);
    assert_both(graph, -3);
    struct DLManagedTensorVersioned *tensor = NULL;
    ASSERT_OK(tarry_array_to_dlpack(w, TARRY_FOREVER, &tensor));
    for (int value = 3; value < 6; value++) {
        ASSERT_OK(tarry_array_wait_to_write(w, TARRY_FOREVER));
        *(float *)tensor->tensor.data = (float)value;
        assert_both(graph, 1 - value * value);
    }
    tarry_dlpack_release(tensor);
    assert_both(graph, -24);
    tarry_graph_release(graph);
}

ARRAY_TEST(a_failed_weight_fails_runs_until_it_is_overwritten) {
    tarry_array *w = SCALAR(TARRY_F32, 2);
    tarry_graph *graph = graph_with_weight(w, 0);
    assert_both(graph, -3);
    mark_as_broken(w);
    for (int run = 0; run < 2; run++)
        ASSERT_ERROR(tarry_array_wait_to_read(at_one(graph, "y"), TARRY_FOREVER), TARRY_ERR_TASK,
                     "broken");
    ASSERT_OK(write_all(w, 3));
    assert_both(graph, -8);
    tarry_graph_release(graph);
}

/* The second run comes before the cancelled tasks have left their marks, or after. */
TEST_LOOP(a_run_does_not_inherit_the_cancellation_of_an_earlier_one, 2) {
    engine = ENGINE(.workers = 1, .flags = TARRY_ENGINE_NO_INLINE);
    scope = tarry_scope_open(engine);
    tarry_array *w = tarry_op_full(scope, DIMS(1000), 2, TARRY_F32);
    tarry_graph *graph = graph_with_weight(w, 0);
    settled_stats();
    test_gate gate;
    PUSH_GATE(&gate, engine, .name = "busy");
    test_gate_await(&gate);
    tarry_array *first = at_one(graph, "y");
    ASSERT_OK(tarry_engine_cancel(engine));
    tarry_array *second = _i == 0 ? at_one(graph, "y") : NULL;
    test_gate_open(&gate);
    ASSERT_ERROR(tarry_array_wait_to_read(first, TARRY_FOREVER), TARRY_ERR_CANCELLED, "");
    assert_all(second ? second : at_one(graph, "y"), -3);
    tarry_graph_release(graph);
    close_workspace((workspace){engine, scope});
}

ARRAY_TEST(random_ops_and_those_of_users_run_each_time) {
    register_probe();
    tarry_generator *generator = NULL, *twin = NULL;
    ASSERT_OK(tarry_generator_create(5, &generator));
    ASSERT_OK(tarry_generator_create(5, &twin));
    tarry_graph *graph = graph_of(NOTHING, NOTHING);
    WEIGHT(graph, "w", SCALAR(TARRY_F32, 0));
    NODE(graph, "probed", "probe", "w");
    NODE_WITH(graph, "noise", "uniform", NOTHING,
              ATTRS(tarry__generator_value(generator), tarry__list_value(NO_DIMS),
                    tarry__float_value(0), tarry__float_value(1), tarry__int_value(TARRY_F64)));
    NODE(graph, "y", "add", "noise", "probed");
    tarry_generator_release(generator);
    for (int run = 1; run <= 3; run++) {
        double *drawn = to_numbers(scope, tarry_op_uniform(scope, twin, NO_DIMS, 0, 1, TARRY_F64));
        ASSERT_ARRAY(compute(graph, "y", NOTHING), "()", *drawn);
        ASSERT_EQ(probe.calls, run);
        free(drawn);
    }
    tarry_generator_release(twin);
    tarry_graph_release(graph);
}

/* A new plan shows by the memory that its constant takes. */
static bool makes_a_plan(tarry_graph *graph, const char *name, const tarry_graph_feed *feeds,
                         size_t feed_count) {
    const uint64_t before = settled_stats().allocations;
    tarry_scope_drop(scope, compute(graph, name, feeds, feed_count));
    return settled_stats().allocations > before;
}

ARRAY_TEST(the_plans_that_were_used_last_are_kept_and_no_more) {
    tarry_graph *graph = graph_with((tarry_graph_options){.max_plans = 2});
    WEIGHT(graph, "v0", tarry_op_full(scope, DIMS(1000), 1, TARRY_U8));
    add_chain(graph, "square", 3);
    NODE(graph, "other", "add", "a", "b");
    tarry_array *x = SCALAR(TARRY_F32, 1);
    const uint64_t before = settled_stats().live_bytes;
    ASSERT(makes_a_plan(graph, "v1", NOTHING));
    ASSERT(makes_a_plan(graph, "v2", NOTHING));
    ASSERT(!makes_a_plan(graph, "v1", NOTHING));
    ASSERT(makes_a_plan(graph, "v3", NOTHING));
    ASSERT_OK(tarry_engine_cancel(engine));
    ASSERT(!makes_a_plan(graph, "v1", NOTHING));
    ASSERT(!makes_a_plan(graph, "v3", NOTHING));
    ASSERT(makes_a_plan(graph, "v2", NOTHING));
    ASSERT(makes_a_plan(graph, "v2", FEEDS({"a", x}, {"b", x})));
    ASSERT(!makes_a_plan(graph, "v2", FEEDS({"b", x}, {"a", x})));
    ASSERT_EQ(settled_stats().live_bytes - before, 2 * 1000);
    tarry_graph_release(graph);
}
