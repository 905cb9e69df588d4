/* Pages of memory, straight from the system. A page takes no memory until it is first written, and
 * then comes from the NUMA node of the thread that writes it. */
#ifndef TARRY_ENGINE_SYSTEM_PAGES_H
#define TARRY_ENGINE_SYSTEM_PAGES_H

#include <stddef.h>

#define TARRY__HUGE_PAGE ((size_t)2 << 20)

/* Untouched zero pages at a multiple of `alignment`, which is a power of two, or NULL. */
void *tarry__pages_map(size_t size, size_t alignment);

/* Zeros that can only be read, and so take nothing but address space, or NULL. */
void *tarry__pages_map_read_only(size_t size);

/* For either kind. */
void tarry__pages_unmap(void *start, size_t size);

/* Asks for huge pages in a range that starts at one. The tail keeps small pages, so that a few
 * bytes there do not cost a whole huge one. This is only a hint. */
void tarry__pages_prefer_huge(void *start, size_t size);

/* Memory and swap together, but at most SIZE_MAX / 4. */
size_t tarry__machine_bytes(void);

#endif
