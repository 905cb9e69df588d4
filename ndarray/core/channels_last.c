/* Moving the channels of a view to its last axis. */
#include "ndarray/core/channels_last.h"

static void move_to_the_end(int64_t *to, const int64_t *from, size_t count) {
    to[0] = from[0];
    for (size_t i = 1; i < count; i++)
        to[i] = from[i + 1 < count ? i + 1 : 1];
}

tarry__view tarry__put_channels_last(const tarry__view *view, tarry__layout *room) {
    move_to_the_end(room->shape, view->shape, view->ndim);
    move_to_the_end(room->strides, view->strides, view->ndim);
    return (tarry__view){view->data, room->shape, room->strides, view->ndim, view->dtype};
}

bool tarry__lies_channels_last(const tarry__view *view) {
    if (view->ndim < 3 || view->strides[1] != 1 || tarry__view_is_dense(view))
        return false;
    tarry__layout room;
    const tarry__view memory = tarry__put_channels_last(view, &room);
    return tarry__view_is_dense(&memory);
}

void tarry__channels_last_strides(int64_t *strides, const int64_t *shape, size_t ndim) {
    int64_t stride = shape[1];
    for (size_t axis = ndim; axis-- > 2; stride *= shape[axis])
        strides[axis] = stride;
    strides[0] = stride;
    strides[1] = 1;
}
