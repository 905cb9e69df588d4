/* What the published cases of the ops leave out: other dtypes, old opsets, edges and errors. */
#include <math.h>
#include <tarry/autograd.h>

#include "graph/core/names.h"
#include "tests/autograd/derive.h"
#include "tests/graph/onnx/reading.h"

#define ATTRIBUTE(name, type, ...)                                                                 \
    MESSAGE(5, wire_text(1, name), wire_number(20, type), __VA_ARGS__)
#define REAL(name, value) ATTRIBUTE(name, 1, wire_varint(2 << 3 | 5), ELEMENTS(float, value))
#define INT(name, value) ATTRIBUTE(name, 2, wire_number(3, value))
#define TEXT(name, value) ATTRIBUTE(name, 3, wire_text(4, value))
#define INTS(name, ...) integers(name, DIMS(__VA_ARGS__))
static wire integers(const char *name, const int64_t *numbers, size_t count) {
    wire fields = NOTHING;
    for (size_t i = 0; i < count; i++)
        fields = JOIN(fields, wire_number(8, numbers[i]));
    return ATTRIBUTE(name, 7, fields);
}

#define VECTOR(dtype, ...)                                                                         \
    ARRAY(dtype, DIMS(sizeof((double[]){__VA_ARGS__}) / sizeof(double)), __VA_ARGS__)
#define FLOATS(...) VECTOR(TARRY_F32, __VA_ARGS__)
#define LONGS(...) VECTOR(TARRY_I64, __VA_ARGS__)
#define NO_LONGS ZEROS(TARRY_I64, 0)

static tarry_graph_feed feeds[5];
static size_t feed_count;

/* A model of one node, whose first output is "y", and which is fed each input that is not NULL. */
static tarry_error *load_node(const char *op, int opset, wire fields, tarry_array *const *inputs,
                              size_t count) {
    static const char *const names[] = {"a", "b", "c", "d", "e"};
    wire declared = NOTHING, links = TO("y");
    feed_count = 0;
    for (size_t i = 0; i < count; i++) {
        links = JOIN(links, FROM(inputs[i] ? names[i] : ""));
        if (inputs[i]) {
            declared = JOIN(declared, INPUT(names[i], NOTHING));
            feeds[feed_count++] = (tarry_graph_feed){names[i], inputs[i]};
        }
    }
    return try_model(
        JOIN(wire_number(1, 8), GRAPH(declared, NODE(op, links, fields)), OPSET("", opset)));
}

static tarry_array *output(const char *name) {
    return computed(name, feeds, feed_count);
}

#define LOAD(op, opset, fields, ...)                                                               \
    load_node(op, opset, fields, (tarry_array *[]){__VA_ARGS__},                                   \
              sizeof((tarry_array *[]){__VA_ARGS__}) / sizeof(tarry_array *))
#define RUN(...) (ASSERT_OK(LOAD(__VA_ARGS__)), output("y"))
#define ASSERT_NOT_LOADED(part, ...) ASSERT_ERROR(LOAD(__VA_ARGS__), TARRY_ERR_FORMAT, part)
#define ASSERT_NOT_RUN(part, ...) (RUN(__VA_ARGS__), assert_failed(part))
static void assert_failed(const char *part) {
    const tarry_error *error = tarry_scope_error(scope);
    ASSERT_MSG(error && strstr(tarry_error_message(error), part), "no error says '%s'", part);
    tarry_error_release(tarry_scope_reset(scope));
}

static tarry_array *typed(tarry_dtype dtype, tarry_array *array) {
    ASSERT_EQ(tarry_array_dtype(array), dtype);
    return array;
}

MODEL_TEST(integers_keep_their_dtype_and_round_toward_zero) {
    tarry_array *x = VECTOR(TARRY_I8, -7, 7, -128, 5), *y = VECTOR(TARRY_I8, 2, -2, -1, 0);
    ASSERT_ARRAY(typed(TARRY_I8, RUN("Div", 14, NOTHING, x, y)), "(4,)", -3, -3, -128, 0);
    ASSERT_ARRAY(typed(TARRY_I8, RUN("ReduceSum", 13, NOTHING, x)), "(1,)", -123);
    ASSERT_ARRAY(typed(TARRY_I8, RUN("ReduceMean", 13, NOTHING, x)), "(1,)", -30);
    ASSERT_ARRAY(typed(TARRY_I8, RUN("ReduceL2", 13, NOTHING, y)), "(1,)", 3);
    ASSERT_ARRAY(typed(TARRY_I8, RUN("Pow", 15, NOTHING, y, FLOATS(2))), "(4,)", 4, 4, 1, 0);
    wire backward = JOIN(INT("exclusive", 1), INT("reverse", 1));
    ASSERT_ARRAY(typed(TARRY_I8, RUN("CumSum", 14, backward, y, LONGS(-1))), "(4,)", -3, -1, 0, 0);
    tarry_array *matrix = COUNTING(TARRY_I32, 2, 2);
    ASSERT_ARRAY(typed(TARRY_I32, RUN("Gemm", 13, REAL("beta", 2), matrix, matrix, matrix)),
                 "(2, 2)", 2, 5, 10, 17);
}

MODEL_TEST(narrow_floats_keep_their_dtype_and_compute_in_a_wider_one) {
    for (tarry_dtype dtype = TARRY_F16; dtype <= TARRY_BF16; dtype++) {
        tarry_array *x = VECTOR(dtype, 384, 512);
        ASSERT_ARRAY(typed(dtype, RUN("ReduceL2", 13, NOTHING, x)), "(1,)", 640);
        ASSERT_ARRAY(typed(dtype, RUN("Clip", 6, REAL("max", 400), x)), "(2,)", 384, 400);
        ASSERT_ARRAY(typed(dtype, RUN("LayerNormalization", 17, TO("mean"), x, x)), "(2,)", -384,
                     512);
        ASSERT_ARRAY(typed(TARRY_F32, output("mean")), "(1,)", 448);
    }
}

MODEL_TEST(each_narrow_float_holds_small_powers_of_two) {
    static const int elements[] = {17, 18, 19, 20, 23, 24, 27, 28};
    for (size_t i = 0; i < sizeof elements / sizeof *elements; i++) {
        ASSERT_OK(try_model(MODEL(INPUT("x", NOTHING),
                                  NODE("Cast", FROM("x"), TO("narrow"), INT("to", elements[i])),
                                  NODE("Cast", FROM("narrow"), TO("y"), INT("to", FLOAT)))));
        ASSERT(described(TARRY_GRAPH_COMPUTED, 0).narrow &&
               !described(TARRY_GRAPH_COMPUTED, 1).narrow);
        ASSERT_ARRAY(computed("y", FEEDS({"x", FLOATS(0.5, 1.99, 4)})), "(3,)", 0.5, 2, 4);
        ASSERT_ARRAY(computed("y", FEEDS({"x", LONGS(1, 4)})), "(2,)", 1, 4);
    }
}

MODEL_TEST(old_opsets_keep_their_meaning) {
    tarry_array *x = ZEROS(TARRY_F32, 2, 2, 1), *one = ARRAY(TARRY_F32, DIMS(2, 1), 1, 1);
    ASSERT_ARRAY(RUN("Sub", 6, JOIN(INT("broadcast", 1), INT("axis", 0)), x, FLOATS(1, 2)),
                 "(2, 2, 1)", -1, -1, -2, -2);
    ASSERT_ARRAY(RUN("Softmax", 12, INT("axis", 0), x), "(2, 2, 1)", 0.25, 0.25, 0.25, 0.25);
    ASSERT_ARRAY(RUN("Softmax", 13, INT("axis", 0), x), "(2, 2, 1)", 0.5, 0.5, 0.5, 0.5);
    ASSERT_ARRAY(RUN("BatchNormalization", 7, JOIN(INT("spatial", 0), REAL("epsilon", 0)), x, one,
                     one, COUNTING(TARRY_F32, 2, 1), one),
                 "(2, 2, 1)", 1, 0, 1, 0);
    RUN("Dropout", 7, TO("mask"), one);
    ASSERT_ARRAY(typed(TARRY_F32, output("mask")), "(2, 1)", 1, 1);
}

MODEL_TEST(reductions_take_no_axes_and_no_elements) {
    wire noop = INT("noop_with_empty_axes", 1);
    ASSERT_ARRAY(RUN("ReduceMean", 18, NOTHING, FLOATS(-1, 3), NO_LONGS), "(1,)", 1);
    ASSERT_ARRAY(RUN("ReduceMean", 18, noop, FLOATS(-1, 3), NO_LONGS), "(2,)", -1, 3);
    ASSERT_ARRAY(RUN("ReduceL2", 18, noop, FLOATS(-1, 3)), "(2,)", 1, 3);
    ASSERT_ARRAY(RUN("ReduceMax", 20, NOTHING, ZEROS(TARRY_I8, 0)), "(1,)", -128);
    ASSERT_ARRAY(RUN("ReduceMax", 20, NOTHING, ZEROS(TARRY_BOOL, 0)), "(1,)", 0);
    ASSERT_ARRAY(RUN("ReduceMax", 20, NOTHING, ZEROS(TARRY_F16, 0)), "(1,)", -INFINITY);
    ASSERT_EMPTY(RUN("NonZero", 13, NOTHING, SCALAR(TARRY_F32, 1)), "(0, 1)");
}

MODEL_TEST(slices_clamp_as_onnx_says) {
    tarry_array *x = FLOATS(1, 2, 3), *least = LONGS(-0x1p63), *most = LONGS(0x1p63);
    ASSERT_ARRAY(RUN("Slice", 13, NOTHING, x, most, least, NULL, LONGS(-1)), "(3,)", 3, 2, 1);
    ASSERT_ARRAY(RUN("Slice", 13, NOTHING, x, least, least, NULL, LONGS(-1)), "(1,)", 1);
    ASSERT_ARRAY(RUN("Slice", 13, NOTHING, x, most, least, NULL, least), "(1,)", 3);
    ASSERT_EMPTY(RUN("Slice", 13, NOTHING, x, least, least), "(0,)");
}

MODEL_TEST(negative_pads_cut) {
    tarry_array *x = FLOATS(1, 2, 3), *nine = SCALAR(TARRY_F32, 9);
    ASSERT_ARRAY(RUN("Pad", 19, TEXT("mode", "wrap"), x, LONGS(-1, 3)), "(5,)", 2, 3, 2, 3, 2);
    ASSERT_ARRAY(RUN("Pad", 19, NOTHING, x, LONGS(1, -1), nine), "(3,)", 9, 1, 2);
    ASSERT_ARRAY(RUN("Pad", 19, NOTHING, x, LONGS(-4, 3), nine), "(2,)", 9, 9);
    ASSERT_ARRAY(RUN("Pad", 19, NOTHING, x, LONGS(3, -4), nine), "(2,)", 9, 9);
    ASSERT_NOT_RUN("do not suit a length of 3", "Pad", 19, NOTHING, x, LONGS(-2, -2));
}

MODEL_TEST(a_scatter_reduces_all_repeats_of_an_index) {
    tarry_array *x = FLOATS(1, 2, 3), *updates = FLOATS(2, 3, 5, 7, -1, 11);
    tarry_array *at = ARRAY(TARRY_I64, DIMS(6, 1), 2, 0, -1, 2, 2, -1);
    ASSERT_ARRAY(RUN("ScatterND", 18, TEXT("reduction", "mul"), x, at, updates), "(3,)", 3, 2,
                 -2310);
    ASSERT_ARRAY(RUN("ScatterND", 18, TEXT("reduction", "min"), x, at, updates), "(3,)", 1, 2, -1);
    ASSERT_ARRAY(RUN("ScatterND", 18, TEXT("reduction", "max"), x, at, updates), "(3,)", 3, 2, 11);
    ASSERT_NOT_RUN("updates (3,) do not suit", "ScatterND", 18, NOTHING, x, at, x);
}

MODEL_TEST(indices_of_maxima_count_through_channels_and_skip_the_padding) {
    tarry_array *x = ARRAY(TARRY_I8, DIMS(1, 2, 3), -5, -5, -128, 1, 3, 2);
    wire window = JOIN(TO("at"), INTS("kernel_shape", 2), TEXT("auto_pad", "SAME_LOWER"));
    ASSERT_ARRAY(RUN("MaxPool", 12, window, x), "(1, 2, 3)", -5, -5, -5, 1, 3, 3);
    ASSERT_ARRAY(output("at"), "(1, 2, 3)", 0, 0, 1, 3, 4, 4);
    ASSERT_ARRAY(RUN("MaxPool", 12, JOIN(window, INTS("dilations", 2)), x), "(1, 2, 3)", -5, -5, -5,
                 3, 2, 3);
    ASSERT_ARRAY(output("at"), "(1, 2, 3)", 1, 0, 1, 4, 5, 4);
}

MODEL_TEST(dropout_in_training_draws_anew_in_each_run) {
    tarry_array *x = tarry_op_ones(scope, DIMS(4000), TARRY_F32), *yes = SCALAR(TARRY_BOOL, 1);
    tarry_array *y = RUN("Dropout", 13, INT("seed", 1), x, SCALAR(TARRY_F32, 0.75), yes);
    ASSERT_ARRAY(tarry_op_unique_values(scope, y), "(2,)", 0, 4);
    float mean = 0;
    ASSERT_OK(tarry_array_read(tarry_op_mean(scope, y, NO_DIMS, false), &mean, sizeof mean,
                               TARRY_FOREVER));
    ASSERT_NEAR(mean, 1, 0.1);
    ASSERT_ARRAY(tarry_op_all(scope, tarry_op_equal(scope, y, output("y")), NO_DIMS, false), "()",
                 0);
    ASSERT_NOT_RUN("ratio must be", "Dropout", 13, NOTHING, x, SCALAR(TARRY_F32, 1), yes);
}

/* Adds each item to the state, and emits the sum plus that of the outer value "b". */
static wire running_sum(void) {
    return JOIN(INT("num_scan_inputs", 1), TO("items"),
                BODY("body", INPUT("state", NOTHING), INPUT("item", NOTHING),
                     NODE("Add", FROM("state"), FROM("item"), TO("sum")),
                     NODE("ReduceSum", FROM("b"), TO("outer"), INT("keepdims", 0)),
                     NODE("Add", FROM("sum"), FROM("outer"), TO("emitted")), OUTPUT("sum", NOTHING),
                     OUTPUT("emitted", NOTHING)));
}

MODEL_TEST(a_scan_runs_along_any_axis_in_either_direction) {
    wire course = JOIN(INTS("scan_input_axes", -1), INTS("scan_input_directions", 1),
                       INTS("scan_output_axes", 1), INTS("scan_output_directions", 1));
    ASSERT_ARRAY(
        RUN("Scan", 11, JOIN(running_sum(), course), FLOATS(0, 0), COUNTING(TARRY_F32, 2, 3)),
        "(2,)", 3, 12);
    ASSERT_ARRAY(output("items"), "(2, 3)", 18, 18, 17, 27, 24, 20);
}

MODEL_TEST(the_first_scan_has_a_batch_with_a_length_for_each_sample) {
    wire fields = JOIN(running_sum(), INTS("directions", 1));
    ASSERT_ARRAY(RUN("Scan", 8, fields, LONGS(3, 2), FLOATS(0, 100), COUNTING(TARRY_F32, 2, 3)),
                 "(2,)", 3, 107);
    ASSERT_ARRAY(output("items"), "(2, 3)", 102, 103, 103, 204, 207, 0);
    ASSERT_NOT_RUN("sequence_lens gives (4,)", "Scan", 8, fields, LONGS(4), FLOATS(0),
                   COUNTING(TARRY_F32, 1, 3));
}

MODEL_TEST(a_malformed_node_is_refused_at_load) {
    tarry_array *x = FLOATS(1);
    ASSERT_NOT_LOADED("input 1 is missing", "Add", 13, NOTHING, x);
    ASSERT_NOT_LOADED("input 1 is missing", "Sum", 13, NOTHING, x, NULL);
    ASSERT_NOT_LOADED("has 2 inputs, but takes at most 1", "Clip", 6, NOTHING, x, x);
    ASSERT_NOT_LOADED("has 2 outputs, but gives at most 1", "Neg", 13, TO("z"), x);
    ASSERT_NOT_LOADED("axis is missing", "Concat", 13, NOTHING, x);
    ASSERT_NOT_LOADED("axis must have the type int, not float", "Concat", 13, REAL("axis", 0), x);
    ASSERT_NOT_LOADED("axis is given twice", "Concat", 13, JOIN(INT("axis", 0), INT("axis", 0)), x);
    ASSERT_NOT_LOADED("out of range", "Concat", 13, INT("axis", INT64_MIN), x);
    ASSERT_NOT_LOADED("no attribute \"axes\"", "ReduceSum", 13, INTS("axes", 0), x);
    ASSERT_NOT_LOADED("value has no value", "ConstantOfShape", 9, ATTRIBUTE("value", 4, NOTHING),
                      x);
    ASSERT_NOT_LOADED("not one of none|tanh", "Gelu", 20, TEXT("approximate", "tan"), x);
    ASSERT_NOT_LOADED("strides (0,) must be from 1", "Conv", 11, INTS("strides", 0), x, x);
    ASSERT_NOT_LOADED("pads (1,) does not suit", "Conv", 11, INTS("pads", 1), x, x);
    ASSERT_NOT_LOADED("num_outputs is 2", "Split", 18, INT("num_outputs", 2), x);
    ASSERT_NOT_LOADED("training mode", "BatchNormalization", 15, TO("z"), x, x, x, x, x);
    ASSERT_NOT_LOADED("scan_input_axes has 2", "Scan", 11,
                      JOIN(running_sum(), INTS("scan_input_axes", 0, 0)), x, x);
}

MODEL_TEST(operands_that_do_not_suit_are_refused_in_the_run) {
    ASSERT_NOT_RUN("no length to copy", "Reshape", 14, NOTHING, FLOATS(1), LONGS(1, 0));
    ASSERT_NOT_RUN("limit of 32", "Reshape", 14, NOTHING, FLOATS(1), ZEROS(TARRY_I64, 33));
    ASSERT_NOT_RUN("limit of 32", "Unsqueeze", 13, NOTHING, FLOATS(1), COUNTING(TARRY_I64, 32));
    ASSERT_NOT_RUN("do not broadcast", "Expand", 13, NOTHING, FLOATS(1, 2), LONGS(3));
    ASSERT_NOT_RUN("do not split", "Split", 13, TO("z"), FLOATS(1), LONGS(0x1p63, 0x1p63));
    ASSERT_NOT_RUN("evenly", "Split", 13, TO("z"), FLOATS(1));
    ASSERT_NOT_RUN("differ in length", "Slice", 13, NOTHING, FLOATS(1), LONGS(0), NO_LONGS);
    ASSERT_NOT_RUN("do not suit", "GatherND", 13, NOTHING, FLOATS(1), LONGS(0, 0));
    ASSERT_NOT_RUN("do not suit", "GatherElements", 13, NOTHING, FLOATS(1), ZEROS(TARRY_I64, 1, 1));
}

/* A timeout of 0 fails any read of data that is not there. */
static tarry_array *without_waiting(tarry_error *error) {
    const char *name = "y";
    tarry_array *result = NULL;
    ASSERT_OK(error);
    ASSERT(tarry_graph_run(scope, graph, feeds, feed_count, &name, 1, 0, &result));
    return result;
}

MODEL_TEST(data_that_decides_no_shape_is_not_waited_for) {
    tarry_array *x = COUNTING(TARRY_F32, 1, 1, 3), *value = ZEROS(TARRY_F32, 1);
    tarry_array *pads = LONGS(0, 0, 1, 0, 0, 0), *at = ZEROS(TARRY_I64, 1, 1);
    settled_stats();
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine,
                       .deps = {WRITES(tarry_array_var(x)), WRITES(tarry_array_var(value)),
                                WRITES(tarry_array_var(at))});
    wire same = TEXT("auto_pad", "SAME_UPPER");
    tarry_array *convolved = without_waiting(LOAD("Conv", 11, same, x, x));
    tarry_array *padded = without_waiting(LOAD("Pad", 13, NOTHING, x, pads, value));
    tarry_array *squared =
        without_waiting(LOAD("ScatterND", 18, TEXT("reduction", "mul"), x, at, x));
    test_gate_open(&gate);
    ASSERT_ARRAY(convolved, "(1, 1, 3)", 2, 5, 2);
    ASSERT_ARRAY(padded, "(1, 1, 4)", 0, 0, 1, 2);
    ASSERT_ARRAY(squared, "(1, 1, 3)", 0, 1, 4);
}

MODEL_TEST(a_tape_sees_through_an_op_made_of_many) {
    tarry_array *updates = FLOATS(2, 3, 5), *gradient = NULL;
    tarry_tape *tape = NULL;
    ASSERT_OK(tarry_tape_create(engine, &tape));
    ASSERT_OK(tarry_tape_watch(tape, updates));
    tarry_scope_set_tape(scope, tape);
    tarry_array *y =
        RUN("ScatterND", 18, TEXT("reduction", "mul"), FLOATS(7), ZEROS(TARRY_I64, 3, 1), updates);
    tarry_scope_set_tape(scope, NULL);
    ASSERT_OK(tarry_tape_backward(tape, y, FLOATS(1), 0));
    ASSERT_OK(tarry_tape_gradient(tape, updates, &gradient));
    ASSERT_ARRAY(gradient, "(3,)", 105, 70, 42);
    tarry_array_release(gradient);
    tarry_tape_release(tape);
}

static tarry_array *range_from(tarry_array *x) {
    return RUN("Range", 11, NOTHING, x, OP(add, x, SCALAR(TARRY_F32, 10)), OP(square, x));
}

static tarry_array *padded_with(tarry_array *x) {
    return RUN("Pad", 13, NOTHING, FLOATS(1), LONGS(1, 2), x);
}

/* A failure resets the scope, so it may not be the one that owns `x`. */
static tarry_array *dropped_at(tarry_array *x) {
    tarry_scope *owner = scope;
    scope = tarry_scope_open(engine);
    ASSERT_NOT_RUN("stop_gradient", "Dropout", 13, NOTHING, FLOATS(1), x, SCALAR(TARRY_BOOL, 1));
    ASSERT_OK(tarry_scope_close(scope));
    scope = owner;
    return x;
}

static tarry_array *norm_of(tarry_array *x) {
    return RUN("ReduceL2", 13, NOTHING, x);
}

MODEL_TEST(a_float_that_an_op_reads_as_a_number_is_differentiated_or_refused) {
    for (const char *const *mode = (const char *[]){"r", "f", NULL}; *mode; mode++) {
        ASSERT_NEAR(derivative(*mode, range_from, SCALAR(TARRY_F32, 2)), 3 + 3 * 4, 0);
        ASSERT_NEAR(derivative(*mode, padded_with, SCALAR(TARRY_F32, 2)), 3, 0);
        derive(*mode, dropped_at, SCALAR(TARRY_F32, 0.5));
    }
}

MODEL_TEST(a_norm_is_flat_at_zero) {
    for (const char *const *mode = (const char *[]){"r", "f", "rr", "fr", NULL}; *mode; mode++) {
        ASSERT_NEAR(derivative(*mode, norm_of, FLOATS(0, 0)), 0, 0);
        ASSERT_NEAR(derivative(*mode, norm_of, VECTOR(TARRY_F64, 0, 0)), 0, 0);
    }
}
