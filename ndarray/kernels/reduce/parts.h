/* A reduction of complex numbers as one of floats, which keeps a last axis of their two parts. */
#ifndef TARRY_KERNELS_REDUCE_PARTS_H
#define TARRY_KERNELS_REDUCE_PARTS_H

#include "ndarray/kernels/reduce/reduction.h"

/* It cannot move. Any other reduction stays as it is, and borrows the input's shape and strides. */
typedef struct {
    tarry__view input;
    tarry__reduction reduction;
    int64_t count; /* of parts in an element: 1 or 2 */
    int64_t shape[TARRY_MAX_NDIM], strides[TARRY_MAX_NDIM];
} tarry__reduced_parts;

/* Axes of length 1 make room for the new one. */
static inline void tarry__reduced_parts_init(tarry__reduced_parts *self, const tarry__view *input,
                                             const tarry__reduction *reduction) {
    self->input = *input;
    self->reduction = *reduction;
    self->count = 1 + tarry__is_complex(reduction->element);
    if (self->count == 1)
        return;
    size_t ndim = 0;
    self->reduction.element = tarry__real_dtype(reduction->element);
    self->reduction.axes = 0;
    for (size_t axis = 0; axis < input->ndim; axis++) {
        if (input->shape[axis] == 1)
            continue;
        self->reduction.axes |= (reduction->axes >> axis & 1) << ndim;
        self->shape[ndim] = input->shape[axis];
        self->strides[ndim++] = 2 * input->strides[axis];
    }
    self->shape[ndim] = 2;
    self->strides[ndim] = 1;
    self->input = (tarry__view){input->data, self->shape, self->strides, ndim + 1,
                                tarry__real_dtype(input->dtype)};
}

static inline tarry_dtype tarry__part_dtype(const tarry__reduced_parts *self, tarry_dtype result) {
    return self->count == 1 ? result : tarry__real_dtype(result);
}

#endif
