/* The C library does the rounding, both ways. The locale changes only its decimal point, which is
 * skipped in what it writes and left out of what it reads. */
#include "ndarray/print/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ndarray/kernels/base/half.h"

/* An integer times 10 to the scale. */
typedef struct {
    uint64_t integer;
    int scale;
} scaled;

static scaled round_to_digits(double magnitude, int count) {
    char text[64];
    snprintf(text, sizeof text, "%.*e", count - 1, magnitude);
    const char *exponent = strrchr(text, 'e');
    scaled number = {0, (int)strtol(exponent + 1, NULL, 10) - (count - 1)};
    for (const char *at = text; at < exponent; at++)
        if (*at >= '0' && *at <= '9')
            number.integer = number.integer * 10 + (uint64_t)(*at - '0');
    return number;
}

static double read_back(scaled number, tarry_dtype dtype) {
    char text[40];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.integer, number.scale);
    if (dtype == TARRY_F64)
        return strtod(text, NULL);
    float value = strtof(text, NULL);
    if (dtype == TARRY_F16)
        return tarry__f16_to_f32(tarry__f32_to_f16(value));
    return dtype == TARRY_BF16 ? tarry__bf16_to_f32(tarry__f32_to_bf16(value)) : value;
}

static scaled shortest(double magnitude, tarry_dtype dtype) {
    for (int count = 1; count < DBL_DECIMAL_DIG; count++) {
        scaled number = round_to_digits(magnitude, count);
        if (read_back(number, dtype) == magnitude)
            return number;
        /* At a power of two the gap above is the wider, so the next decimal may fit instead. */
        number.integer++;
        if (read_back(number, dtype) == magnitude)
            return number;
    }
    return round_to_digits(magnitude, DBL_DECIMAL_DIG);
}

tarry__decimal tarry__shortest_decimal(double value, tarry_dtype dtype) {
    scaled number = shortest(fabs(value), dtype);
    tarry__decimal decimal;
    decimal.count = snprintf(decimal.digits, sizeof decimal.digits, "%" PRIu64, number.integer);
    decimal.exponent = number.scale + decimal.count - 1;
    while (decimal.count > 1 && decimal.digits[decimal.count - 1] == '0')
        decimal.digits[--decimal.count] = '\0';
    return decimal;
}

tarry__number_text tarry__format_positional(bool negative, const tarry__decimal *decimal) {
    tarry__number_text result = {{0}};
    char *at = result.text;
    if (negative)
        *at++ = '-';
    int last = decimal->exponent - decimal->count + 1;
    for (int place = decimal->exponent > 0 ? decimal->exponent : 0; place >= 0 || place >= last;
         place--) {
        bool has_digit = place <= decimal->exponent && place >= last;
        *at++ = has_digit ? decimal->digits[decimal->exponent - place] : '0';
        if (place == 0)
            *at++ = '.';
    }
    return result;
}

tarry__number_text tarry__format_float(double value, tarry_dtype dtype) {
    if (isnan(value))
        return (tarry__number_text){"nan"};
    if (isinf(value))
        return value < 0 ? (tarry__number_text){"-inf"} : (tarry__number_text){"inf"};
    tarry__decimal decimal = tarry__shortest_decimal(value, dtype);
    tarry__number_text result;
    if (decimal.exponent < -4 || decimal.exponent >= 16) {
        snprintf(result.text, sizeof result.text, "%s%c%s%se%+03d", signbit(value) ? "-" : "",
                 decimal.digits[0], decimal.count > 1 ? "." : "", decimal.digits + 1,
                 decimal.exponent);
        return result;
    }
    result = tarry__format_positional(signbit(value), &decimal);
    if (decimal.count <= decimal.exponent + 1)
        result.text[strlen(result.text)] = '0';
    return result;
}

static tarry__number_text format_part(double value, tarry_dtype dtype) {
    tarry__number_text result = tarry__format_float(value, dtype);
    char *point = strchr(result.text, '.');
    if (point && strcmp(point, ".0") == 0)
        *point = '\0';
    return result;
}

tarry__number_text tarry__format_complex(double real, double imag, tarry_dtype dtype) {
    const tarry__number_text first = format_part(real, dtype), second = format_part(imag, dtype);
    tarry__number_text result;
    if (real == 0 && !signbit(real))
        snprintf(result.text, sizeof result.text, "%.28sj", second.text);
    else
        snprintf(result.text, sizeof result.text, "(%.28s%s%.28sj)", first.text,
                 second.text[0] == '-' ? "" : "+", second.text);
    return result;
}
