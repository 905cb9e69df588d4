/* Arrays as text. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/half.h"
#include "ndarray/print/decimal.h"
#include "tests/support/arrays.h"

static char *text_of(tarry_array *array, tarry_print_options options) {
    char *text = NULL;
    options.size = sizeof options;
    ASSERT_OK(tarry_array_to_text(array, &options, TARRY_FOREVER, &text));
    return text;
}

static void assert_text_with(tarry_array *array, tarry_print_options options, const char *wanted) {
    char *text = text_of(array, options);
    ASSERT_STR_EQ(text, wanted);
    tarry_text_release(text);
}

static void assert_text(tarry_array *array, const char *wanted) {
    assert_text_with(array, (tarry_print_options){0}, wanted);
}

ARRAY_TEST(every_dtype_prints_as_a_vector_a_scalar_and_empty) {
    for (tarry_dtype dtype = TARRY_I8; dtype <= TARRY_F64; dtype++) {
        bool is_float = dtype >= TARRY_F16;
        assert_text(ARRAY(dtype, DIMS(2), 1, 100), is_float ? "[  1. 100.]" : "[  1 100]");
        assert_text(SCALAR(dtype, 3), is_float ? "3.0" : "3");
        assert_text(ZEROS(dtype, 3, 0), "[]");
        if (dtype <= TARRY_I64)
            assert_text(SCALAR(dtype, -128), "-128");
    }
    assert_text(ARRAY(TARRY_BOOL, DIMS(2), 1, 0), "[ True False]");
    assert_text(SCALAR(TARRY_BOOL, 1), "True");
    assert_text(SCALAR(TARRY_U64, 0x1p63), "9223372036854775808");
}

ARRAY_TEST(each_part_of_complex_numbers_lines_up) {
    for (tarry_dtype part = TARRY_F32; part <= TARRY_F64; part++) {
        tarry_array *real = ARRAY(part, DIMS(2, 2), 1, -0.1, NAN, 0),
                    *imag = ARRAY(part, DIMS(2, 2), 10, -2.5, -0.0, INFINITY);
        assert_text(tarry_op_complex(scope, real, imag),
                    "[[ 1. +10.j  -0.1 -2.5j]\n [ nan -0.j   0.  +infj]]");
        assert_text(tarry_op_complex(scope, SCALAR(part, 1), SCALAR(part, -0.1)), "(1-0.1j)");
        assert_text(tarry_op_complex(scope, SCALAR(part, 0), SCALAR(part, 1e20)), "1e+20j");
    }
}

ARRAY_TEST(floats_line_up_with_their_shortest_digits) {
    for (tarry_dtype dtype = TARRY_F16; dtype <= TARRY_F64; dtype++)
        assert_text(ARRAY(dtype, DIMS(3), 0.1, -12.25, -0.0), "[  0.1  -12.25  -0.  ]");
    assert_text(ARRAY(TARRY_F32, DIMS(3), NAN, -INFINITY, 1), "[ nan -inf   1.]");
    assert_text(ARRAY(TARRY_F32, DIMS(3), 1.5e-5, 1, 0), "[1.5e-05 1.0e+00 0.0e+00]");
    assert_text(ARRAY(TARRY_F64, DIMS(2), 1e100, -1), "[ 1.e+100 -1.e+000]");
    assert_text(SCALAR(TARRY_F64, 0.1 + 0.2), "0.30000000000000004");
    assert_text(SCALAR(TARRY_F64, 0x1p-44), "5.684341886080802e-14");
    assert_text(SCALAR(TARRY_F64, -DBL_MAX), "-1.7976931348623157e+308");
    assert_text(SCALAR(TARRY_F64, 5e-324), "5e-324");
    assert_text(SCALAR(TARRY_F32, 0.0001), "0.0001");
}

TEST(every_half_precision_value_reads_back) {
    for (uint16_t bits = 0; bits <= 0x7f80; bits++) {
        tarry__number_text number = tarry__format_float(tarry__bf16_to_f32(bits), TARRY_BF16);
        ASSERT_EQ(tarry__f32_to_bf16(strtof(number.text, NULL)), bits);
        number = tarry__format_float(tarry__f16_to_f32(bits), TARRY_F16);
        ASSERT(bits > 0x7c00 || tarry__f32_to_f16(strtof(number.text, NULL)) == bits);
    }
}

ARRAY_TEST(axes_nest_and_long_rows_wrap) {
    assert_text_with(ARRAY(TARRY_F32, DIMS(3), 0.25, 1, 2), (tarry_print_options){.line_width = 12},
                     "[0.25 1.\n 2.  ]");
    assert_text(EVERY(COUNTING(TARRY_I32, 2, 2, 2), -1), "[[[1 0]\n  [3 2]]\n\n [[5 4]\n  [7 6]]]");
    assert_text_with(COUNTING(TARRY_I32, 2, 5),
                     (tarry_print_options){.line_width = 17, .indent = 6, .separator = ", "},
                     "[[0, 1, 2,\n        3, 4],\n       [5, 6, 7,\n        8, 9]]");
}

ARRAY_TEST(large_arrays_are_summarised_without_a_copy) {
    assert_text(COUNTING(TARRY_I32, 1001), "[   0    1    2 ...  998  999 1000]");
    assert_text_with(COUNTING(TARRY_I32, 7, 1), (tarry_print_options){.threshold = 6},
                     "[[0]\n [1]\n [2]\n ...\n [4]\n [5]\n [6]]");
    int64_t shape[TARRY_MAX_NDIM];
    for (size_t axis = 0; axis < TARRY_MAX_NDIM; axis++)
        shape[axis] = 3;
    tarry_array *huge = tarry_op_broadcast_to(scope, SCALAR(TARRY_I8, 7), shape, TARRY_MAX_NDIM);
    tarry_stats before = settled_stats();
    char *text = text_of(huge, (tarry_print_options){0});
    size_t shown = 0;
    int open = 0;
    for (const char *at = text; *at; at++) {
        shown += *at == '7';
        open += (*at == '[') - (*at == ']');
    }
    ASSERT(shown > 0 && shown <= 10000 && open == 0 && strstr(text, "...]"));
    ASSERT_EQ(settled_stats().allocations, before.allocations);
    tarry_text_release(text);
}

ARRAY_TEST(printing_waits_and_gives_the_mark) {
    tarry_array *array = COUNTING(TARRY_F32, 2);
    char *text = NULL;
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(array))});
    ASSERT_ERROR(tarry_array_to_text(array, NULL, TEST_BRIEFLY, &text), TARRY_ERR_TIMEOUT, "");
    test_gate_open(&gate);
    mark_as_broken(array);
    ASSERT_ERROR(tarry_array_to_text(array, NULL, TARRY_FOREVER, &text), TARRY_ERR_TASK, "broken");
    ASSERT(!text);
}
