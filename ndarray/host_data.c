#include "ndarray/host_data.h"

#include <stdlib.h>

#include "ndarray/crew.h"
#include "ndarray/execute.h"
#include "ndarray/ops/selection.h"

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
    if (chunk->host.version == tarry__variable_version(&chunk->variable))
        host = chunk->host;
    tarry__buffer_retain(host.buffer);
    tarry__lock_release(&chunk->variable.lock);
    return host;
}

static tarry__view view_on(const tarry__buffer *buffer, const tarry_array *array) {
    return tarry__array_describe(array,
                                 (char *)buffer->block.data + tarry__array_byte_offset(array));
}

static void remember_fit(tarry__chunk *chunk, uint64_t version, int64_t length) {
    tarry__lock_acquire(&chunk->variable.lock);
    if (chunk->host.version == version)
        chunk->host.fitting_length = length;
    tarry__lock_release(&chunk->variable.lock);
}

static tarry_error *check_indices(const tarry_array *indices, size_t axis, int64_t length) {
    tarry__chunk *chunk = indices->chunk;
    tarry__host_data host = tarry__host_data_get(chunk);
    tarry_error *error = NULL;
    if (host.buffer && !(host.fitting_length > 0 && length >= host.fitting_length)) {
        tarry__view view = view_on(host.buffer, indices);
        error = tarry__check_indices(&view, axis, length);
        if (!error && indices->is_dense && tarry__array_bytes(indices) == chunk->variable.bytes)
            remember_fit(chunk, host.version, length);
    }
    tarry__buffer_release(host.buffer);
    return error;
}

tarry_error *tarry__host_data_check(const tarry__call *call, tarry_array *const *inputs) {
    tarry__indexing indexing = call->rules->indexing(call);
    tarry_error *error = NULL;
    for (size_t i = 0, axis = indexing.axis; !error && i < indexing.count; i++, axis++)
        error = check_indices(inputs[indexing.first + i], axis, call->inputs->shape[axis]);
    return error;
}

/* Takes a reference for each input, up to the first that is not host data, and gives their count.
 */
static size_t locate_inputs(const tarry__call *call, tarry_array *const *inputs, tarry__view *views,
                            tarry__buffer **sources) {
    for (size_t i = 0; i < call->input_count; i++) {
        sources[i] = tarry__host_data_get(inputs[i]->chunk).buffer;
        if (sources[i])
            views[i] = view_on(sources[i], inputs[i]);
        else if (inputs[i]->size > 0)
            return i;
    }
    return call->input_count;
}

static tarry__buffer *run_copy(tarry_engine *engine, tarry__call call, tarry__view *views,
                               const tarry__layout *result, size_t bytes) {
    tarry__buffer *copy = NULL;
    tarry_error *error = tarry__buffer_create(engine, bytes, false, &copy);
    if (!error) {
        int64_t strides[TARRY_MAX_NDIM];
        tarry__dense_strides(strides, result->shape, result->ndim);
        views[call.input_count] =
            (tarry__view){copy->block.data, result->shape, strides, result->ndim, result->dtype};
        tarry__team team = tarry__crew_team(engine);
        call.team = &team;
        error = tarry__execute(&call, views, 1, result->dtype);
    }
    if (!error)
        return copy;
    tarry_error_release(error);
    tarry__buffer_release(copy);
    return NULL;
}

tarry_error *tarry__host_data_copy(const tarry__call *call, tarry_array *const *inputs,
                                   tarry__view *views, const tarry__layout *result,
                                   tarry__buffer **out) {
    *out = NULL;
    tarry__kind kind = tarry__dtype_kind(result->dtype);
    size_t bytes =
        (size_t)tarry__shape_size(result->shape, result->ndim) * tarry__dtype_size(result->dtype);
    if ((kind != TARRY__KIND_SIGNED && kind != TARRY__KIND_UNSIGNED) || bytes == 0)
        return NULL;
    tarry__buffer *one = NULL;
    tarry__buffer **sources =
        call->input_count == 1 ? &one : malloc(call->input_count * sizeof(tarry__buffer *));
    if (!sources)
        return NULL;
    size_t count = locate_inputs(call, inputs, views, sources);
    tarry_error *error = NULL;
    if (count == call->input_count) {
        tarry_engine *engine = tarry__array_engine(inputs[0]);
        error = tarry__pressure_apply(engine, NULL, 0, bytes);
        *out = error ? NULL : run_copy(engine, *call, views, result, bytes);
    }
    for (size_t i = 0; i < count; i++) {
        views[i].data = NULL;
        tarry__buffer_release(sources[i]);
    }
    if (sources != &one)
        free(sources);
    return error;
}
