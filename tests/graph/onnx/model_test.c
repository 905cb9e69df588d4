/* What the reader makes of a model's inputs, outputs, ops and bodies. */
#include "tests/graph/onnx/reading.h"

static wire negation(void) {
    return JOIN(INPUT("x", NOTHING), NODE("Neg", FROM("x"), TO("y")), OUTPUT("y", NOTHING));
}

static wire yes(void) {
    return WEIGHT("yes", BOOL, RAW(char, 1));
}

/* An If whose condition is "yes". */
static wire choice(const char *output, wire body) {
    return NODE("If", FROM("yes"), TO(output), BODY("then_branch", body),
                BODY("else_branch", body));
}

MODEL_TEST(a_model_loads_from_memory_and_keeps_none_of_it) {
    wire model =
        MODEL(WEIGHT("w", FLOAT, DIM(2), RAW(float, 1, 2)), NODE("Neg", FROM("w"), TO("y")));
    ASSERT_OK(tarry_onnx_load_bytes(engine, model.data, model.size, NULL, &graph));
    memset((char *)model.data, 0xff, model.size);
    ASSERT_ARRAY(value_of("y"), "(2,)", -1, -2);
}

MODEL_TEST(bad_arguments_are_refused) {
    wire model = MODEL(negation());
    tarry_graph_options options = {sizeof options, .flags = 1u << 30};
    ASSERT_ERROR(tarry_onnx_load(engine, NULL, NULL, &graph), TARRY_ERR_INVALID, "path");
    ASSERT_ERROR(tarry_onnx_load(engine, "m", NULL, NULL), TARRY_ERR_INVALID, "out");
    ASSERT_ERROR(tarry_onnx_load(NULL, "m", NULL, &graph), TARRY_ERR_INVALID, "engine");
    ASSERT_ERROR(tarry_onnx_load_bytes(engine, NULL, 1, NULL, &graph), TARRY_ERR_INVALID, "bytes");
    ASSERT_ERROR(tarry_onnx_load_bytes(engine, NULL, 0, NULL, &graph), TARRY_ERR_FORMAT, "empty");
    ASSERT_ERROR(tarry_onnx_load_bytes(engine, model.data, model.size, &options, &graph),
                 TARRY_ERR_INVALID, "flags");
    ASSERT_ERROR(try_path("absent.onnx"), TARRY_ERR_IO, "No such file");
    ASSERT_ERROR(try_path("."), TARRY_ERR_IO, "a directory");
}

MODEL_TEST(a_dimension_without_a_length_takes_any) {
    wire type = TYPE(FLOAT, LABEL("batch"), LENGTH(-1), MESSAGE(1, NOTHING), LENGTH(2));
    ASSERT_OK(try_model(MODEL(INPUT("x", type), NODE("Neg", FROM("x"), TO("y")),
                              OUTPUT("y", MESSAGE(2, MESSAGE(1, wire_number(1, FLOAT)))))));
    tarry_graph_value x = described(TARRY_GRAPH_INPUTS, 0), y = described(TARRY_GRAPH_OUTPUTS, 0);
    ASSERT_STR_EQ(TARRY__SHAPE(&x), "(-1, -1, -1, 2)");
    ASSERT(x.dtype == TARRY_F32 && y.dtype == TARRY_F32 && y.ndim == TARRY_ANY_NDIM);
    ASSERT_ARRAY(computed("y", FEEDS({"x", COUNTING(TARRY_F32, 1, 2, 1, 2)})), "(1, 2, 1, 2)", 0,
                 -1, -2, -3);
    ASSERT(!computed("y", FEEDS({"x", COUNTING(TARRY_F32, 1, 1, 1, 3)})));
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID, "batch");
}

MODEL_TEST(an_input_with_an_initializer_may_be_fed) {
    ASSERT_OK(try_model(MODEL(INPUT("w", TYPE(FLOAT, LABEL("n"))),
                              WEIGHT("w", FLOAT, DIM(1), RAW(float, 4)),
                              NODE("Neg", FROM("w"), TO("y")))));
    ASSERT_EQ(tarry_graph_count(graph, TARRY_GRAPH_INPUTS), 0);
    ASSERT_ARRAY(value_of("y"), "(1,)", -4);
    ASSERT_ARRAY(computed("y", FEEDS({"w", ARRAY(TARRY_F32, DIMS(2), 5, 6)})), "(2,)", -5, -6);
}

MODEL_TEST(wrong_types_of_computed_values_do_no_harm) {
    ASSERT_OK(try_model(MODEL(INPUT("x", NOTHING), NODE("Neg", FROM("x"), TO("a")),
                              NODE("Abs", FROM("a"), TO("y")), OUTPUT("y", TYPE(INT8, LENGTH(9))),
                              MESSAGE(13, wire_text(1, "a"), TYPE(STRING, LENGTH(7))))));
    ASSERT_ARRAY(computed("y", FEEDS({"x", SCALAR(TARRY_F32, 3)})), "()", 3);
}

MODEL_TEST(nodes_in_any_order_have_their_types_checked) {
    wire nodes = JOIN(NODE("Not", FROM("a"), TO("y")), NODE("Identity", FROM("x"), TO("a")));
    ASSERT_OK(try_model(MODEL(INPUT("x", TYPE(BOOL, NOTHING)), nodes)));
    ASSERT_ERROR(try_model(MODEL(INPUT("x", TYPE(INT8, NOTHING)), nodes)), TARRY_ERR_FORMAT,
                 "node 0 (Not): input 0 ('a') is int8, but must be bool");
    ASSERT_ERROR(try_model(MODEL(nodes, NODE("Not", FROM("y"), TO("x")))), TARRY_ERR_FORMAT,
                 "cycle");
}

MODEL_TEST(other_kinds_of_values_are_refused_by_name) {
    static const struct {
        int field;
        const char *message;
    } kinds[] = {{5, "'x': it is a map"},
                 {7, "'x': it is of an unknown kind"},
                 {8, "'x': it is a sparse tensor"}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        wire type = MESSAGE(2, MESSAGE(kinds[i].field, NOTHING));
        ASSERT_ERROR(try_model(MODEL(INPUT("x", type))), TARRY_ERR_UNSUPPORTED, kinds[i].message);
        ASSERT_ERROR(try_model(MODEL(OUTPUT("x", type))), TARRY_ERR_UNSUPPORTED, kinds[i].message);
    }
    ASSERT_ERROR(try_model(MODEL(INPUT("x", TYPE(STRING, NOTHING)))), TARRY_ERR_UNSUPPORTED,
                 "string");
    ASSERT_ERROR(
        try_model(MODEL(INPUT("x", MESSAGE(2, MESSAGE(4, MESSAGE(1, MESSAGE(5, NOTHING))))))),
        TARRY_ERR_UNSUPPORTED, "what it holds is a map");
    ASSERT_ERROR(try_model(MODEL(INPUT("x", TYPE(FLOAT, wire_repeat(LENGTH(1), 33))))),
                 TARRY_ERR_LIMIT, "33 dimensions");
}

MODEL_TEST(a_value_is_defined_exactly_once) {
    wire input = INPUT("x", NOTHING), weight = WEIGHT("x", FLOAT, RAW(float, 1));
    wire node = NODE("Abs", FROM("yes"), TO("x"), wire_text(3, "second"));
    ASSERT_ERROR(try_model(MODEL(input, input)), TARRY_ERR_FORMAT, "input 'x'");
    ASSERT_ERROR(try_model(MODEL(weight, input, input)), TARRY_ERR_FORMAT, "input 'x'");
    ASSERT_ERROR(try_model(MODEL(weight, weight)), TARRY_ERR_FORMAT, "initializer 'x'");
    ASSERT_ERROR(try_model(MODEL(yes(), input, node)), TARRY_ERR_FORMAT, "node 'second' (Abs)");
    ASSERT_ERROR(try_model(MODEL(NODE("Abs", FROM("x"), TO("y")))), TARRY_ERR_FORMAT,
                 "node 0 (Abs): nothing defines the value 'x'");
    ASSERT_ERROR(try_model(MODEL(OUTPUT("x", NOTHING))), TARRY_ERR_FORMAT, "defines the value 'x'");
    ASSERT_ERROR(try_model(MODEL(yes(), choice("y", OUTPUT("x", NOTHING)))), TARRY_ERR_FORMAT,
                 "defines the value 'x'");
    ASSERT_ERROR(try_model(MODEL(MESSAGE(11, NOTHING))), TARRY_ERR_FORMAT, "no name");
    ASSERT_ERROR(try_model(MODEL(MESSAGE(1, NOTHING))), TARRY_ERR_FORMAT, "no op");
}

MODEL_TEST(each_opset_up_to_the_newest_loads_under_either_name) {
    for (int opset = 1; opset <= 29; opset++) {
        ASSERT_OK(try_model(JOIN(GRAPH(negation()), OPSET("com.example", 99),
                                 OPSET(opset % 2 ? "" : "ai.onnx", opset))));
        ASSERT_ARRAY(computed("y", FEEDS({"x", SCALAR(TARRY_F32, opset)})), "()", -opset);
    }
    ASSERT_ERROR(try_model(JOIN(GRAPH(negation()), OPSET("", 30))), TARRY_ERR_UNSUPPORTED,
                 "onnx.version_converter.convert_version(model, 29)");
    ASSERT_ERROR(try_model(JOIN(GRAPH(negation()), OPSET("ai.onnx.ml", 3))), TARRY_ERR_FORMAT,
                 "imports no opset");
}

MODEL_TEST(all_unsupported_ops_are_listed_once_and_in_order) {
    wire nodes = JOIN(NODE("Zeta", NOTHING), NODE("Relu", wire_text(7, "com.example")),
                      NODE("Mine", wire_text(7, "local")), NODE("Mine", wire_text(7, "local")),
                      choice("y", choice("z", NODE("Alpha", NOTHING))), negation(),
                      NODE("Zeta", wire_text(7, "ai.onnx")));
    wire functions =
        JOIN(FUNCTION("Mine", STEP("Inner", NOTHING)), FUNCTION("Unused", STEP("Unseen", NOTHING)));
    tarry_error *error = try_model(JOIN(MODEL(nodes), functions));
    ASSERT_STR_EQ(tarry_error_message(error),
                  "model.onnx: unsupported ops: Alpha, Inner, Zeta, com.example.Relu");
    ASSERT_ERROR(error, TARRY_ERR_UNSUPPORTED, "");
    ASSERT_OK(try_model(JOIN(MODEL(negation()), functions)));
}

MODEL_TEST(a_body_captures_outer_values_and_may_hide_them) {
    wire body = JOIN(INPUT("a", NOTHING), WEIGHT("a", FLOAT, RAW(float, 10)),
                     NODE("Add", FROM("a"), FROM("b"), TO("sum")), OUTPUT("sum", NOTHING));
    ASSERT_OK(
        try_model(MODEL(yes(), WEIGHT("a", FLOAT, RAW(float, 1)), INPUT("b", NOTHING),
                        choice("inner", body), NODE("Add", FROM("a"), FROM("inner"), TO("sum")))));
    ASSERT_ARRAY(computed("sum", FEEDS({"b", SCALAR(TARRY_F32, 100)})), "()", 111);
}

MODEL_TEST(a_body_is_not_held_to_its_declared_shapes) {
    wire wrong = TYPE(FLOAT, LENGTH(5));
    wire body =
        JOIN(INPUT("round", TYPE(INT64, LENGTH(1))), INPUT("go", NOTHING), INPUT("state", wrong),
             OUTPUT("go", TYPE(BOOL, LENGTH(3))), OUTPUT("state", wrong), OUTPUT("x", wrong));
    ASSERT_OK(try_model(MODEL(yes(), WEIGHT("n", INT64, RAW(int64_t, 2)), INPUT("x", NOTHING),
                              NODE("Loop", FROM("n"), FROM("yes"), FROM("x"), TO("y"), TO("items"),
                                   BODY("body", body)))));
    ASSERT_ARRAY(computed("items", FEEDS({"x", SCALAR(TARRY_F32, 4)})), "(2,)", 4, 4);
}

MODEL_TEST(a_loop_of_no_rounds_gives_items_of_the_declared_type) {
    wire body = JOIN(INPUT("round", NOTHING), INPUT("go", NOTHING), OUTPUT("go", NOTHING),
                     NODE("Neg", FROM("w"), TO("item")), OUTPUT("item", TYPE(INT8, LENGTH(2))));
    ASSERT_OK(try_model(MODEL(WEIGHT("n", INT64, RAW(int64_t, 0)),
                              WEIGHT("w", INT8, DIM(2), RAW(char, 1, 2)),
                              NODE("Loop", FROM("n"), FROM(""), TO("y"), BODY("body", body)))));
    ASSERT_EMPTY(value_of("y"), "(0, 2)");
    ASSERT_EQ(tarry_array_dtype(value_of("y")), TARRY_I8);
}

MODEL_TEST(an_error_in_a_body_names_each_node_on_the_way) {
    wire body = JOIN(NODE("Abs", TO("z"), wire_text(3, "inner")), OUTPUT("z", NOTHING));
    tarry_error *error = try_model(MODEL(yes(), choice("y", body)));
    ASSERT(strstr(tarry_error_message(error), "model.onnx: node 0 (If): "));
    ASSERT_ERROR(error, TARRY_ERR_FORMAT, "node 'inner' (Abs): ");
}
