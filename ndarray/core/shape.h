/* Shapes and layouts, and the checks on them that ops share. */
#ifndef TARRY_CORE_SHAPE_H
#define TARRY_CORE_SHAPE_H

#include <tarry/op.h>

#include "ndarray/core/error.h"
#include "ndarray/kernels/base/view.h"

/* An array's description with room for any shape. `offset` counts elements. */
typedef struct {
    tarry_dtype dtype;
    size_t ndim;
    int64_t offset;
    int64_t shape[TARRY_MAX_NDIM];
    int64_t strides[TARRY_MAX_NDIM];
} tarry__layout;

/* Sets the dtype and shape. `ndim` is at most TARRY_MAX_NDIM. */
static inline void tarry__layout_set(tarry__layout *layout, tarry_dtype dtype, const int64_t *shape,
                                     size_t ndim) {
    layout->dtype = dtype;
    layout->ndim = ndim;
    for (size_t axis = 0; axis < ndim; axis++)
        layout->shape[axis] = shape[axis];
}

/* Adds a last axis. It fails at TARRY_MAX_NDIM. */
tarry_error *tarry__layout_append(tarry__layout *layout, int64_t length, int64_t stride);

/* Checks that an array of this dtype and shape can exist, and gives its size in bytes. */
tarry_error *tarry__check_shape(tarry_dtype dtype, const int64_t *shape, size_t ndim,
                                size_t *bytes);

static inline bool tarry__same_shape(const int64_t *a, size_t a_ndim, const int64_t *b,
                                     size_t b_ndim) {
    bool same = a_ndim == b_ndim;
    for (size_t axis = 0; same && axis < a_ndim; axis++)
        same = a[axis] == b[axis];
    return same;
}

/* For any two things with a shape and an ndim. */
#define TARRY__SAME_SHAPE(a, b) tarry__same_shape((a)->shape, (a)->ndim, (b)->shape, (b)->ndim)

/* Whether two views would have the same elements if they started at one address. */
static inline bool tarry__same_layout(const tarry__view *a, const tarry__view *b) {
    bool same = a->dtype == b->dtype && TARRY__SAME_SHAPE(a, b);
    for (size_t axis = 0; same && axis < a->ndim; axis++)
        same = a->shape[axis] == 1 || a->strides[axis] == b->strides[axis];
    return same;
}

/* Broadcasts the layout's shape together with another. On a mismatch it gives false. */
bool tarry__broadcast_with(tarry__layout *layout, const int64_t *shape, size_t ndim);

/* Whether `from` broadcasts to the shape of `to`. */
bool tarry__broadcasts_to(const int64_t *to, size_t to_ndim, const int64_t *from, size_t from_ndim);

/* Checks an axis, which may count from the end, and gives its index. */
tarry_error *tarry__resolve_axis(int64_t axis, size_t ndim, size_t *index);

/* The same for an axis of `x` that may be none if `x` is a vector. */
tarry_error *tarry__resolve_vector_axis(const tarry_value *axis, const tarry__view *x,
                                        size_t *index);

/* Checks a list of distinct axes, and gives one bit for each. None means all. */
tarry_error *tarry__resolve_axes(const tarry_value *axes, size_t ndim, uint32_t *mask);

/* Fails for an index that is out of range for an axis of that size. */
tarry_error *tarry__check_indices(const tarry__view *indices, size_t axis, int64_t size);

/* A shape as Python prints it, for messages. A very long one is cut short. */
typedef struct {
    char text[160];
} tarry__shape_text;
tarry__shape_text tarry__format_shape(const int64_t *shape, size_t ndim);

/* The text for anything with a shape and an ndim. It lasts until the end of the expression. */
#define TARRY__SHAPE(of) (tarry__format_shape((of)->shape, (of)->ndim).text)

#endif
