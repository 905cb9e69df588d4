/* Array memory from mappings and from the C library's heap. */
#include "engine/memory/allocator_system.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "engine/system/heap.h"
#include "engine/system/pages.h"

#ifdef TARRY_SANITIZE
#define SMALLEST_MAPPED SIZE_MAX /* sanitizers guard only the C library's blocks */
#else
#define SMALLEST_MAPPED TARRY__LARGE_ALLOCATION
#endif

static void *obtain(uint32_t node, size_t size, size_t alignment, bool zeroed) {
    (void)node;
    if (size >= SMALLEST_MAPPED)
        return tarry__pages_map(size, alignment);
    void *start = tarry__malloc_aligned(alignment, size);
    return start && zeroed ? memset(start, 0, size) : start;
}

static void release(void *start, size_t size) {
    if (size >= SMALLEST_MAPPED)
        tarry__pages_unmap(start, size);
    else
        free(start);
}

const tarry__allocator tarry__system_allocator = {"system", obtain, release, tarry__heap_trim};
