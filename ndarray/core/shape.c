/* Checking, broadcasting and printing shapes, axes and indices. */
#include "ndarray/core/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/index/indices.h"

tarry_error *tarry__layout_append(tarry__layout *layout, int64_t length, int64_t stride) {
    if (layout->ndim == TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "needs more than the limit of %d dimensions",
                             TARRY_MAX_NDIM);
    layout->shape[layout->ndim] = length;
    layout->strides[layout->ndim++] = stride;
    return NULL;
}

tarry_error *tarry__check_shape(tarry_dtype dtype, const int64_t *shape, size_t ndim,
                                size_t *bytes) {
    if (!tarry__is_dtype(dtype))
        return tarry__invalid("%d is not a dtype", (int)dtype);
    if (ndim > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "%zu dimensions are more than the limit of %d", ndim,
                             TARRY_MAX_NDIM);
    if (ndim > 0 && !shape)
        return tarry__invalid("shape is NULL, with %zu dimensions", ndim);

    /* Empty dimensions are left out of the product, so that no stride can overflow either. */
    ptrdiff_t product = (ptrdiff_t)tarry__dtype_size(dtype);
    bool empty = false;
    for (size_t axis = 0; axis < ndim; axis++) {
        if (shape[axis] < 0)
            return tarry__invalid("shape %s has a negative dimension",
                                  tarry__format_shape(shape, ndim).text);
        if (shape[axis] == 0)
            empty = true;
        else if (__builtin_mul_overflow(product, shape[axis], &product))
            return tarry__errorf(TARRY_ERR_LIMIT, "the size of shape %s in %s overflows",
                                 tarry__format_shape(shape, ndim).text, tarry_dtype_name(dtype));
    }
    *bytes = empty ? 0 : (size_t)product;
    return NULL;
}

bool tarry__broadcast_with(tarry__layout *layout, const int64_t *shape, size_t ndim) {
    if (ndim > layout->ndim) {
        size_t added = ndim - layout->ndim;
        for (size_t axis = ndim; axis-- > 0;)
            layout->shape[axis] = axis < added ? 1 : layout->shape[axis - added];
        layout->ndim = ndim;
    }
    int64_t *aligned = layout->shape + (layout->ndim - ndim);
    for (size_t axis = 0; axis < ndim; axis++) {
        if (aligned[axis] == 1)
            aligned[axis] = shape[axis];
        else if (shape[axis] != 1 && shape[axis] != aligned[axis])
            return false;
    }
    return true;
}

bool tarry__broadcasts_to(const int64_t *to, size_t to_ndim, const int64_t *from,
                          size_t from_ndim) {
    if (from_ndim > to_ndim)
        return false;
    for (size_t axis = 0; axis < from_ndim; axis++) {
        if (from[axis] != 1 && from[axis] != to[to_ndim - from_ndim + axis])
            return false;
    }
    return true;
}

tarry_error *tarry__resolve_axis(int64_t axis, size_t ndim, size_t *index) {
    if (axis < -(int64_t)ndim || axis >= (int64_t)ndim)
        return tarry__about(
            TARRY_ABOUT_AXIS,
            tarry__invalid("axis %" PRId64 " is out of range for %zu dimensions", axis, ndim));
    *index = (size_t)(axis < 0 ? axis + (int64_t)ndim : axis);
    return NULL;
}

tarry_error *tarry__resolve_vector_axis(const tarry_value *axis, const tarry__view *x,
                                        size_t *index) {
    if (axis->kind != TARRY_VALUE_NONE)
        return tarry__resolve_axis(axis->integer, x->ndim, index);
    if (x->ndim != 1)
        return tarry__invalid("shape %s is not a vector's, so it needs an axis", TARRY__SHAPE(x));
    *index = 0;
    return NULL;
}

tarry_error *tarry__resolve_axes(const tarry_value *axes, size_t ndim, uint32_t *mask) {
    *mask = axes->kind == TARRY_VALUE_NONE ? (uint32_t)((UINT64_C(1) << ndim) - 1) : 0;
    for (size_t i = 0; i < axes->count; i++) {
        size_t axis = 0;
        tarry_error *error = tarry__resolve_axis(axes->list[i], ndim, &axis);
        if (error)
            return error;
        if (*mask & UINT32_C(1) << axis)
            return tarry__invalid("axis %zu is named twice", axis);
        *mask |= UINT32_C(1) << axis;
    }
    return NULL;
}

tarry_error *tarry__check_indices(const tarry__view *indices, size_t axis, int64_t size) {
    int64_t bad = 0;
    if (!tarry__find_bad_index(indices, size, &bad))
        return NULL;
    /* A uint64 index that looks negative as an int64 is really a huge one. */
    bool negative = bad < 0 && indices->dtype != TARRY_U64;
    return tarry__bad_index("index %s%" PRIu64 " is out of range for axis %zu of size %" PRId64,
                            negative ? "-" : "", negative ? -(uint64_t)bad : (uint64_t)bad, axis,
                            size);
}

tarry__shape_text tarry__format_shape(const int64_t *shape, size_t ndim) {
    tarry__shape_text result = {"("};
    const size_t longest_step = sizeof ", -9223372036854775808, ...)";
    size_t length = 1;
    size_t axis = 0;
    for (; axis < ndim && length + longest_step <= sizeof result.text; axis++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   axis > 0 ? ", " : "", shape[axis]);
    const char *end = ndim == 1 ? ",)" : ")";
    (void)snprintf(result.text + length, sizeof result.text - length, "%s",
                   axis < ndim ? ", ...)" : end);
    return result;
}
