/* The allocator of last resort. Large blocks are mappings of their own, so they arrive as untouched
 * zero pages and leave the process when released. Small ones come from the C library. */
#include "engine/memory/allocator.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#ifdef TARRY_SANITIZE
#define SMALLEST_MAPPED SIZE_MAX /* sanitizers guard only the C library's blocks */
#else
#define SMALLEST_MAPPED ((size_t)256 << 10)
#endif

static size_t round_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

static void *map_aligned(size_t size, size_t alignment) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t length = round_up(size, page);
    size_t slack = alignment > page ? alignment - page : 0;
    char *mapping =
        mmap(NULL, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    size_t before = round_up((uintptr_t)mapping, alignment) - (uintptr_t)mapping;
    if (before > 0)
        munmap(mapping, before);
    if (before < slack)
        munmap(mapping + before + length, slack - before);
    return mapping + before;
}

static void *obtain(uint32_t node, size_t size, size_t alignment, bool zeroed) {
    (void)node;
    if (size >= SMALLEST_MAPPED)
        return map_aligned(size, alignment);
    void *start = NULL;
    if (posix_memalign(&start, alignment, size) != 0)
        return NULL;
    return zeroed ? memset(start, 0, size) : start;
}

static void release(void *start, size_t size) {
    if (size >= SMALLEST_MAPPED)
        munmap(start, size);
    else
        free(start);
}

static void purge(void) {
#if defined(__GLIBC__) && !defined(TARRY_SANITIZE)
    malloc_trim(0);
#endif
}

const tarry__allocator tarry__system_allocator = {"system", obtain, release, purge};
