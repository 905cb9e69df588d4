/* Moving the channels of a view to its last axis. */
#include "ndarray/ops/layers/channels_last.h"

void tarry__move_channels_last(int64_t *to, const int64_t *from, size_t count) {
    to[0] = from[0];
    for (size_t i = 1; i < count; i++)
        to[i] = from[i + 1 < count ? i + 1 : 1];
}

tarry__view tarry__put_channels_last(const tarry__view *view, tarry__layout *room) {
    tarry__move_channels_last(room->shape, view->shape, view->ndim);
    tarry__move_channels_last(room->strides, view->strides, view->ndim);
    return (tarry__view){view->data, room->shape, room->strides, view->ndim, view->dtype};
}

tarry_error *tarry__call_channels_last(tarry__call *call, const tarry__view *input,
                                       const void **data) {
    tarry__layout room;
    tarry__view view = tarry__put_channels_last(input, &room), dense = {0};
    tarry_error *error = tarry__call_dense(call, &view, TARRY_F32, &dense);
    *data = dense.data;
    return error;
}
