/* Writing the elements of an array as text. */
#include "ndarray/print/cells.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/base/half.h"

tarry__cell tarry__cell_read(const void *element, tarry_dtype dtype) {
    switch (dtype) {
    case TARRY_I8:
        return (tarry__cell){.integer = (uint64_t)(*(const int8_t *)element)};
    case TARRY_I16:
        return (tarry__cell){.integer = (uint64_t)(*(const int16_t *)element)};
    case TARRY_I32:
        return (tarry__cell){.integer = (uint64_t)(*(const int32_t *)element)};
    case TARRY_U16:
        return (tarry__cell){.integer = *(const uint16_t *)element};
    case TARRY_U32:
        return (tarry__cell){.integer = *(const uint32_t *)element};
    case TARRY_I64:
    case TARRY_U64:
        return (tarry__cell){.integer = *(const uint64_t *)element};
    case TARRY_F16:
        return (tarry__cell){.real = tarry__f16_to_f32(*(const uint16_t *)element)};
    case TARRY_BF16:
        return (tarry__cell){.real = tarry__bf16_to_f32(*(const uint16_t *)element)};
    case TARRY_F32:
        return (tarry__cell){.real = *(const float *)element};
    case TARRY_F64:
        return (tarry__cell){.real = *(const double *)element};
    default:
        return (tarry__cell){.integer = *(const uint8_t *)element};
    }
}

static int larger(int a, int b) {
    return a > b ? a : b;
}

/* As in NumPy, magnitudes that are large, small or far apart get exponents. */
static void measure_floats(tarry__cell *cells, size_t count, tarry__cell_style *style) {
    double least = INFINITY, most = 0;
    int significant = 1, fraction = 0;
    style->exponent_digits = 2;
    for (tarry__cell *cell = cells; cell < cells + count; cell++) {
        if (!isfinite(cell->real))
            continue;
        cell->decimal = tarry__shortest_decimal(cell->real, style->dtype);
        significant = larger(significant, cell->decimal.count);
        fraction = larger(fraction, cell->decimal.count - 1 - cell->decimal.exponent);
        if (abs(cell->decimal.exponent) >= 100)
            style->exponent_digits = 3;
        style->scientific |= cell->decimal.exponent >= 8 || cell->decimal.exponent < -4;
        if (cell->real != 0) {
            least = fmin(least, fabs(cell->real));
            most = fmax(most, fabs(cell->real));
        }
    }
    style->scientific |= most / least > 1000;
    style->fraction_digits = style->scientific ? significant - 1 : fraction;
}

tarry__cell_style tarry__cells_measure(tarry__cell *cells, size_t count, tarry_dtype dtype,
                                       bool is_imaginary) {
    tarry__cell_style style = {dtype, .is_imaginary = is_imaginary,
                               .width = dtype == TARRY_BOOL ? (int)strlen("False") : 0};
    if (tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT)
        measure_floats(cells, count, &style);
    for (size_t i = 0; i < count; i++)
        style.width = larger(style.width, (int)strlen(tarry__cell_format(&cells[i], &style).text));
    return style;
}

static tarry__number_text format_finite(const tarry__cell *cell, const tarry__cell_style *style) {
    tarry__decimal shown = cell->decimal;
    if (style->scientific)
        shown.exponent = 0;
    tarry__number_text word = tarry__format_positional(signbit(cell->real), &shown);
    char *end = strchr(word.text, '.') + 1;
    for (int i = 0; i < style->fraction_digits; i++, end++)
        if (!*end)
            *end = style->scientific ? '0' : ' ';
    if (style->scientific)
        snprintf(end, sizeof word.text - (size_t)(end - word.text), "e%+.*d",
                 style->exponent_digits, cell->decimal.exponent);
    return word;
}

/* Adds a plus sign if there is none, and a j before the padding. */
static tarry__number_text as_imaginary(const char *text) {
    const int length = (int)strcspn(text, " ");
    tarry__number_text word;
    snprintf(word.text, sizeof word.text, "%s%.*sj%.24s", *text == '-' ? "" : "+",
             length < 32 ? length : 32, text, text + length);
    return word;
}

tarry__number_text tarry__cell_format(const tarry__cell *cell, const tarry__cell_style *style) {
    tarry__kind kind = tarry__dtype_kind(style->dtype);
    tarry__number_text word;
    if (kind == TARRY__KIND_FLOAT) {
        word = isfinite(cell->real) ? format_finite(cell, style)
                                    : tarry__format_float(cell->real, style->dtype);
        return style->is_imaginary ? as_imaginary(word.text) : word;
    }
    if (kind == TARRY__KIND_BOOL)
        snprintf(word.text, sizeof word.text, "%s", cell->integer ? "True" : "False");
    else if (kind == TARRY__KIND_SIGNED)
        snprintf(word.text, sizeof word.text, "%" PRId64, (int64_t)cell->integer);
    else
        snprintf(word.text, sizeof word.text, "%" PRIu64, cell->integer);
    return word;
}
