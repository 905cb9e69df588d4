/* A view: the strided memory that kernels work on. */
#ifndef TARRY_KERNELS_BASE_VIEW_H
#define TARRY_KERNELS_BASE_VIEW_H

#include "ndarray/kernels/base/dtype.h"

/* `data` points at the first element and is aligned for the dtype. Strides count elements, and may
 * be zero or negative. The view borrows all that it points to. */
typedef struct {
    void *data;
    const int64_t *shape;
    const int64_t *strides;
    size_t ndim;
    tarry_dtype dtype;
} tarry__view;

static inline int64_t tarry__shape_size(const int64_t *shape, size_t ndim) {
    int64_t size = 1;
    for (size_t axis = 0; axis < ndim; axis++)
        size *= shape[axis];
    return size;
}

static inline int64_t tarry__view_size(const tarry__view *view) {
    return tarry__shape_size(view->shape, view->ndim);
}

/* The address that lies `offset` elements from the first. */
static inline void *tarry__view_at(const tarry__view *view, int64_t offset) {
    return (char *)view->data + offset * (int64_t)tarry__dtype_size(view->dtype);
}

/* Whether the elements lie in row-major order with no gaps. */
static inline bool tarry__view_is_dense(const tarry__view *view) {
    int64_t expected = 1;
    bool dense = true;
    for (size_t axis = view->ndim; axis-- > 0;) {
        dense &= view->shape[axis] == 1 || view->strides[axis] == expected;
        expected *= view->shape[axis];
    }
    return dense || expected == 0;
}

static inline void tarry__dense_strides(int64_t *strides, const int64_t *shape, size_t ndim) {
    int64_t stride = 1;
    for (size_t axis = ndim; axis-- > 0;) {
        strides[axis] = stride;
        stride *= shape[axis] > 0 ? shape[axis] : 1;
    }
}

#endif
