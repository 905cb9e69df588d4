/* What we need of the C library's heap beyond malloc and free. */
#ifndef TARRY_ENGINE_SYSTEM_HEAP_H
#define TARRY_ENGINE_SYSTEM_HEAP_H

#include <stddef.h>

/* In place of aligned_alloc. conda-forge's jemalloc replaces free but not that function, so it
 * would be handed the C library's memory. */
void *tarry__malloc_aligned(size_t alignment, size_t size);

/* Returns the heap's free pages to the system. */
void tarry__heap_trim(void);

#endif
