/* Elements as words of one width, for the columns of a printed array. Each part of a complex
 * number is a cell of its own. */
#ifndef TARRY_PRINT_CELLS_H
#define TARRY_PRINT_CELLS_H

#include "ndarray/print/decimal.h"

typedef struct {
    union {
        uint64_t integer; /* sign-extended */
        double real;
    };
    tarry__decimal decimal; /* of a finite float, once measured */
} tarry__cell;

/* What all the cells of an array have in common. */
typedef struct {
    tarry_dtype dtype;
    bool scientific, is_imaginary;
    int width;
    int fraction_digits, exponent_digits;
} tarry__cell_style;

tarry__cell tarry__cell_read(const void *element, tarry_dtype dtype);

/* Finds the style in which each of these cells fits. */
tarry__cell_style tarry__cells_measure(tarry__cell *cells, size_t count, tarry_dtype dtype,
                                       bool is_imaginary);

/* The word, padded on the right so that points line up. The caller pads it on the left. */
tarry__number_text tarry__cell_format(const tarry__cell *cell, const tarry__cell_style *style);

#endif
