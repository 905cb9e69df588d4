/* Floats in decimal, with the fewest digits that read back the same, whatever the locale. Each
 * `value` is exact in its `dtype`. */
#ifndef TARRY_PRINT_DECIMAL_H
#define TARRY_PRINT_DECIMAL_H

#include <tarry/dtype.h>

/* A magnitude d.ddd times 10 to the exponent. Only zero has digits that end in 0. */
typedef struct {
    char digits[20];
    int count, exponent;
} tarry__decimal;

/* `value` is finite. */
tarry__decimal tarry__shortest_decimal(double value, tarry_dtype dtype);

typedef struct {
    char text[64];
} tarry__number_text;

/* Such as "-12.5" or "3.", for an exponent from -20 to 20. */
tarry__number_text tarry__format_positional(bool negative, const tarry__decimal *decimal);

/* As Python prints a float: "1.0", "1e-05", "-inf", "nan". */
tarry__number_text tarry__format_float(double value, tarry_dtype dtype);

/* As Python prints a complex number: "(1+2.5j)", "1e-05j". `dtype` is that of the parts. */
tarry__number_text tarry__format_complex(double real, double imag, tarry_dtype dtype);

#endif
