/* Reading GGUF. Files that the gguf package writes are read in the Python tests. */
#include "tests/ndarray/formats/files.h"
#include "tests/ndarray/formats/gguf/sample.h"

static void put_sample(const gguf_sample *sample) {
    put_bytes("m.gguf", "w", sample->bytes, sample->size);
}

FILE_TEST(metadata_becomes_text_and_weights_stay_compact) {
    const gguf_sample sample = make_gguf_sample();
    put_sample(&sample);
    tarry_file *file = open_file("m.gguf");
    ASSERT_EQ(tarry_file_format(file), TARRY_FORMAT_GGUF);
    ASSERT_EQ(tarry_file_metadata_count(file), 4);
    ASSERT_STR_EQ(tarry_file_metadata(file)[1].value, "a\xc0\x80\xef\xbf\xbd");
    ASSERT_STR_EQ(tarry_file_metadata(file)[2].value, "-2");
    ASSERT_STR_EQ(tarry_file_metadata(file)[3].value, "[[\"\\\"\\u0000\"], [0.1, NaN]]");
    ASSERT_EQ(tarry_file_find(file, "f")->scheme, TARRY_NO_SCHEME);
    ASSERT_ARRAY(load_from(file, "f"), "(2,)", 1, 2);

    const tarry_file_entry *entry = tarry_file_find(file, "q");
    ASSERT_STR_EQ(entry->name, "q.__tarry_q4_0__");
    ASSERT_STR_EQ(TARRY__SHAPE(entry), "(1, 1, 18)");
    tarry_array *groups = load_from(file, "q");
    tarry_array *weights = tarry_op_dequantize(scope, groups, entry->scheme, TARRY_F32);
    ASSERT_ARRAY(tarry_op_slice(scope, weights, 1, 15, 17, 1), "(1, 2)", -14, -12);

    ASSERT_OK(tarry_file_save(engine, "m.npz", &entry->name, &groups, 1, NULL, NULL));
    tarry_file_release(file);
    file = open_file("m.npz");
    ASSERT_EQ(tarry_file_find(file, "q")->scheme, TARRY_SCHEME_Q4_0);
    tarry_file_release(file);
    ASSERT_ERROR(tarry_file_save(engine, "m.gguf", NULL, &groups, 1,
                                 OPTIONS(.format = TARRY_FORMAT_GGUF), NULL),
                 TARRY_ERR_UNSUPPORTED, "only read");
}

FILE_TEST(a_file_that_is_cut_anywhere_is_truncated) {
    gguf_sample sample = make_gguf_sample();
    while (--sample.size >= 4) {
        put_sample(&sample);
        ASSERT_ERROR(try_file("m.gguf", NULL), TARRY_ERR_FORMAT, "truncated");
    }
}

FILE_TEST(an_inconsistent_file_is_refused_with_its_cause) {
    const gguf_sample good = make_gguf_sample();
    const struct {
        size_t place, size;
        uint64_t value;
        tarry_code code;
        const char *text;
    } faults[] = {
        {4, 4, 1, TARRY_ERR_UNSUPPORTED, "version 1"},
        {4, 4, 3 << 24, TARRY_ERR_UNSUPPORTED, "big-endian"},
        {8, 8, 250001, TARRY_ERR_LIMIT, "250000"},
        {16, 8, 65537, TARRY_ERR_LIMIT, "65536"},
        {good.alignment, 4, 0, TARRY_ERR_FORMAT, "power of two"},
        {good.alignment, 4, 24, TARRY_ERR_FORMAT, "power of two"},
        {good.key, 8, UINT64_MAX, TARRY_ERR_FORMAT, "truncated"},
        {good.key + 8, 1, 's', TARRY_ERR_FORMAT, "'s': it comes twice"},
        {good.key + 9, 4, 13, TARRY_ERR_FORMAT, "13 is no type"},
        {good.array_count, 8, 4000001, TARRY_ERR_LIMIT, "4000000"},
        {good.ndim - 1, 1, 'f', TARRY_ERR_FORMAT, "two entries are named 'f'"},
        {good.ndim, 4, 9, TARRY_ERR_LIMIT, "9 dimensions"},
        {good.width, 8, 33, TARRY_ERR_FORMAT, "whole groups of 32"},
        {good.width, 8, UINT64_MAX, TARRY_ERR_FORMAT, "2^63"},
        {good.width, 8, UINT64_C(1) << 40, TARRY_ERR_FORMAT, "truncated"},
        {good.offset, 8, 0, TARRY_ERR_FORMAT, "overlap"},
        {good.offset, 8, 4, TARRY_ERR_FORMAT, "multiple of 8"},
        {good.offset, 8, (uint64_t)-8, TARRY_ERR_FORMAT, "2^63"},
        {good.type, 4, 16, TARRY_ERR_UNSUPPORTED, "IQ2_XXS"},
        {good.type, 4, 999, TARRY_ERR_UNSUPPORTED, "GGUF type 999"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        gguf_sample sample = good;
        memcpy(sample.bytes + faults[i].place, &faults[i].value, faults[i].size);
        put_sample(&sample);
        ASSERT_ERROR(try_file("m.gguf", "q"), faults[i].code, faults[i].text);
    }
}
