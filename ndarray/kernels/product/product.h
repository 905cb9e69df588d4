/* A stack of matrix products as its kernels see it, and the parts that it is cut into. */
#ifndef TARRY_KERNELS_PRODUCT_PRODUCT_H
#define TARRY_KERNELS_PRODUCT_PRODUCT_H

#include "ndarray/kernels/base/epilogue.h"
#include "ndarray/kernels/base/keeper.h"
#include "ndarray/kernels/map/tiling.h"
#include "ndarray/kernels/micro/product/multiplier.h"

/* The most terms of a product or a convolution that are added up in the dtype of its sums. A
 * product calls them a section. */
#define TARRY__LONGEST_SUM 4096

/* The least work that is worth another thread, in multiply-adds of float32 in the widest vectors:
 * about 3 microseconds.
 */
#define TARRY__PRODUCT_PIECE_WORK (1 << 18)

/* out = a b, where `out` is rows x columns and overlaps neither operand. Any strides will do. */
typedef struct {
    tarry__patch out, a, b;
    int64_t rows, columns, depth;
} tarry__product;

/* All zeros just stores the sums. */
typedef struct {
    bool accumulates; /* they are added to the output, and the result is rounded to its dtype */
    tarry__epilogue epilogue;    /* its rows count through the whole stack of matrices */
    const tarry__keeper *keeper; /* for `b`, or NULL */
} tarry__product_options;

typedef enum {
    TARRY__BY_TILES,
    TARRY__BY_STREAM, /* a few rows, and `b` is read once where it lies */
    TARRY__BY_DOTS,   /* one row, where each column has its own `a`, a row's stride further on */
} tarry__product_way;

/* What all parts of a stack share. Only `kernels` and `spreads` bear on the bits of a sum. */
typedef struct {
    const tarry__multiplier *kernels;
    tarry__product_way way;
    tarry__product_options options;
    bool spreads;       /* the dot products take the order of spread_dots */
    bool is_short;      /* they are for short_dots */
    bool is_transposed; /* the parts are of b' a' */
    bool packs_a, packs_b;
    const char *kept_b;        /* or NULL; see kept.h */
    int64_t kept_width;        /* its columns, in whole panels */
    bool is_far;               /* the operands are too large to be in the nearer caches */
    int64_t block_columns;     /* of `b`, that are packed at once */
    int64_t strip_rows;        /* of `a` */
    int64_t least_lane_slices; /* from here on, the slices of one dot product fill the lanes */
    int64_t a_item_stride, b_item_stride, out_item_stride;
    int64_t item_rows;                     /* of the output as its caller sees it */
    size_t packed_a_bytes, packed_b_bytes; /* a part's packing memory has both, in this order */
} tarry__product_plan;

/* A tile of the output, in `items` consecutive matrices. Several items are each at most one strip,
 * one block and one slice. */
typedef struct {
    tarry__product product;
    int64_t item, row, column; /* where it starts */
    int64_t items;
} tarry__product_part;

/* Memory for a part's sums, whose columns are adjacent. Strides count bytes. */
typedef struct {
    char *data;
    int64_t row_stride, item_stride;
} tarry__part_sums;

/* A part that is at most a section deep, and the memory to sum it in. */
typedef struct {
    const tarry__product_plan *plan;
    const tarry__product_part *part;
    tarry__part_sums sums;
    char *packing;
    const tarry__team
        *finisher; /* if there is one, the sums are finished as they become complete */
} tarry__section;

static inline int64_t tarry__bytes_of(int64_t count, tarry_dtype dtype) {
    return count * (int64_t)tarry__dtype_size(dtype);
}

static inline tarry__patch tarry__matrix_from(tarry__patch matrix, int64_t row, int64_t column) {
    matrix.data +=
        tarry__bytes_of(row * matrix.row_stride + column * matrix.column_stride, matrix.dtype);
    return matrix;
}

static inline tarry__patch tarry__matrix_transposed(tarry__patch matrix) {
    return (tarry__patch){matrix.data, matrix.column_stride, matrix.row_stride, matrix.dtype};
}

#endif
