/* Noting host data under its variable's lock, and checking the numbers in it. */
#include "ndarray/core/host_data.h"

#include <math.h>

#include "ndarray/kernels/base/total.h"

void tarry__host_data_note(tarry__chunk *chunk, uint64_t version, tarry__buffer *buffer) {
    tarry__lock_acquire(&chunk->variable.lock);
    /* Foreign code writes a pinned chunk without anyone counting. */
    if (tarry__variable_version(&chunk->variable) == version && !tarry__chunk_is_pinned(chunk))
        chunk->host = (tarry__host_data){.buffer = buffer, .version = version};
    tarry__lock_release(&chunk->variable.lock);
}

void tarry__host_data_forget(tarry__chunk *chunk, const tarry__buffer *buffer) {
    tarry__lock_acquire(&chunk->variable.lock);
    if (chunk->host.buffer == buffer)
        chunk->host.buffer = NULL;
    tarry__lock_release(&chunk->variable.lock);
}

/* A write counts before it looks at the buffer's references, so it either hides the host data from
 * this or sees the reference. */
tarry__host_data tarry__host_data_get(tarry__chunk *chunk) {
    tarry__host_data host = {0};
    tarry__lock_acquire(&chunk->variable.lock);
    if (tarry__host_data_is_current(chunk))
        host = chunk->host;
    tarry__buffer_retain(host.buffer);
    tarry__lock_release(&chunk->variable.lock);
    return host;
}

static void remember_fit(tarry__chunk *chunk, uint64_t version, int64_t length, tarry_dtype dtype) {
    tarry__lock_acquire(&chunk->variable.lock);
    if (chunk->host.version == version) {
        chunk->host.fitting_length = length;
        chunk->host.fitting_dtype = dtype;
    }
    tarry__lock_release(&chunk->variable.lock);
}

tarry_error *tarry__host_data_check_indices(const tarry_array *indices, size_t axis,
                                            int64_t length) {
    tarry__chunk *chunk = indices->chunk;
    tarry__host_data host = tarry__host_data_get(chunk);
    tarry_error *error = NULL;
    if (host.buffer && !(host.fitting_length > 0 && length >= host.fitting_length &&
                         indices->dtype == host.fitting_dtype)) {
        tarry__view view = tarry__host_data_view(host.buffer, indices);
        error = tarry__check_indices(&view, axis, length);
        if (!error && indices->is_dense && tarry__array_bytes(indices) == chunk->variable.bytes)
            remember_fit(chunk, host.version, length, indices->dtype);
    }
    tarry__buffer_release(host.buffer);
    return error;
}

bool tarry__host_data_is_below(const tarry_array *vector, double bound) {
    tarry__buffer *buffer = tarry__host_data_get(vector->chunk).buffer;
    if (!buffer)
        return false;
    const tarry__view view = tarry__host_data_view(buffer, vector);
    int64_t index = 0;
    while (index < vector->size &&
           fabs(tarry__load_float(tarry__view_at(&view, index * view.strides[0]), view.dtype)) <
               bound)
        index++;
    tarry__buffer_release(buffer);
    return index == vector->size;
}
