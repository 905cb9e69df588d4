/* Lays blocks out in an allocator's memory: alignment, huge pages and NUMA placement. */
#include "engine/memory/allocator.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* Arrays that start at the same place in their huge pages compete for the same cache sets when one
 * loop streams through them. Successive blocks therefore start a page and a few lines apart. */
#ifdef TARRY_SANITIZE
#define STAGGER_STEP ((size_t)0) /* padding would hide overflows */
#else
#define STAGGER_STEP ((size_t)4096 + 256)
#endif
#define STAGGER_COUNT 16

/* Smaller blocks share pages, and land on the node of the thread that first touches them. */
#define SMALLEST_PLACED ((size_t)64 << 10)

static size_t next_stagger(void) {
    static atomic_uint turn;
    return atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed) % STAGGER_COUNT * STAGGER_STEP;
}

const tarry__allocator *tarry__allocator_default(void) {
#ifndef TARRY_SANITIZE
    const tarry__allocator *jemalloc = tarry__jemalloc_allocator();
    if (jemalloc)
        return jemalloc;
#endif
    return &tarry__system_allocator;
}

void *tarry__allocator_allocate(const tarry__allocator *allocator, const tarry__topology *topology,
                                uint32_t node, size_t size, bool zeroed) {
    bool huge = size >= TARRY__HUGE_PAGE;
    bool placed = topology->numa_nodes > 1 && size >= SMALLEST_PLACED;
    size_t alignment = TARRY__ALIGNMENT;
    size_t stagger = 0;
    if (huge) {
        alignment = TARRY__HUGE_PAGE;
        stagger = next_stagger();
    } else if (placed) {
        alignment = (size_t)sysconf(_SC_PAGESIZE);
    }
    size_t span = stagger + size;
    char *start =
        allocator->obtain(tarry__topology_node_number(topology, node), span, alignment, zeroed);
    if (!start)
        return NULL;
    if (placed)
        tarry__topology_place(topology, node, start, span);
    /* The tail keeps small pages, so that a few bytes there do not cost a whole huge one. */
    if (huge)
        madvise(start, span - span % TARRY__HUGE_PAGE, MADV_HUGEPAGE);
    return start + stagger;
}

void tarry__allocator_free(const tarry__allocator *allocator, void *data, size_t size) {
    size_t stagger = size >= TARRY__HUGE_PAGE ? (uintptr_t)data % TARRY__HUGE_PAGE : 0;
    allocator->release((char *)data - stagger, stagger + size);
}
