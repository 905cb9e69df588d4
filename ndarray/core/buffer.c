/* Making buffers, and counting their references. */
#include "ndarray/core/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "engine/system/pages.h"

tarry_error *tarry__buffer_create(tarry_engine *engine, size_t bytes, bool zeroed,
                                  tarry__buffer **out) {
    tarry__buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return tarry__no_memory();
    *buffer = (tarry__buffer){.references = 1, .engine = engine};
    tarry_error *error =
        tarry__storage_allocate(engine->storage, bytes, zeroed, &buffer->allocation);
    if (error)
        free(buffer);
    else
        *out = buffer;
    return error;
}

tarry__buffer *tarry__buffer_retain(tarry__buffer *buffer) {
    if (buffer)
        atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
    return buffer;
}

void tarry__buffer_release(tarry__buffer *buffer) {
    if (!buffer || !tarry__drop_reference(&buffer->references))
        return;
    tarry__buffer_forget_packed(buffer);
    if (buffer->free_foreign) {
        buffer->free_foreign(buffer);
        return;
    }
    tarry__storage_free(buffer->engine->storage, &buffer->allocation);
    free(buffer);
}

typedef struct {
    char *to;
    const char *from;
} copy;

static void copy_range(void *data, int64_t begin, int64_t end) {
    const copy *both = data;
    memcpy(both->to + begin, both->from + begin, (size_t)(end - begin));
}

void tarry__buffer_copy(tarry__buffer *to, const void *from, size_t bytes) {
    copy both = {to->allocation.data, from};
    tarry_task *task = tarry__current_task;
    if (bytes <= TARRY__HUGE_PAGE || !task || task->engine != to->engine)
        copy_range(&both, 0, (int64_t)bytes);
    else /* it fails only for bad arguments */
        tarry_error_release(
            tarry_task_parallel_for(task, copy_range, &both, (int64_t)bytes, TARRY__HUGE_PAGE));
}
