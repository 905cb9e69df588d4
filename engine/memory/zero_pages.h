/* The zeros that never-written arrays read. */
#ifndef TARRY_ENGINE_MEMORY_ZERO_PAGES_H
#define TARRY_ENGINE_MEMORY_ZERO_PAGES_H

#include <stddef.h>

/* At least `size` bytes of shared, read-only zeros that stay valid for the life of the process, or
 * NULL when address space has run out. */
const void *tarry__zero_pages(size_t size);

#endif
