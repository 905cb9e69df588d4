/* jemalloc, as found at run time. Some builds of it cannot be loaded by dlopen, and a library that
 * was linked to one of those could not be loaded by an interpreter either. */
#ifndef TARRY_ENGINE_SYSTEM_JEMALLOC_H
#define TARRY_ENGINE_SYSTEM_JEMALLOC_H

#include <stddef.h>

typedef struct {
    void *(*mallocx)(size_t size, int flags);
    void (*dallocx)(void *start, int flags);
    int (*mallctl)(const char *name, void *old, size_t *old_size, void *value, size_t size);
} tarry__jemalloc;

/* NULL when the process has no jemalloc and cannot load it, and in sanitizer builds, whose checks
 * cannot see into it. */
const tarry__jemalloc *tarry__jemalloc_find(void);

#endif
