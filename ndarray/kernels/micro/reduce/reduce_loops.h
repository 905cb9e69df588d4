/* The vector kernels under reductions and softmax.
 *
 * A kernel turns a matrix of terms into partial results. A partial is one value of the
 * accumulator's dtype, or for argmax and argmin a tarry__ranked. */
#ifndef TARRY_KERNELS_MICRO_REDUCE_REDUCE_LOOPS_H
#define TARRY_KERNELS_MICRO_REDUCE_REDUCE_LOOPS_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/simd/isa_name.h"

/* How elements are combined. A NaN wins every comparison, and integers wrap around. */
typedef enum {
    TARRY__REDUCE_SUM,
    TARRY__REDUCE_PRODUCT,
    /* These need at least one element for each result, except for the max and min of bools. */
    TARRY__REDUCE_MAX,
    TARRY__REDUCE_MIN,
    TARRY__REDUCE_ARGMAX, /* the first place of the maximum, counted row-major over the axes */
    TARRY__REDUCE_ARGMIN,
    /* These are for floats, and need centers. */
    TARRY__REDUCE_SQUARES,      /* the sum of (x - center)^2, where a center is the rounded mean */
    TARRY__REDUCE_EXPONENTIALS, /* the sum of exp(x - center), where no x is above its center */
    TARRY__REDUCE_KINDS
} tarry__reduce_kind;

/* What is done to a float result before it is rounded to its dtype. */
typedef enum {
    TARRY__ENDING_NONE,
    TARRY__ENDING_DIVIDE,
    TARRY__ENDING_DIVIDE_AND_ROOT,
    TARRY__ENDING_RECIPROCAL,
    TARRY__ENDING_LOG
} tarry__reduce_ending;

/* The most bytes of partials that one call may write. */
#define TARRY__PARTIALS_BYTES 4096

/* A kernel adds groups of eight in sequence, so these limits on a call bound the rounding error.
 */
#define TARRY__MOST_TERM_ROWS 128    /* for `columns`: rows */
#define TARRY__MOST_TERM_VECTORS 256 /* for `rows`: vectors in a row */

typedef struct {
    int64_t place;
    unsigned char value[8];
} tarry__ranked;

/* Rows of adjacent elements. It is never empty. */
typedef struct {
    const void *data;
    int64_t rows, columns;
    int64_t stride;      /* from row to row, in elements */
    int64_t first_place; /* the place of each partial's first element */
    const void *centers; /* one for each partial */
} tarry__reduce_terms;

typedef struct {
    /* One partial for each row. */
    void (*rows)(void *partials, const tarry__reduce_terms *terms);
    /* One for each column, and then padding to a whole vector. */
    void (*columns)(void *partials, const tarry__reduce_terms *terms);
    void (*merge)(void *partials, const void *later, int64_t count);
} tarry__reduce_kernel;

/* The passes of softmax, each from an element x and its line's center and total. */
typedef enum {
    TARRY__PASS_EXPONENTIATE, /* exp(x - center) */
    TARRY__PASS_SCALE,        /* x * total */
    TARRY__PASS_SUBTRACT      /* x - center - total */
} tarry__softmax_pass;

/* The kernels that accumulate in one dtype. The last three functions are for floats. */
typedef struct {
    tarry__reduce_kernel by_kind[TARRY__REDUCE_KINDS];
    void (*ending)(void *partials, int64_t count, tarry__reduce_ending ending, double divisor);
    /* `to` is laid out like the terms, whose lines are its rows or its columns. */
    void (*softmax_pass)(tarry__softmax_pass pass, bool by_rows, void *to,
                         const tarry__reduce_terms *terms, const void *totals);
    /* Writes each of `count` groups of `width` values so many times. It may read and write up to 64
     * bytes past their ends. */
    void (*spread)(void *to, const void *from, int64_t count, int64_t width, int64_t times);
    int64_t lanes;
} tarry__accumulator;

/* There are accumulators for uint8, int32, int64, uint64, float32 and float64. Sums and products
 * exist for the last three. */
extern const tarry__accumulator *const TARRY__ISA_NAME(tarry__accumulators)[TARRY__DTYPE_COUNT];

/* By the input's dtype: sums that need no cast first, for float16 and bfloat16 in float32, and for
 * bool, uint8 and int32 in uint64. */
extern const tarry__reduce_kernel TARRY__ISA_NAME(tarry__widening_sums)[TARRY__DTYPE_COUNT];

#define TARRY__MOST_FACTORS 512 /* too few for a product of numbers below 2 to overflow */

/* For products of floats. */
typedef struct {
    tarry__reduce_kernel widening; /* float32 in float64, with no cast first */
    /* Gives the product without the power of two that goes to `exponent`, or NaN if a factor is
     * subnormal or not finite. */
    double (*multiply_apart)(const double *factors, int64_t count, int64_t *exponent);
} tarry__factor_loops;

extern const tarry__factor_loops TARRY__ISA_NAME(tarry__factors);

#endif
