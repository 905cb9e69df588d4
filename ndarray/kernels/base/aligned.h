/* Heap memory that starts on a cache line. */
#ifndef TARRY_KERNELS_BASE_ALIGNED_H
#define TARRY_KERNELS_BASE_ALIGNED_H

#include <stdint.h>
#include <stdlib.h>

#include "ndarray/kernels/base/scratch.h"

/* Gives the memory, or NULL. Either way, free `*allocation` afterwards. */
static inline void *tarry__malloc_lines(size_t size, void **allocation) {
    char *start = *allocation =
        size <= PTRDIFF_MAX - TARRY__LINE_BYTES ? malloc(size + TARRY__LINE_BYTES) : NULL;
    return start ? start + -(uintptr_t)start % TARRY__LINE_BYTES : NULL;
}

#endif
