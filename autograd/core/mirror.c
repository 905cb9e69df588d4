/* Parts of mirrors, and new mirrors. */
#include "autograd/core/mirror.h"

#include <string.h>

#include "ndarray/ops/compose.h"
#include "ndarray/ops/scope.h"

tarry_array *tarry__mirror_as(tarry_scope *scope, tarry_array *mirror, tarry_dtype dtype) {
    if (!mirror || tarry__is_complex(mirror->dtype) == tarry__is_complex(dtype))
        return mirror;
    dtype = (tarry__is_complex(dtype) ? tarry__complex_dtype : tarry__real_dtype)(mirror->dtype);
    const bool fills =
        mirror->is_dense && tarry__array_bytes(mirror) == mirror->chunk->variable.bytes;
    return tarry_op_view(
        scope, tarry_op_reshape(scope, mirror, &mirror->size, 1, fills ? TARRY_NONE : true), dtype);
}

tarry_array *tarry__mirror_part(tarry_scope *scope, tarry_array *mirror,
                                const tarry__tape_operand *operand) {
    const tarry__view *view = &operand->view;
    mirror = tarry__mirror_as(scope, mirror, view->dtype);
    if (mirror && tarry__tape_operand_is_whole(operand))
        return TARRY__SAME_SHAPE(mirror, view)
                   ? mirror
                   : tarry_op_reshape(scope, mirror, view->shape, view->ndim, TARRY_NONE);
    if (mirror && !mirror->is_dense)
        mirror = tarry_op_copy(scope, mirror);
    if (!mirror)
        return NULL;
    tarry__layout layout = {.offset = operand->offset};
    tarry__layout_set(&layout, mirror->dtype, view->shape, view->ndim);
    memcpy(layout.strides, view->strides, layout.ndim * sizeof *layout.strides);
    return tarry__compose_view(scope, mirror, &layout);
}

tarry_array *tarry__mirror_create(tarry_scope *scope, tarry_array *value,
                                  const tarry__tape_operand *operand, bool is_own) {
    TARRY__ON_DEVICE(scope, operand->device);
    if (!(value = tarry__moved(scope, value, operand->device)))
        return NULL;
    if (is_own && tarry__tape_operand_is_whole(operand) && value->is_dense &&
        value->writability == TARRY__WRITES_WHOLE && value->dtype == operand->view.dtype &&
        TARRY__SAME_SHAPE(value, &operand->view))
        return value;
    tarry_array *mirror = tarry_op_zeros(scope, &operand->chunk_size, 1, operand->view.dtype);
    tarry_op_copy_into(scope, tarry__mirror_part(scope, mirror, operand), value);
    return scope->error ? NULL : mirror;
}

tarry_array *tarry__mirror_hand_out(tarry_scope *scope, tarry_array *part) {
    tarry_array *result =
        part && part->is_dense ? tarry_op_clone(scope, part) : tarry_op_copy(scope, part);
    if (result)
        result->chunk->handed_out = tarry__recorder_clock();
    return tarry_array_retain(result);
}
