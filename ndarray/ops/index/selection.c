/* Planning a selection from shapes, and locating its slices. */
#include "ndarray/ops/index/selection.h"

#include <string.h>

#include "ndarray/kernels/index/take.h"

tarry_error *tarry__read_indices(tarry__call *call, const tarry__view *given, size_t axis,
                                 int64_t size, tarry__view *indices) {
    bool is_signed = tarry__dtype_kind(given->dtype) == TARRY__KIND_SIGNED;
    tarry_error *error = tarry__call_dense(call, given, is_signed ? TARRY_I64 : TARRY_U64, indices);
    if (error || !tarry__has_bad_index(call->team, indices, size))
        return error;
    return tarry__check_indices(indices, axis, size);
}

static tarry_error *plan_by_indices(tarry__selection *self) {
    if (self->key_count > self->x->ndim)
        return tarry__bad_index("%zu arrays of indices are too many for shape %s", self->key_count,
                                TARRY__SHAPE(self->x));
    for (size_t i = 0; i < self->key_count; i++) {
        const tarry__view *indices = &self->keys[i];
        tarry__shape_text before = tarry__format_shape(self->picked.shape, self->picked.ndim);
        if (!tarry__broadcast_with(&self->picked, indices->shape, indices->ndim))
            return tarry__bad_index("indices of shapes %s and %s do not broadcast", before.text,
                                    TARRY__SHAPE(indices));
    }
    self->slice_ndim = self->x->ndim - self->key_count;
    return NULL;
}

static tarry_error *plan_along_axis(tarry__selection *self, int64_t axis) {
    const tarry__view *x = self->x, *indices = self->keys;
    tarry_error *error = tarry__resolve_axis(axis, x->ndim, &self->axis);
    if (error)
        return error;
    tarry__layout_set(&self->picked, x->dtype, x->shape, x->ndim);
    self->picked.shape[self->axis] = 1;
    if (indices->ndim != x->ndim ||
        !tarry__broadcast_with(&self->picked, indices->shape, indices->ndim))
        return tarry__invalid("indices of shape %s do not match shape %s apart from axis %zu",
                              TARRY__SHAPE(indices), TARRY__SHAPE(x), self->axis);
    return NULL;
}

static tarry_error *plan_by_mask(tarry__selection *self) {
    const tarry__view *x = self->x, *mask = self->keys;
    if (mask->ndim > x->ndim || memcmp(mask->shape, x->shape, mask->ndim * sizeof *x->shape) != 0)
        return tarry__bad_index("a mask of shape %s does not match the leading axes of shape %s",
                                TARRY__SHAPE(mask), TARRY__SHAPE(x));
    self->picked.shape[self->picked.ndim++] = 0;
    self->slice_ndim = x->ndim - mask->ndim;
    return NULL;
}

tarry_error *tarry__selection_init(tarry__selection *self, const tarry_value *axis) {
    const tarry__view *x = self->x;
    tarry__layout *picked = &self->picked;
    tarry__layout_set(picked, x->dtype, x->shape, 0);
    self->axis = self->slice_ndim = 0;
    tarry_error *error = self->by == TARRY__BY_INDICES   ? plan_by_indices(self)
                         : self->by == TARRY__ALONG_AXIS ? plan_along_axis(self, axis->integer)
                                                         : plan_by_mask(self);
    if (error)
        return error;
    if (picked->ndim + self->slice_ndim > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "%zu dimensions are more than the limit of %d",
                             picked->ndim + self->slice_ndim, TARRY_MAX_NDIM);
    for (size_t i = x->ndim - self->slice_ndim; i < x->ndim; i++)
        picked->shape[picked->ndim++] = x->shape[i];
    size_t bytes = 0;
    return tarry__check_shape(picked->dtype, picked->shape, picked->ndim, &bytes);
}

/* Indices that broadcast to nothing are never followed. */
bool tarry__selection_indexed_axis(const tarry__selection *self, size_t *axis) {
    *axis = self->axis;
    return tarry__shape_size(self->picked.shape, self->picked.ndim - self->slice_ndim) > 0;
}

/* `offsets` has the shape of the axes that count the slices, and is not empty. */
static tarry_error *follow_indices(const tarry__selection *self, tarry__call *call,
                                   const tarry__view *offsets) {
    const tarry__view *x = self->x;
    int64_t count = tarry__view_size(offsets), strides[TARRY_MAX_NDIM] = {0};
    for (size_t axis = 0; self->by == TARRY__ALONG_AXIS && axis < x->ndim; axis++)
        strides[axis] = axis == self->axis || x->shape[axis] == 1 ? 0 : x->strides[axis];
    tarry__view start = {.shape = offsets->shape, .strides = strides, .ndim = offsets->ndim};
    tarry__list_offsets(call->team, offsets->data, count, &start, NULL);

    for (size_t i = 0, axis = self->axis; i < self->key_count; i++, axis++) {
        tarry__view checked = {0}, indices = {0};
        tarry_error *error =
            tarry__read_indices(call, &self->keys[i], axis, x->shape[axis], &checked);
        if (!error)
            error = tarry__call_broadcast(call, &checked, offsets, checked.dtype, &indices);
        if (error)
            return error;
        tarry__advance_offsets(call->team, offsets->data, indices.data, count, x->shape[axis],
                               x->strides[axis]);
    }
    return NULL;
}

tarry_error *tarry__selection_locate(tarry__selection *self, tarry__call *call,
                                     tarry__slices *slices) {
    const tarry__view *x = self->x;
    size_t leading = x->ndim - self->slice_ndim;
    tarry__view mask = {0}, offsets = {0};
    tarry__mask counted;
    if (self->by == TARRY__BY_MASK) {
        tarry_error *error = tarry__call_dense(call, self->keys, TARRY_BOOL, &mask);
        if (error)
            return error;
        tarry__mask_init(call->team, &counted, mask.data, tarry__view_size(&mask));
        self->picked.shape[0] = counted.count;
    }
    tarry__view like = {.shape = self->picked.shape, .ndim = self->picked.ndim - self->slice_ndim};
    tarry_error *error = tarry__call_temporary(call, &like, TARRY_I64, &offsets);
    *slices = (tarry__slices){
        .slice = {x->data, x->shape + leading, x->strides + leading, self->slice_ndim, x->dtype},
        .offsets = offsets.data,
        .count = tarry__view_size(&like)};
    if (error || slices->count == 0)
        return error;
    if (self->by != TARRY__BY_MASK)
        return follow_indices(self, call, &offsets);
    mask.strides = x->strides;
    tarry__list_offsets(call->team, offsets.data, slices->count, &mask, &counted);
    return NULL;
}

tarry_error *tarry__selection_gather(tarry__selection *self, tarry__call *call) {
    tarry__slices slices = {0};
    tarry_error *error = tarry__selection_locate(self, call, &slices);
    if (!error && tarry__view_size(call->outputs) > 0)
        tarry__gather(call->team, call->outputs[0].data, &slices);
    return error;
}
