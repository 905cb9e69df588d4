/* A stack of products, the way to compute it, and its cut into parts. */
#ifndef TARRY_KERNELS_PRODUCT_JOB_H
#define TARRY_KERNELS_PRODUCT_JOB_H

#include "ndarray/kernels/product/product.h"

/* With its strides in each of the three. */
typedef struct {
    int64_t length, a, b, out;
} tarry__batch_axis;

typedef struct {
    tarry__product whole;                   /* the first of the batch */
    tarry__batch_axis axes[TARRY_MAX_NDIM]; /* the innermost first */
    size_t ndim;

    tarry__product_plan plan;
    int64_t items;     /* in the batch */
    bool has_own_sums; /* the output cannot hold them on the way */

    int64_t rows, columns, group; /* of the largest part; a group is its items */
    int64_t down, across, groups; /* parts in a matrix, and along the innermost axis */
    int64_t parts, column_unit;
    size_t sum_bytes;     /* of a part's own sums or totals */
    bool shares_sections; /* the workers share those of each part, and not the parts */
} tarry__product_job;

#endif
