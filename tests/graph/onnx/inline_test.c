/* A model's own functions. The Python tests have more of their meaning. */
#include "tests/graph/onnx/reading.h"

#define CALL(function, ...) NODE(function, wire_text(7, "local"), __VA_ARGS__)
#define INNER_CALL(function, ...) STEP(function, wire_text(7, "local"), __VA_ARGS__)
#define ENDS(input, output) JOIN(wire_text(4, input), wire_text(5, output))

static wire weight(void) {
    return WEIGHT("w", FLOAT, RAW(float, 3));
}

MODEL_TEST(fields_of_later_schemas_choose_a_function_and_give_its_defaults) {
    wire reference = MESSAGE(5, wire_text(1, "value_int"), wire_number(20, 2), wire_text(21, "k"));
    wire two = MESSAGE(11, wire_text(1, "k"), wire_number(20, 2), wire_number(3, 2));
    wire scale = FUNCTION("F", wire_text(13, "scale"), ENDS("x", "y"), two,
                          STEP("Constant", TO("k"), reference),
                          STEP("CastLike", FROM("k"), FROM("x"), TO("factor")),
                          STEP("Mul", FROM("x"), FROM("factor"), TO("y")));
    ASSERT_OK(
        try_model(JOIN(MODEL(weight(), CALL("F", FROM("w"), TO("a"), wire_text(8, "scale")),
                             CALL("F", FROM("a"), TO("b"))),
                       scale, FUNCTION("F", ENDS("x", "y"), STEP("Neg", FROM("x"), TO("y"))))));
    ASSERT_ARRAY(value_of("b"), "()", -6);
    ASSERT_ARRAY(value_of("#1:F/factor"), "()", 2);
    ASSERT_ERROR(try_model(JOIN(MODEL(weight()), FUNCTION("F", MESSAGE(11, LITERAL("\x0a\x7f"))))),
                 TARRY_ERR_FORMAT, "one AttributeProto has a field that runs past its end");
}

/* Each function calls the next within a body, or else plainly. */
static tarry_error *try_chain(int depth, bool has_bodies) {
    wire functions = NOTHING;
    char name[16] = "F", next[16];
    for (int i = 0; i < depth; i++, strcpy(name, next)) {
        snprintf(next, sizeof next, "F%d", i);
        wire body = JOIN(CALL(next, FROM("x"), TO("z")), OUTPUT("z", NOTHING));
        wire step = has_bodies ? STEP("If", FROM("x"), TO("y"), BODY("then_branch", body),
                                      BODY("else_branch", OUTPUT("x", NOTHING)))
                               : INNER_CALL(next, FROM("x"), TO("y"));
        functions = JOIN(functions, FUNCTION(name, ENDS("x", "y"), step));
    }
    return try_model(JOIN(MODEL(WEIGHT("w", BOOL, RAW(char, 1)), CALL("F", FROM("w"), TO("y"))),
                          functions, FUNCTION(name, ENDS("x", "x"))));
}

MODEL_TEST(calls_and_the_bodies_in_them_nest_up_to_their_limits) {
    ASSERT_OK(try_chain(63, false));
    ASSERT_ERROR(try_chain(64, false), TARRY_ERR_LIMIT, "calls lie deeper");
    ASSERT_ERROR(try_chain(TARRY_MAX_GRAPH_DEPTH + 1, true), TARRY_ERR_LIMIT, "bodies lie deeper");
    ASSERT_OK(try_chain(TARRY_MAX_GRAPH_DEPTH, true));
    ASSERT_ARRAY(value_of("y"), "()", 1);
}

MODEL_TEST(recursion_is_refused) {
    ASSERT_ERROR(
        try_model(JOIN(MODEL(weight(), CALL("F", FROM("w"), TO("y"))),
                       FUNCTION("F", ENDS("x", "y"), INNER_CALL("F", FROM("x"), TO("y"))))),
        TARRY_ERR_FORMAT, "node 0 (F): node 0 (F): the function calls itself");
}
