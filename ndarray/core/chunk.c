/* Making chunks, and giving them memory. */
#include "ndarray/core/chunk.h"

#include <assert.h>
#include <stdlib.h>

#include "engine/memory/zero_pages.h"
#include "engine/var.h"

static void set_state(tarry__chunk *chunk, tarry__allocation_state state) {
    atomic_store_explicit(&chunk->state, state, memory_order_release);
}

void tarry__chunk_adopt(tarry__chunk *chunk, tarry__buffer *buffer) {
    tarry__buffer *former = chunk->buffer;
    chunk->buffer = buffer;
    set_state(chunk, TARRY__ALLOCATED);
    tarry__buffer_release(former);
}

void tarry__chunk_adopt_result(tarry__chunk *chunk, tarry__buffer *buffer) {
    if (!tarry__chunk_is_ready(chunk, TARRY_WRITE))
        atomic_fetch_add_explicit(&chunk->variable.engine->allocations, 1, memory_order_relaxed);
    tarry__chunk_adopt(chunk, buffer);
}

tarry_error *tarry__chunk_reserve(const tarry__chunk *chunk, tarry_access access,
                                  tarry__buffer **out) {
    return tarry__buffer_create(chunk->variable.engine, chunk->variable.bytes,
                                access == TARRY_WRITE && !chunk->buffer, out);
}

void tarry__chunk_move_in(tarry__chunk *chunk, tarry_access access, tarry__buffer *reserved) {
    tarry_engine *engine = chunk->variable.engine;
    size_t bytes = chunk->variable.bytes;
    if (tarry__chunk_is_ready(chunk, access)) {
        tarry__buffer_release(reserved); /* those that shared its buffer have left meanwhile */
        return;
    }
    if (access == TARRY_WRITE && chunk->buffer) {
        tarry__buffer_copy(reserved, chunk->buffer->allocation.data, bytes);
        atomic_fetch_add_explicit(&engine->cow_copied_bytes, bytes, memory_order_relaxed);
    }
    atomic_fetch_add_explicit(&engine->allocations, 1, memory_order_relaxed);
    tarry__chunk_adopt(chunk, reserved);
}

/* Gives the chunk a buffer of its own. */
static tarry_error *allocate(tarry__chunk *chunk, tarry_access access) {
    if (!chunk->buffer) {
        unsigned char former =
            atomic_exchange_explicit(&chunk->state, TARRY__ALLOCATING, memory_order_relaxed);
        assert(former == TARRY__UNALLOCATED && "two writers hold one chunk");
        (void)former;
    }
    tarry__buffer *buffer = NULL;
    tarry_error *error = tarry__chunk_reserve(chunk, access, &buffer);
    if (error)
        set_state(chunk, chunk->buffer ? TARRY__ALLOCATED : TARRY__UNALLOCATED);
    else
        tarry__chunk_move_in(chunk, access, buffer);
    return error;
}

tarry_error *tarry__chunk_prepare(tarry__chunk *chunk, tarry_access access) {
    size_t bytes = chunk->variable.bytes;
    if (tarry__chunk_is_ready(chunk, access))
        return NULL;
    if (access != TARRY_READ && bytes > 0)
        return allocate(chunk, access);
    if (!tarry__zero_pages(bytes))
        return tarry__errorf(TARRY_ERR_NO_MEMORY,
                             "no address space is left to read %zu bytes of zeros", bytes);
    if (access != TARRY_READ)
        set_state(chunk, TARRY__ALLOCATED);
    return NULL;
}

/* The variable is a chunk's first member. */
static tarry_error *prepare(tarry__variable *variable, tarry_access access) {
    return tarry__chunk_prepare((tarry__chunk *)variable, access);
}

static bool lacks_memory(const tarry__variable *variable) {
    const tarry__chunk *chunk = (const tarry__chunk *)variable;
    return !tarry__chunk_is_allocated(chunk) ||
           atomic_load_explicit(&chunk->may_detach, memory_order_relaxed);
}

static void destroy(tarry__variable *variable) {
    tarry__chunk *chunk = (tarry__chunk *)variable;
    tarry__buffer_release(chunk->buffer);
    TARRY__EACH (tarry__attachment, attachment, &chunk->attachments, link)
        attachment->destroy(attachment);
    free(chunk);
}

tarry__chunk *tarry__chunk_create(tarry_engine *engine, size_t bytes, size_t extra) {
    static const tarry__variable_hooks hooks = {prepare, lacks_memory, destroy};
    tarry__chunk *chunk = malloc(sizeof *chunk + extra);
    if (!chunk)
        return NULL;
    tarry__variable_init(&chunk->variable, engine, &hooks, bytes);
    chunk->buffer = NULL;
    chunk->host = (tarry__host_data){0};
    chunk->attachments = (tarry__list){0};
    atomic_init(&chunk->has_attachments, false);
    chunk->handed_out = 0;
    chunk->explained_by = 0;
    atomic_init(&chunk->pins, 0);
    atomic_init(&chunk->synchronous_shares, 0);
    atomic_init(&chunk->state, TARRY__UNALLOCATED);
    atomic_init(&chunk->may_detach, false);
    atomic_init(&chunk->update_lock.held, false);
    chunk->misalignment = 0;
    chunk->is_channels_last = false;
    chunk->delay_alloc = true;
    return chunk;
}

void tarry__chunk_pin(tarry__chunk *chunk) {
    tarry__lock_acquire(&chunk->variable.lock);
    atomic_fetch_add_explicit(&chunk->pins, 1, memory_order_relaxed);
    tarry__variable_count_use(&chunk->variable, TARRY_WRITE);
    tarry__lock_release(&chunk->variable.lock);
}
