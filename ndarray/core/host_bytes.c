/* Checking, gathering and scattering the host's bytes. */
#include "ndarray/core/host_bytes.h"

#include <string.h>

#include "ndarray/kernels/map/copy.h"

tarry_error *tarry__check_host_bytes(const tarry_array *array, const void *bytes, size_t size,
                                     const char *function) {
    if (size != tarry__array_bytes(array))
        return tarry__invalid("%s: got %zu bytes, but shape %s in %s has %zu", function, size,
                              TARRY__SHAPE(array), tarry_dtype_name(array->dtype),
                              tarry__array_bytes(array));
    if (!bytes && size > 0)
        return tarry__invalid("%s: bytes is NULL", function);
    return NULL;
}

/* One transfer, as two views of one shape. */
typedef struct {
    tarry__view array, host;
    int64_t shape[TARRY_MAX_NDIM + 1];
    int64_t array_strides[TARRY_MAX_NDIM + 1];
    int64_t host_strides[TARRY_MAX_NDIM + 1];
} transfer;

/* Kernels need aligned elements, so unaligned ones are moved as a further axis of bytes. */
static void plan(transfer *move, const tarry__view *view, void *bytes) {
    int64_t width = (int64_t)tarry__dtype_size(view->dtype);
    bool aligned = tarry__is_aligned_for((uintptr_t)bytes, view->dtype);
    size_t ndim = 0;
    for (size_t axis = 0; axis < view->ndim; axis++) {
        if (view->shape[axis] == 1)
            continue;
        move->shape[ndim] = view->shape[axis];
        move->array_strides[ndim++] = view->strides[axis] * (aligned ? 1 : width);
    }
    if (!aligned) {
        move->shape[ndim] = width;
        move->array_strides[ndim++] = 1;
    }
    tarry__dense_strides(move->host_strides, move->shape, ndim);
    tarry_dtype dtype = aligned ? view->dtype : TARRY_U8;
    move->array = (tarry__view){view->data, move->shape, move->array_strides, ndim, dtype};
    move->host = (tarry__view){bytes, move->shape, move->host_strides, ndim, dtype};
}

static void move_bytes(const tarry__view *view, void *bytes, bool to_host) {
    size_t size = (size_t)tarry__view_size(view) * tarry__dtype_size(view->dtype);
    if (size == 0)
        return;
    if (tarry__view_is_dense(view)) {
        memcpy(to_host ? bytes : view->data, to_host ? view->data : bytes, size);
        return;
    }
    transfer move;
    plan(&move, view, bytes);
    if (move.array.ndim <= TARRY_MAX_NDIM) {
        tarry__copy(NULL, to_host ? &move.host : &move.array, to_host ? &move.array : &move.host);
        return;
    }
    /* The axis of bytes is one too many for the kernel, so take the first axis here. */
    tarry__view array = {NULL, move.shape + 1, move.array_strides + 1, TARRY_MAX_NDIM, TARRY_U8};
    tarry__view host = {NULL, move.shape + 1, move.host_strides + 1, TARRY_MAX_NDIM, TARRY_U8};
    for (int64_t i = 0; i < move.shape[0]; i++) {
        array.data = (char *)view->data + i * move.array_strides[0];
        host.data = (char *)bytes + i * move.host_strides[0];
        tarry__copy(NULL, to_host ? &host : &array, to_host ? &array : &host);
    }
}

void tarry__gather_bytes(void *bytes, const tarry__view *from) {
    move_bytes(from, bytes, true);
}

void tarry__scatter_bytes(const tarry__view *to, const void *bytes) {
    move_bytes(to, (void *)bytes, false);
}
