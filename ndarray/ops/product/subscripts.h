/* The subscripts of einsum, checked against its operands. */
#ifndef TARRY_OPS_PRODUCT_SUBSCRIPTS_H
#define TARRY_OPS_PRODUCT_SUBSCRIPTS_H

#include "ndarray/core/shape.h"

/* A set of labels has a bit for each. */
#define TARRY__MAX_LABELS 64

/* Each letter, and each axis of the ellipsis, gets a label. The output's axes have those from 0 on.
 */
typedef struct {
    size_t output_ndim;
    int64_t lengths[TARRY__MAX_LABELS]; /* broadcast over the operands */
} tarry__subscripts;

typedef struct {
    uint8_t of_axis[TARRY_MAX_NDIM];
} tarry__axis_labels;

/* `text` is a list of characters. There is one of `labels` for each operand. */
tarry_error *tarry__subscripts_read(tarry__subscripts *self, const tarry_value *text,
                                    const tarry__view *operands, size_t count,
                                    tarry__axis_labels *labels);

#endif
