/* What kernels work on: strided memory, and a team of threads to split the work over. */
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

typedef void (*tarry__range_fn)(void *data, int64_t begin, int64_t end);

/* A NULL team is the calling thread alone. */
typedef struct {
    void (*split)(void *context, tarry__range_fn fn, void *data, int64_t count, int64_t grain);
    void *context;
} tarry__team;

/* Calls `fn` for each piece [k * grain, min((k + 1) * grain, count)), in any order and on any of
 * the team's threads. A grain depends on shapes alone, so that results never depend on the team. */
static inline void tarry__team_for(const tarry__team *team, tarry__range_fn fn, void *data,
                                   int64_t count, int64_t grain) {
    if (team && count > grain) {
        team->split(team->context, fn, data, count, grain);
        return;
    }
    for (int64_t begin = 0, end; begin < count; begin = end) {
        end = count - begin > grain ? begin + grain : count;
        fn(data, begin, end);
    }
}

#endif
