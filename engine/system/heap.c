/* Aligned allocation from the heap, and trimming it. */
#include "engine/system/heap.h"

#include <malloc.h>
#include <stdlib.h>

void *tarry__malloc_aligned(size_t alignment, size_t size) {
    void *start = NULL;
    return posix_memalign(&start, alignment, size) == 0 ? start : NULL;
}

void tarry__heap_trim(void) {
#if defined(__GLIBC__) && !defined(TARRY_SANITIZE)
    malloc_trim(0);
#endif
}
