/* Bytes that are no model, or one past a limit. */
#include <pthread.h>

#include "tests/graph/onnx/reading.h"

static wire small_model(void) {
    return MODEL(WEIGHT("w", FLOAT, DIM(2), RAW(float, 1, 2)), NODE("Neg", FROM("w"), TO("y")),
                 OUTPUT("y", TYPE(FLOAT, LENGTH(2))));
}

MODEL_TEST(a_file_of_another_kind_is_called_that) {
    ASSERT_ERROR(try_model(NOTHING), TARRY_ERR_FORMAT, "the file is empty");
    ASSERT_ERROR(try_model(LITERAL("version https://git-lfs.github.com/spec/v1\n")),
                 TARRY_ERR_FORMAT, "Git LFS pointer");
    ASSERT_ERROR(try_model(LITERAL("\x1f\x8b\x08")), TARRY_ERR_FORMAT, "gzip");
    ASSERT_ERROR(try_model(LITERAL("<!DOCTYPE html>")), TARRY_ERR_FORMAT, "not an ONNX model");
    ASSERT_ERROR(try_model(TENSOR("t", FLOAT, DIM(0))), TARRY_ERR_FORMAT, "not an ONNX model");
    FOR_EVERY_FORMAT (path) {
        ASSERT_OK(save_one(*path, ZEROS(TARRY_F32, 2), NULL));
        ASSERT_ERROR(try_path(*path), TARRY_ERR_FORMAT, "not an ONNX model; it starts like");
    }
}

MODEL_TEST(a_model_cut_at_any_byte_is_called_truncated) {
    wire model = small_model();
    ASSERT_OK(try_model(model));
    while (--model.size > 0)
        ASSERT_ERROR(try_model(model), TARRY_ERR_FORMAT, "truncated");
}

MODEL_TEST(damage_is_reported_with_its_message) {
    ASSERT_ERROR(try_model(MODEL(LITERAL("\x0a\x7f"))), TARRY_ERR_FORMAT,
                 "one GraphProto has a field that runs past its end");
    ASSERT_ERROR(try_model(MODEL(LITERAL("\x0b"))), TARRY_ERR_FORMAT, "no known kind");
    ASSERT_ERROR(try_model(MODEL(wire_number(0, 1))), TARRY_ERR_FORMAT, "impossible number");
    ASSERT_ERROR(try_model(MODEL(wire_number(1, 1))), TARRY_ERR_FORMAT, "wrong kind");
    ASSERT_ERROR(try_model(MODEL(wire_repeat(LITERAL("\x80"), 11))), TARRY_ERR_FORMAT, "64 bits");
    ASSERT_ERROR(try_model(MODEL(WEIGHT("w", FLOAT, wire_text(4, "odd")))), TARRY_ERR_FORMAT,
                 "damaged");
    ASSERT_ERROR(try_model(JOIN(small_model(), small_model())), TARRY_ERR_FORMAT,
                 "more than one 'graph'");
}

/* protobuf-c would drop the high bits of this number, and unpack a graph that was never checked. */
MODEL_TEST(a_field_number_cannot_wrap_around) {
    ASSERT_ERROR(try_model(JOIN(OPSET("", 17), MESSAGE((UINT64_C(1) << 29) + 7, NOTHING),
                                MESSAGE((UINT64_C(1) << 32) + 7, NOTHING))),
                 TARRY_ERR_FORMAT, "impossible number");
}

MODEL_TEST(fields_of_later_versions_are_skipped) {
    wire later = JOIN(wire_number(900, 1), wire_bytes(901, LITERAL("\0\xff")));
    ASSERT_OK(try_model(JOIN(later, MODEL(later, WEIGHT("w", FLOAT, RAW(float, 1), later),
                                          NODE("Neg", FROM("w"), TO("y"), later)))));
    ASSERT_ARRAY(value_of("y"), "()", -1);
}

MODEL_TEST(a_nul_is_refused_in_a_name_and_ignored_in_a_comment) {
    wire text = LITERAL("x\0y");
    ASSERT_ERROR(try_model(MODEL(INPUT("x", NOTHING), NODE("Neg", wire_bytes(1, text), TO("y")))),
                 TARRY_ERR_FORMAT, "the input 'x...' of one NodeProto has a NUL");
    ASSERT_OK(
        try_model(JOIN(small_model(), wire_bytes(6, text), MESSAGE(14, wire_bytes(2, text)))));
}

MODEL_TEST(a_name_need_not_be_utf8) {
    ASSERT_OK(try_model(
        MODEL(WEIGHT("\xff", FLOAT, RAW(float, 1)), WEIGHT("\xfe", FLOAT, RAW(float, 2)))));
    ASSERT_ARRAY(value_of("\xfe"), "()", 2);
}

MODEL_TEST(a_model_of_2_gib_is_refused_unread) {
    put_text("big.onnx", "");
    ASSERT(truncate("big.onnx", INT64_C(1) << 31) == 0);
    ASSERT_ERROR(try_path("big.onnx"), TARRY_ERR_LIMIT, "2 GiB");
    ASSERT_ERROR(tarry_onnx_load_bytes(engine, "", (size_t)1 << 31, NULL, &graph), TARRY_ERR_LIMIT,
                 "2 GiB");
}

MODEL_TEST(tiny_messages_that_unpack_to_large_structs_are_refused) {
    wire attributes = wire_repeat(MESSAGE(5, NOTHING), 500000);
    ASSERT_ERROR(try_model(MODEL(NODE("Neg", attributes))), TARRY_ERR_LIMIT, "would unpack to");
}

static wire nested_choices(int depth) {
    wire plain = JOIN(NODE("Neg", FROM("w"), TO("y")), OUTPUT("y", TYPE(FLOAT, LENGTH(1))));
    wire inner = plain;
    for (int i = 0; i < depth; i++)
        inner = JOIN(NODE("If", FROM("yes"), TO("y"), BODY("then_branch", inner),
                          BODY("else_branch", plain)),
                     OUTPUT("y", NOTHING));
    return MODEL(WEIGHT("yes", BOOL, RAW(char, 1)), WEIGHT("w", FLOAT, DIM(1), RAW(float, 3)),
                 inner);
}

static wire nested_sequences(int depth) {
    wire type = NOTHING;
    for (int i = 0; i < depth; i++)
        type = MESSAGE(4, MESSAGE(1, type));
    return MODEL(INPUT("x", MESSAGE(2, type)));
}

static void *load_nested_models(void *unused) {
    ASSERT_ERROR(try_model(nested_choices(TARRY_MAX_GRAPH_DEPTH + 1)), TARRY_ERR_LIMIT,
                 "bodies lie deeper than the limit of 32");
    ASSERT_ERROR(try_model(nested_choices(200)), TARRY_ERR_LIMIT, "bodies lie deeper");
    ASSERT_ERROR(try_model(nested_sequences(54)), TARRY_ERR_UNSUPPORTED, "a sequence");
    ASSERT_ERROR(try_model(nested_sequences(55)), TARRY_ERR_LIMIT, "limit of 112");
    ASSERT_ERROR(try_model(nested_sequences(500)), TARRY_ERR_LIMIT, "messages lie deeper");
    ASSERT_OK(try_model(nested_choices(TARRY_MAX_GRAPH_DEPTH)));
    ASSERT_ARRAY(value_of("y"), "(1,)", -3);
    unload();
    return unused;
}

MODEL_TEST(nesting_loads_up_to_its_limit_on_a_small_stack) {
    pthread_attr_t attributes;
    pthread_t thread;
    ASSERT(pthread_attr_init(&attributes) == 0 &&
           pthread_attr_setstacksize(&attributes, 256 << 10) == 0);
    ASSERT(pthread_create(&thread, &attributes, load_nested_models, NULL) == 0);
    ASSERT(pthread_join(thread, NULL) == 0);
    pthread_attr_destroy(&attributes);
}
