/* safetensors files as other libraries write them, and broken ones. */
#include "tests/ndarray/formats/files.h"

#define TENSOR(name, dtype, shape, offsets)                                                        \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

FILE_TEST(unaligned_data_and_null_metadata_read) {
    put_safetensors("x",
                    "{\"__metadata__\":null," TENSOR("b", "I16", "[2]", "[1,5]") "," TENSOR(
                        "a", "U8", "[]",
                        "[0,1]") "," TENSOR("c", "I16", "[]",
                                            "[6,8]") "," TENSOR("\\u00e9", "F32", "[0,3]",
                                                                "[1,1]") "," TENSOR("d", "BOOL",
                                                                                    "[]",
                                                                                    "[5,6]") "}",
                    BYTES("\7\1\0\2\0\1\3\0"));
    tarry_file *file = open_file("x");
    ASSERT_EQ(tarry_file_metadata_count(file), 0);
    ASSERT_STR_EQ(tarry_file_at(file, 0)->name, "b");
    ASSERT_ARRAY(load_from(file, "a"), "()", 7);
    ASSERT_ARRAY(load_from(file, "b"), "(2,)", 1, 2);
    ASSERT_ARRAY(load_from(file, "c"), "()", 3);
    ASSERT_EMPTY(load_from(file, "é"), "(0, 3)");
    tarry_file_release(file);
}

FILE_TEST(a_header_whose_length_spells_a_brace_is_no_index) {
    char header['{' + 1];
    snprintf(header, sizeof header, "%-*s", '{', "{" TENSOR("a", "U8", "[]", "[0,1]") "}");
    put_safetensors("x", header, BYTES("\7"));
    ASSERT_ARRAY(load("x", "a"), "()", 7);
}

FILE_TEST(an_unsupported_dtype_spoils_that_entry_alone) {
    put_safetensors(
        "x", "{" TENSOR("a", "F8_E4M3", "[2]", "[0,2]") "," TENSOR("b", "U8", "[]", "[2,3]") "}",
        BYTES("\0\0\7"));
    tarry_file *file = open_file("x");
    const tarry_file_entry *entry = tarry_file_find(file, "a");
    ASSERT_STR_EQ(entry->unsupported, "F8_E4M3");
    ASSERT(entry->dtype == TARRY_NO_DTYPE && entry->ndim == 1 && entry->shape[0] == 2);
    ASSERT_ARRAY(load_from(file, "b"), "()", 7);
    tarry_file_release(file);
    ASSERT_ERROR(try_file("x", "a"), TARRY_ERR_UNSUPPORTED, "entry 'a': dtype 'F8_E4M3'");
}

FILE_TEST(a_nul_in_a_name_or_in_metadata_is_kept_as_two_bytes) {
    put_safetensors("x",
                    "{\"__metadata__\":{\"\\u0000\":\"\\u00010 \\\\u0000\"}," TENSOR(
                        "a\\u0000z", "U8", "[]", "[0,1]") "}",
                    BYTES("\7"));
    put_text("i", "{\"weight_map\": {\"a\\u0000z\": \"x\"}}");
    tarry_file *file = open_file("i");
    ASSERT_STR_EQ(tarry_file_metadata(file)->key, "\xc0\x80");
    ASSERT_STR_EQ(tarry_file_metadata(file)->value, "\0010 \\u0000");
    ASSERT_ARRAY(load_from(file, "a\xc0\x80z"), "()", 7);
    tarry_file_release(file);
}

FILE_TEST(an_inconsistent_header_gives_its_cause) {
#define A(shape, offsets) "{" TENSOR("a", "U8", shape, offsets)
    static const char *const cases[][2] = {
        {A("[3]", "[0,3]") "," TENSOR("b", "U8", "[2]", "[2,4]") "}", "'a' and 'b' overlap"},
        {A("[4]", "[0,4]") "," TENSOR("a", "U8", "[0]", "[4,4]") "}", "belong to no entry"},
        {A("[5]", "[0,5]") "}", "truncated: entry 'a'"},
        {A("[1]", "[9223372036854775806,9223372036854775807]") "}", "truncated: entry 'a'"},
        {A("[3]", "[1,4]") "}", "before entry 'a' belong to no entry"},
        {A("[3]", "[0,3]") "}", "the last 1 bytes"},
        {A("[3]", "[0,4]") "}", "takes 3 bytes, but its offsets span 4"},
        {A("[4]", "[4,0]") "}", "'data_offsets'"},
        {A("[4]", "[0,4,4]") "}", "'data_offsets'"},
        {A("[-4]", "[0,4]") "}", "'shape'"},
        {A("[4.0]", "[0,4]") "}", "'shape'"},
        {A("[4]", "[0,4]"), "bad JSON"},
        {"{\"a\":4}", "'dtype'"},
        {"{\"\xff\":4}", "bad JSON"},
        {"{\"__metadata__\":{\"k\":1}}", "'k' is not a string"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        put_safetensors("x", cases[i][0], BYTES("1234"));
        ASSERT_ERROR(try_file("x", NULL), TARRY_ERR_FORMAT, cases[i][1]);
    }
}

static void put_repeated(const char *start, char filler, size_t count) {
    char *header = calloc(count + 1, 1);
    ASSERT(header);
    size_t size = (size_t)snprintf(header, count, "%s", start);
    memset(header + size, filler, count - size);
    put_safetensors("x", header, "", 0);
    free(header);
}

FILE_TEST(a_header_past_a_limit_is_refused) {
    put_bytes("x", "w", BYTES("\xff\xff\xff\xff\xff\xff\xff\xff{}"));
    ASSERT_ERROR(try_file("x", NULL), TARRY_ERR_LIMIT, "limit of 100000000");
    put_repeated("{\"a\":", '[', 100000);
    ASSERT_ERROR(try_file("x", NULL), TARRY_ERR_LIMIT, "nests deeper");
    put_repeated("{\"a\":[", ',', 4100000);
    ASSERT_ERROR(try_file("x", NULL), TARRY_ERR_LIMIT, "4000000 values");
}
