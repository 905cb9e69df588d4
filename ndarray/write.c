/* Writing the host's bytes into an array without waiting for the work queued on it.
 *
 * A chunk that is free is written on the spot. Otherwise the bytes are staged in a buffer, and a
 * task takes them from there. If they are the chunk's whole value, that buffer simply becomes the
 * chunk's. */
#include <stdlib.h>
#include <string.h>

#include "engine/hold.h"
#include "ndarray/host_bytes.h"
#include "ndarray/synchronous.h"

typedef struct {
    tarry_engine *engine;
    tarry__chunk *chunk;
    size_t size;
    tarry__buffer *staged; /* NULL for no bytes, or once adopted */
    bool adopts;
    tarry__layout layout; /* with its offset from the chunk's start */
} staged_write;

static tarry_error *run(tarry_task *task, void *data) {
    (void)task;
    staged_write *write = data;
    const tarry__layout *layout = &write->layout;
    if (write->adopts && !tarry__chunk_is_pinned(write->chunk)) {
        if (!tarry__chunk_is_ready(write->chunk, TARRY_WRITE))
            atomic_fetch_add_explicit(&write->engine->allocations, 1, memory_order_relaxed);
        tarry__chunk_adopt(write->chunk, write->staged);
        write->staged = NULL;
    } else if (write->staged) {
        char *first = tarry__chunk_data(write->chunk) +
                      (size_t)layout->offset * tarry__dtype_size(layout->dtype);
        tarry__view to = {first, layout->shape, layout->strides, layout->ndim, layout->dtype};
        tarry__scatter_bytes(&to, write->staged->block.data);
    }
    return NULL;
}

static void destroy(void *data) {
    staged_write *write = data;
    tarry__buffer_release(write->staged);
    atomic_fetch_sub(&write->engine->pressure.pending_bytes, write->size);
    free(write);
}

static tarry_error *allocate(void *data) {
    staged_write *write = data;
    return write->size > 0 ? tarry__buffer_create(write->engine, write->size, false, &write->staged)
                           : NULL;
}

static tarry_error *stage(tarry_array *array, const void *bytes, size_t size,
                          const char *function) {
    tarry_engine *engine = tarry__array_engine(array);
    staged_write *write = malloc(sizeof *write);
    if (!write)
        return tarry__no_memory();
    *write = (staged_write){.engine = engine,
                            .chunk = array->chunk,
                            .size = size,
                            .adopts = size > 0 && size == array->chunk->variable.bytes &&
                                      array->is_dense};
    tarry__array_layout(array, &write->layout);
    write->layout.offset = array->offset;
    atomic_fetch_add(&engine->pressure.pending_bytes, size);

    tarry__wait wait;
    tarry_error *error =
        tarry__wait_begin(&wait, engine, tarry__pressure_timeout(engine), function);
    if (!error)
        error = tarry__pressure_retry(&wait, size, allocate, write);
    if (!error) {
        if (write->staged)
            memcpy(write->staged->block.data, bytes, size);
        tarry__need need = tarry__array_need(array, TARRY_OVERWRITE);
        need.unprepared = write->adopts;
        tarry__task_spec spec = {run, write, destroy, "write",
                                 .flags = TARRY__TASK_STATIC_NAME | TARRY__TASK_NO_PRESSURE};
        error = tarry__push(engine, &spec, &need, 1);
    }
    if (error)
        destroy(write);
    return error ? error : tarry__synchronous_wait(array->chunk);
}

tarry_error *tarry_array_write(tarry_array *array, const void *bytes, size_t size) {
    tarry_error *error = tarry__array_check(array, __func__);
    if (!error)
        error = tarry__check_host_bytes(array, bytes, size, __func__);
    if (!error && ((error = tarry__array_check_writable(array)) ||
                   (error = tarry__synchronous_check(array->chunk))))
        error = tarry__error_wrap(error, "%s", __func__);
    if (error)
        return error;

    /* Back-pressure comes first, since either way takes memory before it returns. */
    tarry__need need = tarry__array_need(array, TARRY_OVERWRITE);
    tarry_engine *engine = tarry__array_engine(array);
    error = tarry__pressure_apply(engine, &need, 1, 0);
    if (error)
        return error;
    tarry_task *hold = tarry__hold_try(need, "a write");
    if (!hold && engine->pressure.memory_limit) {
        /* Staging needs room of its own. While we wait for that, the chunk may come free. */
        error = tarry__pressure_apply(engine, &need, 1, size);
        if (error)
            return error;
        hold = tarry__hold_try(need, "a write");
    }
    if (!hold)
        return stage(array, bytes, size, __func__);
    tarry__view to = tarry__array_describe(array, tarry__array_data(array));
    tarry__scatter_bytes(&to, bytes);
    tarry__hold_release(hold);
    return NULL;
}

tarry_error *tarry__array_initialise(tarry_array *array, const void *bytes) {
    size_t size = tarry__array_bytes(array);
    if (size == 0)
        return NULL;
    /* Being the only one to know the chunk is as good as holding it. At the memory limit, the write
     * waits for room. */
    tarry_error *error = tarry__chunk_prepare(array->chunk, TARRY_OVERWRITE);
    if (error) {
        tarry_error_release(error);
        return tarry_array_write(array, bytes, size);
    }
    memcpy(tarry__array_data(array), bytes, size);
    return NULL;
}
