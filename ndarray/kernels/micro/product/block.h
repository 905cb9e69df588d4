/* A block is a few rows and vectors of a float32 output, whose sums stay in registers.
 *
 * Each step of the sum loads one row of a panel, which is a strip of B's columns, and broadcasts
 * one element of A for each row of the block. */
#ifndef TARRY_KERNELS_MICRO_PRODUCT_BLOCK_H
#define TARRY_KERNELS_MICRO_PRODUCT_BLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "ndarray/kernels/base/activation.h"

enum {
    TARRY__BLOCK_ROWS = 6,
    TARRY__PANEL_COLUMNS = 64,
    TARRY__PANEL_MULTIPLE = 16,
    TARRY__SLICE_DEPTH = 256 /* the most steps that a product sums in registers */
};

/* The height of the next block. The last two share their rows, as one or two alone would wait on
 * their sums. */
static inline int64_t tarry__block_rows(int64_t rows_left) {
    if (rows_left <= TARRY__BLOCK_ROWS)
        return rows_left;
    return rows_left < 2 * TARRY__BLOCK_ROWS ? rows_left / 2 : TARRY__BLOCK_ROWS;
}

/* A run of `length` steps of a block's sum, with the dense elements of A for each of its rows. */
typedef struct {
    const float *a[TARRY__BLOCK_ROWS];
    int64_t length;
} tarry__segment;

/* An activation of some blocks. Its columns start with theirs, and its residual at `out`. */
typedef struct {
    tarry__layer_activation steps;
    const float *out;
    bool has_met_nan; /* or may have; then their output is of no use */
} tarry__block_activation;

/* Strides count elements. The panel has one row for each step of each segment in turn. Its rows are
 * read in whole vectors, so they must be readable up to the next TARRY__PANEL_MULTIPLE of columns.
 * Of the output, only `rows` by `columns` elements are touched. */
typedef struct {
    const tarry__segment *segments;
    int64_t segment_count;
    int64_t shift; /* of all elements of A, from where the segments point */
    const float *panel;
    int64_t panel_stride;
    float *out;
    int64_t out_stride;
    int64_t rows;      /* from 1 to TARRY__BLOCK_ROWS */
    int64_t columns;   /* from 1 to TARRY__PANEL_COLUMNS */
    bool accumulates;  /* the sums are added to the output, instead of replacing it */
    const float *bias; /* one for each column, added last, or NULL */
    bool settles_nan;  /* then any NaN becomes NAN, as in conv/filtering.h */
    uintptr_t ahead;   /* any address: each step prefetches a stride further on */
    int64_t ahead_stride;
    tarry__block_activation *activation; /* comes after the bias, or NULL */
} tarry__panel_block;

#endif
