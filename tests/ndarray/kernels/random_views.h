/* Views with random layouts. */
#ifndef TARRY_TESTS_NDARRAY_KERNELS_RANDOM_VIEWS_H
#define TARRY_TESTS_NDARRAY_KERNELS_RANDOM_VIEWS_H

#include "ndarray/kernels/base/view.h"

#define RANDOM_MAX_NDIM 4

/* `view` points into the struct, which therefore cannot move. The owner frees `memory`. */
typedef struct {
    tarry__view view;
    int64_t shape[RANDOM_MAX_NDIM], strides[RANDOM_MAX_NDIM];
    void *memory;
    size_t bytes;
} random_view;

/* Gives the number of axes. Sizes go from one element to several pieces. */
size_t random_shape(int64_t *shape, uint64_t *seed);

/* Sample elements of that shape, perhaps transposed, reversed, with gaps or broadcast. */
void random_view_init(random_view *made, tarry_dtype dtype, const int64_t *shape, size_t ndim,
                      bool may_broadcast, uint64_t *seed);

/* The offset of the element that has this row-major index when broadcast to the shape of `like`. */
int64_t view_offset(const tarry__view *view, const tarry__view *like, int64_t index);

#endif
