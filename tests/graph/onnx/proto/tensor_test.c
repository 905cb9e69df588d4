/* The ways in which a model can hold a tensor. */
#include "graph/onnx/proto/tensor.h"
#include "tests/graph/onnx/reading.h"
#include "tests/support/complex_parts.h"

#define INT32S(a, b) JOIN(wire_number(5, a), wire_number(5, b))

static void assert_pair(int type, wire data, tarry_dtype dtype, double first, double second) {
    ASSERT_OK(try_model(MODEL(WEIGHT("w", type, DIM(2), data))));
    tarry_array *weight = described(TARRY_GRAPH_WEIGHTS, 0).weight;
    ASSERT(tarry_array_is_allocated(weight));
    ASSERT_EQ(tarry_array_dtype(weight), dtype);
    ASSERT_ARRAY(weight, "(2,)", first, second);
}

MODEL_TEST(each_dtype_loads_from_its_own_field) {
    assert_pair(FLOAT, wire_bytes(4, ELEMENTS(float, 0.5, -2)), TARRY_F32, 0.5, -2);
    assert_pair(DOUBLE, wire_bytes(10, ELEMENTS(double, 0.1, -2)), TARRY_F64, 0.1, -2);
    assert_pair(FLOAT16, INT32S(0x3800, 0xc000), TARRY_F16, 0.5, -2);
    assert_pair(BFLOAT16, INT32S(0x3f00, 0xc000), TARRY_BF16, 0.5, -2);
    assert_pair(INT8, INT32S(-128, 127), TARRY_I8, -128, 127);
    assert_pair(UINT8, INT32S(255, 1), TARRY_U8, 255, 1);
    assert_pair(INT16, INT32S(-300, 300), TARRY_I16, -300, 300);
    assert_pair(UINT16, INT32S(65535, 1), TARRY_U16, 65535, 1);
    assert_pair(INT32, INT32S(INT32_MIN, 1), TARRY_I32, INT32_MIN, 1);
    assert_pair(BOOL, INT32S(256, 0), TARRY_BOOL, 1, 0);
    assert_pair(INT64, JOIN(wire_number(7, INT64_MIN), wire_number(7, 1)), TARRY_I64, -0x1p63, 1);
    assert_pair(UINT32, JOIN(wire_number(11, UINT32_MAX), wire_number(11, 1)), TARRY_U32,
                UINT32_MAX, 1);
    assert_pair(UINT64, JOIN(wire_number(11, INT64_MIN), wire_number(11, 1)), TARRY_U64, 0x1p63, 1);
}

MODEL_TEST(raw_data_loads_and_any_bool_byte_becomes_one) {
    assert_pair(DOUBLE, RAW(double, 0.1, -2), TARRY_F64, 0.1, -2);
    assert_pair(FLOAT16, RAW(uint16_t, 0x3800, 0xc000), TARRY_F16, 0.5, -2);
    assert_pair(BOOL, RAW(char, 0, 7), TARRY_BOOL, 0, 1);
    char bytes[2];
    ASSERT_OK(tarry_array_read(value_of("w"), bytes, 2, TARRY_FOREVER));
    ASSERT_EQ(bytes[1], 1);
}

MODEL_TEST(an_empty_tensor_needs_no_data) {
    ASSERT_OK(try_model(
        MODEL(WEIGHT("a", FLOAT, DIM(3), DIM(0)), WEIGHT("b", BOOL, DIM(0), wire_text(9, "")))));
    ASSERT_EMPTY(value_of("a"), "(3, 0)");
    ASSERT_EMPTY(value_of("b"), "(0,)");
}

static tarry_error *try_weight(int type, wire fields) {
    return try_model(MODEL(WEIGHT("w", type, fields)));
}

MODEL_TEST(a_complex_number_takes_two_numbers_of_its_field) {
    ASSERT_OK(try_weight(14, JOIN(DIM(1), wire_bytes(4, ELEMENTS(float, 0.5, -2)))));
    ASSERT_ARRAY(as_parts(value_of("w")), "(2,)", 0.5, -2);
    ASSERT_OK(try_weight(15, JOIN(DIM(1), wire_bytes(10, ELEMENTS(double, 0.1, -2)))));
    ASSERT_ARRAY(as_parts(value_of("w")), "(2,)", 0.1, -2);
    ASSERT_ERROR(try_weight(14, wire_bytes(4, ELEMENTS(float, 1, 2, 3))), TARRY_ERR_FORMAT,
                 "part of another");
}

MODEL_TEST(data_that_does_not_fill_its_shape_is_refused_before_any_allocation) {
    ASSERT_ERROR(
        try_weight(FLOAT, JOIN(DIM(INT64_C(1) << 40), RAW(float, 1))), TARRY_ERR_FORMAT,
        "'w': float32 (1099511627776,) has 1099511627776 elements, but its raw_data has 1");
    ASSERT_ERROR(try_weight(FLOAT, RAW(float, 1, 2)), TARRY_ERR_FORMAT, "raw_data has 2");
    ASSERT_ERROR(try_weight(INT16, RAW(char, 1, 2, 3)), TARRY_ERR_FORMAT, "part of another");
    ASSERT_ERROR(try_weight(FLOAT, wire_number(7, 1)), TARRY_ERR_FORMAT, "float_data has 0");
    ASSERT_ERROR(try_weight(FLOAT, DIM(-1)), TARRY_ERR_FORMAT, "(-1,)");
    ASSERT_ERROR(try_weight(FLOAT, wire_repeat(DIM(INT64_C(1) << 32), 2)), TARRY_ERR_LIMIT, "'w'");
    ASSERT_ERROR(try_weight(FLOAT, wire_repeat(DIM(1), 33)), TARRY_ERR_LIMIT, "33");
    ASSERT_EQ(test_stats(engine).allocations, 0);
}

MODEL_TEST(other_element_types_are_refused_by_name) {
    ASSERT_ERROR(try_weight(STRING, NOTHING), TARRY_ERR_UNSUPPORTED, "type string");
    ASSERT_ERROR(try_weight(1000, NOTHING), TARRY_ERR_UNSUPPORTED, "type 1000");
    ASSERT_ERROR(try_weight(0, NOTHING), TARRY_ERR_FORMAT, "0 is no element type");
    ASSERT_ERROR(try_weight(FLOAT, MESSAGE(3, NOTHING)), TARRY_ERR_UNSUPPORTED, "segments");
}

MODEL_TEST(elements_of_less_than_a_byte_are_spread_out) {
    assert_pair(TARRY__ONNX_INT4, RAW(uint8_t, 0x78), TARRY_I8, -8, 7);
    assert_pair(TARRY__ONNX_UINT4, wire_number(5, 0xf1), TARRY_U8, 1, 15);
    assert_pair(TARRY__ONNX_INT2, RAW(uint8_t, 0xf6), TARRY_I8, -2, 1);
    assert_pair(TARRY__ONNX_FLOAT6E2M3, RAW(uint8_t, 0x7f, 0x08), TARRY_U8, 63, 33);
    assert_pair(TARRY__ONNX_FLOAT6E2M3, INT32S(63, 33), TARRY_U8, 63, 33);
    ASSERT_ERROR(try_weight(TARRY__ONNX_INT4, JOIN(DIM(3), RAW(char, 1))), TARRY_ERR_FORMAT,
                 "int4 (3,) has 2 bytes, but its raw_data has 1");
}

/* From a file and from memory. */
static void assert_total(int type, wire fields, double total) {
    wire model = MODEL(WEIGHT("w", type, fields), WEIGHT("after", FLOAT, RAW(float, 1)));
    ASSERT_OK(try_model(model));
    ASSERT_ARRAY(tarry_op_sum(scope, value_of("w"), NO_DIMS, TARRY_F64, false), "()", total);
    unload();
    ASSERT_OK(tarry_onnx_load_bytes(engine, model.data, model.size, NULL, &graph));
    ASSERT_ARRAY(tarry_op_sum(scope, value_of("w"), NO_DIMS, TARRY_F64, false), "()", total);
}

MODEL_TEST(large_data_is_read_from_where_it_lies) {
    wire floats = wire_repeat(ELEMENTS(float, 1, 2), 3000), more = ELEMENTS(float, 5);
    assert_total(FLOAT, JOIN(DIM(6000), wire_bytes(9, floats)), 9000);
    assert_total(FLOAT, JOIN(wire_bytes(4, floats), DIM(6000)), 9000);
    assert_total(FLOAT, JOIN(DIM(6001), wire_bytes(4, floats), wire_bytes(4, more)), 9005);
    assert_total(FLOAT, JOIN(wire_bytes(9, floats), wire_bytes(9, more)), 5);
    assert_total(BOOL, JOIN(DIM(5000), wire_bytes(9, wire_repeat(LITERAL("\7"), 5000))), 5000);
    ASSERT_ERROR(try_weight(FLOAT, JOIN(DIM(6001), wire_bytes(9, floats))), TARRY_ERR_FORMAT,
                 "raw_data has 6000");
}

MODEL_TEST(a_model_cannot_say_itself_where_its_data_lies) {
    wire extent = wire_bytes(TARRY__ONNX_EXTENT, ELEMENTS(uint64_t, 9, 0, 4));
    ASSERT_ERROR(try_weight(FLOAT, extent), TARRY_ERR_FORMAT, "float_data has 0");
}

/* Puts 7 and 8 into a tensor of 2 by 3. */
static tarry_error *try_sparse(wire indices) {
    return try_model(
        MODEL(SPARSE_WEIGHT(TENSOR("w", INT16, DIM(2), INT32S(7, 8)), TENSOR("", INT64, indices),
                            wire_number(3, 2), wire_number(3, 3))));
}

MODEL_TEST(a_sparse_tensor_has_flat_indices_or_coordinates) {
    ASSERT_OK(try_sparse(JOIN(DIM(2), RAW(int64_t, 1, 5))));
    ASSERT_ARRAY(value_of("w"), "(2, 3)", 0, 7, 0, 0, 0, 8);
    ASSERT_OK(try_sparse(JOIN(DIM(2), DIM(2), RAW(int64_t, 0, 2, 1, 0))));
    ASSERT_ARRAY(value_of("w"), "(2, 3)", 0, 0, 7, 8, 0, 0);
}

MODEL_TEST(a_sparse_tensor_with_wrong_parts_is_refused) {
    ASSERT_ERROR(try_sparse(JOIN(DIM(2), RAW(int64_t, 1, 6))), TARRY_ERR_FORMAT, "index 6");
    ASSERT_ERROR(try_sparse(JOIN(DIM(2), RAW(int64_t, -1, 0))), TARRY_ERR_FORMAT, "index -1");
    ASSERT_ERROR(try_sparse(JOIN(DIM(2), DIM(2), RAW(int64_t, 0, 3, 1, 0))), TARRY_ERR_FORMAT,
                 "index 3");
    ASSERT_ERROR(try_sparse(JOIN(DIM(1), RAW(int64_t, 0))), TARRY_ERR_FORMAT, "indices (1,)");
    ASSERT_ERROR(try_sparse(JOIN(DIM(2), DIM(1), RAW(int64_t, 0, 1))), TARRY_ERR_FORMAT,
                 "indices (2, 1)");
    ASSERT_ERROR(try_model(MODEL(MESSAGE(15, NOTHING))), TARRY_ERR_FORMAT, "no values");
}

MODEL_TEST(sparse_tensors_share_one_limit) {
    wire size = wire_number(3, 600 << 20);
    wire first = SPARSE_WEIGHT(TENSOR("a", INT8, DIM(0)), NOTHING, size);
    wire second = SPARSE_WEIGHT(TENSOR("b", INT8, DIM(1), RAW(char, 1)),
                                TENSOR("", INT64, DIM(1), RAW(int64_t, 0)), size);
    ASSERT_OK(try_model(MODEL(first)));
    ASSERT_ERROR(try_model(MODEL(first, second)), TARRY_ERR_LIMIT, "initializer 'b'");
    ASSERT(test_stats(engine).peak_bytes < 1 << 20);
}
