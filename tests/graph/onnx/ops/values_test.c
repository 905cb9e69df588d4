/* Sequences, optionals and generators through the C API. */
#include "tests/graph/onnx/reading.h"

#define ITEMS MESSAGE(2, MESSAGE(4, MESSAGE(1, MESSAGE(1, wire_number(1, FLOAT)))))
#define MAYBE MESSAGE(2, MESSAGE(9, MESSAGE(1, MESSAGE(1, wire_number(1, FLOAT)))))

static tarry_graph_data result(const char *name, const tarry_graph_data *feeds, size_t count,
                               tarry_generator *generator) {
    const tarry_graph_run_options options = {sizeof options, generator};
    tarry_graph_data output;
    tarry_graph_run_with(scope, graph, feeds, count, &name, 1, TARRY_FOREVER, &options, &output);
    return output;
}

static void load_edits(void) {
    ASSERT_OK(
        try_model(MODEL(INPUT("s", ITEMS), INPUT("x", TYPE(FLOAT, NOTHING)), INPUT("o", MAYBE),
                        WEIGHT("front", INT64, RAW(int64_t, 0)),
                        NODE("SequenceInsert", FROM("s"), FROM("x"), TO("longer")),
                        NODE("SequenceErase", FROM("longer"), FROM("front"), TO("shifted")),
                        NODE("SequenceInsert", FROM("shifted"), FROM("x"), FROM("front"), TO("y")),
                        NODE("RandomUniformLike", FROM("x"), TO("noise")))));
}

MODEL_TEST(sequences_are_fed_and_given_as_lists) {
    load_edits();
    ASSERT(described(TARRY_GRAPH_INPUTS, 0).kind == TARRY_GRAPH_SEQUENCE);
    ASSERT(described(TARRY_GRAPH_INPUTS, 2).kind == TARRY_GRAPH_OPTIONAL);
    tarry_array *items[] = {SCALAR(TARRY_F32, 1), SCALAR(TARRY_F32, 2)};
    tarry_graph_data feeds[] = {{"s", .items = items, .count = 2, .kind = TARRY_GRAPH_SEQUENCE},
                                {"x", .array = SCALAR(TARRY_F32, 7)}};
    const tarry_graph_data y = result("y", feeds, 2, NULL);
    ASSERT(y.kind == TARRY_GRAPH_SEQUENCE && y.count == 3 && !y.array);
    ASSERT_ARRAY(y.items[0], "()", 7);
    ASSERT_ARRAY(y.items[1], "()", 2);
    ASSERT_ARRAY(y.items[2], "()", 7);
    ASSERT(result("o", feeds, 2, NULL).kind == TARRY_GRAPH_ABSENT);

    items[1] = NULL;
    ASSERT(!result("y", feeds, 2, NULL).items);
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID, "item 1: the array for 's' is NULL");
    feeds[0].kind = TARRY_GRAPH_OPTIONAL;
    result("y", feeds, 1, NULL);
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID, "no kind for the feed 's'");
}

MODEL_TEST(a_plain_run_gives_only_tensors) {
    load_edits();
    ASSERT(!value_of("o"));
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID, "'o' is absent, which needs");
}

MODEL_TEST(only_tensors_reach_ops_where_a_model_declares_nothing) {
    ASSERT_OK(try_model(MODEL(INPUT("a", NOTHING), NODE("Identity", FROM("a"), TO("b")),
                              NODE("Neg", FROM("b"), TO("negative")),
                              NODE("SequenceLength", FROM("b"), TO("length")))));
    result("negative", &(tarry_graph_data){"a", .kind = TARRY_GRAPH_SEQUENCE}, 1, NULL);
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID,
                 "by Neg: 'b' must be a tensor, but is a sequence");
    result("length", &(tarry_graph_data){"a", .array = SCALAR(TARRY_F32, 1)}, 1, NULL);
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID,
                 "'b' must be a sequence, but is a tensor");
}

MODEL_TEST(random_ops_draw_from_the_callers_generator) {
    load_edits();
    tarry_generator *generator = NULL;
    ASSERT_OK(tarry_generator_create(3, &generator));
    const tarry_graph_data feed = {"x", .array = SCALAR(TARRY_F32, 0)};
    tarry_array *drawn = result("noise", &feed, 1, generator).array;
    ASSERT_OK(tarry_generator_set_state(generator, 3, 0));
    tarry_array *direct = tarry_op_uniform(scope, generator, NULL, 0, 0, 1, TARRY_F32);
    ASSERT_ARRAY(tarry_op_equal(scope, drawn, direct), "()", 1);
    ASSERT_ARRAY(tarry_op_less(scope, result("noise", &feed, 1, NULL).array, SCALAR(TARRY_F32, 1)),
                 "()", 1);
    tarry_generator_release(generator);
}
