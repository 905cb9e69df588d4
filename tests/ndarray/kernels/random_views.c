/* Draws the shapes and strides of views, and their memory. */
#include "tests/ndarray/kernels/random_views.h"

#include "tests/ndarray/kernels/elements.h"

size_t random_shape(int64_t *shape, uint64_t *seed) {
    static const int64_t lengths[] = {1, 2, 3, 7, 16, 33, 64, 150, 2100};
    size_t ndim = element_random(seed) % (RANDOM_MAX_NDIM + 1);
    do {
        for (size_t axis = 0; axis < ndim; axis++)
            shape[axis] = lengths[element_random(seed) % (sizeof lengths / sizeof *lengths)];
    } while (tarry__shape_size(shape, ndim) > 40000);
    return ndim;
}

void random_view_init(random_view *made, tarry_dtype dtype, const int64_t *shape, size_t ndim,
                      bool may_broadcast, uint64_t *seed) {
    size_t dropped = may_broadcast && ndim > 0 && element_random(seed) % 4 == 0;
    ndim -= dropped;
    size_t turn = element_random(seed) % 2 ? element_random(seed) % RANDOM_MAX_NDIM : 0;
    int64_t span = 1, first = 0;
    for (size_t i = ndim; i-- > 0;) {
        size_t axis = (i + turn) % ndim;
        uint64_t choice = element_random(seed) % 12;
        int64_t length = may_broadcast && choice < 2 ? 1 : shape[dropped + axis];
        span += choice == 2;
        made->shape[axis] = length;
        made->strides[axis] = choice == 3 ? -span : span;
        first += choice == 3 ? span * (length - 1) : 0;
        span *= length;
    }
    size_t size = tarry__dtype_size(dtype);
    made->bytes = (size_t)span * size;
    made->memory = elements_sample(dtype, span, element_random(seed));
    made->view = (tarry__view){(char *)made->memory + (size_t)first * size, made->shape,
                               made->strides, ndim, dtype};
}

int64_t view_offset(const tarry__view *view, const tarry__view *like, int64_t index) {
    int64_t offset = 0;
    for (size_t back = 1; back <= view->ndim; back++) {
        size_t axis = view->ndim - back;
        offset += index % view->shape[axis] * view->strides[axis];
        index /= like->shape[like->ndim - back];
    }
    return offset;
}
