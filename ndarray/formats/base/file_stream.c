/* Cutting an array into blocks, and gathering those that are not dense. */
#include "ndarray/formats/base/file_stream.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/bounds.h"
#include "ndarray/core/host_bytes.h"
#include "ndarray/formats/base/payload.h"

enum {
    BLOCK_SIZE = 4 << 20
};

/* A block is a range of one axis with all of the later axes, at one index of each earlier axis.
 * Gives its number of elements, which is at most `most`. */
static int64_t gather(void *to, const tarry__view *whole, int64_t position, int64_t most) {
    size_t axis = whole->ndim - 1;
    int64_t inner = 1;
    for (; axis > 0 && whole->shape[axis] <= most / inner; axis--)
        inner *= whole->shape[axis];

    int64_t shape[TARRY_MAX_NDIM], index = position / inner, offset = 0;
    memcpy(shape, whole->shape, whole->ndim * sizeof *shape);
    shape[axis] = TARRY__MIN(most / inner, shape[axis] - index % shape[axis]);
    for (size_t outer = axis + 1; outer-- > 0;) {
        offset += index % whole->shape[outer] * whole->strides[outer];
        index /= whole->shape[outer];
    }
    char *first = (char *)whole->data + offset * (int64_t)tarry__dtype_size(whole->dtype);
    tarry__view block = {first, shape + axis, whole->strides + axis, whole->ndim - axis,
                         whole->dtype};
    tarry__gather_bytes(to, &block);
    return shape[axis] * inner;
}

tarry_error *tarry__file_stream_next(tarry__file_stream *stream, const char **block, size_t *size) {
    const tarry_array *array = stream->array;
    int64_t width = (int64_t)tarry__dtype_size(array->dtype);
    int64_t count = TARRY__MIN(array->size - stream->position, BLOCK_SIZE / width);
    tarry_error *error = tarry__check_save_goes_on(stream->task);
    *size = 0;
    if (error || count == 0)
        return error;

    tarry__view whole = tarry__array_describe(array, tarry__array_data(array));
    if (tarry__view_is_dense(&whole)) {
        *block = (const char *)whole.data + stream->position * width;
    } else {
        if (!stream->scratch && !(stream->scratch = malloc((size_t)(count * width))))
            return tarry__no_memory();
        count = gather(stream->scratch, &whole, stream->position, count);
        *block = stream->scratch;
    }
    stream->position += count;
    *size = (size_t)(count * width);
    return NULL;
}

tarry_error *tarry__write_array(tarry__draft *draft, const tarry_task *task,
                                const tarry_array *array) {
    tarry__file_stream stream = {.task = task, .array = array};
    tarry_error *error = NULL;
    for (size_t size = 1; !error && size > 0;) {
        const char *block = NULL;
        if (!(error = tarry__file_stream_next(&stream, &block, &size)))
            error = tarry__draft_write(draft, block, size);
    }
    free(stream.scratch);
    return error;
}
