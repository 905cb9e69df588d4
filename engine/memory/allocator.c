/* Lays allocations out in an allocator's memory: their alignment, and huge pages. */
#include "engine/memory/allocator.h"

#include <stdatomic.h>

#include "engine/system/pages.h"

/* Arrays that start at the same place in their huge pages compete for the same cache sets when one
 * loop streams through them. Successive ones therefore start a page and a few lines apart. */
#ifdef TARRY_SANITIZE
#define STAGGER_STEP ((size_t)0) /* padding would hide overflows */
#else
#define STAGGER_STEP ((size_t)4096 + 256)
#endif
#define STAGGER_COUNT 16

static size_t next_stagger(void) {
    static atomic_uint count;
    return atomic_fetch_add_explicit(&count, 1, memory_order_relaxed) % STAGGER_COUNT *
           STAGGER_STEP;
}

void *tarry__allocator_allocate(const tarry__allocator *allocator, uint32_t node, size_t size,
                                bool zeroed) {
    if (size < TARRY__HUGE_PAGE)
        return allocator->obtain(node, size, TARRY__ALIGNMENT, zeroed);
    size_t stagger = next_stagger();
    char *start = allocator->obtain(node, stagger + size, TARRY__HUGE_PAGE, zeroed);
    if (!start)
        return NULL;
    tarry__pages_prefer_huge(start, stagger + size);
    return start + stagger;
}

void tarry__allocator_free(const tarry__allocator *allocator, void *data, size_t size) {
    size_t stagger = size >= TARRY__HUGE_PAGE ? (uintptr_t)data % TARRY__HUGE_PAGE : 0;
    allocator->release((char *)data - stagger, stagger + size);
}
