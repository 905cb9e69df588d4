/* Matrix products whose terms are found through a list of offsets. Convolution and its gradients
 * are such products, and the list spares them unfolding their input and packing their weights. */
#ifndef TARRY_KERNELS_MICRO_CONV_LISTED_H
#define TARRY_KERNELS_MICRO_CONV_LISTED_H

#include <stdbool.h>
#include <stdint.h>

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/simd/isa_name.h"

/* Multiples of these leave no block of the output short, on any instruction set. */
enum {
    TARRY__LISTED_ROWS = 8,
    TARRY__LISTED_COLUMNS = 48
};

/* In bytes, as are the offsets of the rows. */
typedef struct {
    int64_t a, b;
} tarry__listed_term;

/* out[row][column] is the sum, over the terms in order, of the element at a + row_offsets[row] +
 * term.a times the element `column` of the line at b + term.b. Those lines are read in whole
 * vectors. Any NaN is stored as NAN. */
typedef struct {
    const char *a, *b;
    const int64_t *row_offsets;
    const tarry__listed_term *terms;
    int64_t rows, columns, depth;
    void *out;
    int64_t out_stride; /* in elements */
    bool accumulates;   /* the sums are added to the output, instead of replacing it */
    bool goes_across;   /* blocks follow one another along the rows, for when all of b is cached */
    const void *bias;   /* one for each row, added last, or NULL */
} tarry__listed_product;

/* The dtype is float32 or float64. */
void TARRY__ISA_NAME(tarry__multiply_listed)(const tarry__listed_product *product,
                                             tarry_dtype dtype);

#endif
