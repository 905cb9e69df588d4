#include "autograd/mirror.h"

#include <string.h>

#include "ndarray/ops/compose.h"

tarry_array *tarry__mirror_part(tarry_scope *scope, tarry_array *mirror, const tarry__slot *slot) {
    const tarry__view *view = &slot->view;
    if (mirror && tarry__slot_is_whole(slot))
        return TARRY__SAME_SHAPE(mirror, view)
                   ? mirror
                   : tarry_op_reshape(scope, mirror, view->shape, view->ndim, TARRY_NONE);
    if (mirror && !mirror->is_dense)
        mirror = tarry_op_copy(scope, mirror);
    if (!mirror)
        return NULL;
    tarry__layout layout = {.offset = slot->offset};
    tarry__layout_set(&layout, mirror->dtype, view->shape, view->ndim);
    memcpy(layout.strides, view->strides, layout.ndim * sizeof *layout.strides);
    return tarry__compose_view(scope, mirror, &layout);
}

tarry_array *tarry__mirror_create(tarry_scope *scope, tarry_array *value, const tarry__slot *slot,
                                  bool is_own) {
    if (!value)
        return NULL;
    if (is_own && tarry__slot_is_whole(slot) && value->is_dense &&
        value->writability == TARRY__WRITES_WHOLE && value->dtype == slot->view.dtype &&
        TARRY__SAME_SHAPE(value, &slot->view))
        return value;
    tarry_array *mirror = tarry_op_zeros(scope, &slot->chunk_size, 1, slot->view.dtype);
    tarry_op_copy_into(scope, tarry__mirror_part(scope, mirror, slot), value);
    return scope->error ? NULL : mirror;
}

tarry_array *tarry__mirror_hand_out(tarry_scope *scope, tarry_array *part) {
    tarry_array *result =
        part && part->is_dense ? tarry_op_clone(scope, part) : tarry_op_copy(scope, part);
    if (result)
        result->chunk->handed_out = tarry__recorder_clock();
    return tarry_array_retain(result);
}
