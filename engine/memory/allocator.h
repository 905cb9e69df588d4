/* Where array memory comes from: jemalloc when the process has it, and otherwise the system. An
 * allocator keeps no freed pages, since that is the storage's job. Every function is thread-safe,
 * and works in a forked child. */
#ifndef TARRY_ENGINE_MEMORY_ALLOCATOR_H
#define TARRY_ENGINE_MEMORY_ALLOCATOR_H

#include "engine/system/topology.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define TARRY__ALIGNMENT 64
#define TARRY__HUGE_PAGE ((size_t)2 << 20)

/* For our own records, in place of aligned_alloc. conda-forge's jemalloc replaces free but not that
 * function, so it would be handed the C library's blocks. */
static inline void *tarry__malloc_aligned(size_t alignment, size_t size) {
    void *block = NULL;
    return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

/* A source of aligned memory. `node` is the system's number for a NUMA node. */
typedef struct {
    const char *name;
    void *(*obtain)(uint32_t node, size_t size, size_t alignment, bool zeroed);
    void (*release)(void *start, size_t size);
    void (*purge)(void); /* returns to the system whatever releasing has left behind */
} tarry__allocator;

extern const tarry__allocator tarry__system_allocator;

/* NULL when the process has no jemalloc and cannot load it. */
const tarry__allocator *tarry__jemalloc_allocator(void);

/* jemalloc if there is one, except in sanitizer builds, whose checks cannot see into it. */
const tarry__allocator *tarry__allocator_default(void);

/* Gives `size` bytes, at most SIZE_MAX / 2, on a node of the topology, or NULL. */
void *tarry__allocator_allocate(const tarry__allocator *allocator, const tarry__topology *topology,
                                uint32_t node, size_t size, bool zeroed);

/* `size` is the one that was allocated. */
void tarry__allocator_free(const tarry__allocator *allocator, void *data, size_t size);

#endif
