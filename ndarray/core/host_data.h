/* Host data: the value of a chunk that the host wrote whole, and that nothing has written since.
 *
 * A call can read it without waiting, even while the write is still queued. That is how a bad index
 * fails its call, before the failure can mark anything. A clone of host data is host data, and so
 * is an integer copy; see host_copy.h. */
#ifndef TARRY_CORE_HOST_DATA_H
#define TARRY_CORE_HOST_DATA_H

#include "ndarray/core/array.h"

/* Declares that `buffer` is the chunk's value for as long as its variable has that version. The
 * buffer is borrowed: it is the chunk's own, or a queued write is going to make it so. */
void tarry__host_data_note(tarry__chunk *chunk, uint64_t version, tarry__buffer *buffer);

/* The same for a chunk that has been filled, and that nobody else has seen. */
static inline void tarry__host_data_note_new(tarry__chunk *chunk) {
    chunk->host = (tarry__host_data){.buffer = chunk->buffer,
                                     .version = tarry__variable_version(&chunk->variable)};
}

/* For a queued write that ends without having handed that buffer to the chunk. */
void tarry__host_data_forget(tarry__chunk *chunk, const tarry__buffer *buffer);

/* Under the lock: whether `host` still holds. Retaining a buffer would not keep a tile from writing
 * it, and a task may hold its tiles for any time, so a partition rules host data out for good. */
static inline bool tarry__host_data_is_current(const tarry__chunk *chunk) {
    return chunk->host.version == tarry__variable_version(&chunk->variable) &&
           !chunk->variable.was_partitioned;
}

/* The chunk's host data, whose buffer is NULL if there is none. The caller releases the buffer, and
 * until then a write to the chunk leaves it as it is. */
tarry__host_data tarry__host_data_get(tarry__chunk *chunk);

/* The array's elements, in a buffer that stands for its chunk. */
static inline tarry__view tarry__host_data_view(const tarry__buffer *buffer,
                                                const tarry_array *array) {
    return tarry__array_describe(array,
                                 (char *)buffer->allocation.data + tarry__array_byte_offset(array));
}

/* Fails if the indices are host data, and one is out of range for an axis of that length. */
tarry_error *tarry__host_data_check_indices(const tarry_array *indices, size_t axis,
                                            int64_t length);

/* Whether a vector of floats is host data, and each of its magnitudes is less than the bound. */
bool tarry__host_data_is_below(const tarry_array *vector, double bound);

#endif
