/* Random arrays, and the comparison of a GPU's result with the CPU's. Both work on bytes, so that
 * they depend on no op. */
#include "tests/support/samples.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/core/shape.h"
#include "ndarray/kernels/base/dtype.h"
#include "tests/cuda/stand_in/halves.h"
#include "tests/support/test.h"

static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static bool is_float(tarry_dtype dtype) {
    return dtype >= TARRY_F16;
}

static uint64_t bits_of(tarry_dtype dtype, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return dtype == TARRY_F64    ? bits
           : dtype == TARRY_F32  ? f32_bits((float)value)
           : dtype == TARRY_BF16 ? f32_bits((float)value) >> 16
                                 : f32_to_f16((float)value);
}

static double value_of(tarry_dtype dtype, uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    bool is_signed = dtype >= TARRY_I8 && dtype <= TARRY_I64;
    int unused = 64 - 8 * (int)tarry_dtype_size(dtype);
    return dtype == TARRY_F64    ? value
           : dtype == TARRY_F32  ? f32_from_bits(bits)
           : dtype == TARRY_BF16 ? f32_from_bits(bits << 16)
           : dtype == TARRY_F16  ? f16_to_f32(bits)
           : is_signed           ? (double)((int64_t)(bits << unused) >> unused)
                                 : (double)bits;
}

static uint64_t ordinary_bits(tarry_dtype dtype, uint64_t random) {
    if (is_float(dtype))
        return bits_of(dtype, (double)(random >> 11) * 0x1p-51 - 2);
    return dtype == TARRY_BOOL ? random % 2 : dtype >= TARRY_U8 ? random % 101 : random % 201 - 100;
}

static uint64_t special_bits(tarry_dtype dtype, uint64_t *state) {
    uint64_t top = UINT64_C(1) << (8 * tarry_dtype_size(dtype) - 1);
    uint64_t choice = next_random(state), random = next_random(state);
    if (!is_float(dtype))
        return (uint64_t[]){0, 1, 2, UINT64_MAX, top, top - 1, top + 1, random}[choice % 8];
    uint64_t infinity = bits_of(dtype, INFINITY), least_normal = infinity & -infinity;
    uint64_t sizes[] = {0,
                        1,
                        least_normal - 1,
                        least_normal,
                        bits_of(dtype, 0.5),
                        bits_of(dtype, 1),
                        infinity - 1,
                        infinity,
                        bits_of(dtype, NAN),
                        random};
    return sizes[choice / 2 % (sizeof sizes / sizeof *sizes)] ^ (choice % 2 ? top : 0);
}

/* A complex number is drawn and compared as two floats. */
static size_t part_count(const tarry_array *array) {
    return (size_t)tarry_array_size(array) * (tarry__is_complex(tarry_array_dtype(array)) ? 2 : 1);
}

tarry_array *test_random_array(tarry_scope *owner, tarry_dtype dtype, const int64_t *shape,
                               size_t ndim, uint64_t seed, bool has_special_values) {
    tarry_array *array = tarry_op_zeros(owner, shape, ndim, dtype);
    ASSERT_OK(tarry_scope_error(owner));
    const size_t count = part_count(array);
    dtype = tarry__real_dtype(dtype);
    const size_t size = tarry_dtype_size(dtype);
    char *bytes = malloc(count * size + 1);
    ASSERT(bytes);
    for (size_t i = 0; i < count; i++) {
        bool is_special = has_special_values && dtype != TARRY_BOOL && next_random(&seed) % 3 == 0;
        uint64_t bits =
            is_special ? special_bits(dtype, &seed) : ordinary_bits(dtype, next_random(&seed));
        memcpy(bytes + i * size, &bits, size);
    }
    ASSERT_OK(tarry_array_write(array, bytes, count * size));
    free(bytes);
    return array;
}

static char *read_bytes(const char *file, int line, const char *source, tarry_array *array) {
    size_t size = (size_t)tarry_array_size(array) * tarry_dtype_size(tarry_array_dtype(array));
    char *bytes = malloc(size + 1);
    ASSERT(bytes);
    test_assert_ok(file, line, source, tarry_array_read(array, bytes, size, TARRY_FOREVER));
    return bytes;
}

bool test_is_close(tarry_dtype dtype, uint64_t actual, uint64_t expected, double tolerance) {
    if (actual == expected || !is_float(dtype))
        return actual == expected;
    double a = value_of(dtype, actual), b = value_of(dtype, expected);
    return (isnan(a) && isnan(b)) || (tolerance > 0 && isfinite(a) && isfinite(b) &&
                                      fabs(a - b) <= tolerance * (1 + fabs(b)));
}

#define SHAPE_OF(array) tarry__format_shape(tarry_array_shape(array), tarry_array_ndim(array)).text

void test_assert_close(const char *file, int line, const char *source, tarry_array *actual,
                       tarry_array *expected, double tolerance) {
    tarry_dtype dtype = tarry_array_dtype(expected);
    test_assert_same_text(file, line, source, tarry_dtype_name(tarry_array_dtype(actual)),
                          tarry_dtype_name(dtype));
    test_assert_same_text(file, line, source, SHAPE_OF(actual), SHAPE_OF(expected));

    char *got = read_bytes(file, line, source, actual);
    char *wanted = read_bytes(file, line, "the CPU's result", expected);
    dtype = tarry__real_dtype(dtype);
    size_t size = tarry_dtype_size(dtype);
    for (int64_t i = 0; i < (int64_t)part_count(expected); i++) {
        uint64_t a = 0, b = 0;
        memcpy(&a, got + i * size, size);
        memcpy(&b, wanted + i * size, size);
        if (!test_is_close(dtype, a, b, tolerance))
            test_fail(file, line,
                      "element %" PRId64 " of %s, of %s %s, is %.17g (%#" PRIx64
                      "), not %.17g (%#" PRIx64 ")",
                      i, source, tarry_dtype_name(dtype), SHAPE_OF(expected), value_of(dtype, a), a,
                      value_of(dtype, b), b);
    }
    free(got);
    free(wanted);
}
