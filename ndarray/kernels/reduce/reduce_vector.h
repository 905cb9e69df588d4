/* The vector kernels under reductions and softmax.
 *
 * A fold kernel turns a block of elements into partial results. A partial is one value of the
 * accumulator's dtype, or for argmax and argmin a tarry__ranked. */
#ifndef TARRY_KERNELS_REDUCE_REDUCE_VECTOR_H
#define TARRY_KERNELS_REDUCE_REDUCE_VECTOR_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/reduce/reduce.h"
#include "ndarray/kernels/simd/isa.h"

/* The most bytes of partials that one call may write. */
#define TARRY__TILE_BYTES 4096

/* A kernel adds groups of eight in sequence, so these limits on a block bound the rounding error.
 */
#define TARRY__FOLD_ROWS 128    /* for `columns`: rows */
#define TARRY__FOLD_VECTORS 256 /* for `rows`: vectors in a row */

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
} tarry__reduce_leaf;

typedef struct {
    void (*rows)(void *partials, const tarry__reduce_leaf *block); /* one partial for each row */
    void (*columns)(void *partials,
                    const tarry__reduce_leaf
                        *block); /* one for each column, and then padding to a whole vector */
    void (*merge)(void *partials, const void *later, int64_t count);
} tarry__fold_kernel;

/* The passes of softmax, each from an element x and its line's center and total. */
typedef enum {
    TARRY__STEP_EXPONENTIATE, /* exp(x - center) */
    TARRY__STEP_SCALE,        /* x * total */
    TARRY__STEP_SUBTRACT      /* x - center - total */
} tarry__softmax_step;

/* The kernels that accumulate in one dtype. `finish` and `softmax_step` are for floats. */
typedef struct {
    tarry__fold_kernel folds[TARRY__FOLD_COUNT];
    void (*finish)(void *partials, int64_t count, tarry__reduce_ending finish, double divisor);
    /* `to` is laid out like the block, whose lines are its rows or its columns. */
    void (*softmax_step)(tarry__softmax_step step, bool by_rows, void *to,
                         const tarry__reduce_leaf *block, const void *totals);
    int64_t lanes;
} tarry__accumulator;

/* There are accumulators for uint8, int32, int64, uint64, float32 and float64. Sums and products
 * exist for the last three. */
typedef struct {
    const tarry__accumulator *by_dtype[TARRY__DTYPE_COUNT];
} tarry__accumulators;

TARRY__ISA_DECLARE(tarry__accumulators, tarry__folds);

#endif
