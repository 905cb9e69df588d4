/* .npy files as NumPy and others write them, and broken ones. */
#include "tests/ndarray/formats/files.h"
#include "tests/support/complex_parts.h"

#define HEADER(descr, shape) "{'descr': " descr ", 'fortran_order': False, 'shape': " shape ", }\n"

static void put_npy(char version, const char *header, const void *data, size_t size) {
    uint32_t header_size = (uint32_t)strlen(header);
    unlink("x"); /* an earlier one may be mapped */
    put_bytes("x", "w", BYTES("\x93NUMPY"));
    put_bytes("x", "a", (char[]){version, 0}, 2);
    put_bytes("x", "a", &header_size, version == 1 ? 2 : 4);
    put_bytes("x", "a", header, header_size);
    put_bytes("x", "a", data, size);
}

FILE_TEST(every_version_and_spelling_of_a_header_reads) {
    static const char *const headers[] = {
        HEADER("'<i2'", "(1, 2)"),
        HEADER("u'<i2'", "(1L, 2L)"),
        HEADER("'=i2'", "(1,2,)"),
        HEADER("'<h'", "(1, 2)"),
        HEADER("'int16'", "( 1 , 2 )"),
        "{\"shape\":(1,2),\"fortran_order\":False,\"descr\":\"i2\"}",
        " {\n\t'fortran_order' : False ,\r\n 'descr':'<i2','shape':(1, 2) }   \n",
    };
    for (char version = 1; version <= 3; version++) {
        for (size_t i = 0; i < sizeof headers / sizeof *headers; i++) {
            put_npy(version, headers[i], BYTES("\1\0\0\1"));
            ASSERT_ARRAY(load("x", NULL), "(1, 2)", 1, 256);
        }
    }
}

FILE_TEST(big_endian_data_is_swapped) {
    put_npy(1, HEADER("'>i2'", "(2,)"), BYTES("\1\0\0\1"));
    ASSERT_ARRAY(load("x", NULL), "(2,)", 256, 1);
    put_npy(1, HEADER("'>f4'", "()"), BYTES("\x3f\xc0\0\0"));
    ASSERT_ARRAY(load("x", NULL), "()", 1.5);
    put_npy(1, HEADER("'>u8'", "()"), BYTES("\0\0\0\0\0\0\1\2"));
    ASSERT_ARRAY(load("x", NULL), "()", 258);
    put_npy(1, HEADER("'>c8'", "(1,)"), BYTES("\x3f\xc0\0\0\xc0\0\0\0"));
    ASSERT_ARRAY(as_parts(load("x", NULL)), "(2,)", 1.5, -2);
    put_npy(1, HEADER("'>D'", "(1,)"), BYTES("\x3f\xf8\0\0\0\0\0\0\xc0\0\0\0\0\0\0\0"));
    ASSERT_ARRAY(as_parts(load("x", NULL)), "(2,)", 1.5, -2);
}

FILE_TEST(fortran_order_gives_column_major_strides) {
    put_npy(1, "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3)}", BYTES("\0\3\1\4\2\5"));
    tarry_array *x = load("x", NULL);
    ASSERT_ARRAY(x, "(2, 3)", 0, 1, 2, 3, 4, 5);
    ASSERT_EQ(tarry_array_strides(x)[0], 1);
}

FILE_TEST(any_byte_but_zero_is_true) {
    put_npy(1, HEADER("'|b1'", "(4,)"), BYTES("\0\1\2\xff"));
    char bytes[4];
    ASSERT_OK(tarry_array_read(load("x", NULL), bytes, 4, TARRY_FOREVER));
    ASSERT(memcmp(bytes, "\0\1\1\1", 4) == 0);
}

FILE_TEST(a_file_may_go_on_after_its_array) {
    put_npy(1, HEADER("'|u1'", "(1,)"), BYTES("\7\x93NUMPY"));
    ASSERT_ARRAY(load("x", NULL), "(1,)", 7);
}

FILE_TEST(an_unsupported_dtype_is_named) {
    put_npy(1, HEADER("'<M8[s]'", "(1,)"), BYTES("12345678"));
    ASSERT_ERROR(try_file("x", "arr_0"), TARRY_ERR_UNSUPPORTED, "'<M8[s]'");
    put_npy(1, HEADER("[('a]', '<f4', (2,))]", "(1,)"), BYTES("12345678"));
    ASSERT_ERROR(try_file("x", "arr_0"), TARRY_ERR_UNSUPPORTED, "[('a]', '<f4', (2,))]");
    put_npy(1, HEADER("'|O'", "(1,)"), BYTES("\x80\2."));
    ASSERT_ERROR(try_file("x", "arr_0"), TARRY_ERR_UNSUPPORTED, "pickle is never run");
}

FILE_TEST(a_bad_header_gives_its_cause) {
    static const struct {
        const char *header;
        tarry_code code;
        const char *part;
    } cases[] = {
        {"", TARRY_ERR_FORMAT, "lacks '{'"},
        {"{'descr': '<f4", TARRY_ERR_FORMAT, "lacks a dtype"},
        {"{'descr': [('\\", TARRY_ERR_FORMAT, "lacks a dtype"},
        {"{'descr': '<f4', 'shape': ()}", TARRY_ERR_FORMAT, "lacks 'fortran_order'"},
        {"{'shape': (), 'shape': ()}", TARRY_ERR_FORMAT, "'shape' twice"},
        {"{'fortran_order': 1}", TARRY_ERR_FORMAT, "True or False"},
        {"{'other': 1}", TARRY_ERR_FORMAT, "at character 2"},
        {HEADER("'<f4'", "()") "x", TARRY_ERR_FORMAT, "goes on after"},
        {HEADER("'<f4'", "(-1,)"), TARRY_ERR_FORMAT, "a dimension of 0 or more"},
        {HEADER("'<f4'", "(1 1)"), TARRY_ERR_FORMAT, "',' or ')'"},
        {HEADER("'<f4'", "(1000000000000,)"), TARRY_ERR_FORMAT, "but 4 follow"},
        {HEADER("'<f4'", "(99999999999999999999,)"), TARRY_ERR_LIMIT, "overflows"},
        {HEADER("'<f4'", "(4294967296, 4294967296)"), TARRY_ERR_LIMIT, "overflows"},
        {HEADER("'<f4'", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"),
         TARRY_ERR_LIMIT, "32 dimensions"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        put_npy(1, cases[i].header, BYTES("1234"));
        ASSERT_ERROR(try_file("x", NULL), cases[i].code, cases[i].part);
    }
    put_npy(4, HEADER("'<f4'", "()"), BYTES("1234"));
    ASSERT_ERROR(try_file("x", NULL), TARRY_ERR_UNSUPPORTED, "version 4.0");
    put_bytes("x", "w", BYTES("\x93NUMPY\2\0\xff\xff\xff\xff"));
    ASSERT_ERROR(try_file("x", NULL), TARRY_ERR_LIMIT, "4294967295 bytes");
}
