/* What a source of array memory must offer, and how an allocation is laid out in it. An allocator
 * keeps no freed pages, since that is the storage's job. Every function is thread-safe, and works
 * in a forked child. */
#ifndef TARRY_ENGINE_MEMORY_ALLOCATOR_H
#define TARRY_ENGINE_MEMORY_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TARRY__ALIGNMENT 64

/* From this size on, an allocation arrives with none of its pages touched, even if zeroed. */
#define TARRY__LARGE_ALLOCATION ((size_t)256 << 10)

/* A source of aligned memory. `node` is the system's number for a NUMA node. It only keeps
 * the small allocations of different nodes off each other's pages, and binds nothing. */
typedef struct {
    const char *name;
    void *(*obtain)(uint32_t node, size_t size, size_t alignment, bool zeroed);
    void (*release)(void *start, size_t size);
    void (*purge)(void); /* returns to the system whatever releasing has left behind */
} tarry__allocator;

/* Gives `size` bytes, at most SIZE_MAX / 2, or NULL. */
void *tarry__allocator_allocate(const tarry__allocator *allocator, uint32_t node, size_t size,
                                bool zeroed);

/* `size` is the one that was allocated. */
void tarry__allocator_free(const tarry__allocator *allocator, void *data, size_t size);

#endif
