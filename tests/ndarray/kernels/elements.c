/* Reads, writes, draws and compares single elements. */
#include "tests/ndarray/kernels/elements.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/map/copy.h"
#include "tests/support/test.h"

static const struct {
    int digits, largest_exponent;
} formats[] = {[TARRY_F16] = {11, 15},
               [TARRY_BF16] = {8, 127},
               [TARRY_F32] = {24, 127},
               [TARRY_F64] = {53, 1023}};

uint64_t element_random(uint64_t *seed) {
    uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static long double decode_float(uint64_t bits, tarry_dtype dtype) {
    int fraction_bits = formats[dtype].digits - 1, bias = formats[dtype].largest_exponent;
    uint64_t one = UINT64_C(1) << fraction_bits, fraction = bits & (one - 1);
    int exponent = (int)(bits >> fraction_bits) & (2 * bias + 1);
    long double value = exponent ? ldexpl(one + fraction, exponent - bias - fraction_bits)
                                 : ldexpl(fraction, 1 - bias - fraction_bits);
    if (exponent == 2 * bias + 1)
        value = fraction ? NAN : INFINITY;
    return bits >> (8 * tarry__dtype_size(dtype) - 1) ? -value : value;
}

static long double decode_integer(uint64_t bits, tarry_dtype dtype) {
    size_t spare = 64 - 8 * tarry__dtype_size(dtype);
    if (tarry__dtype_kind(dtype) == TARRY__KIND_SIGNED)
        return (int64_t)(bits << spare) >> spare;
    return bits << spare >> spare;
}

long double element_get(const void *data, tarry_dtype dtype, int64_t index) {
    uint64_t bits = 0;
    size_t size = tarry__dtype_size(dtype);
    memcpy(&bits, (const char *)data + index * (int64_t)size, size);
    if (dtype == TARRY_BOOL)
        return bits != 0;
    return dtype >= TARRY_F16 ? decode_float(bits, dtype) : decode_integer(bits, dtype);
}

long double element_ulp(long double value, tarry_dtype dtype) {
    int smallest = 1 - formats[dtype].largest_exponent;
    int exponent = isfinite(value) && ilogbl(value) > smallest ? ilogbl(value) : smallest;
    return ldexpl(1, exponent - formats[dtype].digits + 1);
}

long double element_cast(long double value, tarry_dtype from, tarry_dtype to) {
    if (to == TARRY_BOOL)
        return value != 0;
    if (to >= TARRY_F16) {
        long double ulp = element_ulp(value, to), rounded = rintl(value / ulp) * ulp;
        return fabsl(rounded) >= ldexpl(2, formats[to].largest_exponent) ? rounded * INFINITY
                                                                         : rounded;
    }
    if (from >= TARRY_F16) {
        bool is_signed = tarry__dtype_kind(to) == TARRY__KIND_SIGNED;
        long double limit = ldexpl(1, 8 * (int)tarry__dtype_size(to) - is_signed);
        value = isnan(value) ? 0 : fminl(fmaxl(value, is_signed ? -limit : 0), limit - 1);
    }
    return decode_integer(value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value, to);
}

bool element_same(long double a, long double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static double sample_real(uint64_t *seed) {
    static const double specials[] = {0,
                                      1,
                                      2,
                                      3,
                                      0.5,
                                      2.5,
                                      0.1,
                                      INFINITY,
                                      NAN,
                                      88.7,
                                      89.3,
                                      100,
                                      709.7,
                                      710.3,
                                      65504,
                                      65520,
                                      0x1p31,
                                      0x1p63,
                                      0x1p64,
                                      0x1p-149,
                                      0x1.fffffep127,
                                      0x1p-1074,
                                      0x1.fffffffffffffp1023};
    uint64_t bits = element_random(seed), choice = element_random(seed);
    double magnitude = choice & 2 ? specials[bits % (sizeof specials / sizeof *specials)]
                                  : ldexp((double)(bits >> 11), -55 + (int)(choice >> 8 & 7));
    return choice & 1 ? -magnitude : magnitude;
}

/* Sums of a few powers of two are the limits of integers, and lie on or next to rounding ties. */
static uint64_t sample_integer(uint64_t *seed) {
    uint64_t choice = element_random(seed), top = UINT64_C(1) << (choice >> 8 & 63);
    uint64_t base = choice & 2 ? top + (choice & 4 ? top >> 8 : 0) : choice & 4 ? choice >> 58 : 0;
    base += (choice >> 16) % 3 - 1;
    return choice & 1 ? -base : base;
}

void *elements_sample(tarry_dtype dtype, int64_t count, uint64_t seed) {
    count <<= tarry__is_complex(dtype);
    dtype = tarry__real_dtype(dtype);
    size_t size = tarry__dtype_size(dtype);
    char *data = malloc((size_t)count * size + 1);
    ASSERT(data);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = element_random(&seed);
        bool raw = element_random(&seed) % 4 == 0;
        if (!raw && dtype >= TARRY_F16)
            tarry__cast_run(&bits, dtype, 1, &(double){sample_real(&seed)}, TARRY_F64, 1, 1);
        else if (!raw)
            bits = sample_integer(&seed);
        memcpy(data + (size_t)i * size, &bits, size);
    }
    return data;
}
