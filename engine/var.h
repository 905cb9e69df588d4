/* The life of a variable, which keeps its engine alive. It is destroyed once it has neither
 * references nor claims. */
#ifndef TARRY_ENGINE_VAR_H
#define TARRY_ENGINE_VAR_H

#include "engine/engine.h"

void tarry__variable_init(tarry__variable *variable, tarry_engine *engine,
                          const tarry__variable_hooks *hooks, size_t bytes);
void tarry__variable_release(tarry__variable *variable);

/* For whoever the queue has told that it is unused. */
void tarry__variable_destroy(tarry__variable *variable);

/* Makes `count` tiles of a variable that has hooks, with one reference to them all. Only the tiles'
 * `prepare` and `lacks_memory` are called. NULL when out of memory. */
tarry__partition *tarry__partition_create(tarry__variable *whole, size_t count,
                                          const tarry__variable_hooks *hooks, size_t tile_bytes);
void tarry__partition_release(tarry__partition *partition);

static inline void tarry__partition_retain(tarry__partition *partition) {
    atomic_fetch_add_explicit(&partition->references, 1, memory_order_relaxed);
}

#endif
